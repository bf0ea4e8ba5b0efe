import type { BigDecimal, MathContext } from "bigdecimal.js";
import { narrowInteger } from "../../data/data.ts";
import { raise, wrongType } from "../errors.ts";
import { allocate, machine } from "../machine.ts";
import { allocateDigits, Decimal, exactly, precision } from "./decimal.ts";
import { isRational, type OnFractions, onFractions, over, overLarge, Quotient, termsOf } from "./quotient.ts";
import { BoxedFloat, type Value } from "./types.ts";

const isSafe = Number.isSafeInteger as (value: unknown) => value is number;

export const isInteger = (value: Value): value is number | bigint => isSafe(value) || typeof value === "bigint";

export const isNumber = (value: Value): boolean =>
  typeof value === "number" || typeof value === "bigint" || value instanceof BoxedFloat || value instanceof Decimal;

export const isFloat = (value: Value): boolean =>
  (typeof value === "number" && !isSafe(value)) || value instanceof BoxedFloat;

/** The float with this value. */
export const float = (value: number): Value => (isSafe(value) ? new BoxedFloat(value) : value);

export function toNumber(value: Value): number {
  if (typeof value === "number") return value;
  if (value instanceof BoxedFloat) return value.value;
  if (typeof value === "bigint") return Number(value);
  if (value instanceof Decimal) return value.big.numberValue();
  return wrongType(
    "a number",
    value,
    typeof value === "string" ? "Parse it with parse-long or parse-double, or money with parse-amount." : undefined,
  );
}

/** One multiplication of integers this long already takes a noticeable, uninterruptible time. */
const MAX_INTEGER_BITS = 2 ** 22;
const SMALL = 2n ** 256n;

export function bitLength(value: bigint): number {
  return value < SMALL && value > -SMALL ? 256 : value.toString(16).length * 4;
}

export function allocateInteger(bits: number): void {
  allocate(bits > MAX_INTEGER_BITS ? Infinity : bits);
}

/** An integer result of any size, within the limit. */
export function integer(value: bigint): number | bigint {
  allocateInteger(bitLength(value));
  return narrowInteger(value);
}

/** A float becomes the decimal that it prints as. A quotient such as a third has none, unless a precision is set. */
export function toDecimal(value: Value): Decimal {
  if (value instanceof Decimal) return value;
  if (value instanceof Quotient && (precision.context || machine.running.edition > 1))
    return divide(toDecimal(value.numerator), value.denominator) as Decimal;
  if (typeof value === "bigint") allocateDigits(bitLength(value) * Math.log10(2));
  return Decimal.parse(isInteger(value) ? String(value) : floatText(toNumber(value)));
}

/** A float makes any calculation inexact; failing that, a decimal makes it decimal. */
const isExact = (value: Value): boolean => value instanceof Decimal || value instanceof Quotient || isInteger(value);
const areDecimals = (a: Value, b: Value): boolean =>
  a instanceof Decimal ? isExact(b) : b instanceof Decimal && isExact(a);

/** An integer or a float, and not a quotient. */
const isPlain = (value: Value): boolean => typeof value === "number" || value?.constructor === BoxedFloat;

interface Operation {
  floats(a: number, b: number): number;
  integers(a: bigint, b: bigint): Value;
  decimals(a: BigDecimal, b: BigDecimal, context: MathContext | undefined): BigDecimal;
  fractions: OnFractions;
  /** For safe integers, where `floats` would not do. A result that is not a safe integer is computed again. */
  small?(a: number, b: number): number;
  /** Which zero divisors are refused. */
  divides?: "exact" | "any";
}

function arithmetic({ floats, integers, decimals, fractions, small = floats, divides }: Operation) {
  return (a: Value, b: Value): Value => {
    if (isSafe(a) && isSafe(b)) {
      const result = small(a, b);
      // Adding zero turns -0, which no integer is, into 0.
      if (isSafe(result)) return result + 0;
    } else if (isPlain(a) && isPlain(b) && toNumber(b) !== 0) return float(floats(toNumber(a), toNumber(b)));
    else if ((a instanceof Quotient || b instanceof Quotient) && isRational(a) && isRational(b)) {
      const result = onFractions(fractions, a, b);
      if (result !== undefined) return result;
    }
    const inexact = !(isInteger(a) && isInteger(b)) && !areDecimals(a, b);
    if (
      divides &&
      (divides === "any" || !inexact || (a instanceof Quotient && b === 0)) &&
      compareNumbers(b, 0) === 0
    ) {
      return raise("ArithmeticException", "Divide by zero");
    }
    if (inexact) return float(floats(toNumber(a), toNumber(b)));
    if (!isInteger(a) || !isInteger(b)) {
      return new Decimal(exactly(() => decimals(toDecimal(a).big, toDecimal(b).big, precision.context)));
    }
    const [left, right] = [BigInt(a), BigInt(b)];
    allocateInteger(bitLength(left) + bitLength(right));
    const result = integers(left, right);
    return typeof result === "bigint" ? narrowInteger(result) : result;
  };
}

