import { shareIdentity } from "../data/error-identity.ts";
import { Backlog } from "./backlog.ts";
import { decode } from "./format.ts";
import type { Change, Store } from "./stores/store.ts";
import { type Collection, keyOf, type Loaded, memberOf, orderAt, Transaction } from "./transaction.ts";

export {
  type Collection,
  type Loaded,
  memberOf,
  nextOrder,
  orderAt,
  Transaction,
  timeOf,
  uniqueToken,
} from "./transaction.ts";

export interface Paging {
  /** All of them, unless given. */
  limit?: number | undefined;
  /** The `id` of the last item of the page before. */
  after?: string | undefined;
  newestFirst?: boolean | undefined;
}

/** Of the times in records' `order`, in milliseconds. `since` is included and `until` is not. */
export interface Period {
  since?: number | undefined;
  until?: number | undefined;
}

export class PagingError extends Error {
  override readonly name = "PagingError";
}
shareIdentity(PagingError, "PagingError");

/** The way to the store: in a runtime, the ledger actor. */
export interface Connection {
  /** Where the store is, with no credentials. */
  readonly location: string;
  /** Gives the store's time, or undefined if the change was not applied. */
  commit(change: Change): Promise<number | undefined>;
  query<T>(read: (store: Store) => Promise<T>): Promise<T>;
}

const PAGE = 500;

/** Typed records over a store. */
export class Database {
  readonly backlog = new Backlog();
  /** For each mission that is owned through this database, a way to have its owner look at the store now. */
  readonly owned = new Map<string, () => void>();
  /** Whether anything has been committed through it. */
  hasCommitted = false;
  readonly connection: Connection;

  constructor(connection: Connection) {
    this.connection = connection;
  }

  get location(): string {
    return this.connection.location;
  }

  /** With every tenant's records, for upkeep that would go wrong if it saw only some. */
  get whole(): Database {
    return this;
  }

  describe(): Promise<string> {
    return this.connection.query((store) => store.describe());
  }

  async getMany<T extends { id: string }>(
    collection: Collection<T>,
    ids: readonly string[],
  ): Promise<(Loaded<T> | undefined)[]> {
    if (ids.length === 0) return [];
    const { now, records } = await this.connection.query((store) => store.read(ids.map((id) => keyOf(collection, id))));
    return records.map((record, index) => {
      if (!record) return undefined;
      const stored = decode<T>(record.bytes);
      const value = (Array.isArray(stored) && collection.fromTombstone?.(ids[index], stored, record.at)) || stored;
      return { value, version: record.version, at: record.at, now };
    });
  }

  async get<T extends { id: string }>(collection: Collection<T>, id: string): Promise<Loaded<T> | undefined> {
    // An id that a user typed may be something that no store could hold as a key.
    return /^[ -~]{1,200}$/.test(id) ? (await this.getMany(collection, [id]))[0] : undefined;
  }

  /** Gives the store's time, or undefined if an expectation failed and nothing was changed. */
  commit({ change }: Transaction): Promise<number | undefined> {
    this.hasCommitted = true;
    return this.connection.commit(change);
  }

  /** Puts `value` as part of `transaction`, commits, and gives the record as it now stands. */
  async save<T extends { id: string }>(
    collection: Collection<T>,
    before: Loaded<T> | undefined,
    value: T,
    transaction = new Transaction(),
  ): Promise<Loaded<T> | undefined> {
    const now = await this.commit(transaction.put(collection, before, value));
    return now === undefined ? undefined : { value, version: transaction.change.version, at: now, now };
  }

  /** Reads, changes and writes until nobody intervenes. `change` gives undefined to leave the record as it is. */
  async update<T extends { id: string }>(
    collection: Collection<T>,
    id: string,
    change: (current: Loaded<T> | undefined, transaction: Transaction) => T | undefined | Promise<T | undefined>,
  ): Promise<Loaded<T> | undefined> {
    for (;;) {
      const current = await this.get(collection, id);
      const transaction = new Transaction();
      const value = await change(current, transaction);
      const saved = value === undefined ? current : await this.save(collection, current, value, transaction);
      if (saved || value === undefined) return saved;
    }
  }

  /** The record that a page follows. */
  async pageStart<T extends { id: string }>(
    collection: Collection<T>,
    after: string | undefined,
  ): Promise<Loaded<T> | undefined> {
    const start = after === undefined ? undefined : await this.get(collection, after);
    if (after === undefined || start) return start;
    throw new PagingError(`Cannot page after ${after}: there is no such ${collection.name}.`);
  }

  /** The records in an index, oldest first, read a page at a time. */
  async *scan<T extends { id: string }>(
    collection: Collection<T>,
    index: string,
    paging: Paging & Period = {},
  ): AsyncGenerator<Loaded<T>> {
    const start = await this.pageStart(collection, paging.after);
    const [since, until] = [paging.since, paging.until].map((time) => (time === undefined ? time : orderAt(time)));
    const [near, far] = paging.newestFirst ? [until, since] : [since, until];
    const starts = [start && memberOf(start.value), near].filter((member) => member !== undefined).sort();
    const isWithin = (member: string): boolean => far === undefined || member < far !== Boolean(paging.newestFirst);
    const page = {
      after: starts.at(paging.newestFirst ? 0 : -1),
      limit: Math.min(PAGE, (paging.limit ?? PAGE) + 20),
      reverse: paging.newestFirst,
    };
    for (;;) {
      const listed = await this.connection.query((store) => store.scan(keyOf(collection, index), page));
      const members = listed.filter(isWithin);
      const records = await this.getMany(
        collection,
        members.map((member) => member.slice(member.indexOf("/") + 1)),
      );
      yield* records.filter((record) => record !== undefined);
      if (members.length < page.limit) return;
      [page.after, page.limit] = [members.at(-1), PAGE];
    }
  }

  async list<T extends { id: string }>(
    collection: Collection<T>,
    index: string,
    paging: Paging & Period = {},
    keep: (value: T) => boolean = () => true,
  ): Promise<Loaded<T>[]> {
    const found: Loaded<T>[] = [];
    if (paging.limit === 0) return found;
    for await (const record of this.scan(collection, index, paging)) {
      if (keep(record.value) && found.push(record) === paging.limit) break;
    }
    return found;
  }

  count(collection: { name: string }, index: string): Promise<number> {
    return this.connection.query((store) => store.count(keyOf(collection, index)));
  }

  logStart(name: string): Promise<number> {
    return this.connection.query((store) => store.start(name));
  }

  logLength(name: string): Promise<number> {
    return this.connection.query((store) => store.length(name));
  }

  async log<T>(name: string, from = 0, limit = Infinity): Promise<T[]> {
    const items: T[] = [];
    for (;;) {
      const wanted = Math.min(PAGE, limit - items.length);
      const page = await this.connection.query((store) => store.log(name, from + items.length, wanted));
      for (const bytes of page) items.push(decode<T>(bytes));
      if (page.length < wanted || items.length >= limit) return items;
    }
  }
}
