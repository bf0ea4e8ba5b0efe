import { createRequire } from "node:module";
import type { Data } from "../data/data.ts";
import { parseJson } from "../data/json.ts";
import { countLineBreaks, FileError, type FileRow, linesOf, type Source } from "./source.ts";

/** The engine's own message often has no position, so a parser that always gives one is asked about the fault. */
function faultIn(text: string, firstLine: number, error: unknown): FileRow {
  const { parse } = createRequire(import.meta.url)("lossless-json") as typeof import("lossless-json");
  let { message } = error as Error;
  try {
    parse(text, null, { onDuplicateKey: () => undefined });
  } catch (located) {
    if (located instanceof SyntaxError) message = located.message;
  }
  const [, problem, position = "0"] = /^(.*?)(?: at position (\d+))?$/s.exec(message) as RegExpExecArray;
  const line = firstLine + countLineBreaks(text.slice(0, Number(position)));
  return { line, error: `This is not valid JSON. ${problem.slice(0, 200)}.` };
}

export function jsonRow(text: string, line: number): FileRow {
  try {
    return { line, value: parseJson(text) };
  } catch (error) {
    return faultIn(text, line, error);
  }
}

export function valueOrThrow(name: string, row: FileRow): Data {
  if ("error" in row) throw new FileError(name, row.error, row.line);
  return row.value;
}

/** True when a whole value on the first line has more after it, as JSON Lines do under any extension. */
export function isJsonLines(head: string): boolean {
  // On a large file of one line, the pattern would take long to find that out.
  if (!head.trim().includes("\n")) return false;
  const [, first] = /^\s*([[{][^\n]*[\]}])[ \t\r]*\n\s*[[{]/.exec(head) ?? [];
  return first !== undefined && "value" in jsonRow(first, 1);
}

export async function* jsonLines(source: Source): AsyncGenerator<FileRow[]> {
  for await (const lines of linesOf(source)) yield lines.map(({ line, value }) => jsonRow(value, line));
}

/** The items of a JSON array, each cut out as text and parsed alone, so that the array is never held whole. */
export async function* jsonItems(source: Source): AsyncGenerator<FileRow[]> {
  let [depth, line, itemLine] = [0, 1, 0];
  let [inString, escaped, closed] = [false, false, false];
  let carried = "";
  for await (const chunk of source.chunks()) {
    const rows: FileRow[] = [];
    let start = 0;
    for (let at = 0; at < chunk.length; at++) {
      const char = chunk[at];
      if (char === "\n") line++;
      if (inString) {
        inString = escaped || char !== '"';
        escaped = !escaped && char === "\\";
      } else if (depth === 1 && (char === "," || char === "]")) {
        if (itemLine > 0) rows.push(jsonRow(carried + chunk.slice(start, at), itemLine));
        [carried, itemLine, closed] = ["", 0, char === "]"];
        if (closed) depth = 0;
      } else if (char > " ") {
        if (closed) throw new FileError(source.name, "This is not valid JSON. More follows the array.", line);
        if (depth === 1 && itemLine === 0) [itemLine, start] = [line, at];
        if (char === '"') inString = true;
        else if (char === "[" || char === "{") depth++;
        else if (depth > 1 && (char === "]" || char === "}")) depth--;
      }
    }
    if (itemLine > 0) carried += chunk.slice(start);
    yield rows;
  }
  if (!closed) throw new FileError(source.name, "The array is never closed. Was the file cut off?", itemLine || line);
}
