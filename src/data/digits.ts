import type { Data } from "./data.ts";

/** A float holds any decimal of this many significant digits. With more, its last digits may be noise. */
export const EXACT_DIGITS = 15;

const DIGITS = /^[-+]?\d{1,200}(?:\.\d{1,200})?$/;

export const significantDigits = (text: string): string => text.replace(/[eE].*|\D/g, "").replace(/^0+|0+$/g, "");

export const isNoisy = (number: number): boolean =>
  !Number.isSafeInteger(number) && significantDigits(String(number)).length > EXACT_DIGITS;

function withoutExponent(number: number): string {
  const [, sign, first, rest = "", power] = /^(-?)(\d)(?:\.(\d+))?e(.+)$/.exec(String(number)) ?? [];
  if (!power) return String(number);
  const exponent = Number(power);
  return sign + (exponent > 0 ? first + rest.padEnd(exponent, "0") : `0.${"0".repeat(-exponent - 1)}${first}${rest}`);
}

/** A number, or a string of digits, as the text of a decimal: no exponent, plus or leading zero. */
export function decimalDigits(value: Data): string | undefined {
  if (typeof value === "object" || typeof value === "boolean") return undefined;
  const text = typeof value === "number" ? withoutExponent(value) : String(value);
  return DIGITS.test(text) ? text.replace(/^\+|^-(?=[0.]+$)/, "").replace(/^(-?)0+(?=\d)/, "$1") : undefined;
}

/** The one spelling of a decimal that has at least this many places, and no other trailing zero. */
export function withPlaces(digits: string, places: number): string {
  const [whole, fraction = ""] = digits.split(".");
  const kept = fraction.replace(/0+$/, "").padEnd(places, "0");
  return kept ? `${whole}.${kept}` : whole;
}
