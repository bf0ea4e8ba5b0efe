import { define, stepwise } from "../builtin.ts";
import { pairs } from "../forms.ts";
import type { Steps } from "../suspension.ts";
import { assoc, conj, get, nth } from "../values/access.ts";
import { compare } from "../values/compare.ts";
import { HashMap } from "../values/hashed.ts";
import { equals, keyIdentity } from "../values/identity.ts";
import { toNumber } from "../values/numbers.ts";
import { Reduced } from "../values/reduced.ts";
import { Cells, count, drop, first, isEmpty, listOf, Range, seq, toArray, toSequence } from "../values/sequence.ts";
import { TableBuilder } from "../values/table.ts";
import { type Fn, truthy, type Value, WAITING } from "../values/types.ts";
import { collect, reduce, type Stage, staged } from "./stage.ts";

const chained =
  (holds: (a: Value, b: Value) => boolean) =>
  (...values: Value[]): boolean =>
    values.every((value, index) => index === 0 || holds(values[index - 1], value));

const mapping = (f: Fn): Stage => ({
  *feed(items, out) {
    for (let index = 0; index < items.length; index++) {
      const result = f(items[index]);
      out.push(result === WAITING ? yield : result);
    }
  },
});

const filtering = (pred: Fn): Stage => ({
  *feed(items, out) {
    for (let index = 0; index < items.length; index++) {
      const result = pred(items[index]);
      if (truthy(result === WAITING ? yield : result)) out.push(items[index]);
    }
  },
});

function* reduceArities(f: Fn, second: Value, third?: Value): Steps {
  if (third !== undefined) return yield* reduce(f, second, third);
  if (!isEmpty(second)) return yield* reduce(f, first(second), drop(1, second));
  const result = f();
  return result === WAITING ? yield : result;
}

function* groupBy(keyfn: Fn, coll: Value): Steps {
  const items = toArray(coll);
  const keys = yield* collect(mapping(keyfn), items);
  const builder = new TableBuilder();
  for (const [index, key] of keys.entries())
    (builder.row(keyIdentity(key), key, []).value as Value[]).push(items[index]);
  return new HashMap(builder.finish());
}

/** What the compiler and its macros rely on. */
export const core = [
  define("=", "[x & xs]", "Whether the values are equal.", chained(equals)),
  define("compare", "[x y]", "Negative, zero or positive as x sorts before, with or after y.", compare),
  define("not", "[x]", "True for nil and false.", (x: Value) => !truthy(x)),
  define("nil?", "[x]", "Whether x is nil.", (x: Value) => x === null),
  define("identity", "[x]", "Gives x.", (x: Value) => x, { carries: "all" }),
  define("get", "[coll key] [coll key default]", "The value at a key or index.", get, { carries: "after-second" }),
  define(
    "nth",
    "[coll index] [coll index default]",
    "The item at an index.",
    (coll: Value, index: Value, absent?: Value) => nth(coll, Math.trunc(toNumber(index)), absent),
  ),
  define(
    "assoc",
    "[coll key value & more]",
    "The map or vector with these keys set.",
    (coll: Value, ...more: Value[]) => pairs(more).reduce((result, [key, value]) => assoc(result, key, value), coll),
    { carries: "after-second" },
  ),
  define(
    "conj",
    "[] [coll & xs]",
    "The collection with these items added.",
    (coll: Value = [], ...items: Value[]) => items.reduce((result: Value, item) => conj(result, item), coll),
    { carries: "after-first" },
  ),
  define(
    "cons",
    "[x coll]",
    "A sequence of x and then coll.",
    (x: Value, coll: Value) => new Cells([x], 0, toSequence(coll)),
    {
      carries: "all",
    },
  ),
  define("list", "[& xs]", "A list of the arguments.", (...items: Value[]) => listOf(items), { carries: "all" }),
  define("count", "[coll]", "How many items.", count),
  define("first", "[coll]", "The first item, or nil.", first),
  define("seq", "[coll]", "A sequence of the items, or nil if there are none.", seq),
  define(
    "range",
    "[] [end]",
    "Integers from 0.",
    (end: Value = Infinity) => new Range(0, 1, Math.max(0, toNumber(end))),
  ),
  define("reduced", "[x]", "Ends a reduction with x.", (x: Value) => new Reduced(x), { carries: "all" }),
  define("reduce", "[f coll] [f init coll]", "Folds f over the items.", stepwise(reduceArities), { carries: "all" }),
  define("map", "[f] [f coll]", "The result of f for each item.", (f: Fn, coll?: Value) =>
    staged(() => mapping(f), coll, [f]),
  ),
  define(
    "mapv",
    "[f coll]",
    "A vector of the result of f for each item.",
    stepwise((f: Fn, coll: Value) => collect(mapping(f), coll)),
  ),
  define("filter", "[pred] [pred coll]", "The items that pass.", (pred: Fn, coll?: Value) =>
    staged(() => filtering(pred), coll, [pred]),
  ),
  define("group-by", "[keyfn coll]", "A map from each key to a vector of its items.", stepwise(groupBy)),
];
