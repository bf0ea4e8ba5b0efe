import { randomBytes } from "node:crypto";
import type { Context, Hono } from "hono";
import { bearsToken } from "../bearer-token.ts";
import { refuse } from "./request.ts";
import { type Entry, type ProxySettings, reviewerNamed } from "./reviewers.ts";
import type { Reviewer } from "./roles.ts";

/** A way to know who is asking. */
export interface SignIn {
  /** Refuses a request from nobody that it knows. */
  identify(context: Context): Reviewer;
  /** Where people open the console, given the origin that it listens on. */
  link(origin: string): string;
  /** Pages of its own, which are open to anyone. */
  routes?: Hono;
}

const PROXY_SECRET = "X-Onceover-Proxy-Secret";

function checkSecret(what: string, secret: string): void {
  if (!/^[\w-]{24,}$/.test(secret)) throw new Error(`${what} must be 24 or more letters, digits, - or _.`);
}

/** Whoever has the printed link may do anything. The token is in its fragment, which a browser sends to nobody. */
export function byLink(token = randomBytes(24).toString("hex")): SignIn {
  checkSecret("The console's token", token);
  return {
    link: (origin) => `${origin}/#token=${token}`,
    identify(context) {
      if (bearsToken(context.req.header("authorization"), token)) return { role: "operate", tenants: "all" };
      context.header("www-authenticate", "Bearer");
      return refuse(401, "Send the token from the console's link, as `Authorization: Bearer TOKEN`.");
    },
  };
}

/** Anything that can reach the port can send a header, so the proxy proves itself with a secret. */
export function byProxy({ nameHeader, groupsHeader }: ProxySettings, entries: Entry[], secret = ""): SignIn {
  checkSecret("The proxy's secret, ONCEOVER_CONSOLE_SECRET,", secret);
  return {
    link: (origin) => `${origin}/`,
    identify(context) {
      const read = (name: string): string => Buffer.from(context.req.header(name) ?? "", "latin1").toString();
      if (!bearsToken(`Bearer ${read(PROXY_SECRET)}`, secret))
        refuse(403, `Open the console through its proxy, which must send its secret as ${PROXY_SECRET}.`);
      const name = read(nameHeader);
      // A header that was sent twice arrives as one, with a comma. The proxy has then passed on what it was given.
      if (name === "" || name.includes(",")) refuse(403, `The proxy must name one reviewer in ${nameHeader}.`);
      const groups = groupsHeader === undefined ? [] : read(groupsHeader).split(",");
      return reviewerNamed(
        entries,
        name,
        groups.map((group) => group.trim()),
      );
    },
  };
}
