import { getSystemErrorMap } from "node:util";
import { toJson } from "../../data/json.ts";

/** Escapes whatever could restyle a terminal, hide a line or reorder text, so that data is shown only as text. */
export const printable = (text: string): string =>
  text.replace(
    /[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu,
    (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );

export const printableLines = (text: string): string => text.split(/\r?\n/).map(printable).join("\n");

/** Results go to stdout. */
export const emit = (text: string): void => void process.stdout.write(`${text}\n`);

export const emitJson = (value: unknown): void =>
  emit(printableLines(toJson(value, process.stdout.isTTY ? 2 : undefined)));

/** Everything else goes to stderr. */
export const tell = (text: string): void => void process.stderr.write(`${printableLines(text)}\n`);

export function table(header: string[], rows: string[][]): string {
  const lines = [header, ...rows].map((cells) => cells.map(printable));
  const widths = header.map((_, column) => lines.reduce((widest, cells) => Math.max(widest, cells[column].length), 0));
  return lines
    .map((cells) =>
      cells
        .map((cell, column) => cell.padEnd(widths[column]))
        .join("  ")
        .trimEnd(),
    )
    .join("\n");
}

export const timeText = (at: number): string => new Date(at).toISOString().replace(/\.\d+/, "");

/** An error's message, or for one from the file system, its path and what is wrong with it in plain words. */
export function causeOf(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  const { errno = 0, path } = error as NodeJS.ErrnoException;
  const [, words] = getSystemErrorMap().get(errno) ?? [];
  return path && words ? `${path}: ${words}.` : error.message;
}
