import type { Data } from "./data.ts";

/** About how many bytes of V8's heap each part of a value takes. Its text can be far smaller: `{}` is two characters. */
const Footprint = { slot: 8, string: 16, fraction: 16, list: 32, map: 56, wideKey: 48 } as const;

/** Records of one shape share their keys. With more keys than this, or keys longer than this, a map has its own. */
const SHARED_KEYS = 64;
const SHORT_TEXT = 16;
const NEEDS_TWO_BYTES = /[\u0100-\uffff]/;

const textBytes = (text: string): number =>
  text.length > SHORT_TEXT && NEEDS_TWO_BYTES.test(text) ? 2 * text.length : text.length;

/** What a value takes besides its slot and the values that it holds. */
export function scalarFootprint(value: unknown): number {
  if (typeof value === "string") return Footprint.string + textBytes(value);
  if (typeof value === "bigint") return Footprint.fraction + value.toString(16).length / 2;
  return typeof value === "number" && (value | 0) !== value ? Footprint.fraction : 0;
}

export function mapFootprint(keys: number, keyCharacters: number): number {
  const sharesKeys = keys <= SHARED_KEYS && keyCharacters <= keys * SHARED_KEYS;
  return Footprint.map + keys * Footprint.slot + (sharesKeys ? 0 : keys * Footprint.wideKey + 2 * keyCharacters);
}

export const listFootprint = (length: number): number => Footprint.list + length * Footprint.slot;

/** About how much memory a copy of this value takes. */
export function footprint(value: Data | undefined): number {
  if (typeof value !== "object" || value === null) return scalarFootprint(value);
  let bytes = 0;
  if (Array.isArray(value)) {
    for (const item of value) bytes += footprint(item);
    return bytes + listFootprint(value.length);
  }
  let keys = 0;
  let characters = 0;
  for (const key in value) {
    keys++;
    characters += key.length;
    bytes += footprint(value[key]);
  }
  return bytes + mapFootprint(keys, characters);
}
