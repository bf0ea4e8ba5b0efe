import { type Data, type DataMap, setKey } from "./data.ts";
import { foldedName } from "./folded-name.ts";
import { REDACTED, SPELLINGS } from "./redact.ts";
import { WordFinder } from "./word-finder.ts";

/** A shorter value is too likely to stand in a text for another reason, and is hidden only under its field's name. */
const SHORTEST = 3;
/** Where hiding the wrong thing costs more: in what a model works from, and in a write that someone must review. */
export const SHORTEST_CERTAIN = 5;

const FENCE = "```";
const STRING = String.raw`"[^"\\]*(?:\\[^][^"\\]*)*"`;
const KEY_AND_LITERAL = new RegExp(
  String.raw`(:([\w-]+)[\s,]+|"([\w-]+)"[\s,]+)(?:${STRING}|-?\d[\w.]*)|${STRING}`,
  "g",
);

/**
 * Hides secret fields: under their names, and wherever the values that it has learnt were copied. A program that means
 * to can still disguise one, so this guards against accidents.
 */
export class Concealer {
  private readonly names = new Set<string>();
  private readonly values = new WordFinder(SHORTEST);

  constructor(names: Iterable<string>) {
    this.name(names);
  }

  /** Makes these fields secret too, in whatever it learns or hides from now on. */
  name(names: Iterable<string>): this {
    for (const name of names) this.names.add(foldedName(name));
    return this;
  }

  get isNeeded(): boolean {
    return this.names.size > 0;
  }

  /** Notes the value of each secret field in `source`, at any depth. */
  learn(source: Data): this {
    const visit = (item: Data, isSecret: boolean): void => {
      if (Array.isArray(item)) for (const one of item) visit(one, isSecret);
      else if (typeof item === "object") for (const key in item) visit(item[key], isSecret || this.isSecret(key));
      else if (isSecret && typeof item !== "boolean")
        for (const spell of SPELLINGS) this.values.add(spell(String(item)));
    };
    if (this.isNeeded) visit(source, false);
    return this;
  }

  text(text: string, shortest = SHORTEST): string {
    return this.values.replace(text, (word) => (word.length >= shortest ? REDACTED : undefined));
  }

  /** A copy that is fit to show. A secret may also have become a map's key, or be a number under another name. */
  data<Shown extends Data>(value: Shown, shortest = SHORTEST): Shown {
    const visit = (item: Data): Data => {
      if (typeof item === "string") return this.text(item, shortest);
      if (item === null || item === undefined || typeof item === "boolean") return item;
      if (typeof item !== "object") return this.text(String(item), shortest) === REDACTED ? REDACTED : item;
      if (Array.isArray(item)) return item.map(visit);
      const map: DataMap = {};
      for (const [index, [key, field]] of Object.entries(item).entries()) {
        const name = this.text(key, shortest);
        setKey(
          map,
          Object.hasOwn(map, name) ? `${name} ${index + 1}` : name,
          this.isSecret(key) ? REDACTED : visit(field),
        );
      }
      return map;
    };
    return this.isNeeded ? (visit(value) as Shown) : value;
  }

  /**
   * For the parts of one call among many. A short secret is hidden only in the call that holds it, or else the PINs of
   * a thousand writes would blot out each other's amounts.
   */
  withinCall<Parts extends Data>(parts: Parts): Parts {
    if (!this.isNeeded) return parts;
    return new Concealer(this.names).learn(parts).data(this.learn(parts).data(parts, SHORTEST_CERTAIN));
  }

  /** A program can also spell out the secret of a call that no record holds: one that it has not reached, say. */
  program(source: string): string {
    // Line breaks are kept, since writes are placed by their line.
    const hidden = (pair: string, key: string, keyword?: string, quoted?: string): string =>
      this.isSecret(keyword ?? quoted ?? "")
        ? `${key}"${REDACTED}"${pair.slice(key.length).replace(/[^\n]/g, "")}`
        : pair;
    return this.isNeeded ? this.text(source.replace(KEY_AND_LITERAL, hidden)) : source;
  }

  /** Prose may quote a program. Fences are taken apart, since a stray quote before one would turn its strings inside out. */
  prose(text: string): string {
    return this.text(
      text
        .split(FENCE)
        .map((piece) => this.program(piece))
        .join(FENCE),
    );
  }

  private isSecret(name: string): boolean {
    return this.names.has(foldedName(name));
  }
}
