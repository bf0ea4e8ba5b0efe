import { ownValue } from "../../../data/data.ts";
import type { JsonSchema } from "../../../lisp/signatures/json-schema.ts";
import { merged, partsOf } from "../schemas/merge.ts";

/** What a description says about the values at one place, whichever of its choices a value takes. */
export class Shape {
  private readonly description: object;
  private readonly choices: JsonSchema[] = [];

  constructor(description: object, ...schemas: unknown[]) {
    this.description = description;
    // A set grows as it is walked, and takes each choice once.
    const pending = new Set(schemas.filter(Boolean));
    for (const schema of pending) {
      const whole = merged(description, partsOf(description, schema));
      this.choices.push(whole);
      for (const option of [...(whole.anyOf ?? []), ...(whole.oneOf ?? [])]) pending.add(option);
    }
  }

  field(name: string): Shape {
    const schemas = this.choices.map((each) => ownValue(each.properties ?? {}, name) ?? each.additionalProperties);
    return new Shape(this.description, ...schemas);
  }

  get fieldNames(): string[] {
    return [...new Set(this.choices.flatMap(({ properties }) => Object.keys(properties ?? {})))];
  }

  get items(): Shape {
    return new Shape(this.description, ...this.choices.map(({ items }) => items));
  }

  is(wanted: string): boolean {
    const typesOf = ({ type, properties }: JsonSchema) => [type ?? (properties && "object")].flat();
    return this.choices.some((choice) => typesOf(choice).includes(wanted));
  }

  has(format: string): boolean {
    return this.choices.some((choice) => choice.format === format);
  }

  get isFile(): boolean {
    return this.has("binary") || this.choices.some((choice) => choice.contentMediaType && !choice.contentEncoding);
  }

  get listsEmptyText(): boolean {
    return this.choices.some((choice) => choice.enum?.includes("") || choice.const === "");
  }
}
