import { define } from "../../builtin.ts";
import { raise, wrongType } from "../../errors.ts";
import { immediately } from "../../suspension.ts";
import { itemAt, toFn } from "../../values/access.ts";
import { compare } from "../../values/compare.ts";
import { fromIndex, seq } from "../../values/sequence.ts";
import { compareKeys, SortedMap, SortedSet } from "../../values/sorted.ts";
import { between, type Order, rank } from "../../values/tree.ts";
import { CHUNK } from "../../values/trie.ts";
import { type Fn, isVector, type Value } from "../../values/types.ts";
import { builtinName } from "../stage.ts";
import { into } from "./building.ts";
import { keyValues } from "./maps.ts";
import { orderBy } from "./sorting.ts";

const toOrder =
  (cmp: Fn): Order =>
  (a, b) =>
    immediately(orderBy(cmp, a, b), "from a sorted collection's comparator") as number;

const isSorted = (x: Value): x is SortedMap | SortedSet => x instanceof SortedMap || x instanceof SortedSet;

const bounded =
  (descending: boolean) =>
  (coll: Value, ...bounds: Value[]): Value => {
    if (!isSorted(coll)) return wrongType("a sorted map or set", coll);
    let [from, to] = [0, coll.size];
    for (const [test, key] of keyValues(bounds)) {
      const name = builtinName(toFn(test)) ?? "";
      if (!/^[<>]=?$/.test(name)) raise("IllegalArgumentException", "A bound's test must be <, <=, > or >=.");
      const position = rank(coll.tree, key, coll.order, name === ">" || name === "<=");
      if (name[0] === ">") from = position;
      else to = position;
    }
    return seq(between(coll.tree, from, to, coll.view, descending));
  };

function rseq(coll: Value): Value {
  if (!isVector(coll)) return isSorted(coll) ? bounded(true)(coll) : wrongType("a vector or a sorted collection", coll);
  const chunkAt = (index: number): Value[] =>
    Array.from({ length: Math.min(CHUNK, coll.length - index) }, (_, offset) =>
      itemAt(coll, coll.length - 1 - index - offset),
    );
  return seq(fromIndex(coll.length, 0, chunkAt));
}

const BOUNDS = "[coll test key] [coll start-test start-key end-test end-key]";

export const sorted = [
  define(
    "sorted-map",
    "[& keyvals]",
    "A map that keeps its keys in order.",
    (...items: Value[]) => into(new SortedMap(compareKeys), keyValues(items)),
    { carries: "all" },
  ),
  define(
    "sorted-map-by",
    "[cmp & keyvals]",
    "A map that keeps its keys in a comparator's order.",
    (cmp: Fn, ...items: Value[]) => into(new SortedMap(toOrder(cmp)), keyValues(items)),
  ),
  define("sorted-set", "[& xs]", "A set that keeps its members in order.", (...items: Value[]) =>
    into(new SortedSet(compare), items),
  ),
  define(
    "sorted-set-by",
    "[cmp & xs]",
    "A set that keeps its members in a comparator's order.",
    (cmp: Fn, ...items: Value[]) => into(new SortedSet(toOrder(cmp)), items),
  ),
  define("sorted?", "[x]", "Whether x is a sorted map or set.", isSorted),
  define("reversible?", "[x]", "Whether rseq accepts x.", (x: Value) => isVector(x) || isSorted(x)),
  define(
    "subseq",
    BOUNDS,
    "The items of a sorted collection within the bounds, or nil. A test is <, <=, > or >=.",
    bounded(false),
  ),
  define("rsubseq", BOUNDS, "Like subseq, in reverse order.", bounded(true)),
  define("rseq", "[coll]", "The items of a vector or a sorted collection in reverse order, or nil.", rseq),
];
