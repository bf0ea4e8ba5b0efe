import { readFile } from "node:fs/promises";
import { atPointer } from "../../../data/pointer.ts";
import type { JsonSchema } from "../../../lisp/signatures/json-schema.ts";
import { isUrl, type OpenApiUpstream } from "../options.ts";

export interface Parameter {
  name: string;
  in: "path" | "query" | "header" | "cookie";
  required?: boolean;
  description?: string;
  schema?: JsonSchema;
  style?: string;
  explode?: boolean;
}

export interface Payload {
  required?: boolean;
  content?: Record<string, { schema?: JsonSchema }>;
}

export interface Operation {
  operationId?: string;
  summary?: string;
  description?: string;
  parameters?: Parameter[];
  requestBody?: Payload;
  responses?: Record<string, Payload>;
}

export interface Description {
  openapi?: string;
  servers?: { url: string; variables?: Record<string, { default: string }> }[];
  paths?: Record<string, { parameters?: Parameter[] } & Record<string, Operation>>;
}

async function download(url: string, { baseURL = url, headers }: OpenApiUpstream): Promise<ArrayBuffer> {
  const isOwn = headers !== undefined && new URL(url).origin === new URL(baseURL).origin;
  const response = await fetch(url, {
    ...(isOwn && { headers, redirect: "error" }),
    signal: AbortSignal.timeout(60_000),
  });
  if (!response.ok) throw new Error(`its description answered HTTP ${response.status}.`);
  return response.arrayBuffer();
}

async function parse(source: string, options: OpenApiUpstream): Promise<unknown> {
  const text = new TextDecoder().decode(await (isUrl(source) ? download(source, options) : readFile(source)));
  // Only a local description may refer to other files. One from elsewhere has no business reading this machine's.
  if (!isUrl(source) && /\$ref["']?\s*:\s*["']?[^\s"'#{]/.test(text))
    return (await import("@readme/openapi-parser")).bundle(source);
  return text.trimStart().startsWith("{") ? JSON.parse(text) : (await import("yaml")).parse(text, { merge: true });
}

export async function loadDescription(options: OpenApiUpstream): Promise<Description> {
  const { openapi } = options;
  const description = (typeof openapi === "string" ? await parse(openapi, options) : openapi) as Description | null;
  if (!String(description?.openapi).startsWith("3"))
    throw new Error("it is not an OpenAPI 3 description. Convert Swagger 2 first.");
  return description as Description;
}

export function pointedAt(description: Description, ref: string): unknown {
  const found = ref.startsWith("#/") ? atPointer(description, decodeURIComponent(ref)) : undefined;
  if (found === undefined) throw new Error(`The description refers to ${ref}, which is not in it.`);
  return found;
}

/** Follows `$ref` until it reaches the thing itself. */
export function followed<T>(description: Description, node: T, hops = 0): T {
  const ref = (node as { $ref?: unknown } | undefined)?.$ref;
  return typeof ref === "string" && hops < 20
    ? followed(description, pointedAt(description, ref) as T, hops + 1)
    : node;
}
