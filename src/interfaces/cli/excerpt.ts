import { printable } from "./terminal.ts";

/** A program as the user gave it, and what to call it in an error. */
export interface Program {
  name: string;
  source: string;
}

const BEFORE = 70;
const AFTER = 40;

/** Where a fault is, then its line with a caret under the spot. A long line is cut to the part around it. */
export function excerpt({ name, source }: Program, line: number, column: number): string {
  const place = `  at ${name}:${line}:${column}`;
  const text = source.split(/\r?\n/)[line - 1];
  if (text === undefined || column > text.length + 1) return place;
  const shown = (part: string): string => printable(part.replaceAll("\t", "  "));
  const [from, at, to] = [Math.max(0, column - 1 - BEFORE), column - 1, column - 1 + AFTER];
  const before = `${from > 0 ? "…" : ""}${shown(text.slice(from, at))}`;
  const after = `${shown(text.slice(at, to))}${to < text.length ? "…" : ""}`;
  const gutter = " ".repeat(String(line).length);
  return `${place}\n  ${line} | ${before}${after}\n  ${gutter} | ${" ".repeat(before.length)}^`;
}
