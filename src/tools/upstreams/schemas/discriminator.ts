import type { JsonSchema } from "../../../lisp/signatures/json-schema.ts";
import { merged, partsOf } from "./merge.ts";
import { isSchema, pointedAt } from "./references.ts";

const COMPONENTS = "#/components/schemas";

interface Discriminator {
  propertyName?: string;
  mapping?: Record<string, string>;
}

/** The named schemas that extend a parent with `allOf`, and the parent itself. */
function subtypesOf(document: object, parent: JsonSchema): string[] {
  const extend = (schema: JsonSchema): boolean =>
    schema === parent || (Array.isArray(schema?.allOf) && partsOf(document, schema).includes(parent));
  return Object.entries((pointedAt(document, COMPONENTS) ?? {}) as Record<string, JsonSchema>)
    .filter(([, schema]) => extend(schema))
    .map(([name]) => `${COMPONENTS}/${name}`);
}

/** The choices of a schema with a discriminator, each bound to the tags that select it. Undefined if it has none. */
export function taggedOptions(document: object, schema: JsonSchema): JsonSchema[] | undefined {
  const { propertyName, mapping = {} } = (schema.discriminator ?? {}) as Discriminator;
  if (typeof propertyName !== "string") return undefined;
  const mapped = Object.entries(mapping).map(([tag, to]) => ({ tag, ref: /^#/.test(to) ? to : `${COMPONENTS}/${to}` }));
  const listed = schema.oneOf ?? schema.anyOf;
  const refs = listed ? [] : [...new Set([...mapped.map(({ ref }) => ref), ...subtypesOf(document, schema)])];
  if (!listed && refs.length < 2) return undefined;
  return (listed ?? refs.map(($ref) => ({ $ref }))).filter(isSchema).map((option: JsonSchema) => {
    const tags = mapped.filter(({ ref }) => ref === option.$ref).map(({ tag }) => tag);
    const declared = merged(document, partsOf(document, option)).properties?.[propertyName];
    const own = merged(document, partsOf(document, declared));
    // With no mapping a subtype's tag is its name, unless it spells out its tag itself.
    const name = option.$ref?.split("/").at(-1);
    const isNamed = name !== undefined && !("const" in own) && (own.enum?.includes(name) ?? true);
    if (tags.length === 0 && isNamed) tags.push(name);
    const properties = tags.length > 0 ? { [propertyName]: { enum: tags } } : {};
    return { allOf: [{ properties, required: [propertyName] }, option] };
  });
}
