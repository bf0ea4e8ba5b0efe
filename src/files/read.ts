import { extname } from "node:path";
import type { Data } from "../data/data.ts";
import { isJsonLines, jsonItems, jsonLines, jsonRow, valueOrThrow } from "./json.ts";
import {
  FileError,
  type FileRow,
  type Format,
  headOf,
  isPipe,
  linesOf,
  nameOf,
  openSource,
  type ReadOptions,
  readText,
  type Source,
  textSource,
  wholeText,
} from "./source.ts";

const EXTENSIONS: Record<string, Format> = {
  ".json": "json",
  ".jsonl": "jsonl",
  ".ndjson": "jsonl",
  ".csv": "csv",
  ".tsv": "tsv",
  ".tab": "tsv",
  ".xlsx": "xlsx",
  ".xlsm": "xlsx",
  ".txt": "text",
  ".md": "text",
  ".log": "text",
};

const AS_TABLE = { format: "tsv", delimiter: "\t" } as const;

const sheetOf = async (path: string, options: ReadOptions): Promise<Source> =>
  (await import("./workbook.ts")).sheetSource(path, options);

function statedFormat(path: string, { format }: ReadOptions): Format | undefined {
  const extension = extname(path).toLowerCase();
  if (/^\.(xlsb?|ods|numbers)$/.test(extension) && !format)
    throw new FileError(path, "Workbooks of this kind are not read. Save it as .xlsx, or the sheet as CSV (UTF-8).");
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

async function valuesOf(source: Source, head: string, options: ReadOptions & { format: Format }): Promise<Data[]> {
  const values: Data[] = [];
  for await (const rows of batchesOf(source, head, options, true))
    for (const row of rows) values.push(valueOrThrow(source.name, row));
  return values;
}

/** A whole file, or stdin for `-`: JSON as it is, JSON Lines and tables as a list of rows, and text as a string. */
export async function readData(path: string, options: ReadOptions = {}, maxBytes?: number): Promise<Data> {
  const stated = statedFormat(path, options);
  if (stated === "xlsx") {
    const sheet = await sheetOf(path, options);
    await wholeText(sheet, maxBytes);
    return valuesOf(sheet, await headOf(sheet), { ...options, ...AS_TABLE });
  }
  const text = await readText(path, options.encoding, maxBytes);
  const source = textSource(nameOf(path), text);
  const head = await headOf(source);
  const format = await formatOf(stated, head, options);
  if (format === "text") return text.replaceAll("\r\n", "\n");
  if (format === "json") return valueOrThrow(source.name, jsonRow(text, 1));
  return valuesOf(source, head, { ...options, format });
}

/** The rows of a file, which each loop over them reads afresh. A batch takes them as its input. */
export class FileRows implements AsyncIterable<FileRow> {
  private readonly path: string;
  private readonly options: ReadOptions;

  constructor(path: string, options: ReadOptions) {
    this.path = path;
    this.options = options;
  }

  /** It can be read only once. */
  get isStream(): boolean {
    return isPipe(this.path);
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<FileRow> {
    const { path } = this;
    const stated = statedFormat(path, this.options);
    const options = stated === "xlsx" ? { ...this.options, ...AS_TABLE } : { ...this.options, format: stated };
    const source: Source & { close?(): Promise<void> } =
      stated === "xlsx" ? await sheetOf(path, options) : await openSource(path, options.encoding);
    try {
      const head = await headOf(source);
      const format = await formatOf(options.format, head, options);
      for await (const rows of batchesOf(source, head, { ...options, format }, false))
        for (const row of rows) yield row;
    } finally {
      await source.close?.();
    }
  }
}

/**
 * The rows of a file, or of stdin for `-`, in flat memory: a table's rows, a JSON array's items, or the lines of JSON
 * Lines or text. A bad row is given as its error and the rest go on. A fault of the whole file throws a `FileError`.
 */
export const readRows = (path: string, options: ReadOptions = {}): FileRows => new FileRows(path, options);
