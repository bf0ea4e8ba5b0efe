import type { JsonSchema } from "../../../lisp/signatures/json-schema.ts";
import { type Description, followed, pointedAt } from "./description.ts";

const SUBSCHEMA = ["items", "additionalProperties", "not", "if", "then", "else", "contains", "propertyNames"];
const SUBSCHEMA_LISTS = ["allOf", "anyOf", "oneOf", "prefixItems"];
const SUBSCHEMA_MAPS = ["properties", "patternProperties", "dependentSchemas"];

/** A schema from a description as JSON Schema 2020-12 that stands alone, with all that it refers to under `$defs`. */
export function standalone(description: Description, root: JsonSchema): JsonSchema {
  const names = new Map<string, string>();
  const $defs: Record<string, unknown> = {};

  function define(ref: string): string {
    if (!names.has(ref)) {
      const name = `d${names.size}`;
      names.set(ref, name);
      $defs[name] = convert(pointedAt(description, ref));
    }
    return `#/$defs/${names.get(ref)}`;
  }

  function convert(source: unknown): unknown {
    if (typeof source !== "object" || source === null) return source;
    // Formats are only hints in OpenAPI, and examples can hold anything, even what looks like a reference.
    const { nullable, format, example: _one, examples: _many, $id: _id, ...schema } = source as JsonSchema;
    if (format === "decimal") schema.format = format;
    if (typeof schema.$ref === "string") schema.$ref = define(schema.$ref);
    for (const key of SUBSCHEMA) if (key in schema) schema[key] = convert(schema[key]);
    for (const key of SUBSCHEMA_LISTS) if (Array.isArray(schema[key])) schema[key] = schema[key].map(convert);
    if (Array.isArray(schema.required)) {
      schema.required = schema.required.filter(
        (name) => !(followed(description, schema.properties?.[name]) as JsonSchema)?.readOnly,
      );
    }
    for (const key of SUBSCHEMA_MAPS) {
      if (schema[key])
        schema[key] = Object.fromEntries(Object.entries(schema[key]).map(([name, part]) => [name, convert(part)]));
    }
    for (const [exclusive, bound] of [
      ["exclusiveMinimum", "minimum"],
      ["exclusiveMaximum", "maximum"],
    ]) {
      if (schema[exclusive] === true) schema[exclusive] = schema[bound];
      else if (schema[exclusive] === false) delete schema[exclusive];
    }
    return nullable === true ? { description: schema.description, anyOf: [schema, { type: "null" }] } : schema;
  }

  return { ...(convert(root) as JsonSchema), $defs };
}
