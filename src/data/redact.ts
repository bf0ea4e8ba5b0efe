export const REDACTED = "[redacted]";

/** A field is the same field with hyphens or with underscores. */
export const spelled = (name: string): string => name.replaceAll("-", "_");

/** Whether `hidden` could be `text` with its secrets hidden. */
export function isRedactionOf(hidden: string, text: string): boolean {
  const [first, ...rest] = hidden.split(REDACTED);
  const last = rest.pop();
  if (last === undefined) return hidden === text;
  let at = text.startsWith(first) ? first.length : -1;
  for (const piece of rest) {
    const found = at < 0 ? -1 : text.indexOf(piece, at + 1);
    at = found < 0 ? -1 : found + piece.length;
  }
  return at >= 0 && at < text.length - last.length && text.endsWith(last);
}
