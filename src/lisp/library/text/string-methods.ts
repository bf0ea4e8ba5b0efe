import { constant, define } from "../../builtin.ts";
import { raise } from "../../errors.ts";
import { allocate, machine } from "../../machine.ts";
import { compare } from "../../values/compare.ts";
import { toText } from "../../values/print.ts";
import { toArray } from "../../values/sequence.ts";
import { Char, Opaque, type Value } from "../../values/types.ts";
import { type Method, methodsOf } from "../java/methods.ts";
import { bytesOf } from "../notations/encodings.ts";
import { asIndex, asNeedle, asString, joinText, scanned } from "../operands.ts";
import { asChar } from "./characters.ts";
import { format } from "./format.ts";
import { Matcher, Pattern, replaceMatches, split } from "./pattern.ts";
import { indexOf, joinValues, lastIndexOf, replaceLiteral, reverseText, substring, trim } from "./strings.ts";

const charAt = (text: string, index: Value): string => substring(text, index, asIndex(index) + 1);
const sought = (part: Value): Value => (typeof part === "number" ? asChar(part) : part);
const textOrNull = (x: Value): string => (x === null ? "null" : toText(x));
const folded = (s: Value): string => scanned(s).toLowerCase();

function repeat(text: string, times: Value): string {
  if (asIndex(times) < 0) raise("IllegalArgumentException", `count is negative: ${asIndex(times)}`);
  allocate(text.length * asIndex(times));
  return text.repeat(text === "" ? 0 : asIndex(times));
}

export const stringMethods = methodsOf<string>("a string", (value) => typeof value === "string", {
  length: [0, (s) => s.length],
  isEmpty: [0, (s) => s === ""],
  isBlank: [0, (s) => trim(scanned(s), "left") === ""],
  charAt: [1, (s, index) => Char.of(charAt(s, index))],
  codePointAt: [1, (s, index) => (charAt(s, index) && s.codePointAt(asIndex(index))) as number],
  substring: [[1, 2], substring],
  codePointCount: [
    2,
    (s, start, end) => scanned(substring(s, start, end)).replace(/[\ud800-\udbff][\udc00-\udfff]/g, " ").length,
  ],
  contains: [1, (s, part) => indexOf(s, part) >= 0],
  startsWith: [[1, 2], (s, part, from = 0) => s.startsWith(asNeedle(part), asIndex(from))],
  endsWith: [1, (s, part) => s.endsWith(asNeedle(part))],
  indexOf: [[1, 2], (s, part, from) => indexOf(s, sought(part), from)],
  lastIndexOf: [[1, 2], (s, part, from) => lastIndexOf(scanned(s), sought(part), from)],
  toUpperCase: [[0, 1], (s) => scanned(s).toUpperCase()],
  toLowerCase: [[0, 1], folded],
  trim: [0, (s) => trim(scanned(s), "both", (code) => code <= 32)],
  strip: [0, (s) => trim(scanned(s), "both")],
  stripLeading: [0, (s) => trim(scanned(s), "left")],
  stripTrailing: [0, (s) => trim(scanned(s), "right")],
  equalsIgnoreCase: [1, (s, other) => other !== null && folded(s) === folded(other)],
  compareToIgnoreCase: [1, (s, other) => compare(folded(s), folded(other))],
  concat: [1, (s, other) => joinText([s, asString(other)])],
  repeat: [1, repeat],
  replace: [2, (s, from, to) => replaceLiteral(scanned(s), asNeedle(from), asNeedle(to))],
  replaceAll: [2, (s, re, to) => replaceMatches(new Matcher(re, s), asString(to), true)],
  replaceFirst: [2, (s, re, to) => replaceMatches(new Matcher(re, s), asString(to), false)],
  matches: [1, (s, re) => new Matcher(re, s).find("whole")],
  split: [[1, 2], (s, re, limit = 0) => split(s, re, asIndex(limit))],
  formatted: [1, (s, args) => format(s, toArray(args))],
  chars: [0, (s) => toArray(s).map((char) => (char as Char).text.charCodeAt(0))],
  codePoints: [
    0,
    (s) => {
      allocate(s.length * 8);
      return Array.from(s, (text) => text.codePointAt(0) as number);
    },
  ],
  lines: [
    0,
    (s) => split(s, "\\r\\n|[\\n\\r]", -1).filter((line, index, all) => line !== "" || index < all.length - 1),
  ],
  toCharArray: [0, toArray],
  getBytes: [[0, 1], bytesOf],
  hashCode: [
    0,
    (s) =>
      scanned(s)
        .split("")
        .reduce((hash, text) => (Math.imul(hash, 31) + text.charCodeAt(0)) | 0, 0),
  ],
});

