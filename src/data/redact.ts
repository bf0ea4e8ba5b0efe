export const REDACTED = "[redacted]";

const inQuotes = (text: string): string => JSON.stringify(text).slice(1, -1);

/** How a secret may be written: as it is, in a program or some JSON, in a function that was passed to an agent, and in a URL. */
export const SPELLINGS: ((text: string) => string)[] = [
  (text) => text,
  inQuotes,
  (text) => inQuotes(inQuotes(text)),
  (text) => encodeURIComponent(text.toWellFormed()),
];

/** A number that is hidden under its field's name is given quotes. */
const A_REDACTION = /"?\[redacted\]"?/;

/** Whether `hidden` could be `text` with its secrets hidden. */
export function isRedactionOf(hidden: string, text: string): boolean {
  const [first, ...rest] = hidden.split(A_REDACTION);
  const last = rest.pop();
  if (last === undefined) return hidden === text;
  let at = text.startsWith(first) ? first.length : -1;
  for (const piece of rest) {
    const found = at < 0 ? -1 : text.indexOf(piece, at + 1);
    at = found < 0 ? -1 : found + piece.length;
  }
  return at >= 0 && at < text.length - last.length && text.endsWith(last);
}
