import { addExtension, Packr } from "msgpackr";
import {
  type Columns,
  flatten,
  fromColumns,
  fromLengths,
  isOrdinaryKey,
  isOrdinaryText,
  toColumns,
  toDictionary,
  toLengths,
  toNumberArray,
} from "./columns.ts";
import { Allowance, ENVELOPE_DEPTH, plainly } from "./convert.ts";
import { type Data, setKey } from "./data.ts";
import { footprint } from "./footprint.ts";
import { fromKinds, toKinds } from "./kinds.ts";
import { settle, settled } from "./settled.ts";

// The one binary encoding, for the sandbox's wire and for the store: MessagePack, plus one extension type for columns
// and for what msgpackr would change in silence. Stored records use it, so a tag's meaning can never change.

const EXTENSION_TYPE = 0x4f;
const LONG_ARRAY = 16;
const WIDE_OBJECT = 64;
/** Joining lists goes breadth first, so a circular value would fill the memory before its depth gave it away. */
const JOINED_LISTS = { depth: 12, items: 2 ** 20, length: 500 };

const Tag = {
  table: 0,
  int32s: 1,
  float64s: 2,
  dictionary: 3,
  entries: 4,
  utf16: 5,
  minusZero: 6,
  packed: 7,
  pieces: 8,
  kinds: 9,
  keyed: 10,
} as const;
type Parts = [tag: number, first?: unknown, second?: unknown];

class Tagged {
  readonly parts: Parts;
  constructor(...parts: Parts) {
    this.parts = parts;
  }
}

class Packing extends Allowance {
  /** The value is a caller's own, whose getters and proxies must not be read again by msgpackr. */
  isForeign = false;
}

const bytesOf = (view: ArrayBufferView): Buffer => Buffer.from(view.buffer, view.byteOffset, view.byteLength);

/** A copy, because a typed array must be aligned. */
const aligned = (bytes: unknown): ArrayBuffer => new Uint8Array(bytes as Uint8Array).buffer;

function spread(length: number, itemAt: (index: number) => unknown): unknown[] {
  const items = new Array<unknown>(length);
  for (let index = 0; index < length; index++) items[index] = itemAt(index);
  return items;
}

function fromKeyed(keys: string[], values: unknown[]): Record<string, unknown> {
  const map: Record<string, unknown> = {};
  for (let index = 0; index < keys.length; index++) setKey(map, keys[index], values[index]);
  return map;
}

/** Set while `unpackSettled` runs, since msgpackr passes an extension nothing. */
let isSettling = false;

function fromPacked(bytes: Buffer): unknown {
  const value = unpack<Data>(bytes);
  if (!isSettling) return value;
  settle(value, footprint(value));
  const known = settled.get(value as object);
  if (known) known.packed = owned(bytes);
  return value;
}

function revive([tag, first, second]: Parts): unknown {
  if (tag === Tag.table) return fromColumns(first as string[], second as unknown[][]);
  if (tag === Tag.entries) return Object.fromEntries(first as [string, unknown][]);
  if (tag === Tag.utf16) return Buffer.from(first as Uint8Array).toString("utf16le");
  if (tag === Tag.minusZero) return -0;
  if (tag === Tag.packed) return fromPacked(first as Buffer);
  if (tag === Tag.pieces) return fromLengths(first as string | unknown[], new Int32Array(aligned(second)));
  if (tag === Tag.kinds) return fromKinds(first as unknown[][], new Uint16Array(aligned(second)));
  if (tag === Tag.keyed) return fromKeyed(first as string[], second as unknown[]);
  if (tag === Tag.dictionary) {
    const codes = new Uint16Array(aligned(second));
    return spread(codes.length, (index) => (first as unknown[])[codes[index]]);
  }
  if (tag !== Tag.int32s && tag !== Tag.float64s) throw new Error("This data was written by a newer Onceover.");
  const numbers = tag === Tag.int32s ? new Int32Array(aligned(first)) : new Float64Array(aligned(first));
  return spread(numbers.length, (index) => numbers[index]);
}

addExtension({ Class: Tagged, type: EXTENSION_TYPE, write: (tagged: Tagged) => tagged.parts, read: revive });

// Records mode is off because it compiles the keys that it reads into JavaScript source.
const packr = new Packr({
  useRecords: false,
  mapsAsObjects: true,
  variableMapSize: true,
  useBigIntExtension: true,
  skipValues: [undefined],
});

/** Strings travel as one string, and short lists as one list, with the length of each. */
function preparePieces(items: readonly unknown[], allowance: Packing, depth: number): Tagged | undefined {
  const measured = toLengths(items);
  if (!measured) return undefined;
  const { lengths, total } = measured;
  if (typeof items[0] === "string") {
    allowance.charge(total, depth);
    return new Tagged(Tag.pieces, prepareText(items.join("")), bytesOf(lengths));
  }
  if (depth > JOINED_LISTS.depth || total > Math.min(JOINED_LISTS.items, items.length * JOINED_LISTS.length))
    return undefined;
  const whole = prepareArray(flatten(items as unknown[][], total), allowance, depth + 1);
  return new Tagged(Tag.pieces, whole, bytesOf(lengths));
}

function prepareTable({ keys, columns }: Columns, allowance: Packing, depth: number): Tagged {
  return new Tagged(
    Tag.table,
    keys,
    columns.map((column) => prepareArray(column, allowance, depth + 1)),
  );
}

