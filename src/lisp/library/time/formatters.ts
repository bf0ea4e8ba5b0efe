import type * as Joda from "@js-joda/core";
import { raise, wrongType } from "../../errors.ts";
import type { Value } from "../../values/types.ts";
import type { Locale } from "../text/locales.ts";
import { joda } from "./joda.ts";
import { dayNames, monthNames } from "./localised.ts";
import { guarded, Temporal } from "./temporal.ts";
import { formatterOf, type PatternStep, type TextPart } from "./text-parts.ts";

export const MONTHS = [
  "January",
  "February",
  "March",
  "April",
  "May",
  "June",
  "July",
  "August",
  "September",
  "October",
  "November",
  "December",
];
export const DAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];

const named = (field: Joda.TemporalField, names: readonly string[], first: number): TextPart => ({
  field,
  names,
  first,
});
const printed = (print: (temporal: Joda.TemporalAccessor) => string): TextPart => ({ print });

function zoneName(temporal: Joda.TemporalAccessor, timeZoneName: "short" | "long"): string {
  const time = joda().ZonedDateTime.from(temporal);
  const timeZone = time.zone().id();
  if (!timeZone.includes("/")) return timeZone;
  const parts = new Intl.DateTimeFormat("en-US", { timeZone, timeZoneName }).formatToParts(
    time.toInstant().toEpochMilli(),
  );
  return parts.find(({ type }) => type === "timeZoneName")?.value ?? timeZone;
}

/** American weeks, as English has them: from Sunday, with 1 January in the first. */
const endOfWeek = (temporal: Joda.TemporalAccessor): Joda.LocalDate =>
  joda().LocalDate.from(temporal).with(joda().TemporalAdjusters.nextOrSame(joda().DayOfWeek.SATURDAY));

/** The names of the months or the weekdays, for a pattern with this many letters. */
export function namesIn(locale: Locale | undefined, of: "months" | "days", letters: number): string[] {
  const width = letters === 4 ? "long" : letters === 5 ? "narrow" : "short";
  if (locale && locale.language !== "en") return (of === "months" ? monthNames : dayNames)(locale, width);
  return (of === "months" ? MONTHS : DAYS).map((name) =>
    name.slice(0, { long: undefined, short: 3, narrow: 1 }[width]),
  );
}

function textPart(letters: string, locale?: Locale): TextPart | undefined {
  const { ChronoField } = joda();
  const { length } = letters;
  if (/^[ML]{3}/.test(letters)) return named(ChronoField.MONTH_OF_YEAR, namesIn(locale, "months", length), 1);
  if (letters[0] === "E") return named(ChronoField.DAY_OF_WEEK, namesIn(locale, "days", length), 1);
  if (letters[0] === "a") return named(ChronoField.AMPM_OF_DAY, ["AM", "PM"], 0);
  if (letters === "QQQ") return named(joda().IsoFields.QUARTER_OF_YEAR, ["Q1", "Q2", "Q3", "Q4"], 1);
  if (letters[0] === "z") return printed((temporal) => zoneName(temporal, length < 4 ? "short" : "long"));
  if (letters[0] === "Y") return printed((temporal) => String(endOfWeek(temporal).year()).slice(length === 2 ? 2 : 0));
  if (letters[0] === "w")
    return printed((temporal) => String(Math.ceil(endOfWeek(temporal).dayOfYear() / 7)).padStart(length, "0"));
  return undefined;
}

const stepsOf = (pattern: string, locale?: Locale): PatternStep[] =>
  [...pattern.matchAll(/'(?:[^']|'')*'|([A-Za-z])\1*|[\s\S]/g)].map(
    ([token]) => textPart(token, locale) ?? ((builder) => builder.appendPattern(token)),
  );

export const ofPattern = (pattern: string, locale?: Locale): Joda.DateTimeFormatter =>
  formatterOf(stepsOf(pattern, locale));

export const rfc1123 = (): Joda.DateTimeFormatter =>
  formatterOf([...stepsOf("EEE, d MMM yyyy HH:mm:ss "), (builder) => builder.appendOffset("+HHMM", "GMT")]);

/** A formatter and the zone in which it shows an instant, which js-joda's formatters do not have. */
export class Formatter extends Temporal {
  declare readonly inner: Joda.DateTimeFormatter;
  readonly zone: Joda.ZoneId | undefined;
  /** Makes it again in another locale, if it has words. */
  inLocale?: ((locale: Locale) => Formatter) | undefined;
  toIso?: ((text: string) => string | undefined) | undefined;

  constructor(inner: Joda.DateTimeFormatter, origin: string, zone?: Joda.ZoneId) {
    super(inner, origin);
    this.zone = zone;
  }

  inZone(zone: Joda.ZoneId): Formatter {
    const origin = `(.withZone ${this.toSource()} ${new Temporal(zone).toSource()})`;
    return Object.assign(new Formatter(this.inner, origin, zone), { inLocale: this.inLocale });
  }

  format(value: Value): string {
    if (!(value instanceof Temporal))
      return wrongType("a date or a time", value, "Parse it first, as with LocalDate/parse.");
    const { zone } = this;
    const temporal = value.inner as Joda.ZonedDateTime;
    const isInstant = /Instant|Zoned|OffsetDate/.test(value.typeName);
    return guarded(() => this.inner.format(zone && isInstant ? joda().Instant.from(temporal).atZone(zone) : temporal));
  }
}

const CONVERSIONS = new Map(
  Object.entries({
    H: "HH",
    I: "hh",
    k: "H",
    l: "h",
    M: "mm",
    S: "ss",
    L: "SSS",
    B: "MMMM",
    b: "MMM",
    h: "MMM",
    A: "EEEE",
    a: "EEE",
    Y: "yyyy",
    y: "yy",
    j: "DDD",
    m: "MM",
    d: "dd",
    e: "d",
    R: "HH:mm",
    T: "HH:mm:ss",
    r: "hh:mm:ss a",
    D: "MM/dd/yy",
    F: "yyyy-MM-dd",
    z: "xx",
    Z: "z",
    p: "a",
  }),
);

/** What `format` gives for `%t` and this letter. */
export function formatTimeField(value: Value, letter: string, locale?: Locale): string {
  const pattern = CONVERSIONS.get(letter) ?? raise("IllegalFormatException", `%t${letter} is not a format specifier.`);
  const moment = typeof value === "number" ? new Temporal(guarded(() => joda().Instant.ofEpochMilli(value))) : value;
  const isInstant = moment instanceof Temporal && moment.inner instanceof joda().Instant;
  const zoned = isInstant ? new Temporal((moment.inner as Joda.Instant).atZone(joda().ZoneId.of("UTC"))) : moment;
  const text = new Formatter(ofPattern(pattern, locale), "").format(zoned);
  return letter === "p" ? text.toLowerCase() : text;
}
