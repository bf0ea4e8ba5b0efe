import { raise } from "../../errors.ts";
import { spend } from "../../machine.ts";
import { INTL_FUEL, type Locale } from "../text/locales.ts";

// The words and patterns of dates in a locale, from Intl.

export type Width = "long" | "short" | "narrow";

/** 22 November 2001, a Thursday. */
const SAMPLE = Date.UTC(2001, 10, 22);
const SINGLE_DIGITS = Date.UTC(2001, 1, 3);

function formatIn({ tag }: Locale, options: Intl.DateTimeFormatOptions): Intl.DateTimeFormat {
  spend(INTL_FUEL);
  return new Intl.DateTimeFormat(tag, { ...options, timeZone: "UTC", calendar: "gregory", numberingSystem: "latn" });
}

const partOf = (format: Intl.DateTimeFormat, at: number, wanted: string): string =>
  format.formatToParts(at).find(({ type }) => type === wanted)?.value ?? "";

/** As they are written beside a day, which in some languages is another form. */
export function monthNames(locale: Locale, month: Width): string[] {
  const [inDate, alone] = [formatIn(locale, { month, day: "numeric" }), formatIn(locale, { month })];
  return Array.from({ length: 12 }, (_, index) => {
    const name = partOf(inDate, Date.UTC(2001, index), "month");
    return /^\d/.test(name) ? alone.format(Date.UTC(2001, index)) : name;
  });
}

/** From Monday, as 1 January 2001 was. */
export function dayNames(locale: Locale, weekday: Width): string[] {
  const format = formatIn(locale, { weekday, day: "numeric", month: "long" });
  return Array.from({ length: 7 }, (_, index) => partOf(format, Date.UTC(2001, 0, index + 1), "weekday"));
}

/** The pattern of `DateTimeFormatter/ofLocalizedDate`. */
export function datePattern(locale: Locale, style: string): string {
  const dateStyle = style.toLowerCase() as "full" | "long" | "medium" | "short";
  const format = formatIn(locale, { dateStyle });
  const digits = (type: string): number => partOf(format, SINGLE_DIGITS, type).length;
  const letters = ({ type, value }: Intl.DateTimeFormatPart): string => {
    if (type === "literal") return `'${value.replaceAll("'", "''")}'`;
    if (type === "weekday") return "EEEE";
    if (type === "year") return "y".repeat(value.length);
    if (type === "day") return "d".repeat(digits(type));
    if (type !== "month")
      return raise("IllegalArgumentException", `Dates in ${locale.tag} need a pattern of your own.`);
    return /^\d+$/.test(value) ? "M".repeat(digits(type)) : dateStyle === "medium" ? "MMM" : "MMMM";
  };
  return format.formatToParts(SAMPLE).map(letters).join("");
}
