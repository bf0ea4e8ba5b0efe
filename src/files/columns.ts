import type { Mark } from "../data/amounts.ts";
import { type Data, narrowInteger } from "../data/data.ts";
import { EXACT_DIGITS, significantDigits } from "../data/digits.ts";
import { FileError, type ReadOptions } from "./source.ts";

// A column has one type, which all of its cells decide together. Where a number would lose anything, it stays text.

export type CellReader = (cell: string) => Data;

const INTEGER = /^(?:0|-?[1-9]\d*)$/;
const BOOLEAN = /^(?:true|false)$/i;
const LONGEST_NUMBER = 100;
const ZERO = "0".charCodeAt(0);

/** Digits in groups with plain spaces between them may be a phone number, unless a fraction follows. */
const numberPattern = (mark: string, group: string, exponent: string): RegExp =>
  new RegExp(
    `^[-−]?(?:0|[1-9]\\d*|[1-9]\\d{0,2}(?:(?:[${group}'’\u00a0\u202f]\\d{3})+|(?: \\d{3})+(?=[${mark}])))` +
      `(?:[${mark}]\\d+)?${exponent}$`,
  );

const patterns = (exponent: string): Record<Mark, RegExp> => ({
  point: numberPattern(".", ",", exponent),
  comma: numberPattern(",", ".", exponent),
});

const PATTERNS = patterns("(?:[eE][-+]\\d{1,3})?");
const WITHOUT_EXPONENT = patterns("");

/** The usual number: too short to lose a digit, and with no exponent. */
const isShortNumber = (cell: string, mark: Mark): boolean =>
  cell.length <= EXACT_DIGITS && WITHOUT_EXPONENT[mark].test(cell);

/** Its digits and their power of ten are both exact, so the one division rounds as parsing would. */
function shortNumber(cell: string, mark: Mark): number {
  const markCode = (mark === "point" ? "." : ",").charCodeAt(0);
  let digits = 0;
  let scale = 0;
  for (let at = 0; at < cell.length; at++) {
    const code = cell.charCodeAt(at);
    if (code === markCode) scale = 1;
    if (code < ZERO || code > ZERO + 9) continue;
    digits = digits * 10 + (code - ZERO);
    scale *= 10;
  }
  const size = digits / (scale || 1);
  return cell[0] === "-" || cell[0] === "−" ? 0 - size : size;
}

/** Undefined unless the cell is a number when written with this decimal mark, and one that keeps every digit. */
function toNumber(cell: string, mark: Mark): number | bigint | undefined {
  if (isShortNumber(cell, mark)) return shortNumber(cell, mark);
  if (cell.length > LONGEST_NUMBER || !PATTERNS[mark].test(cell)) return undefined;
  // Long ids and floats, as programs print them.
  if (INTEGER.test(cell)) return narrowInteger(BigInt(cell));
  if (mark === "point" && String(Number(cell)) === cell) return Number(cell);
  const plain = cell
    .replace(mark === "point" ? /[,'’\s]/g : /[.'’\s]/g, "")
    .replace(",", ".")
    .replace("−", "-")
    .replace(/\.0+$/, "");
  if (INTEGER.test(plain)) return narrowInteger(BigInt(plain));
  const number = Number(plain) + 0;
  if (plain.length <= EXACT_DIGITS && !/e/i.test(plain)) return number;
  // Programs print a float with its shortest digits, or with 17.
  const digits = significantDigits(plain);
  const isExact = [String(number), number.toPrecision(17)].some((shown) => significantDigits(shown) === digits);
  return isExact && Number.isFinite(number) ? number : undefined;
}

export const isNumeric = (cell: string): boolean => PATTERNS.point.test(cell) || PATTERNS.comma.test(cell);

