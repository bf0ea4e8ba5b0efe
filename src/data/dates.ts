// Dates as people and spreadsheets write them.

export const DATE_ORDERS = ["day-first", "month-first", "year-first"] as const;
export type DateOrder = (typeof DATE_ORDERS)[number];

const MONTHS = "january february march april may june july august september october november december".split(" ");
const NAME = String.raw`(?:${MONTHS.map((month) => month.slice(0, 3)).join("|")})[a-z]{0,6}\.?`;
const YEAR = String.raw`(?:\d{4}|\d\d)`;
const DAY = [
  ...["/", "\\.", "-"].map((mark) => String.raw`\d\d?${mark}\d\d?${mark}${YEAR}`),
  ...["/", "\\.", "-"].map((mark) => String.raw`\d{4}${mark}\d\d?${mark}\d\d?`),
  String.raw`\d\d?(?:st|nd|rd|th|\.)?[ /-]?${NAME},?[ /-]?${YEAR}`,
  String.raw`${NAME} \d\d?(?:st|nd|rd|th)?,? \d{4}`,
].join("|");
/** For an expression that ignores case. */
export const DATE = String.raw`(${DAY})(?:,? (\d\d?):([0-5]\d)(:[0-5]\d)? ?([ap]m)?)?`;
const WHOLE = new RegExp(`^${DATE}$`, "i");
const ISO_DAY = /^\d{4}-\d\d-\d\d/;
/** As POSIX reads a year of two digits. */
const FIRST_YEAR = 1969;

export const isIsoDate = (text: string): boolean => ISO_DAY.test(text);
export const looksLikeDate = (text: string): boolean => isIsoDate(text) || WHOLE.test(text);

const padded = (number: number): string => String(number).padStart(2, "0");

function fieldsOf(day: string, order: DateOrder): [year: string, month: number, day: number] | undefined {
  const [first, second, third] = day.match(/\d+/g) as string[];
  if (third === undefined) {
    const name = (/[a-z]{3,}/i.exec(day.replace(/(?<=\d)(st|nd|rd|th)/i, "")) as RegExpExecArray)[0].toLowerCase();
    return [second, MONTHS.findIndex((month) => month.startsWith(name)) + 1, Number(first)];
  }
  if (first.length === 4) return [first, Number(second), Number(third)];
  if (order === "year-first") return first.length === 2 ? [first, Number(second), Number(third)] : undefined;
  return order === "day-first" ? [third, Number(second), Number(first)] : [third, Number(first), Number(second)];
}

/** As ISO 8601, with its time if it has one. Undefined unless it is a real date when read in this order. */
export function isoDate(text: string, order: DateOrder): string | undefined {
  const [, written, hours, minutes, seconds = ":00", half] = WHOLE.exec(text) ?? [];
  const fields = written && fieldsOf(written, order);
  if (!fields) return undefined;
  const [digits, month, day] = fields;
  const year = digits.length === 4 ? Number(digits) : FIRST_YEAR + ((Number(digits) + 2000 - FIRST_YEAR) % 100);
  const moment = new Date(Date.UTC(year, month - 1, day));
  if (year < 1000 || moment.getUTCMonth() !== month - 1 || moment.getUTCDate() !== day) return undefined;
  const date = `${year}-${padded(month)}-${padded(day)}`;
  if (hours === undefined) return date;
  if (Number(hours) > (half ? 12 : 23)) return undefined;
  const hour = half ? (Number(hours) % 12) + (/p/i.test(half) ? 12 : 0) : Number(hours);
  return `${date}T${padded(hour)}:${minutes}${seconds}`;
}
