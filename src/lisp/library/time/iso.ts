import { spend } from "../../machine.ts";
import type { Value } from "../../values/types.ts";
import { joda } from "./joda.ts";

// The commonest shapes of dates are read here many times quicker than by the library's parser, which is left the rest
// and every error.

const WITH_OFFSET = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d{3})?(?:Z|[+-]\d\d:\d\d)$/;

const SHAPES: Record<string, RegExp | undefined> = {
  LocalDate: /^\d{4}-\d\d-\d\d$/,
  LocalDateTime: /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d{3})?$/,
  Instant: WITH_OFFSET,
  OffsetDateTime: WITH_OFFSET,
  ZonedDateTime: WITH_OFFSET,
};

const twoDigits = (text: string, at: number): number => text.charCodeAt(at) * 10 + text.charCodeAt(at + 1) - 11 * 48;

function offsetOf(text: string) {
  const { ZoneOffset } = joda();
  if (text[text.length - 1] === "Z") return ZoneOffset.UTC;
  const sign = text[text.length - 6] === "-" ? -1 : 1;
  return ZoneOffset.ofHoursMinutes(
    sign * twoDigits(text, text.length - 5) + 0,
    sign * twoDigits(text, text.length - 2) + 0,
  );
}

export function parseUsual(className: string, text: Value): object | undefined {
  if (typeof text !== "string" || !SHAPES[className]?.test(text)) return undefined;
  spend(20);
  const { Instant, LocalDate, LocalTime, OffsetDateTime, ZonedDateTime } = joda();
  try {
    const date = LocalDate.of(twoDigits(text, 0) * 100 + twoDigits(text, 2), twoDigits(text, 5), twoDigits(text, 8));
    if (className === "LocalDate") return date;
    const [hour, minute, second] = [twoDigits(text, 11), twoDigits(text, 14), twoDigits(text, 17)];
    if (hour > 23 || minute > 59 || second > 59) return undefined;
    const nanos = text[19] === "." ? (twoDigits(text, 20) * 10 + text.charCodeAt(22) - 48) * 1e6 : 0;
    if (className === "Instant") {
      const local = date.toEpochDay() * 86_400 + hour * 3600 + minute * 60 + second;
      return Instant.ofEpochSecond(local - offsetOf(text).totalSeconds(), nanos);
    }
    const moment = date.atTime(LocalTime.of(hour, minute, second, nanos));
    if (className === "LocalDateTime") return moment;
    return (className === "ZonedDateTime" ? ZonedDateTime : OffsetDateTime).of(moment, offsetOf(text));
  } catch {
    return undefined;
  }
}

const ISO_PATTERN = "yyyy-MM-ddTHH:mm:ss";
const FIELDS = /yyyy|MM|dd|HH|mm|ss/g;

/**
 * For a pattern of only fixed-width numbers and punctuation, such as `dd/MM/yyyy`, a function that writes a text of
 * that shape as ISO 8601 does.
 */
export function toIsoFrom(pattern: string): ((text: string) => string | undefined) | undefined {
  const layout = pattern.replaceAll("'T'", "T");
  if (!/^(?:yyyy|MM|dd|HH|mm|ss)(?:(?:[-/.: ]|'T')(?:yyyy|MM|dd|HH|mm|ss))*$/.test(pattern)) return undefined;
  const given = layout.match(FIELDS) ?? [];
  const wanted = (ISO_PATTERN.match(FIELDS) as string[]).slice(0, given.length);
  if (![3, 5, 6].includes(given.length) || !wanted.every((field) => layout.includes(field))) return undefined;
  const shape = new RegExp(`^${layout.replaceAll(".", "\\.").replace(/[yMdHms]/g, "\\d")}$`);
  const [year, ...others] = wanted.map((field) => layout.indexOf(field));
  return (text) => {
    // There is no year 0 of an era.
    if (!shape.test(text) || text.startsWith("0000", year)) return undefined;
    let iso = text.slice(year, year + 4);
    for (let index = 0; index < others.length; index++)
      iso += ISO_PATTERN[4 + 3 * index] + text.slice(others[index], others[index] + 2);
    return others.length === 4 ? `${iso}:00` : iso;
  };
}
