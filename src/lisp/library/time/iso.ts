import { spend } from "../../machine.ts";
import type { Value } from "../../values/types.ts";
import { joda } from "./joda.ts";

const SHAPES: Record<string, RegExp | undefined> = {
  LocalDate: /^\d{4}-\d\d-\d\d$/,
  LocalDateTime: /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d{3})?$/,
  Instant: /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d{3})?Z$/,
};

const twoDigits = (text: string, at: number): number => text.charCodeAt(at) * 10 + text.charCodeAt(at + 1) - 11 * 48;

/** Reads the commonest shapes many times quicker than the library's parser, which is left the rest and every error. */
export function parseUsual(className: string, text: Value): object | undefined {
  if (typeof text !== "string" || !SHAPES[className]?.test(text)) return undefined;
  spend(20);
  const { LocalDate, LocalTime, ZoneOffset } = joda();
  try {
    const date = LocalDate.of(twoDigits(text, 0) * 100 + twoDigits(text, 2), twoDigits(text, 5), twoDigits(text, 8));
    if (className === "LocalDate") return date;
    const nanos = Number(text.slice(20, 23)) * 1e6;
    const moment = date.atTime(LocalTime.of(twoDigits(text, 11), twoDigits(text, 14), twoDigits(text, 17), nanos));
    return className === "Instant" ? moment.toInstant(ZoneOffset.UTC) : moment;
  } catch {
    return undefined;
  }
}