export const add = arithmetic({
  floats: (a, b) => a + b,
  integers: (a, b) => a + b,
  fractions: { small: (ad, cb, _, bd) => over(ad + cb, bd), large: (ad, cb, _, bd) => [ad + cb, bd] },
  decimals: (a, b, context) => a.add(b, context),
});

export const subtract = arithmetic({
  floats: (a, b) => a - b,
  integers: (a, b) => a - b,
  fractions: { small: (ad, cb, _, bd) => over(ad - cb, bd), large: (ad, cb, _, bd) => [ad - cb, bd] },
  decimals: (a, b, context) => a.subtract(b, context),
});

export const multiply = arithmetic({
  floats: (a, b) => a * b,
  integers: (a, b) => a * b,
  fractions: { small: (_ad, _cb, ac, bd) => over(ac, bd), large: (_ad, _cb, ac, bd) => [ac, bd] },
  decimals: (a, b, context) => a.multiply(b, context),
});

/** The nearest float, even where the integers themselves are beyond the range of floats. */
function ratio(a: bigint, b: bigint): number {
  const excess = BigInt(Math.max(0, Math.max(bitLength(a), bitLength(b)) - 1000));
  return Number(a >> excess) / Number(b >> excess);
}

const divideAny = arithmetic({
  floats: (a, b) => a / b,
  small: () => Number.NaN,
  fractions: { small: over, large: (ad, cb) => [ad, cb] },
  integers: (a, b) => (a % b === 0n ? a / b : (overLarge(a, b) ?? float(ratio(a, b)))),
  decimals: (a, b, context) => (context ? a.divideWithMathContext(b, context) : a.divide(b)),
  divides: "exact",
});

export const divide = (a: Value, b: Value): Value =>
  (isSafe(a) && isSafe(b) ? over(a, b) : undefined) ?? divideAny(a, b);

export const quotient = arithmetic({
  floats: (a, b) => Math.trunc(a / b) + 0,
  small: (a, b) => (a - (a % b)) / b,
  integers: (a, b) => a / b,
  fractions: { small: (ad, cb) => over(ad - (ad % cb), cb), large: (ad, cb) => (cb ? [ad / cb, 1n] : undefined) },
  decimals: (a, b, context) => a.divideToIntegralValue(b, context),
  divides: "any",
});

export const remainder = arithmetic({
  floats: (a, b) => a - Math.trunc(a / b) * b,
  small: (a, b) => a % b,
  integers: (a, b) => a % b,
  fractions: {
    small: (ad, cb, _, bd) => over(ad % cb, bd),
    large: (ad, cb, _, bd) => (cb ? [ad % cb, bd] : undefined),
  },
  decimals: (a, b, context) => a.remainder(b, context),
  divides: "any",
});

export function modulo(a: Value, b: Value): Value {
  const rest = remainder(a, b);
  return rest === 0 || compareNumbers(rest, 0) * compareNumbers(b, 0) >= 0 ? rest : add(rest, b);
}

function exactTerms(value: Value): [bigint, bigint] {
  if (isRational(value)) return termsOf(value);
  const { big } = value as Decimal;
  const power = 10n ** BigInt(Math.abs(big.scale()));
  return big.scale() < 0 ? [big.unscaledValue() * power, 1n] : [big.unscaledValue(), power];
}

/** Floats that are far enough apart settle it, which spares nearly every comparison its big integers. */
function compareExactly(x: Value, y: Value): number {
  const [left, right] = [toNumber(x), toNumber(y)];
  if (Math.abs(left - right) > Math.abs(left) * 1e-12) return Math.sign(left - right);
  const [[a, b], [c, d]] = [exactTerms(x), exactTerms(y)];
  return Number(a * d > c * b) - Number(a * d < c * b);
}

/** Negative, zero or positive; NaN when either is NaN. */
export function compareNumbers(a: Value, b: Value): number {
  if (typeof a === "number" && typeof b === "number") return a < b ? -1 : a > b ? 1 : a === b ? 0 : Number.NaN;
  if ((a instanceof Quotient || b instanceof Quotient) && isExact(a) && isExact(b) && machine.running.edition > 1)
    return compareExactly(a, b);
  if ((typeof a === "object" || typeof b === "object") && areDecimals(a, b)) {
    return toDecimal(a).big.compareTo(toDecimal(b).big);
  }
  const left = typeof a === "bigint" ? a : toNumber(a);
  const right = typeof b === "bigint" ? b : toNumber(b);
  if (left < right) return -1;
  if (left > right) return 1;
  return left >= right ? 0 : Number.NaN;
}

/** As Java prints a double. */
export function floatText(value: number): string {
  if (!Number.isFinite(value)) return String(value);
  if (value === 0) return Object.is(value, -0) ? "-0.0" : "0.0";
  const withPoint = (digits: string): string => (digits.includes(".") ? digits : `${digits}.0`);
  if (Math.abs(value) >= 1e-3 && Math.abs(value) < 1e7) return withPoint(String(value));
  const [digits, exponent] = value.toExponential().split("e");
  return `${withPoint(digits)}E${Number(exponent)}`;
}
