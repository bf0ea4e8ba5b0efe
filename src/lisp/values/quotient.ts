import { BoxedFloat, type Value } from "./types.ts";

const isSafe = Number.isSafeInteger as (value: unknown) => value is number;

/**
 * The float that dividing two integers gives, which remembers them. It prints, compares and leaves a program as that
 * float, but arithmetic with integers and other quotients stays exact, so `(int (* 100 (/ 29 100)))` is 29 and not 28.
 */
export class Quotient extends BoxedFloat {
  /** Safe integers, not always in lowest terms. The denominator is positive and does not divide the numerator. */
  readonly numerator: number;
  readonly denominator: number;

  constructor(numerator: number, denominator: number) {
    super(numerator / denominator);
    this.numerator = numerator;
    this.denominator = denominator;
  }

  get lowest(): Quotient {
    let [a, b] = [Math.abs(this.numerator), this.denominator];
    while (b !== 0) [a, b] = [b, a % b];
    return new Quotient(this.numerator / a, this.denominator / a);
  }
}

/** Undefined when either is too large to be exact, or the denominator is zero. */
export function over(numerator: number, denominator: number): Value | undefined {
  if (!isSafe(numerator) || !isSafe(denominator) || denominator === 0) return undefined;
  if (numerator % denominator === 0) return numerator / denominator + 0;
  return denominator > 0 ? new Quotient(numerator, denominator) : new Quotient(-numerator, -denominator);
}

/** An operation on `a/b` and `c/d`, given the products of their terms. */
export type OnFractions = (ad: number, cb: number, ac: number, bd: number) => Value | undefined;

type Rational = number | Quotient;

export const isRational = (value: Value): value is Rational => value instanceof Quotient || isSafe(value);

function crossed(operate: OnFractions, x: Rational, y: Rational): Value | undefined {
  const a = typeof x === "number" ? x : x.numerator;
  const b = typeof x === "number" ? 1 : x.denominator;
  const c = typeof y === "number" ? y : y.numerator;
  const d = typeof y === "number" ? 1 : y.denominator;
  return isSafe(a * d) && isSafe(c * b) ? operate(a * d, c * b, a * c, b * d) : undefined;
}

const lowest = (value: Rational): Rational => (typeof value === "number" ? value : value.lowest);

/** Undefined when the terms outgrow safe integers, and the result must be an ordinary float. */
export const onFractions = (operate: OnFractions, x: Rational, y: Rational): Value | undefined =>
  crossed(operate, x, y) ?? crossed(operate, lowest(x), lowest(y));
