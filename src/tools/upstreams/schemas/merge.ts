import { isDeepStrictEqual } from "node:util";
import { ownValue, setKey } from "../../../data/data.ts";
import type { JsonSchema } from "../../../lisp/signatures/json-schema.ts";
import { isSchema, pointedAt } from "./references.ts";

/** The last part to have one of these decides it. */
const ANNOTATION = /^(description|title|default|examples?|deprecated|format|xml|externalDocs|discriminator|x-.*|\$.*)$/;
/** These hold of the whole if they hold of any part. */
const FLAGS = ["readOnly", "nullable", "secret"];
const CONDITION = ["if", "then", "else"];

/** The schemas that all hold of a value: those under `$ref` and `allOf` at any depth, and then the schema itself. */
export function partsOf(document: object, schema: unknown, seen = new Set<unknown>()): JsonSchema[] {
  if (schema === false) return [{ not: {} }];
  if (!isSchema(schema) || seen.has(schema)) return [];
  seen.add(schema);
  const { $ref, allOf, ...own } = schema;
  const target = typeof $ref === "string" ? pointedAt(document, $ref) : true;
  if (target === undefined) throw new Error(`Its schema refers to ${$ref}, which is not there.`);
  const inner = [target, ...(Array.isArray(allOf) ? allOf : [])].flatMap((part) => partsOf(document, part, seen));
  return Object.keys(own).length > 0 ? [...inner, schema] : inner;
}

/** A parent's list of its subtypes says nothing more about a value that is known to be one of them. */
function isParentAmong(document: object, { discriminator, oneOf, anyOf }: JsonSchema, parts: JsonSchema[]): boolean {
  const options = discriminator ? (oneOf ?? anyOf ?? []) : [];
  return options.some((option) => {
    const subtype = isSchema(option) && option.$ref ? pointedAt(document, option.$ref) : option;
    const own = partsOf(document, subtype);
    return own.every((part) => parts.includes(part)) && own.some((part) => part.discriminator);
  });
}

/** The parts as one schema. What two of them say differently about one keyword is kept under `allOf`. */
export function merged(document: object, parts: JsonSchema[]): JsonSchema {
  const whole: JsonSchema = {};
  const rest: JsonSchema[] = [];
  for (const part of parts) {
    const { $ref: _ref, allOf: _parts, ...own } = part;
    if (!(own.oneOf ?? own.anyOf) || isParentAmong(document, part, parts))
      for (const key of ["discriminator", "oneOf", "anyOf"]) delete own[key];
    if ("if" in own) rest.push(Object.fromEntries(Object.entries(own).filter(([key]) => CONDITION.includes(key))));
    for (const [key, value] of Object.entries(own)) {
      if (CONDITION.includes(key)) continue;
      if (key === "properties") {
        const properties = { ...whole.properties };
        for (const [name, property] of Object.entries(own.properties ?? {})) {
          const earlier = ownValue(properties, name);
          setKey(properties, name, earlier === undefined ? property : { allOf: [earlier, property] });
        }
        whole.properties = properties;
      } else if (key === "required") {
        if (Array.isArray(value)) whole.required = [...new Set([...(whole.required ?? []), ...value])];
      } else if (!(key in whole) || ANNOTATION.test(key)) whole[key] = value;
      else if (FLAGS.includes(key)) whole[key] ||= value;
      else if (key === "items" || key === "additionalProperties")
        whole[key] = { allOf: [whole[key] as JsonSchema, value as JsonSchema] };
      else if (!isDeepStrictEqual(whole[key], value)) rest.push({ [key]: value });
    }
  }
  return rest.length > 0 ? { ...whole, allOf: rest } : whole;
}
