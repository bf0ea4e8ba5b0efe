import { narrowInteger } from "../../data/data.ts";
import { raise, wrongType } from "../errors.ts";
import { allocate } from "../machine.ts";
import { type Value, WholeFloat } from "./types.ts";

const isSafe = Number.isSafeInteger as (value: unknown) => value is number;

export const isInteger = (value: Value): value is number | bigint => isSafe(value) || typeof value === "bigint";

export const isNumber = (value: Value): boolean =>
  typeof value === "number" || typeof value === "bigint" || value instanceof WholeFloat;

/** The float with this value. */
export const float = (value: number): Value => (isSafe(value) ? new WholeFloat(value) : value);

export function toNumber(value: Value): number {
  if (typeof value === "number") return value;
  if (value instanceof WholeFloat) return value.value;
  if (typeof value === "bigint") return Number(value);
  return wrongType(
    "a number",
    value,
    typeof value === "string" ? "Parse it with parse-long or parse-double." : undefined,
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

function arithmetic(onFloats: (a: number, b: number) => number, onIntegers: (a: bigint, b: bigint) => bigint) {
  return (a: Value, b: Value): Value => {
    if (!isInteger(a) || !isInteger(b)) return float(onFloats(toNumber(a), toNumber(b)));
    if (typeof a === "number" && typeof b === "number") {
      const result = onFloats(a, b);
      // Adding zero turns -0, which no integer is, into 0.
      if (isSafe(result)) return result + 0;
    }
    const [left, right] = [BigInt(a), BigInt(b)];
    allocateInteger(bitLength(left) + bitLength(right));
    return narrowInteger(onIntegers(left, right));
  };
}

export const add = arithmetic(
  (a, b) => a + b,
  (a, b) => a + b,
);
export const subtract = arithmetic(
  (a, b) => a - b,
  (a, b) => a - b,
);
export const multiply = arithmetic(
  (a, b) => a * b,
  (a, b) => a * b,
);

/** There are no ratios: integers that do not divide give a float. */
export function divide(a: Value, b: Value): Value {
  if (!isInteger(a) || !isInteger(b)) return float(toNumber(a) / toNumber(b));
  if (b === 0) return raise("ArithmeticException", "Divide by zero");
  if (typeof a === "number" && typeof b === "number") return a % b === 0 ? a / b + 0 : float(a / b);
  const [left, right] = [BigInt(a), BigInt(b)];
  return left % right === 0n ? narrowInteger(left / right) : float(Number(left) / Number(right));
}

/** Negative, zero or positive; NaN when either is NaN. */
export function compareNumbers(a: Value, b: Value): number {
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
