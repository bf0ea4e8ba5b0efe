import { isFloat, toNumber } from "../values/numbers.ts";
import { Quotient } from "../values/quotient.ts";
import type { Value } from "../values/types.ts";

/** Sums and products of amounts stray by less than this part of their value, and nobody means so small a gap. */
const HAIR = 1e-12;

/** Whether it is a short decimal but for an error in its last digits, as 24.599999999999998 is. */
export function isNoise(number: number): boolean {
  const short = Number(number.toPrecision(8));
  return short !== number && Math.abs(short - number) <= HAIR * Math.abs(number) * 0.1;
}

/** Says why it is a slip that a float was rounded to `whole`, if it was a hair from the integer on its other side. */
export function cutShort(value: Value, whole: number): string | undefined {
  if (!isFloat(value) || value instanceof Quotient) return undefined;
  const number = toNumber(value);
  const nearest = Math.round(number);
  const gap = Math.abs(number - nearest);
  if (nearest === whole || gap === 0 || !(gap <= Math.min(1e-4, HAIR * Math.abs(number)))) return undefined;
  return `The float ${number} was made ${whole}, though it is ${nearest} but for a rounding error. Use Math/round, or exact decimals such as 19.99M.`;
}

const AMOUNT = /^\s*[-+(]?\s*(?:\p{Sc}|[A-Z]{3})?\s*-?\d[\d.,' \u00a0]{0,30}(?:\p{Sc}|[A-Z]{3}|%)?\)?\s*$/u;

/** Whether a person would read the text as a number. */
export const isAmount = (text: string): boolean => text.length <= 40 && AMOUNT.test(text);

/** What is the same in an amount before and after it is cleaned for parsing. */
export const digitsOf = (text: string): string => text.replace(/\D/g, "");
