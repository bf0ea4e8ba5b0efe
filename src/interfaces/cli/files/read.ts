import { extname } from "node:path";
import type { Data } from "../../../data/data.ts";
import { isJsonLines, jsonItems, jsonLines, jsonRow, valueOrThrow } from "./json.ts";
import {
  FileError,
  type FileRow,
  type Format,
  headOf,
  linesOf,
  nameOf,
  openSource,
  type ReadOptions,
  readText,
  type Source,
  wholeText,
} from "./source.ts";

const EXTENSIONS: Record<string, Format> = {
  ".json": "json",
  ".jsonl": "jsonl",
  ".ndjson": "jsonl",
  ".csv": "csv",
  ".tsv": "tsv",
  ".tab": "tsv",
  ".txt": "text",
  ".md": "text",
  ".log": "text",
};

const CHUNK_CHARACTERS = 2 ** 16;

function statedFormat(path: string, { format }: ReadOptions): Format | undefined {
  const extension = extname(path).toLowerCase();
  if (/^\.(xls[xmb]?|ods|numbers)$/.test(extension) && !format)
    throw new FileError(path, "This is a workbook. Save the sheet as CSV (UTF-8).");
  return format ?? EXTENSIONS[extension];
}

async function formatOf(stated: Format | undefined, head: string, options: ReadOptions): Promise<Format> {
  if (stated ? stated === "json" : /^\s*(\{\s*["}]|\[\s*([[\]{"]|[-\d.]+\s*[,\]]))/.test(head))
    return isJsonLines(head) ? "jsonl" : "json";
  if (stated) return stated === "jsonl" && /^\s*\[\s*\n/.test(head) ? "json" : stated;
  const { header, support } = (await import("./layout.ts")).findLayout(head, options);
  const isProse = header?.cells.some((name) => name.length > 60 || /[.!?]$/.test(name));
  return options.delimiter || (support > 1 && !isProse) ? "csv" : "text";
}

async function* batchesOf(
  source: Source,
  head: string,
  options: ReadOptions & { format: Format },
  hold: boolean,
): AsyncGenerator<FileRow[]> {
  if (options.format === "text") yield* linesOf(source);
  else if (options.format === "jsonl") yield* jsonLines(source);
  else if (options.format !== "json") yield* (await import("./table.ts")).tableRows(source, head, options, hold);
  else if (/^\s*\[/.test(head)) yield* jsonItems(source);
  else yield [jsonRow(await wholeText(source), 1)];
}

/** Cuts after line breaks, so that no character is cut in two. */
function* pieces(text: string): Generator<string> {
  for (let start = 0, end = 0; start < text.length; start = end) {
    end = text.indexOf("\n", start + CHUNK_CHARACTERS) + 1 || text.length;
    yield text.slice(start, end);
  }
}

/** A whole file, or stdin for `-`: JSON as it is, JSON Lines and tables as a list of rows, and text as a string. */
export async function readData(path: string, options: ReadOptions = {}, maxBytes?: number): Promise<Data> {
  const stated = statedFormat(path, options);
  const text = await readText(path, options.encoding, maxBytes);
  const source: Source = { name: nameOf(path), chunks: () => pieces(text) };
  const head = await headOf(source);
  const format = await formatOf(stated, head, options);
  if (format === "text") return text.replaceAll("\r\n", "\n");
  if (format === "json") return valueOrThrow(source.name, jsonRow(text, 1));
  const values: Data[] = [];
  for await (const rows of batchesOf(source, head, { ...options, format }, true))
    for (const row of rows) values.push(valueOrThrow(source.name, row));
  return values;
}

/**
 * The rows of a file, or of stdin for `-`, in flat memory: a table's rows, a JSON array's items, or the lines of JSON
 * Lines or text. A bad row is given as its error and the rest go on. A fault of the whole file throws a `FileError`.
 */
export async function* readRows(path: string, options: ReadOptions = {}): AsyncGenerator<FileRow> {
  const stated = statedFormat(path, options);
  const source = await openSource(path, options.encoding);
  try {
    const head = await headOf(source);
    const format = await formatOf(stated, head, options);
    for await (const rows of batchesOf(source, head, { ...options, format }, false)) for (const row of rows) yield row;
  } finally {
    await source.close();
  }
}
