import { randomUUID } from "node:crypto";
import { on, once } from "node:events";
import { createServer, type IncomingMessage, type Server, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { auth, extractWWWAuthenticateParams } from "@modelcontextprotocol/client";
import type { HttpUpstream } from "../options.ts";
import { authorityFetch, type Login, loginFile, providerFor, writeLogin } from "./oauth.ts";

const PATIENCE_MS = 600_000;

/** The query with which the browser comes back. Any page can send it here, so one without our `state` is ignored. */
async function callback(listener: Server, state: string): Promise<URLSearchParams> {
  for await (const event of on(listener, "request", { signal: AbortSignal.timeout(PATIENCE_MS) })) {
    const [request, response] = event as [IncomingMessage, ServerResponse];
    const query = new URLSearchParams(request.url?.split("?")[1]);
    const isOurs = query.get("state") === state;
    response.writeHead(isOurs ? 200 : 404, { "content-type": "text/plain", connection: "close" });
    response.end(isOurs ? "You can close this page, and go back to the terminal." : "");
    if (isOurs) return query;
  }
  throw new Error("Nobody signed in.");
}

/** Signs in to an upstream with OAuth, and gives the file that its tokens were saved in. */
export async function logIn(server: string, options: HttpUpstream, visit: (page: URL) => void): Promise<string> {
  const { url, oauth = {} } = options;
  // A server that wants a token says where to get one as it refuses a request.
  const refusal = await authorityFetch(url, {
    method: "POST",
    headers: { "content-type": "application/json", accept: "application/json, text/event-stream" },
    body: JSON.stringify({ jsonrpc: "2.0", id: 1, method: "ping" }),
  });
  await refusal.body?.cancel();
  const { resourceMetadataUrl, scope } = extractWWWAuthenticateParams(refusal);
  const terms = { serverUrl: url, resourceMetadataUrl, scope: oauth.scope ?? scope, fetchFn: authorityFetch };
  const listener = createServer();
  await once(listener.listen(oauth.port ?? 0, "127.0.0.1"), "listening");
  try {
    const login: Login = { redirectUrl: `http://127.0.0.1:${(listener.address() as AddressInfo).port}/callback` };
    const state = randomUUID();
    const provider = { ...providerFor(login, options, visit), state: () => state };
    await auth(provider, terms);
    const query = await callback(listener, state).catch(() => {
      throw new Error(`Nobody signed in within ${PATIENCE_MS / 60_000} minutes.`);
    });
    const authorizationCode = query.get("code");
    if (!authorizationCode)
      throw new Error(`Signing in to ${server} was refused: ${JSON.stringify(query.get("error"))}.`);
    await auth(provider, { ...terms, authorizationCode, iss: query.get("iss") ?? undefined });
    const file = loginFile(server, options);
    writeLogin(file, url, login);
    return file;
  } finally {
    listener.close().closeIdleConnections();
  }
}
