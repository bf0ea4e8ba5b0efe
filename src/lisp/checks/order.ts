import { isArray, type Value } from "../values/types.ts";

// Text whose order as text is not the order of what it spells.

interface Notation {
  what: string;
  advice: string;
  /** Each way to read the text as a number that sorts rightly, or as NaN. */
  readings: ((text: string) => number)[];
}

const reading =
  (pattern: RegExp, read: (parts: string[]) => number) =>
  (text: string): number => {
    const parts = pattern.exec(text);
    return parts ? read(parts) : Number.NaN;
  };

const secondsOf = (time = "0:0"): number => {
  const [hours, minutes, seconds = 0] = time.split(":").map(Number);
  return hours * 3600 + minutes * 60 + seconds;
};

function day(year: string, month: string | number, date: string, time?: string): number {
  const isValid = Number(month) >= 1 && Number(month) <= 12 && Number(date) <= 31;
  return isValid ? ((Number(year) * 12 + Number(month)) * 32 + Number(date)) * 1e5 + secondsOf(time) : Number.NaN;
}

const monthOf = (name: string): number => "janfebmaraprmayjunjulaugsepoctnovdec".indexOf(name.toLowerCase()) / 3 + 1;
const YEAR_LAST = /^(\d\d?)([/.-])(\d\d?)\2(\d{4}|(?<=\/)\d\d)(?:,? (\d\d?:\d\d(?::\d\d)?))?$/;
const amount = (sign: string, whole: string, fraction = "0"): number =>
  Number(`${sign}${whole.replace(/\D/g, "")}.${fraction}`);

const NOTATIONS: Notation[] = [
  {
    what: "numbers",
    advice: "Parse them first, as with parse-double.",
    readings: [
      reading(/^(-?)\p{Sc}? ?(\d+|\d{1,3}(?:,\d{3})+)(?:\.(\d+))? ?[\p{Sc}%]?$/u, ([, s, w, f]) => amount(s, w, f)),
      reading(/^(-?)\p{Sc}? ?(\d+|\d{1,3}(?:\.\d{3})+),(\d\d) ?\p{Sc}?$/u, ([, s, w, f]) => amount(s, w, f)),
    ],
  },
  {
    what: "dates",
    advice: 'Parse them first, as with (LocalDate/parse s (DateTimeFormatter/ofPattern "dd/MM/yyyy")).',
    readings: [
      reading(YEAR_LAST, ([, date, , month, year, time]) => day(year, month, date, time)),
      reading(YEAR_LAST, ([, month, , date, year, time]) => day(year, month, date, time)),
      reading(/^(\d{4})[/-](\d\d?)[/-](\d\d?)$/, ([, year, month, date]) => day(year, month, date)),
      reading(/^(\d\d?)[ -]([a-z]{3})[a-z]*[ -](\d{4})$/i, ([, date, month, year]) => day(year, monthOf(month), date)),
      reading(/^([a-z]{3})[a-z]* (\d\d?), (\d{4})$/i, ([, month, date, year]) => day(year, monthOf(month), date)),
    ],
  },
  {
    what: "times",
    advice: "Parse them first, as with (.toInstant (OffsetDateTime/parse s)).",
    readings: [
      reading(/^\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-]\d\d:?\d\d)$/, ([text]) => Date.parse(text)),
      reading(/^\d\d?:\d\d(:\d\d)?$/, ([text]) => secondsOf(text)),
    ],
  },
];

const ISO_DATE = /^\d{4}-\d\d-\d\d$/;

const STARTS_A_NOTATION = /^(?:-?\p{Sc}? ?|[A-Za-z]{3,} )\d/u;
const UTC_TIME = /^\d{4}-\d\d-\d\dT[\d:.]+Z$/;

/** Most text that is ordered is a name, a code or an ISO date, which is told cheaply. */
const mayMislead = (text: string): boolean => text.length <= 40 && STARTS_A_NOTATION.test(text) && !ISO_DATE.test(text);

/** Such times are in order as text, and reading them costs more than the sort does. */
const areUtcAlike = (keys: readonly Value[], length: number): boolean =>
  keys.every((key) => typeof key !== "string" || (key.length === length && UTC_TIME.test(key)));

const isIso = (key: Value): boolean => typeof key === "string" && ISO_DATE.test(key);
const isYearLast = (key: Value): boolean => typeof key === "string" && YEAR_LAST.test(key);

/** Two of the texts that are the other way round when read, if all of them can be read. */
function inversion(texts: readonly string[], read: (text: string) => number): [string, string] | undefined {
  const pairs: [string, number][] = [];
  for (const text of texts) {
    const number = read(text);
    if (Number.isNaN(number)) return undefined;
    pairs.push([text, number]);
  }
  pairs.sort(([a], [b]) => (a < b ? -1 : Number(a > b)));
  const index = pairs.findIndex(([, number], place) => place > 0 && number < pairs[place - 1][1]);
  return index < 0 ? undefined : [pairs[index - 1][0], pairs[index][0]];
}

/** Says why ordering these keys as they stand is a slip, if it is. */
export function misordered(keys: readonly Value[]): string | undefined {
  const sample = keys.find((key) => key !== null);
  if (isArray(sample) && sample.length <= 8) {
    const columns = sample.flatMap((part, index) => (typeof part === "string" && mayMislead(part) ? [index] : []));
    return columns.map((index) => misordered(keys.map((key) => (isArray(key) ? key[index] : null)))).find(Boolean);
  }
  if (keys.length === 2 && keys.some(isYearLast) && keys.some(isIso))
    return `The dates "${keys[0]}" and "${keys[1]}" are text in two notations. Parse them first.`;
  if (typeof sample !== "string" || !mayMislead(sample) || areUtcAlike(keys, sample.length)) return undefined;
  let texts: string[] | undefined;
  for (const { what, advice, readings } of NOTATIONS) {
    for (const read of readings) {
      if (Number.isNaN(read(sample))) continue;
      texts ??= keys.filter((key): key is string => typeof key === "string" && key !== "");
      const pair = inversion(texts, read);
      if (pair) return `These ${what} are text, so "${pair[0]}" is ordered before "${pair[1]}". ${advice}`;
    }
  }
  return undefined;
}
