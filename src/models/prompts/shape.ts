import { type Data, type DataMap, isDataMap } from "../../data/data.ts";

// What a model needs to know of an input that it will not be shown: every key, its types, and how many there are.

const MOST_KEYS = 80;
const MOST_DEPTH = 5;
/** Strings with no more different values than this are listed, since a program must spell them exactly. */
const MOST_CHOICES = 6;
const CHOICE_LENGTH = 24;

const keyText = (key: string): string =>
  /^[A-Za-z_][\w?!.-]{0,60}$/.test(key) ? `:${key}` : JSON.stringify(key.slice(0, 60));

/** All the values seen in one place, merged. */
class Shape {
  private readonly scalars = new Set<string>();
  private choices: Set<string> | undefined = new Set();
  private strings = 0;
  private seen = 0;
  private maps = 0;
  private fields: Map<string, Shape> | undefined;
  /** The values of the keys past `MOST_KEYS`. */
  private others: Shape | undefined;
  private items: Shape | undefined;

  add(value: Data, depth: number): this {
    this.seen++;
    if (typeof value === "string") this.addString(value);
    else if (value === null) this.scalars.add("nil");
    else if (typeof value === "boolean") this.scalars.add(":bool");
    else if (typeof value !== "object") this.scalars.add(Number.isInteger(Number(value)) ? ":int" : ":float");
    else if (depth >= MOST_DEPTH) this.scalars.add(isDataMap(value) ? ":map" : "[:any]");
    else if (isDataMap(value)) this.addMap(value, depth);
    else {
      this.items ??= new Shape();
      for (const item of value) this.items.add(item, depth + 1);
    }
    return this;
  }

  private addString(value: string): void {
    this.strings++;
    if (value.length > CHOICE_LENGTH || (this.choices?.add(value).size ?? 0) > MOST_CHOICES) this.choices = undefined;
  }

  private addMap(map: DataMap, depth: number): void {
    this.maps++;
    this.fields ??= new Map();
    for (const key in map) {
      if (!this.fields.has(key) && this.fields.size < MOST_KEYS) this.fields.set(key, new Shape());
      if (!this.fields.has(key)) this.others ??= new Shape();
      (this.fields.get(key) ?? this.others)?.add(map[key], depth + 1);
    }
  }

  private mapText(fields: Map<string, Shape>): string {
    const listed = [...fields].map(([key, field]) => [keyText(key), `${field}${field.seen < this.maps ? "?" : ""}`]);
    // Many keys with one shape between them are an index, not a record.
    if (this.others && listed.every(([, text]) => text.startsWith("{")))
      return `{keys such as ${listed
        .slice(0, 3)
        .map(([key]) => key)
        .join(" ")} → ${this.others}}`;
    return `{${[...listed.map((pair) => pair.join(" ")), ...(this.others ? ["… more keys"] : [])].join(", ")}}`;
  }

  toString(): string {
    const isChoice = this.choices && this.strings >= 3 * this.choices.size;
    const strings = isChoice ? [...(this.choices ?? [])].map((choice) => JSON.stringify(choice)) : [":string"];
    const kinds = [
      ...(this.fields ? [this.mapText(this.fields)] : []),
      ...(this.items ? [`[${this.items}]`] : []),
      ...(this.strings > 0 ? strings : []),
      ...this.scalars,
    ];
    return kinds.join("|");
  }
}

/** The type of a value in the signatures' notation, from every item of it. A `?` marks a key that some maps lack. */
export const shapeOf = (value: Data): string => String(new Shape().add(value, 0));
