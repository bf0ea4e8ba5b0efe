import { createReadStream, createWriteStream, statSync } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import type { Data } from "../data/data.ts";
import type { DateOrder } from "../data/dates.ts";
import { shareIdentity } from "../data/error-identity.ts";

export const FORMATS = ["json", "jsonl", "csv", "tsv", "xlsx", "text"] as const;
export type Format = (typeof FORMATS)[number];

/** Each settles something that a file may leave open. */
export interface ReadOptions {
  format?: Format | undefined;
  encoding?: string | undefined;
  delimiter?: string | undefined;
  decimal?: "point" | "comma" | undefined;
  /** What comes first in a date. `serial` reads a spreadsheet's count of days, and `keep` changes no date. */
  dates?: DateOrder | "serial" | "keep" | undefined;
  /** The name of a workbook's sheet. */
  sheet?: string | undefined;
  headerLine?: number | undefined;
  /** The names of the columns of a table that has no header. */
  columns?: readonly string[] | undefined;
  /** What to do with a row that looks like totals, units or a note. Unless this is given, it is an error. */
  extraRows?: "skip" | "keep" | undefined;
  /** Columns that stay text whatever they hold. */
  textColumns?: readonly string[] | undefined;
  /** Columns that are never numbers or booleans, though their dates are read as ISO 8601. */
  stringColumns?: readonly string[] | undefined;
  /** Columns whose numbers are given as strings of their digits, as `:decimal` takes them. */
  decimalColumns?: readonly string[] | undefined;
}

/**
 * A row, or why it cannot be read, with the line on which it starts. `formerly` is the row as version 0.2.0 read it,
 * where that differs, by which a batch finds what it stored then.
 */
export type FileRow = { line: number; value: Data; formerly?: Data } | { line: number; error: string };

export class FileError extends Error {
  override readonly name = "FileError";

  constructor(file: string, problem: string, line?: number) {
    super(`${file}${line === undefined ? "" : `, line ${line}`}: ${problem}`);
  }
}
shareIdentity(FileError, "FileError");

/** Text that can be read from its start any number of times. */
export interface Source {
  name: string;
  chunks(): AsyncIterable<string> | Iterable<string>;
  /** The columns of a sheet in which cells hold numbers with fractions. */
  pointColumns?: ReadonlySet<number>;
}

export const STDIN = "-";
const CHUNK_CHARACTERS = 2 ** 16;
const HEAD_CHARACTERS = 2 ** 18;

const PROBLEMS: Record<string, string> = {
  ENOENT: "There is no such file.",
  EISDIR: "This is a folder, not a file.",
  EACCES: "There is no permission to read it.",
  ERR_ENCODING_INVALID_ENCODED_DATA:
    "This is not UTF-8 text. Save it as UTF-8, or name its encoding, as in --encoding windows-1252 or --encoding utf-16le.",
};

export const nameOf = (path: string): string => (path === STDIN ? "stdin" : path);

const bytesOf = (path: string): AsyncIterable<Buffer> => (path === STDIN ? process.stdin : createReadStream(path));

function unreadable(name: string, error: unknown): FileError {
  const { code = "", message } = error as NodeJS.ErrnoException;
  return new FileError(name, PROBLEMS[code] ?? message);
}

async function* decode(path: string, name: string, encoding: string | undefined): AsyncGenerator<string> {
  try {
    const decoder = new TextDecoder(encoding, { fatal: true });
    for await (const bytes of bytesOf(path)) yield decoder.decode(bytes, { stream: true });
    yield decoder.decode();
  } catch (error) {
    throw unreadable(name, error);
  }
}

export async function readBytes(path: string, maxBytes: number): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let length = 0;
  try {
    for await (const chunk of bytesOf(path)) {
      length += chunk.length;
      if (length > maxBytes) throw new Error(`It is larger than ${maxBytes} bytes.`);
      chunks.push(chunk);
    }
  } catch (error) {
    throw unreadable(nameOf(path), error);
  }
  return Buffer.concat(chunks);
}

/** Its chunks are cut after line breaks, so that no character is cut in two. */
export const textSource = (name: string, text: string): Source => ({
  name,
  *chunks() {
    for (let start = 0, end = 0; start < text.length; start = end) {
      end = text.indexOf("\n", start + CHUNK_CHARACTERS) + 1 || text.length;
      yield text.slice(start, end);
    }
  },
});

export async function wholeText(source: Source, maxCharacters = Infinity): Promise<string> {
  let text = "";
  for await (const chunk of source.chunks()) {
    text += chunk;
    if (text.length > maxCharacters)
      throw new FileError(source.name, `It is larger than the valueBytes limit of ${maxCharacters} bytes.`);
  }
  return text;
}

/** A file or stdin as text, without any byte order mark. */
export const readText = (path: string, encoding?: string, maxCharacters?: number): Promise<string> =>
  wholeText({ name: nameOf(path), chunks: () => decode(path, nameOf(path), encoding) }, maxCharacters);

/** Enough whole lines from the start to tell how the rest is laid out. */
export async function headOf(source: Source): Promise<string> {
  let head = "";
  for await (const chunk of source.chunks()) {
    head += chunk;
    if (head.length > HEAD_CHARACTERS) return head.slice(0, head.lastIndexOf("\n", HEAD_CHARACTERS) + 1 || undefined);
  }
  return head;
}

/** Whether it can be read only once. */
export function isPipe(path: string): boolean {
  const status = path === STDIN ? undefined : statSync(path, { throwIfNoEntry: false });
  return path === STDIN || (status !== undefined && !status.isFile() && !status.isDirectory());
}

/** A pipe is copied to a temporary file that `close` removes. */
export async function openSource(path: string, encoding?: string): Promise<Source & { close(): Promise<void> }> {
  const name = nameOf(path);
  if (!isPipe(path)) return { name, chunks: () => decode(path, name, encoding), close: async () => {} };
  const folder = await mkdtemp(join(tmpdir(), "onceover-"));
  const copy = join(folder, "input");
  await pipeline(bytesOf(path), createWriteStream(copy));
  return { name, chunks: () => decode(copy, name, encoding), close: () => rm(folder, { recursive: true }) };
}

/** The lines that are not blank, a chunk's worth at a time. */
export async function* linesOf(source: Source): AsyncGenerator<{ line: number; value: string }[]> {
  let line = 0;
  let rest = "";
  const numbered = (texts: string[]): { line: number; value: string }[] =>
    texts
      .map((text) => ({ line: ++line, value: text.endsWith("\r") ? text.slice(0, -1) : text }))
      .filter(({ value }) => /\S/.test(value));
  for await (const chunk of source.chunks()) {
    const texts = chunk.split("\n");
    texts[0] = rest + texts[0];
    rest = texts.pop() as string;
    yield numbered(texts);
  }
  yield numbered([rest]);
}

export function countLineBreaks(text: string): number {
  let count = 0;
  for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) count++;
  return count;
}
