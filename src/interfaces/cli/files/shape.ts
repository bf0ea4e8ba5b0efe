import { Column, isNumeric } from "./columns.ts";
import type { Line } from "./layout.ts";
import { FileError, type ReadOptions } from "./source.ts";

// What makes a line a header, and a row a row.

export const HEADER_FIX = "If the header is another line, name it with --header-line.";

const TOTAL = /^(?:(?:grand |sub-?)?totals?|sum|summe|gesamt):?$/i;
const UNIT = /^(?:[%°\p{Sc}][CF]?|[([][^\d]{1,12}[)\]]|kg|km|cm|mm|ms|pcs)$/u;

export const quoted = ({ cells }: Line): string => JSON.stringify(cells.join(" | ").slice(0, 60));

export function columnsOf(file: string, { line, cells }: Line, options: ReadOptions): Column[] {
  const names = cells.filter((cell) => cell !== "");
  const looksLikeData = names.every(isNumeric) || names.some((name) => isNumeric(name) && /\D/.test(name));
  if (looksLikeData && !options.headerLine) {
    const fix = `Add a line of column names above it, or take it as the header with --header-line ${line}.`;
    throw new FileError(file, `${names.find(isNumeric)} looks like data, not the name of a column. ${fix}`, line);
  }
  const seen = new Set<string>();
  const twice = names.find((name) => seen.size === seen.add(name).size);
  if (twice) throw new FileError(file, `Two columns are named ${twice}. Rename one. ${HEADER_FIX}`, line);
  // Tables of statistics often leave the column of row labels unnamed.
  const named = cells.map((name, index) => (name === "" && index === 0 && !seen.has("column1") ? "column1" : name));
  return named.map((name) => new Column(name, options.textColumns?.includes(name) ?? false));
}

/** Why a row does not fit under the header, if it does not. */
export function misfit(line: Line, header: Line, columns: Column[], width: number): string | undefined {
  const { cells } = line;
  const shape = (): string => `The header on line ${header.line} names ${width} columns`;
  if (cells.length < width) {
    return `${shape()}, but the row ${quoted(line)} has ${cells.length}. Add the missing cells, or remove the row. ${HEADER_FIX}`;
  }
  for (let index = 0; index < cells.length; index++) {
    if (cells[index] === "" || columns[index]?.name) continue;
    const cell = JSON.stringify(cells[index].slice(0, 60));
    return `${shape()}, but ${cell} is under none of them. Name its column, or put quotes around a cell that holds the delimiter. ${HEADER_FIX}`;
  }
}

/** Taken as data, a row of totals would double every sum, and a row of units would turn numbers into text. */
export function extraKind({ line, cells }: Line, header: Line): "totals" | "units" | undefined {
  const label = cells.findIndex((cell) => cell !== "");
  const isFiller = (cell: string): boolean => cell === "" || cell === "-";
  if (TOTAL.test(cells[label])) {
    const figures = cells.slice(label + 1).filter((cell) => !isFiller(cell));
    return figures.length > 0 && figures.every(isNumeric) ? "totals" : undefined;
  }
  if (line !== header.line + 1 || cells.length < 2) return undefined;
  return cells.every((cell) => isFiller(cell) || UNIT.test(cell)) ? "units" : undefined;
}
