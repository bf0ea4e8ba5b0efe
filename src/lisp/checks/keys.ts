import { didYouMean } from "../../data/suggest.ts";
import { toArray } from "../values/sequence.ts";
import { isArray, isRecord, type KeyValue, Keyword, LispMap, typeName, type Value } from "../values/types.ts";
import type { Given } from "./given.ts";
import { MOST_KEYS, type RecordShape, spellingOf } from "./survey.ts";

const MOST_LISTED = 12;

/** Services leave these out when all is well or the last page is reached, so a program is right to look for them. */
export const isUsuallyAbsent = (name: string): boolean =>
  /^(errors?|warnings?|next.*|.*cursor)$/.test(spellingOf(name));

export const keyText = (name: string): string =>
  /^[^\s"(),;@[\\\]^`{}~]+$/.test(name) ? `:${name}` : JSON.stringify(name);

/** Names the nearest of the keys that there are, and lists them. */
export function keysAdvice(name: string, keys: readonly string[]): string {
  const same = keys.filter((key) => spellingOf(key) === spellingOf(name)).map((key) => JSON.stringify(key));
  const nearest = same.length > 0 ? ` Did you mean ${same.join(" or ")}?` : didYouMean(name, keys);
  const listed = keys.slice(0, MOST_LISTED).map(keyText).join(" ");
  return `${nearest} The keys are ${listed}${keys.length > MOST_LISTED ? " and more" : ""}.`;
}

export const absenceAdvice = (name: string): string =>
  ` If it may be absent, give a default: (get m ${keyText(name)} nil).`;

/** A map's fields, or undefined for anything that cannot be a record. */
export function fieldsOf(coll: Value): Map<string, Value> | undefined {
  if (isRecord(coll)) return Object.keys(coll).length > MOST_KEYS ? undefined : new Map(Object.entries(coll));
  if (!(coll instanceof LispMap) || coll.size > MOST_KEYS) return undefined;
  const fields = new Map<string, Value>();
  for (const [key, value] of toArray(coll) as KeyValue[]) {
    const name = key instanceof Keyword ? key.name : key;
    if (typeof name !== "string") return undefined;
    fields.set(name, value);
  }
  return fields;
}

const shared = (fields: Map<string, Value>, { keys }: RecordShape): number =>
  [...keys].filter((key) => fields.has(key)).length;

/** The data's records that this map is one of, or was made from by adding keys. */
const originsOf = (fields: Map<string, Value>, shapes: readonly RecordShape[]): RecordShape[] =>
  shapes.filter((shape) => shape.keys.size >= Math.min(2, fields.size) && shared(fields, shape) === shape.keys.size);

const isCode = (name: string): boolean => !/[a-z]/.test(name) || /\d/.test(name);
const kindOf = (value: Value): string => typeName(value).replace(/integer|float|BigDecimal/, "number");

/** Prices by currency, or stock by product: there, a key that is absent is a fact about the data. */
function isTable(fields: Map<string, Value>, key: Keyword | string, name: string): boolean {
  if (new Set([...fields.values()].map(kindOf)).size > 1) return false;
  const names = [...fields.keys()];
  if (names.some((other) => spellingOf(other) === spellingOf(name))) return false;
  return names.every(isCode) ? isCode(name) : typeof key === "string" && !didYouMean(name, names);
}

function holderIn(fields: Map<string, Value>, name: string): string | undefined {
  const has = (value: Value): boolean =>
    [...(fieldsOf(value)?.keys() ?? [])].some((key) => spellingOf(key) === spellingOf(name));
  return [...fields].find(([, value]) => has(value))?.[0];
}

function wrongLevel(coll: Value, name: string, given: Given): string | undefined {
  if (typeof coll === "string")
    return /^\s*\{/.test(coll) && coll.includes(JSON.stringify(name))
      ? `${keyText(name)} was looked up in JSON text. Read the text with json/parse-string first.`
      : undefined;
  const first = isArray(coll) && coll.length > 0 ? fieldsOf(coll[0]) : undefined;
  if (!first?.size || originsOf(first, given.shapes).length === 0) return undefined;
  return `${keyText(name)} was looked up in a list of records, and not in one of them. Use map or first.`;
}

/** Says why it is a slip that `coll` lacks a key that the program names, if it is. */
export function missingKey(coll: Value, key: Keyword | string, given: Given): string | undefined {
  const name = key instanceof Keyword ? key.name : key;
  if (!given.isComplete || given.added.has(name) || isUsuallyAbsent(name)) return undefined;
  const fields = fieldsOf(coll);
  if (!fields) return wrongLevel(coll, name, given);
  if (fields.size === 0 || given.isOptional(name)) return undefined;
  const { shapes } = given;
  const origins = originsOf(fields, shapes);
  if (origins.length === 0 || isTable(fields, key, name)) return undefined;
  const families = new Set(origins.map(({ family }) => family));
  const alike = shapes.filter(
    (shape) => families.has(shape.family) || shared(fields, shape) * 2 >= Math.max(2, fields.size),
  );
  const spellings = key instanceof Keyword ? given.spellingsOf(name) : [name];
  const isAmbiguous = spellings.filter((spelling) => fields.has(spelling)).length > 1;
  if (!isAmbiguous && alike.some(({ keys }) => spellings.some((spelling) => keys.has(spelling)))) return undefined;
  const holder = holderIn(fields, name);
  const advice = holder ? ` It is inside ${keyText(holder)}.` : keysAdvice(name, [...fields.keys()]);
  return `No such record of ${origins[0].source} has the key ${keyText(name)}.${advice}${absenceAdvice(name)}`;
}

/** The same for a map that the program made, once an aggregate of that key has come to nothing. */
export function unmadeKey(coll: Value, name: string, given: Given): string | undefined {
  const fields = fieldsOf(coll);
  if (!fields?.size || given.added.has(name) || given.isOptional(name)) return undefined;
  if (originsOf(fields, given.shapes).length > 0) return undefined;
  return `No item has the key ${keyText(name)}.${keysAdvice(name, [...fields.keys()])}${absenceAdvice(name)}`;
}
