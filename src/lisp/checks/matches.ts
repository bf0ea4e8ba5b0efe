import { didYouMean } from "../../data/suggest.ts";
import { mention } from "../errors.ts";
import { lookup } from "../values/access.ts";
import { Decimal } from "../values/decimal.ts";
import { compareNumbers, float, isFloat, isNumber, toDecimal, toNumber } from "../values/numbers.ts";
import { toText } from "../values/print.ts";
import { Keyword, Opaque, typeName, type Value } from "../values/types.ts";
import type { Given } from "./given.ts";
import { isNoise } from "./numbers.ts";

// Values that a person would call the same, and that are never equal.

const DIGITS = /^-?\d{1,15}(\.\d{1,15})?$/;
const isDigits = (value: Value): value is string => typeof value === "string" && DIGITS.test(value);
const isDate = (value: Value): value is Opaque =>
  value instanceof Opaque && /Date|Instant|YearMonth/.test(value.typeName);

function adviceFor(a: Value, b: Value): string | undefined {
  if (typeof b === "string") {
    if (a instanceof Keyword) return a.name === b ? "Data holds strings: write a string, or use (name k)." : undefined;
    if (typeof a === "boolean") return String(a) === b ? "Convert one, with str or parse-boolean." : undefined;
    if (isNumber(a))
      return isDigits(b) && Number(b) === toNumber(a)
        ? "Convert one, with str, parse-long or parse-double."
        : undefined;
    return isDate(a) && a.toText() === b ? "Parse the text, or use (str date)." : undefined;
  }
  if (!isNumber(a) || !isNumber(b)) return undefined;
  if (typeName(a) !== typeName(b))
    return toNumber(a) === toNumber(b) && compareNumbers(a, b) === 0 ? "Compare numbers with ==." : undefined;
  const [x, y] = [toNumber(a), toNumber(b)];
  const isRounding = isFloat(a) && isNoise(x) && Number(x.toPrecision(12)) === y;
  return isRounding ? "They differ by a float's rounding error: round first, or use exact decimals." : undefined;
}

const shown = (value: Value): string =>
  value instanceof Opaque ? `${value.typeName} ${value.toText()}` : mention(value);

/** Says why two values that were found unequal look like a slip, if they do. */
export function lookalikes(a: Value, b: Value): string | undefined {
  const advice = adviceFor(a, b) ?? adviceFor(b, a);
  return advice && `The ${shown(a)} never equals the ${shown(b)}. ${advice}`;
}

/** The values of other types that look like this one. `like` is one that the collection holds. */
function twinsOf(key: Value, like: Value): Value[] {
  if (key instanceof Keyword) return [key.name];
  if (isDate(key)) return [key.toText()];
  if (!isNumber(key) && !isDigits(key)) return typeof key === "string" ? [new Keyword(key), like] : [];
  const number = isDigits(key) ? Number(key) : toNumber(key);
  const exact = like instanceof Decimal && Number.isFinite(number) ? [toDecimal(number)] : [];
  return [number, float(number), String(number), toText(key), new Keyword(toText(key)), ...exact];
}

/** Says why it looks like a slip that `coll`, which holds `like`, lacks `key`. */
export function nearMiss(coll: Value, key: Value, like: Value): string | undefined {
  for (const twin of twinsOf(key, like)) {
    if (lookup(coll, twin) === undefined) continue;
    const slip = lookalikes(key, twin);
    if (slip) return slip;
  }
  return undefined;
}

export const outsideEnum = (field: string, word: string, words: readonly string[]): string =>
  `${field} is never ${JSON.stringify(word)}.${didYouMean(word, words)} It is one of: ${words.slice(0, 20).join(", ")}.`;

/** A place where a field is compared with literals. */
export interface Comparison {
  field: string;
  literals: readonly Value[];
}

/** Says why a literal can match none of a field's values, given those that were `seen`. */
export function neverMatches(
  { field, literals }: Comparison,
  seen: readonly Value[],
  given: Given,
): string | undefined {
  if (seen.length === 0 || given.spellingsOf(field).length === 0) return undefined;
  const areTexts = seen.every((value) => typeof value === "string");
  for (const literal of literals) {
    if (seen.includes(literal)) continue;
    const never = `:${field} holds values such as the ${shown(seen[0])}, so it never equals the ${shown(literal)}.`;
    if (literal instanceof Keyword && areTexts) return `${never} Write ${JSON.stringify(literal.name)}.`;
    if ((isNumber(literal) && seen.every(isDigits)) || (isDigits(literal) && seen.every(isNumber)))
      return `${never} Convert one, with str, parse-long or parse-double.`;
    if (typeof literal !== "string" || !areTexts || given.added.has(field)) continue;
    const words = given.enumOf(field);
    if (words && !words.includes(literal) && seen.every((value) => words.includes(value as string)))
      return outsideEnum(`:${field}`, literal, words);
  }
  return undefined;
}

/** The same for a lookup in a map that is keyed by the words of an enum, as `group-by` and `frequencies` make. */
export function misspeltWord(keys: readonly string[], name: string, given: Given): string | undefined {
  const enums = given.declarations.flatMap(({ enums }) => enums);
  const fitting = enums.filter(([, words]) => keys.every((key) => words.includes(key)));
  if (keys.length === 0 || fitting.some(([, words]) => words.includes(name))) return undefined;
  const near = fitting.find(([, words]) => keys.length > 1 || didYouMean(name, words));
  return near && outsideEnum(`:${near[0]}`, name, near[1]);
}
