import { type Data, type DataMap, isDataMap, MAX_DEPTH, narrowInteger, setKey } from "./data.ts";
import { DataError, fromInstance } from "./instances.ts";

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

function copy(host: unknown, allowance: Allowance, depth: number): Data {
  const value = plainly(host);
  allowance.charge(typeof value === "string" ? value.length + 2 : 4, depth);
  if (typeof value !== "object" || value === null) return value as Data;
  if (Array.isArray(value)) {
    const items: Data[] = [];
    for (let index = 0; index < value.length; index++) items.push(copy(value[index], allowance, depth + 1));
    return items;
  }
  const map: DataMap = {};
  for (const key of Object.keys(value)) {
    const item = (value as Record<string, unknown>)[key];
    allowance.charge(key.length, depth);
    if (item !== undefined) setKey(map, key, copy(item, allowance, depth + 1));
  }
  return map;
}

/** A copy of a host value as data, which later changes to the original cannot reach. */
export const toData = (value: unknown, maxBytes?: number): Data =>
  copy(value, new Allowance(maxBytes, ENVELOPE_DEPTH), 0);
