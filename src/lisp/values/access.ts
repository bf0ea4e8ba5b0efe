import { ownValue } from "../../data/data.ts";
import { raise, wrongArity, wrongType } from "../errors.ts";
import { machine } from "../machine.ts";
import { Draft, WIDEST } from "./draft.ts";
import { HashMap } from "./hashed.ts";
import { inheriting } from "./metadata.ts";
import { pendingField } from "./references.ts";
import { Cells, Container, drop, List, Queue, toArray } from "./sequence.ts";
import { hasTwin, hasTwinUpdates, mergedKey, noteTwinUpdate, refuseLostRenaming } from "./spelling.ts";
import { CHUNK, Trie } from "./trie.ts";
import {
  Char,
  type Fn,
  isArray,
  isMap,
  isRecord,
  isVector,
  type KeyValue,
  Keyword,
  LispMap,
  type LispRecord,
  LispSet,
  look,
  Opaque,
  Pending,
  type Result,
  Sequence,
  Sym,
  type Value,
  type Vector,
} from "./types.ts";
import { watch } from "./watch.ts";

// Reading and updating collections, whichever way each is represented. Small arrays and records are copied on update;
// a large one is converted to its persistent form once.

const persistentForms = new WeakMap<object, Trie<Value> | HashMap>();

function persistent<T extends Trie<Value> | HashMap>(plain: object, convert: () => T): T {
  if (!persistentForms.has(plain)) persistentForms.set(plain, convert());
  return persistentForms.get(plain) as T;
}

export const toTrie = (vector: Vector): Trie<Value> =>
  isArray(vector) ? persistent(vector, () => Trie.from(toArray(vector))) : vector;

const toHashMap = (record: LispRecord): HashMap => HashMap.of(toArray(record) as KeyValue[]);

/** A record serves only for keyword keys, and not for those that an object would reorder or take as its prototype. */
export const fitsRecord = (key: Value): key is Keyword => key instanceof Keyword && isFieldName(key.name);

function isFieldName(name: string): boolean {
  const initial = name.charCodeAt(0);
  return !(initial >= 48 && initial <= 57) && name !== "__proto__";
}

export function mapOf(entries: readonly KeyValue[]): LispRecord | LispMap {
  if (entries.length > WIDEST) return HashMap.of(entries);
  const draft = new Draft();
  for (let index = 0; index < entries.length; index++) {
    const key = entries[index][0];
    if (!fitsRecord(key)) return HashMap.of(entries);
    draft.set(key.name, entries[index][1]);
  }
  return draft.finish();
}

export const singleMap = (key: Value, value: Value): LispRecord | LispMap =>
  fitsRecord(key) ? new Draft().set(key.name, value).finish() : HashMap.single(key, value);

function nameOf(key: Value): string | undefined {
  if (key instanceof Keyword) return key.name;
  return typeof look(key) === "string" ? (key as string) : undefined;
}

function exactly(map: LispRecord | LispMap, key: Value): Value | undefined {
  if (map instanceof LispMap) return map.get(key);
  const name = nameOf(key);
  if (name === undefined) return undefined;
  // All that a record inherits is functions and its prototype.
  const found = map[name];
  return typeof found === "function" || name === "__proto__" ? ownValue(map, name) : found;
}

/** The key as `map` spells it: `:order-id` is `:order_id` in a map that has only the latter. */
export function spelledIn(map: LispRecord | LispMap, key: Value): Value {
  if (!(key instanceof Keyword) || !hasTwin(key) || exactly(map, key) !== undefined) return key;
  return exactly(map, key.underscored) === undefined ? key : key.underscored;
}

export const itemAt = (vector: Vector, index: number): Value => (isArray(vector) ? vector[index] : vector.get(index));

const isIndex = (key: Value, length: number): key is number =>
  Number.isInteger(look(key)) && (key as number) >= 0 && (key as number) < length;

/** Undefined when the key is absent. */
export function lookup(coll: Value, key: Value): Value | undefined {
  if (coll instanceof LispMap || isRecord(coll)) {
    const found = exactly(coll, key);
    return found === undefined && key instanceof Keyword && hasTwin(key) ? exactly(coll, key.underscored) : found;
  }
  if (isVector(coll)) return isIndex(key, coll.length) ? itemAt(coll, key) : undefined;
  if (coll instanceof LispSet) return coll.get(key);
  if (coll instanceof Container) return lookup(coll.contents, key);
  if (typeof look(coll) !== "string") return undefined;
  return isIndex(key, (coll as string).length) ? Char.of((coll as string)[key]) : undefined;
}

/** A lookup that the program asked for, so the checks hear of a miss. */
export function sought(coll: Value, key: Value, hasDefault: boolean): Value | undefined {
  // Whether a default applies depends on the result itself.
  if (machine.holding && coll instanceof Pending && !hasDefault) return pendingField(coll, key);
  const found = lookup(coll, key);
  return found === undefined ? watch.by?.missed(coll, key, hasDefault) : found;
}

export function get(coll: Value, key: Value, absent?: Value): Value {
  const found = sought(coll, key, absent !== undefined);
  return found === undefined ? (absent ?? null) : found;
}

