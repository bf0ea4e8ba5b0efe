import { fromColumns, isOrdinaryKey, MAX_COLUMNS } from "../../../data/columns.ts";
import { type Data, type DataMap, setKey } from "../../../data/data.ts";
import { bodyOf } from "./body.ts";
import { type CellReader, cellReaders } from "./columns.ts";
import { findLayout, type Line } from "./layout.ts";
import { columnsOf, extraKind, HEADER_FIX, misfit, quoted } from "./shape.ts";
import { FileError, type FileRow, type ReadOptions, type Source } from "./source.ts";

/** A column with no name and no values has none. */
type Readers = (CellReader | undefined)[];

function mapsOf(names: string[], columns: Data[][]): DataMap[] {
  if (names.length <= MAX_COLUMNS && names.every(isOrdinaryKey)) return fromColumns(names, columns);
  return columns[0].map((_, at) => {
    const map: DataMap = {};
    for (let index = 0; index < names.length; index++) setKey(map, names[index], columns[index][at]);
    return map;
  });
}

/**
 * The rows of a table as maps. A column's type depends on all of its cells, so the table is gone through twice. With
 * `hold`, rows are made and kept the first time, by the types of the first chunk, which seldom prove wrong. No row is
 * given before the whole is known to be readable.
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

  let hasProblems = false;
  const readersNow = (): Readers =>
    cellReaders(source.name, columns, delimiter, options).map((reader, index) =>
      header.cells[index] === "" && columns[index].isEmpty ? undefined : reader,
    );
  function toRows(lines: Line[], readers: Readers): FileRow[] {
    const errors = hasProblems ? lines.map(problemWith) : [];
    const sound = lines.filter((_, at) => !errors[at]);
    const kept = readers.flatMap((read, index) => (read ? [{ read, index }] : []));
    const maps = mapsOf(
      kept.map(({ index }) => columns[index].name),
      kept.map(({ read, index }) => sound.map(({ cells }) => read(cells[index]))),
    );
    let next = 0;
    return lines.map(({ line }, at) => (errors[at] ? { line, error: errors[at] } : { line, value: maps[next++] }));
  }

  let held: FileRow[][] | undefined = hold ? [] : undefined;
  let guessed: Readers | undefined;
  for await (const lines of body()) {
    for (const line of lines) {
      if (problemWith(line)) hasProblems = true;
      else for (let index = 0; index < width; index++) columns[index].see(line.cells[index], line.line);
    }
    if (!held || lines.length === 0) continue;
    try {
      guessed ??= readersNow();
      held.push(toRows(lines, guessed));
    } catch {
      // A later row may yet say which mark is the decimal one.
      held = undefined;
    }
  }

  const readers = readersNow();
  if (held && readers.every((reader, index) => reader === guessed?.[index])) return yield* held;
  held = undefined;
  for await (const lines of body()) yield toRows(lines, readers);
}
