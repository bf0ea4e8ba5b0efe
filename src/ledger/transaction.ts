import { randomBytes } from "node:crypto";
import { encode, Format } from "./format.ts";
import { type Change, newChange } from "./stores/store.ts";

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

const PROCESS = randomBytes(9).toString("base64url");
let counter = 0;

export const uniqueToken = (): string => PROCESS + (counter++).toString(36);

const TIME_DIGITS = 9;

/** Sorts before every `order` of that millisecond. */
export const orderAt = (time: number): string => time.toString(36).padStart(TIME_DIGITS, "0");

export const timeOf = ({ order }: { order: string }): number => Number.parseInt(order.slice(0, TIME_DIGITS), 36);

/** Sorts by time, and within one process by the order of the calls. */
export const nextOrder = (): string => orderAt(Date.now()) + (counter++ % 36 ** 6).toString(36).padStart(6, "0");

export const keyOf = (collection: { name: string }, id: string): string => `${collection.name}/${id}`;
/** What a record is sorted by, in every index. */
export const memberOf = (value: { id: string; order?: string }): string => `${value.order}/${value.id}`;

/** Changes that are applied together or not at all. */
export class Transaction {
  readonly change: Change = newChange(uniqueToken());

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
    // It is removed first, since Redis would otherwise keep the roomy encoding of the record that it replaces.
    this.change.put.push([keyOf(collection, id), null], [keyOf(collection, id), encode(tombstone, Format.third)]);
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
    // A write can be in a thousand indexes.
    const was = new Set(before && collection.indexes(before));
    const is = new Set(after && collection.indexes(after));
    const oldMember = before ? memberOf(before) : "";
    const member = after ? memberOf(after) : "";
    const hasMoved = member !== oldMember;
    const { index } = this.change;
    for (const name of was) if (hasMoved || !is.has(name)) index.push([keyOf(collection, name), oldMember, false]);
    for (const name of is) if (hasMoved || !was.has(name)) index.push([keyOf(collection, name), member, true]);
  }
}
