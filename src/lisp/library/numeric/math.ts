import { narrowInteger } from "../../../data/data.ts";
import { constant, define } from "../../builtin.ts";
import { raise } from "../../errors.ts";
import { add, divide, float, isInteger, modulo, multiply, subtract, toNumber } from "../../values/numbers.ts";
import type { Value } from "../../values/types.ts";
import { asInteger, wholePart } from "../operands.ts";
import { larger, smaller } from "./arithmetic.ts";

const kebab = (name: string): string => name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
const alsoInClojure = (name: string, ...more: string[]) => ({ aliases: [`clojure.math/${kebab(name)}`, ...more] });

function roundHalfEven(x: number): number {
  const nearest = Math.round(x);
  return nearest - x === 0.5 && nearest % 2 !== 0 ? nearest - 1 : nearest;
}

/** Java's cast of a double to a narrower integer, which stops at the ends of the range. */
export function saturate(x: number, bits: number): number | bigint {
  const bound = 2 ** (bits - 1);
  if (Math.abs(x) >= bound) return narrowInteger(x < 0 ? -BigInt(bound) : BigInt(bound) - 1n);
  return Math.abs(x) < 2 ** 53 ? Math.trunc(x) + 0 : BigInt(x || 0) || 0;
}

/** V8 misses some exact powers by a last digit, such as 10 to the 308th or the -5th. */
function power(base: number, exponent: number): number {
  if (base === 10 && Number.isSafeInteger(exponent)) return Number(`1e${exponent}`);
  const isExact = Number.isSafeInteger(base) && Number.isInteger(exponent) && exponent >= 0 && exponent <= 64;
  return isExact ? Number(BigInt(base) ** BigInt(exponent)) : base ** exponent;
}

const FLOAT_FUNCTIONS: [name: string, doc: string, compute: (x: number, y: number) => number, ...bare: string[]][] = [
  ["sqrt", "The square root.", Math.sqrt, "sqrt"],
  ["cbrt", "The cube root.", Math.cbrt],
  ["pow", "x to the power y, as a float.", power, "pow"],
  ["exp", "e to the power x.", Math.exp],
  ["expm1", "e to the power x, less one.", Math.expm1],
  ["log", "The natural logarithm.", Math.log],
  ["log10", "The logarithm to base 10.", Math.log10],
  ["log1p", "The natural logarithm of 1 + x.", Math.log1p],
  ["floor", "Rounds down, to a float.", Math.floor],
  ["ceil", "Rounds up, to a float.", Math.ceil],
  ["rint", "Rounds to the nearest whole float, and a half to even.", roundHalfEven],
  ["signum", "-1.0, 0.0 or 1.0, by the sign of x.", Math.sign],
  ["hypot", "The length of the vector (x, y).", Math.hypot],
  ["copySign", "x with the sign of y.", (x, y) => (y < 0 || Object.is(y, -0) ? -Math.abs(x) : Math.abs(x))],
  ["toRadians", "Degrees as radians.", (x) => x * (Math.PI / 180)],
  ["toDegrees", "Radians as degrees.", (x) => x * (180 / Math.PI)],
  ["atan2", "The angle of the point whose ordinate is x and abscissa y.", Math.atan2],
  ...(["sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh"] as const).map(
    (name): [string, string, (x: number) => number] => [name, `The ${name} function, in radians.`, Math[name]],
  ),
];

/** Java's overloads widen an integer that is paired with a float. */
const widening = (choose: (a: Value, b: Value) => Value) => (a: Value, b: Value) =>
  isInteger(a) && isInteger(b) ? choose(a, b) : float(toNumber(choose(a, b)));

function toWhole(name: string, doc: string, round: (x: number) => number) {
  return define(name, "[x]", doc, (x: Value) => {
    if (isInteger(x)) return x;
    const rounded = round(toNumber(x));
    return Number.isFinite(rounded) ? narrowInteger(BigInt(rounded)) : rounded;
  });
}

const long = (value: bigint): Value => narrowInteger(BigInt.asIntN(64, value));

const within64Bits = (operate: (a: Value, b: Value) => Value) => (a: Value, b: Value) => {
  const result = operate(a, b);
  return typeof result === "bigint" && long(result) !== result ? raise("ArithmeticException", "long overflow") : result;
};

const bitwise = (name: string, doc: string, operate: (a: bigint, b: bigint) => bigint, usage = "[x y & more]") =>
  define(name, usage, doc, (...values: Value[]) => long(values.map(asInteger).reduce(operate)));

const atBit = (name: string, doc: string, operate: (x: bigint, n: bigint) => bigint) =>
  bitwise(name, doc, (x, n) => operate(x, n & 63n), "[x n]");

