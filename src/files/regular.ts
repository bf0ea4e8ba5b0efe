import { dsvFormat } from "d3-dsv";
import { countLineBreaks } from "./source.ts";

// Nearly every record is regular: each of its cells is bare or wholly in quotes, and a line feed ends it. d3-dsv reads
// those several times faster than csv-parse. It checks nothing and would misread any other, so it is given no other.

/** Keeps the matching's own stack small. A record with more cells, or a cell with more quotes, counts as irregular. */
const REPEATS = "{0,1000}";

/** Reads the regular records at the start of a text, and gives the text that is left. */
export type RegularReader = (text: string) => { records: string[][]; lines: number; rest: string };

export function regularReader(delimiter: string): RegularReader {
  const between = `\\u${delimiter.charCodeAt(0).toString(16).padStart(4, "0")}`;
  const space = `[^\\S\\r\\n${between}]`;
  const quoted = `"[^"]*(?:""[^"]*)${REPEATS}"`;
  const bare = `[^\\s"${between}](?:[^\\r\\n${between}]*[^\\s${between}])?`;
  const cell = `${space}*(?:(${quoted}|${bare})${space}*)?`;
  const record = new RegExp(`${cell}(?:${between}${cell})${REPEATS}\\r?\\n`, "y");
  const padding = new RegExp(`${space}(?:[${between}\\r\\n]|(?<![^${between}\\r\\n][^]))`);
  const padded = new RegExp(`${cell}(${between}|[\\r\\n])`, "gy");
  const { parseRows } = dsvFormat(delimiter);

  return (text) => {
    let end = 0;
    while (record.test(text)) end = record.lastIndex;
    const regular = text.slice(0, end);
    // A last record of our own, since a blank line at the end would not be counted.
    const records = parseRows(`${padding.test(regular) ? regular.replace(padded, "$1$2") : regular}""`);
    records.pop();
    return { records, lines: countLineBreaks(regular), rest: text.slice(end) };
  };
}
