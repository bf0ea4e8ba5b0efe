import { ownValue } from "../../../data/data.ts";
import { isUrl, type OpenApiUpstream, type ToolRules } from "../options.ts";
import { followed } from "../schemas/references.ts";
import type { Body } from "./body.ts";
import {
  type Description,
  type Media,
  type Operation,
  type Parameter,
  type PathItem,
  type Payload,
  READS,
  type Server,
} from "./description.ts";
import { isForm, isJson, isMultipart } from "./media.ts";
import { Shape } from "./shape.ts";

/** Where an operation stands in its description. */
export interface Located {
  description: Description;
  path: string;
  item: PathItem;
  method: string;
  operation: Operation;
}

/** One operation of one service, as it is called. */
export interface Endpoint {
  description: Description;
  method: string;
  path: string;
  /** By the name of the argument that gives each. */
  parameters: Map<string, Parameter>;
  body: Body | undefined;
  success: Payload | undefined;
  idempotencyHeader: string;
}

/** No argument may set these. */
const OWN_HEADERS =
  /^(authorization|proxy-.*|cookie|host|x-forwarded-.*|x-(http-)?method-override|content-.*|transfer-encoding|connection|idempotency-key)$/i;

/** Takes `wanted`, or the first free name after it. */
export function unused(wanted: string, taken: { has(name: string): boolean }): string {
  let name = wanted;
  for (let count = 2; taken.has(name); count++) name = `${wanted}_${count}`;
  return name;
}

/** Of the media types that a payload may have, the one that carries data best. */
export function preferred(payload: Payload | undefined): [mediaType: string, media: Media] | undefined {
  const offered = Object.entries(payload?.content ?? {});
  const isFormData = (type: string): boolean => isMultipart(type) && type.includes("form-data");
  const found = [isJson, (type: string) => isForm(type) || isFormData(type), () => true]
    .map((fits) => offered.find(([type]) => fits(type)))
    .find(Boolean);
  return found && [found[0], found[1] ?? {}];
}

function parametersOf({ description, path, item, operation }: Located, fixed: string[]): Map<string, Parameter> {
  const declared = [...(item.parameters ?? []), ...(operation.parameters ?? [])].map((each) =>
    followed(description, each),
  );
  // An operation's own parameter replaces its path's.
  const distinct = new Map(declared.map((parameter) => [`${parameter.in} ${parameter.name}`, parameter]));
  for (const [, name] of path.matchAll(/\{([^}]+)\}/g))
    if (!distinct.has(`path ${name}`)) distinct.set(`path ${name}`, { name, in: "path" });
  const isFixed = (name: string): boolean =>
    OWN_HEADERS.test(name) || fixed.some((other) => other.toLowerCase() === name.toLowerCase());
  const named = new Map<string, Parameter>();
  for (const parameter of distinct.values()) {
    if (parameter.in !== "cookie" && !(parameter.in === "header" && isFixed(parameter.name)))
      named.set(unused(parameter.name, named), parameter);
  }
  return named;
}

function bodyOf({ description, method, operation }: Located, argument: string): Body | undefined {
  const payload = READS.includes(method) ? undefined : followed(description, operation.requestBody);
  const [mediaType, media] = preferred(payload) ?? [];
  if (mediaType === undefined || !media) return undefined;
  const shape = new Shape(description, media.schema);
  return { argument, mediaType, media, required: payload?.required ?? false, shape };
}

export function endpointOf(located: Located, { headers = {} }: OpenApiUpstream, rules: ToolRules): Endpoint {
  const { description, method, path, operation } = located;
  const { idempotencyHeader = "idempotency-key" } = rules;
  const parameters = parametersOf(located, [...Object.keys(headers), idempotencyHeader]);
  const success = Object.entries(operation.responses ?? {}).find(([status]) => status.startsWith("2"))?.[1];
  return {
    description,
    method: method.toUpperCase(),
    path,
    parameters,
    body: bodyOf(located, unused("body", parameters)),
    success: followed(description, success),
    idempotencyHeader,
  };
}

const filled = ({ url, variables = {} }: Server): string =>
  url.replace(/\{([^}]+)\}/g, (whole, name) => ownValue(variables, name)?.default ?? whole);

export function ownServerOf({ item, operation }: Located): string | undefined {
  const server = operation.servers?.[0] ?? item.servers?.[0];
  return server && filled(server);
}

/** Where a service is. `described` is the server that its description names, and `base` is what stands for it. */
export interface Home {
  described: URL;
  base: URL;
}

export function homeOf(description: Description, operations: Located[], { baseURL, openapi }: OpenApiUpstream): Home {
  const first = description.servers?.[0];
  const own = operations.map(ownServerOf);
  const named = first ? filled(first) : own.includes(undefined) ? undefined : own[0];
  const from = baseURL ?? (isUrl(openapi) ? openapi : undefined);
  const isKnown = URL.canParse(named ?? "/", from);
  if (!isKnown && baseURL === undefined) throw new Error("its description names no server. Give a baseURL.");
  const described = isKnown ? new URL(named ?? "/", from) : new URL(baseURL as string);
  return { described, base: new URL(baseURL ?? described) };
}

/** The address that an operation's path goes after. Throws if the config does not say where that is. */
export function serverOf(located: Located, { described, base }: Home, { baseURL, openapi }: OpenApiUpstream): URL {
  const own = new URL(ownServerOf(located) ?? described, described);
  if (own.href.replace(/\/$/, "") === described.href.replace(/\/$/, "")) return base;
  if (own.origin === described.origin) return new URL(own.pathname + base.search, base);
  // A baseURL may be a sandbox or a proxy, or may keep a description that others can change from moving the credentials.
  if (baseURL === undefined || (base.origin === described.origin && !isUrl(openapi))) return own;
  throw new Error(
    `this operation has a server of its own, ${own.origin}. Give it a baseURL under its upstream's tools.`,
  );
}
