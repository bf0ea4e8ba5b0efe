import { digitsOf, type Mark, splitAmount } from "../../../data/amounts.ts";
import { narrowInteger } from "../../../data/data.ts";
import { constant, define } from "../../builtin.ts";
import { raise } from "../../errors.ts";
import { Decimal } from "../../values/decimal.ts";
import {
  allocateInteger,
  compareNumbers,
  float,
  integer,
  isNumber,
  toDecimal,
  toNumber,
} from "../../values/numbers.ts";
import { toText } from "../../values/print.ts";
import { toArray } from "../../values/sequence.ts";
import type { Value } from "../../values/types.ts";
import { asIndex, asInteger, scanned, wholePart } from "../operands.ts";
import { asLocale, marksOf } from "../text/locales.ts";
import { toSingle } from "./arithmetic.ts";

const FLOAT = /^[+-]?(?:NaN|Infinity|(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?[fFdD]?)$/;

/** Negative unless the text is one to nine digits. */
function shortNatural(text: string): number {
  let value = 0;
  if (text.length === 0 || text.length > 9) return -1;
  for (let index = 0; index < text.length; index++) {
    const digit = text.charCodeAt(index) - 48;
    if (digit < 0 || digit > 9) return -1;
    value = value * 10 + digit;
  }
  return value;
}

/** Null unless the whole text is an integer that fits in `bits`. */
export function parseInteger(text: string, bits = 64, radix = 10): number | bigint | null {
  let value = 0n;
  if (radix === 10) {
    const short = bits >= 32 ? shortNatural(text) : -1;
    if (short >= 0) return short;
    if (!/^[+-]?\d+$/.test(text)) return null;
    if (text.length < 10 && bits >= 32) return Number(text) + 0;
    if (bits === Infinity) allocateInteger(text.length * 4);
    else if (text.replace(/^[+-]?0*/, "").length > 19) return null;
    value = BigInt(text);
  } else {
    if (!/^[+-]?[\da-z]+$/i.test(text)) return null;
    for (const character of text.replace(/^[+-]/, "")) {
      const digit = Number.parseInt(character, radix);
      if (Number.isNaN(digit)) return null;
      value = BigInt(integer(value * BigInt(radix) + BigInt(digit)));
    }
    if (text[0] === "-") value = -value;
  }
  return bits === Infinity || BigInt.asIntN(bits, value) === value ? narrowInteger(value) : null;
}

function parseFloatText(text: string): Value {
  const trimmed = text.trim();
  return FLOAT.test(trimmed) ? float(Number.parseFloat(trimmed)) : null;
}

function parseAmount(s: Value, locale?: Value): Value {
  if (s === null || isNumber(s)) return s === null ? null : toDecimal(s);
  const amount = splitAmount(scanned(s).trim());
  const marks: Mark[] =
    locale === undefined ? ["point", "comma"] : [marksOf(asLocale(locale)).decimal === "," ? "comma" : "point"];
  const readings = [...new Set(marks.flatMap((mark) => (amount && digitsOf(amount, mark)) ?? []))];
  if (readings.length < 2) return readings.length === 0 ? null : Decimal.parse(readings[0]);
  const hint = "Give its locale, as in (parse-amount s Locale/US) or Locale/GERMANY.";
  return raise("NumberFormatException", `${s} could be ${readings.join(" or ")}.`, hint);
}

function notANumber(text: Value): never {
  const message = text === null ? "Cannot parse null string" : `For input string: "${toText(text).slice(0, 200)}"`;
  return raise("NumberFormatException", message, "parse-long and parse-double give nil instead of throwing.");
}

const strictInteger =
  (bits: number) =>
  (x: Value, radix: Value = 10) => {
    if (x !== null && typeof x !== "string") return integer(wholePart(x));
    return (x === null ? null : parseInteger(scanned(x), bits, asIndex(radix))) ?? notANumber(x);
  };

function newInteger(first: Value, second?: Value): Value {
  if (typeof first === "string" || first === null) return strictInteger(Infinity)(first, second);
  if (second === undefined && isNumber(first)) return integer(wholePart(first));
  const bytes = toArray(second ?? first);
  allocateInteger(bytes.length * 8);
  const magnitude = BigInt(`0x0${Buffer.from(bytes.map(asIndex)).toString("hex")}`);
  return integer(second === undefined ? BigInt.asIntN(bytes.length * 8, magnitude) : asInteger(first) * magnitude);
}

const strictFloat = (x: Value): Value =>
  typeof x === "string"
    ? (parseFloatText(scanned(x)) ?? (x.trim() ? notANumber(x) : raise("NumberFormatException", "empty String")))
    : float(toNumber(x));

export function inRadix(x: Value, radix: Value = 10): string {
  if (radix === 10 && Number.isSafeInteger(x)) return String(x);
  const base = asIndex(radix);
  return BigInt(integer(asInteger(x))).toString(base >= 2 && base <= 36 ? base : 10);
}

function integerClass(name: string, parser: string, bits: number) {
  const unsigned = (x: Value): bigint => BigInt.asUintN(bits, asInteger(x));
  const highest = 2n ** BigInt(bits - 1) - 1n;
  return [
    define(
      `${name}/${parser}`,
      "[s] [s radix]",
      `Parses an integer of ${bits} bits, or throws NumberFormatException.`,
      strictInteger(bits),
      { aliases: [`${name}/valueOf`, `${name}.`] },
    ),
    define(`${name}/toString`, "[n] [n radix]", "The integer's digits.", inRadix),
    ...Object.entries({ Binary: 2, Octal: 8, Hex: 16 }).map(([base, radix]) =>
      define(`${name}/to${base}String`, "[n]", `The bits in base ${radix}.`, (x: Value) => unsigned(x).toString(radix)),
    ),
    define(
      `${name}/bitCount`,
      "[n]",
      "How many bits are set.",
      (x: Value) => unsigned(x).toString(2).replaceAll("0", "").length,
    ),
    constant(`${name}/MAX_VALUE`, `The greatest integer of ${bits} bits.`, () => narrowInteger(highest)),
    constant(`${name}/MIN_VALUE`, `The least integer of ${bits} bits.`, () => narrowInteger(-highest - 1n)),
  ];
}

export const parsing = [
  define(
    "parse-long",
    "[s]",
    "The integer that the whole string spells, or nil.",
    (s: Value) => parseInteger(scanned(s)),
    { aliases: ["parse-int"] },
  ),
  define("parse-double", "[s]", "The float that the whole string spells, or nil.", (s: Value) =>
    s instanceof Decimal ? float(toNumber(s)) : parseFloatText(scanned(s)),
  ),
  define(
    "parse-amount",
    "[s] [s locale]",
    'The exact decimal in text such as "$1,120.00", "50,00-" or "(3.00)", or nil. For "1,234" it needs a locale.',
    parseAmount,
  ),
  define("parse-boolean", "[s]", 'True for "true", false for "false", else nil.', (s: Value) =>
    scanned(s) === "true" ? true : s === "false" ? false : null,
  ),
  define("bigint", "[x] [s radix]", "An integer of any size, from a number or a string.", strictInteger(Infinity), {
    aliases: ["biginteger", "BigInteger/valueOf"],
  }),
  define(
    "BigInteger.",
    "[s] [s radix] [signum bytes]",
    "An integer from its digits, or from bytes such as a digest's.",
    newInteger,
  ),
  ...integerClass("Long", "parseLong", 64),
  ...integerClass("Integer", "parseInt", 32),

  constant("Float/MAX_VALUE", "The greatest single-precision float.", () => 3.4028235e38),
  define("Double/parseDouble", "[s]", "Parses a float, or throws NumberFormatException.", strictFloat, {
    aliases: ["Double/valueOf", "Double."],
  }),
  define(
    "Float/parseFloat",
    "[s]",
    "Parses a float of about seven digits.",
    (s: Value) => float(toSingle(toNumber(strictFloat(s)))),
    { aliases: ["Float/valueOf", "Float."] },
  ),
  define("Double/toString", "[x]", "The float's digits.", (x: Value) => toText(float(toNumber(x)))),
  define(
    "Long/compare",
    "[x y]",
    "-1, 0 or 1 as x is below, at or above y.",
    (x: Value, y: Value) => compareNumbers(x, y) || 0,
    { aliases: ["Integer/compare", "Double/compare"] },
  ),
  define("Long/signum", "[n]", "-1, 0 or 1, by the sign of n.", (x: Value) => compareNumbers(x, 0), {
    aliases: ["Integer/signum"],
  }),
  define(
    "Boolean/parseBoolean",
    "[s]",
    'Whether the string is "true", in any case.',
    (s: Value) => s === true || (s !== null && s !== false && /^true$/i.test(scanned(s))),
    { aliases: ["Boolean/valueOf", "Boolean."] },
  ),
  constant("Boolean/TRUE", "True.", () => true),
  constant("Boolean/FALSE", "False.", () => false),
  constant("Double/MAX_VALUE", "The greatest finite float.", () => Number.MAX_VALUE),
  constant("Double/MIN_VALUE", "The least float above zero.", () => Number.MIN_VALUE),
  constant("Double/POSITIVE_INFINITY", "##Inf.", () => Infinity, { aliases: ["POSITIVE_INFINITY"] }),
  constant("Double/NEGATIVE_INFINITY", "##-Inf.", () => -Infinity, { aliases: ["NEGATIVE_INFINITY"] }),
  constant("Double/NaN", "##NaN.", () => Number.NaN, { aliases: ["NaN"] }),
  ...Object.entries({ ZERO: 0, ONE: 1, TWO: 2, TEN: 10 }).map(([name, value]) =>
    constant(`BigInteger/${name}`, `${value}.`, () => value),
  ),
];
