import { define } from "../../builtin.ts";
import { raise } from "../../errors.ts";
import { allocate, machine } from "../../machine.ts";
import { immediately } from "../../suspension.ts";
import { toFn } from "../../values/access.ts";
import { toText } from "../../values/print.ts";
import { pendingText } from "../../values/references.ts";
import { toArray } from "../../values/sequence.ts";
import { Char, Pending, type Value } from "../../values/types.ts";
import { asIndex, asNeedle, asString, joinText, scanned } from "../operands.ts";
import { Matcher, Pattern, quotePattern, replaceMatches, split } from "./pattern.ts";

/** Most of clojure.string calls `toString` on its argument, so only nil is refused. */
const textOf = (value: Value): string => scanned(value === null ? value : toText(value));

/** Java's `Character.isWhitespace`, which leaves out the spaces that do not break. */
export const isWhitespace = (code: number): boolean =>
  code <= 32
    ? code >= 28 || (code >= 9 && code <= 13)
    : code >= 0x1680 && /[^\S\u2007\u202f\ufeff]/.test(String.fromCharCode(code));

export function trim(text: string, sides: "left" | "right" | "both", drops = isWhitespace): string {
  let [start, end] = [0, text.length];
  while (sides !== "right" && start < end && drops(text.charCodeAt(start))) start++;
  while (sides !== "left" && start < end && drops(text.charCodeAt(end - 1))) end--;
  return text.slice(start, end);
}

export function substring(s: Value, start: Value, end?: Value): string {
  const text = asString(s);
  const [from, to] = [asIndex(start), end === undefined ? text.length : asIndex(end)];
  if (from >= 0 && from <= to && to <= text.length) return text.slice(from, to);
  const message = `begin ${from}, end ${to}, length ${text.length}`;
  return raise("StringIndexOutOfBoundsException", message, "Keep the end within the string: (min n (count s)).");
}

export function reverseText(text: string): string {
  allocate(text.length * 8);
  return [...text].reverse().join("");
}

const literalPattern = (text: string): Pattern => Pattern.of(quotePattern(text));
const quoteReplacement = (s: Value): string => textOf(s).replace(/[\\$]/g, "\\$&");

export function replaceLiteral(text: string, target: string, replacement: string, all = true): string {
  if (!all) return text.replace(target, () => replacement);
  const added = Math.max(0, replacement.length - target.length);
  // Counting the matches takes a pass of its own, which is needed only when the result might be large.
  if (added * text.length > 2 ** 20) allocate(text.length + added * (text.split(target).length + 1));
  return text.replaceAll(target, replacement.replaceAll("$", "$$$$"));
}

const REPLACING = "from a string replacement";

export const replacing =
  (all: boolean) =>
  (s: Value, match: Value, replacement: Value): string => {
    const text = textOf(s);
    if (!(match instanceof Pattern)) return replaceLiteral(text, asNeedle(match), asNeedle(replacement), all);
    const matcher = new Matcher(match, text);
    if (typeof replacement === "string") return replaceMatches(matcher, replacement, all);
    const replacer = toFn(replacement);
    return matcher.replace(() => asString(immediately(replacer(matcher.groups()), REPLACING)), all);
  };

/** Pays only for the stretch that it reads, so that stepping through a long text stays linear. */
export function indexOf(s: Value, part: Value, from: Value = 0): number {
  const text = asString(s);
  const index = text.indexOf(asNeedle(part), asIndex(from));
  allocate(0, Math.max(0, (index < 0 ? text.length : index) - Math.max(0, asIndex(from))));
  return index;
}

export function lastIndexOf(text: string, part: Value, from: Value = text.length): number {
  return asIndex(from) < 0 ? -1 : text.lastIndexOf(asNeedle(part), asIndex(from));
}

export function joinValues(separator: Value, coll: Value): string {
  return joinText(toArray(coll).map(toText), toText(separator));
}

function str(...values: Value[]): Value {
  if (machine.holding && values.some((value) => value instanceof Pending)) return pendingText(values, toText);
  // Concatenation builds a rope, so growing a string in a loop does not copy it each time.
  let text = "";
  for (const value of values) {
    const part = toText(value);
    allocate(text.length + part.length, 64);
    text += part;
  }
  return text;
}

