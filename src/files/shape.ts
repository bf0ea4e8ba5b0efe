import { looksLikeDate } from "../data/dates.ts";
import { isNumeric } from "./columns.ts";
import { isFigure, type Line } from "./layout.ts";
import { FileError, type ReadOptions } from "./source.ts";

// What makes a line a header, and a row a row.

export const HEADER_FIX = "If the header is another line, name it with --header-line.";

/** Addresses, account numbers and codes with leading zeros. */
const IDENTIFIER = /^(?:[^\s@]+@[^\s@]+\.\w+|[A-Z]{2}\d\d ?[A-Z\d ]{10,}|0\d{2,}|[A-Z]{1,4}-\d+)$/;

export const quoted = ({ cells }: Line): string => JSON.stringify(cells.join(" | ").slice(0, 60));

/** Whole numbers name columns only as a series, such as years or months. */
function isSeries(numbers: number[]): boolean {
  const areYears = numbers.every((number) => number >= 1900 && number <= 2100);
  return numbers.length > 1 && (areYears || numbers.every((number, index) => number === numbers[0] + index));
}

/** A cell of the header that is more like the values below it than like a name. */
function valueIn({ line, cells }: Line, lines: Line[]): string | undefined {
  const names = cells.filter((cell) => cell !== "");
  if (names.every(isNumeric)) return names[0];
  const wholes = names.filter((name) => /^\d+$/.test(name));
  const below = lines.filter((other) => other.line > line);
  return cells.find((name, index) => {
    if (isNumeric(name) && /\D/.test(name)) return true;
    if (wholes.includes(name) && isSeries(wholes.map(Number))) return false;
    const kinds = [isFigure, looksLikeDate, (cell: string) => IDENTIFIER.test(cell)];
    return kinds.some((is) => is(name) && (below.length === 0 || below.some((other) => is(other.cells[index] ?? ""))));
  });
}

/** The names of the columns. `lines` are the first of the table. */
export function namesOf(file: string, header: Line, lines: Line[], options: ReadOptions): string[] {
  const { line, cells } = header;
  const names = cells.filter((cell) => cell !== "");
  const value = options.headerLine || header.isGiven ? undefined : valueIn(header, lines);
  if (value !== undefined) {
    const fix = `Name the columns with --columns or in a line above it, or take it as the header with --header-line ${line}.`;
    throw new FileError(file, `${value} looks like data, not the name of a column. ${fix}`, line);
  }
  const seen = new Set<string>();
  const twice = names.find((name) => seen.size === seen.add(name).size);
  if (twice) {
    const fix = `Rename one, or give every column a name with --header-line ${line} and --columns.`;
    throw new FileError(file, `Two columns are named ${twice}. ${fix} ${HEADER_FIX}`, line);
  }
  // Tables of statistics often leave the column of row labels unnamed.
  return cells.map((name, index) => (name === "" && index === 0 && !seen.has("column1") ? "column1" : name));
}

/** Why a row does not fit under the header, if it does not. */
export function misfit(line: Line, header: Line, names: string[], width: number): string | undefined {
  const { cells } = line;
  const shape = (): string => `The header on line ${header.line} names ${width} columns`;
  if (cells.length < width) {
    return `${shape()}, but the row ${quoted(line)} has ${cells.length}. Add the missing cells, or remove the row. ${HEADER_FIX}`;
  }
  for (let index = 0; index < cells.length; index++) {
    if (cells[index] === "" || names[index]) continue;
    const cell = JSON.stringify(cells[index].slice(0, 60));
    return `${shape()}, but ${cell} is under none of them. Name its column, or put quotes around a cell that holds the delimiter. ${HEADER_FIX}`;
  }
}
