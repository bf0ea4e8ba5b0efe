import { hash } from "node:crypto";
import type { Data, DataMap } from "./data.ts";

const NEEDS_ESCAPE = /[^ !#-[\]-\ud7ff]/;
/** Joining a list in runs lets the pieces of each die young. */
const RUN = 128;

/** Spells the values at one place, such as a table's rows. It sorts and quotes their keys again only when those change. */
class Speller {
  private readonly keyText: (key: string) => string;
  private keys: readonly string[] = [];
  private fields: { key: string; label: string; speller: Speller }[] = [];
  /** Two keys are spelled alike, so their order depends on their values. */
  private hasTwins = false;
  private items: Speller | undefined;

  constructor(keyText: (key: string) => string) {
    this.keyText = keyText;
  }

  spell(value: Data): string {
    if (typeof value === "string") return NEEDS_ESCAPE.test(value) ? JSON.stringify(value) : `"${value}"`;
    if (typeof value !== "object" || value === null) return String(value);
    return Array.isArray(value) ? this.list(value) : this.map(value);
  }

  private list(values: readonly Data[]): string {
    this.items ??= new Speller(this.keyText);
    const { items } = this;
    const runs: string[] = [];
    for (let from = 0; from < values.length; from += RUN)
      runs.push(
        values
          .slice(from, from + RUN)
          .map((item) => items.spell(item))
          .join(),
      );
    return `[${runs}]`;
  }

  private map(value: DataMap): string {
    const keys = Object.keys(value);
    if (keys.length !== this.keys.length || keys.some((key, index) => key !== this.keys[index])) this.lay(keys);
    if (this.hasTwins)
      return `{${this.fields.map(({ key, label, speller }) => label + speller.spell(value[key])).sort()}}`;
    let text = "";
    for (const { key, label, speller } of this.fields) text += (text && ",") + label + speller.spell(value[key]);
    return `{${text}}`;
  }

  private lay(keys: readonly string[]): void {
    const { keyText } = this;
    this.keys = keys;
    this.fields = keys
      .map((key) => ({ key, label: `${JSON.stringify(keyText(key))}:`, speller: new Speller(keyText) }))
      .sort((one, other) => (one.label < other.label ? -1 : 1));
    this.hasTwins = this.fields.some(({ label }, index, fields) => index > 0 && label === fields[index - 1].label);
  }
}

/** One text for equal data, whatever the order of its keys. Stored identities are hashes of it, so it cannot change. */
export const canonical = (value: Data): string => new Speller((key) => key).spell(value);

/** As `canonical`, and `order-id` is the same key as `order_id`. */
export const canonicalSpelling = (value: Data): string => new Speller((key) => key.replaceAll("-", "_")).spell(value);

/** 128 bits of SHA-256, in hex. */
export const digest = (text: string): string => hash("sha256", text).slice(0, 32);

export const sameData = (a: Data, b: Data): boolean => a === b || canonical(a) === canonical(b);
