import { define } from "../../builtin.ts";
import { raise } from "../../errors.ts";
import type { Decimal } from "../../values/decimal.ts";
import { compareNumbers, isFloat, multiply, toNumber } from "../../values/numbers.ts";
import { toText } from "../../values/print.ts";
import { Opaque, type Value } from "../../values/types.ts";
import { methodsOf } from "../java/methods.ts";
import { asIndex, scanned } from "../operands.ts";
import { grouped } from "../text/format.ts";
import { absolute } from "./arithmetic.ts";
import { asMode, exactDecimal, type Mode, withScale } from "./decimals.ts";

const LAYOUT = /^((?:'[^']*'|[^#0,.;'])*)([#0,]*)(?:\.(0*)(#*))?((?:'[^']*'|[^#0,.;'])*)(?:;([^#0,.]*)[#0,.]+(.*))?$/;
const unquoted = (text: string): string =>
  text.replaceAll("¤", "$").replace(/'([^']*)'/g, (_, inner: string) => inner || "'");

/** Java's DecimalFormat, in English and without exponents. */
class DecimalFormat extends Opaque {
  readonly typeName = "DecimalFormat";
  mode: Mode = "HALF_EVEN";
  places: { least: number; most: number };
  private readonly layout: RegExpExecArray;

  constructor(pattern: string) {
    super();
    this.layout =
      (pattern.length < 200 && LAYOUT.exec(pattern)) ||
      raise(
        "IllegalArgumentException",
        `Malformed or unsupported pattern "${pattern.slice(0, 80)}"`,
        "Use format, which has %e for exponents.",
      );
    const [, , , required = "", optional = ""] = this.layout;
    this.places = { least: required.length, most: required.length + optional.length };
  }

  format(value: Value): string {
    const [, prefix, whole, required, , suffix, negativePrefix = `-${prefix}`, negativeSuffix = suffix] = this.layout;
    const isPercent = (prefix + suffix).replace(/'[^']*'/g, "").includes("%");
    const scaled = multiply(value, isPercent ? 100 : 1);
    if (isFloat(scaled) && !Number.isFinite(toNumber(scaled))) return toText(scaled).replace("Infinity", "∞");
    const plain = absolute(withScale(exactDecimal(scaled), this.places.most, this.mode)) as Decimal;
    const [units, decimals = ""] = plain.big.toPlainString().split(".");
    const fraction = decimals.replace(/0+$/, "").padEnd(this.places.least, "0");
    const leastUnits = whole.split("0").length - 1 || Number(!fraction || (!required && whole !== ""));
    const padded = units.replace(/^0/, "").padStart(leastUnits, "0");
    const size = whole.includes(",") ? whole.length - 1 - whole.lastIndexOf(",") : 0;
    const body = (size ? grouped(padded, size) : padded) + (fraction && `.${fraction}`);
    return compareNumbers(value, 0) < 0
      ? unquoted(negativePrefix) + body + unquoted(negativeSuffix)
      : unquoted(prefix) + body + unquoted(suffix);
  }

  toText(): string {
    return this.layout[0];
  }
}

const setter = (apply: (format: DecimalFormat, value: Value) => void) =>
  [
    1,
    (format: DecimalFormat, value: Value): null => {
      apply(format, value);
      return null;
    },
  ] as const;

export const decimalFormatMethods = methodsOf<DecimalFormat>(
  "a DecimalFormat",
  (value) => value instanceof DecimalFormat,
  {
    format: [1, (format, value) => format.format(value)],
    setRoundingMode: setter((format, mode) => {
      format.mode = asMode(mode);
    }),
    setMaximumFractionDigits: setter((format, most) => {
      format.places = { most: asIndex(most), least: Math.min(asIndex(most), format.places.least) };
    }),
    setMinimumFractionDigits: setter((format, least) => {
      format.places = { least: asIndex(least), most: Math.max(asIndex(least), format.places.most) };
    }),
  },
);

export const decimalFormats = [
  define(
    "DecimalFormat.",
    "[pattern]",
    'A number format such as "$#,##0.00", for .format.',
    (pattern: Value) => new DecimalFormat(scanned(pattern)),
  ),
  ...Object.entries({
    "": "#,##0.###",
    Number: "#,##0.###",
    Integer: "#,##0",
    Currency: "$#,##0.00",
    Percent: "#,##0%",
  }).map(([kind, pattern]) =>
    define(
      `NumberFormat/get${kind}Instance`,
      "[] [locale]",
      `The format ${pattern}.`,
      () => new DecimalFormat(pattern),
    ),
  ),
];
