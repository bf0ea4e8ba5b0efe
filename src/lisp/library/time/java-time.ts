import type * as Joda from "@js-joda/core";
import { type Builtin, constant, define } from "../../builtin.ts";
import { raise } from "../../errors.ts";
import { current } from "../../suspension.ts";
import { multiply, quotient } from "../../values/numbers.ts";
import { toSource, toText } from "../../values/print.ts";
import { fromIndex } from "../../values/sequence.ts";
import type { Value } from "../../values/types.ts";
import { Setting, settings } from "../java/constants.ts";
import { type Method, methodsOf } from "../java/methods.ts";
import { asString } from "../operands.ts";
import { asLocale } from "../text/locales.ts";
import { DAYS, Formatter, MONTHS, namesIn, rfc1123 } from "./formatters.ts";
import { parseUsual } from "./iso.ts";
import { joda } from "./joda.ts";
import { patternFormatters } from "./patterns.ts";
import { guarded, invoke, isTemporal, Temporal, unwrap, wrap } from "./temporal.ts";

const words = (text: string): string[] => text.split(/\s+/);
const UNITS = words("Years Months Weeks Days Hours Minutes Seconds Millis Nanos");

const FACTORIES = {
  LocalDate: "parse of ofEpochDay ofYearDay ofInstant from",
  LocalTime: "parse of ofSecondOfDay from",
  LocalDateTime: "parse of ofInstant ofEpochSecond from",
  Instant: "parse ofEpochMilli ofEpochSecond from",
  ZonedDateTime: "parse of ofInstant from",
  OffsetDateTime: "parse of ofInstant from",
  YearMonth: "parse of from",
  Year: "parse of isLeap",
  MonthDay: "parse of from",
  Duration: "parse between of ofDays ofHours ofMinutes ofSeconds ofMillis ofNanos",
  Period: "parse between of ofDays ofWeeks ofMonths ofYears",
  DayOfWeek: "of valueOf from",
  Month: "of valueOf from",
  ZoneId: "of",
  ZoneOffset: "of ofHours ofHoursMinutes ofTotalSeconds",
  TemporalAdjusters: `firstDayOfMonth lastDayOfMonth firstDayOfNextMonth firstDayOfYear lastDayOfYear firstDayOfNextYear
    firstInMonth lastInMonth dayOfWeekInMonth next nextOrSame previous previousOrSame`,
};

const FIELDS = {
  DayOfWeek: DAYS.join(" ").toUpperCase(),
  Month: MONTHS.join(" ").toUpperCase(),
  ChronoUnit: `${UNITS.join(" ").toUpperCase()} MICROS HALF_DAYS DECADES CENTURIES`,
  ChronoField:
    "YEAR MONTH_OF_YEAR DAY_OF_MONTH DAY_OF_WEEK DAY_OF_YEAR EPOCH_DAY HOUR_OF_DAY MINUTE_OF_HOUR MINUTE_OF_DAY SECOND_OF_MINUTE MILLI_OF_SECOND ALIGNED_WEEK_OF_YEAR ALIGNED_WEEK_OF_MONTH",
  IsoFields: "QUARTER_OF_YEAR DAY_OF_QUARTER WEEK_OF_WEEK_BASED_YEAR WEEK_BASED_YEAR QUARTER_YEARS",
  ZoneOffset: "UTC",
  Instant: "EPOCH",
  LocalDate: "MIN MAX",
  LocalTime: "MIDNIGHT NOON MIN MAX",
  Duration: "ZERO",
  Period: "ZERO",
};

/** Java's `getYear` is js-joda's `year`, and so on; the other methods have one name in both. */
const GETTERS = words(
  "Year Month MonthValue DayOfMonth DayOfWeek DayOfYear Hour Minute Second Nano EpochSecond Zone Offset Value Years Months Days Seconds TotalSeconds Id Duration",
);
const METHODS = [
  ...UNITS.flatMap((unit) => [`plus${unit}`, `minus${unit}`]),
  ...words(`plus minus with until between get getLong isBefore isAfter isEqual isLeapYear isLeap isZero isNegative lengthOfMonth lengthOfYear
    length withYear withMonth withDayOfMonth withDayOfYear withHour withMinute withSecond withNano withZoneSameInstant withZoneSameLocal
    withOffsetSameInstant truncatedTo atStartOfDay atTime atDate atZone atOffset atDay atMonth atYear atEndOfMonth atZoneSameInstant toLocalDate
    toLocalTime toLocalDateTime toInstant toOffsetDateTime toZonedDateTime toEpochDay toEpochMilli toEpochSecond toSecondOfDay toDays toHours
    toMinutes toMillis toNanos toTotalMonths multipliedBy dividedBy negated abs normalized name ordinal`),
];

