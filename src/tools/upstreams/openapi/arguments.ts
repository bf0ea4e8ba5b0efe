import type { JsonSchema } from "../../../lisp/signatures/json-schema.ts";
import { merged, partsOf } from "../schemas/merge.ts";
import { standalone } from "../schemas/standalone.ts";
import { type Body, isUpload } from "./body.ts";
import type { Description } from "./description.ts";
import { type Endpoint, preferred, unused } from "./endpoint.ts";
import { fileSchema, isJson, isMultipart, isText } from "./media.ts";
import { Shape } from "./shape.ts";

/** The names of the arguments that say how a read is to be answered. They are not sent. */
export function controlsOf({ description, method, parameters, success }: Endpoint): {
  pages?: string;
  headers?: string;
} {
  if (method !== "GET" && method !== "HEAD") return {};
  const shape = new Shape(description, preferred(success)?.[1].schema);
  const isOneThing = shape.fieldNames.includes("id") || shape.is("string");
  const hasList = shape.fieldNames.length === 0 || shape.fieldNames.some((name) => shape.field(name).is("array"));
  const pages = method === "GET" && hasList && !isOneThing ? unused("pages", parameters) : undefined;
  return { ...(pages && { pages }), headers: unused("with-headers", parameters) };
}

function bodySchema(description: Description, body: Body): JsonSchema {
  const { mediaType, media, shape } = body;
  if (isUpload(body)) return fileSchema(media.schema?.description);
  if (isMultipart(mediaType)) return withFiles(description, media.schema ?? {});
  const isWritten = isText(mediaType) && !isJson(mediaType) && !mediaType.includes("urlencoded");
  if (isWritten && (shape.is("object") || shape.is("array")))
    return { type: "string", description: `The text of the body, as ${mediaType}.` };
  return media.schema ?? {};
}

/** A multipart body's schema, with each file in it as a program gives one. */
function withFiles(description: Description, schema: unknown): JsonSchema {
  const whole = merged(description, partsOf(description, schema));
  for (const key of ["anyOf", "oneOf"] as const) whole[key] &&= whole[key].map((each) => withFiles(description, each));
  for (const [name, property] of Object.entries(whole.properties ?? {})) {
    const shape = new Shape(description, property);
    const file = fileSchema((property as JsonSchema).description);
    const given = shape.isFile ? file : { type: "array", items: file, description: file.description };
    if (shape.isFile || shape.items.isFile) whole.properties = { ...whole.properties, [name]: given };
  }
  return whole;
}

/** `setsHeaders` says that the config's headers are not known yet, so any that is required may turn out to be there. */
export function inputOf(endpoint: Endpoint, setsHeaders: boolean): JsonSchema {
  const { description, parameters, body } = endpoint;
  const inputs = [...parameters].map(([name, parameter]): [string, JsonSchema, boolean?] => [
    name,
    { ...(parameter.schema ?? preferred(parameter)?.[1].schema), description: parameter.description },
    parameter.in === "path" || (parameter.required && !(setsHeaders && parameter.in === "header")),
  ]);
  if (body) inputs.push([body.argument, bodySchema(description, body), body.required]);
  const { pages, headers } = controlsOf(endpoint);
  if (pages)
    inputs.push([pages, { type: "integer", minimum: 1, description: "Reads up to so many pages: {items, more}." }]);
  if (headers) inputs.push([headers, { type: "boolean", description: "Gives {status, headers, links, body}." }]);
  return standalone(description, {
    type: "object",
    properties: Object.fromEntries(inputs.map(([name, schema]) => [name, schema])),
    required: inputs.filter(([, , required]) => required).map(([name]) => name),
  });
}

export function outputOf({ description, success }: Endpoint, withHeaders: boolean): JsonSchema | undefined {
  const body = preferred(success)?.[1].schema;
  const map = { type: "object" };
  const properties = { status: { type: "integer" }, headers: map, links: map, body: body ?? {} };
  const output = withHeaders ? { properties, required: Object.keys(properties) } : body;
  return output && standalone(description, output);
}