export function nth(coll: Value, index: number, absent?: Value): Value {
  if (isArray(coll) && index >= 0 && index < coll.length) return coll[index];
  if (coll instanceof Trie && index >= 0 && index < coll.length) return coll.get(index);
  if (coll instanceof Cells && index >= 0 && coll.start + index < coll.items.length)
    return coll.items[coll.start + index];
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

const largeRecords = new WeakSet<LispRecord>();

/** Listing a large record's keys is slow, so one that was found to be large is not asked again. */
export function draftOf(record: LispRecord, without?: readonly (string | undefined)[]): Draft | undefined {
  if (largeRecords.has(record)) return undefined;
  const draft = Draft.of(record, without);
  if (!draft) largeRecords.add(record);
  return draft;
}

const persistentMap = (record: LispRecord): HashMap => persistent(record, () => toHashMap(record));

function assocRecord(record: LispRecord, key: Value, value: Value): Value {
  // A computed key is a sign of a dictionary, which will be changed many times, where a wide row is changed a few.
  const isField = key instanceof Keyword && key.isWritten;
  const draft = isField || !persistentForms.has(record) ? draftOf(record) : undefined;
  if (!draft || (draft.size > CHUNK && !isField)) return withKey(persistentMap(record), key, value);
  if (fitsRecord(key)) return draft.setSpelled(key, value).finish();
  if (typeof key === "string" && Object.hasOwn(record, key)) return draft.set(key, value).finish();
  return draft.size === 0 ? HashMap.single(key, value) : withKey(toHashMap(record), key, value);
}

/** Sets each key in `keyvals` to the value that follows it. A small record is copied once for all of them. */
export function assocEach(coll: Value, keyvals: readonly Value[]): Value {
  const draft = isRecord(coll) ? draftOf(coll) : undefined;
  let index = 0;
  for (; draft && draft.size <= WIDEST && index < keyvals.length && fitsRecord(keyvals[index]); index += 2) {
    draft.setSpelled(keyvals[index] as Keyword, keyvals[index + 1]);
  }
  let result = draft && index > 0 ? inheriting(coll, draft.finish()) : coll;
  for (; index < keyvals.length; index += 2) result = assoc(result, keyvals[index], keyvals[index + 1]);
  return result;
}

export const assoc = (coll: Value, key: Value, value: Value): Value => inheriting(coll, withKey(coll, key, value));
export const dissoc = (coll: Value, key: Value): Value => inheriting(coll, withoutKey(coll, key));
export const conj = (coll: Value, item: Value): Value => inheriting(coll, withItem(coll, item));

function withKey(coll: Value, key: Value, value: Value): Value {
  if (coll instanceof LispMap) {
    const spelled = spelledIn(coll, key);
    if (spelled !== key) noteTwinUpdate(key as Keyword, value);
    return coll.set(spelled, value);
  }
  if (isRecord(coll)) return assocRecord(coll, key, value);
  if (coll === null) return singleMap(key, value);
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
  if (key instanceof Keyword && hasTwinUpdates()) refuseLostRenaming(key, exactly(coll, key) as Value);
  if (coll instanceof LispMap) return coll.delete(spelled);
  if (exactly(coll, spelled) === undefined) return coll;
  return draftOf(coll, [nameOf(spelled)])?.finish() ?? persistentMap(coll).delete(spelled);
}

/** A small record is copied once for all the keys, unless one of them could mean either of two spellings. */
export function dissocEach(coll: Value, keys: readonly Value[]): Value {
  const isPlain = (key: Value): boolean => key instanceof Keyword && key.underscored === key;
  const draft =
    keys.length > 1 && keys.length <= CHUNK && isRecord(coll) && keys.every(isPlain) && !hasTwinUpdates()
      ? draftOf(coll, keys.map(nameOf))
      : undefined;
  return draft ? inheriting(coll, draft.finish()) : keys.reduce((map: Value, key) => dissoc(map, key), coll);
}

/** Undefined unless both are small, and a record can take every key. */
function joinedRecords(base: LispRecord, added: LispRecord): LispRecord | undefined {
  const draft = draftOf(base);
  if (!draft) return undefined;
  const { size } = draft;
  for (const name in added) {
    if (!isFieldName(name) || draft.size > 2 * WIDEST) return undefined;
    if (name.includes("-")) draft.setSpelled(mergedKey(name), added[name], size);
    else draft.set(name, added[name]);
  }
  return draft.finish();
}

const asMerged = (key: Value): Value => (key instanceof Keyword && key.underscored !== key ? mergedKey(key.name) : key);

/** Adds one map's entries to another. */
function merged(base: LispRecord | LispMap, added: LispRecord | LispMap | null): Value {
  if (added === null) return base;
  const joined = isRecord(base) && isRecord(added) ? joinedRecords(base, added) : undefined;
  if (joined) return joined;
  let result: Value = base;
  for (const entry of toArray(added) as KeyValue[]) result = assoc(result, asMerged(entry[0]), entry[1]);
  return result;
}

export function toEntry(item: Value): KeyValue {
  if (isVector(item) && item.length === 2) return toArray(item) as KeyValue;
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

/** Calls, with one argument, a value that is not a function. */
export function callOn(value: Value, arg: Value): Result {
  if (isVector(value) && Number.isInteger(arg)) return nth(value, arg as number);
  const onlyLooksUp = value instanceof LispSet || (value instanceof LispMap ? !value.callable : isRecord(value));
  return onlyLooksUp ? get(value, arg) : toFn(value)(arg);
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
