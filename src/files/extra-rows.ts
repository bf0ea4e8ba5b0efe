import { digitsOf, isCurrencyCode, splitAmount } from "../data/amounts.ts";
import { isIsoDate, looksLikeDate } from "../data/dates.ts";
import { isNumeric } from "./columns.ts";
import { isFigure, type Line } from "./layout.ts";

// Taken as data, a row of totals would double every sum, and a note or a row of units would turn numbers into text.
// A row that is skipped by mistake is as bad, so a payee called Total Energies takes more than its name to be one.

export type Extra = "totals" | "units" | "a note";

const WORDS =
  "(?:sub-?)?totals?|sum|(?:zwischen|gesamt|end)?summe|(?:ins)?gesamt(?:betrag)?|totaal|totale|totaux|totalt|summa|suma|razem|итого|всего|合计|合計|总计|小计";
const TOTAL = new RegExp(`^(?:grand )?(?:${WORDS})\\s?:?$`, "i");
const TOTAL_PHRASE = new RegExp(
  `(?:^|\\s)(?:${WORDS})\\s?:?$|^(?:${WORDS})(?::| (?:for|of|amount|due|général) ?| ?\\()`,
  "i",
);
const TOTAL_WORD = new RegExp(`(?<!\\p{L})(?:${WORDS}|overall|balance|saldo)(?!\\p{L})`, "iu");
const BALANCES =
  "(?:opening|closing|beginning|ending) balance|balance (?:brought|carried) forward|(?:anfangs|eröffnungs|end|schluss)saldo|saldovortrag|(?:alter|neuer) saldo|(?:alter |neuer |letzter )?kontostand";
