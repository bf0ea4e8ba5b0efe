import { define, type Implementation } from "../../builtin.ts";
import { wrongType } from "../../errors.ts";
import { allocate, machine } from "../../machine.ts";
import { assoc, dissoc, get, lookup, mapOf } from "../../values/access.ts";
import { HashSet } from "../../values/hashed.ts";
import { count, first, isEmpty, toArray } from "../../values/sequence.ts";
import { type Fn, type KeyValue, LispSet, type Result, truthy, type Value } from "../../values/types.ts";
import { andThen, collect, judging } from "../stage.ts";
import { groups } from "./aggregating.ts";
import { into } from "./building.ts";
import { entryArray, merge, selectKeys } from "./maps.ts";

/** Other collections count as the set of their items: testing their indexes, as Clojure does, is never what is meant. */
const toSet = (coll: Value): LispSet => (coll instanceof LispSet ? coll : HashSet.of(toArray(coll)));

const has = (set: LispSet) => (item: Value) => set.get(item) !== undefined;

export function disj(set: Value, items: readonly Value[]): Value {
  if (set === null) return null;
  return set instanceof LispSet
    ? items.reduce((left: LispSet, item) => left.delete(item), set)
    : wrongType("a set", set);
}

// Each operation walks the smaller side, so that folding many small sets into a large one stays linear.

function union(a: Value, b: Value): Value {
  if (a === null || b === null) return a ?? b;
  const [ours, theirs] = [toSet(a), toSet(b)];
  // Clojure would join two vectors and keep their duplicates, so either answer might be the wrong one.
  if (!(a instanceof LispSet || b instanceof LispSet) && machine.running.edition > 1)
    wrongType("a set", a, "Make sets with (set xs), or join vectors with (distinct (concat a b)).");
  return theirs.size > 2 * ours.size + 32 ? into(theirs, ours) : into(ours, theirs);
}

export function intersection(a: Value, b: Value): Value {
  if (a === null || b === null) return null;
  const [small, large] = [toSet(a), toSet(b)].sort((x, y) => x.size - y.size);
  return into(toSet(a).empty(), toArray(small).filter(has(large)));
}

export function difference(a: Value, b: Value): Value {
  if (a === null) return null;
  const [ours, theirs] = [toSet(a), toSet(b)];
  return disj(ours, ours.size < theirs.size ? toArray(ours).filter(has(theirs)) : toArray(theirs));
}

const folding =
  (operate: (a: Value, b: Value) => Value) =>
  (...sets: Value[]): Value =>
    sets.length === 0 ? HashSet.of([]) : sets.reduce((a, b) => operate(a, b));

const isSubset = (a: Value, b: Value): boolean => toArray(a).every(has(toSet(b)));

function select(pred: Fn, set: Value): Result {
  const failing = judging(pred, (item, answer, out) => !truthy(answer) && out.push(item));
  return andThen(collect(failing, set), (items) => disj(set, items as Value[]));
}

function renameKeys(map: Value, names: Value): Value {
  const renamings = entryArray(names);
  let renamed = renamings.reduce((left: Value, [old]) => dissoc(left, old), map);
  for (const [old, name] of renamings) {
    const value = lookup(map, old);
    if (value !== undefined) renamed = assoc(renamed, name, value);
  }
  return renamed;
}

const keysOf = (map: Value): Value[] => entryArray(map).map(([key]) => key);
const invert = (map: Value): Value => mapOf(entryArray(map).map(([key, value]): KeyValue => [value, key]));
const eachRow = (rows: Value, change: (row: Value) => Value): Value => HashSet.of(toArray(rows).map(change));

function index(rows: Value, keys: Value): Value {
  const items = toArray(rows);
  const grouped = groups(
    items.map((row) => selectKeys(row, keys)),
    items,
  );
  return mapOf(entryArray(grouped).map(([key, members]): KeyValue => [key, toSet(members)]));
}

function join(left: Value, right: Value, given?: Value): Value {
  if (isEmpty(left) || isEmpty(right)) return HashSet.of([]);
  const shared = (): KeyValue[] =>
    keysOf(first(left)).flatMap((key): KeyValue[] => (lookup(first(right), key) === undefined ? [] : [[key, key]]));
  const names = given ?? mapOf(shared());
  // Clojure indexes the smaller side, and the other side's values win.
  const [indexed, scanned, mapping] = count(left) <= count(right) ? [left, right, invert(names)] : [right, left, names];
  const found = index(indexed, keysOf(invert(mapping)));
  const rows: Value[] = [];
  for (const row of toArray(scanned)) {
    const matches = get(found, renameKeys(selectKeys(row, keysOf(mapping)), mapping));
    for (const match of toArray(matches)) allocate(rows.push(merge(match, row)) * 64, 64);
  }
  return HashSet.of(rows);
}

const BARE = new Set(["union", "intersection", "difference", "subset?", "superset?", "rename-keys", "map-invert"]);

const inSet = (name: string, usage: string, doc: string, run: Implementation) =>
  define(`clojure.set/${name}`, usage, doc, run, { aliases: BARE.has(name) ? [name] : [] });

export const sets = [
  define("disj", "[set & xs]", "The set without these members.", (set: Value, ...items: Value[]) => disj(set, items)),
  inSet("union", "[& sets]", "The members of any of the sets.", folding(union)),
  inSet("intersection", "[set & sets]", "The members of all of the sets.", folding(intersection)),
  inSet("difference", "[set & sets]", "The members of the first set that are in no other.", folding(difference)),
  inSet("subset?", "[a b]", "Whether every member of a is in b.", isSubset),
  inSet("superset?", "[a b]", "Whether every member of b is in a.", (a: Value, b: Value) => isSubset(b, a)),
  inSet("select", "[pred set]", "The members that pass.", select),
  inSet("rename-keys", "[map names]", "The map with its keys renamed as names says.", renameKeys),
  inSet("map-invert", "[map]", "A map from each value to its key.", invert),
  inSet("project", "[rows keys]", "The set of the maps with only these keys.", (rows: Value, keys: Value) =>
    eachRow(rows, (row) => selectKeys(row, keys)),
  ),
  inSet("rename", "[rows names]", "The set of the maps with their keys renamed.", (rows: Value, names: Value) =>
    eachRow(rows, (row) => renameKeys(row, names)),
  ),
  inSet("index", "[rows keys]", "A map from the values of these keys to the set of the maps that have them.", index),
  inSet(
    "join",
    "[left right] [left right names]",
    "The merged maps that agree on their shared keys, or on those that names pairs.",
    join,
  ),
];