/** What the cells of one column have been so far. */
export class Column {
  readonly name: string;
  isEmpty = true;
  isBoolean = true;
  /** It has a workbook's own numbers, whose mark is not in doubt and says nothing of the text beside them. */
  isPoint = false;
  readonly fits = { point: true, comma: true };
  readonly uses = { point: false, comma: false };
  /** The first cell that has a point or a comma. */
  marked: { cell: string; line: number } | undefined;

  constructor(name: string, isText: boolean) {
    this.name = name;
    if (isText) this.isBoolean = this.fits.point = this.fits.comma = false;
  }

  copy(): Column {
    return Object.assign(new Column(this.name, false), this, { fits: { ...this.fits }, uses: { ...this.uses } });
  }

  see(cell: string, line: number): void {
    if (cell === "") return;
    const { fits, uses } = this;
    this.isEmpty = false;
    this.isBoolean &&= BOOLEAN.test(cell);
    if (!(fits.point || fits.comma) || (cell.length <= LONGEST_NUMBER && INTEGER.test(cell))) return;
    fits.point &&= isShortNumber(cell, "point") || toNumber(cell, "point") !== undefined;
    fits.comma &&= isShortNumber(cell, "comma") || toNumber(cell, "comma") !== undefined;
    uses.point ||= cell.includes(".");
    uses.comma ||= cell.includes(",");
    if (uses.point || uses.comma) this.marked ??= { cell, line };
  }

  /** True when it has fractions that only this mark explains. */
  proves(mark: Mark): boolean {
    return !this.isPoint && this.uses[mark] && this.fits[mark] && !this.fits[mark === "point" ? "comma" : "point"];
  }
}

const MARKS = ["point", "comma"] as const;

export const READERS: Record<Mark | "boolean" | "text", CellReader> = {
  point: (cell) => toNumber(cell, "point") ?? null,
  comma: (cell) => toNumber(cell, "comma") ?? null,
  boolean: (cell) => (cell === "" ? null : cell.length === "true".length),
  text: (cell) => cell,
};

/** Gives a column's decimal mark, or undefined if it is not numbers. One column may settle it for the others. */
export function decimalMarks(
  file: string,
  columns: Column[],
  delimiter: string,
  options: ReadOptions,
): (column: Column) => Mark | undefined {
  const proven = MARKS.filter((mark) => columns.some((column) => column.proves(mark)));
  // Between commas, "1,2" is as likely a list as a number, so it says nothing about the other columns.
  const telling = delimiter === "," ? proven.filter((mark) => mark === "point") : proven;
  const fileMark = options.decimal ?? (telling.length === 1 ? telling[0] : undefined);

  return (column) => {
    const { fits, uses, marked, name } = column;
    if (column.isPoint) return fits.point ? "point" : undefined;
    if (options.decimal || !marked) return fits[fileMark ?? "point"] ? (fileMark ?? "point") : undefined;
    const own = MARKS.find((mark) => column.proves(mark));
    if (own) return own === "comma" && delimiter === "," && fileMark === "point" ? undefined : own;
    // Only thousands are marked. With points, that is also how versions and addresses look.
    if (!fits.point) return fits.comma && fileMark === "comma" ? "comma" : undefined;
    if (!fits.comma) return "point";
    if (fileMark) return fileMark;
    if (!uses.comma && delimiter !== ";" && !proven.includes("comma")) return "point";
    const [point, comma] = MARKS.map((mark) => toNumber(marked.cell, mark));
    const fix = `Say which with --decimal point or --decimal comma, or keep it as text with --text-columns.`;
    throw new FileError(
      file,
      `${marked.cell} in the column ${name} could be ${point} or ${comma}. ${fix}`,
      marked.line,
    );
  };
}

/** How to read each column as plain numbers, booleans or text. Columns of one type get the same function. */
export function cellReaders(file: string, columns: Column[], delimiter: string, options: ReadOptions): CellReader[] {
  const markOf = decimalMarks(file, columns, delimiter, options);
  return columns.map((column) => {
    if (column.isBoolean) return READERS.boolean;
    return READERS[markOf(column) ?? "text"];
  });
}
