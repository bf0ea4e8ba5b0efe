import { type Data, type DataMap, setKey } from "./data.ts";
import { anySpellingOf, foldedName } from "./folded-name.ts";
import { withinValuesOf } from "./printed-values.ts";
import { REDACTED, SPELLINGS } from "./redact.ts";
import { SecretMatcher } from "./secret-matcher.ts";

/** A shorter value is too likely to stand in a text for another reason, and is hidden only under its field's name. */
const SHORTEST = 3;
/** Where hiding the wrong thing costs more: in what a model works from, and in a write that someone must review. */
export const SHORTEST_CERTAIN = 5;

/** A failure's message often quotes only the start of a secret, which is taken for it from this length. */
const SHORTEST_START_IN_FAILURE = 8;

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
export class Redactor {
  private readonly names = new Set<string>();
  private readonly values = new SecretMatcher(SHORTEST);
  /** As printed data or JSON spell them: a secret field with a plain value, and the key of one that is not hidden. */
  private patterns: { field: RegExp; key: RegExp } | undefined;

  constructor(names: Iterable<string>) {
    this.name(names);
  }

  /** Makes these fields secret too, in whatever it learns or hides from now on. */
  name(names: Iterable<string>): this {
    const { size } = this.names;
    for (const name of names) this.names.add(foldedName(name));
    if (this.names.size > size) this.patterns = undefined;
    return this;
  }

  get isNeeded(): boolean {
    return this.names.size > 0;
  }

  isSecret(name: string): boolean {
    return this.names.has(foldedName(name));
  }

  /** Notes the value of each secret field in `source`, at any depth. */
  learn(source: Data): this {
    this.eachSecret(source, (_, value) => {
      for (const spell of SPELLINGS) this.values.add(spell(value));
    });
    return this;
  }

  /** All that `learn` would take from `source`, to keep where that is not kept. */
  fieldsIn(source: Data): DataMap[] {
    const found = new Map<string, DataMap>();
    this.eachSecret(source, (field, value) => found.set(value, { [field]: value }));
    return [...found.values()];
  }

  text(text: string, shortest = SHORTEST): string {
    return this.withoutValues(text, () => shortest, Infinity);
  }

  /** For what a program printed or built, which may spell out a field whose value is too short to know. */
  printed(text: string): string {
    return this.withoutFieldsOrValues(text, Infinity);
  }

  /** A failure's message quotes whatever was refused, and often only the start of it. */
  failure(message: string): string {
    return this.withoutFieldsOrValues(message, SHORTEST_START_IN_FAILURE);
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
    return new Redactor(this.names).learn(parts).data(this.learn(parts).data(parts, SHORTEST_CERTAIN));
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

  private eachSecret(source: Data, found: (field: string, value: string) => unknown): void {
    const visit = (item: Data, field: string | undefined): void => {
      if (Array.isArray(item)) for (const one of item) visit(one, field);
      else if (typeof item === "object")
        for (const key in item) visit(item[key], field ?? (this.isSecret(key) ? key : undefined));
      else if (field !== undefined && typeof item !== "boolean") found(field, String(item));
    };
    if (this.isNeeded) visit(source, undefined);
  }

  /** A field whose value is not a plain one keeps its shape, and within it short values are hidden too. */
  private withoutFieldsOrValues(text: string, shortestStart: number): string {
    if (!this.isNeeded) return text;
    if (!this.patterns) {
      const name = `(?:${anySpellingOf(this.names)})`;
      this.patterns = {
        field: new RegExp(`(:${name} |"${name}":? ?)(?:${STRING}|[\\w.+-]+(?=[,}]))`, "gi"),
        key: new RegExp(String.raw`(?::${name}(?=\s)|"${name}\\*")(?!:? ?"\[redacted\]"):?\s*`, "gi"),
      };
    }
    const rest = text.replace(this.patterns.field, `$1"${REDACTED}"`);
    const isInField = withinValuesOf(this.patterns.key, rest);
    return this.withoutValues(rest, (at) => (isInField(at) ? SHORTEST : SHORTEST_CERTAIN), shortestStart);
  }

  /** Hides each value, and the start of one where the text was cut or where it runs to `shortestStart`. */
  private withoutValues(text: string, shortestAt: (at: number) => number, shortestStart: number): string {
    const counts = (length: number, at: number): boolean => length >= shortestAt(at);
    return this.values.replace(text, { counts, shortestStart }, () => REDACTED);
  }
}
