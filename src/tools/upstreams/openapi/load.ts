import { readFile } from "node:fs/promises";
import { headersFor } from "../headers.ts";
import { isUrl, type OpenApiUpstream } from "../options.ts";
import type { Description } from "./description.ts";

async function download(url: string, { baseURL = url, headers }: OpenApiUpstream): Promise<ArrayBuffer> {
  const isOwn = headers !== undefined && new URL(url).origin === new URL(baseURL).origin;
  const response = await fetch(url, {
    ...(isOwn && { headers: await headersFor(headers), redirect: "error" }),
    signal: AbortSignal.timeout(60_000),
  });
  if (!response.ok)
    throw Object.assign(new Error(`its description answered HTTP ${response.status}.`), { status: response.status });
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
  if (/^2/.test(String(description?.swagger)) && description?.paths)
    return (await import("./swagger.ts")).fromSwagger(description, isUrl(openapi) ? new URL(openapi) : undefined);
  if (!String(description?.openapi).startsWith("3"))
    throw new Error("it is not an OpenAPI 3 or Swagger 2 description.");
  return description as Description;
}
