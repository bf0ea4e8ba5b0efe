import { ownValue, setKey } from "../../data/data.ts";
import { raise, wrongArity, wrongType } from "../errors.ts";
import { HashMap } from "./hashed.ts";
import { inheriting } from "./metadata.ts";
import { Cells, Container, drop, each, List, Queue, toArray } from "./sequence.ts";
import { CHUNK, Trie } from "./trie.ts";
import {
  Char,
  type Entry,
  type Fn,
  isArray,
  isMap,
  isRecord,
  isVector,
  Keyword,
  LispMap,
  type LispRecord,
  LispSet,
  look,
  Opaque,
  Sequence,
  Sym,
  type Value,
  type Vector,
} from "./types.ts";

// Reading and updating collections, whichever way each is represented. Small arrays and records are copied on update;
// a large one is converted to its persistent form once.

const persistentForms = new WeakMap<object, Trie<Value> | HashMap>();

function persistent<T extends Trie<Value> | HashMap>(plain: object, convert: () => T): T {
  if (!persistentForms.has(plain)) persistentForms.set(plain, convert());
  return persistentForms.get(plain) as T;
}

export const toTrie = (vector: Vector): Trie<Value> =>
  isArray(vector) ? persistent(vector, () => Trie.from(toArray(vector))) : vector;

const toHashMap = (record: LispRecord): HashMap => HashMap.of(toArray(record) as Entry[]);

/** A record serves only for keyword keys, and not for those that an object would reorder or take as its prototype. */
export function fitsRecord(key: Value): key is Keyword {
  if (!(key instanceof Keyword)) return false;
  const initial = key.name.charCodeAt(0);
  return !(initial >= 48 && initial <= 57) && key.name !== "__proto__";
}

export function mapOf(entries: readonly Entry[]): LispRecord | LispMap {
  if (entries.length > CHUNK || !entries.every(([key]) => fitsRecord(key))) return HashMap.of(entries);
  const record: Record<string, Value> = {};
  for (const [key, value] of entries) record[(key as Keyword).name] = value;
  return record;
}

function nameOf(key: Value): string | undefined {
  if (key instanceof Keyword) return key.name;
  return typeof look(key) === "string" ? (key as string) : undefined;
}

function exactly(map: LispRecord | LispMap, key: Value): Value | undefined {
  if (map instanceof LispMap) return map.get(key);
  const name = nameOf(key);
  return name === undefined ? undefined : ownValue(map, name);
}

/** The key as `map` spells it: `:order-id` is `:order_id` in a map that has only the latter. */
export function spelledIn(map: LispRecord | LispMap, key: Value): Value {
  if (!(key instanceof Keyword) || key.underscored === key || exactly(map, key) !== undefined) return key;
  return exactly(map, key.underscored) === undefined ? key : key.underscored;
}

export const itemAt = (vector: Vector, index: number): Value => (isArray(vector) ? vector[index] : vector.get(index));

const isIndex = (key: Value, length: number): key is number =>
  Number.isInteger(look(key)) && (key as number) >= 0 && (key as number) < length;

/** Undefined when the key is absent. */
export function lookup(coll: Value, key: Value): Value | undefined {
  if (key instanceof Keyword && isRecord(coll) && Object.hasOwn(coll, key.name)) return coll[key.name];
  if (isMap(coll)) {
    const found = exactly(coll, key);
    const hasTwin = found === undefined && key instanceof Keyword && key.underscored !== key;
    return hasTwin ? exactly(coll, key.underscored) : found;
  }
  if (isVector(coll)) return isIndex(key, coll.length) ? itemAt(coll, key) : undefined;
  if (coll instanceof LispSet) return coll.get(key);
  if (coll instanceof Container) return lookup(coll.contents, key);
  if (typeof look(coll) !== "string") return undefined;
  return isIndex(key, (coll as string).length) ? Char.of((coll as string)[key]) : undefined;
}

export function get(coll: Value, key: Value, absent: Value = null): Value {
  const found = lookup(coll, key);
  return found === undefined ? absent : found;
}

export function nth(coll: Value, index: number, absent?: Value): Value {
  if (isArray(coll) && index >= 0 && index < coll.length) return coll[index];
  if (coll === null) return absent ?? null;
  if (coll instanceof Container) return nth(coll.contents, index, absent);
  let found: Value | undefined;
  if (coll instanceof Sequence) {
    const chunk = index < 0 ? null : drop(index, coll).force();
    found = chunk?.items[chunk.start];
  } else if (isVector(coll) || typeof coll === "string") found = lookup(coll, index);
  else wrongType("a vector, sequence or string to take by position", coll);
  if (found !== undefined) return found;
  return absent === undefined ? raise("IndexOutOfBoundsException", `Index ${index} is out of bounds.`) : absent;
}

function isSmall(record: LispRecord): boolean {
  return !persistentForms.has(record) && Object.keys(record).length <= CHUNK;
}

/** Assigning a `__proto__` key to the copy would set its prototype. */
const isCopyable = (record: LispRecord): boolean => isSmall(record) && !Object.hasOwn(record, "__proto__");

