import { shortened } from "../../data/shorten.ts";
import { define } from "../builtin.ts";
import { machine, spend } from "../machine.ts";
import { get } from "../values/access.ts";
import { HashMap } from "../values/hashed.ts";
import { float } from "../values/numbers.ts";
import { excerpt, toText } from "../values/print.ts";
import { count, each } from "../values/sequence.ts";
import {
  isMap,
  isSequential,
  type KeyValue,
  Keyword,
  type LispRecord,
  LispSet,
  Sequence,
  truthy,
  typeName,
  type Value,
} from "../values/types.ts";
import { asIndex } from "./operands.ts";

const MOST = { items: 1000, keys: 100, depth: 5, characters: 120 };

const isCollection = (x: Value): boolean => isMap(x) || isSequential(x) || x instanceof LispSet;

function leading(coll: Value, most: number): Value[] {
  const items: Value[] = [];
  for (const item of each(coll)) if (items.push(item) >= most) break;
  return items;
}

function histogram(values: readonly Value[]): LispRecord {
  const counts = new Map<string, number>();
  for (const type of values.map(typeName)) counts.set(type, (counts.get(type) ?? 0) + 1);
  return Object.fromEntries(counts);
}

/** The start of a secret is hidden only where the text shows that it was cut. In the first edition it did not. */
const cut = (text: string): string =>
  machine.running.edition < 2 ? text.slice(0, MOST.characters) : shortened(text, MOST.characters);

const example = (x: Value): Value =>
  isCollection(x) ? excerpt(x, MOST.characters, 3) : typeof x === "string" ? cut(x) : x;

/** For each key of the rows, or each dotted path down to `depth`: how many rows have it, and what it holds. */
function coverage(rows: readonly Value[], depth: number, samples: number): Value {
  const found = new Map<string, Value[]>();
  const visit = (map: Value, prefix: string, level: number): void => {
    for (const [key, value] of leading(map, MOST.keys) as KeyValue[]) {
      spend(4);
      const path = prefix + (key instanceof Keyword ? key.name : toText(key));
      if (!found.has(path) && found.size < MOST.keys) found.set(path, []);
      if (found.get(path)?.push(value) && isMap(value) && level < depth) visit(value, `${path}.`, level + 1);
    }
  };
  for (const row of rows) if (isMap(row)) visit(row, "", 1);
  return HashMap.of(
    [...found].map(
      ([path, values]): KeyValue => [
        path,
        {
          present: values.length,
          pct: float(Math.round((values.length / rows.length) * 1000) / 10),
          types: histogram(values),
          examples: [...new Set(values.slice(0, 50).map(example))].slice(0, samples),
        },
      ],
    ),
  );
}

function describe(x: Value, options: Value = null): Value {
  const type = typeName(x);
  if (!isCollection(x)) return { type, ...(typeof x === "string" && { count: x.length }), examples: [example(x)] };
  const samples = asIndex(get(options, "sample", 3));
  const items = leading(x, MOST.items + 1);
  const truncated = items.length > MOST.items;
  const rows = isMap(x) ? [x] : items.slice(0, MOST.items);
  const size = x instanceof Sequence && truncated ? null : count(x);
  return {
    type,
    count: size,
    ...(truncated && { scanned: MOST.items, truncated }),
    ...(!isMap(x) && { item_types: histogram(rows), sample: rows.slice(0, samples).map(example) }),
    ...(rows.some(isMap) && { keys: coverage(rows, 1, samples) }),
    ...(truthy(get(options, "paths")) && {
      paths: coverage(rows, Math.min(MOST.depth, asIndex(get(options, "depth", 3))), samples),
    }),
  };
}

export const description = [
  define(
    "describe",
    "[x] [x options]",
    "A short summary of a value's shape: types, keys and examples. It takes {:paths true :depth 2 :sample 3}.",
    describe,
  ),
];
