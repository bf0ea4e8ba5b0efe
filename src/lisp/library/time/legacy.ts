import type * as Joda from "@js-joda/core";
import { define } from "../../builtin.ts";
import { raise, Thrown } from "../../errors.ts";
import { machine } from "../../machine.ts";
import { current } from "../../suspension.ts";
import { multiply } from "../../values/numbers.ts";
import { toSource } from "../../values/print.ts";
import { look, Opaque, type Value } from "../../values/types.ts";
import { methodsOf } from "../java/methods.ts";
import { asInstance, asString } from "../operands.ts";
import { asLocale, type Locale } from "../text/locales.ts";
import { Formatter, ofPattern } from "./formatters.ts";
import { joda } from "./joda.ts";
import { guarded, isTemporal, Temporal, unwrap } from "./temporal.ts";

/** java.util.Date, which is what `#inst` reads as. */
class LegacyDate extends Temporal {
  declare readonly inner: Joda.Instant;

  constructor(millis: number) {
    super(
      guarded(() => joda().Instant.ofEpochMilli(millis)),
      undefined,
      "Date",
    );
  }

  override toText(): string {
    return ofPattern("EEE MMM dd HH:mm:ss 'UTC' yyyy").format(this.inner.atZone(joda().ZoneOffset.UTC));
  }

  override toSource(): string {
    return `#inst "${new Date(this.inner.toEpochMilli()).toISOString().replace("Z", "-00:00")}"`;
  }

  override toData(): string {
    return this.inner.toString();
  }
}

/** Whatever the text or the value leaves out is taken from the start of 1970, in `zone`. */
function instantOf(fields: Joda.TemporalAccessor, zone: Joda.ZoneId = joda().ZoneOffset.UTC): Joda.Instant {
  const { ChronoField, Instant, LocalDate, LocalTime, TemporalQueries } = joda();
  if (fields instanceof Instant) return fields;
  const field = (name: Joda.ChronoField, absent: number): number =>
    fields.isSupported(name) ? fields.getLong(name) : absent;
  const date = LocalDate.of(
    field(ChronoField.YEAR, field(ChronoField.YEAR_OF_ERA, 1970)),
    field(ChronoField.MONTH_OF_YEAR, 1),
    field(ChronoField.DAY_OF_MONTH, 1),
  );
  const time = fields.query(TemporalQueries.localTime()) ?? LocalTime.MIDNIGHT;
  return date
    .atTime(time)
    .atZone(fields.query(TemporalQueries.offset()) ?? zone)
    .toInstant();
}

const ISO = /^(\d{4})(-\d\d)?(-\d\d)?(?:[T ](\d\d:\d\d[\d:.]*))?(Z|[+-]\d\d:\d\d)?$/;
const RFC_2822 = /^(\w{3}, )?\d\d? \w{3} \d{4} \d\d:\d\d(:\d\d)? ([+-]\d{4}|GMT|UTC?)$/;

function parseInstant(text: string): Joda.Instant {
  const [, year, month = "-01", day = "-01", time = "00:00", offset = "Z"] = ISO.exec(text) ?? [];
  if (year) return joda().OffsetDateTime.parse(`${year}${month}${day}T${time}${offset}`).toInstant();
  if (RFC_2822.test(text)) return joda().Instant.ofEpochMilli(Date.parse(text));
  return raise("DateTimeParseException", `Text '${text}' could not be parsed as an ISO 8601 or RFC 2822 date.`);
}

export function millisOf(x: Value): number {
  const inner = unwrap(x);
  if (typeof inner === "number") return inner;
  return guarded(() =>
    (typeof inner === "string" ? parseInstant(inner) : instantOf(inner as Joda.TemporalAccessor)).toEpochMilli(),
  );
}

/** What js-joda has read of a text, before it makes a date of it. */
interface Unresolved {
  fieldValues: { get(field: Joda.TemporalField): number | undefined };
}

/** A year of two digits is at most this far ahead, as in Java. */
const YEARS_AHEAD = 20;

class SimpleDateFormat extends Opaque {
  readonly typeName = "SimpleDateFormat";
  readonly pattern: string;
  zone: Joda.ZoneId = joda().ZoneId.of("UTC");

  private readonly locale: Locale;

  constructor(pattern: Value, locale: Locale) {
    super();
    this.locale = locale;
    this.pattern = unwrap(asString(pattern)) as string;
  }

  format(date: Value): string {
    const formatter = new Formatter(
      guarded(() => ofPattern(this.pattern, this.locale)),
      "",
    );
    return formatter.format(new Temporal(new LegacyDate(millisOf(date)).inner.atZone(this.zone)));
  }

  /** A number between separators may have fewer digits than its letters. */
  private formatterFor(pattern: string): Joda.DateTimeFormatter {
    return ofPattern(pattern.replace(/(?<![A-Za-z])([MdHh])\1(?![A-Za-z])/g, "$1"), this.locale);
  }

