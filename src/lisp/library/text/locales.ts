import { isCurrencyCode } from "../../../data/amounts.ts";
import { constant, define } from "../../builtin.ts";
import { raise } from "../../errors.ts";
import { spend } from "../../machine.ts";
import { Opaque, type Value } from "../../values/types.ts";
import { methodsOf } from "../java/methods.ts";
import { asInstance, scanned } from "../operands.ts";

/** Intl knows how to show a currency, but not whose it is. */
const CURRENCIES = new Map(
  `EUR AT BE BG CY DE EE ES FI FR GR HR IE IT LT LU LV MT NL PT SI SK,USD US EC PR,CHF CH LI,AED AE,ARS AR,AUD AU,BHD BH,
  BRL BR,CAD CA,CLP CL,CNY CN,COP CO,CZK CZ,DKK DK,EGP EG,GBP GB,HKD HK,HUF HU,IDR ID,ILS IL,INR IN,ISK IS,JPY JP,KES KE,
  KRW KR,KWD KW,MXN MX,MYR MY,NGN NG,NOK NO,NZD NZ,PEN PE,PHP PH,PKR PK,PLN PL,RON RO,RSD RS,RUB RU,SAR SA,SEK SE,SGD SG,
  THB TH,TRY TR,TWD TW,UAH UA,VND VN,ZAR ZA`
    .split(",")
    .map((entry) => entry.trim().split(" "))
    .flatMap(([code, ...countries]) => countries.map((country) => [country, code])),
);

/** Making one of Intl's objects takes as long as thousands of steps. */
export const INTL_FUEL = 5000;

export class Locale extends Opaque {
  readonly typeName = "Locale";
  readonly tag: string;
  /** The constant's name, for the three that have always printed as that. */
  private readonly name: string | undefined;

  constructor(tag: string, name?: string) {
    super();
    this.tag = tag;
    this.name = name;
  }

  /** Intl would fall back on the host's own locale for one that it does not know. */
  static of(tag: string): Locale {
    spend(INTL_FUEL);
    const isTag = /^[a-z]{2,3}(-[a-z]{4})?(-[a-z]{2}|-\d{3})?$/i.test(tag);
    const [known] = isTag ? Intl.NumberFormat.supportedLocalesOf(tag) : [];
    if (known) return new Locale(known);
    return raise("IllegalArgumentException", `There is no locale ${tag.slice(0, 40)}.`, 'Write it as in "de-CH".');
  }

  get language(): string {
    return this.tag.split("-")[0];
  }

  get country(): string {
    return /-([A-Z]{2})$/.exec(this.tag)?.[1] ?? "";
  }

  get hasCurrency(): boolean {
    return this.tag === "en" || CURRENCIES.has(this.country);
  }

  get currency(): Currency {
    if (this.hasCurrency) return new Currency(CURRENCIES.get(this.country) ?? "USD");
    const hint = 'Name the country, and if need be (.setCurrency format (Currency/getInstance "EUR")).';
    return raise("IllegalArgumentException", `The currency of the locale ${this.tag} is not known.`, hint);
  }

  toText(): string {
    return this.name ?? this.tag.replaceAll("-", "_");
  }

  override toSource(): string {
    return this.name ? `Locale/${this.name}` : `(Locale/forLanguageTag "${this.tag}")`;
  }

  override identity(): string {
    return this.tag;
  }
}

export const US = new Locale("en-US", "US");

export const asLocale = (value: Value = US): Locale => asInstance(value, Locale, "a Locale, such as Locale/GERMANY");

export class Currency extends Opaque {
  readonly typeName = "Currency";
  readonly code: string;

  constructor(code: string) {
    super();
    this.code = code;
  }

  private format(locale: Locale): Intl.NumberFormat {
    spend(INTL_FUEL);
    return new Intl.NumberFormat(locale.tag, { style: "currency", currency: this.code });
  }

  get places(): number {
    return MINOR_UNITS.get(this.code) ?? (this.format(US).resolvedOptions().maximumFractionDigits as number);
  }

  symbol(locale: Locale): string {
    const parts = this.format(locale).formatToParts(0);
    return parts.find(({ type }) => type === "currency")?.value ?? this.code;
  }

