import { randomBytes } from "node:crypto";
import { Backlog } from "./backlog.ts";
import { decode, encode, Format } from "./format.ts";
import type { Change, Store } from "./stores/store.ts";

/** A kind of record. */
export interface Collection<T extends { id: string }> {
  name: string;
  /** The indexes that a record is listed in. A listed record has an `order`, from `nextOrder`. */
  indexes?(value: T): string[];
  /** The indexes in which a record is sorted by a time, and not by its `order`, each with that time. */
  timed?(value: T): [index: string, time: number][];
  /** A log that is given the record's id whenever it changes, so that a reader can keep up without reading them all. */
  changeLog?(value: T): string | undefined;
  /** The format of a record that an earlier version would misread. */
  format?(value: T): number | undefined;
  /** The record that a tombstone stands for, given the time that it was left. */
  fromTombstone?(id: string, tombstone: unknown[], at: number): T;
}

/** A record as it was read or written. A change made from it succeeds only if nobody has changed it since. */
export interface Loaded<T> {
  value: T;
  version: string;
  /** When it was last written or touched, and when it was read, both on the store's clock. */
  at: number;
  now: number;
}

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

/** The way to the store: in a runtime, the ledger actor. */
export interface Connection {
  /** Where the store is, with no credentials. */
  readonly location: string;
  /** Gives the store's time, or undefined if the change was not applied. */
  commit(change: Change): Promise<number | undefined>;
  query<T>(read: (store: Store) => Promise<T>): Promise<T>;
}

const PROCESS = randomBytes(9).toString("base64url");
const PAGE = 500;
let counter = 0;

export const uniqueToken = (): string => PROCESS + (counter++).toString(36);

const TIME_DIGITS = 9;

/** Sorts before every `order` of that millisecond. */
export const orderAt = (time: number): string => time.toString(36).padStart(TIME_DIGITS, "0");

export const timeOf = ({ order }: { order: string }): number => Number.parseInt(order.slice(0, TIME_DIGITS), 36);

/** Sorts by time, and within one process by the order of the calls. */
export const nextOrder = (): string => orderAt(Date.now()) + (counter++ % 36 ** 6).toString(36).padStart(6, "0");

const keyOf = (collection: { name: string }, id: string): string => `${collection.name}/${id}`;
/** What a record is sorted by, in every index. */
export const memberOf = (value: { id: string; order?: string }): string => `${value.order}/${value.id}`;

/** Changes that are applied together or not at all. */
export class Transaction {
  readonly change: Change = {
    version: uniqueToken(),
    expect: [],
    put: [],
    touch: [],
    append: [],
    eraseLogs: [],
    index: [],
  };

  /** With no `loaded`, expects that there is no such record. */
  expect(collection: { name: string }, id: string, loaded: { version: string } | undefined): this {
    this.change.expect.push([keyOf(collection, id), loaded?.version ?? null]);
    return this;
  }

  /** Replaces `before`, or creates the record if there was none. */
  put<T extends { id: string }>(collection: Collection<T>, before: Loaded<T> | undefined, value: T): this {
    this.reindex(collection, before?.value, value);
    const [was, is] = [before && collection.changeLog?.(before.value), collection.changeLog?.(value)];
    if (is) this.append(is, value.id);
    if (was && was !== is) this.append(was, value.id);
    return this.expect(collection, value.id, before).overwrite(collection, value);
  }

  /** For a record that is in no index and is guarded by another. */
  overwrite<T extends { id: string }>(collection: Collection<T>, value: T): this {
    this.change.put.push([keyOf(collection, value.id), encode(value, collection.format?.(value))]);
    return this;
  }

  remove<T extends { id: string }>(collection: Collection<T>, id: string, before?: Loaded<T>): this {
    this.change.put.push([keyOf(collection, id), null]);
    this.reindex(collection, before?.value, undefined);
    return before ? this.expect(collection, id, before) : this;
  }

  /**
   * Replaces a record with a tombstone, which is in no index. Its version is one letter, to save room. That is safe,
   * since every tombstone of a record means the same, but the transaction must put nothing else.
   */
  bury<T extends { id: string }>(
    collection: Collection<T>,
    id: string,
    before: Loaded<T> | undefined,
    tombstone: unknown[],
  ): this {
    this.change.id ??= this.change.version;
    this.change.version = "t";
    this.change.put.push([keyOf(collection, id), encode(tombstone, Format.third)]);
    this.reindex(collection, before?.value, undefined);
    return this.expect(collection, id, before);
  }

  touch(collection: { name: string }, id: string): this {
    this.change.touch.push(keyOf(collection, id));
    return this;
  }

  append(log: string, item: unknown, format?: number): this {
    this.change.append.push([log, encode(item, format)]);
    return this;
  }

  eraseLog(log: string): this {
    this.change.eraseLogs.push(log);
    return this;
  }

  private retime<T extends { id: string }>(
    collection: Collection<T>,
    before: T | undefined,
    after: T | undefined,
  ): void {
    const places = (value: T | undefined): [string, string][] =>
      (value &&
        collection.timed?.(value).map(([name, at]) => [keyOf(collection, name), `${orderAt(at)}/${value.id}`])) ??
      [];
    const [was, is] = [places(before), places(after)];
    const isAmong = (place: string[], others: string[][]): boolean => others.some((other) => `${other}` === `${place}`);
    for (const place of was) if (!isAmong(place, is)) this.change.index.push([...place, false]);
    for (const place of is) if (!isAmong(place, was)) this.change.index.push([...place, true]);
  }

  /** Drops a log's items before this position. The rest keep theirs. */
  trim(log: string, start: number): this {
    this.change.trim = [...(this.change.trim ?? []), [log, start]];
    return this;
  }

  private reindex<T extends { id: string }>(
    collection: Collection<T>,
    before: T | undefined,
    after: T | undefined,
  ): void {
    if (collection.timed) this.retime(collection, before, after);
    if (!collection.indexes) return;
    const was = before ? collection.indexes(before) : [];
    const is = after ? collection.indexes(after) : [];
    const oldMember = before ? memberOf(before) : "";
    const member = after ? memberOf(after) : "";
    const hasMoved = member !== oldMember;
    const { index } = this.change;
    for (const name of was) if (hasMoved || !is.includes(name)) index.push([keyOf(collection, name), oldMember, false]);
    for (const name of is) if (hasMoved || !was.includes(name)) index.push([keyOf(collection, name), member, true]);
  }
}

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
