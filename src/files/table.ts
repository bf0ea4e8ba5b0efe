import { pipeline } from "node:stream";
import { CsvError, parse } from "csv-parse";
import { type DataMap, setKey } from "../data/data.ts";
import { cellReaders } from "./columns.ts";
import { dialect, findLayout, isBlank, type Line, lineCounter } from "./layout.ts";
import { columnsOf, extraKind, HEADER_FIX, misfit, quoted } from "./shape.ts";
import { FileError, type FileRow, type ReadOptions, type Source } from "./source.ts";

const MAX_RECORD_BYTES = 2 ** 26;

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
  const { delimiter, header: found } = findLayout(head, options);
  if (!found) {
    if (/^[\s,;"]*$/.test(head)) throw new FileError(source.name, "It is empty: there is not even a header.", 1);
    throw new FileError(source.name, `No header can be read. Check its quotes. ${HEADER_FIX}`, options.headerLine ?? 1);
  }
  const header = found;
  const columns = columnsOf(source.name, header, options);
  const width = columns.findLastIndex(({ name }) => name !== "") + 1;
  const { extraRows } = options;
  const problemWith = (line: Line): string | undefined => {
    const kind = extraRows ? undefined : extraKind(line, header);
    if (!kind) return misfit(line, header, columns, width);
    return `The row ${quoted(line)} looks like ${kind}, not data. Choose with --extra-rows skip or --extra-rows keep.`;
  };
  async function* body(): AsyncGenerator<Line[]> {
    for await (const lines of bodyOf(source, delimiter, header))
      yield extraRows === "skip" ? lines.filter((line) => !extraKind(line, header)) : lines;
  }

  const held: Line[][] = [];
  for await (const lines of body()) {
    if (hold) held.push(lines);
    for (const line of lines) {
      if (problemWith(line)) continue;
      for (let index = 0; index < width; index++) columns[index].see(line.cells[index], line.line);
    }
  }

  const readers = cellReaders(source.name, columns, delimiter, options);
  const kept = [...columns.keys()].filter((index) => header.cells[index] !== "" || !columns[index].isEmpty);
  const toRow = (line: Line): FileRow => {
    const error = problemWith(line);
    if (error) return { line: line.line, error };
    const value: DataMap = {};
    for (const index of kept) setKey(value, columns[index].name, readers[index](line.cells[index]));
    return { line: line.line, value };
  };
  for await (const lines of hold ? held : body()) yield lines.map(toRow);
}
