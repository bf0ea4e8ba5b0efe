import { mention, raise, Thrown } from "../errors.ts";
import { allocate, exceed, spend } from "../machine.ts";
import { WIDEST } from "./draft.ts";
import { CHUNK, Trie } from "./trie.ts";
import {
  Char,
  type Chunk,
  entry,
  isArray,
  isRecord,
  type KeyValue,
  Keyword,
  LispMap,
  type LispRecord,
  LispSet,
  Opaque,
  Sequence,
  type Value,
} from "./types.ts";

/** A sequence whose first chunk exists. */
export class Cells extends Sequence implements Chunk {
  readonly items: readonly Value[];
  readonly start: number;
  readonly next: Sequence | null;
  readonly size: number;

  constructor(items: readonly Value[], start: number, next: Sequence | null) {
    super();
    this.items = items;
    this.start = start;
    this.next = next;
    const following = next === null ? 0 : next.size;
    this.size = following < 0 ? -1 : items.length - start + following;
  }

  force(): Chunk | null {
    return this.start < this.items.length ? this : (this.next?.force() ?? null);
  }
}

/** What `list?` is true of. Only lists follow it. */
export class List extends Cells {}

export const EMPTY: Sequence = new List([], 0, null);

export const listOf = (items: readonly Value[]): Sequence => new List(items, 0, null);
export const sequenceOf = (items: readonly Value[]): Sequence => new Cells(items, 0, null);

export class Lazy extends Sequence {
  readonly size: number;
  private produce: (() => Value) | null;
  private chunk: Chunk | null = null;

  /** `produce` runs at most once and gives anything seqable. Give a finite `size` only if it runs none of a program. */
  constructor(produce: () => Value, size = -1) {
    super();
    this.produce = produce;
    this.size = size;
  }

  get realised(): boolean {
    return this.produce === null;
  }

  private run(): Value {
    const produce = this.produce as () => Value;
    this.produce = needsItself;
    spend(4);
    return produce();
  }

  private settle(chunk: Chunk | null): void {
    this.chunk = chunk;
    this.produce = null;
  }

  /** A producer may have state, so running it again could skip items in silence. */
  private fail(error: unknown): void {
    this.produce = () => {
      throw error;
    };
  }

  force(): Chunk | null {
    if (this.produce === null) return this.chunk;
    // A lazy sequence often gives another; a loop here keeps a long run of them off the stack.
    let chain: Lazy[] | undefined;
    try {
      let produced = this.run();
      while (produced instanceof Lazy && produced.produce !== null) {
        chain ??= [];
        chain.push(produced);
        produced = produced.run();
      }
      const chunk = toSequence(produced).force();
      this.settle(chunk);
      if (chain) for (const link of chain) link.settle(chunk);
      return chunk;
    } catch (error) {
      for (const link of [this, ...(chain ?? [])]) link.fail(error);
      throw error;
    }
  }
}

function needsItself(): never {
  return raise("IllegalStateException", "A lazy sequence needs its own next item to produce that item.");
}

/**
 * How many items an endless sequence makes next. Clojure makes one at a time, and programs rely on that; but a link for
 * every item of a long run would fill the memory, since a program's names keep the head alive.
 */
export const endlessStride = (made: number): number => (made < 10_000 ? 1 : CHUNK);

/** `size` integers. It keeps none of them, so a long one costs no memory. */
export class Range extends Sequence {
  readonly from: number;
  readonly step: number;
  readonly size: number;
  private readonly made: number;

  constructor(from: number, step: number, size: number, made = 0) {
    super();
    this.made = made;
    this.from = from;
    this.step = step;
    this.size = size;
  }

  force(): Chunk | null {
    if (this.size === 0) return null;
    const length = this.size === Infinity ? endlessStride(this.made) : Math.min(CHUNK, this.size);
    const items: Value[] = [];
    for (let index = 0; index < length; index++) items.push(this.from + index * this.step);
    return new Cells(
      items,
      0,
      new Range(this.from + length * this.step, this.step, this.size - length, this.made + length),
    );
  }
}

/** A first-in, first-out queue. */
export class Queue extends Sequence {
  readonly items: Trie<Value>;
  readonly size: number;