function assocRecord(record: LispRecord, key: Value, value: Value): Value {
  if (!isSmall(record)) return persistent(record, () => toHashMap(record)).set(key, value);
  const name = fitsRecord(key) ? key.name : undefined;
  if (name === undefined || Object.hasOwn(record, "__proto__")) return toHashMap(record).set(key, value);
  // Object.assign keeps the copy's shape shared, where adding a key to a spread copy is several times slower.
  const copy: Record<string, Value> = Object.assign({}, record);
  copy[name] = value;
  return copy;
}

export const assoc = (coll: Value, key: Value, value: Value): Value => inheriting(coll, withKey(coll, key, value));
export const dissoc = (coll: Value, key: Value): Value => inheriting(coll, withoutKey(coll, key));
export const conj = (coll: Value, item: Value): Value => inheriting(coll, withItem(coll, item));

function withKey(coll: Value, key: Value, value: Value): Value {
  if (coll instanceof LispMap) return coll.set(spelledIn(coll, key), value);
  if (isRecord(coll)) return assocRecord(coll, spelledIn(coll, key), value);
  if (coll === null) return mapOf([[key, value]]);
  if (!isVector(coll)) return wrongType("a map or a vector", coll, "Turn a sequence into a vector with vec.");
  if (key === coll.length) return conj(coll, value);
  if (!Number.isInteger(key)) return wrongType("an integer index into a vector", key);
  if (!isIndex(key, coll.length)) return raise("IndexOutOfBoundsException", `Index ${key} is out of bounds.`);
  return isArray(coll) && coll.length <= CHUNK ? coll.with(key, value) : toTrie(coll).set(key, value);
}

function withoutKey(coll: Value, key: Value): Value {
  if (coll === null) return null;
  if (!isMap(coll)) return wrongType("a map", coll);
  const spelled = spelledIn(coll, key);
  if (coll instanceof LispMap) return coll.delete(spelled);
  if (exactly(coll, spelled) === undefined) return coll;
  if (!isSmall(coll)) return persistent(coll, () => toHashMap(coll)).delete(spelled);
  const removed = nameOf(spelled);
  const rest: Record<string, Value> = {};
  for (const name in coll) if (name !== removed) setKey(rest, name, coll[name]);
  return rest;
}

/** Adds one map's entries to another. Two small records are joined in one copy. */
function merged(base: LispRecord | LispMap, added: LispRecord | LispMap | null): Value {
  if (added === null) return base;
  if (isRecord(base) && isRecord(added) && isCopyable(base) && isCopyable(added)) {
    const keys = Object.keys(added).map((name) => new Keyword(name));
    if (keys.every(fitsRecord)) {
      const copy: Record<string, Value> = Object.assign({}, base);
      for (const key of keys) copy[(spelledIn(base, key) as Keyword).name] = added[key.name];
      return copy;
    }
  }
  let result: Value = base;
  for (const entry of each(added)) result = assoc(result, (entry as Entry)[0], (entry as Entry)[1]);
  return result;
}

export function toEntry(item: Value): Entry {
  if (isVector(item) && item.length === 2) return toArray(item) as Entry;
  return wrongType("a [key value] vector or a map to add to a map", item);
}

function withItem(coll: Value, item: Value): Value {
  if (isArray(coll) && coll.length < CHUNK) return [...coll, item];
  if (isVector(coll)) return toTrie(coll).push(item);
  if (coll instanceof Queue) return new Queue(coll.items.push(item));
  if (coll === null || coll instanceof List) return new List([item], 0, coll);
  if (coll instanceof Sequence) return new Cells([item], 0, coll);
  if (coll instanceof LispSet) return coll.add(item);
  if (!isMap(coll)) return wrongType("a collection", coll);
  if (item === null || isMap(item)) return merged(coll, item);
  if (item instanceof Sequence) return toArray(item).reduce((map: Value, entry) => assoc(map, ...toEntry(entry)), coll);
  return assoc(coll, ...toEntry(item));
}

function keyReader(key: Keyword | Sym): Fn {
  const { name } = key;
  const slow: Fn = (coll, absent) => (coll === undefined ? wrongArity(name, 0, "a map") : get(coll, key, absent));
  if (key instanceof Sym || name in Object.prototype) return slow;
  return (coll, absent) => {
    const found = coll?.constructor === Object ? (coll as LispRecord)[name] : undefined;
    return found === undefined ? slow(coll, absent) : found;
  };
}

/** Anything that a program can call, as a function. */
export function toFn(value: Value): Fn {
  if (typeof value === "function") return value as Fn;
  if ((value instanceof LispMap || value instanceof Opaque) && value.callable) return value.callable();
  const fn = lookingUp(value);
  fn.origin = { combinator: "identity", args: [value] };
  return fn;
}

function lookingUp(value: Value): Fn {
  if (value instanceof Keyword || value instanceof Sym) return keyReader(value);
  if (isMap(value) || value instanceof LispSet || value instanceof Container) {
    return (key, absent) => (key === undefined ? wrongArity("a collection", 0, "a key") : get(value, key, absent));
  }
  if (isVector(value)) {
    return (index = null) => (Number.isInteger(index) ? nth(value, index as number) : wrongType("an index", index));
  }
  return wrongType("a function", value, "The first item of a list is called: write data as a vector, [1 2 3].");
}
