import { pipeline } from "node:stream";
import { CsvError, parse } from "csv-parse";
import { type DataMap, setKey } from "../data/data.ts";
import { Column, cellReaders, isNumeric } from "./columns.ts";
import { dialect, findLayout, isBlank, type Line, lineCounter } from "./layout.ts";
import { FileError, type FileRow, type ReadOptions, type Source } from "./source.ts";

const MAX_RECORD_BYTES = 2 ** 26;
const HEADER_FIX = "If the header is another line, name it with --header-line.";

/** The text from the start of a line on. The parser is slow on rows that are not as wide as its first. */
async function* fromLine(source: Source, line: number): AsyncGenerator<string> {
  let [left, rest] = [line - 1, ""];
  for await (const chunk of source.chunks()) {
    rest += chunk;
    for (; left > 0; left--) {
      const end = /\r?\n|\r(?!$)/.exec(rest);
      if (!end) break;
      rest = rest.slice(end.index + end[0].length);
    }
    if (left > 0) continue;
    yield rest;
    rest = "";
  }
}

/** The lines below the header, a chunk's worth at a time, without blank ones or the header printed again. */
async function* bodyOf(source: Source, delimiter: string, header: Line): AsyncGenerator<Line[]> {
  const parser = parse({ ...dialect(delimiter), max_record_size: MAX_RECORD_BYTES });
  const number = lineCounter(header.line);
  const isHeader = ({ line, cells }: Line): boolean =>
    line === header.line || (cells.length > 1 && header.cells.every((name, index) => name === cells[index]));
  // Any failure also ends the loop below.
  pipeline(fromLine(source, header.line), parser, () => {});
  try {
    for await (const first of parser) {
      const lines = [number(first)];
      for (let cells = parser.read(); cells; cells = parser.read()) lines.push(number(cells));
      yield lines.filter((line) => !isBlank(line) && !isHeader(line));
    }
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    const problem = /QUOTE_NOT_CLOSED|MAX_RECORD/.test(error.code)
      ? "A quote is opened and never closed."
      : "Text follows a closing quote.";
    const fix = 'Put the whole cell in quotes, and write each quote inside it as "".';
    throw new FileError(source.name, `${problem} ${fix}`, await lineOfFault(source, delimiter, header));
  }
}

/** A failed parser drops the records that it had ready, so the lines before the fault are counted afresh. */
function lineOfFault(source: Source, delimiter: string, header: Line): Promise<number> {
  const number = lineCounter(header.line);
  const count = (cells: string[]): null => {
    number(cells);
    return null;
  };
  const parser = parse({ ...dialect(delimiter), max_record_size: MAX_RECORD_BYTES, on_record: count }).resume();
  return new Promise((resolve) => pipeline(fromLine(source, header.line), parser, () => resolve(number([]).line)));
}

function columnsOf(file: string, { line, cells }: Line, options: ReadOptions): Column[] {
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

function misfit({ cells }: Line, header: Line, columns: Column[], width: number): string | undefined {
  const shape = (): string => `The header on line ${header.line} names ${width} columns`;
  if (cells.length < width) {
    const row = JSON.stringify(cells.join(" | ").slice(0, 60));
    return `${shape()}, but the row ${row} has ${cells.length}. Add the missing cells, or remove the row. ${HEADER_FIX}`;
  }
  for (let index = 0; index < cells.length; index++) {
    if (cells[index] === "" || columns[index]?.name) continue;
    const cell = JSON.stringify(cells[index].slice(0, 60));
    return `${shape()}, but ${cell} is under none of them. Name its column, or put quotes around a cell that holds the delimiter. ${HEADER_FIX}`;
  }
}

/**
 * The rows of a table as maps. A column's type depends on all of its cells, so the table is gone through twice: from
 * memory if `hold` is set, and otherwise from its source. No row is given before the whole is known to be readable.
 */
export async function* tableRows(
  source: Source,
  head: string,
  options: ReadOptions,
  hold: boolean,
): AsyncGenerator<FileRow[]> {
  const { delimiter, header } = findLayout(head, options);
  if (!header) {
    if (/^[\s,;"]*$/.test(head)) return;
    throw new FileError(source.name, `No header can be read. Check its quotes. ${HEADER_FIX}`, options.headerLine ?? 1);
  }
  const columns = columnsOf(source.name, header, options);
  const width = columns.findLastIndex(({ name }) => name !== "") + 1;
  const held: Line[][] = [];
  for await (const lines of bodyOf(source, delimiter, header)) {
    if (hold) held.push(lines);
    for (const line of lines) {
      if (misfit(line, header, columns, width)) continue;
      for (let index = 0; index < width; index++) columns[index].see(line.cells[index], line.line);
    }
  }

  const readers = cellReaders(source.name, columns, delimiter, options);
  const kept = [...columns.keys()].filter((index) => header.cells[index] !== "" || !columns[index].isEmpty);
  const toRow = (line: Line): FileRow => {
    const error = misfit(line, header, columns, width);
    if (error) return { line: line.line, error };
    const value: DataMap = {};
    for (const index of kept) setKey(value, columns[index].name, readers[index](line.cells[index]));
    return { line: line.line, value };
  };
  for await (const lines of hold ? held : bodyOf(source, delimiter, header)) yield lines.map(toRow);
}
