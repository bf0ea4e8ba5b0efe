import { constant, define } from "../../builtin.ts";
import { allocate } from "../../machine.ts";
import { sequenceOf } from "../../values/sequence.ts";
import { look, type Value } from "../../values/types.ts";
import { parseInteger } from "../numeric/parsing.ts";
import { asIndex, asInstance, scanned } from "../operands.ts";
import { type Anchoring, Matcher, Pattern, quotePattern, split } from "./pattern.ts";

const FLAGS = Object.entries({
  CASE_INSENSITIVE: [2, "i"],
  COMMENTS: [4, "x"],
  MULTILINE: [8, "m"],
  DOTALL: [32, "s"],
  UNICODE_CASE: [64, "u"],
} as const);

const asMatcher = (value: Value): Matcher => asInstance(value, Matcher, "a matcher, or a regex and a string");
const next = (matcher: Matcher, anchoring?: Anchoring): Value => (matcher.find(anchoring) ? matcher.groups() : null);

function allMatches(re: Value, s: Value): Value {
  const matcher = new Matcher(re, s);
  const matches: Value[] = [];
  while (matcher.find()) allocate(matches.push(matcher.groups()) * 32, 32);
  return matches.length > 0 ? sequenceOf(matches) : null;
}

function extract(re: Value, s: Value, group: Value = 1): string | null {
  const matcher = new Matcher(re, s);
  return matcher.find() && asIndex(group) < matcher.pattern.translation.groups.length
    ? matcher.group(asIndex(group))
    : null;
}

export const regexes = [
  define("re-pattern", "[s]", "A regex, in Java's syntax.", Pattern.of, { stable: true }),
  define("regex?", "[x]", "Whether x is a regex.", (x: Value) => look(x) instanceof Pattern),
  define(
    "re-find",
    "[matcher] [re s]",
    "The first match, as a vector with its groups if it has any, or nil.",
    (re: Value, s?: Value) => next(s === undefined ? asMatcher(re) : new Matcher(re, s)),
  ),
  define("re-matches", "[re s]", "Like re-find, but the whole string must match.", (re: Value, s: Value) =>
    next(new Matcher(re, s), "whole"),
  ),
  define("re-seq", "[re s]", "Every match, or nil.", allMatches),
  define("re-split", "[re s]", "The pieces between the matches, empty ones included.", (re: Value, s: Value) =>
    split(s, re, -1),
  ),
  define(
    "re-matcher",
    "[re s]",
    "A matcher, for re-find, .find and .group.",
    (re: Value, s: Value) => new Matcher(re, s),
  ),
  define("re-groups", "[matcher]", "The matcher's latest match.", (matcher: Value) => asMatcher(matcher).groups()),
  define("extract", "[re s] [re s group]", "A group of the first match, by default the first, or nil.", extract),
  define(
    "extract-int",
    "[re s] [re s group] [re s group default]",
    "Like extract, as an integer.",
    (re: Value, s: Value, group: Value = 1, absent: Value = null) =>
      parseInteger(extract(re, s, group) ?? "", Infinity) ?? absent,
  ),
  define("Pattern/compile", "[s] [s flags]", "A regex.", (s: Value, bits: Value = 0) => {
    const flags = FLAGS.map(([, [bit, letter]]) => (asIndex(bits) & bit ? letter : "")).join("");
    return Pattern.of((flags && `(?${flags})`) + scanned(s));
  }),
  define("Pattern/quote", "[s]", "The text of a regex that matches s literally.", (s: Value) =>
    quotePattern(scanned(s)),
  ),
  define("Pattern/matches", "[re s]", "Whether the whole string matches.", (re: Value, s: Value) =>
    new Matcher(re, s).find("whole"),
  ),
  ...FLAGS.map(([name, [bit, letter]]) => constant(`Pattern/${name}`, `The flag (?${letter}).`, () => bit)),
];
