import { define } from "../../builtin.ts";
import { raise, wrongType } from "../../errors.ts";
import { spend } from "../../machine.ts";
import { Decimal } from "../../values/decimal.ts";
import { compareNumbers, divide, float, integer, isFloat, multiply, toNumber } from "../../values/numbers.ts";
import { toText } from "../../values/print.ts";
import { Char, Opaque, truthy, type Value } from "../../values/types.ts";
import { methodsOf } from "../java/methods.ts";
import { asIndex, asInstance, scanned } from "../operands.ts";
import { grouped } from "../text/format.ts";
import { asLocale, Currency, INTL_FUEL, type Locale, marksOf, US, withMarks } from "../text/locales.ts";
import { absolute } from "./arithmetic.ts";
import { asMode, exactDecimal, type Mode, withScale } from "./decimals.ts";

const LAYOUT = /^((?:'[^']*'|[^#0,.;'])*)([#0,]*)(?:\.(0*)(#*))?((?:'[^']*'|[^#0,.;'])*)(?:;([^#0,.]*)[#0,.]+(.*))?$/;

/** The marks with which a format writes numbers. */
class Symbols extends Opaque {
  readonly typeName = "DecimalFormatSymbols";
  readonly locale: Locale;
  readonly marks: { decimal: string; group: string };

  constructor(locale: Locale, marks = marksOf(locale)) {
    super();
    this.locale = locale;
    this.marks = { ...marks };
  }

  toText(): string {
    return this.locale.toText();
  }
}

type Affixes = [prefix: string, suffix: string];

/** Java's DecimalFormat, without exponents. */
class DecimalFormat extends Opaque {
  readonly typeName = "DecimalFormat";
  mode: Mode = "HALF_EVEN";
  places: { least: number; most: number };
  isGrouped = true;
  parsesDecimals = false;
  currency: Currency | undefined;
  readonly symbols: Symbols;
  private readonly layout: RegExpExecArray;
  /** Set where the locale, and not the pattern, says what stands around the digits. */
  private readonly style: "currency" | "percent" | undefined;
  private known: { currency: Currency | undefined; affixes: Affixes[] } | undefined;

  constructor(pattern: string, { locale, marks }: Symbols, style?: "currency" | "percent") {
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
    this.symbols = new Symbols(locale, marks);
    this.style = style;
  }

  private get isPercent(): boolean {
    return (this.layout[1] + this.layout[5]).replace(/'[^']*'/g, "").includes("%");
  }

  get money(): Currency {
    return this.currency ?? this.symbols.locale.currency;
  }

  /** Of a positive number, and of a negative one. */
  private get affixes(): Affixes[] {
    if (!this.known || this.known.currency !== this.currency)
      this.known = { currency: this.currency, affixes: this.style ? this.localeAffixes() : this.patternAffixes() };
    return this.known.affixes;
  }

  private localeAffixes(): Affixes[] {
    spend(INTL_FUEL);
    const { style, symbols } = this;
    const currency = style === "currency" ? this.money.code : undefined;
    const format = new Intl.NumberFormat(symbols.locale.tag, { style, currency, numberingSystem: "latn" });
    return [1, -1].map((sign) => format.format(sign).split(/\d(?:.*\d)?/) as Affixes);
  }

  private patternAffixes(): Affixes[] {
    const [, prefix, , , , suffix, negativePrefix = `-${prefix}`, negativeSuffix = suffix] = this.layout;
    const filled = (text: string): string =>
      text
        .replace(/¤¤?/g, (sign) => (sign === "¤" ? this.money.symbol(this.symbols.locale) : this.money.code))
        .replace(/'([^']*)'/g, (_, inner: string) => inner || "'");
    return [
      [filled(prefix), filled(suffix)],
      [filled(negativePrefix), filled(negativeSuffix)],
    ];
  }

  format(value: Value): string {
    const [, , whole, required] = this.layout;
    const scaled = multiply(value, this.isPercent ? 100 : 1);
    if (isFloat(scaled) && !Number.isFinite(toNumber(scaled))) return toText(scaled).replace("Infinity", "∞");
    const plain = absolute(withScale(exactDecimal(scaled), this.places.most, this.mode)) as Decimal;
    const [units, decimals = ""] = plain.big.toPlainString().split(".");
    const fraction = decimals.replace(/0+$/, "").padEnd(this.places.least, "0");
    const leastUnits = whole.split("0").length - 1 || Number(!fraction || (!required && whole !== ""));
    const padded = units.replace(/^0/, "").padStart(leastUnits, "0");
    const size = this.isGrouped && whole.includes(",") ? whole.length - 1 - whole.lastIndexOf(",") : 0;
    const body = (size ? grouped(padded, size) : padded) + (fraction && `.${fraction}`);
    const [prefix, suffix] = this.affixes[Number(compareNumbers(value, 0) < 0)];
    return prefix + withMarks(body, this.symbols.marks) + suffix;
  }

  /** Java reads "1.234,50" in English as 1.234, and "12,50" as 1250. Here such a text is refused. */
  parse(text: string): Value {
    const plainly = (part: string): string => part.replace(/\s/g, " ").replace("−", "-").replaceAll("’", "'");
    const given = plainly(text.slice(0, 1000));
    const [decimal, group] = [this.symbols.marks.decimal, this.symbols.marks.group].map((mark) =>
      plainly(mark).replace(/[^\w ']/g, "\\$&"),
    );
    const number = new RegExp(
      `^(\\d{1,3}(?:${group}\\d\\d)*(?:${group}\\d{3})+|\\d*)(?:${decimal}(\\d+))?(?![.,' ]?\\d)`,
    );
    for (const [index, [prefix, suffix]] of [...this.affixes.entries()].reverse()) {
      const rest = given.slice(prefix.length);
      const [digits, whole, fraction] = (given.startsWith(plainly(prefix)) && number.exec(rest)) || [];
      if (!digits || !rest.startsWith(plainly(suffix), digits.length)) continue;
      const exact = Decimal.parse(`${index ? "-" : ""}0${whole.replace(/\D/g, "")}${fraction ? `.${fraction}` : ""}`);
      return this.parsed(this.isPercent ? (divide(exact, 100) as Decimal) : exact);
    }
    const hint = `This format writes numbers as in ${this.format(1234.5)}.`;
    return raise("ParseException", `Unparseable number: "${text.slice(0, 80)}"`, hint);
  }

  private parsed(exact: Decimal): Value {
    if (this.parsesDecimals) return exact;
    const whole = exact.big.toBigInt();
    return exact.big.compareTo(whole) === 0 ? integer(whole) : float(toNumber(exact));
  }

  toText(): string {
    return this.layout[0];
  }
}

const setter = <T>(apply: (self: T, value: Value) => unknown) =>
  [
    1,
    (self: T, value: Value): null => {
      apply(self, value);
      return null;
    },
  ] as const;

const setting = (change: (value: Value, format: DecimalFormat) => Partial<DecimalFormat>) =>
  setter<DecimalFormat>((format, value) => Object.assign(format, change(value, format)));

const markOf = (value: Value): string => (value instanceof Char ? value.text : wrongType("a character", value));

export const decimalFormatMethods = [
  methodsOf<DecimalFormat>("a DecimalFormat", (value) => value instanceof DecimalFormat, {
    format: [1, (format, value) => format.format(value)],
    parse: [1, (format, text) => format.parse(scanned(text))],
    getCurrency: [0, (format) => format.money],
    setCurrency: setting((currency) => ({ currency: asInstance(currency, Currency, "a Currency") })),
    setRoundingMode: setting((mode) => ({ mode: asMode(mode) })),
    setGroupingUsed: setting((is) => ({ isGrouped: truthy(is) })),
    setParseBigDecimal: setting((is) => ({ parsesDecimals: truthy(is) })),
    setMaximumFractionDigits: setting((most, { places }) => ({
      places: { most: asIndex(most), least: Math.min(asIndex(most), places.least) },
    })),
    setMinimumFractionDigits: setting((least, { places }) => ({
      places: { least: asIndex(least), most: Math.max(asIndex(least), places.most) },
    })),
  }),
  methodsOf<Symbols>("a DecimalFormatSymbols", (value) => value instanceof Symbols, {
    getDecimalSeparator: [0, ({ marks }) => Char.of(marks.decimal)],
    getGroupingSeparator: [0, ({ marks }) => Char.of(marks.group)],
    setDecimalSeparator: setter(({ marks }, mark) => Object.assign(marks, { decimal: markOf(mark) })),
    setGroupingSeparator: setter(({ marks }, mark) => Object.assign(marks, { group: markOf(mark) })),
  }),
];

const symbolsOf = (locale?: Value): Symbols => new Symbols(asLocale(locale));

function currencyFormat(locale?: Value): DecimalFormat {
  const symbols = symbolsOf(locale);
  const places = symbols.locale.hasCurrency ? symbols.locale.currency.places : 2;
  return new DecimalFormat(`¤#,##0${places > 0 ? "." : ""}${"0".repeat(places)}`, symbols, "currency");
}

export const decimalFormats = [
  define(
    "DecimalFormat.",
    "[pattern] [pattern symbols]",
    'A number format such as "$#,##0.00", for .format and .parse.',
    (pattern: Value, symbols: Value = new Symbols(US)) =>
      new DecimalFormat(scanned(pattern), asInstance(symbols, Symbols, "DecimalFormatSymbols")),
  ),
  define("DecimalFormatSymbols.", "[] [locale]", "A locale's decimal and grouping marks.", symbolsOf, {
    aliases: ["DecimalFormatSymbols/getInstance"],
  }),
  ...Object.entries({ "": "#,##0.###", Number: "#,##0.###", Integer: "#,##0", Percent: "#,##0%" }).map(
    ([kind, pattern]) =>
      define(
        `NumberFormat/get${kind}Instance`,
        "[] [locale]",
        `The format ${pattern}, as the locale writes it.`,
        (locale?: Value) => new DecimalFormat(pattern, symbolsOf(locale), kind === "Percent" ? "percent" : undefined),
      ),
  ),
  define(
    "NumberFormat/getCurrencyInstance",
    "[] [locale]",
    "The format of money in the locale's country.",
    currencyFormat,
  ),
];
