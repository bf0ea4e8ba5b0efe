import { type Data, type DataMap, setKey } from "./data.ts";
import { REDACTED, redact } from "./redact.ts";

/** Anything shorter is too likely to stand in a text for another reason. */
const SHORTEST_SECRET = 3;

/** Gathers the scalars of `value` that `hidden`, its redacted copy, has lost. */
function gather(value: Data, hidden: Data | undefined, found: Set<string>): void {
  if (typeof value === "object" && value !== null) {
    const kept = typeof hidden === "object" ? (hidden as DataMap) : undefined;
    for (const [key, item] of Object.entries(value)) gather(item, kept?.[key], found);
  } else if (value !== hidden && value !== null && typeof value !== "boolean") {
    found.add(String(value)).add(JSON.stringify(String(value)).slice(1, -1));
  }
}

/** Gives a function that hides the values of `source`'s secret fields wherever a text quotes them. */
export function concealer(source: Data, secrets: readonly string[]): (value: Data) => Data {
  const found = new Set<string>();
  if (secrets.length > 0) gather(source, redact(source, secrets), found);
  const words = [...found].filter(({ length }) => length >= SHORTEST_SECRET).sort((a, b) => b.length - a.length);
  const visit = (item: Data): Data => {
    if (typeof item === "string")
      return found.has(item) && item.length >= SHORTEST_SECRET
        ? REDACTED
        : words.reduce((text, word) => (word.length < text.length ? text.replaceAll(word, REDACTED) : text), item);
    if (typeof item !== "object" || item === null) return item;
    if (Array.isArray(item)) return item.map(visit);
    const map: DataMap = {};
    for (const [key, field] of Object.entries(item)) setKey(map, key, visit(field));
    return map;
  };
  return words.length === 0 ? (value) => value : visit;
}

/** As `redact`, and a secret field's value is also hidden wherever a text quotes it: a program, a key, a message. */
export const conceal = (value: Data, secrets: readonly string[]): Data =>
  concealer(value, secrets)(redact(value, secrets));
