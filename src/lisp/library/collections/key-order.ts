import { allocate, spend } from "../../machine.ts";
import { compare } from "../../values/compare.ts";
import { BoxedFloat, isArray, type Value } from "../../values/types.ts";

// Sorting by the library's own comparators, which need not be called.

export const DIRECTIONS = new Map(Object.entries({ compare: 1, "<": 1, ">": -1, ":asc": 1, ":desc": -1 }));

function asFloats(keys: readonly Value[]): Float64Array | undefined {
  const floats = new Float64Array(keys.length);
  for (let index = 0; index < keys.length; index++) {
    const key = keys[index];
    const float = key instanceof BoxedFloat ? key.value : key;
    if (typeof float !== "number" || !Number.isFinite(float)) return undefined;
    floats[index] = float;
  }
  return floats;
}

/** V8 hashes a very long string by its length alone. */
const isShortText = (key: Value): key is string => typeof key === "string" && key.length <= 4096;

/** Each string's place among the different strings. */
function asRanks(keys: readonly Value[]): Float64Array | undefined {
  if (!keys.every(isShortText)) return undefined;
  const ranks = new Map<string, number>();
  for (const key of keys) {
    spend(4 + key.length / 4);
    ranks.set(key, 0);
  }
  for (const [rank, key] of [...ranks.keys()].sort().entries()) ranks.set(key, rank);
  const floats = new Float64Array(keys.length);
  for (let index = 0; index < keys.length; index++) floats[index] = ranks.get(keys[index]) as number;
  return floats;
}

const MOST_COLUMNS = 8;

/** Keys that are short vectors, such as `juxt` gives, as a column of numbers for each position. */
function asColumns(keys: readonly Value[]): Float64Array[] | undefined {
  const [sample] = keys;
  if (!isArray(sample) || sample.length > MOST_COLUMNS) return undefined;
  if (!keys.every((key) => isArray(key) && key.length === sample.length)) return undefined;
  allocate(keys.length * sample.length * 16);
  const columns = sample.map((_, position) => {
    const column = keys.map((key) => (key as Value[])[position]);
    return asFloats(column) ?? asRanks(column);
  });
  return columns.every((column) => column !== undefined) ? columns : undefined;
}

/** Numbers that sort as the keys do, most significant first, where the comparator and the keys allow. */
function columnsOf(keys: readonly Value[], name: string): Float64Array[] | undefined {
  const only = asFloats(keys) ?? asRanks(keys);
  return only ? [only] : name === "<" || name === ">" ? undefined : asColumns(keys);
}

/**
 * Whole numbers within a narrow enough range pack into one float with their position, and floats sort several times
 * quicker than anything that needs a comparator.
 */
function packedOrder(columns: Float64Array[], count: number, direction: number): number[] | undefined {
  const packed = new Float64Array(count);
  let span = count;
  for (const column of columns) {
    let [least, most] = [Infinity, -Infinity];
    for (let index = 0; index < count; index++) {
      const key = column[index];
      if (!Number.isSafeInteger(key)) return undefined;
      least = Math.min(least, key);
      most = Math.max(most, key);
    }
    const range = most - least + 1;
    span *= range;
    if (span > 2 ** 52) return undefined;
    for (let index = 0; index < count; index++) {
      packed[index] = packed[index] * range + (direction > 0 ? column[index] - least : most - column[index]);
    }
  }
  for (let index = 0; index < count; index++) packed[index] = packed[index] * count + index;
  packed.sort();
  const order = new Array<number>(count);
  for (let index = 0; index < count; index++)
    order[index] = (packed[index] - Math.floor(packed[index] / count) * count) | 0;
  return order;
}

/** Up to this many keys, setting up a quicker sort costs more than it saves. */
export const FEW = 12;

const isFew = (keys: readonly Value[]): boolean =>
  keys.length <= FEW && (keys.every(isShortText) || keys.every(Number.isFinite));

function insertionOrder(keys: readonly (string | number)[], direction: number): number[] {
  const order: number[] = [];
  for (let index = 0; index < keys.length; index++) {
    const key = keys[index];
    let place = index;
    for (; place > 0 && (direction > 0 ? key < keys[order[place - 1]] : key > keys[order[place - 1]]); place--) {
      order[place] = order[place - 1];
    }
    order[place] = index;
  }
  return order;
}

export const positionsOf = (keys: readonly Value[]): number[] => keys.map((_, index) => index);

/** The positions of `keys` in order, found without calling the program, if the comparator is a known one. */
export function directOrder(keys: readonly Value[], name: string): number[] | undefined {
  const direction = DIRECTIONS.get(name);
  if (direction === undefined) return undefined;
  if (isFew(keys)) return insertionOrder(keys as (string | number)[], direction);
  const columns = columnsOf(keys, name);
  if (columns) {
    const byColumns = (a: number, b: number): number => {
      for (const column of columns) if (column[a] !== column[b]) return column[a] < column[b] ? -direction : direction;
      return 0;
    };
    return packedOrder(columns, keys.length, direction) ?? positionsOf(keys).sort(byColumns);
  }
  if (name === "<" || name === ">") return undefined;
  return positionsOf(keys).sort((a, b) => {
    spend(1);
    return compare(keys[a], keys[b]) * direction;
  });
}
