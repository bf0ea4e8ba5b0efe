import type { BigDecimal, MathContext, RoundingMode } from "bigdecimal.js";
import { constant, define } from "../../builtin.ts";
import { raise, wrongType } from "../../errors.ts";
import { spend } from "../../machine.ts";
import { immediately } from "../../suspension.ts";
import { allocateDigits, Decimal, decimals, exactly, precision } from "../../values/decimal.ts";
import {
  add,
  allocateInteger,
  bitLength,
  compareNumbers,
  float,
  integer,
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
import { type Fn, Opaque, type Value } from "../../values/types.ts";
import { Setting, settings } from "../java/constants.ts";
import { type Method, methodsOf } from "../java/methods.ts";
import { asIndex, asInstance, asInteger, wholePart } from "../operands.ts";
import { absolute, larger, negate, smaller, toSingle } from "./arithmetic.ts";
import { saturate } from "./math.ts";
import { inRadix } from "./parsing.ts";

/** In the order of Java's codes for them. */
const MODES = ["UP", "DOWN", "CEILING", "FLOOR", "HALF_UP", "HALF_DOWN", "HALF_EVEN", "UNNECESSARY"] as const;
export type Mode = (typeof MODES)[number];

export function asMode(value: Value): Mode {
  const mode = MODES.find((name, code) => value === code || name === (value instanceof Setting ? value.name : value));
  return mode ?? wrongType("a rounding mode, such as RoundingMode/HALF_UP", value);
}

const rounding = (value: Value): RoundingMode => decimals().RoundingMode[asMode(value)];

function digits(value: Value): number {
  allocateDigits(asIndex(value));
  return asIndex(value);
}

class Context extends Opaque {
  readonly typeName = "MathContext";
  readonly context: MathContext;

  constructor(significant: Value, mode: Value = "HALF_UP") {
    super();
    this.context = exactly(() => decimals().MC(digits(significant), rounding(mode)), "IllegalArgumentException");
  }

  toText(): string {
    return `precision=${this.context.precision} roundingMode=${MODES[this.context.roundingMode]}`;
  }

  override toSource(): string {
    return `(MathContext. ${this.context.precision} RoundingMode/${MODES[this.context.roundingMode]})`;
  }
}

const contextOf = (value?: Value): MathContext | undefined =>
  value === undefined ? value : asInstance(value, Context, "a MathContext").context;
const bigdec = (x: Value): Decimal => (typeof x === "string" ? Decimal.parse(x) : toDecimal(x));
const computed = (compute: () => BigDecimal): Decimal => new Decimal(exactly(compute));

/** Every binary digit of a float, which is what Java's constructor keeps. */
export function exactDecimal(x: Value): Decimal {
  if (!isFloat(x) || !Number.isFinite(toNumber(x))) return bigdec(x);
  let [scaled, places] = [toNumber(x), 0];
  for (; !Number.isInteger(scaled); places++) scaled *= 2;
  return Decimal.parse(`${BigInt(scaled) * 5n ** BigInt(places)}e-${places}`);
}

export const withScale = ({ big }: Decimal, scale: Value, mode: Value = "UNNECESSARY"): Decimal =>
  computed(() => big.setScale(digits(scale), rounding(mode)));

function divideDecimal({ big }: Decimal, by: Value, how?: Value, mode?: Value): Decimal {
  const divisor = toDecimal(by).big;
  if (how === undefined) return computed(() => big.divide(divisor));
  if (how instanceof Context) return computed(() => big.divideWithMathContext(divisor, how.context));
  return computed(() => big.divide(divisor, mode === undefined ? big.scale() : digits(how), rounding(mode ?? how)));
}

const binary = (name: "add" | "subtract" | "multiply" | "remainder" | "divideToIntegralValue"): Method<Decimal> => [
  [1, 2],
  ({ big }, other, context) => computed(() => big[name](toDecimal(other).big, contextOf(context))),
];

export const decimalMethods = methodsOf<Decimal>("a decimal", (value) => value instanceof Decimal, {
  add: binary("add"),
  subtract: binary("subtract"),
  multiply: binary("multiply"),
  remainder: binary("remainder"),
  divideToIntegralValue: binary("divideToIntegralValue"),
  divide: [[1, 3], divideDecimal],
  setScale: [[1, 2], withScale],
  round: [1, ({ big }, context) => computed(() => big.round(contextOf(context) as MathContext))],
  sqrt: [1, ({ big }, context) => computed(() => big.sqrt(contextOf(context) as MathContext))],
  pow: [
    [1, 2],
    ({ big }, n, context) => {
      allocateDigits(context === undefined ? big.precision() * asIndex(n) : asIndex(n));
      return computed(() => big.pow(asIndex(n), contextOf(context)));
    },
  ],
  movePointLeft: [1, ({ big }, n) => computed(() => big.movePointLeft(digits(n)))],
  movePointRight: [1, ({ big }, n) => computed(() => big.movePointRight(digits(n)))],
  stripTrailingZeros: [0, ({ big }) => computed(() => big.stripTrailingZeros())],
  scale: [0, ({ big }) => big.scale()],
  precision: [0, ({ big }) => big.precision()],
  unscaledValue: [0, ({ big }) => integer(big.unscaledValue())],
  toPlainString: [0, ({ big }) => big.toPlainString()],
  equals: [1, ({ big }, other) => other instanceof Decimal && big.equals(other.big)],
});

function gcd(x: Value, y: Value): Value {
  let [a, b] = [asInteger(x), asInteger(y)];
  for (; b !== 0n; [a, b] = [b, a % b]) spend(bitLength(b) / 8);
  return absolute(integer(a));
}

const narrowed = (bits: number): Method<Value> => [
  0,
  (x) => (isFloat(x) ? saturate(toNumber(x), bits) : integer(BigInt.asIntN(bits, wholePart(x)))),
];
const exactWhole: Method<Value> = [0, (x) => integer(wholePart(withScale(toDecimal(x), 0)))];

export const numberMethods = methodsOf<Value>("a number", isNumber, {
  doubleValue: [0, (x) => float(toNumber(x))],
  floatValue: [0, (x) => float(toSingle(toNumber(x)))],
  longValue: narrowed(64),
  intValue: narrowed(32),
  longValueExact: exactWhole,
  intValueExact: exactWhole,
  toBigInteger: [0, (x) => integer(wholePart(x))],
  isNaN: [0, (x) => Number.isNaN(toNumber(x))],
  isInfinite: [0, (x) => Math.abs(toNumber(x)) === Infinity],
  signum: [0, (x) => compareNumbers(x, 0)],
  abs: [0, absolute],
  negate: [0, negate],
  max: [1, larger],
  min: [1, smaller],
});

export const integerMethods = methodsOf<Value>("an integer", isInteger, {
  add: [1, add],
  subtract: [1, subtract],
  multiply: [1, multiply],
  divide: [1, quotient],
  remainder: [1, remainder],
  mod: [1, modulo],
  gcd: [1, gcd],
  toString: [[0, 1], inRadix] as Method<Value>,
  pow: [
    1,
    (x, n) => {
      if (asIndex(n) < 0) raise("ArithmeticException", "Negative exponent");
      allocateInteger(inRadix(x, 2).length * asIndex(n));
      return integer(asInteger(x) ** asInteger(n));
    },
  ],
});

export const withPrecision = define(
  "internal/with-precision",
  "[digits mode f]",
  "The body of a with-precision.",
  (significant: Value, mode: Value, f: Fn) => {
    const outer = precision.context;
    precision.context = new Context(significant, mode).context;
    try {
      return immediately(f(), "inside with-precision");
    } finally {
      precision.context = outer;
    }
  },
);

export const decimalFunctions = [
  define("bigdec", "[x]", "An exact decimal, for money, from a number or a string. 1.50M is one too.", bigdec, {
    stable: true,
  }),
  define("BigDecimal/valueOf", "[x] [unscaled scale]", "An exact decimal.", (x: Value, scale?: Value) =>
    scale === undefined ? bigdec(x) : Decimal.parse(`${asInteger(x)}e${-digits(scale)}`),
  ),
  define(
    "BigDecimal.",
    "[x] [x context]",
    "Like bigdec, but a float keeps every binary digit.",
    (x: Value, context?: Value) => computed(() => exactDecimal(x).big.plus(contextOf(context))),
  ),
  define(
    "MathContext.",
    "[digits] [digits mode]",
    "A precision and a rounding mode.",
    (significant: Value, mode?: Value) => new Context(significant, mode),
  ),
  ...Object.entries({ DECIMAL32: 7, DECIMAL64: 16, DECIMAL128: 34 }).map(([name, significant]) =>
    constant(
      `MathContext/${name}`,
      `${significant} digits, halves to even.`,
      () => new Context(significant, "HALF_EVEN"),
    ),
  ),
  ...Object.entries({ ZERO: 0, ONE: 1, TEN: 10 }).map(([name, value]) =>
    constant(`BigDecimal/${name}`, `${value}M.`, () => bigdec(value)),
  ),
  ...settings("RoundingMode", "A way to round, for .setScale and .divide.", MODES),
  ...MODES.map((name, code) => constant(`BigDecimal/ROUND_${name}`, `The same as RoundingMode/${name}.`, () => code)),
];
