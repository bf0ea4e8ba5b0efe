import { type Amount, digitsOf, type Mark, splitAmount } from "../data/amounts.ts";
import { type CellReader, Column, cellReaders, decimalMarks, READERS } from "./columns.ts";
import { DateColumn } from "./date-column.ts";
import type { ReadOptions } from "./source.ts";

// A column is plain numbers or booleans if it can be. Failing that it is amounts, then dates, and then text.

const BARE = /^-?\d[\d.]*$/;

const bare = (cell: string): string => splitAmount(cell)?.number ?? cell;

const asDigits = (mark: Mark) => (cell: string) => {
  const amount = splitAmount(cell);
  return (amount && digitsOf(amount, mark)) ?? READERS[mark](cell);
};

const AMOUNT_READERS: Record<Mark, CellReader> = {
  point: (cell) => READERS.point(bare(cell)),
  comma: (cell) => READERS.comma(bare(cell)),
};
const DIGIT_READERS: Record<Mark, CellReader> = { point: asDigits("point"), comma: asDigits("comma") };

const markRead = (reader: CellReader): Mark | undefined =>
  reader === READERS.point ? "point" : reader === READERS.comma ? "comma" : undefined;

/** What the cells of one column have been so far, in each of the ways that it may be read. */
export class TypedColumn {
  readonly name: string;
  readonly plain: Column;
  /** The same cells less their signs and currencies. It is `plain` itself until a cell has either. */
  amounts: Column;
  readonly dates: DateColumn | undefined;
  private currency: string | undefined;
  private readonly has = { money: false, negative: false, positive: false };

  constructor(name: string, { textColumns, stringColumns }: ReadOptions) {
    const isText = textColumns?.includes(name) ?? false;
    const isString = isText || (stringColumns?.includes(name) ?? false);
    this.name = name;
    this.plain = new Column(name, isString);
    this.amounts = this.plain;
    this.dates = isText ? undefined : new DateColumn(name);
  }

  see(cell: string, line: number): void {
    if (cell === "") return;
    const { fits } = this.amounts;
    if (fits.point || fits.comma) {
      const isBare = BARE.test(cell);
      if (!isBare && this.amounts === this.plain) this.amounts = this.plain.copy();
      const amount = isBare ? { number: cell, currency: undefined } : splitAmount(cell);
      if (amount) this.note(amount);
      if (this.amounts !== this.plain) this.amounts.see(amount?.number ?? cell, line);
    }
    this.plain.see(cell, line);
    this.dates?.see(cell, line);
  }

  private note({ number, currency }: Amount): void {
    const { has, amounts } = this;
    this.currency ??= currency;
    if (currency && currency !== this.currency) amounts.fits.point = amounts.fits.comma = false;
    has.money ||= /[.,]\d{1,4}$/.test(number) || (currency !== undefined && /\p{Sc}/u.test(currency));
    if (number[0] === "-") has.negative = true;
    else has.positive = true;
  }

  /** A sign or three capitals alone do not make money of `+4930123`, `(212)` or `TOP 10`. */
  get isAmounts(): boolean {
    const { has, amounts } = this;
    return (amounts.fits.point || amounts.fits.comma) && (has.money || (has.negative && has.positive));
  }
}

/** How to read each column, by the cells that have been seen. Columns of one type get the same function. */
export function typedReaders(
  file: string,
  columns: TypedColumn[],
  delimiter: string,
  options: ReadOptions,
): CellReader[] {
  const plain = columns.map((column) => column.plain);
  const readers = cellReaders(file, plain, delimiter, options);
  const isAmounts = (index: number): boolean => readers[index] === READERS.text && columns[index].isAmounts;
  const withAmounts = columns.map((column, index) => (isAmounts(index) ? column.amounts : column.plain));
  const markOf = decimalMarks(file, withAmounts, delimiter, options);
  const orders = new Set(columns.flatMap(({ dates }) => dates?.proven ?? []));
  const usual = orders.size === 1 ? [...orders][0] : undefined;
  return columns.map(({ name, amounts, dates }, index) => {
    const dateReader = dates?.reader(file, options, usual);
    if (dateReader) return dateReader;
    const mark = isAmounts(index) ? markOf(amounts) : markRead(readers[index]);
    if (mark && options.decimalColumns?.includes(name)) return DIGIT_READERS[mark];
    return mark && isAmounts(index) ? AMOUNT_READERS[mark] : readers[index];
  });
}