  constructor(items: Trie<Value>) {
    super();
    this.items = items.isSparse ? Trie.from(items.toArray()) : items;
    this.size = items.length;
  }

  force(): Chunk | null {
    return toSequence(this.items).force();
  }
}

/** A mutable thing, such as an array or a transient, that reads as the collection it holds now. */
export abstract class Container extends Opaque {
  /** It may change in place, so it must not be handed to a program. */
  abstract readonly contents: Value;
  /** Whether `=` goes by its contents, as it does for Java's lists, sets and maps. */
  readonly equalsContents: boolean = false;
}

const NO_ITEMS: readonly Value[] = [];

const largeRecords = new WeakMap<LispRecord, readonly KeyValue[]>();

/** Listing an object's keys takes time in proportion to them, so a large record's entries are listed once. */
export function entriesOf(record: LispRecord): readonly KeyValue[] {
  const known = largeRecords.get(record);
  if (known) return known;
  const keys = Object.keys(record);
  spend(keys.length);
  const entries = keys.map((key) => entry(new Keyword(key), record[key]));
  if (keys.length > WIDEST) largeRecords.set(record, entries);
  return entries;
}

function countedKeys(record: LispRecord): readonly unknown[] {
  const keys = Object.keys(record);
  return keys.length > WIDEST ? entriesOf(record) : keys;
}

export function fromIndex(length: number, index: number, chunkAt: (index: number) => Value[]): Sequence {
  if (index >= length) return EMPTY;
  return new Lazy(() => {
    const items = chunkAt(index);
    return new Cells(items, 0, fromIndex(length, index + items.length, chunkAt));
  }, length - index);
}

/** Clojure's exception here is not the one that it has for other wrong types. */
function notSeqable(value: Value): never {
  const more = { reason: "type-error", hint: "Check the order of the arguments." };
  throw new Thrown("IllegalArgumentException", `Expected a collection, got ${mention(value)}.`, more);
}

export function toSequence(coll: Value): Sequence {
  if (coll instanceof Sequence) return coll;
  if (isArray(coll)) return sequenceOf(coll);
  if (coll === null) return EMPTY;
  if (coll instanceof Trie) return fromIndex(coll.length, 0, (index) => coll.chunk(index));
  if (coll instanceof LispMap) return coll.entries();
  if (coll instanceof LispSet) return coll.members();
  if (typeof coll === "string") {
    return fromIndex(coll.length, 0, (index) =>
      coll
        .slice(index, index + CHUNK)
        .split("")
        .map(Char.of),
    );
  }
  if (isRecord(coll)) return sequenceOf(entriesOf(coll));
  if (!(coll instanceof Container)) return notSeqable(coll);
  const { contents } = coll;
  if (!isArray(contents)) return toSequence(contents);
  return fromIndex(contents.length, 0, (index) => contents.slice(index, index + CHUNK));
}

/** As `Sequence.size`, for any collection. It realises nothing. */
export const sizeOf = (coll: Value): number => toSequence(coll).size;

export const isEndless = (coll: Value): boolean => coll instanceof Sequence && coll.size === Infinity;

export function first(coll: Value): Value {
  if (isArray(coll)) return coll.length > 0 ? coll[0] : null;
  const chunk = toSequence(coll).force();
  return chunk === null ? null : chunk.items[chunk.start];
}

/** What follows the first `count` items of a chunk. */
export function after(chunk: Chunk, count: number): Sequence {
  const start = chunk.start + count;
  if (start >= chunk.items.length) return chunk.next ?? EMPTY;
  return chunk instanceof List ? new List(chunk.items, start, chunk.next) : new Cells(chunk.items, start, chunk.next);
}

export function drop(count: number, coll: Value): Sequence {
  if (count > 0 && count < Infinity && coll instanceof Range) {
    return new Range(coll.from + count * coll.step, coll.step, Math.max(0, coll.size - count));
  }
  if (count > 0 && coll instanceof Trie) return toSequence(coll.slice(Math.min(count, coll.length)));
  let rest = toSequence(coll);
  for (let left = count; left > 0; ) {
    const chunk = rest.force();
    if (chunk === null) return EMPTY;
    const taken = Math.min(left, chunk.items.length - chunk.start);
    spend(1);
    rest = after(chunk, taken);
    left -= taken;
  }
  return rest;
}

