import { define } from "../../builtin.ts";
import { spend } from "../../machine.ts";
import { compare } from "../../values/compare.ts";
import { HashSet } from "../../values/hashed.ts";
import { equals, identityOf } from "../../values/identity.ts";
import { Cells, Container, List, Queue, Range } from "../../values/sequence.ts";
import {
  isEntry,
  isMap,
  isSequential,
  isVector,
  Keyword,
  LispSet,
  Opaque,
  Sequence,
  Sym,
  truthy,
  type Value,
} from "../../values/types.ts";

const allEqual = (...values: Value[]): boolean =>
  values.length === 2
    ? equals(values[0], values[1])
    : values.every((value, index) => index === 0 || equals(values[index - 1], value));

/** FNV-1a over the value's identity, so equal values hash alike. The numbers are not Clojure's. */
function hash(value: Value): number {
  // The serial numbers of functions and atoms depend on what else the sandbox has run, so a replay would differ.
  const text = String(identityOf(value)).replace(typeof value === "string" ? /^/ : /@\d+/g, "@");
  spend(text.length / 8);
  let code = 0x811c9dc5;
  for (let index = 0; index < text.length; index++) code = Math.imul(code ^ text.charCodeAt(index), 0x01000193);
  return code | 0;
}

const isSet = (x: Value): boolean => x instanceof LispSet;
const isCollection = (x: Value): boolean => isSequential(x) || isMap(x) || isSet(x);

const isCallable = (x: Value): boolean =>
  typeof x === "function" ||
  x instanceof Keyword ||
  x instanceof Sym ||
  isMap(x) ||
  isSet(x) ||
  isVector(x) ||
  (x instanceof Opaque && x.callable !== undefined);

const kind = (name: string, what: string, test: (x: Value) => boolean) =>
  define(name, "[x]", `Whether x is ${what}.`, test);

export const predicates = [
  define("=", "[x & xs]", "Whether the values are equal.", allEqual),
  define("not=", "[x & xs]", "Whether the values are not all equal.", (...values: Value[]) => !allEqual(...values)),
  define(
    "identical?",
    "[x y]",
    "Whether x and y are the same object.",
    (x: Value, y: Value) => x === y || (x instanceof Keyword && equals(x, y)),
  ),
  define(
    "distinct?",
    "[x & xs]",
    "Whether no two of the values are equal.",
    (...values: Value[]) => HashSet.of(values).size === values.length,
  ),
  define("compare", "[x y]", "Negative, zero or positive as x sorts before, with or after y.", compare),
  define("hash", "[x]", "An integer that is the same for equal values.", hash),
  define("not", "[x]", "True for nil and false.", (x: Value) => !truthy(x)),
  define("boolean", "[x]", "False for nil and false, else true.", truthy),
  kind("nil?", "nil", (x) => x === null),
  kind("some?", "not nil", (x) => x !== null),
  kind("true?", "true", (x) => x === true),
  kind("false?", "false", (x) => x === false),
  kind("boolean?", "true or false", (x) => typeof x === "boolean"),
  kind("string?", "a string", (x) => typeof x === "string"),
  kind("any?", "anything at all", () => true),
  kind("fn?", "a function", (x) => typeof x === "function"),
  kind("ifn?", "callable", isCallable),
  kind("coll?", "a collection", isCollection),
  kind("map?", "a map", isMap),
  kind("vector?", "a vector", isVector),
  kind("set?", "a set", isSet),
  kind("list?", "a list", (x) => x instanceof List || x instanceof Queue),
  kind("seq?", "a list or a sequence", (x) => x instanceof Sequence && !(x instanceof Queue)),
  kind("sequential?", "a vector, list or sequence", isSequential),
  kind("associative?", "a map or a vector", (x) => isMap(x) || isVector(x)),
  kind("indexed?", "a vector", isVector),
  kind("map-entry?", "a [key value] vector that came from a map", isEntry),
  kind(
    "seqable?",
    "something that seq accepts",
    (x) => x === null || typeof x === "string" || isCollection(x) || x instanceof Container,
  ),
  kind("counted?", "a collection that knows its count", (x) =>
    x instanceof Sequence
      ? (x instanceof Cells || x instanceof Range || x instanceof Queue) && x.size >= 0 && x.size < Infinity
      : isCollection(x),
  ),
];