  toText(): string {
    return this.code;
  }

  override toSource(): string {
    return `(Currency/getInstance "${this.code}")`;
  }

  override identity(): string {
    return this.code;
  }
}

/** Intl shows these with no places, since their coins are out of use. Payments count in ISO 4217's minor units. */
const MINOR_UNITS = new Map([
  ..."AFN ALL COP HUF IDR IRR KPW LAK LBP MGA MMK PKR RSD SLL SOS SYP YER".split(" ").map((code) => [code, 2] as const),
  ["IQD", 3],
]);

const marks = new Map<string, { decimal: string; group: string }>();

export function marksOf({ tag }: Locale): { decimal: string; group: string } {
  let found = marks.get(tag);
  if (!found) {
    const parts = new Intl.NumberFormat(tag, { numberingSystem: "latn" }).formatToParts(1_000_000.5);
    const part = (wanted: string): string => parts.find(({ type }) => type === wanted)?.value ?? "";
    found = { decimal: part("decimal"), group: part("group") };
    marks.set(tag, found);
  }
  return found;
}

/** A number that was written in English, with other marks. */
export const withMarks = (text: string, { decimal, group }: { decimal: string; group: string }): string =>
  text.replace(/[.,]/g, (mark) => (mark === "." ? decimal : group));

function currencyOf(which: Value): Currency {
  if (which instanceof Locale) return which.currency;
  if (isCurrencyCode(scanned(which))) return new Currency(which as string);
  return raise("IllegalArgumentException", `${scanned(which).slice(0, 40)} is not an ISO 4217 code, such as EUR.`);
}

export const localeMethods = [
  methodsOf<Locale>("a Locale", (value) => value instanceof Locale, {
    getLanguage: [0, ({ language }) => language],
    getCountry: [0, ({ country }) => country],
    toLanguageTag: [0, ({ tag }) => tag],
  }),
  methodsOf<Currency>("a Currency", (value) => value instanceof Currency, {
    getCurrencyCode: [0, ({ code }) => code],
    getDefaultFractionDigits: [0, ({ places }) => places],
    getSymbol: [[0, 1], (currency, locale) => currency.symbol(asLocale(locale))],
    getDisplayName: [
      [0, 1],
      ({ code }, locale) => {
        spend(INTL_FUEL);
        return new Intl.DisplayNames(asLocale(locale).tag, { type: "currency" }).of(code) ?? code;
      },
    ],
  }),
];

const NAMED = {
  UK: "en-GB",
  CANADA: "en-CA",
  CANADA_FRENCH: "fr-CA",
  GERMANY: "de-DE",
  GERMAN: "de",
  FRANCE: "fr-FR",
  FRENCH: "fr",
  ITALY: "it-IT",
  ITALIAN: "it",
  JAPAN: "ja-JP",
  JAPANESE: "ja",
  KOREA: "ko-KR",
  KOREAN: "ko",
  CHINA: "zh-CN",
  CHINESE: "zh",
  TAIWAN: "zh-TW",
};

export const locales = [
  constant("Locale/US", "The locale that is used where none is given.", () => US),
  ...["ENGLISH", "ROOT"].map((name) => constant(`Locale/${name}`, "English.", () => new Locale("en", name))),
  ...Object.entries(NAMED).map(([name, tag]) =>
    constant(`Locale/${name}`, `The locale ${tag}.`, () => new Locale(tag)),
  ),
  define("Locale/getDefault", "[]", "Locale/US, wherever the program runs.", () => US),
  define("Locale/forLanguageTag", "[tag]", 'A locale such as "de-CH".', (tag: Value) => Locale.of(scanned(tag))),
  define(
    "Locale.",
    "[language] [language country]",
    "A locale, for formats of numbers and dates.",
    (language: Value, country: Value = "") =>
      Locale.of([scanned(language), scanned(country)].filter(Boolean).join("-")),
    { aliases: ["Locale/of"] },
  ),
  define("Currency/getInstance", "[code] [locale]", 'A currency such as "EUR", or that of a country.', currencyOf),
];
