import { jsonFault, parseJson } from "../../../data/json.ts";
import { define } from "../../builtin.ts";
import { raise, Thrown } from "../../errors.ts";
import { pairs } from "../../forms.ts";
import { allocate, machine } from "../../machine.ts";
import { immediately } from "../../suspension.ts";
import { get, mapOf, toFn } from "../../values/access.ts";
import { withTextKeys } from "../../values/json-object.ts";
import { isArray, isRecord, Keyword, truthy, type Value } from "../../values/types.ts";
import { asString } from "../operands.ts";
import { descend, Writer } from "./json-writer.ts";

function parse(s: Value): Value {
  const text = asString(s);
  allocate(text.length * 4);
  try {
    return parseJson(text);
  } catch (error) {
    // A stored turn may have caught the message and passed it to a tool.
    const fault = machine.running.edition < 2 ? (error as Error).message.slice(0, 200) : jsonFault(error);
    return raise("IllegalArgumentException", `Invalid JSON: ${fault}`);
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
  if (!truthy(keyFn)) return withTextKeys(parse(s));
  return rekeyed(parse(s), (key) => immediately(toFn(keyFn)(key), "as a JSON key function"));
}

/** A turn that was stored in the first edition was given nil for broken JSON, and must be again. */
function byEdition(compute: () => Value): Value {
  try {
    return compute();
  } catch (error) {
    if (error instanceof Thrown && machine.running.edition < 2) return null;
    throw error;
  }
}

const option = (options: Value[], name: string): Value =>
  get(options.length === 1 ? options[0] : mapOf(pairs(options)), new Keyword(name));

function generate(value: Value, ...options: Value[]): string {
  const pretty = options.length > 0 && (truthy(option(options, "pretty")) || truthy(option(options, "indent")));
  const writer = new Writer(pretty);
  writer.write(value, 0);
  return writer.text.finish();
}

const cheshire = (...names: string[]) => ({
  aliases: names.flatMap((name, index) => [`cheshire.core/${name}`, ...(index ? [`json/${name}`] : [])]),
});

export const json = [
  define(
    "json/parse-string",
    "[s] [s keywordize]",
    "The value that JSON text spells, or nil for nil. Broken JSON throws.",
    (s: Value, keyFn?: Value) => (s === null ? null : byEdition(() => read(s, keyFn))),
    cheshire("parse-string", "decode"),
  ),
  define("json/parse-lines", "[s]", "The value of each line of JSON that is not blank.", (s: Value) =>
    asString(s)
      .split("\n")
      .filter((line) => line.trim())
      .map((line) => byEdition(() => read(line))),
  ),
  define(
    "json/read-str",
    "[s & options]",
    "Like parse-string, with the option :key-fn.",
    (s: Value, ...options: Value[]) => read(s, option(options, "key-fn")),
    { aliases: ["clojure.data.json/read-str"] },
  ),
  define("json/generate-string", "[x & options]", "The value as JSON text. It takes {:pretty true}.", generate, {
    aliases: [...cheshire("generate-string", "encode").aliases, "json/write-str", "clojure.data.json/write-str"],
  }),
];
