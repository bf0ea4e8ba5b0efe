import { type Data, type DataMap, isDataMap, isOwnKey, MAX_DEPTH, narrowInteger } from "./data.ts";
import { listFootprint, mapFootprint, scalarFootprint } from "./footprint.ts";
import { DataError, fromInstance } from "./instances.ts";
import { RecordBuilder } from "./record-builder.ts";
import { settle } from "./settled.ts";

export { DataError };

/** How much deeper than a value the record or message that carries it may be. */
export const ENVELOPE_DEPTH = 20;

/** Counts a value's bytes while it is walked, so that a huge or circular one is refused early. */
export class Allowance {
  private left: number;
  private readonly bytes: number;
  private readonly deepest: number;

  /** What is given a size is a value on its way in. Anything else may carry values, up to `envelope` levels down. */
  constructor(bytes: number | undefined, envelope: number) {
    this.bytes = bytes ?? Infinity;
    this.left = this.bytes;
    this.deepest = MAX_DEPTH + (bytes === undefined ? envelope : 0);
  }

  charge(bytes: number, depth: number): void {
    this.left -= bytes;
    if (this.left < 0) throw new DataError(`The value is larger than the valueBytes limit of ${this.bytes} bytes.`);
    if (depth > this.deepest) throw new DataError(`The value is circular, or nested more than ${MAX_DEPTH} deep.`);
  }
}

/** The outermost level of a host value as data would have it: a scalar, an array or a plain object. */
export function plainly(value: unknown): unknown {
  if (typeof value === "bigint") return narrowInteger(value);
  if (typeof value === "function" || typeof value === "symbol") throw new DataError(`A ${typeof value} is not data.`);
  if (typeof value !== "object" || value === null || Array.isArray(value) || isDataMap(value)) return value ?? null;
  return fromInstance(value);
}

/** An array that grows is copied again and again, and keeps spare room. */
const PRESIZED = 2 ** 20;

/** Measures the copy as it is made, since a second walk would cost nearly as much as the first. */
class Copying extends Allowance {
  footprint = 0;
}

function copy(host: unknown, copying: Copying, builder: RecordBuilder, depth: number): Data {
  const value = typeof host === "string" || typeof host === "number" ? host : plainly(host);
  copying.charge(typeof value === "string" ? value.length + 2 : 4, depth);
  if (typeof value !== "object" || value === null) {
    copying.footprint += scalarFootprint(value);
    return value as Data;
  }
  if (!Array.isArray(value)) return copyMap(value as Record<string, unknown>, copying, builder, depth);
  // A sparse array may be far longer than the allowance.
  const items = new Array<Data>(Math.min(value.length, PRESIZED));
  for (let index = 0; index < value.length; index++) items[index] = copy(value[index], copying, builder, depth + 1);
  copying.footprint += listFootprint(items.length);
  return items;
}

function copyMap(map: Record<string, unknown>, copying: Copying, builder: RecordBuilder, depth: number): DataMap {
  const { inner } = builder;
  let keys = 0;
  let characters = 0;
  for (const key in map) {
    if (!isOwnKey(map, key)) continue;
    const item = map[key];
    copying.charge(key.length, depth);
    if (item === undefined) continue;
    keys++;
    characters += key.length;
    builder.add(key, copy(item, copying, inner, depth + 1));
  }
  copying.footprint += mapFootprint(keys, characters);
  return builder.finish() as DataMap;
}

/** A copy of a host value as data, which later changes to the original cannot reach. */
export const toData = (value: unknown, maxBytes?: number): Data =>
  copy(value, new Copying(maxBytes, ENVELOPE_DEPTH), new RecordBuilder(), 0);

/** The same, for a copy that nothing will change. */
export function toSettledData(value: unknown, maxBytes: number): Data {
  const copying = new Copying(maxBytes, ENVELOPE_DEPTH);
  const data = copy(value, copying, new RecordBuilder(), 0);
  settle(data, copying.footprint);
  return data;
}