const BALANCE = new RegExp(
  `^(?:${BALANCES})(?: as (?:of|at) .*| (?:(?:on|am|vom|zum|per) )?\\d[\\d./-]{5,9})?:?$`,
  "i",
);
const UNIT = /^(?:[%°\p{Sc}][CF]?|[([][^\d]{1,12}[)\]]|kg|km|cm|mm|ms|pcs)$/u;
const NOTE =
  /^(?:[*#=©]|--|(?:end of|generated|exported|printed|created (?:on|by|at)|page \d|notes?|source|confidential|disclaimer)\b)|:(?:\s|$)|\S+ \S+ \S+(?: \S|[.!]$)/i;

const PROSE_SAMPLE = 1000;

const isFiller = (cell: string): boolean => cell === "" || cell === "-";

/** Near enough to tell a sum by. A last comma with one or two digits after it is the decimal mark. */
function sizeOf(cell: string): number {
  const plain = Number(cell);
  const amount = Number.isNaN(plain) ? splitAmount(cell) : undefined;
  return amount ? Number(digitsOf(amount, /,\d\d?$/.test(amount.number) ? "comma" : "point")) : plain;
}

/** The rule of version 0.2.0, by which the rows that it stored are found. */
export function wasExtra({ line, cells }: Line, header: Line): boolean {
  const [label, ...rest] = cells.filter((cell) => cell !== "");
  const figures = rest.filter((cell) => cell !== "-");
  if (/^(?:(?:grand |sub-?)?totals?|sum|summe|gesamt):?$/i.test(label))
    return figures.length > 0 && figures.every(isNumeric);
  return line === header.line + 1 && cells.length > 1 && cells.every((cell) => isFiller(cell) || UNIT.test(cell));
}

/** What the rows of data so far have had in one column. */
class Habit {
  isAlwaysFilled = true;
  /** Every cell has been a figure or a date. */
  isTyped = true;
  hasProse = false;
  filled = 0;
  /** Of all its figures, and of those since the latest row of totals. */
  readonly sums = [0, 1].map(() => ({ sum: 0, terms: 0 }));

  add(cell: string): void {
    if (cell === "") this.isAlwaysFilled = false;
    if (isFiller(cell)) return;
    this.filled++;
    if (this.isTyped && isIsoDate(cell)) return;
    const size = this.isTyped ? sizeOf(cell) : Number.NaN;
    if (Number.isNaN(size)) {
      this.isTyped &&= looksLikeDate(cell) || isFigure(cell);
      this.hasProse ||= !this.isTyped && this.filled <= PROSE_SAMPLE && NOTE.test(cell);
    } else if (size !== 0) {
      for (const running of this.sums) {
        running.sum += size;
        running.terms++;
      }
    }
  }

  isSummedBy(cell: string): boolean {
    const size = isFiller(cell) ? Number.NaN : sizeOf(cell);
    return this.isTyped && this.sums.some(({ sum, terms }) => terms > 1 && Math.abs(sum - size) < 0.005);
  }

  isStrange(cell: string): boolean {
    return this.isTyped && this.filled > 0 && !isFiller(cell) && !isFigure(cell) && !looksLikeDate(cell);
  }
}

/** Tells the rows that are not data from those that are. It is shown each row once, in order. */
export class ExtraRows {
  private readonly header: Line;
  private readonly habits: Habit[];
  private rows = 0;

  constructor(header: Line, width: number) {
    this.header = header;
    this.habits = Array.from({ length: width }, () => new Habit());
  }

  kindOf(line: Line): Extra | undefined {
    const { habits } = this;
    const kind = this.isPlainlyData(line.cells) ? undefined : this.judge(line);
    if (kind === "totals") for (const { sums } of habits) sums[1] = { sum: 0, terms: 0 };
    if (kind || line.cells.length < habits.length) return kind;
    this.rows++;
    for (let index = 0; index < habits.length; index++) habits[index].add(line.cells[index]);
    return undefined;
  }

  /** Most rows fill what the others fill, and start with a digit wherever the others do. */
  private isPlainlyData(cells: string[]): boolean {
    const isUsual = (habit: Habit, index: number): boolean => {
      const cell = cells[index] ?? "";
      if (cell === "") return !habit.isAlwaysFilled;
      return habit.isTyped ? /^-?\d[^a-z]*$/i.test(cell) : !TOTAL_WORD.test(cell) && !BALANCE.test(cell);
    };
    return this.rows > 0 && this.habits.every(isUsual);
  }

  private judge({ line, cells }: Line): Extra | undefined {
    const { habits, rows, header } = this;
    const isUnit = (cell: string): boolean => isFiller(cell) || UNIT.test(cell) || isCurrencyCode(cell);
    if (line === header.line + 1 && cells.length > 1 && cells.every(isUnit)) return "units";
    const isLabel = (cell: string): boolean => !isUnit(cell) && !isFigure(cell) && !looksLikeDate(cell);
    const labels = cells.filter(isLabel);
    const first = cells.findIndex((cell) => cell !== "");
    const lacking = habits.filter((habit, index) => rows > 0 && habit.isAlwaysFilled && isFiller(cells[index] ?? ""));
    const isStrange = habits[first]?.isStrange(cells[first]) ?? false;
    if (!cells.some(isFigure)) {
      const isWorded = NOTE.test(cells[first]) && !looksLikeDate(cells[first]) && !habits[first]?.hasProse;
      const isSparse = lacking.length * 2 >= habits.length;
      if (isStrange && (isSparse || TOTAL_WORD.test(cells[first]))) return "a note";
      return isWorded && (isStrange || isSparse) ? "a note" : undefined;
    }
    if (labels.some((label) => BALANCE.test(label))) return "totals";
    const isAlone = labels.length === 1 && labels[0] === cells[first] && !cells.some(looksLikeDate);
    if (isAlone && (TOTAL.test(labels[0]) || (TOTAL_PHRASE.test(labels[0]) && cells.includes("")))) return "totals";
    const isSum = habits.some((habit, index) => habit.isSummedBy(cells[index] ?? ""));
    const lacksKey = lacking.includes(habits[0]);
    if (labels.some((label) => TOTAL_WORD.test(label)) && (isStrange || lacksKey || (isSum && isAlone)))
      return "totals";
    if (isSum && (labels.length === 0 ? lacksKey : isAlone && isStrange)) return "totals";
    return isAlone && isStrange && lacking.length > 0 && NOTE.test(labels[0]) ? "a note" : undefined;
  }
}
