import { hash } from "node:crypto";
import type { Data } from "./data.ts";

function spell(value: Data, keyText: (key: string) => string): string {
  if (typeof value === "string") return JSON.stringify(value);
  if (typeof value !== "object" || value === null) return String(value);
  if (Array.isArray(value)) return `[${value.map((item) => spell(item, keyText))}]`;
  return `{${Object.keys(value)
    .map((key) => `${JSON.stringify(keyText(key))}:${spell(value[key], keyText)}`)
    .sort()}}`;
}

/** One text for equal data, whatever the order of its keys. Stored identities are hashes of it, so it cannot change. */
export const canonical = (value: Data): string => spell(value, (key) => key);

/** As `canonical`, and `order-id` is the same key as `order_id`. */
export const canonicalSpelling = (value: Data): string => spell(value, (key) => key.replaceAll("-", "_"));

/** 128 bits of SHA-256, in hex. */
export const digest = (text: string): string => hash("sha256", text).slice(0, 32);

export const sameData = (a: Data, b: Data): boolean => a === b || canonical(a) === canonical(b);
