import { define } from "../../builtin.ts";
import { raise, wrongType } from "../../errors.ts";
import { pairs } from "../../forms.ts";
import { machine, spend } from "../../machine.ts";
import {
  assoc,
  assocEach,
  conj,
  dissocEach,
  draftOf,
  get,
  lookup,
  mapOf,
  sought,
  spelledIn,
  toEntry,
} from "../../values/access.ts";
import { HashMap, rowsOf } from "../../values/hashed.ts";
import { equals } from "../../values/identity.ts";
import { inheriting } from "../../values/metadata.ts";
import { Container, each, Lazy, seq, toArray } from "../../values/sequence.ts";
import {
  entry,
  type Fn,
  isMap,
  isRecord,
  isVector,
  type KeyValue,
  Keyword,
  LispMap,
  type LispRecord,
  LispSet,
  look,
  type Result,
  Sequence,
  truthy,
  type Value,
  WAITING,
} from "../../values/types.ts";
import { reduce } from "../folding.ts";
import { andThen, callWith, collect, mapping, maySuspend, through } from "../stage.ts";

function paired(items: readonly Value[]): readonly Value[] {
  return items.length % 2 === 0 ? items : raise("IllegalArgumentException", "A map needs a value for every key.");
}

export const keyValues = (items: readonly Value[]): KeyValue[] => pairs(paired(items));

/** A map, or a collection of entries such as `filter` makes of one, as something whose items are all entries. */
export function entriesIn(coll: Value): Value {
  if (coll === null || isMap(coll)) return coll;
  return toArray(coll).map((item) => (isVector(look(item)) ? toEntry(item) : wrongType("a map", coll)));
}

export const entryArray = (coll: Value): readonly KeyValue[] => toArray(entriesIn(coll)) as readonly KeyValue[];

const column = (side: 0 | 1) => (coll: Value) => {
  if (coll instanceof HashMap)
    return seq(new Lazy(() => coll.table.sequence((row) => (side === 0 ? row.key : row.value))));
  const values = side === 1 && isRecord(coll) ? draftOf(coll)?.values : undefined;
  if (values) return seq(new Lazy(() => values));
  const stage = mapping((entry) => (entry as KeyValue)[side]);
  return seq(through(stage, entriesIn(coll)) as Value);
};

export function find(coll: Value, key: Value): KeyValue | null {
  if (coll instanceof LispMap) return coll.find(spelledIn(coll, key)) ?? null;
  if (coll !== null && !isRecord(coll) && !isVector(coll)) return wrongType("a map", coll);
  const value = lookup(coll, key);
  if (value === undefined) return null;
  return entry(isRecord(coll) && key instanceof Keyword ? spelledIn(coll, key) : key, value);
}

function contains(coll: Value, key: Value): boolean {
  if (coll instanceof Sequence) {
    for (const item of each(coll)) if (equals(item, key)) return true;
    return false;
  }
  const isKeyed = isMap(coll) || coll instanceof LispSet || isVector(coll) || coll instanceof Container;
  if (typeof coll === "string" && typeof key !== "number") {
    return wrongType("a map or a set", coll, "Search a string with str/includes?.");
  }
  return isKeyed || coll === null || typeof coll === "string"
    ? lookup(coll, key) !== undefined
    : wrongType("a map or a set", coll);
}

function getIn(coll: Value, path: Value, absent?: Value): Value {
  let value: Value | undefined = coll;
  for (const key of toArray(look(path))) {
    value = sought(value, key, absent !== undefined);
    if (value === undefined) return absent ?? null;
  }
  return value;
}

export function assocAll(coll: Value, key: Value, value: Value, ...more: Value[]): Value {
  return more.length === 0 ? assoc(coll, key, value) : assocEach(coll, paired([key, value, ...more]));
}

const assocLater = (coll: Value, key: Value): Result => andThen(WAITING, (value) => assoc(coll, key, value));
const assocResult = (coll: Value, key: Value, result: Result): Result =>
  result === WAITING ? assocLater(coll, key) : assoc(coll, key, result);

function changeIn(coll: Value, path: readonly Value[], depth: number, f: Fn, args: Value[]): Result {
  const key = path[depth] ?? null;
  const old = get(coll, key, null);
  return assocResult(
    coll,
    key,
    depth + 1 < path.length ? changeIn(old, path, depth + 1, f, args) : callWith(f, old, args),
  );
}

export function selectKeys(coll: Value, keys: Value): Value {
  const entries: KeyValue[] = [];
  for (const key of toArray(keys)) {
    const found = find(coll, key);
    if (found) entries.push(found);
  }
  return mapOf(entries);
}

export const merge = (...maps: Value[]): Value =>
  maps.some(truthy) ? maps.reduce((all, map) => conj(all ?? {}, map)) : null;

