import { canonical, digest } from "../../data/canonical.ts";
import { toData } from "../../data/convert.ts";
import { type Data, type DataMap, isDataMap } from "../../data/data.ts";
import { didYouMean } from "../../data/suggest.ts";
import { FileRows } from "../../files/read.ts";
import type { Agent } from "../../tools/agent.ts";
import { messageOf } from "../../tools/call.ts";

/** A row as it was read, or why it could not be. */
export type Numbered = { line: number; value: unknown; formerly?: Data } | { line: number; error: string };

export type BatchInput = Iterable<unknown> | AsyncIterable<unknown>;

export async function* numbered(rows: BatchInput): AsyncGenerator<Numbered> {
  if (rows instanceof FileRows) return yield* rows;
  let line = 0;
  for await (const value of rows) yield { line: ++line, value };
}

const MOST_ID_CHARACTERS = 200;

/** `Order ID`, `order_id` and `order-id` are one name. */
export const foldedName = (name: string): string =>
  name
    .trim()
    .toLowerCase()
    .replace(/[\s_]+/g, "-");

export function columnOf(row: DataMap, name: string): string | undefined {
  return Object.hasOwn(row, name) ? name : Object.keys(row).find((other) => foldedName(other) === foldedName(name));
}

export function missingColumn(name: string, row: Data): string {
  const columns = isDataMap(row) ? Object.keys(row) : [];
  const listed = columns.length > 0 ? ` Its columns are: ${columns.slice(0, 20).join(", ")}.` : "";
  return `It has no column ${name}.${didYouMean(name, columns) || listed}`;
}

/** With no id column a row is known by what it holds, which stays the same when a file is sorted or added to. */
function idOf(row: Data, idColumn: string | undefined): string {
  if (idColumn === undefined) return digest(canonical(row));
  const column = isDataMap(row) ? columnOf(row, idColumn) : undefined;
  if (column === undefined) throw new Error(missingColumn(idColumn, row));
  const cell = (row as DataMap)[column];
  const id = ["string", "number", "bigint"].includes(typeof cell) ? String(cell).trim() : "";
  if (id === "" || id.length > MOST_ID_CHARACTERS)
    throw new Error(`Its ${idColumn} must be a number, or text of 1 to ${MOST_ID_CHARACTERS} characters.`);
  return id;
}

/** Columns are matched to parameters by name, and the rest left out. An agent's only parameter can take the whole row. */
function argsOf(row: Data, { signature }: Agent): Data {
  const { fields, open } = signature.input.type;
  const [only] = fields.length === 1 ? fields : [];
  if (!isDataMap(row)) return only ? { [only.name]: row } : row;
  if (only && ["map", "object", "any"].includes(only.type.kind) && columnOf(row, only.name) === undefined)
    return { [only.name]: row };
  if (open) return row;
  return Object.fromEntries(
    fields.flatMap(({ name }) => {
      const column = columnOf(row, name);
      return column === undefined ? [] : [[name, row[column]]];
    }),
  );
}

export interface Interpreted {
  id: string;
  row: Data;
  args: Data;
  /** The same row as version 0.2.0 read it from its file, where that differs. */
  formerly?: Interpreted | undefined;
}

export function interpret(row: Numbered, agent: Agent, idColumn: string | undefined): Interpreted | { error: string } {
  if ("error" in row) return row;
  try {
    const read = (data: Data): Interpreted => ({ id: idOf(data, idColumn), row: data, args: argsOf(data, agent) });
    return { ...read(toData(row.value)), formerly: row.formerly === undefined ? undefined : read(row.formerly) };
  } catch (error) {
    return { error: messageOf(error) };
  }
}

/** An input's ids. None are known ahead if reading it would use it up. */
export async function idsAhead(rows: BatchInput, agent: Agent, idColumn: string | undefined): Promise<Set<string>> {
  const ids = new Set<string>();
  if (rows instanceof FileRows ? rows.isStream : !Array.isArray(rows)) return ids;
  for await (const row of numbered(rows)) {
    const meant = interpret(row, agent, idColumn);
    if ("id" in meant) ids.add(meant.id).add(meant.formerly?.id ?? meant.id);
  }
  return ids;
}
