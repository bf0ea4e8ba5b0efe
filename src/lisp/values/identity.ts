import { ownValue } from "../../data/data.ts";
import type { Shape } from "../../data/shapes.ts";
import { allocate, spend } from "../machine.ts";
import { Draft } from "./draft.ts";
import { isFloat, toNumber } from "./numbers.ts";
import { Container, count, each, isEndless, sizeOf, toArray } from "./sequence.ts";
import {
  BoxedFloat,
  Char,
  isArray,
  isMap,
  isRecord,
  isSequential,
  type KeyValue,
  Keyword,
  type LispRecord,
  LispSet,
  look,
  Opaque,
  Sym,
  type Value,
} from "./types.ts";

/** A primitive that is `===` for equal values and for no others, so that a native `Map` can index them. */
export type Identity = string | number | bigint | boolean | null;

// Identities that are not a string's own start with this mark, and a string that starts with it gets a second.
const MARK = "\0";

const serials = new WeakMap<object, number>();
let nextSerial = 0;

function serialOf(value: object): number {
  if (!serials.has(value)) serials.set(value, nextSerial++);
  return serials.get(value) as number;
}

function joined(open: string, parts: string[]): string {
  let length = 0;
  for (const part of parts) length += part.length;
  allocate(length);
  return `${open}${parts.join(",")})`;
}

const sized = (tag: string, text: string): string => `${tag}${text.length}:${text}`;
const nameOrSelf = (key: Value): Value => (key instanceof Keyword ? key.name : key);

const FEW = 4;

/** A short vector, such as a compound key, is quicker to spell with no list of parts. */
function spellFew(items: readonly Value[]): string {
  let text = "(";
  for (let index = 0; index < items.length; index++)
    text += index > 0 ? `,${spell(items[index])}` : spell(items[index]);
  allocate(text.length);
  return `${text})`;
}

/** For each shape of record, its keys' places in the order of their spellings. */
const spelledKeys = new WeakMap<Shape, [spelling: string, place: number][]>();

/** As any other map is spelled, without sorting its keys each time. */
function spellDraft({ shape, values }: Draft): string {
  let keys = spelledKeys.get(shape);
  if (!keys) {
    keys = shape.keys.map((key, place) => [`${spell(key)}=`, place]);
    spelledKeys.set(
      shape,
      keys.sort(([a], [b]) => (a < b ? -1 : 1)),
    );
  }
  let text = "{(";
  for (let index = 0; index < keys.length; index++)
    text += (index > 0 ? "," : "") + keys[index][0] + spell(values[keys[index][1]]);
  allocate(text.length);
  return `${text})`;
}

function spell(value: Value): string {
  spend(2);
  if (typeof value === "string") return sized("s", value);
  if (typeof value === "function") return `@${serialOf(value)}`;
  if (typeof value !== "object" || value === null) return String(value);
  if (isArray(value) && value.length <= FEW) return spellFew(value);
  if (value instanceof Keyword) return sized("k", value.name);
  if (value instanceof BoxedFloat) return Number.isSafeInteger(value.value) ? `f${value.value}` : String(value.value);
  if (value instanceof Char) return sized("c", value.text);
  if (value instanceof Sym) return sized("y", value.name);
  if (isSequential(value)) return joined("(", toArray(value).map(spell));
  if (value instanceof LispSet) return joined("#(", toArray(value).map(spell).sort());
  const draft = isRecord(value) ? Draft.of(value) : undefined;
  if (draft) return spellDraft(draft);
  if (isMap(value)) {
    const entries = toArray(value) as readonly KeyValue[];
    return joined(`${tagOf(value)}{(`, entries.map(([key, item]) => `${spell(nameOrSelf(key))}=${spell(item)}`).sort());
  }
  if (value instanceof Container && value.equalsContents) return spell(value.contents);
  if (value instanceof Opaque && value.identity) return sized("o", `${value.typeName} ${value.identity()}`);
  return `@${serialOf(look(value))}`;
}

