import { narrowInteger } from "../../data/data.ts";
import { machine, spend } from "../machine.ts";
import { BoxedFloat, type Value } from "./types.ts";

const isSafe = Number.isSafeInteger as (value: unknown) => value is number;

type Whole = number | bigint;

/** Past this many bits in a term, each step would take noticeable time, and the result is an ordinary float. */
const MOST_BITS = 8192;
const FLOAT_BITS = 64;

const bitsOf = (value: bigint): number => value.toString(16).length * 4;

function nearestFloat(numerator: Whole, denominator: Whole): number {
  if (typeof numerator === "number" && typeof denominator === "number") return numerator / denominator;
  const [a, b] = [BigInt(numerator), BigInt(denominator)];
  const shift = FLOAT_BITS + bitsOf(b) - bitsOf(a);
  return Number((a << BigInt(shift)) / b) * 2 ** -shift;
}

function gcd(x: bigint, y: bigint): bigint {
  let [a, b] = [x < 0n ? -x : x, y];
  for (; b !== 0n; [a, b] = [b, a % b]) spend(10);
  return a;
}

/**
 * The float that dividing two integers gives, which remembers them. It prints and leaves a program as that float, but
 * arithmetic with integers and other quotients stays exact, so `(int (* 100 (/ 29 100)))` is 29 and not 28.
 */
export class Quotient extends BoxedFloat {
  /** Not always in lowest terms. The denominator is positive and does not divide the numerator. */
  readonly numerator: Whole;
  readonly denominator: Whole;

  constructor(numerator: Whole, denominator: Whole) {
    super(nearestFloat(numerator, denominator));
    this.numerator = numerator;
    this.denominator = denominator;
  }

  get lowest(): Quotient {
    const [a, b] = termsOf(this);
    const common = gcd(a, b);
    return new Quotient(narrowInteger(a / common), narrowInteger(b / common));
  }
}

export type Rational = Whole | Quotient;

export const isRational = (value: Value): value is Rational =>
  value instanceof Quotient || isSafe(value) || typeof value === "bigint";

export const termsOf = (value: Rational): [numerator: bigint, denominator: bigint] =>
  value instanceof Quotient ? [BigInt(value.numerator), BigInt(value.denominator)] : [BigInt(value), 1n];

/** Undefined when either is too large to be exact, or the denominator is zero. */
export function over(numerator: number, denominator: number): Value | undefined {
  if (!isSafe(numerator) || !isSafe(denominator) || denominator === 0) return undefined;
  if (numerator % denominator === 0) return numerator / denominator + 0;
  return denominator > 0 ? new Quotient(numerator, denominator) : new Quotient(-numerator, -denominator);
}

/** As `over`, for terms of any size up to the limit. A turn of the first edition had no such quotients. */
export function overLarge(numerator: bigint, denominator: bigint): Value | undefined {
  if (denominator === 0n || machine.running.edition < 2) return undefined;
  if (Math.max(bitsOf(numerator), bitsOf(denominator)) > MOST_BITS) return undefined;
  const common = denominator < 0n ? -gcd(numerator, -denominator) : gcd(numerator, denominator);
  const [a, b] = [narrowInteger(numerator / common), narrowInteger(denominator / common)];
  return b === 1 ? a : new Quotient(a, b);
}

/** The terms of the result of an operation on `a/b` and `c/d`, given the products of theirs. */
export interface OnFractions {
  small(ad: number, cb: number, ac: number, bd: number): Value | undefined;
  large(ad: bigint, cb: bigint, ac: bigint, bd: bigint): [numerator: bigint, denominator: bigint] | undefined;
}

function crossed({ small }: OnFractions, x: Rational, y: Rational): Value | undefined {
  const a = Number(typeof x === "object" ? x.numerator : x);
  const b = typeof x === "object" ? Number(x.denominator) : 1;
  const c = Number(typeof y === "object" ? y.numerator : y);
  const d = typeof y === "object" ? Number(y.denominator) : 1;
  return isSafe(a * d) && isSafe(c * b) ? small(a * d, c * b, a * c, b * d) : undefined;
}

function crossedLarge({ large }: OnFractions, x: Rational, y: Rational): Value | undefined {
  const [[a, b], [c, d]] = [termsOf(x), termsOf(y)];
  const terms = large(a * d, c * b, a * c, b * d);
  return terms && overLarge(...terms);
}

const lowest = (value: Rational): Rational => (typeof value === "object" ? value.lowest : value);

/** Undefined when the terms outgrow their limit, and the result must be an ordinary float. */
export const onFractions = (operate: OnFractions, x: Rational, y: Rational): Value | undefined =>
  crossed(operate, x, y) ??
  (machine.running.edition < 2 ? crossed(operate, lowest(x), lowest(y)) : crossedLarge(operate, x, y));
