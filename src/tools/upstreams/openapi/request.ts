import { type Data, type DataMap, isDataMap, ownValue } from "../../../data/data.ts";
import { parseJson, toJson } from "../../../data/json.ts";
import { shortened } from "../../../data/shorten.ts";
import { type CallContext, Declined } from "../../tool.ts";
import { neverSent } from "../network.ts";
import { ReportedFailure } from "../tools.ts";
import type { Parameter } from "./description.ts";

/** One operation of one service. */
export interface Endpoint {
  baseURL: string;
  headers: Record<string, string>;
  method: string;
  path: string;
  /** By the name of the argument that gives each. */
  parameters: Map<string, Parameter>;
  body: { argument: string; mediaType: string } | undefined;
}

const MOST_REDIRECTS = 5;
const MOST_RESPONSE_BYTES = 2 ** 27;
const QUOTED_CHARACTERS = 400;
const SEPARATORS: Record<string, string> = { spaceDelimited: " ", pipeDelimited: "|" };

export const isJson = (mediaType: string): boolean => /[/+]json\b/i.test(mediaType);

const textOf = (value: Data): string => (typeof value === "object" ? toJson(value) : String(value));
const listed = (value: Data, separator = ","): string =>
  Array.isArray(value) ? value.map(textOf).join(separator) : textOf(value);

/** Nested values in a form or a deep object, as `a[b][0]=c`. */
function bracketed(name: string, value: Data): [string, string][] {
  if (typeof value !== "object" || value === null) return [[name, value === null ? "" : String(value)]];
  return Object.entries(value).flatMap(([key, item]) => bracketed(name ? `${name}[${key}]` : key, item));
}

function queryPairs({ name, style = "form", explode = style === "form" }: Parameter, value: Data): [string, string][] {
  // Even an exploded object keeps its own name, or its keys could stand in for any other parameter.
  if (isDataMap(value)) return bracketed(name, value);
  return explode && Array.isArray(value)
    ? value.map((item) => [name, textOf(item)])
    : [[name, listed(value, SEPARATORS[style])]];
}

function filledPath(template: string, values: Map<string, string>): string {
  const fill = (segment: string): string => {
    const filled = segment.replace(/\{([^}]+)\}/g, (_, name) => encodeURIComponent(values.get(name) ?? ""));
    // A URL resolves dot segments however they are encoded, and an empty one names the collection instead.
    if (filled !== segment && /^\.{0,2}$/.test(filled))
      throw new Error(`${segment} cannot be ${JSON.stringify(filled)}.`);
    return filled;
  };
  return template.split("/").map(fill).join("/");
}

function bodyFor(mediaType: string, value: Data): string | FormData {
  if (isJson(mediaType)) return toJson(value);
  if (mediaType.includes("x-www-form-urlencoded")) return new URLSearchParams(bracketed("", value)).toString();
  if (!mediaType.startsWith("multipart/")) return textOf(value);
  const form = new FormData();
  for (const [name, text] of bracketed("", value)) form.append(name, text);
  return form;
}

function requestFor(endpoint: Endpoint, args: DataMap, idempotencyKey: string): { url: URL; init: RequestInit } {
  const url = new URL(endpoint.baseURL);
  const headers = new Headers({ accept: "application/json, */*;q=0.5" });
  const inPath = new Map<string, string>();
  const configured = new Set(url.searchParams.keys());
  for (const [argument, parameter] of endpoint.parameters) {
    const value = ownValue(args, argument) ?? null;
    if (value === null) continue;
    if (parameter.in === "path") inPath.set(parameter.name, listed(value));
    else if (parameter.in === "header") headers.set(parameter.name, listed(value));
    else if (!configured.has(parameter.name))
      for (const pair of queryPairs(parameter, value)) url.searchParams.append(...pair);
  }
  url.pathname = url.pathname.replace(/\/$/, "") + filledPath(endpoint.path, inPath);
  const given = endpoint.body && ownValue(args, endpoint.body.argument);
  const body = endpoint.body && given !== undefined ? bodyFor(endpoint.body.mediaType, given) : undefined;
  if (endpoint.body && typeof body === "string") headers.set("content-type", endpoint.body.mediaType);
  for (const [name, value] of Object.entries(endpoint.headers)) headers.set(name, value);
  if (idempotencyKey) headers.set("idempotency-key", idempotencyKey);
  return { url, init: { method: endpoint.method, headers, body, redirect: "manual" } };
}

async function bytesOf(response: Response): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let length = 0;
  for await (const chunk of response.body ?? []) {
    length += chunk.length;
    if (length > MOST_RESPONSE_BYTES) throw new Error(`The response is larger than ${MOST_RESPONSE_BYTES} bytes.`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

async function resultOf(response: Response): Promise<unknown> {
  const bytes = await bytesOf(response);
  const mediaType = response.headers.get("content-type") ?? "text/plain";
  if (bytes.length === 0) return null;
  if (isJson(mediaType)) return parseJson(new TextDecoder().decode(bytes));
  return /^text\/|xml|yaml|charset/i.test(mediaType) ? new TextDecoder().decode(bytes) : bytes;
}

async function failureOf(response: Response, { headers }: Endpoint): Promise<ReportedFailure> {
  const { status } = response;
  const body = await bytesOf(response).then(String, () => "");
  // A service may quote the credential that it refused, and this message goes to the model.
  const credentials = Object.values(headers).flatMap((value) => value.split(" ").filter((word) => word.length >= 8));
  const quoted = credentials.reduce((text, credential) => text.replaceAll(credential, "[redacted]"), body);
  const seconds = Number(response.headers.get("retry-after") ?? Number.NaN);
  const retryAfterMs = status === 429 && seconds >= 0 ? seconds * 1000 : undefined;
  return new ReportedFailure(`HTTP ${status} ${shortened(quoted, QUOTED_CHARACTERS)}`.trim(), { status, retryAfterMs });
}

/** A read follows redirects within the service. A write follows none: it would be a second sending. */
async function exchange(first: URL, init: RequestInit, isRead: boolean): Promise<Response> {
  for (let url = first, hops = 0; ; hops++) {
    const response = await fetch(url, init).catch((error) => {
      if (neverSent(error)) throw new Declined(`${url.host} could not be reached (${error.cause.code}).`);
      throw new Error(`The connection to ${url.host} failed (${error.cause?.code ?? error.name}).`);
    });
    const location = response.status >= 300 && response.status < 400 ? response.headers.get("location") : null;
    if (location === null || !isRead) return response;
    await response.body?.cancel();
    url = new URL(location, url);
    if (url.origin !== first.origin || hops === MOST_REDIRECTS)
      throw new Error(`It redirects to ${url.origin}, which is not followed.`);
  }
}

export async function send(
  endpoint: Endpoint,
  args: DataMap,
  { idempotencyKey, signal }: CallContext,
): Promise<unknown> {
  let request: ReturnType<typeof requestFor>;
  try {
    request = requestFor(endpoint, args, idempotencyKey);
  } catch (error) {
    throw new Declined(`It was not sent: ${(error as Error).message}`);
  }
  const isRead = idempotencyKey === "";
  const response = await exchange(request.url, { ...request.init, signal }, isRead);
  if (response.status === 303 && !isRead) return { location: response.headers.get("location") };
  if (!response.ok) throw await failureOf(response, endpoint);
  // The status has said that a write was made, whatever becomes of the body.
  return isRead ? resultOf(response) : resultOf(response).catch(() => ({ status: response.status, unreadable: true }));
}
