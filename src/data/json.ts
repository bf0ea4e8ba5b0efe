import { type Data, type DataMap, narrowInteger, setKey } from "./data.ts";

// The engine does all the parsing and printing, so keys mean the same with big integers as without. A big integer
// crosses it as a string that starts with a random mark, which no data can know beforehand.

/** Written out, since V8 then skips ahead, where with `{16}` it backtracks at every digit. */
const SIXTEEN_DIGITS = new RegExp("\\d".repeat(16));
const LONG_INTEGER = /(?<![^\s:,[])(-?[1-9]\d{15,})(?:\.0+)?(?![\d.eE"]|\s*:)/g;

/** Where the string that opens at `start` ends, just past its closing quote. */
function endOfString(text: string, start: number): number {
  for (let quote = text.indexOf('"', start + 1); quote >= 0; quote = text.indexOf('"', quote + 1)) {
    let before = quote - 1;
    while (text[before] === "\\") before--;
    if ((quote - before) % 2 === 1) return quote + 1;
  }
  return text.length;
}

function markLongIntegers(text: string, mark: string): string {
  let nextString = text.indexOf('"');
  let passed = 0;
  return text.replace(LONG_INTEGER, (number: string, digits: string, at: number) => {
    while (nextString >= 0 && nextString < at) {
      passed = endOfString(text, nextString);
      nextString = text.indexOf('"', passed);
    }
    return at < passed ? number : `"${mark}${digits}"`;
  });
}

function unmark(marked: Data, mark: string): Data {
  const root = [marked];
  const pending: (Data[] | DataMap)[] = [root];
  for (let node = pending.pop(); node; node = pending.pop()) {
    for (const key of Array.isArray(node) ? node.keys() : Object.keys(node)) {
      const item = (node as DataMap)[key];
      if (typeof item === "object" && item !== null) pending.push(item);
      else if (typeof item === "string" && item.startsWith(mark))
        setKey(node as DataMap, key as string, narrowInteger(BigInt(item.slice(mark.length))));
    }
  }
  return root[0];
}

/** JSON in which 64-bit ids survive. `__proto__` is an ordinary key, and the last of two equal keys counts. */
export function parseJson(text: string): Data {
  if (!SIXTEEN_DIGITS.test(text)) return JSON.parse(text);
  const mark = crypto.randomUUID();
  const marked = markLongIntegers(text, mark);
  try {
    return marked === text ? JSON.parse(text) : unmark(JSON.parse(marked), mark);
  } catch (error) {
    // The error should quote the text as it was given.
    JSON.parse(text);
    throw error;
  }
}

/** What `parseJson` found wrong, without the piece of text that the engine quotes. It is too short to be redacted. */
export const jsonFault = (error: unknown): string =>
  (error as Error).message.replace(/^.* is not valid JSON$/s, "Unexpected token.");

/** JSON in which a `bigint` is a number with all of its digits. */
export function toJson(value: unknown, indent?: number): string {
  try {
    return JSON.stringify(value, null, indent) ?? "null";
  } catch {
    const mark = crypto.randomUUID();
    const marked = JSON.stringify(value, (_, item) => (typeof item === "bigint" ? `${mark}${item}` : item), indent);
    const [head, ...rest] = marked.split(`"${mark}`);
    return head + rest.map((piece) => piece.replace('"', "")).join("");
  }
}
