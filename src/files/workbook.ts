import { stringify } from "csv-stringify/sync";
import { strFromU8, strToU8, type Unzipped, unzipSync, zipSync } from "fflate";
import readWorkbook from "read-excel-file/universal";
import { decimalDigits, EXACT_DIGITS } from "../data/digits.ts";
import { momentText } from "./date-column.ts";
import { FileError, nameOf, type ReadOptions, readBytes, type Source, textSource } from "./source.ts";

const MOST_BYTES = 2 ** 28;
const MOST_CELLS = 20_000_000;
const FORMULA_ALONE = /(?:<\/(?:\w+:)?f>|<(?:\w+:)?f\b[^<>]*\/>)(?:<(?:\w+:)?v\s?\/>|<v><\/v>)?<\/(?:\w+:)?c>/g;

/** A cell that holds a number, as the digits that a spreadsheet shows of it. */
class Figure {
  readonly digits: string;

  constructor(stored: string) {
    this.digits = /^-?\d+$/.test(stored)
      ? stored
      : (decimalDigits(Number(Number(stored).toPrecision(EXACT_DIGITS))) ?? stored);
  }
}

/** The library gives nothing for an error or a formula that was never calculated, and makes every cell of a sheet's area. */
function checkedSheet(xml: string): string {
  let [rows, columns] = [0, 0];
  for (const [, letters, row] of xml.matchAll(/<(?:\w+:)?c [^<>]*?r="([A-Z]+)(\d+)"[^<>]*(?<!\/)>/g)) {
    rows = Math.max(rows, Number(row));
    columns = Math.max(
      columns,
      [...letters].reduce((sum, letter) => sum * 26 + letter.charCodeAt(0) - 64, 0),
    );
  }
  if (rows * columns > MOST_CELLS) throw new Error(`A sheet spans more than ${MOST_CELLS} cells. Save it as CSV`);
  for (const { index } of xml.matchAll(FORMULA_ALONE)) {
    const cell = xml.slice(xml.lastIndexOf(' r="', index), index);
    if (!cell.includes('t="str"'))
      throw new Error(`The formula in ${cell.split('"')[1]} has no value. Open the file in a spreadsheet, and save it`);
  }
  return xml.replace(/(<(?:\w+:)?c [^<>]*?)t="e"/g, '$1t="str"');
}

function checkedParts(bytes: Uint8Array, mostBytes: number): Unzipped {
  let size = 0;
  const parts = unzipSync(bytes, {
    filter({ name, originalSize }) {
      if (!/\.(xml|rels)$/.test(name)) return false;
      size += originalSize;
      if (size > mostBytes) throw new Error(`It unpacks to more than ${mostBytes} bytes. Save the sheet as CSV`);
      return true;
    },
  });
  for (const name of Object.keys(parts))
    if (name.includes("worksheets/")) parts[name] = strToU8(checkedSheet(strFromU8(parts[name])));
  return parts;
}

function cellText(cell: unknown): string {
  if (cell instanceof Figure) return cell.digits;
  if (!(cell instanceof Date)) return String(cell ?? "");
  // A time of day alone is stored as one on the day before a spreadsheet's first.
  return momentText(cell.getTime()).replace(/^1899-12-3[01]T/, "");
}

/** One column of text with a sentence in it. */
const isNotes = (rows: unknown[][]): boolean =>
  rows.every(([cell, ...rest]) => rest.length === 0 && (cell === null || typeof cell === "string")) &&
  rows.some(([cell]) => /\s\S+\.$/.test(String(cell)));

/** One sheet of an .xlsx file as a table with tabs, so that it is read by the rules of any other. */
export async function sheetSource(path: string, { sheet: wanted }: ReadOptions): Promise<Source> {
  const name = nameOf(path);
  const bytes = await readBytes(path, MOST_BYTES);
  let sheets: { sheet: string; data: unknown[][] }[];
  try {
    const checked = zipSync(checkedParts(bytes, MOST_BYTES), { level: 0 });
    sheets = await readWorkbook(checked.buffer as ArrayBuffer, { parseNumber: (stored) => new Figure(stored) });
  } catch (error) {
    throw new FileError(name, `It cannot be read as an .xlsx workbook with no password. ${(error as Error).message}.`);
  }
  const filled = sheets.filter(({ data }) => data.length > 0);
  const tables = filled.length > 1 ? filled.filter(({ data }) => !isNotes(data)) : filled;
  const chosen = wanted === undefined ? tables : sheets.filter(({ sheet }) => sheet === wanted);
  if (chosen.length > 1 || (chosen.length === 0 && filled.length > 0)) {
    const names = sheets.map(({ sheet }) => sheet).join(", ");
    throw new FileError(name, `Its sheets are: ${names}. Name one of them with --sheet.`);
  }
  const rows = chosen[0]?.data ?? [];
  const pointColumns = new Set<number>();
  for (const row of rows)
    for (const [index, cell] of row.entries())
      if (cell instanceof Figure && cell.digits.includes(".")) pointColumns.add(index);
  const text = stringify(
    rows.map((row) => row.map(cellText)),
    { delimiter: "\t" },
  );
  return { ...textSource(name, text), pointColumns };
}
