import { resolve } from "node:path";
import { refuseUnknownOptions } from "../descriptor.ts";
import type { HeaderSource } from "./headers.ts";
import { picked, type Rules, RULES as TOOL_RULES } from "./rules.ts";

/** What the config says about an upstream's tool, over what the upstream says itself. */
export interface ToolRules extends Rules {
  /** Whether a failure that the upstream reported means that nothing happened. */
  declined?: boolean | ((failure: { message: string; status?: number | undefined }) => boolean | Promise<boolean>);
  /** The HTTP header that carries a write's idempotency key. */
  idempotencyHeader?: string;
  /** OpenAPI only: where this operation is, whatever its description says. */
  baseURL?: string;
  /** OpenAPI only: a result is `{ status, headers, links, body }`. */
  withHeaders?: boolean;
}

interface Shared extends ToolRules {
  /** The tools to offer, by the upstream's own names. `*` stands for any text. */
  allow?: string[];
  /** The tools to leave out, even if they are allowed. */
  deny?: string[];
  /** Rules by tool name or pattern. A later entry overrides an earlier, and both override the upstream's own. */
  tools?: Record<string, ToolRules>;
}

export interface StdioUpstream extends Shared {
  command: string;
  args?: string[];
  /** The server's whole environment, but for `PATH`. */
  env?: Record<string, string | undefined>;
  /** A file of more variables for it. Those in `env` win. */
  envFile?: string;
  cwd?: string;
  /** Lets the server's `readOnlyHint` mark a tool as a read. */
  trustHints?: boolean;
}

export interface HttpUpstream extends Shared {
  url: string;
  /** For `onceover login`, where the server does not register clients by itself or the defaults do not suit. */
  oauth?: { clientId?: string; clientSecret?: string; scope?: string; port?: number; file?: string };
  headers?: HeaderSource;
  trustHints?: boolean;
}

export interface OpenApiUpstream extends Shared {
  /** A file, a URL, or the description itself. */
  openapi: string | object;
  headers?: HeaderSource;
}

export type UpstreamOptions = StdioUpstream | HttpUpstream | OpenApiUpstream;

const RULES = [...TOOL_RULES, "declined"];
/** For each kind of upstream, its own options and the rules that only it has. */
const BY_KIND = {
  command: { own: ["args", "env", "envFile", "cwd", "trustHints"], rules: [] },
  url: { own: ["headers", "oauth", "trustHints"], rules: ["idempotencyHeader"] },
  openapi: { own: ["headers"], rules: ["idempotencyHeader", "baseURL", "withHeaders"] },
};

function checkRules(what: string, rules: ToolRules, known: string[]): void {
  refuseUnknownOptions(what, rules, known);
  const { idempotencyHeader, baseURL } = rules;
  if (idempotencyHeader !== undefined && !(typeof idempotencyHeader === "string" && /^[\w-]+$/.test(idempotencyHeader)))
    throw new TypeError(`${what} needs the name of a header as its idempotencyHeader.`);
  if (baseURL !== undefined && !(isUrl(baseURL) && URL.canParse(baseURL)))
    throw new TypeError(`${what} needs an http or https URL as its baseURL.`);
}

export function checkUpstream(name: string, options: UpstreamOptions): void {
  const what = `The upstream ${name}`;
  if (!/^[A-Za-z][\w-]*$/.test(name)) throw new TypeError(`${what} needs a name of letters, digits, - and _.`);
  const kind = Object.entries(BY_KIND).find(([key]) => key in Object(options));
  if (!kind) throw new TypeError(`${what} needs a command, a url or an openapi.`);
  const [key, { own, rules: more }] = kind;
  checkRules(what, options, [key, ...own, "allow", "deny", "tools", ...RULES, ...more]);
  if ("url" in options) {
    if (!(isUrl(options.url) && URL.canParse(options.url))) throw new TypeError(`${what} needs an http or https url.`);
    refuseUnknownOptions(`${what}'s oauth`, options.oauth ?? {}, ["clientId", "clientSecret", "scope", "port", "file"]);
  }
  for (const [pattern, rules] of Object.entries(options.tools ?? {}))
    checkRules(`${what}'s ${pattern}`, rules, [...RULES, ...more]);
}

export const isUrl = (source: unknown): source is string => typeof source === "string" && /^https?:\/\//i.test(source);

/** The same upstreams, with their relative paths taken from `folder`. */
export function locatedIn(folder: string, upstreams: Record<string, UpstreamOptions>): Record<string, UpstreamOptions> {
  const locate = (options: UpstreamOptions): UpstreamOptions => {
    if ("command" in options) {
      const envFile = options.envFile && resolve(folder, options.envFile);
      return { ...options, cwd: resolve(folder, options.cwd ?? "."), ...(envFile && { envFile }) };
    }
    if ("url" in options && options.oauth?.file)
      return { ...options, oauth: { ...options.oauth, file: resolve(folder, options.oauth.file) } };
    const isFile = "openapi" in options && typeof options.openapi === "string" && !isUrl(options.openapi);
    return isFile ? { ...options, openapi: resolve(folder, String(options.openapi)) } : options;
  };
  return Object.fromEntries(Object.entries(upstreams).map(([name, options]) => [name, locate(Object(options))]));
}

/** The rules that an upstream has for all its tools. Its `baseURL` is not one, since an operation may have its own server. */
export const ownRules = (options: UpstreamOptions): ToolRules =>
  picked(options, (name) => [...RULES, "idempotencyHeader", "withHeaders"].includes(name));
