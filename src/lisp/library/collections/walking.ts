import { define, type Implementation } from "../../builtin.ts";
import { spend } from "../../machine.ts";
import { lookup, mapOf } from "../../values/access.ts";
import { HashMap } from "../../values/hashed.ts";
import { equals } from "../../values/identity.ts";
import { inheriting } from "../../values/metadata.ts";
import { isEmpty, List, listOf, sequenceOf, toArray } from "../../values/sequence.ts";
import { TypedMap } from "../../values/typed.ts";
import {
  entry,
  type Fn,
  isEntry,
  isMap,
  isSequential,
  isVector,
  type KeyValue,
  Keyword,
  LispSet,
  look,
  type Result,
  Sequence,
  type Value,
} from "../../values/types.ts";
import { andThen, collect, mapping } from "../stage.ts";
import { empty, into } from "./building.ts";
import { entryArray } from "./maps.ts";
import { difference, intersection } from "./sets.ts";

function rebuilt(form: Value, items: Value[]): Value {
  if (isVector(form)) return isEntry(form) ? entry(items[0], items[1]) : items;
  if (form instanceof Sequence) return form instanceof List ? listOf(items) : sequenceOf(items);
  return into(form instanceof TypedMap ? form : empty(form), items);
}

function walk(inner: Fn, outer: Fn, form: Value): Result {
  spend(2);
  if (typeof form !== "object" || form instanceof Keyword) return outer(form);
  if (!isSequential(look(form)) && !isMap(form) && !(form instanceof LispSet)) return outer(form);
  return andThen(collect(mapping(inner), toArray(form)), (items) =>
    outer(inheriting(form, rebuilt(form, items as Value[]))),
  );
}

const postwalk = (f: Fn, form: Value): Result => walk((item) => postwalk(f, item), f, form);

const prewalk = (f: Fn, form: Value): Result =>
  andThen(f(form), (changed) =>
    walk(
      (item) => prewalk(f, item),
      (item) => item,
      changed,
    ),
  );

const replacing = (walker: typeof postwalk) => (substitutes: Value, form: Value) =>
  walker((item) => {
    const found = lookup(substitutes, item);
    return found === undefined ? item : found;
  }, form);

function rekeying(change: (key: Value) => Value): Fn {
  const rekeyed = (form: Value): Value => {
    if (typeof form !== "object") return form;
    if (!isMap(form)) return walk(rekeyed, (same) => same, form) as Value;
    spend(2);
    return mapOf(entryArray(form).map((pair): KeyValue => [change(rekeyed(pair[0])), rekeyed(pair[1])]));
  };
  return rekeyed;
}

type Sides = [onlyFirst: Value, onlySecond: Value, both: Value];

/** For each side of a diff, the keys that it has something under. */
function diffKeyed(a: Value, b: Value, keys: readonly Value[]): KeyValue[][] {
  const sides: KeyValue[][] = [[], [], []];
  for (const key of keys) {
    const [ours, theirs] = [lookup(a, key), lookup(b, key)];
    const [onlyOurs, onlyTheirs, both] = diff(ours ?? null, theirs ?? null);
    const isShared =
      ours !== undefined && theirs !== undefined && (both !== null || (ours === null && theirs === null));
    if (ours !== undefined && (onlyOurs !== null || !isShared)) sides[0].push([key, onlyOurs]);
    if (theirs !== undefined && (onlyTheirs !== null || !isShared)) sides[1].push([key, onlyTheirs]);
    if (isShared) sides[2].push([key, both]);
  }
  return sides;
}

function sparse(entries: KeyValue[]): Value {
  const items = new Array<Value>((entries[entries.length - 1][0] as number) + 1).fill(null);
  for (const [index, value] of entries) items[index as number] = value;
  return items;
}

function diff(a: Value, b: Value): Sides {
  spend(4);
  if (equals(a, b)) return [null, null, a];
  const assemble = (sides: KeyValue[][], build: (entries: KeyValue[]) => Value) =>
    sides.map((entries) => (entries.length > 0 ? build(entries) : null)) as Sides;
  if (a instanceof LispSet && b instanceof LispSet) {
    return [difference(a, b), difference(b, a), intersection(a, b)].map((set) => (isEmpty(set) ? null : set)) as Sides;
  }
  if (isMap(a) && isMap(b)) {
    const keys = entryArray(HashMap.of(entryArray(a).concat(entryArray(b)))).map(([key]) => key);
    return assemble(diffKeyed(a, b, keys), mapOf);
  }
  if (!isSequential(a) || !isSequential(b)) return [a, b, null];
  const [ours, theirs] = [toArray(a), toArray(b)];
  return assemble(diffKeyed(ours, theirs, [...(ours.length > theirs.length ? ours : theirs).keys()]), sparse);
}

const inWalk = (name: string, usage: string, doc: string, run: Implementation) =>
  define(`clojure.walk/${name}`, usage, doc, run, { aliases: [name] });

export const walking = [
  inWalk(
    "walk",
    "[f g form]",
    "Rebuilds a collection with f applied to each item, then applies g to the result.",
    walk,
  ),
  inWalk("postwalk", "[f form]", "Replaces every part of nested data with f of it, innermost first.", postwalk),
  inWalk("prewalk", "[f form]", "Replaces every part of nested data with f of it, outermost first.", prewalk),
  inWalk(
    "postwalk-replace",
    "[substitutes form]",
    "Replaces the parts that are keys of the map, innermost first.",
    replacing(postwalk),
  ),
  inWalk(
    "prewalk-replace",
    "[substitutes form]",
    "Replaces the parts that are keys of the map, outermost first.",
    replacing(prewalk),
  ),
  inWalk(
    "keywordize-keys",
    "[form]",
    "Turns string keys into keywords, at every depth.",
    rekeying((key) => (typeof key === "string" ? new Keyword(key) : key)),
  ),
  inWalk(
    "stringify-keys",
    "[form]",
    "Turns keyword keys into strings, at every depth.",
    rekeying((key) => (key instanceof Keyword ? key.name.slice(key.name.indexOf("/") + 1) : key)),
  ),
  define("clojure.data/diff", "[a b]", "[only in a, only in b, in both], at every depth.", diff),
];
