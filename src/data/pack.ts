import { addExtension, Packr } from "msgpackr";
import { fromColumns, isOrdinaryKey, toColumns, toDictionary, toNumberArray } from "./columns.ts";
import { Allowance, plainly } from "./convert.ts";

// The one binary encoding, for the sandbox's wire and for the store: MessagePack, plus one extension type for columns
// and for what msgpackr would change in silence. Stored records use it, so a tag's meaning can never change.

const EXTENSION_TYPE = 0x4f;
const LONG_ARRAY = 16;

const Tag = { table: 0, int32s: 1, float64s: 2, dictionary: 3, entries: 4, utf16: 5, minusZero: 6, packed: 7 } as const;
type Parts = [tag: number, first?: unknown, second?: unknown];

class Tagged {
  readonly parts: Parts;
  constructor(...parts: Parts) {
    this.parts = parts;
  }
}

const bytesOf = (view: ArrayBufferView): Buffer => Buffer.from(view.buffer, view.byteOffset, view.byteLength);

/** A copy, because a typed array must be aligned. */
const aligned = (bytes: unknown): ArrayBuffer => new Uint8Array(bytes as Uint8Array).buffer;

function spread(length: number, itemAt: (index: number) => unknown): unknown[] {
  const items = new Array<unknown>(length);
  for (let index = 0; index < length; index++) items[index] = itemAt(index);
  return items;
}

function revive([tag, first, second]: Parts): unknown {
  if (tag === Tag.table) return fromColumns(first as string[], second as unknown[][]);
  if (tag === Tag.entries) return Object.fromEntries(first as [string, unknown][]);
  if (tag === Tag.utf16) return Buffer.from(first as Uint8Array).toString("utf16le");
  if (tag === Tag.minusZero) return -0;
  if (tag === Tag.packed) return unpack(first as Uint8Array);
  if (tag === Tag.dictionary) {
    const codes = new Uint16Array(aligned(second));
    return spread(codes.length, (index) => (first as unknown[])[codes[index]]);
  }
  const numbers = tag === Tag.int32s ? new Int32Array(aligned(first)) : new Float64Array(aligned(first));
  return spread(numbers.length, (index) => numbers[index]);
}

addExtension({ Class: Tagged, type: EXTENSION_TYPE, write: (tagged: Tagged) => tagged.parts, read: revive });

// Records mode is off because it compiles the keys that it reads into JavaScript source.
const packr = new Packr({ useRecords: false, mapsAsObjects: true, variableMapSize: true, useBigIntExtension: true });

function prepareArray(items: readonly unknown[], allowance: Allowance, depth: number): unknown {
  if (items.length >= LONG_ARRAY) {
    allowance.charge(items.length * 4, depth);
    const numbers = toNumberArray(items);
    if (numbers) return new Tagged(numbers instanceof Int32Array ? Tag.int32s : Tag.float64s, bytesOf(numbers));
    const table = toColumns(items);
    if (table)
      return new Tagged(
        Tag.table,
        table.keys,
        table.columns.map((column) => prepareArray(column, allowance, depth + 1)),
      );
    const dictionary = toDictionary(items);
    if (dictionary) {
      const words = dictionary.words.map((word) => prepare(word, allowance, depth));
      return new Tagged(Tag.dictionary, words, bytesOf(dictionary.codes));
    }
  }
  return spread(items.length, (index) => prepare(items[index], allowance, depth + 1));
}

function prepareObject(source: Record<string, unknown>, allowance: Allowance, depth: number): unknown {
  const keys = Object.keys(source);
  if (!keys.every(isOrdinaryKey)) {
    const entries = Object.entries(source).filter(([, item]) => item !== undefined);
    return new Tagged(
      Tag.entries,
      entries.map((entry) => entry.map((part) => prepare(part, allowance, depth + 1))),
    );
  }
  const prepared: Record<string, unknown> = {};
  for (const key of keys) {
    const item = source[key];
    if (item !== undefined) prepared[key] = prepare(item, allowance, depth + 1);
  }
  return prepared;
}

function prepare(host: unknown, allowance: Allowance, depth: number): unknown {
  if (host instanceof Packed) return new Tagged(Tag.packed, host.bytes);
  const value = plainly(host);
  allowance.charge(typeof value === "string" ? value.length + 2 : 4, depth);
  if (typeof value === "string")
    return value.isWellFormed() ? value : new Tagged(Tag.utf16, Buffer.from(value, "utf16le"));
  if (typeof value !== "object" || value === null) return Object.is(value, -0) ? new Tagged(Tag.minusZero) : value;
  if (Array.isArray(value)) return prepareArray(value, allowance, depth);
  return prepareObject(value as Record<string, unknown>, allowance, depth);
}

/** Encodes a host value as `toData` would see it. A key whose value is undefined is left out. */
export const pack = (value: unknown, maxBytes?: number): Buffer =>
  packr.pack(prepare(value, new Allowance(maxBytes), 0));

export const unpack = <T>(bytes: Uint8Array): T => packr.unpack(bytes);

/** A value encoded once, to be sent or stored inside others. It is unpacked with them. */
export class Packed {
  readonly bytes: Buffer;
  constructor(value: unknown, maxBytes?: number) {
    const bytes = pack(value, maxBytes);
    // msgpackr's result is a view that would keep its whole, larger buffer alive.
    this.bytes = bytes.length < 65_536 ? Buffer.from(bytes) : bytes;
  }
}
