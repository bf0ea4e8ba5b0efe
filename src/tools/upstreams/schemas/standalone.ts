import { ownValue } from "../../../data/data.ts";
import { foldedName } from "../../../data/folded-name.ts";
import type { JsonSchema } from "../../../lisp/signatures/json-schema.ts";
import { taggedOptions } from "./discriminator.ts";
import { merged, partsOf } from "./merge.ts";
import { withUsablePatterns } from "./patterns.ts";
import { isSchema, pointedAt } from "./references.ts";

const SUBSCHEMA = [
  ...["items", "additionalItems", "unevaluatedItems", "contains"],
  ...["additionalProperties", "unevaluatedProperties", "propertyNames"],
  ...["not", "if", "then", "else"],
];
const SUBSCHEMA_LISTS = ["allOf", "anyOf", "oneOf", "prefixItems"];
const SUBSCHEMA_MAPS = ["properties", "patternProperties", "dependentSchemas", "dependencies"];
/** Examples can hold anything, even what looks like a reference. Definitions are copied as they are referred to. */
const DROPPED = ["example", "examples", "$id", "$defs", "definitions", "discriminator", "nullable"];

/** Draft 4, which OpenAPI 3.0 follows, makes a bound exclusive with a flag. */
function withNumericBounds(schema: JsonSchema): JsonSchema {
  for (const [exclusive, bound] of [
    ["exclusiveMinimum", "minimum"],
    ["exclusiveMaximum", "maximum"],
  ]) {
    if (schema[exclusive] === true) schema[exclusive] = schema[bound];
    else if (schema[exclusive] === false) delete schema[exclusive];
  }
  return schema;
}

/** Makes a third party's schema into one that a signature can show and the validator can check. */
class Converter {
  readonly $defs: Record<string, unknown> = {};
  private readonly document: object;
  private readonly isOpenApi: boolean;
  private readonly isBefore31: boolean;
  private readonly names = new Map<string, string>();
  private readonly numbers = new Map<JsonSchema, number>();

  constructor(document: object) {
    this.document = document;
    this.isOpenApi = "openapi" in document;
    this.isBefore31 = "openapi" in document && String(document.openapi).startsWith("3.0");
  }

  /** Converts once, however often it is referred to, even from within itself. */
  private define(key: string, make: () => unknown): string {
    if (!this.names.has(key)) {
      const name = `d${this.names.size}`;
      this.names.set(key, name);
      this.$defs[name] = make();
    }
    return `#/$defs/${this.names.get(key)}`;
  }

  private numberOf(part: JsonSchema): number {
    if (!this.numbers.has(part)) this.numbers.set(part, this.numbers.size);
    return this.numbers.get(part) as number;
  }

  convert(source: unknown): unknown {
    if (Array.isArray(source)) return source.map((item) => this.convert(item));
    if (!isSchema(source)) return source;
    // OpenAPI 3.0 ignores what stands beside a reference, and real descriptions leave wrong types there.
    if (source.$ref && source.type && this.isBefore31) {
      const { type: _ignored, ...rest } = source;
      return this.convert(rest);
    }
    if (!source.allOf && !(source.$ref && source.properties)) return this.choice(source);
    const parts = partsOf(this.document, source);
    const whole = merged(this.document, parts);
    const $ref = this.define(parts.map((part) => this.numberOf(part)).join(), () => this.choice(whole));
    return { $ref, description: whole.description, secret: whole.secret };
  }

  /** A signature shows either fields or choices, so the fields that stand beside choices go into each. */
  private choice(source: JsonSchema): JsonSchema {
    const { oneOf, anyOf, discriminator: _tag, description, nullable, ...shared } = source;
    const tagged = this.isOpenApi ? taggedOptions(this.document, source) : undefined;
    const options = tagged ?? oneOf ?? anyOf;
    if (!options || (!tagged && !shared.properties)) return this.plain(source);
    const addsFields = options.some((option) => partsOf(this.document, option).some((part) => part.properties));
    if (!addsFields || (oneOf && anyOf))
      return this.plain({ ...shared, description, nullable, allOf: [...(shared.allOf ?? []), { oneOf, anyOf }] });
    const name = `choices of ${this.numberOf(source)}`;
    const $ref = this.define(name, () => ({
      [tagged || anyOf ? "anyOf" : "oneOf"]: options.map((option) => this.convert({ allOf: [shared, option] })),
    }));
    return { description, ...(nullable === true ? { anyOf: [{ $ref }, { type: "null" }] } : { $ref }) };
  }

  private plain(source: JsonSchema): JsonSchema {
    const kept = Object.entries(source).filter(([key, value]) => value !== undefined && !DROPPED.includes(key));
    let schema: JsonSchema = Object.fromEntries(kept);
    // Formats are only hints in OpenAPI, though a signature shows a decimal.
    if (this.isOpenApi && schema.format !== "decimal") delete schema.format;
    schema = withNumericBounds(withUsablePatterns(schema));
    const { $ref, required } = schema;
    // One that leads nowhere is left, so that only a value which needs it is refused.
    const target = typeof $ref === "string" ? pointedAt(this.document, $ref) : undefined;
    if (target !== undefined) schema.$ref = this.define($ref as string, () => this.convert(target));
    if (!Array.isArray(required)) delete schema.required;
    else if (this.isOpenApi) schema.required = this.requiredOf(required, source.properties ?? {});
    for (const key of [...SUBSCHEMA, ...SUBSCHEMA_LISTS]) if (key in schema) schema[key] = this.convert(schema[key]);
    for (const key of SUBSCHEMA_MAPS) {
      if (!schema[key]) continue;
      schema[key] = Object.fromEntries(Object.entries(schema[key]).map(([name, part]) => [name, this.convert(part)]));
    }
    // What could not be merged is still checked, under a keyword that does not hide the rest from a signature.
    if (schema.allOf && !("if" in schema)) {
      const { allOf, ...rest } = schema;
      schema = { ...rest, if: false, else: { allOf } };
    }
    if (source.nullable !== true) return schema;
    return { description: schema.description, secret: schema.secret, anyOf: [schema, { type: "null" }] };
  }

  /** A key is respelled as its field is, so a field that is required under another spelling could never be given. */
  private requiredOf(required: string[], properties: Record<string, unknown>): string[] {
    const declared = (name: string): string =>
      Object.hasOwn(properties, name)
        ? name
        : (Object.keys(properties).find((other) => foldedName(other) === foldedName(String(name))) ?? name);
    const isReadOnly = (name: string): boolean =>
      partsOf(this.document, ownValue(properties, name)).some(({ readOnly }) => readOnly === true);
    return required.map(declared).filter((name) => !isReadOnly(name));
  }
}

/** A schema from a document as JSON Schema 2020-12 that stands alone, with all that it refers to under `$defs`. */
export function standalone(document: object, root: JsonSchema): JsonSchema {
  const converter = new Converter(document);
  return { ...(converter.convert(root) as JsonSchema), $defs: converter.$defs };
}

/** The same for a schema that is its own document. One that refers by anchor or by id can only be used as it is. */
export const selfContained = (schema: JsonSchema): JsonSchema =>
  /"\$(ref":"(?!#["/])|dynamicRef")/.test(JSON.stringify(schema)) ? schema : standalone(schema, schema);
