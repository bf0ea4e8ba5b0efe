import { define } from "../../builtin.ts";
import { mention, raise } from "../../errors.ts";
import { allocate, spend } from "../../machine.ts";
import { Decimal } from "../../values/decimal.ts";
import { compareNumbers, isFloat, isInteger, isNumber, toNumber } from "../../values/numbers.ts";
import { toText } from "../../values/print.ts";
import { toArray } from "../../values/sequence.ts";
import { Char, look, truthy, type Value } from "../../values/types.ts";
import { isLocale } from "../java/constants.ts";
import { inRadix } from "../numeric/parsing.ts";
import { scanned } from "../operands.ts";
import { formatTimeField } from "../time/formatters.ts";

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

export function format(template: Value, args: readonly Value[]): string {
  let [next, previous, length] = [0, -1, 0];
  return scanned(template).replace(
    SPECIFIER,
    (
      whole: string,
      position: string | undefined,
      flags: string,
      width = "0",
      places: string | undefined,
      letters: string,
    ) => {
      const specifier = {
        flags,
        width: Number(width),
        precision: places ? Number(places) : undefined,
        conversion: letters.toLowerCase(),
      };
      spend(10);
      allocate(length + specifier.width + (specifier.precision ?? 0), 0);
      if (!/^([bscdoxefgn%]|t[a-z])$/.test(specifier.conversion))
        refuse(`${whole} is not a format specifier.`, "Write %% for a percent sign.");
      let text = letters === "n" ? "\n" : "%";
      if (letters !== "n" && letters !== "%") {
        if (!flags.includes("<")) previous = position ? Number(position) - 1 : next++;
        if (args[previous] === undefined)
          refuse(`Format specifier '${whole}' has no argument.`, "Write %% for a percent sign.");
        text = letters.length === 2 ? formatTimeField(args[previous], letters[1]) : convert(args[previous], specifier);
      }
      if (letters[0] !== specifier.conversion[0]) text = text.toUpperCase();
      text = flags.includes("-") ? text.padEnd(specifier.width) : text.padStart(specifier.width);
      length += text.length;
      allocate(length, text.length);
      return text;
    },
  );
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
      const [template, values = null] = isLocale(args[0]) ? args.slice(1) : args;
      return format(template, toArray(values));
    },
  ),
];
