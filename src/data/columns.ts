import { type DataMap, isDataMap } from "./data.ts";
import { Shape } from "./shapes.ts";

// Records of one shape travel as columns, which makes moving a table several times faster than moving its rows.

export const MAX_COLUMNS = 250;

/** msgpackr would replace half of a surrogate pair, and without its native part it drops a leading byte order mark. */
export const isOrdinaryText = (text: string): boolean => text.isWellFormed() && !text.startsWith("\ufeff");

export const isOrdinaryKey = (key: string): boolean =>
  key !== "__proto__" && key !== "constructor" && key !== "toJSON" && isOrdinaryText(key);

export interface Columns {
  keys: string[];
  columns: unknown[][];
}

/** Undefined unless every row is a plain object with the same keys in the same order. An undefined value has no key. */
export function toColumns(rows: readonly unknown[]): Columns | undefined {
  const [first] = rows;
  const keys = isDataMap(first) ? Object.keys(first).filter((key) => first[key] !== undefined) : [];
  if (keys.length === 0 || keys.length > MAX_COLUMNS || !keys.every(isOrdinaryKey)) return undefined;
  const columns = keys.map(() => new Array<unknown>(rows.length));
  for (let index = 0; index < rows.length; index++) {
    const row = rows[index] as Record<string, unknown> | null | undefined;
    if (row?.constructor !== Object) return undefined;
    let column = 0;
    for (const key in row) {
      const value = row[key];
      if (value === undefined) continue;
      if (key !== keys[column]) return undefined;
      columns[column++][index] = value;
    }
    if (column !== keys.length) return undefined;
  }
  return { keys, columns };
}

export const fromColumns = (keys: string[], columns: ArrayLike<unknown>[]): DataMap[] =>
  Shape.of(keys).makeAll(columns);

/** Undefined unless every item is a number. */
export function toNumberArray(items: readonly unknown[]): Int32Array | Float64Array | undefined {
  let small = true;
  for (let index = 0; index < items.length; index++) {
    const item = items[index];
    if (typeof item !== "number") return undefined;
    small &&= Object.is(item | 0, item);
  }
  const numbers = small ? new Int32Array(items.length) : new Float64Array(items.length);
  for (let index = 0; index < items.length; index++) numbers[index] = items[index] as number;
  return numbers;
}

/** Undefined unless the items are strings, booleans or null, and mostly repeat. */
export function toDictionary(items: readonly unknown[]): { words: unknown[]; codes: Uint16Array } | undefined {
  const codeOf = new Map<unknown, number>();
  const codes = new Uint16Array(items.length);
  for (let index = 0; index < items.length; index++) {
    const item = items[index];
    let code = codeOf.get(item);
    if (code === undefined) {
      code = codeOf.size;
      const isWord = typeof item === "string" || typeof item === "boolean" || item === null;
      if (!isWord || code > 0xffff || code > 64 + index / 2) return undefined;
      codeOf.set(item, code);
    }
    codes[index] = code;
  }
  return { words: [...codeOf.keys()], codes };
}

/** Undefined unless the items are all strings or all arrays. */
export function toLengths(items: readonly unknown[]): { lengths: Int32Array; total: number } | undefined {
  const isText = typeof items[0] === "string";
  if (!isText && !Array.isArray(items[0])) return undefined;
  const lengths = new Int32Array(items.length);
  let total = 0;
  for (let index = 0; index < items.length; index++) {
    const item = items[index];
    if (isText ? typeof item !== "string" : !Array.isArray(item)) return undefined;
    lengths[index] = (item as string | unknown[]).length;
    total += lengths[index];
  }
  return { lengths, total };
}

/** As `lists.flat()`, which is many times slower and drops holes. */
export function flatten(lists: readonly unknown[][], total: number): unknown[] {
  const items = new Array<unknown>(total);
  let at = 0;
  for (const list of lists) for (let index = 0; index < list.length; index++) items[at++] = list[index];
  return items;
}

export function fromLengths(whole: string | unknown[], lengths: Int32Array): unknown[] {
  const pieces = new Array<unknown>(lengths.length);
  for (let index = 0, at = 0; index < lengths.length; at += lengths[index++]) {
    pieces[index] = whole.slice(at, at + lengths[index]);
  }
  return pieces;
}
