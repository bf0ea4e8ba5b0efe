import { type Data, type DataMap, ownValue } from "../../../data/data.ts";
import { toJson } from "../../../data/json.ts";
import { contentOf } from "./body.ts";
import type { Parameter } from "./description.ts";
import { type Endpoint, preferred } from "./endpoint.ts";
import { isJson } from "./media.ts";
import { Shape } from "./shape.ts";
import { formText, headerText, pathText } from "./styles.ts";

export interface Prepared {
  url: URL;
  init: RequestInit & { headers: Headers };
}

function filledPath(template: string, values: Map<string, string>): string {
  const fill = (segment: string): string => {
    const filled = segment.replace(/\{([^}]+)\}/g, (_, name) => values.get(name) ?? "");
    // A URL resolves dot segments however they are encoded, and an empty one names the collection instead. So does
    // an empty value before a suffix such as `.json`.
    const isEmpty = [...segment.matchAll(/\{([^}]+)\}/g)].some(([, name]) => !values.get(name));
    if (isEmpty || (filled !== segment && /^\.{1,2}$/.test(filled)))
      throw new Error(`${segment} cannot be ${JSON.stringify(filled)}.`);
    return filled;
  };
  return template.split("/").map(fill).join("/");
}

/** A parameter with `content` is one piece of text in that media type. */
function asContent(parameter: Parameter, value: Data): Data {
  const [mediaType] = preferred(parameter) ?? [];
  if (mediaType === undefined) return value;
  if (isJson(mediaType)) return toJson(value);
  if (typeof value === "object") throw new Error(`${parameter.name} is sent as ${mediaType}, so it must be text.`);
  return value;
}

/** An exploded map's keys become parameters, and must not stand in for others that a rule or a reviewer reads. */
function refuseClashes({ parameters }: Endpoint, parameter: Parameter, text: string, fixed: URLSearchParams): void {
  const others = [...parameters.values()].filter((other) => other !== parameter && other.in === "query");
  for (const key of new URLSearchParams(text).keys()) {
    if (fixed.has(key) || others.some(({ name }) => name === key))
      throw new Error(`${parameter.name} cannot set ${key}, which is another parameter or is part of the address.`);
  }
}

function acceptOf({ success }: Endpoint): string {
  const types = Object.keys(success?.content ?? {});
  return `${types.find(isJson) ?? (types.join(", ") || "application/json")}, */*;q=0.5`;
}

/** The request for these arguments. Throws if it cannot say exactly what they do. */
export function requestFor(endpoint: Endpoint, server: URL, args: DataMap, configured: Headers): Prepared {
  const url = new URL(server);
  const [path, pathQuery] = endpoint.path.split("#")[0].split("?");
  const query = [url.search.slice(1), pathQuery].filter(Boolean);
  const fixed = new URLSearchParams(query.join("&"));
  const headers = new Headers({ accept: acceptOf(endpoint) });
  const inPath = new Map<string, string>();
  for (const [argument, parameter] of endpoint.parameters) {
    const { name } = parameter;
    const given = ownValue(args, argument) ?? null;
    if (given === null) {
      if (parameter.in === "header" && parameter.required && !configured.has(name))
        throw new Error(`it needs ${name}.`);
      continue;
    }
    const value = asContent(parameter, given);
    if (parameter.in === "path") inPath.set(name, pathText(parameter, value));
    else if (parameter.in === "header") {
      if (configured.has(name)) throw new Error(`${name} is set by the config, so leave it out.`);
      headers.set(name, headerText(parameter, value));
    } else if (fixed.get(name) !== value) {
      const text = formText(parameter, value, new Shape(endpoint.description, parameter.schema));
      refuseClashes(endpoint, parameter, text, fixed);
      query.push(text);
    }
  }
  url.pathname = url.pathname.replace(/\/$/, "") + filledPath(path, inPath);
  url.search = query.join("&");
  const given = endpoint.body && ownValue(args, endpoint.body.argument);
  const body = endpoint.body && given !== undefined ? contentOf(endpoint.body, given) : undefined;
  for (const [name, value] of configured) headers.set(name, value);
  // A configured type would lack the boundary of a multipart body.
  if (body && (!headers.has("content-type") || typeof body.content !== "string"))
    headers.set("content-type", body.type);
  return { url, init: { method: endpoint.method, headers, body: body?.content, redirect: "manual" } };
}
