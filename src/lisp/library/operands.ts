import { raise, wrongType } from "../errors.ts";
import { allocate } from "../machine.ts";
import { Decimal } from "../values/decimal.ts";
import { isInteger, toNumber } from "../values/numbers.ts";
import { Quotient } from "../values/quotient.ts";
import { Char, type Value } from "../values/types.ts";

/** A string that is about to be read through, which is paid for here. */
export function scanned(value: Value): string {
  const text = asString(value);
  allocate(0, text.length * 2 + 32);
  return text;
}

export const asString = (value: Value): string =>
  typeof value === "string"
    ? value
    : wrongType("a string", value, "Convert it with (str x), or a keyword with (name k).");

/** Something to search for: a string or a character. */
export const asNeedle = (value: Value): string => (value instanceof Char ? value.text : scanned(value));

/** A position or a count. As in Java interop, a fraction is dropped. */
export const asIndex = (value: Value): number => Math.trunc(toNumber(value)) || 0;

export const asInteger = (value: Value): bigint => (isInteger(value) ? BigInt(value) : wrongType("an integer", value));

/** The whole part of any number, or the code of a character. */
export function wholePart(value: Value): bigint {
  if (isInteger(value)) return BigInt(value);
  if (value instanceof Decimal) return value.big.toBigInt();
  if (value instanceof Quotient) return BigInt(value.numerator) / BigInt(value.denominator);
  if (value instanceof Char) return BigInt(value.text.charCodeAt(0));
  const number = toNumber(value);
  if (Math.abs(number) === Infinity) raise("IllegalArgumentException", `Value out of range for long: ${number}`);
  return BigInt(Math.trunc(number) || 0);
}

export function asInstance<T>(value: Value, type: abstract new (...args: never[]) => T, expected: string): T {
  return value instanceof type ? value : wrongType(expected, value);
}

/** Joins pieces of text, within the memory limit. */
export function joinText(parts: readonly string[], separator = ""): string {
  let length = separator.length * parts.length;
  for (const part of parts) length += part.length;
  allocate(length, length + parts.length * 32);
  return parts.join(separator);
}
