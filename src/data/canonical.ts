import { hash } from "node:crypto";
import type { Data, DataMap } from "./data.ts";
import { KeyTree } from "./key-tree.ts";

/** Up to this length, a loop copies a text sooner than a call of native code does. */
const SHORT_TEXT = 48;
const [QUOTE, BACKSLASH, COMMA, OPEN_LIST, CLOSE_LIST, OPEN_MAP, CLOSE_MAP] = Buffer.from('"\\,[]{}');

/** How the records with some keys are spelled. */
interface Layout {
  /** In the order of their labels, each with its place among the record's values. */
  fields: { label: string; place: number }[];
  /** Two keys are spelled alike, so their order depends on their values. */
  hasTwins: boolean;
}

/** Spells a value as UTF-8, since joining the many short texts of a table takes several times as long. */
class Speller {
  private bytes = Buffer.allocUnsafe(256);
  private length = 0;
  private readonly layouts = new KeyTree<Layout>();
  private readonly keyText: (key: string) => string;

  constructor(keyText: (key: string) => string) {
    this.keyText = keyText;
  }

  spelled(value: Data): Buffer {
    this.spell(value);
    return this.bytes.subarray(0, this.length);
  }

  private makeRoom(more: number): Buffer {
    if (this.length + more > this.bytes.length) {
      const full = this.bytes;
      this.bytes = Buffer.allocUnsafe(2 * this.length + more);
      full.copy(this.bytes, 0, 0, this.length);
    }
    return this.bytes;
  }

  private byte(code: number): void {
    this.makeRoom(1)[this.length++] = code;
  }

  /** Writes a short text of printable ASCII. Gives false, with nothing written, for any other. */
  private plain(text: string, isQuoted: boolean): boolean {
    if (text.length > SHORT_TEXT) return false;
    const bytes = this.makeRoom(text.length + 2);
    let at = this.length;
    if (isQuoted) bytes[at++] = QUOTE;
    for (let index = 0; index < text.length; index++) {
      const code = text.charCodeAt(index);
      if (code < 0x20 || code > 0x7e || (isQuoted && (code === QUOTE || code === BACKSLASH))) return false;
      bytes[at++] = code;
    }
    if (isQuoted) bytes[at++] = QUOTE;
    this.length = at;
    return true;
  }

  private write(text: string): void {
    if (!this.plain(text, false)) this.length += this.makeRoom(Buffer.byteLength(text)).write(text, this.length);
  }

  private spell(value: Data): void {
    if (typeof value === "string") {
      if (!this.plain(value, true)) this.write(JSON.stringify(value));
    } else if (typeof value !== "object" || value === null) this.write(`${value}`);
    else if (Array.isArray(value)) this.list(value);
    else this.map(value);
  }

  private list(values: readonly Data[]): void {
    this.byte(OPEN_LIST);
    for (let index = 0; index < values.length; index++) {
      if (index > 0) this.byte(COMMA);
      this.spell(values[index]);
    }
    this.byte(CLOSE_LIST);
  }

  private map(value: DataMap): void {
    const { fields, hasTwins } = this.layoutOf(Object.keys(value));
    const values = Object.values(value);
    this.byte(OPEN_MAP);
    if (hasTwins) {
      const texts = fields.map(({ label, place }) => label + new Speller(this.keyText).spelled(values[place]));
      this.write(texts.sort().join());
    } else {
      for (let index = 0; index < fields.length; index++) {
        if (index > 0) this.byte(COMMA);
        this.write(fields[index].label);
        this.spell(values[fields[index].place]);
      }
    }
    this.byte(CLOSE_MAP);
  }

  private layoutOf(keys: readonly string[]): Layout {
    let node = this.layouts;
    for (const key of keys) node = node.after(key);
    node.known ??= this.lay(keys);
    return node.known;
  }

  private lay(keys: readonly string[]): Layout {
    const fields = keys
      .map((key, place) => ({ label: `${JSON.stringify(this.keyText(key))}:`, place }))
      .sort((one, other) => (one.label < other.label ? -1 : 1));
    return { fields, hasTwins: fields.some(({ label }, index) => index > 0 && label === fields[index - 1].label) };
  }
}

const underscored = (value: Data): Buffer => new Speller((key) => key.replaceAll("-", "_")).spelled(value);

/** One text for equal data, whatever the order of its keys. Stored identities are hashes of it, so it cannot change. */
export const canonical = (value: Data): string => new Speller((key) => key).spelled(value).toString();

/** As `canonical`, and `order-id` is the same key as `order_id`. */
export const canonicalSpelling = (value: Data): string => underscored(value).toString();

/** 128 bits of SHA-256, in hex. */
export const digest = (text: string | Buffer): string => hash("sha256", text).slice(0, 32);

/** The digest of a value's `canonicalSpelling`. */
export const spellingDigest = (value: Data): string => digest(underscored(value));

export const sameData = (a: Data, b: Data): boolean => a === b || canonical(a) === canonical(b);
