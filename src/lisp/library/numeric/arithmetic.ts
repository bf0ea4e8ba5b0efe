import { narrowInteger } from "../../../data/data.ts";
import { define } from "../../builtin.ts";
import { raise, wrongType } from "../../errors.ts";
import { compare } from "../../values/compare.ts";
import { Decimal } from "../../values/decimal.ts";
import {
  add,
  compareNumbers,
  divide,
  float,
  isFloat,
  isInteger,
  isNumber,
  modulo,
  multiply,
  quotient,
  remainder,
  subtract,
  toDecimal,
  toNumber,
} from "../../values/numbers.ts";
import { Quotient } from "../../values/quotient.ts";
import { look, typeName, type Value } from "../../values/types.ts";
import { wholePart } from "../operands.ts";

type Binary<T> = (a: Value, b: Value) => T;

const folding =
  (operate: Binary<Value>, ofOne: (x: Value) => Value, ofNone: Value = null) =>
  (...values: Value[]): Value => {
    if (values.length === 2) return operate(values[0], values[1]);
    if (values.length < 2) return values.length === 0 ? ofNone : ofOne(values[0]);
    let result = values[0];
    for (let index = 1; index < values.length; index++) result = operate(result, values[index]);
    return result;
  };

/** Clojure's `(+ nil)` is nil, though no other type passes. */
const itself = (x: Value): Value => (x === null || isNumber(x) ? x : toNumber(x));

const isInexact = (x: Value): boolean => isFloat(x) && !(x instanceof Quotient);

export const negate = (x: Value): Value => (isInexact(x) ? float(-toNumber(x)) : subtract(0, x));

export const absolute = (x: Value): Value =>
  isInexact(x) ? float(Math.abs(toNumber(x))) : compareNumbers(x, 0) < 0 ? negate(x) : x;

const extreme =
  (sign: number): Binary<Value> =>
  (a, b) => {
    const lead = compareNumbers(a, b) * sign;
    return Number.isNaN(lead) ? lead : lead > 0 ? a : b;
  };
export const larger = extreme(1);
export const smaller = extreme(-1);

/** PTC-Lisp also orders two strings, keywords or dates. Unlike types stay an error, and so does nil. */
function order(a: Value, b: Value): number {
  const alike = !isNumber(a) && a !== null && typeName(a) === typeName(b);
  return alike ? compare(a, b) : compareNumbers(a, b);
}

function ordering(name: string, doc: string, holds: (sign: number) => boolean, relate = order) {
  return define(name, "[x & xs]", doc, (...values: Value[]) => {
    for (let index = 1; index < values.length; index++) {
      if (!holds(relate(values[index - 1], values[index]))) return false;
    }
    return true;
  });
}

const fitsLong = (x: Value): x is number | bigint =>
  isInteger(x) && (typeof x === "number" || BigInt.asIntN(64, x) === x);

const leaves =
  (rest: number) =>
  (x: Value): boolean =>
    typeof x === "number" ? Math.abs(x % 2) === rest : compareNumbers(modulo(x, 2), rest) === 0;

const test = (name: string, what: string, holds: (x: Value) => boolean, aliases?: string[]) =>
  define(name, "[x]", `Whether x is ${what}.`, (x: Value) => holds(look(x)), { aliases });

function narrowing(name: string, bits: number, ...aliases: string[]) {
  const bound = 2 ** (bits - 1);
  return define(
    name,
    "[x]",
    `The whole part of a number, or a character's code, within ${bits} bits.`,
    (x: Value) => {
      if (typeof x === "number" && Math.abs(x) < Math.min(bound, 2 ** 53)) return Math.trunc(x) + 0;
      const whole = wholePart(x);
      if (BigInt.asIntN(bits, whole) === whole) return narrowInteger(whole);
      return raise("IllegalArgumentException", `Value out of range for ${name}: ${toNumber(x)}`);
    },
    { aliases },
  );
}

/** The double that prints as this single-precision float does. */
export function toSingle(value: number): number {
  const single = Math.fround(value);
  for (let digits = 1; digits < 10 && Number.isFinite(single); digits++) {
    const shortest = Number(single.toPrecision(digits));
    if (Math.fround(shortest) === single) return shortest;
  }
  return single;
}

/** Clojure rounds a ratio to 16 digits on its way to a double, which shows when it is printed. */
function toDouble(x: Value): Value {
  if (!(x instanceof Quotient)) return float(toNumber(x));
  const places = Math.max(0, 15 - Math.floor(Math.log10(Math.abs(x.value))));
  if (!Number.isFinite(places)) return float(x.value);
  const doubled =
    (BigInt(absolute(x.numerator) as number | bigint) * 2n * 10n ** BigInt(places)) / BigInt(x.denominator);
  return float(Math.sign(x.value) * Number(`${(doubled + 1n) / 2n}e-${places}`));
}