class StringBuilder extends Opaque {
  readonly typeName = "StringBuilder";
  text = "";

  become(text: string): this {
    const before = this.text;
    machine.running.onRollback(this, () => {
      this.text = before;
    });
    this.text = text;
    return this;
  }

  splice(start: Value, end: Value, inserted: string): this {
    return this.become(joinText([substring(this.text, 0, start), inserted, this.text.slice(asIndex(end))]));
  }

  toText(): string {
    return this.text;
  }

  override toSource(): string {
    return `(StringBuilder. ${JSON.stringify(this.text)})`;
  }
}

const onText = ([arity, run]: Method<never>): Method<StringBuilder> => [
  arity,
  ({ text }, ...args) => run(text as never, ...args),
];

export const builderMethods = methodsOf<StringBuilder>("a StringBuilder", (value) => value instanceof StringBuilder, {
  append: [
    1,
    (builder, x) => {
      const added = textOrNull(x);
      allocate(builder.text.length + added.length, 64);
      return builder.become(builder.text + added);
    },
  ],
  insert: [2, (builder, at, x) => builder.splice(at, at, textOrNull(x))],
  delete: [2, (builder, start, end) => builder.splice(start, end, "")],
  deleteCharAt: [1, (builder, at) => builder.splice(at, asIndex(at) + 1, "")],
  setCharAt: [2, (builder, at, c) => builder.splice(at, asIndex(at) + 1, asChar(c).text) && null],
  setLength: [1, (builder, length) => builder.splice(length, builder.text.length, "") && null],
  reverse: [0, (builder) => builder.become(reverseText(builder.text))],
  ...Object.fromEntries(
    ["length", "isEmpty", "charAt", "indexOf", "substring"].map((name) => [name, onText(stringMethods.methods[name])]),
  ),
});

export const patternMethods = methodsOf<Pattern>("a regex", (value) => value instanceof Pattern, {
  matcher: [1, (pattern, s) => new Matcher(pattern, s)],
  pattern: [0, ({ source }) => source],
  split: [[1, 2], (pattern, s, limit = 0) => split(s, pattern, asIndex(limit))],
});

export const matcherMethods = methodsOf<Matcher>("a matcher", (value) => value instanceof Matcher, {
  find: [0, (matcher) => matcher.find()],
  matches: [0, (matcher) => matcher.find("whole")],
  lookingAt: [0, (matcher) => matcher.find("start")],
  group: [[0, 1], (matcher, group = 0) => matcher.group(typeof group === "string" ? group : asIndex(group))],
  groupCount: [0, ({ pattern }) => pattern.translation.groups.length - 1],
  start: [0, ({ found }) => found.index],
  end: [0, ({ found }) => found.index + found[0].length],
  replaceAll: [1, ({ pattern, text }, to) => replaceMatches(new Matcher(pattern, text), asString(to), true)],
  replaceFirst: [1, ({ pattern, text }, to) => replaceMatches(new Matcher(pattern, text), asString(to), false)],
});

export const stringStatics = [
  define("String/valueOf", "[x]", 'The value as text; nil gives "null".', textOrNull),
  constant("String/CASE_INSENSITIVE_ORDER", "A comparator that ignores letter case.", () =>
    Object.assign((a: Value = null, b: Value = null) => compare(folded(a), folded(b)), {
      origin: { name: "String/CASE_INSENSITIVE_ORDER" },
    }),
  ),
  define("String/join", "[separator coll]", "The items, joined.", joinValues),
  define("System/lineSeparator", "[]", "A newline.", () => "\n"),
  define(
    "StringBuilder.",
    "[] [s]",
    "Text that .append adds to.",
    (s: Value = "") => new StringBuilder().become(typeof s === "number" ? "" : asString(s)),
    { aliases: ["StringBuffer."] },
  ),
];
