import { type Data, type DataMap, isDataMap, MAX_DEPTH, narrowInteger, setKey } from "./data.ts";
import { listFootprint, mapFootprint, scalarFootprint } from "./footprint.ts";
import { DataError, fromInstance } from "./instances.ts";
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

/** Measures the copy as it is made, since a second walk would cost nearly as much as the first. */
class Copying extends Allowance {
  footprint = 0;
}

function copy(host: unknown, copying: Copying, depth: number): Data {
  const value = plainly(host);
  copying.charge(typeof value === "string" ? value.length + 2 : 4, depth);
  if (typeof value !== "object" || value === null) {
    copying.footprint += scalarFootprint(value);
    return value as Data;
  }
  if (Array.isArray(value)) {
    const items: Data[] = [];
    for (let index = 0; index < value.length; index++) items.push(copy(value[index], copying, depth + 1));
    copying.footprint += listFootprint(items.length);
    return items;
  }
  const map: DataMap = {};
  let keys = 0;
  let characters = 0;
  for (const key in value) {
    // biome-ignore lint/suspicious/noPrototypeBuiltins: within for-in, V8 compiles this form away and not Object.hasOwn.
    if (!Object.prototype.hasOwnProperty.call(value, key)) continue;
    const item = (value as Record<string, unknown>)[key];
    copying.charge(key.length, depth);
    if (item === undefined) continue;
    keys++;
    characters += key.length;
    setKey(map, key, copy(item, copying, depth + 1));
  }
  copying.footprint += mapFootprint(keys, characters);
  return map;
}

/** A copy of a host value as data, which later changes to the original cannot reach. */
export const toData = (value: unknown, maxBytes?: number): Data =>
  copy(value, new Copying(maxBytes, ENVELOPE_DEPTH), 0);

/** The same, for a copy that nothing will change. */
export function toSettledData(value: unknown, maxBytes: number): Data {
  const copying = new Copying(maxBytes, ENVELOPE_DEPTH);
  const data = copy(value, copying, 0);
  settle(data, copying.footprint);
  return data;
}
