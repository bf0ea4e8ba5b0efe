import { fromColumns, isOrdinaryKey, MAX_COLUMNS } from "../data/columns.ts";
import { type Data, type DataMap, setKey } from "../data/data.ts";
import { bodyOf } from "./body.ts";
import type { CellReader } from "./columns.ts";
import { type Extra, ExtraRows } from "./extra-rows.ts";
import { FormerReading } from "./former-reading.ts";
import { findLayout, type Layout, type Line } from "./layout.ts";
import { HEADER_FIX, misfit, namesOf, quoted } from "./shape.ts";
import { FileError, type FileRow, type ReadOptions, type Source } from "./source.ts";
import { TypedColumn, typedReaders } from "./typing.ts";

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

function layoutOf(file: string, head: string, options: ReadOptions): Layout & { header: Line } {
  const { header, ...layout } = findLayout(head, options);
  if (!header) {
    if (/^[\s,;"]*$/.test(head)) throw new FileError(file, "It is empty: there is not even a header.", 1);
    throw new FileError(file, `No header can be read. Check its quotes. ${HEADER_FIX}`, options.headerLine ?? 1);
  }
  const { columns } = options;
  if (!columns || options.headerLine) return { ...layout, header };
  const { line } = layout.lines.find(({ cells }) => cells.length >= columns.length) ?? header;
  return { ...layout, header: { line, cells: [...columns], isGiven: true } };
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
  const { delimiter, header, lines: top } = layoutOf(source.name, head, options);
  const names = namesOf(source.name, { ...header, cells: [...(options.columns ?? header.cells)] }, top, options);
  const columns = names.map((name) => new TypedColumn(name, options));
  for (const index of source.pointColumns ?? []) if (columns[index]) columns[index].plain.isPoint = true;
  const width = names.findLastIndex((name) => name !== "") + 1;
  const { extraRows } = options;
  const judge = extraRows === "keep" ? undefined : new ExtraRows(header, width);
  const extras = new Map<number, Extra>();
  const former =
    hold || source.pointColumns || options.columns ? undefined : new FormerReading(header, names, width, options);
  const problemWith = (line: Line): string | undefined => {
    const kind = extras.get(line.line);
    if (!kind) return misfit(line, header, names, width);
    return `The row ${quoted(line)} looks like ${kind}, not data. Choose with --extra-rows skip or --extra-rows keep.`;
  };

  let hasProblems = false;
  const named = (readers: CellReader[]): Readers =>
    readers.map((reader, index) => (header.cells[index] === "" && columns[index].plain.isEmpty ? undefined : reader));
  const readersNow = (): Readers => named(typedReaders(source.name, columns, delimiter, options));
  function toMaps(lines: Line[], readers: Readers): DataMap[] {
    const kept = readers.flatMap((read, index) => (read ? [{ read, index }] : []));
    return mapsOf(
      kept.map(({ index }) => names[index]),
      kept.map(({ read, index }) => lines.map(({ cells }) => read(cells[index]))),
    );
  }
  function toRows(all: Line[], readers: Readers, formerReaders?: Readers): FileRow[] {
    const lines = extraRows === "skip" ? all.filter(({ line }) => !extras.has(line)) : all;
    const errors = hasProblems ? lines.map(problemWith) : [];
    const sound = lines.filter((_, at) => !errors[at]);
    const [maps, formerMaps] = [toMaps(sound, readers), formerReaders && toMaps(sound, formerReaders)];
    let next = -1;
    return lines.map(({ line }, at) => {
      if (errors[at]) return { line, error: errors[at] };
      next++;
      return formerMaps ? { line, value: maps[next], formerly: formerMaps[next] } : { line, value: maps[next] };
    });
  }

  let held: FileRow[][] | undefined = hold ? [] : undefined;
  let guessed: Readers | undefined;
  for await (const lines of bodyOf(source, delimiter, header)) {
    for (const line of lines) {
      const kind = judge?.kindOf(line);
      if (kind) extras.set(line.line, kind);
      former?.see(line);
      if (problemWith(line)) hasProblems = true;
      else for (let index = 0; index < width; index++) columns[index].see(line.cells[index], line.line);
    }
    if (!held || lines.length === 0) continue;
    try {
      guessed ??= readersNow();
      held.push(toRows(lines, guessed));
    } catch {
      // A later row may yet say which mark is the decimal one, or what comes first in a date.
      held = undefined;
    }
  }

  const readers = readersNow();
  const isCurrent = (others: Readers | undefined): boolean => readers.every((read, index) => read === others?.[index]);
  if (held && isCurrent(guessed)) return yield* held;
  held = undefined;
  const before = former?.readers(delimiter);
  const formerReaders = before && !isCurrent(named(before)) ? named(before) : undefined;
  for await (const lines of bodyOf(source, delimiter, header)) yield toRows(lines, readers, formerReaders);
}