export const math = [
  ...FLOAT_FUNCTIONS.map(([name, doc, compute, ...bare]) =>
    define(
      `Math/${name}`,
      compute.length === 2 ? "[x y]" : "[x]",
      doc,
      (x: Value, y: Value = 0) => float(compute(toNumber(x), toNumber(y))),
      alsoInClojure(name, ...bare),
    ),
  ),
  define(
    "Math/round",
    "[x]",
    "The nearest integer; a half rounds up.",
    (x: Value) => (isInteger(x) ? x : saturate(Math.round(toNumber(x)), 64)),
    alsoInClojure("round"),
  ),
  define(
    "Math/floorDiv",
    "[x y]",
    "The quotient, rounded down.",
    (x: Value, y: Value) => divide(subtract(x, modulo(x, y)), y),
    alsoInClojure("floorDiv"),
  ),
  define("Math/max", "[x y]", "The greater number.", widening(larger), {
    aliases: ["Long/max", "Integer/max", "Double/max"],
  }),
  define("Math/min", "[x y]", "The lesser number.", widening(smaller), {
    aliases: ["Long/min", "Integer/min", "Double/min"],
  }),
  define(
    "Math/addExact",
    "[x y]",
    "The sum, if it fits in 64 bits.",
    within64Bits(add),
    alsoInClojure("addExact", "Long/sum", "Integer/sum"),
  ),
  define(
    "Math/subtractExact",
    "[x y]",
    "The difference, if it fits in 64 bits.",
    within64Bits(subtract),
    alsoInClojure("subtractExact"),
  ),
  define(
    "Math/multiplyExact",
    "[x y]",
    "The product, if it fits in 64 bits.",
    within64Bits(multiply),
    alsoInClojure("multiplyExact"),
  ),
  constant("Math/PI", "The ratio of a circle's circumference to its diameter.", () => Math.PI, {
    aliases: ["clojure.math/PI"],
  }),
  constant("Math/E", "The base of natural logarithms.", () => Math.E, { aliases: ["clojure.math/E"] }),
  toWhole("floor", "Rounds down, to an integer.", Math.floor),
  toWhole("ceil", "Rounds up, to an integer.", Math.ceil),
  toWhole("round", "The nearest integer; a half rounds away from zero.", (x) => Math.sign(x) * Math.round(Math.abs(x))),
  toWhole("trunc", "Rounds towards zero, to an integer.", Math.trunc),
  bitwise("bit-and", "Bitwise and, on 64 bits.", (a, b) => a & b),
  bitwise("bit-or", "Bitwise or.", (a, b) => a | b),
  bitwise("bit-xor", "Bitwise exclusive or.", (a, b) => a ^ b),
  bitwise("bit-and-not", "The bits of x that are in none of the others.", (a, b) => a & ~b),
  bitwise("unchecked-add", "The sum, wrapped to 64 bits.", (a, b) => a + b, "[x y]"),
  bitwise("unchecked-subtract", "The difference, wrapped to 64 bits.", (a, b) => a - b, "[x y]"),
  bitwise("unchecked-multiply", "The product, wrapped to 64 bits.", (a, b) => a * b, "[x y]"),
  ...Object.entries({ add, subtract, multiply }).map(([name, operate]) =>
    define(`unchecked-${name}-int`, "[x y]", "The result, wrapped to 32 bits.", (x: Value, y: Value) =>
      Number(BigInt.asIntN(32, asInteger(operate(x, y)))),
    ),
  ),
  define("unchecked-long", "[x]", "The low 64 bits.", (x: Value) => long(wholePart(x))),
  define("unchecked-int", "[x]", "The low 32 bits.", (x: Value) => Number(BigInt.asIntN(32, wholePart(x)))),
  define("bit-not", "[x]", "Every bit flipped.", (x: Value) => long(~asInteger(x))),
  define(
    "bit-test",
    "[x n]",
    "Whether bit n is set.",
    (x: Value, n: Value) => ((asInteger(x) >> (asInteger(n) & 63n)) & 1n) === 1n,
  ),
  atBit("bit-set", "x with bit n set.", (x, n) => x | (1n << n)),
  atBit("bit-clear", "x with bit n cleared.", (x, n) => x & ~(1n << n)),
  atBit("bit-flip", "x with bit n flipped.", (x, n) => x ^ (1n << n)),
  atBit("bit-shift-left", "Shifts left by n bits.", (x, n) => x << n),
  atBit("bit-shift-right", "Shifts right by n bits, keeping the sign.", (x, n) => x >> n),
  atBit(
    "unsigned-bit-shift-right",
    "Shifts right by n bits, filling with zeros.",
    (x, n) => BigInt.asUintN(64, x) >> n,
  ),
];