function rationalize(x: Value): Value {
  if (isInteger(x) || x instanceof Quotient) return x;
  const big = toDecimal(x).big.stripTrailingZeros();
  if (big.scale() <= 0) return narrowInteger(big.toBigInt());
  return divide(narrowInteger(big.unscaledValue()), narrowInteger(10n ** BigInt(big.scale())));
}

export const arithmetic = [
  define("+", "[& xs]", "The sum. Integers never overflow.", folding(add, itself, 0), { aliases: ["+'"] }),
  define("-", "[x & xs]", "The difference, or the negation of one number.", folding(subtract, negate), {
    aliases: ["-'"],
  }),
  define("*", "[& xs]", "The product.", folding(multiply, itself, 1), { aliases: ["*'"] }),
  define(
    "/",
    "[x & xs]",
    "The quotient. Integers that do not divide give a float, which stays exact among integers.",
    folding(divide, (x) => divide(1, x)),
  ),
  define("inc", "[x]", "One more.", (x: Value) => add(x, 1), { aliases: ["inc'", "unchecked-inc"] }),
  define("dec", "[x]", "One less.", (x: Value) => subtract(x, 1), { aliases: ["dec'", "unchecked-dec"] }),
  define("quot", "[x y]", "The quotient, rounded towards zero.", quotient),
  define("rem", "[x y]", "The remainder, with the sign of x.", remainder),
  define("mod", "[x y]", "The remainder, with the sign of y.", modulo, {
    aliases: ["Math/floorMod", "clojure.math/floor-mod"],
  }),
  define("abs", "[x]", "The absolute value.", absolute, { aliases: ["Math/abs"] }),
  define(
    "max",
    "[x & xs]",
    "The greatest number.",
    folding(larger, (x) => x),
  ),
  define(
    "min",
    "[x & xs]",
    "The least number.",
    folding(smaller, (x) => x),
  ),
  ordering("<", "Whether the numbers, strings or dates increase.", (sign) => sign < 0),
  ordering(">", "Whether the numbers, strings or dates decrease.", (sign) => sign > 0),
  ordering("<=", "Whether the numbers, strings or dates never decrease.", (sign) => sign <= 0),
  ordering(">=", "Whether the numbers, strings or dates never increase.", (sign) => sign >= 0),
  ordering("==", "Whether the numbers have one value, whatever their types.", (sign) => sign === 0, compareNumbers),
  test("number?", "a number", isNumber),
  test("integer?", "an integer", isInteger),
  test("int?", "an integer within 64 bits", fitsLong),
  test("pos-int?", "a positive integer", (x) => fitsLong(x) && x > 0),
  test("neg-int?", "a negative integer", (x) => fitsLong(x) && x < 0),
  test("nat-int?", "zero or a positive integer", (x) => fitsLong(x) && x >= 0),
  test("float?", "a float", isFloat, ["double?"]),
  test("decimal?", "an exact decimal, such as 1.5M", (x) => x instanceof Decimal),
  test("rational?", "an integer, a quotient of integers or an exact decimal", (x) => isNumber(x) && !isInexact(x)),
  test("ratio?", "a quotient of integers that do not divide", (x) => x instanceof Quotient),
  ...(["numerator", "denominator"] as const).map((term) =>
    define(term, "[x]", `The ${term} of a quotient of integers, in lowest terms.`, (x: Value) =>
      x instanceof Quotient
        ? x.lowest[term]
        : wrongType(
            "a quotient of integers, such as (/ 3 4)",
            x,
            "Test with ratio?, or convert a float with rationalize.",
          ),
    ),
  ),
  define("rationalize", "[x]", "The quotient of integers that a float or a decimal spells.", rationalize),
  test("zero?", "zero", (x) => compareNumbers(x, 0) === 0),
  test("pos?", "above zero", (x) => compareNumbers(x, 0) > 0),
  test("neg?", "below zero", (x) => compareNumbers(x, 0) < 0),
  test("even?", "an even whole number", leaves(0)),
  test("odd?", "an odd whole number", leaves(1)),
  test("NaN?", "not-a-number", (x) => Number.isNaN(toNumber(x)), ["Double/isNaN", "Float/isNaN"]),
  test("infinite?", "infinite", (x) => Math.abs(toNumber(x)) === Infinity, ["Double/isInfinite"]),
  test("Double/isFinite", "neither infinite nor NaN", (x) => Number.isFinite(toNumber(x))),
  narrowing("long", 64),
  narrowing("int", 32, "Math/toIntExact"),
  narrowing("short", 16),
  narrowing("byte", 8),
  define("double", "[x]", "The number as a float.", toDouble),
  define("float", "[x]", "The number as a float of about seven digits.", (x: Value) => float(toSingle(toNumber(x)))),
  define("num", "[x]", "The number itself.", itself),
];
