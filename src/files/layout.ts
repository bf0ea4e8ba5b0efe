import { parse } from "csv-parse/sync";
import { splitAmount } from "../data/amounts.ts";
import { isNumeric } from "./columns.ts";
import { countLineBreaks, type ReadOptions } from "./source.ts";

/** How cells are separated, and which line names them. */
export interface Layout {
  delimiter: string;
  header: Line | undefined;
  /** How many of the first lines agree with it. */
  support: number;
  /** The first lines that are not blank, from the first that fills several cells. */
  lines: Line[];
}

export interface Line {
  line: number;
  cells: string[];
  /** Set on a header that an option gave, whose own line in the file is data. */
  isGiven?: boolean;
}

/** When two explain a file equally well the earlier wins, since commas also turn up in numbers and names. */
const DELIMITERS = ["\t", ";", ",", "|"];
/** For a file with one column, in which a comma can only be part of a value. */
const NO_DELIMITER = "\0";
const SAMPLE_LINES = 60;
const SEP_LINE = /^"?sep=(.)"?[,;\t]*\r?\n/i;

export const dialect = (delimiter: string) => ({
  delimiter,
  record_delimiter: ["\r\n", "\n", "\r"],
  relax_column_count: true,
  relax_quotes: true,
  trim: true,
});

/** Numbers records by the line that each starts on. It is many times quicker than asking the parser. */
export function lineCounter(first: number): (cells: string[]) => Line {
  let next = first;
  return (cells) => {
    const line = next++;
    for (const cell of cells) next += countLineBreaks(cell);
    return { line, cells };
  };
}

export const isBlank = ({ cells }: Line): boolean => cells.every((cell) => cell === "");
export const isFigure = (cell: string): boolean => isNumeric(cell) || splitAmount(cell) !== undefined;
const filled = ({ cells }: Line): number => cells.filter((cell) => cell !== "").length;
const hasNumber = ({ cells }: Line): boolean => cells.some(isFigure);

function sample(head: string, delimiter: string, from: number): Line[] {
  const lines: Line[] = [];
  const number = lineCounter(1);
  const keep = (cells: string[]): string[] => {
    lines.push(number(cells));
    return cells;
  };
  try {
    parse(head, { ...dialect(delimiter), to: from + SAMPLE_LINES, on_record: keep });
  } catch {
    // A wrong delimiter trips over quotes, and so gets less support. A real fault is reported when the rows are read.
  }
  return lines.filter((line) => line.line >= from && !isBlank(line));
}

/** Titles and notes above a table fill fewer cells than its header does. */
function headerAmong(lines: Line[], usual: Line[]): Line {
  const fullest = Math.max(...usual.map(filled));
  const hasLabels = usual.some(({ cells }) => cells[0] !== "");
  const index = lines.findIndex((line) => filled(line) + Number(hasLabels && line.cells[0] === "") >= fullest);
  const standsApart = index > 0 && lines[index - 1].line < lines[index].line - 1;
  return !hasNumber(lines[index]) && (standsApart || lines.slice(index + 1).some(hasNumber)) ? lines[index] : lines[0];
}

function layoutWith(head: string, delimiter: string, from: number, headerLine: number | undefined): Layout {
  const all = sample(head, delimiter, from);
  const start = headerLine ? 0 : all.findIndex((line) => filled(line) > 1);
  const lines = start < 0 ? [] : all.slice(start);
  const alike = lines.map((line) => lines.filter(({ cells }) => cells.length === line.cells.length));
  const usual = alike.reduce((most, group) => (group.length > most.length ? group : most), []);
  if (usual.length === 0 || usual[0].cells.length === 1)
    return { delimiter, header: all[0], support: all[0]?.cells.length > 1 ? 1 : 0, lines: all };
  const header = headerLine ? lines[0] : headerAmong(lines, usual);
  // "price" over "1,5" is one column of decimals, not a title over two.
  const isOneColumn =
    all[0].cells.length === 1 && header !== all[0] && header.cells.every((cell) => /^-?\d/.test(cell));
  return { delimiter, header, support: isOneColumn ? 0 : usual.length, lines };
}

export function findLayout(head: string, { delimiter, format, headerLine }: ReadOptions): Layout {
  const declared = SEP_LINE.exec(head)?.[1];
  const from = headerLine ?? (declared ? 2 : 1);
  const given = delimiter ?? declared;
  if (given) return layoutWith(head, given, from, headerLine);
  const layouts = DELIMITERS.map((candidate) => layoutWith(head, candidate, from, headerLine));
  const best = layouts.reduce((most, layout) => (layout.support > most.support ? layout : most));
  if (format === "tsv" && layouts[0].support > 0) return layouts[0];
  if (best.support > 0) return best;
  // A spreadsheet pads a single column with delimiters when cells beside it were once used.
  return (
    layouts.find(({ header }) => header && header.cells.length > 1 && filled(header) === 1) ??
    layoutWith(head, NO_DELIMITER, from, from)
  );
}