/** Two small records are joined in one copy. Undefined, before `f` is called, unless `added` has only keys of `base`. */
function combinedRecords(f: Fn, base: LispRecord, added: LispRecord): Value | undefined {
  const draft = draftOf(base);
  if (!draft) return undefined;
  for (const name in added) if (!draft.has(name)) return undefined;
  for (const name in added) draft.set(name, f(base[name], added[name]) as Value);
  return inheriting(base, draft.finish());
}

type Rows = ReturnType<typeof rowsOf>;

const combineLater = (f: Fn, all: Value, rows: Rows, index: number): Result =>
  andThen(WAITING, (value) => combine(f, assoc(all, rows[index].key, value), rows, index + 1));

function combine(f: Fn, base: Value, rows: Rows, from: number): Result {
  let all = base;
  for (let index = from; index < rows.length; index++) {
    const { key, value } = rows[index];
    const old = lookup(all, key);
    const result = old === undefined ? value : f(old, value);
    if (result === WAITING) return combineLater(f, all, rows, index);
    all = assoc(all, key, result);
  }
  return all;
}

function mergedWith(f: Fn, base: Value, added: Value): Result {
  spend(2);
  const joined = isRecord(base) && isRecord(added) && !maySuspend(f) ? combinedRecords(f, base, added) : undefined;
  return joined ?? combine(f, base, rowsOf(entriesIn(added)), 0);
}

function mergeWith(f: Fn, ...maps: Value[]): Result {
  if (!maps.some(truthy)) return null;
  if (maps.length === 2) return mergedWith(f, maps[0] ?? {}, maps[1]);
  return reduce((all, map) => mergedWith(f, all, map), maps[0] ?? {}, maps.slice(1));
}

function updateSide(side: 0 | 1, coll: Value, f: Fn): Result {
  const draft = side === 1 && isRecord(coll) ? draftOf(coll) : undefined;
  if (draft) return andThen(collect(mapping(f), draft.values), (values) => draft.shape.make(values as Value[]));
  if (side === 1 && isVector(coll) && machine.running.edition > 1) return collect(mapping(f), coll);
  const entries = isVector(coll) ? toArray(coll).map((item, index): KeyValue => [index, item]) : entryArray(coll);
  const changing = mapping((entry) => f((entry as KeyValue)[side]));
  return andThen(collect(changing, entries), (changed) =>
    mapOf(
      entries.map(([key, value], index) =>
        side === 0 ? [(changed as Value[])[index], value] : [key, (changed as Value[])[index]],
      ),
    ),
  );
}

const VALUES = { carries: "after-second" } as const;

export const maps = [
  define("get", "[coll key] [coll key default]", "The value at a key or index.", get, { carries: "all" }),
  define("get-in", "[coll path] [coll path default]", "The value at a path of keys.", getIn, { carries: "all" }),
  define("contains?", "[coll key]", "Whether a map has the key, a set the member or a vector the index.", contains),
  define("find", "[map key]", "The [key value] entry, or nil.", find),
  define("assoc", "[coll key value & more]", "The map or vector with these keys set.", assocAll, VALUES),
  define(
    "assoc-in",
    "[coll path value]",
    "Sets the value at a path, making maps on the way.",
    (coll: Value, path: Value, value: Value) => changeIn(coll, toArray(path), 0, () => value, []),
    VALUES,
  ),
  define("dissoc", "[map & keys]", "The map without these keys.", (coll: Value, ...keys: Value[]) =>
    dissocEach(coll, keys),
  ),
  define(
    "update",
    "[coll key f & args]",
    "Replaces the value at a key with (f value args…).",
    (coll: Value, key: Value, f: Fn, ...args: Value[]) =>
      assocResult(coll, key, callWith(f, get(coll, key, null), args)),
    VALUES,
  ),
  define(
    "update-in",
    "[coll path f & args]",
    "Replaces the value at a path with (f value args…).",
    (coll: Value, path: Value, f: Fn, ...args: Value[]) => changeIn(coll, toArray(path), 0, f, args),
    VALUES,
  ),
  define("update-keys", "[map f]", "The map with f applied to each key.", (coll: Value, f: Fn) =>
    updateSide(0, coll, f),
  ),
  define("update-vals", "[map f]", "The map with f applied to each value.", (coll: Value, f: Fn) =>
    updateSide(1, coll, f),
  ),
  define("select-keys", "[map keys]", "A map of only these keys.", selectKeys),
  define("merge", "[& maps]", "The maps as one. Later values win.", merge),
  define("merge-with", "[f & maps]", "The maps as one, with f joining the values of a shared key.", mergeWith),
  define("keys", "[map]", "The keys, or nil.", column(0)),
  define("vals", "[map]", "The values, or nil.", column(1)),
  define("key", "[entry]", "The key of a map entry.", (entry: Value) => toEntry(entry)[0]),
  define("val", "[entry]", "The value of a map entry.", (entry: Value) => toEntry(entry)[1]),
  define("entries", "[map]", "A vector of the [key value] entries.", entryArray),
];
