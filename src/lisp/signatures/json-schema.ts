import { type Data, ownValue } from "../../data/data.ts";
import { atPointer } from "../../data/pointer.ts";
import { ANY, type Field, type Type } from "./type.ts";

export interface JsonSchema {
  $ref?: string;
  type?: string | string[];
  enum?: unknown[];
  const?: unknown;
  anyOf?: Subschema[];
  oneOf?: Subschema[];
  allOf?: Subschema[];
  items?: Subschema | Subschema[];
  properties?: Record<string, Subschema>;
  required?: string[];
  additionalProperties?: Subschema;
  nullable?: boolean;
  description?: string;
  [keyword: string]: unknown;
}
type Subschema = JsonSchema | boolean;

/** Deeper than this, a signature says only `:any`. The schema itself still validates the whole value. */
const MAX_DEPTH = 6;
const MOST_PLACES = 18;
const SCALAR_KINDS = { string: "string", integer: "int", number: "float", boolean: "bool", null: "nil" } as const;

function resolve(ref: string, root: JsonSchema): Subschema {
  return (ref.startsWith("#") ? (atPointer(root, ref) as Subschema | undefined) : undefined) ?? true;
}

function unionOf(options: Type[]): Type {
  if (options.some(({ kind }) => kind === "any")) return ANY;
  return options.length === 1 ? options[0] : { kind: "union", options };
}

/** The fewest places with which a decimal fits a pattern such as `^\d+\.\d{2}$`. */
function placesFor(pattern: unknown): number {
  const fits = (zeros: number): boolean => new RegExp(String(pattern)).test(zeros ? `1.${"0".repeat(zeros)}` : "1");
  try {
    return (pattern !== undefined && Array.from({ length: MOST_PLACES + 1 }, (_, zeros) => zeros).find(fits)) || 0;
  } catch {
    // A pattern that is not valid is for the validator to report.
    return 0;
  }
}

/** `decimal: true` is how a host's own schema says it, and `format: "decimal"` how a service's does. */
function decimalIn(name: string, { decimal, format, pattern }: JsonSchema): Type | undefined {
  if (decimal !== true && format !== "decimal") return undefined;
  if (name === "number") return { kind: "decimal", sentAs: "number" };
  if (name !== "string") return undefined;
  return decimal === true && !pattern
    ? { kind: "decimal" }
    : { kind: "decimal", sentAs: { places: placesFor(pattern) } };
}

/** The type that a JSON Schema describes, as nearly as a signature can say it, and never narrower. */
export function fromJsonSchema(root: JsonSchema): Type {
  function object(schema: JsonSchema, depth: number, refs: string[]): Type {
    const fields = Object.entries(schema.properties ?? {}).map(([name, property]): Field => {
      const { description, secret } = typeof property === "object" ? property : ({} as JsonSchema);
      const type = convert(property, depth + 1, refs);
      return { name, type, optional: !schema.required?.includes(name), doc: description, secret: secret === true };
    });
    return {
      kind: "object",
      fields,
      open: Boolean(schema.additionalProperties ?? schema.patternProperties ?? !schema.properties),
    };
  }

  function named(name: string, schema: JsonSchema, depth: number, refs: string[]): Type {
    if (name === "object") return object(schema, depth, refs);
    if (schema.datetime === true) return { kind: "datetime" };
    if (name !== "array") return decimalIn(name, schema) ?? { kind: ownValue(SCALAR_KINDS, name) ?? "any" };
    const isUniform = !Array.isArray(schema.items) && !schema.prefixItems;
    return { kind: "list", of: isUniform ? convert((schema.items as Subschema) ?? true, depth + 1, refs) : ANY };
  }

  function convert(schema: Subschema, depth: number, refs: string[]): Type {
    if (typeof schema !== "object" || depth > MAX_DEPTH) return ANY;
    if (schema.nullable) return unionOf([convert({ ...schema, nullable: false }, depth, refs), { kind: "nil" }]);
    if (schema.$ref)
      return refs.includes(schema.$ref) ? ANY : convert(resolve(schema.$ref, root), depth, [...refs, schema.$ref]);
    const values = "const" in schema ? [schema.const] : schema.enum;
    if (values?.every((value) => typeof value !== "object" || value === null))
      return { kind: "enum", values: values as Data[] };
    if (schema.allOf)
      return schema.allOf.length === 1 && !schema.properties ? convert(schema.allOf[0], depth, refs) : ANY;
    const options = schema.anyOf ?? schema.oneOf;
    if (options) return unionOf(options.map((option) => convert(option, depth + 1, refs)));
    const names = [schema.type ?? (schema.properties ? "object" : "any")].flat();
    return unionOf(names.map((name) => named(name, schema, depth, refs)));
  }

  return convert(root, 0, []);
}

export function toJsonSchema(type: Type): JsonSchema {
  switch (type.kind) {
    case "any":
      return {};
    case "map":
      return { type: "object" };
    case "decimal":
      return { type: "string", pattern: "^-?\\d+(\\.\\d+)?$" };
    case "list":
      return { type: "array", items: toJsonSchema(type.of) };
    case "enum":
      return { enum: type.values };
    case "union":
      return { anyOf: type.options.map(toJsonSchema) };
    case "object": {
      const property = (field: Field): JsonSchema => ({
        ...toJsonSchema(field.type),
        ...(field.doc && { description: field.doc }),
      });
      return {
        type: "object",
        properties: Object.fromEntries(type.fields.map((field) => [field.name, property(field)])),
        required: type.fields.filter(({ optional }) => !optional).map(({ name }) => name),
      };
    }
    default:
      return { type: Object.entries(SCALAR_KINDS).find(([, kind]) => kind === type.kind)?.[0] ?? "string" };
  }
}
