import { resolve } from "node:path";
import { refuseUnknownOptions } from "../descriptor.ts";
import { picked, type Rules, RULES as TOOL_RULES } from "./rules.ts";

/** What the config says about an upstream's tool, over what the upstream says itself. */
export interface ToolRules extends Rules {
  /** Whether a failure that the upstream reported means that nothing happened. */
  declined?: boolean | ((failure: { message: string; status?: number | undefined }) => boolean);
}

interface Shared extends ToolRules {
  /** The tools to offer, by the upstream's own names. `*` stands for any text. */
  allow?: string[];
  /** Rules by tool name or pattern. A later entry overrides an earlier, and both override the upstream's own. */
  tools?: Record<string, ToolRules>;
}

export interface StdioUpstream extends Shared {
  command: string;
  args?: string[];
  /** The server's whole environment, but for `PATH`. */
  env?: Record<string, string | undefined>;
  cwd?: string;
  /** Lets the server's `readOnlyHint` mark a tool as a read. */
  trustHints?: boolean;
}

export interface HttpUpstream extends Shared {
  url: string;
  headers?: Record<string, string>;
  trustHints?: boolean;
}

export interface OpenApiUpstream extends Shared {
  /** A file, a URL, or the description itself. */
  openapi: string | object;
  baseURL?: string;
  headers?: Record<string, string>;
}

export type UpstreamOptions = StdioUpstream | HttpUpstream | OpenApiUpstream;

const RULES = [...TOOL_RULES, "declined"];
const BY_KIND = {
  command: ["args", "env", "cwd", "trustHints"],
  url: ["headers", "trustHints"],
  openapi: ["baseURL", "headers"],
};

export function checkUpstream(name: string, options: UpstreamOptions): void {
  const what = `The upstream ${name}`;
  if (!/^[A-Za-z][\w-]*$/.test(name)) throw new TypeError(`${what} needs a name of letters, digits, - and _.`);
  const kind = Object.entries(BY_KIND).find(([key]) => key in Object(options));
  if (!kind) throw new TypeError(`${what} needs a command, a url or an openapi.`);
  refuseUnknownOptions(what, options, [kind[0], ...kind[1], "allow", "tools", ...RULES]);
  for (const [pattern, rules] of Object.entries(options.tools ?? {}))
    refuseUnknownOptions(`${what}'s ${pattern}`, rules, RULES);
}

export const isUrl = (source: unknown): source is string => typeof source === "string" && /^https?:\/\//i.test(source);

/** The same upstreams, with their relative paths taken from `folder`. */
export function locatedIn(folder: string, upstreams: Record<string, UpstreamOptions>): Record<string, UpstreamOptions> {
  const locate = (options: UpstreamOptions): UpstreamOptions => {
    if ("command" in options) return { ...options, cwd: resolve(folder, options.cwd ?? ".") };
    const isFile = "openapi" in options && typeof options.openapi === "string" && !isUrl(options.openapi);
    return isFile ? { ...options, openapi: resolve(folder, String(options.openapi)) } : options;
  };
  return Object.fromEntries(Object.entries(upstreams).map(([name, options]) => [name, locate(Object(options))]));
}

export const ownRules = (options: UpstreamOptions): ToolRules => picked(options, (name) => RULES.includes(name));