type ClassName = keyof typeof FACTORIES | keyof typeof FIELDS;

/** The text that `parse` is given, as ISO 8601 writes it, where that is plain to see. */
function isoText(args: Value[]): Value {
  const [text, formatter] = args;
  if (args.length === 1) return text;
  return args.length === 2 && typeof text === "string" && formatter instanceof Formatter
    ? (formatter.toIso?.(text) ?? null)
    : null;
}

function create(className: ClassName, name: string, args: Value[]): Value {
  const usual = name === "parse" ? parseUsual(className, isoText(args)) : undefined;
  if (usual) return new Temporal(usual, undefined, className);
  const origin =
    className === "TemporalAdjusters" ? `(${[`${className}/${name}`, ...args.map(toSource)].join(" ")})` : undefined;
  const operands = args.map(unwrap);
  if (className === "Instant" && name === "parse" && /[+-]\d\d:\d\d$/.test(asString(args[0] ?? null))) {
    return guarded(() =>
      wrap(
        joda()
          .OffsetDateTime.parse(operands[0] as string)
          .toInstant(),
      ),
    );
  }
  return guarded(() => wrap(invoke(joda()[className], name, operands), origin));
}

function now(className: ClassName, zone?: Value): Value {
  const { Clock, Instant, ZoneOffset } = joda();
  const zoneId = zone === undefined ? ZoneOffset.UTC : (unwrap(zone) as Joda.ZoneId);
  return guarded(() =>
    wrap(invoke(joda()[className], "now", [Clock.fixed(Instant.ofEpochMilli(current.branch.now), zoneId)])),
  );
}

const forward = (name: string, javaName = name): Method<Temporal> => [
  [0, 4],
  ({ inner, typeName }, ...args) => {
    if (!(name in inner)) raise("IllegalArgumentException", `A ${typeName} has no method .${javaName}.`);
    const operands = args.map(unwrap);
    return guarded(() => wrap(invoke(inner, name, operands)));
  },
];

function asFormatter(value: Value): Formatter {
  return value instanceof Formatter
    ? value
    : raise("ClassCastException", 'Expected a formatter, such as (DateTimeFormatter/ofPattern "d MMM yyyy").');
}

const durationPart = (millis: number, cycle = Infinity): Method<Temporal> => [
  0,
  ({ inner }) => (Math.trunc((inner as Joda.Duration).toMillis() / millis) % cycle) + 0,
];

const staticField = (holder: object, name: string): object => (holder as Record<string, object>)[name];
const isoField = (name: string): Value => wrap(staticField(joda().IsoFields, name), `IsoFields/${name}`);

const MILLIS_IN: Record<string, number> = {
  MILLISECONDS: 1,
  SECONDS: 1000,
  MINUTES: 60_000,
  HOURS: 3_600_000,
  DAYS: 86_400_000,
};

const conversion = (unit: string): Method<Setting> => [
  1,
  ({ name }, amount) => quotient(multiply(amount, MILLIS_IN[name]), MILLIS_IN[unit]),
];

