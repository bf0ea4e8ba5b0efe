import { define } from "../../builtin.ts";
import { raise, wrongType } from "../../errors.ts";
import { itemAt, nth, toTrie } from "../../values/access.ts";
import { toNumber } from "../../values/numbers.ts";
import {
  Cursor,
  count,
  drop,
  first,
  isEmpty,
  listOf,
  Queue,
  refuseEndless,
  seq,
  toArray,
} from "../../values/sequence.ts";
import { CHUNK } from "../../values/trie.ts";
import { isArray, isVector, Sequence, type Value, type Vector } from "../../values/types.ts";

/** A number of items. Clojure counts down until nothing is left, so a fraction rounds up. */
export const toCount = (value: Value): number => Math.max(0, Math.ceil(toNumber(value)) || 0);

export const toIndex = (value: Value): number => Math.trunc(toNumber(value)) || 0;

const next = (coll: Value): Value => seq(drop(1, coll));

function last(coll: Value): Value {
  if (isVector(coll)) return coll.length > 0 ? itemAt(coll, coll.length - 1) : null;
  refuseEndless(coll);
  let found: Value = null;
  for (const cursor = new Cursor(coll); cursor.advance(); ) found = cursor.items[cursor.items.length - 1];
  return found;
}

function slice(vector: Vector, start: number, end: number): Vector {
  return isArray(vector) && end - start <= CHUNK ? vector.slice(start, end) : toTrie(vector).slice(start, end);
}

export function subvec(vector: Value, from: Value, to?: Value): Value {
  if (!isVector(vector)) return wrongType("a vector", vector, "Turn a sequence into a vector with vec.");
  const [start, end] = [toIndex(from), to === undefined ? vector.length : toIndex(to)];
  if (start >= 0 && start <= end && end <= vector.length) return slice(vector, start, end);
  return raise("IndexOutOfBoundsException", `${start} to ${end} is out of bounds for length ${vector.length}.`);
}

function peek(coll: Value): Value {
  if (isVector(coll)) return last(coll);
  return coll === null || coll instanceof Sequence ? first(coll) : wrongType("a vector, list or queue", coll);
}

export function pop(coll: Value): Value {
  if (coll === null) return null;
  if (coll instanceof Queue) return coll.size > 0 ? new Queue(coll.items.slice(1)) : coll;
  if (!isVector(coll) && !(coll instanceof Sequence)) return wrongType("a vector, list or queue", coll);
  if (isEmpty(coll)) return raise("IllegalStateException", `Can't pop empty ${isVector(coll) ? "vector" : "list"}`);
  return isVector(coll) ? slice(coll, 0, coll.length - 1) : drop(1, coll);
}

function boundedCount(most: Value, coll: Value): number {
  if (!(coll instanceof Sequence)) return count(coll);
  const limit = toCount(most);
  let total = 0;
  for (const cursor = new Cursor(coll, CHUNK); total < limit && cursor.advance(); ) total += cursor.items.length;
  return Math.min(total, limit);
}

export const positions = [
  define("count", "[coll]", "How many items.", count),
  define("bounded-count", "[n coll]", "How many items, looking at no more than n of a sequence.", boundedCount),
  define("seq", "[coll]", "A sequence of the items, or nil if there are none.", seq),
  define("empty?", "[coll]", "Whether there are no items.", isEmpty),
  define("not-empty", "[coll]", "The collection, or nil if it is empty.", (coll: Value) =>
    isEmpty(coll) ? null : coll,
  ),
  define("first", "[coll]", "The first item, or nil.", first),
  define("second", "[coll]", "The second item, or nil.", (coll: Value) =>
    isArray(coll) ? (coll[1] ?? null) : first(drop(1, coll)),
  ),
  define("last", "[coll]", "The last item, or nil.", last),
  define("rest", "[coll]", "The items after the first.", (coll: Value) => drop(1, coll)),
  define("next", "[coll]", "The items after the first, or nil if there are none.", next),
  define("ffirst", "[coll]", "The first of the first item.", (coll: Value) => first(first(coll))),
  define("fnext", "[coll]", "The second item.", (coll: Value) => first(next(coll))),
  define("nfirst", "[coll]", "The next of the first item.", (coll: Value) => next(first(coll))),
  define("nnext", "[coll]", "The items after the second, or nil.", (coll: Value) => seq(drop(2, coll))),
  define(
    "nth",
    "[coll index] [coll index default]",
    "The item at an index.",
    (coll: Value, index: Value, absent?: Value) => nth(coll, toIndex(index), absent),
    { carries: "after-second" },
  ),
  define("nthrest", "[coll n]", "The items after the first n.", (coll: Value, n: Value) =>
    toCount(n) > 0 ? drop(toCount(n), coll) : coll,
  ),
  define("nthnext", "[coll n]", "The items after the first n, or nil.", (coll: Value, n: Value) =>
    seq(drop(toCount(n), coll)),
  ),
  define("butlast", "[coll]", "All but the last item, or nil.", (coll: Value) =>
    seq(isVector(coll) && coll.length > 0 ? pop(coll) : toArray(coll).slice(0, -1)),
  ),
  define("take-last", "[n coll]", "The last n items, or nil.", (n: Value, coll: Value) =>
    seq(drop(count(coll) - toCount(n), coll)),
  ),
  define("reverse", "[coll]", "The items in reverse order.", (coll: Value) => listOf(toArray(coll).toReversed())),
  define("peek", "[coll]", "The last item of a vector, or the first of a list or queue.", peek),
  define("pop", "[coll]", "The collection without the item that peek gives.", pop),
  define("subvec", "[vector start] [vector start end]", "Part of a vector.", subvec),
];
