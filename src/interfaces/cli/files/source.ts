import { createReadStream, createWriteStream } from "node:fs";
import { mkdtemp, rm, stat } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import type { Data } from "../../../data/data.ts";

export const FORMATS = ["json", "jsonl", "csv", "tsv", "text"] as const;
export type Format = (typeof FORMATS)[number];

/** Each settles something that a file may leave open. */
export interface ReadOptions {
  format?: Format | undefined;
  encoding?: string | undefined;
  delimiter?: string | undefined;
  decimal?: "point" | "comma" | undefined;
  headerLine?: number | undefined;
  /** What to do with a row that looks like totals or units. Unless this is given, it is an error. */
  extraRows?: "skip" | "keep" | undefined;
  /** Columns that stay text whatever they hold. */
  textColumns?: readonly string[] | undefined;
}

/** A row, or why it cannot be read, with the line on which it starts. */
export type FileRow = { line: number; value: Data } | { line: number; error: string };

export class FileError extends Error {
  override readonly name = "FileError";

  constructor(file: string, problem: string, line?: number) {
    super(`${file}${line === undefined ? "" : `, line ${line}`}: ${problem}`);
  }
}

/** Text that can be read from its start any number of times. */
export interface Source {
  name: string;
  chunks(): AsyncIterable<string> | Iterable<string>;
}

export const STDIN = "-";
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

async function* decode(path: string, name: string, encoding: string | undefined): AsyncGenerator<string> {
  try {
    const decoder = new TextDecoder(encoding, { fatal: true });
    for await (const bytes of bytesOf(path)) yield decoder.decode(bytes, { stream: true });
    yield decoder.decode();
  } catch (error) {
    const { code = "", message } = error as NodeJS.ErrnoException;
    throw new FileError(name, PROBLEMS[code] ?? message);
  }
}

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

/** A pipe can be read only once, so it is copied to a temporary file that `close` removes. */
export async function openSource(path: string, encoding?: string): Promise<Source & { close(): Promise<void> }> {
  const name = nameOf(path);
  const status = path === STDIN ? undefined : await stat(path).catch(() => undefined);
  if (path !== STDIN && (!status || status.isFile() || status.isDirectory()))
    return { name, chunks: () => decode(path, name, encoding), close: async () => {} };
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
