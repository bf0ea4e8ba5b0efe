import { ownValue } from "../../../data/data.ts";
import type { JsonSchema } from "../../../lisp/signatures/json-schema.ts";
import { isUrl, type OpenApiUpstream } from "../options.ts";
import type { Offer } from "../tools.ts";
import {
  type Description,
  followed,
  loadDescription,
  type Operation,
  type Parameter,
  type Payload,
} from "./description.ts";
import { type Endpoint, isJson, send } from "./request.ts";
import { standalone } from "./schema.ts";

const READS = ["get", "head", "options"];
const METHODS = [...READS, "post", "put", "patch", "delete"];
/** No argument may set these. */
const OWN_HEADERS =
  /^(authorization|proxy-.*|cookie|host|x-forwarded-.*|x-(http-)?method-override|content-.*|transfer-encoding|connection|idempotency-key)$/i;

function baseUrlOf({ servers }: Description, { baseURL, openapi }: OpenApiUpstream): string {
  if (baseURL !== undefined) return new URL(baseURL).href;
  const [{ url, variables = {} } = { url: "/" }] = servers ?? [];
  const filled = url.replace(/\{([^}]+)\}/g, (whole, name) => ownValue(variables, name)?.default ?? whole);
  if (isUrl(filled) || isUrl(openapi)) return new URL(filled, isUrl(openapi) ? openapi : undefined).href;
  throw new Error("its description names no server. Give a baseURL.");
}

/** Takes `wanted`, or the first free name after it. */
function unused(wanted: string, taken: { has(name: string): boolean }): string {
  let name = wanted;
  for (let count = 2; taken.has(name); count++) name = `${wanted}_${count}`;
  return name;
}

function contentOf(payload: Payload | undefined): { mediaType: string; schema: JsonSchema } | undefined {
  const types = Object.keys(payload?.content ?? {});
  const mediaType = types.find(isJson) ?? types[0];
  return mediaType === undefined ? undefined : { mediaType, schema: payload?.content?.[mediaType].schema ?? {} };
}

function argumentsOf(parameters: Parameter[], configured: Record<string, string>): Map<string, Parameter> {
  const isFixed = ({ name }: Parameter): boolean => OWN_HEADERS.test(name) || new Headers(configured).has(name);
  // An operation's own parameter replaces its path's.
  const distinct = new Map(parameters.map((parameter) => [`${parameter.in} ${parameter.name}`, parameter]));
  const named = new Map<string, Parameter>();
  for (const parameter of distinct.values()) {
    if (parameter.in !== "cookie" && !(parameter.in === "header" && isFixed(parameter)))
      named.set(unused(parameter.name, named), parameter);
  }
  return named;
}

function inputOf(description: Description, operation: Operation, { parameters, body }: Endpoint): JsonSchema {
  const requestBody = followed(description, operation.requestBody);
  const inputs = [...parameters].map(([name, parameter]) => ({
    name,
    required: parameter.required || parameter.in === "path",
    schema: { ...parameter.schema, description: parameter.description },
  }));
  if (body)
    inputs.push({
      name: body.argument,
      required: requestBody?.required ?? false,
      schema: { description: undefined, ...contentOf(requestBody)?.schema },
    });
  const input = {
    type: "object",
    properties: Object.fromEntries(inputs.map(({ name, schema }) => [name, schema])),
    required: inputs.filter(({ required }) => required).map(({ name }) => name),
  };
  return standalone(description, input);
}

function outputOf(description: Description, operation: Operation): JsonSchema | undefined {
  const success = Object.entries(operation.responses ?? {}).find(([status]) => status.startsWith("2"));
  const output = contentOf(followed(description, success?.[1]))?.schema;
  return output && standalone(description, output);
}

export async function openApiOffers(options: OpenApiUpstream): Promise<Offer[]> {
  const description = await loadDescription(options);
  const baseURL = baseUrlOf(description, options);
  const { headers = {} } = options;
  const offers = new Map<string, Offer>();
  for (const [path, unresolved] of Object.entries(description.paths ?? {})) {
    const item = followed(description, unresolved);
    for (const method of METHODS.filter((name) => item[name])) {
      const operation = item[method];
      const declared = [...(item.parameters ?? []), ...(operation.parameters ?? [])].map((parameter) =>
        followed(description, parameter),
      );
      const parameters = argumentsOf(declared, headers);
      const mediaType = READS.includes(method)
        ? undefined
        : contentOf(followed(description, operation.requestBody))?.mediaType;
      const body = mediaType === undefined ? undefined : { argument: unused("body", parameters), mediaType };
      const endpoint: Endpoint = { baseURL, headers, method: method.toUpperCase(), path, parameters, body };
      const name = unused(operation.operationId ?? `${method}${path}`.replace(/\W+/g, "_").replace(/_$/, ""), offers);
      offers.set(name, {
        name,
        description: [operation.summary ?? `${endpoint.method} ${path}`, operation.description]
          .filter(Boolean)
          .join("\n\n"),
        input: () => inputOf(description, operation, endpoint),
        output: () => outputOf(description, operation),
        defaults: () => ({
          effect: READS.includes(method) ? "read" : "write",
          // 307 and 308 ask for the request to be made elsewhere, so it was not made here.
          declined: ({ status = 0 }) => (status >= 400 && status < 500) || status === 307 || status === 308,
        }),
        call: (args, context) => send(endpoint, args, context),
      });
    }
  }
  return [...offers.values()];
}
