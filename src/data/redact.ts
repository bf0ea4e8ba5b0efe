import { type Data, type DataMap, setKey } from "./data.ts";

export const REDACTED = "[redacted]";

const spelled = (name: string): string => name.replaceAll("-", "_");

/** A copy in which every field with one of these names, at any depth, is hidden. */
export function redact(value: Data, secrets: readonly string[]): Data {
  if (secrets.length === 0) return value;
  const names = new Set(secrets.map(spelled));
  const visit = (item: Data): Data => {
    if (typeof item !== "object" || item === null) return item;
    if (Array.isArray(item)) return item.map(visit);
    const map: DataMap = {};
    for (const [key, field] of Object.entries(item))
      setKey(map, key, names.has(spelled(key)) ? REDACTED : visit(field));
    return map;
  };
  return visit(value);
}
