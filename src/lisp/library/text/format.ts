import { define } from "../../builtin.ts";
import { mention, raise } from "../../errors.ts";
import { allocate } from "../../machine.ts";
import { recent } from "../../recent.ts";
import { Decimal } from "../../values/decimal.ts";
import { compareNumbers, isFloat, isInteger, isNumber, toNumber } from "../../values/numbers.ts";
import { toText } from "../../values/print.ts";
import { toArray } from "../../values/sequence.ts";
import { Char, look, truthy, type Value } from "../../values/types.ts";
import { inRadix } from "../numeric/parsing.ts";
import { scanned } from "../operands.ts";
import { formatTimeField } from "../time/formatters.ts";
import { Locale, marksOf, withMarks } from "./locales.ts";

const SPECIFIER = /%(?:(\d+)\$)?([-#+ 0,(<]*)(\d+)?(?:\.(\d+))?([tT]?[\s\S]?)/g;

interface Specifier {
  flags: string;
  width: number;
  precision: number | undefined;
  conversion: string;
}

/** A magnitude as 0.`digits` times ten to the `point`. */
interface Digits {
  digits: string;
  point: number;
}

function refuse(problem: string, hint?: string): never {
  return raise("IllegalFormatException", problem, hint);
}

/** Java rounds the digits that a float prints with, and not its binary value: 1.005 gives 1.01. */
function digitsOf(value: Value): Digits {
  const text = value instanceof Decimal || typeof value === "bigint" ? toText(value) : String(toNumber(value));
  const [, whole, fraction = "", exponent = "0"] = /(\d+)(?:\.(\d+))?(?:e(.+))?/i.exec(text) as RegExpExecArray;
  const digits = (whole + fraction).replace(/^0+/, "");
  return { digits, point: digits ? digits.length - fraction.length + Number(exponent) : 1 };
}

function rounded({ digits, point }: Digits, kept: number): Digits {
  if (kept >= digits.length) return { digits, point };
  const head = digits.slice(0, Math.max(0, kept));
  if (kept < 0 || digits[kept] < "5") return { digits: head, point };
  const raised = String(BigInt(head) + 1n);
  return { digits: raised, point: point + raised.length - head.length };
}

function fixed(exact: Digits, places: number): string {
  const { digits, point } = rounded(exact, exact.point + places);
  const whole = point > 0 ? digits.slice(0, point).padEnd(point, "0") : "0";
  const fraction = point < 0 ? "0".repeat(-point) + digits : digits.slice(point);
  return places === 0 ? whole : `${whole}.${fraction.slice(0, places).padEnd(places, "0")}`;
}

const POWERS_OF_TEN = [1, 10, 100, 1e3, 1e4, 1e5, 1e6];

/** Away from a half, a float and the digits that it prints with round alike. */
function fixedQuickly(magnitude: number, places: number): string | undefined {
  const scaled = magnitude * POWERS_OF_TEN[places];
  const units = Math.round(scaled);
  if (!(scaled < 1e12 && Math.abs(scaled - units) < 0.499)) return undefined;
  const whole = Math.floor(units / POWERS_OF_TEN[places]);
  const fraction = (units - whole * POWERS_OF_TEN[places]) | 0;
  return places === 0 ? `${whole}` : `${whole}.${`${fraction}`.padStart(places, "0")}`;
}

function scientific(exact: Digits, places: number): string {
  const { digits, point } = rounded(exact, places + 1);
  return `${fixed({ digits, point: 1 }, places)}e${point < 1 ? "-" : "+"}${String(Math.abs(point - 1)).padStart(2, "0")}`;
}

function general(exact: Digits, significant: number): string {
  const { point } = rounded(exact, significant);
  return point < -3 || point > significant ? scientific(exact, significant - 1) : fixed(exact, significant - point);
}

export function grouped(text: string, size = 3): string {
  const end = text.search(/\D|$/);
  const groups: string[] = [];
  for (let at = end; at > 0; at -= size) groups.push(text.slice(Math.max(0, at - size), at));
  return groups.reverse().join(",") + text.slice(end);
}

function signed(magnitude: string, negative: boolean, { flags, width }: Specifier, prefix = ""): string {
  if (flags === "") return negative ? `-${magnitude}` : magnitude;
  const positive = flags.includes("+") ? "+" : flags.includes(" ") ? " " : "";
  const [before, after] = !negative ? [positive, ""] : flags.includes("(") ? ["(", ")"] : ["-", ""];
  const body = (flags.includes(",") ? grouped(magnitude) : magnitude) + after;
  return before + prefix + (flags.includes("0") ? body.padStart(width - before.length - prefix.length, "0") : body);
}

function floating(value: Value, specifier: Specifier): string {
  const { precision = 6, conversion } = specifier;
  const number = toNumber(value);
  const negative = compareNumbers(value, 0) < 0 || Object.is(number, -0);
  if (isFloat(value) && !Number.isFinite(number)) return String(number);
  const quick = conversion === "f" && !(value instanceof Decimal) && fixedQuickly(Math.abs(number), precision);
  if (quick) return signed(quick, negative, specifier);
  const exact = digitsOf(value);
  const text =
    conversion === "f"
      ? fixed(exact, precision)
      : conversion === "e"
        ? scientific(exact, precision)
        : general(exact, precision || 1);
  return signed(text, negative, specifier);
}

function integral(value: number | bigint, specifier: Specifier): string {
  const { conversion, flags } = specifier;
  if (conversion === "d") return signed(inRadix(value < 0 ? -value : value), value < 0, specifier);
  const [radix, prefix] = conversion === "x" ? [16, "0x"] : [8, "0"];
  // Bytes are plain integers here, and %02x is how one is printed.
  const size = value >= -128 && specifier.width === 2 ? 8 : 64;
  const bits = value < 0 ? BigInt.asUintN(size, BigInt(value)) : value;
  return signed(inRadix(bits, radix), false, specifier, flags.includes("#") ? prefix : "");
}

function convert(value: Value, specifier: Specifier): string {
  const { conversion, precision } = specifier;
  if (conversion === "b") return String(truthy(value)).slice(0, precision);
  if (look(value) === null) return "null".slice(0, precision);
  if (conversion === "s") return toText(value).slice(0, precision);
  if (conversion === "c" && value instanceof Char) return value.text;
  if ("efg".includes(conversion) && isNumber(value)) return floating(value, specifier);
  if ("dxo".includes(conversion) && isInteger(value)) return integral(value, specifier);
  const hint = isNumber(value)
    ? "Use %.0f, or make it an integer with (long x) or (Math/round x)."
    : "%s takes any value.";
  return refuse(`%${conversion} cannot format ${mention(value)}.`, hint);
}

interface Field extends Specifier {
  /** The text before it, and the specifier as it was written. */
  before: string;
  written: string;
  /** The index of its argument, if it takes one. */
  argument: number | undefined;
  upper: boolean;
}

const PERCENT_HINT = "Write %% for a percent sign.";

const parse = recent((template): { fields: Field[]; after: string } => {
  const fields: Field[] = [];
  let [next, previous, end] = [0, -1, 0];
  for (const match of template.matchAll(SPECIFIER)) {
    const [written, position, flags, width = "0", places, letters] = match;
    allocate(fields.length * 128, 320);
    if (!/^([bscdoxefgBSCDOXEFGn%]|[tT][a-zA-Z])$/.test(letters))
      refuse(`${written} is not a format specifier.`, PERCENT_HINT);
    const takesOne = letters !== "n" && letters !== "%";
    if (takesOne && !flags.includes("<")) previous = position ? Number(position) - 1 : next++;
    fields.push({
      before: template.slice(end, match.index),
      written,
      argument: takesOne ? previous : undefined,
      upper: letters[0] !== letters[0].toLowerCase(),
      flags,
      width: Number(width),
      precision: places ? Number(places) : undefined,
      conversion: letters[0].toLowerCase() + letters.slice(1),
    });
    end = match.index + written.length;
  }
  return { fields, after: template.slice(end) };
});

function fill(field: Field, args: readonly Value[], locale?: Locale): string {
  const { argument, conversion } = field;
  if (argument === undefined) return conversion === "n" ? "\n" : "%";
  const value = args[argument];
  if (value === undefined) refuse(`Format specifier '${field.written}' has no argument.`, PERCENT_HINT);
  let text = conversion.length === 2 ? formatTimeField(value, conversion[1], locale) : convert(value, field);
  if (locale && "defg".includes(conversion)) text = withMarks(text, marksOf(locale));
  return field.upper ? text.toUpperCase() : text;
}

export function format(template: Value, args: readonly Value[], locale?: Locale): string {
  const { fields, after } = parse(scanned(template));
  let text = "";
  for (const field of fields) {
    const { width, precision = 0 } = field;
    allocate(text.length + width + precision, 320 + width + precision);
    const filled = fill(field, args, locale);
    allocate(text.length + filled.length, filled.length);
    text +=
      field.before +
      (filled.length >= width ? filled : field.flags.includes("-") ? filled.padEnd(width) : filled.padStart(width));
  }
  return text + after;
}

export const formatting = [
  define(
    "format",
    "[template & args]",
    "Java's format: %s, %d, %,.2f, %-10s, %05d, %x, %e, %tF and the rest.",
    (template: Value, ...args: Value[]) => format(template, args),
  ),
  define(
    "String/format",
    "[template args] [locale template args]",
    "Like format, with the arguments in a collection.",
    (...args: Value[]) => {
      const locale = args[0] instanceof Locale ? args[0] : undefined;
      const [template, values = null] = locale ? args.slice(1) : args;
      return format(template, toArray(values), locale);
    },
  ),
];
