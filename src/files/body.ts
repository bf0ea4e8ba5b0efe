import { pipeline } from "node:stream";
import { CsvError, parse } from "csv-parse";
import { dialect, isBlank, type Line, lineCounter } from "./layout.ts";
import { FileError, type Source } from "./source.ts";

const MAX_RECORD_BYTES = 2 ** 26;

/** The text from the start of a line on. */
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

/** The records from the header on, a chunk's worth at a time. */
export async function* recordsOf(
  chunks: AsyncGenerator<string>,
  delimiter: string,
  header: Line,
): AsyncGenerator<Line[]> {
  const parser = parse({ ...dialect(delimiter), max_record_size: MAX_RECORD_BYTES });
  const number = lineCounter(header.line);
  try {
    // Any failure also ends the loop below.
    pipeline(chunks, parser, () => {});
    for await (const first of parser) {
      const records = [number(first)];
      for (let cells = parser.read(); cells; cells = parser.read()) records.push(number(cells));
      yield records;
    }
  } finally {
    await chunks.return(undefined);
  }
}

/** The lines below the header, a chunk's worth at a time, without blank ones or the header printed again. */
export async function* bodyOf(source: Source, delimiter: string, header: Line): AsyncGenerator<Line[]> {
  const isHeader = ({ line, cells }: Line): boolean =>
    (line === header.line && !header.isGiven) ||
    (cells.length > 1 && header.cells.every((name, index) => name === cells[index]));
  try {
    for await (const records of recordsOf(fromLine(source, header.line), delimiter, header))
      yield records.filter((line) => !isBlank(line) && !isHeader(line));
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