/** Undefined unless the items are alike enough to travel together. */
function prepareAlike(items: readonly unknown[], allowance: Packing, depth: number): Tagged | undefined {
  if (items.length < LONG_ARRAY) return undefined;
  const numbers = toNumberArray(items);
  if (numbers) return new Tagged(numbers instanceof Int32Array ? Tag.int32s : Tag.float64s, bytesOf(numbers));
  const table = toColumns(items);
  if (table) return prepareTable(table, allowance, depth);
  const dictionary = toDictionary(items);
  if (!dictionary) return preparePieces(items, allowance, depth);
  const words = dictionary.words.map((word) => prepare(word, allowance, depth));
  return new Tagged(Tag.dictionary, words, bytesOf(dictionary.codes));
}

/** Gives `items` itself if none of them needs a change. */
function prepareEach(items: readonly unknown[], allowance: Packing, depth: number): readonly unknown[] {
  let copy = items.constructor === Array ? undefined : [...items];
  for (let index = 0; index < items.length; index++) {
    const item = items[index];
    const prepared = prepare(item, allowance, depth + 1);
    if (prepared === item) continue;
    copy ??= [...items];
    copy[index] = prepared;
  }
  return copy ?? items;
}

function prepareArray(items: readonly unknown[], allowance: Packing, depth: number): unknown {
  if (items.length < LONG_ARRAY) return prepareEach(items, allowance, depth);
  allowance.charge(items.length * 4, depth);
  const alike = prepareAlike(items, allowance, depth);
  if (alike) return alike;
  const kinds = toKinds(items);
  if (!kinds) return prepareEach(items, allowance, depth);
  const groups = kinds.groups.map(
    (group) => prepareAlike(group, allowance, depth) ?? prepareEach(group, allowance, depth),
  );
  return new Tagged(Tag.kinds, groups, bytesOf(kinds.codes));
}

const prepareText = (text: string): unknown =>
  isOrdinaryText(text) ? text : new Tagged(Tag.utf16, Buffer.from(text, "utf16le"));

function prepareWide(source: Record<string, unknown>, allowance: Packing, depth: number): Tagged {
  const present = Object.keys(source).filter((key) => source[key] !== undefined);
  const values = present.map((key) => source[key]);
  return new Tagged(Tag.keyed, prepareArray(present, allowance, depth), prepareArray(values, allowance, depth));
}

/** Gives `source` itself if nothing in it needs a change. */
function prepareObject(source: Record<string, unknown>, allowance: Packing, depth: number): unknown {
  const keys = Object.keys(source);
  if (keys.length >= WIDE_OBJECT || !keys.every(isOrdinaryKey)) return prepareWide(source, allowance, depth);
  let copy = allowance.isForeign ? { ...source } : undefined;
  for (const key of keys) {
    const item = (copy ?? source)[key];
    if (item === undefined) continue;
    const prepared = prepare(item, allowance, depth + 1);
    if (prepared === item) continue;
    copy ??= { ...source };
    copy[key] = prepared;
  }
  return copy ?? source;
}

function prepare(host: unknown, allowance: Packing, depth: number): unknown {
  if (typeof host === "string") {
    allowance.charge(host.length + 2, depth);
    return prepareText(host);
  }
  if (host instanceof Packed) return new Tagged(Tag.packed, host.bytes);
  const value = plainly(host);
  if (typeof value === "string") return prepare(value, allowance, depth);
  allowance.charge(4, depth);
  if (typeof value !== "object" || value === null) return Object.is(value, -0) ? new Tagged(Tag.minusZero) : value;
  const known = allowance.isForeign ? undefined : settled.get(value);
  if (!known) return prepareParts(value, allowance, depth);
  known.packed ??= owned(packr.pack(prepareParts(value, allowance, depth)));
  return new Tagged(Tag.packed, known.packed);
}

const prepareParts = (value: object, allowance: Packing, depth: number): unknown =>
  Array.isArray(value)
    ? prepareArray(value, allowance, depth)
    : prepareObject(value as Record<string, unknown>, allowance, depth);

/** msgpackr's result is a view that would keep its whole, larger buffer alive. So would a copy in Node's pool. */
const owned = (bytes: Buffer): Buffer => (bytes.length < 65_536 ? Buffer.from(aligned(bytes)) : bytes);

/** Encodes a host value as `toData` would see it. A key whose value is undefined is left out. */
export function pack(value: unknown, maxBytes?: number, isForeign = false): Buffer {
  // Whatever `toData` has let through must still fit once it is put in a message.
  const packing = new Packing(maxBytes, 2 * ENVELOPE_DEPTH);
  packing.isForeign = isForeign;
  return packr.pack(prepare(value, packing, 0));
}

export const unpack = <T>(bytes: Uint8Array): T => packr.unpack(bytes);

/** For a value that nothing will change. Its parts that were packed on their own need not be packed again. */
export function unpackSettled<T>(bytes: Uint8Array): T {
  isSettling = true;
  try {
    return unpack(bytes);
  } finally {
    isSettling = false;
  }
}

/** A value encoded once, to be sent or stored inside others. It is unpacked with them. */
export class Packed {
  readonly bytes: Buffer;
  constructor(value: unknown, maxBytes?: number) {
    this.bytes = owned(pack(value, maxBytes, true));
  }
}