  /** As in Java, whatever follows the pattern is ignored. */
  private fieldsOf(text: string, pattern: string, isStrict = false): Joda.TemporalAccessor {
    const formatter = this.formatterFor(pattern);
    const position = new (joda().ParsePosition)(0);
    const written = formatter.parseUnresolved(text, position);
    const fields = formatter.parse(written ? text.slice(0, position.getIndex()) : text);
    // The library takes 30 February for the last day of that month.
    const { DAY_OF_MONTH } = joda().ChronoField;
    const day = (written as unknown as Unresolved | null)?.fieldValues.get(DAY_OF_MONTH);
    if (isStrict && day && day !== fields.getLong(DAY_OF_MONTH)) throw new Error("There is no such day.");
    return fields;
  }

  private instantIn(text: string): Joda.Instant {
    const { pattern, zone } = this;
    if (machine.running.edition < 2) return instantOf(this.fieldsOf(text, pattern), zone);
    const { Instant } = joda();
    const read = (tried: string): Joda.Instant => instantOf(this.fieldsOf(text, tried, true), zone);
    if (!/(?<!y)yy(?!y)/.test(pattern)) return read(pattern);
    // Between separators, `yy` also takes a whole year.
    const whole = pattern.replace(/(?<![A-Za-z])yy(?![A-Za-z])/, "yyyy");
    if (whole !== pattern && this.formatterFor(whole).parseUnresolved(text, new (joda().ParsePosition)(0)))
      return read(whole);
    const instant = read(pattern);
    const latest = Instant.ofEpochMilli(current.branch.now).atZone(zone).plusYears(YEARS_AHEAD).toInstant();
    return instant.isAfter(latest) ? instant.atZone(zone).minusYears(100).toInstant() : instant;
  }

  parse(text: Value): LegacyDate {
    try {
      return new LegacyDate(guarded(() => this.instantIn(unwrap(asString(text)) as string).toEpochMilli()));
    } catch (error) {
      if (error instanceof Thrown) raise("ParseException", `Unparseable date: ${toSource(text).slice(0, 80)}`);
      throw error;
    }
  }

  toText(): string {
    return this.pattern;
  }

  override toSource(): string {
    return `(doto (SimpleDateFormat. ${toSource(this.pattern)} ${this.locale.toSource()}) (.setTimeZone (ZoneId/of "${this.zone}")))`;
  }
}

const isMoment = (x: Value): boolean => look(x) instanceof LegacyDate || isTemporal(x, "Instant");

export const legacyMethods = [
  methodsOf<Temporal>("a Date", isMoment, {
    getTime: [0, millisOf],
    before: [1, (date, other) => millisOf(date) < millisOf(other)],
    after: [1, (date, other) => millisOf(date) > millisOf(other)],
    toInstant: [0, ({ inner }) => new Temporal(inner)],
  }),
  methodsOf<SimpleDateFormat>("a SimpleDateFormat", (value) => value instanceof SimpleDateFormat, {
    format: [1, (format, date) => format.format(date)],
    parse: [1, (format, text) => format.parse(text)],
    // A date that does not exist is always refused.
    setLenient: [1, () => null],
    setTimeZone: [
      1,
      (format, zone) => {
        format.zone = guarded(() => joda().ZoneId.of(asInstance(zone, Temporal, "a time zone").toText()));
        return null;
      },
    ],
  }),
];

export const legacyDates = [
  define(
    "Date.",
    "[] [x]",
    "A Date: now, or from milliseconds, a date or ISO 8601 text.",
    (x: Value = current.branch.now) => new LegacyDate(millisOf(x)),
    { aliases: ["java.util.Date.", "Date/from", "clojure.instant/read-instant-date"] },
  ),
  define(
    "SimpleDateFormat.",
    "[pattern] [pattern locale]",
    "A format for Dates, in UTC unless it is given a zone.",
    (pattern: Value, locale?: Value) => new SimpleDateFormat(pattern, asLocale(locale)),
  ),
  define("parse", "[s]", "A LocalDate from ISO 8601 text, or an Instant if it has a time.", (s: Value) => {
    const text = unwrap(asString(s)) as string;
    return new Temporal(guarded(() => (text.includes(":") ? parseInstant(text) : joda().LocalDate.parse(text))));
  }),
  define("inst?", "[x]", "Whether x is a Date or an Instant.", isMoment),
  define("inst-ms", "[x]", "Milliseconds since 1970.", millisOf),
  define(
    "System/currentTimeMillis",
    "[]",
    "Milliseconds since 1970, as of the turn's start or its latest answer.",
    () => current.branch.now,
    { aliases: ["currentTimeMillis"] },
  ),
  define("System/nanoTime", "[]", "The same clock, in nanoseconds.", () => multiply(current.branch.now, 1_000_000)),
];
