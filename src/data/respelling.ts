import { CURRENCY, digitsOf, type Mark, splitAmount } from "./amounts.ts";
import { DATE, type DateOrder, isIsoDate, isoDate } from "./dates.ts";
import { withPlaces } from "./digits.ts";

/** One way in which the cells inside a text may be read. What is left out stays as it is written. */
export interface Reading {
  order?: DateOrder | undefined;
  mark?: Mark | undefined;
}

const DATES = new RegExp(String.raw`(?<![\d/.])${DATE}(?!\d)`, "gi");
const MONEY = `(?:${CURRENCY})`;
/** A minus before an amount is left where it is, since it may be what joins the parts of a key. */
const AMOUNTS = new RegExp(
  String.raw`\(?\+?(?:${MONEY} ?)?[-−]?(?<!\d)\d+(?:[.,'’\u00a0\u202f]\d+| \d{3}(?=[ .,]))*(?:(?<=[.,]\d\d)-(?!\w))?(?:\s?${MONEY}(?![A-Za-z]))?\)?`,
  "gu",
);

function plainAmount(text: string, mark: Mark): string | undefined {
  const amount = splitAmount(text);
  const digits = amount && digitsOf(amount, mark);
  return digits && withPlaces(digits, 0);
}

export const datesIn = (text: string): string[] => (text.match(DATES) ?? []).filter((date) => !isIsoDate(date));

/** The text as it would be had its dates been read as ISO 8601, and its amounts as numbers. */
export function respelled(text: string, { order, mark }: Reading): string {
  const whole = mark && plainAmount(text, mark);
  if (whole) return whole;
  const amounts = (part: string): string =>
    mark ? part.replace(AMOUNTS, (one) => plainAmount(one, mark) ?? one) : part;
  let [done, from] = ["", 0];
  for (const { 0: date, index } of text.matchAll(DATES)) {
    done += amounts(text.slice(from, index)) + ((order && !isIsoDate(date) && isoDate(date, order)) || date);
    from = index + date.length;
  }
  return done + amounts(text.slice(from));
}
