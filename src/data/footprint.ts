import type { Data } from "./data.ts";

/** About how many bytes of V8's heap each part of a value takes. Its text can be far smaller: `{}` is two characters. */
export const Footprint = { slot: 8, string: 16, fraction: 16, list: 32, map: 56, wideKey: 48 } as const;

/** Records of one shape share their keys. A map with more keys than this has a table of its own. */
const SHARED_KEYS = 64;

/** What a value takes besides its slot and the values that it holds. */
export function scalarFootprint(value: unknown): number {
  if (typeof value === "string") return Footprint.string + value.length;
  if (typeof value === "bigint") return Footprint.fraction + value.toString(16).length / 2;
  return typeof value === "number" && (value | 0) !== value ? Footprint.fraction : 0;
}

export const mapFootprint = (keys: number, keyCharacters: number): number =>
  Footprint.map + keys * Footprint.slot + (keys > SHARED_KEYS ? keys * Footprint.wideKey + keyCharacters : 0);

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
    // A key too long to be a field's name is data.
    bytes += footprint(value[key]) + (key.length > SHARED_KEYS ? key.length : 0);
  }
  return bytes + mapFootprint(keys, characters);
}
