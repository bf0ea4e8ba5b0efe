import { type DataMap, isDataMap } from "./data.ts";

// Records of one shape travel as columns, which makes moving a table several times faster than moving its rows.

const MAX_COLUMNS = 100;

export const isOrdinaryKey = (key: string): boolean =>
  key !== "__proto__" && key !== "constructor" && key !== "toJSON" && key.isWellFormed();

/** Undefined unless every row is a plain object with the same keys in the same order. */
export function toColumns(rows: readonly unknown[]): { keys: string[]; columns: unknown[][] } | undefined {
  const keys = isDataMap(rows[0]) ? Object.keys(rows[0]) : [];
  if (keys.length === 0 || keys.length > MAX_COLUMNS || !keys.every(isOrdinaryKey)) return undefined;
  const columns = keys.map(() => new Array<unknown>(rows.length));
  for (let index = 0; index < rows.length; index++) {
    const row = rows[index] as Record<string, unknown> | null | undefined;
    if (row?.constructor !== Object) return undefined;
    let column = 0;
    for (const key in row) {
      const value = row[key];
      if (key !== keys[column] || value === undefined) return undefined;
      columns[column++][index] = value;
    }
    if (column !== keys.length) return undefined;
  }
  return { keys, columns };
}

type RowMaker = (columns: ArrayLike<unknown>[]) => DataMap[];

const CACHED_SHAPES = 1000;
const rowMakers = new Map<string, RowMaker>();
let made = 0;

/** A function for each shape keeps V8's stores monomorphic. The keys are its arguments, never part of its source. */
function rowMaker(keys: string[]): RowMaker {
  const numbered = (write: (index: number) => string): string => keys.map((_, index) => write(index)).join(", ");
  const source = `// ${made++}
    const ${numbered((index) => `k${index} = keys[${index}]`)};
    function Row(${numbered((index) => `v${index}`)}) { ${numbered((index) => `this[k${index}] = v${index}`)}; }
    Row.prototype = Object.prototype;
    return ([${numbered((index) => `c${index}`)}]) => {
      const rows = new Array(c0.length);
      for (let at = 0; at < rows.length; at++) rows[at] = new Row(${numbered((index) => `c${index}[at]`)});
      return rows;
    };`;
  return new Function("keys", source)(keys);
}

export function fromColumns(keys: string[], columns: ArrayLike<unknown>[]): DataMap[] {
  const shape = JSON.stringify(keys);
  let make = rowMakers.get(shape);
  if (!make) {
    if (rowMakers.size >= CACHED_SHAPES) rowMakers.clear();
    make = rowMaker(keys);
    rowMakers.set(shape, make);
  }
  return make(columns);
}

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

/** Undefined unless the items are strings, or null, that mostly repeat. */
export function toDictionary(items: readonly unknown[]): { words: unknown[]; codes: Uint16Array } | undefined {
  const codeOf = new Map<unknown, number>();
  const codes = new Uint16Array(items.length);
  for (let index = 0; index < items.length; index++) {
    const item = items[index];
    let code = codeOf.get(item);
    if (code === undefined) {
      code = codeOf.size;
      if ((typeof item !== "string" && item !== null) || code > 0xffff || code > 64 + index / 2) return undefined;
      codeOf.set(item, code);
    }
    codes[index] = code;
  }
  return { words: [...codeOf.keys()], codes };
}
