import { type Data, type DataMap, setKey } from "./data.ts";
import { REDACTED, redact } from "./redact.ts";

/** Anything shorter is too likely to stand in a text for another reason. */
const SHORTEST_SECRET = 3;

/** Gathers the scalars of `value` that `hidden`, its redacted copy, has lost. */
export function gather(value: Data, hidden: Data | undefined, found: Set<string>): void {
  if (typeof value === "object" && value !== null) {
    const kept = typeof hidden === "object" ? (hidden as DataMap) : undefined;
    for (const [key, item] of Object.entries(value)) gather(item, kept?.[key], found);
  } else if (value !== hidden && value !== null && typeof value !== "boolean") {
    found.add(String(value)).add(JSON.stringify(String(value)).slice(1, -1));
  }
}

/** Looks words up by how they begin, so that the cost does not grow with their number. The longest match is hidden. */
export function scrubber(words: ReadonlySet<string>): (text: string) => string {
  const lengths = new Map<string, Set<number>>();
  for (const word of [...words].filter(({ length }) => length >= SHORTEST_SECRET).sort((a, b) => b.length - a.length)) {
    const start = word.slice(0, SHORTEST_SECRET);
    lengths.set(start, (lengths.get(start) ?? new Set<number>()).add(word.length));
  }
  return (text) => {
    let [scrubbed, from] = ["", 0];
    for (let at = 0; at < text.length; at++) {
      const candidates = lengths.get(text.slice(at, at + SHORTEST_SECRET));
      const length = candidates && [...candidates].find((length) => words.has(text.slice(at, at + length)));
      if (!length) continue;
      scrubbed += text.slice(from, at) + REDACTED;
      from = at + length;
      at = from - 1;
    }
    return scrubbed + text.slice(from);
  };
}

/** Gives a function that hides the values of `source`'s secret fields wherever a text quotes them. */
export function concealer(source: Data, secrets: readonly string[]): (value: Data) => Data {
  const found = new Set<string>();
  if (secrets.length > 0) gather(source, redact(source, secrets), found);
  const scrub = scrubber(found);
  const visit = (item: Data): Data => {
    if (typeof item === "string") return scrub(item);
    if (typeof item !== "object" || item === null) return item;
    if (Array.isArray(item)) return item.map(visit);
    const map: DataMap = {};
    for (const [key, field] of Object.entries(item)) setKey(map, key, visit(field));
    return map;
  };
  return found.size === 0 ? (value) => value : visit;
}

/** As `redact`, and a secret field's value is also hidden wherever a text quotes it: a program, a key, a message. */
export const conceal = (value: Data, secrets: readonly string[]): Data =>
  concealer(value, secrets)(redact(value, secrets));

const STRING = String.raw`"[^"\\]*(?:\\[^][^"\\]*)*"`;
const KEY_AND_LITERAL = new RegExp(
  String.raw`(:([\w-]+)[\s,]+|"([\w-]+)"[\s,]+)(?:${STRING}|-?\d[\w.]*)|${STRING}`,
  "g",
);

/** A program can also spell out the secret of a call that no record holds: one that it has not reached, say. */
export function withoutSecretLiterals(program: string, secrets: readonly string[]): string {
  if (secrets.length === 0) return program;
  const isSecret = (name = ""): boolean =>
    secrets.some((one) => one.replaceAll("-", "_") === name.replaceAll("-", "_"));
  // Line breaks are kept, since writes are placed by their line.
  const hidden = (pair: string, key: string, keyword?: string, quoted?: string): string =>
    isSecret(keyword ?? quoted) ? `${key}"${REDACTED}"${pair.slice(key.length).replace(/[^\n]/g, "")}` : pair;
  return program.replace(KEY_AND_LITERAL, hidden);
}
