import { constant, define } from "../../builtin.ts";
import { allocate, spend } from "../../machine.ts";
import { conj, mapOf, toEntry } from "../../values/access.ts";
import { HashSet } from "../../values/hashed.ts";
import { join, zipped } from "../../values/joined.ts";
import { Cells, EMPTY, isEmpty, listOf, Queue, seq, toArray, toSequence } from "../../values/sequence.ts";
import { CHUNK, Trie } from "../../values/trie.ts";
import {
  type Fn,
  isArray,
  isRecord,
  isVector,
  type KeyValue,
  LispMap,
  LispSet,
  type Result,
  Sequence,
  type Value,
} from "../../values/types.ts";
import { andThen, collect } from "../stage.ts";
import { keyValues } from "./maps.ts";
import { stageOf } from "./reducing.ts";

export function into(target: Value, source: Value): Value {
  const items = toArray(source);
  if (isArray(target) && target.length <= Math.max(CHUNK, items.length)) {
    allocate((target.length + items.length) * 8);
    return target.length === 0 ? items : target.concat(items);
  }
  if (target instanceof HashSet && target.size === 0) return HashSet.of(items);
  if (isRecord(target) && isEmpty(target) && items.every(isVector)) return mapOf(items.map(toEntry));
  let result = target;
  for (const item of items) result = conj(result, item);
  return result;
}

function intoArities(target: Value = [], second: Value = null, source?: Value): Result {
  if (source === undefined) return into(target, second);
  return andThen(collect(stageOf(second as Fn), source), (items) => into(target, items));
}

/** The items of a collection that is all there, in one piece. */
function realisedItems(coll: Value): readonly Value[] | undefined {
  const chunk = isArray(coll) || coll instanceof Sequence ? toSequence(coll).force() : null;
  return chunk?.start === 0 && chunk.next === null ? chunk.items : undefined;
}

function paired(keys: Value, values: Value): readonly KeyValue[] {
  const left = isArray(values) ? realisedItems(keys) : undefined;
  if (!left || !isArray(values)) return toArray(zipped([keys, values])) as readonly KeyValue[];
  const entries: KeyValue[] = [];
  for (let index = 0; index < left.length && index < values.length; index++) entries.push([left[index], values[index]]);
  spend(entries.length);
  return entries;
}

const emptyQueue = (): Queue => new Queue(Trie.from<Value>([]));

export function empty(coll: Value): Value {
  if (coll instanceof LispMap || coll instanceof LispSet) return coll.empty();
  if (coll instanceof Sequence) return coll instanceof Queue ? emptyQueue() : EMPTY;
  if (isVector(coll)) return [];
  return isRecord(coll) ? {} : null;
}

export function conjAll(coll: Value = [], ...items: Value[]): Value {
  let result = coll;
  for (const item of items) result = conj(result, item);
  return result;
}

const ALL = { carries: "all" } as const;

export const building = [
  define("list", "[& xs]", "A list of the arguments.", (...items: Value[]) => listOf(items), ALL),
  define(
    "list*",
    "[coll] [x & more]",
    "A sequence of the arguments and then the items of the last.",
    (...items: Value[]) => seq(new Cells(items.slice(0, -1), 0, toSequence(items[items.length - 1]))),
    ALL,
  ),
  define("vector", "[& xs]", "A vector of the arguments.", (...items: Value[]) => items, ALL),
  define("vector-of", "[type & xs]", "A vector of xs. The type is ignored.", (_: Value, ...items: Value[]) => items),
  define("vec", "[coll]", "A vector of the items.", (coll: Value) => (isVector(coll) ? coll : toArray(coll))),
  define("hash-map", "[& keyvals]", "A map of these keys and values.", (...items: Value[]) => mapOf(keyValues(items)), {
    carries: "all",
    aliases: ["array-map"],
  }),
  define("hash-set", "[& xs]", "A set of the arguments.", (...items: Value[]) => HashSet.of(items)),
  define("set", "[coll]", "A set of the items.", (coll: Value) =>
    coll instanceof LispSet ? coll : HashSet.of(toArray(coll)),
  ),
  define("zipmap", "[keys vals]", "A map of each key to the value in the same place.", (keys: Value, values: Value) =>
    mapOf(paired(keys, values)),
  ),
  define("conj", "[] [coll & xs]", "The collection with these items added.", conjAll, { carries: "after-first" }),
  define(
    "cons",
    "[x coll]",
    "A sequence of x and then coll.",
    (x: Value, coll: Value) => (coll === null ? listOf([x]) : new Cells([x], 0, toSequence(coll))),
    ALL,
  ),
  define("concat", "[& colls]", "The items of each collection in turn.", (...colls: Value[]) =>
    colls.reduceRight(
      (rest: Sequence, coll) => join(toSequence(coll instanceof Queue ? coll.items : coll), rest),
      EMPTY,
    ),
  ),
  define("into", "[] [to] [to from] [to xform from]", "The collection with all the items added.", intoArities),
  define("empty", "[coll]", "An empty collection of the same kind.", empty),
  constant("PersistentQueue/EMPTY", "An empty first-in, first-out queue, for conj, peek and pop.", emptyQueue),
];
