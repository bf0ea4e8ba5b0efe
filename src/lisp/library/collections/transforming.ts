import { constant, define } from "../../builtin.ts";
import { allocate } from "../../machine.ts";
import { lookup } from "../../values/access.ts";
import { equals, type Identity, identityOf } from "../../values/identity.ts";
import { concatenate, zipped } from "../../values/joined.ts";
import { EMPTY, refuseEndless, toArray } from "../../values/sequence.ts";
import { type Fn, isSequential, isVector, look, type Result, truthy, type Value } from "../../values/types.ts";
import { staged, transducer } from "../folding.ts";
import { andThen, collect, judging, mapping, type Stage, simple, through } from "../stage.ts";
import { replacing } from "../text/strings.ts";

const spreading = (f: Fn): Stage =>
  mapping((row) => {
    const args = row as Value[];
    return args.length === 2 ? f(args[0], args[1]) : args.length === 1 ? f(args[0]) : f(...args);
  });

/** The stage and its input for calling `f` across one collection or several. */
const stageAcross = (f: Fn, colls: Value[]): Stage => (colls.length === 1 ? mapping(f) : spreading(f));
const inputAcross = (colls: Value[]): Value => (colls.length === 1 ? colls[0] : zipped(colls));

function map(f: Fn, ...colls: Value[]): Result {
  if (colls.length === 0) return transducer(() => spreading(f), [f], true);
  return through(stageAcross(f, colls), inputAcross(colls), [f]);
}

function toVector(stage: Stage, coll: Value): Result {
  refuseEndless(coll);
  return collect(stage, coll);
}

const keepPassing = (item: Value, answer: Value, out: Value[]) => truthy(answer) && out.push(item);
const keepFailing = (item: Value, answer: Value, out: Value[]) => !truthy(answer) && out.push(item);

const filtering = (pred: Fn, wanted: boolean): Stage => judging(pred, wanted ? keepPassing : keepFailing);

const keeping = (f: Fn): Stage => judging(f, (_, answer, out) => look(answer) !== null && out.push(answer));

function indexed(f: Fn): Fn {
  let index = 0;
  return (item) => f(index++, item);
}

function pushAll(coll: Value, out: Value[]): void {
  for (const item of toArray(coll)) out.push(item);
  allocate(out.length * 8, 0);
}

function mapcat(f: Fn, ...colls: Value[]): Result {
  if (colls.length > 0) return andThen(map(f, ...colls), concatenate);
  return transducer(() => judging(f, (_, answer, out) => pushAll(answer, out)), [f]);
}

function flattenInto(item: Value, out: Value[]): void {
  if (isSequential(look(item))) for (const inner of toArray(item)) flattenInto(inner, out);
  else allocate(out.push(item) * 8, 8);
}

function unseen(keyfn: Fn): Stage {
  const seen = new Set<Identity>();
  return judging(keyfn, (item, key, out) => {
    const before = seen.size;
    if (seen.add(identityOf(key)).size > before) out.push(item);
  });
}

function deduping(): Stage {
  let previous: Value | undefined;
  return simple((item, out) => {
    if (previous === undefined || !equals(previous, item)) out.push(item);
    previous = item;
  });
}

function interposing(separator: Value): Stage {
  let started = false;
  return simple((item, out) => {
    if (started) out.push(separator);
    out.push(item);
    started = true;
  });
}

function replace(substitutes: Value, coll?: Value): Result {
  const substitute: Fn = (item) => {
    const found = lookup(substitutes, item);
    return found === undefined ? item : found;
  };
  return coll !== undefined && isVector(coll)
    ? toVector(mapping(substitute), coll)
    : staged(() => mapping(substitute), coll);
}

/** A function of a callback and a collection, with its transducer. */
export const withCallback =
  (makeStage: (f: Fn) => Stage, mayEnd = false) =>
  (f: Fn, coll?: Value): Result =>
    staged(() => makeStage(f), coll, [f], mayEnd);

export const transforming = [
  define(
    "map",
    "[f] [f coll & colls]",
    "The result of f for each item, or for the items in each place of several collections.",
    map,
  ),
  define("mapv", "[f coll & colls]", "Like map, as a vector.", (f: Fn, ...colls: Value[]) =>
    toVector(stageAcross(f, colls), inputAcross(colls)),
  ),
  define(
    "map-indexed",
    "[f] [f coll]",
    "The result of (f index item) for each item.",
    withCallback((f) => mapping(indexed(f))),
  ),
  define("mapcat", "[f] [f coll & colls]", "Like map, with the results concatenated.", mapcat),
  constant("cat", "A transducer that concatenates its inputs.", () => transducer(() => simple(pushAll))),
  define(
    "filter",
    "[pred] [pred coll]",
    "The items that pass.",
    withCallback((pred) => filtering(pred, true)),
  ),
  define("filterv", "[pred coll]", "Like filter, as a vector.", (pred: Fn, coll: Value) =>
    toVector(filtering(pred, true), coll),
  ),
  define(
    "remove",
    "[pred] [pred coll]",
    "The items that do not pass.",
    withCallback((pred) => filtering(pred, false)),
  ),
  define("keep", "[f] [f coll]", "The results of f that are not nil.", withCallback(keeping)),
  define(
    "keep-indexed",
    "[f] [f coll]",
    "The results of (f index item) that are not nil.",
    withCallback((f) => keeping(indexed(f))),
  ),
  define("distinct", "[] [coll]", "The items without repeats.", (coll?: Value) =>
    staged(() => unseen((item) => item), coll),
  ),
  define("distinct-by", "[keyfn] [keyfn coll]", "The first item for each key.", withCallback(unseen)),
  define("dedupe", "[] [coll]", "The items without consecutive repeats.", (coll?: Value) => staged(deduping, coll)),
  define("flatten", "[coll]", "The items of nested vectors and sequences, in one sequence.", (coll: Value) =>
    isSequential(coll) ? through(simple(flattenInto), coll) : EMPTY,
  ),
  define(
    "interpose",
    "[separator] [separator coll]",
    "The items with the separator between them.",
    (separator: Value, coll?: Value) => staged(() => interposing(separator), coll),
    { carries: "all" },
  ),
  define(
    "interleave",
    "[& colls]",
    "The first item of each collection, then the second, and so on.",
    (...colls: Value[]) => concatenate(zipped(colls)),
  ),
  define("zip", "[coll & colls]", "Vectors of the items in each place of the collections.", (...colls: Value[]) =>
    zipped(colls),
  ),
  define(
    "replace",
    "[substitutes] [substitutes coll] [s match replacement]",
    "The items, with those that are keys of the map replaced. With three arguments it is clojure.string/replace.",
    (first: Value, second?: Value, third?: Value) =>
      third === undefined ? replace(first, second) : replacing(true)(first, second ?? null, third),
  ),
];