const found = (index: number): Value => (index < 0 ? null : index);

/** PTC-Lisp also has these without their namespace. */
const everywhere = (name: string, usage: string, doc: string, run: (...args: Value[]) => Value, ...more: string[]) =>
  define(`clojure.string/${name}`, usage, doc, run, { aliases: [name, ...more] });

export const strings = [
  define("str", "[& xs]", "The values as text, joined. Nil gives nothing.", str, { carries: "all" }),
  define("subs", "[s start] [s start end]", "The text from start up to end.", substring),
  everywhere("join", "[coll] [separator coll]", "The items as text, joined.", (a, b) =>
    b === undefined ? joinValues("", a) : joinValues(a, b),
  ),
  everywhere(
    "split",
    "[s re] [s re limit]",
    "The pieces between the matches of a regex, or of a literal string.",
    (s, re, limit = 0) => split(s, re instanceof Pattern ? re : literalPattern(asNeedle(re)), asIndex(limit)),
  ),
  everywhere("split-lines", "[s]", "The lines.", (s) => split(s, asString(s).includes("\r") ? "\\r?\\n" : "\n")),
  everywhere("upper-case", "[s]", "In capitals.", (s) => textOf(s).toUpperCase(), "upcase"),
  everywhere("lower-case", "[s]", "In small letters.", (s) => textOf(s).toLowerCase(), "downcase"),
  everywhere(
    "capitalize",
    "[s]",
    "The first letter a capital, and the rest small.",
    (s) => textOf(s).slice(0, 1).toUpperCase() + textOf(s).slice(1).toLowerCase(),
  ),
  everywhere("trim", "[s]", "Without whitespace at either end.", (s) => trim(scanned(s), "both")),
  everywhere("triml", "[s]", "Without whitespace at the start.", (s) => trim(scanned(s), "left")),
  everywhere("trimr", "[s]", "Without whitespace at the end.", (s) => trim(scanned(s), "right")),
  everywhere("trim-newline", "[s]", "Without line breaks at the end.", (s) =>
    trim(scanned(s), "right", (code) => code === 10 || code === 13),
  ),
  everywhere(
    "blank?",
    "[s]",
    "Whether s is nil, empty or only whitespace.",
    (s) => s === null || s === false || trim(scanned(s), "left") === "",
  ),
  everywhere("includes?", "[s part]", "Whether s contains the part.", (s, part) => textOf(s).includes(asNeedle(part))),
  everywhere("starts-with?", "[s prefix]", "Whether s starts with the prefix.", (s, part) =>
    textOf(s).startsWith(asNeedle(part)),
  ),
  everywhere("ends-with?", "[s suffix]", "Whether s ends with the suffix.", (s, part) =>
    textOf(s).endsWith(asNeedle(part)),
  ),
  everywhere("index-of", "[s part] [s part from]", "Where the part first occurs, or nil.", (s, part, from = 0) =>
    found(indexOf(s === null ? s : toText(s), part, from)),
  ),
  everywhere("last-index-of", "[s part] [s part from]", "Where the part last occurs, or nil.", (s, part, from) =>
    found(lastIndexOf(textOf(s), part, from)),
  ),
  define("clojure.string/reverse", "[s]", "The text backwards.", (s: Value) => reverseText(scanned(s))),
  define(
    "clojure.string/replace",
    "[s match replacement]",
    "Replaces every match of a string, character or regex. With a regex, the replacement may use $1 or be a function of the match.",
    replacing(true),
  ),
  define(
    "clojure.string/replace-first",
    "[s match replacement]",
    "Like replace, for the first match only.",
    replacing(false),
    { aliases: ["replace-first"] },
  ),
  define("clojure.string/re-quote-replacement", "[s]", "Makes $ and \\ literal in a replacement.", quoteReplacement, {
    aliases: ["Matcher/quoteReplacement"],
  }),
  define(
    "clojure.string/escape",
    "[s replacements]",
    "Replaces each character that is a key of the map.",
    (s: Value, replacements: Value) => {
      const replace = toFn(replacements);
      allocate(asString(s).length * 16);
      return joinText(
        asString(s)
          .split("")
          .map((text) => toText(immediately(replace(Char.of(text)), REPLACING) ?? text)),
      );
    },
  ),
];
