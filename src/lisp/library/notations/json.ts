import { MAX_DEPTH } from "../../../data/data.ts";
import { parseJson } from "../../../data/json.ts";
import { define } from "../../builtin.ts";
import { raise, Thrown } from "../../errors.ts";
import { pairs } from "../../forms.ts";
import { allocate, exceed, spend } from "../../machine.ts";
import { immediately } from "../../suspension.ts";
import { get, mapOf, toFn } from "../../values/access.ts";
import { isNumber } from "../../values/numbers.ts";
import { toText } from "../../values/print.ts";
import { toArray } from "../../values/sequence.ts";
import {
  type Entry,
  isArray,
  isMap,
  isRecord,
  isSequential,
  Keyword,
  LispSet,
  look,
  truthy,
  type Value,
} from "../../values/types.ts";
import { asString, joinText } from "../operands.ts";

function descend(depth: number): number {
  spend(2);
  return depth < MAX_DEPTH ? depth + 1 : exceed("value-limit", `A value is nested more than ${MAX_DEPTH} deep.`);
}

function parse(s: Value): Value {
  const text = asString(s);
  allocate(text.length * 4);
  try {
    return parseJson(text);
  } catch (error) {
    return raise("IllegalArgumentException", `Invalid JSON: ${(error as Error).message.slice(0, 200)}`);
  }
}

function rekeyed(value: Value, rename: (key: string) => Value, depth = 0): Value {
  const inner = descend(depth);
  if (isArray(value)) return value.map((item) => rekeyed(item, rename, inner));
  return isRecord(value)
    ? mapOf(Object.entries(value).map(([key, item]) => [rename(key), rekeyed(item, rename, inner)]))
    : value;
}

/** Keys are strings, as both of Clojure's usual libraries give them, unless true or a function says otherwise. */
function read(s: Value, keyFn: Value = null): Value {
  if (keyFn === true) return parse(s);
  return rekeyed(
    parse(s),
    truthy(keyFn) ? (key) => immediately(toFn(keyFn)(key), "as a JSON key function") : (key) => key,
  );
}

function orNil(compute: () => Value): Value {
  try {
    return compute();
  } catch (error) {
    if (error instanceof Thrown) return null;
    throw error;
  }
}

const nameOf = (value: Value): string => (value instanceof Keyword ? value.name : toText(value));

function quote(text: string): string {
  allocate(text.length * 2);
  return JSON.stringify(text);
}

/** Written from the values themselves, so that 1.0 and 2.50M keep their digits and keys keep their order. */
function write(value: Value, indent: string | undefined, depth = 0): string {
  const inner = descend(depth);
  if (look(value) === null) return "null";
  if (typeof value === "function") return raise("IllegalArgumentException", "A function cannot be written as JSON.");
  if (typeof value === "number" && !Number.isFinite(value)) return quote(String(value));
  if (typeof value === "boolean" || isNumber(value)) return toText(value);
  if (!isMap(value) && !isSequential(value) && !(value instanceof LispSet)) return quote(nameOf(value));
  const deeper = indent && `${indent}  `;
  const entry = ([key, item]: Entry): string =>
    `${quote(nameOf(key))}:${indent ? " " : ""}${write(item, deeper, inner)}`;
  const parts = toArray(value).map((item) => (isMap(value) ? entry(item as Entry) : write(item, deeper, inner)));
  const [open, close] = isMap(value) ? "{}" : "[]";
  return parts.length === 0
    ? open + close
    : open + (deeper ?? "") + joinText(parts, `,${deeper ?? ""}`) + (indent ?? "") + close;
}

const option = (options: Value[], name: string): Value =>
  get(options.length === 1 ? options[0] : mapOf(pairs(options)), new Keyword(name));

function generate(value: Value, ...options: Value[]): string {
  return write(value, truthy(option(options, "pretty")) || truthy(option(options, "indent")) ? "\n" : undefined);
}

const cheshire = (...names: string[]) => ({
  aliases: names.flatMap((name, index) => [`cheshire.core/${name}`, ...(index ? [`json/${name}`] : [])]),
});

export const json = [
  define(
    "json/parse-string",
    "[s] [s keywordize]",
    "The value that JSON text spells, or nil if it is not JSON.",
    (s: Value, keyFn?: Value) => orNil(() => read(s, keyFn)),
    cheshire("parse-string", "decode"),
  ),
  define("json/parse-lines", "[s]", "The value of each line of JSON that is not blank.", (s: Value) =>
    asString(s)
      .split("\n")
      .filter((line) => line.trim())
      .map((line) => orNil(() => read(line))),
  ),
  define(
    "json/read-str",
    "[s & options]",
    "Like parse-string, but it throws. It takes :key-fn.",
    (s: Value, ...options: Value[]) => read(s, option(options, "key-fn")),
    { aliases: ["clojure.data.json/read-str"] },
  ),
  define("json/generate-string", "[x & options]", "The value as JSON text. It takes {:pretty true}.", generate, {
    aliases: [...cheshire("generate-string", "encode").aliases, "json/write-str", "clojure.data.json/write-str"],
  }),
];