export const isEmpty = (coll: Value): boolean =>
  isArray(coll) || typeof coll === "string" || coll instanceof Trie
    ? coll.length === 0
    : toSequence(coll).force() === null;

/** Clojure's `seq`: nil when there is nothing. */
export function seq(coll: Value): Sequence | null {
  const sequence = toSequence(coll instanceof Queue ? coll.items : coll);
  return sequence.force() === null ? null : sequence;
}

/** Walks any collection a chunk at a time, spending fuel for what it hands out. */
export class Cursor {
  items = NO_ITEMS;
  /** What follows `items`. */
  rest: Sequence;
  private readonly most: number;
  /** It grows, so that a caller who stops early has not paid for a long copy. */
  private stride = CHUNK;

  /** `most` bounds a chunk: lazy callers pass `CHUNK`, so as to work no further ahead than Clojure does. */
  constructor(coll: Value, most = 4096) {
    this.rest = toSequence(coll);
    this.most = most;
  }

  advance(): boolean {
    const chunk = this.rest === EMPTY ? null : this.rest.force();
    if (chunk === null) return false;
    const isWhole = chunk.start === 0 && chunk.items.length <= this.most;
    const length = isWhole ? chunk.items.length : Math.min(this.stride, chunk.items.length - chunk.start);
    this.stride = Math.min(2 * this.stride, this.most);
    spend(length + 2);
    this.items = isWhole ? chunk.items : chunk.items.slice(chunk.start, chunk.start + length);
    this.rest = after(chunk, length);
    return true;
  }
}

/** One item at a time. Slower than a `Cursor`; for callers that are not hot or that walk several collections. */
export function* each(coll: Value): Generator<Value, void, undefined> {
  for (const cursor = new Cursor(coll, CHUNK); cursor.advance(); ) yield* cursor.items;
}

export function refuseEndless(coll: Value): void {
  if (isEndless(coll)) {
    exceed("memory-limit", "An endless sequence cannot fit in the memoryMb limit. Bound it with take or take-while.");
  }
}

/** All the items. The array may be the collection itself, so copy it before changing it. */
export function toArray(coll: Value): readonly Value[] {
  if (isArray(coll) || coll instanceof Trie) {
    spend(coll.length);
    return isArray(coll) ? coll : coll.toArray();
  }
  if (!(coll instanceof Sequence)) return toArray(toSequence(coll));
  refuseEndless(coll);
  if (coll.size > 0) allocate(coll.size * 8, 0);
  const head = coll.force();
  if (head === null) return [];
  if (head.start === 0 && (head.next === null || head.next === EMPTY)) return toArray(head.items);
  const items: Value[] = [];
  for (let chunk: Chunk | null = head; chunk !== null; chunk = chunk.next?.force() ?? null) {
    const { items: part, start } = chunk;
    allocate((items.length + part.length - start) * 8, 0);
    spend(part.length - start + 2);
    for (let index = start; index < part.length; index++) items.push(part[index]);
  }
  return items;
}

export function count(coll: Value): number {
  if (isArray(coll) || typeof coll === "string" || coll instanceof Trie) return coll.length;
  if (coll instanceof LispMap || coll instanceof LispSet) return coll.size;
  if (isRecord(coll)) return (largeRecords.get(coll) ?? countedKeys(coll)).length;
  refuseEndless(coll);
  const sequence = toSequence(coll);
  if (sequence.size >= 0) return sequence.size;
  // Each link learns its size, so counting what is left at every step of a loop walks the sequence once in all.
  const links: [link: { size: number }, before: number][] = [];
  let total = 0;
  let rest = sequence;
  while (rest.size < 0) {
    const chunk = rest.force();
    allocate(links.push([rest, total]) * 64, 64);
    if (chunk !== null) total += chunk.items.length - chunk.start;
    rest = chunk?.next ?? EMPTY;
  }
  refuseEndless(rest);
  total += rest.size;
  for (const [link, before] of links) link.size = total - before;
  return total;
}
