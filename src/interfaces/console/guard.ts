import { isIP } from "node:net";
import type { MiddlewareHandler } from "hono";
import { secureHeaders } from "hono/secure-headers";
import { refuse } from "./request.ts";

const SELF = ["'self'"];
const NONE = ["'none'"];
export const LOOPBACK = ["localhost", "127.0.0.1", "::1"];

export const strictHeaders = secureHeaders({
  contentSecurityPolicy: {
    defaultSrc: NONE,
    scriptSrc: SELF,
    styleSrc: SELF,
    fontSrc: SELF,
    imgSrc: SELF,
    connectSrc: SELF,
    baseUri: NONE,
    formAction: NONE,
    frameAncestors: NONE,
    requireTrustedTypesFor: ["'script'"],
  },
  referrerPolicy: "no-referrer",
  xFrameOptions: "DENY",
  strictTransportSecurity: false,
});

/**
 * Refuses a page of another site, and one whose own name has been pointed at this address. The port is not compared,
 * since a tunnel changes it. A console that listens on every address may be reached by any of them.
 */
export function sameSite(boundTo: string, otherNames: readonly string[]): MiddlewareHandler {
  const names = new Set([...LOOPBACK, boundTo, ...otherNames].map((name) => name.toLowerCase()));
  const listensEverywhere = boundTo === "0.0.0.0" || boundTo === "::";
  return (context, next) => {
    const host = context.req.header("host")?.toLowerCase() ?? "";
    const name = host.replace(/:\d+$/, "").replace(/^\[(.*)\]$/, "$1");
    if (!names.has(name) && !(listensEverywhere && isIP(name)))
      refuse(403, "The console is not served under this host name. Name it with --allow-host.");
    const origin = context.req.header("origin");
    if (origin !== undefined && origin !== `http://${host}` && origin !== `https://${host}`)
      refuse(403, "The console answers only its own pages.");
    return next();
  };
}

export const noStore: MiddlewareHandler = async (context, next) => {
  await next();
  context.header("cache-control", "no-store");
};