/** The identity of a set's member. */
export function identityOf(value: Value): Identity {
  if (typeof value === "string") return value.charCodeAt(0) === 0 ? MARK + value : value;
  if (typeof value === "number") return Number.isNaN(value) ? `${MARK}NaN` : value;
  if (value instanceof BoxedFloat && !Number.isSafeInteger(value.value)) return value.value;
  if (value === null || typeof value === "boolean" || typeof value === "bigint") return value;
  if (value instanceof Char) return identityOfChar(value);
  return isArray(value) && value.length <= FEW ? identityOfFew(value) : MARK + spell(value);
}

const characters = new Map<Char, string>();

function identityOfChar(char: Char): string {
  const known = characters.get(char);
  if (known !== undefined) return known;
  characters.set(char, MARK + spell(char));
  return identityOfChar(char);
}

/** An update looks a key up and then sets it, so the latest compound key is remembered, if nothing in it can change. */
const latest = { key: null as Value, id: "" };

const isScalar = (value: Value): boolean =>
  typeof value === "string" || typeof value === "number" || value instanceof Keyword;

function identityOfFew(items: readonly Value[]): Identity {
  if (items === latest.key) return latest.id;
  const id = MARK + spellFew(items);
  if (id.length < 200 && items.every(isScalar)) {
    latest.key = items;
    latest.id = id;
  }
  return id;
}

/** The identity of a map's key: there, a keyword and its string are the same. */
export const keyIdentity = (key: Value): Identity => identityOf(nameOrSelf(key));

function sameItems(a: Value, b: Value): boolean {
  if (isArray(a) && isArray(b)) {
    spend(a.length + 1);
    return a.length === b.length && a.every((item, index) => equals(item, b[index]));
  }
  const [ours, theirs] = [sizeOf(a), sizeOf(b)];
  if (ours >= 0 && theirs >= 0 && ours !== theirs && !isEndless(a) && !isEndless(b)) return false;
  const others = each(b);
  for (const item of each(a)) {
    const other = others.next();
    if (other.done || !equals(item, other.value)) return false;
  }
  return others.next().done === true;
}

/** A map of a type that `defrecord` made equals only maps of that type. */
const tagOf = (map: Value): string => (isRecord(map) ? "" : ((map as { tag?: string }).tag ?? ""));

function sameFields(a: LispRecord, b: LispRecord): boolean {
  for (const name in a) {
    spend(1);
    const other = ownValue(b, name);
    if (other === undefined || !equals(a[name], other)) return false;
  }
  return true;
}

function sameEntries(a: Value, b: Value): boolean {
  if (count(a) !== count(b) || tagOf(a) !== tagOf(b)) return false;
  if (isRecord(a) && isRecord(b)) return sameFields(a, b);
  const [ours, theirs] = [toArray(a), toArray(b)] as (readonly KeyValue[])[];
  const index = new Map(theirs.map(([key, item]) => [keyIdentity(key), item]));
  return ours.every(([key, item]) => {
    const other = index.get(keyIdentity(key));
    return other !== undefined && equals(item, other);
  });
}

export function equals(a: Value, b: Value): boolean {
  if (look(a) === look(b)) return true;
  if (a instanceof BoxedFloat || b instanceof BoxedFloat)
    return isFloat(a) && isFloat(b) && toNumber(a) === toNumber(b);
  if (typeof a !== "object" || typeof b !== "object" || a === null || b === null) return false;
  if (a instanceof Container && a.equalsContents) return equals(a.contents, b);
  if (b instanceof Container && b.equalsContents) return equals(a, b.contents);
  if (a instanceof Keyword) return b instanceof Keyword && a.name === b.name;
  if (isSequential(a)) return isSequential(b) && sameItems(a, b);
  if (isMap(a)) return isMap(b) && sameEntries(a, b);
  if (a instanceof LispSet) {
    return b instanceof LispSet && a.size === b.size && toArray(a).every((item) => b.get(item) !== undefined);
  }
  return (b instanceof Opaque || b instanceof Sym) && spell(a) === spell(b);
}