export const timeMethods = [
  methodsOf<Setting>("a TimeUnit", (value) => value instanceof Setting && value.typeName === "TimeUnit", {
    toMillis: conversion("MILLISECONDS"),
    toSeconds: conversion("SECONDS"),
    toMinutes: conversion("MINUTES"),
    toHours: conversion("HOURS"),
    toDays: conversion("DAYS"),
  }),
  methodsOf<Setting>("WeekFields/ISO", (value) => value instanceof Setting && value.typeName === "WeekFields", {
    weekOfWeekBasedYear: [0, () => isoField("WEEK_OF_WEEK_BASED_YEAR")],
    weekBasedYear: [0, () => isoField("WEEK_BASED_YEAR")],
  }),
  methodsOf<Formatter>("a DateTimeFormatter", (value) => value instanceof Formatter, {
    format: [1, (formatter, value) => formatter.format(value)],
    parse: [
      1,
      (formatter, text) =>
        guarded(
          () =>
            new Temporal(
              formatter.inner.parse(unwrap(asString(text)) as string),
              `(.parse ${formatter.toSource()} ${toSource(text)})`,
              "Parsed",
            ),
        ),
    ],
    withLocale: [
      1,
      (formatter, locale) => {
        const localised = formatter.inLocale?.(asLocale(locale)) ?? formatter;
        return formatter.zone ? localised.inZone(formatter.zone) : localised;
      },
    ],
    withZone: [1, (formatter, zone) => formatter.inZone(unwrap(zone) as Joda.ZoneId)],
  }),
  methodsOf<Temporal>("a Duration", (value) => isTemporal(value, "Duration"), {
    toSeconds: forward("seconds"),
    toDaysPart: durationPart(86_400_000),
    toHoursPart: durationPart(3_600_000, 24),
    toMinutesPart: durationPart(60_000, 60),
    toSecondsPart: durationPart(1000, 60),
    toMillisPart: durationPart(1, 1000),
  }),
  methodsOf<Temporal>("a LocalDate", (value) => isTemporal(value, "LocalDate"), {
    datesUntil: [
      1,
      ({ inner }, end) => {
        const start = inner as Joda.LocalDate;
        const until = unwrap(end) as Joda.LocalDate;
        const length = guarded(() => until.toEpochDay() - start.toEpochDay());
        if (length < 0) raise("IllegalArgumentException", `${until} < ${start}`);
        return fromIndex(length, 0, (index) => [guarded(() => wrap(start.plusDays(index)))]);
      },
    ],
  }),
  methodsOf<Temporal>("a month or a weekday", (value) => isTemporal(value, "Month") || isTemporal(value, "DayOfWeek"), {
    getDisplayName: [
      2,
      ({ typeName, inner }, style, locale) => {
        const letters = { SHORT: 3, NARROW: 5 }[toText(style)] ?? 4;
        return namesIn(asLocale(locale), typeName === "Month" ? "months" : "days", letters)[
          (inner as Joda.Month).ordinal()
        ];
      },
    ],
  }),
  methodsOf<Temporal>("a java.time value", (value) => value instanceof Temporal, {
    ...Object.fromEntries(METHODS.map((name) => [name, forward(name)])),
    ...Object.fromEntries(
      GETTERS.map((name) => [`get${name}`, forward(name[0].toLowerCase() + name.slice(1), `get${name}`)]),
    ),
    format: [1, (value, formatter) => asFormatter(formatter).format(value)],
  }),
];

const ISO_FORMATS = words(
  "ISO_LOCAL_DATE ISO_LOCAL_TIME ISO_LOCAL_DATE_TIME ISO_OFFSET_DATE_TIME ISO_ZONED_DATE_TIME ISO_INSTANT ISO_DATE ISO_TIME ISO_DATE_TIME ISO_WEEK_DATE BASIC_ISO_DATE",
);

const members = (table: Record<string, string>, declare: (className: ClassName, name: string) => Builtin): Builtin[] =>
  Object.entries(table).flatMap(([className, names]) =>
    words(names).map((name) => declare(className as ClassName, name)),
  );

export const javaTime = [
  ...members(FACTORIES, (className, name) =>
    define(
      `${className}/${name}`,
      "[& args]",
      "As in java.time.",
      (...args: Value[]) => create(className, name, args),
      { stable: true },
    ),
  ),
  ...members(FIELDS, (className, name) =>
    constant(`${className}/${name}`, "As in java.time.", () =>
      className === "IsoFields" ? isoField(name) : wrap(staticField(joda()[className], name)),
    ),
  ),
  ...words("LocalDate LocalTime LocalDateTime Instant ZonedDateTime OffsetDateTime YearMonth Year").map((className) =>
    define(
      `${className}/now`,
      "[] [zone]",
      "The time of the turn's start or its latest answer, in UTC unless a zone is given.",
      (zone?: Value) => now(className as ClassName, zone),
    ),
  ),
  ...(["DayOfWeek", "Month"] as const).map((className) =>
    define(`${className}/values`, "[]", "All of them, in order.", () =>
      joda()
        [className].values()
        .map((value) => wrap(value)),
    ),
  ),
  ...settings("TimeUnit", "A unit to convert from, with .toSeconds and the like.", Object.keys(MILLIS_IN)),
  define("ZoneId/systemDefault", "[]", "UTC, wherever the program runs.", () => create("ZoneId", "of", ["UTC"])),
  define("TimeZone/getTimeZone", "[id]", "The same as ZoneId/of.", (id: Value) => create("ZoneId", "of", [id])),
  ...patternFormatters,
  ...ISO_FORMATS.map((name) =>
    constant(
      `DateTimeFormatter/${name}`,
      "As in java.time.",
      () =>
        new Formatter(
          staticField(joda().DateTimeFormatter, name) as Joda.DateTimeFormatter,
          `DateTimeFormatter/${name}`,
        ),
    ),
  ),
  constant(
    "DateTimeFormatter/RFC_1123_DATE_TIME",
    "As in java.time.",
    () => new Formatter(rfc1123(), "DateTimeFormatter/RFC_1123_DATE_TIME"),
  ),
  ...settings("WeekFields", "Weeks from Monday, for .weekOfWeekBasedYear and .weekBasedYear.", ["ISO"]),
  ...settings("TextStyle", "How long a name .getDisplayName gives.", ["FULL", "SHORT", "NARROW"]),
];
