import { once } from "node:events";
import { readdir, readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { type AddressInfo, isIPv6 } from "node:net";
import { getRequestListener } from "@hono/node-server";
import { Hono } from "hono";
import { getMimeType } from "hono/utils/mime";
import type { Client } from "../../api/client.ts";
import { packageFile } from "../../package-file.ts";
import { Access } from "./access.ts";
import { noStore, sameSite, strictHeaders } from "./guard.ts";
import { answerError, answerNotFound } from "./request.ts";
import { checkedSettings, isLoopback, type ReviewerSettings } from "./reviewers.ts";
import { apiRoutes } from "./routes.ts";
import { byLink, byProxy, type SignIn } from "./sign-in.ts";

export interface ConsoleOptions {
  /** Any free one, unless given. */
  port?: number | undefined;
  host?: string | undefined;
  /** The names by which a proxy serves it. */
  allowHosts?: string[] | undefined;
  /** A new random one, unless given. */
  token?: string | undefined;
  /** Who may use it, and how they sign in. There is then no token. */
  reviewers?: ReviewerSettings | undefined;
  /** The OpenID client's, or the one that the proxy sends. */
  secret?: string | undefined;
}

export interface RunningConsole {
  link: string;
  close(): Promise<void>;
}

/** The same folder from src/interfaces/console and from dist/console. */
const ASSETS = packageFile("dist/console/assets/");

async function serveAssets(app: Hono): Promise<void> {
  for (const name of await readdir(ASSETS)) {
    const body = await readFile(new URL(name, ASSETS));
    const headers = { "content-type": getMimeType(name) ?? "text/plain", "cache-control": "no-cache" };
    app.get(name === "index.html" ? "/" : `/${name}`, (context) => context.body(body, 200, headers));
  }
}

/** With OpenID Connect, `url` is where the provider sends people back to. */
async function signInFor({ reviewers, token, secret }: ConsoleOptions): Promise<{ signIn: SignIn; url?: URL }> {
  if (reviewers === undefined) return { signIn: byLink(token) };
  if (token !== undefined) throw new Error("A console with reviewers takes no token. Unset ONCEOVER_CONSOLE_TOKEN.");
  const { oidc, proxy, reviewers: entries } = checkedSettings(reviewers);
  if (!oidc) return { signIn: byProxy(proxy as NonNullable<typeof proxy>, entries, secret) };
  const { byOidc } = await import("./oidc.ts");
  return { signIn: await byOidc(oidc, entries, secret), url: new URL(oidc.url) };
}

export async function startConsole(client: Client, options: ConsoleOptions = {}): Promise<RunningConsole> {
  const { host = "127.0.0.1", allowHosts = [] } = options;
  if (host === "") throw new Error("The console's host cannot be empty.");
  const { signIn, url } = await signInFor(options);
  const port = options.port ?? (url?.protocol === "http:" && isLoopback(url) ? Number(url.port) : 0);
  const access = new Access(client, apiRoutes);
  const app = new Hono()
    .use(strictHeaders, sameSite(host, url ? [...allowHosts, url.hostname] : allowHosts))
    .all("/api/*", noStore, (context) => access.answer(context, signIn.identify(context)))
    .use("/auth/*", noStore)
    .route("/auth", signIn.routes ?? new Hono())
    .notFound(answerNotFound)
    .onError(answerError);
  await serveAssets(app);

  const server = createServer(getRequestListener(app.fetch, { overrideGlobalObjects: false }));
  await once(server.listen(port, host), "listening").catch((error) => {
    throw new Error(`Cannot serve the console on ${host}:${port}: ${error.code ?? error.message}.`);
  });
  const name = host === "0.0.0.0" || host === "::" ? "localhost" : isIPv6(host) ? `[${host}]` : host;
  return {
    link: signIn.link(`http://${name}:${(server.address() as AddressInfo).port}`),
    async close() {
      server.close();
      server.closeAllConnections();
      await once(server, "close");
      await access.close();
    },
  };
}
