import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { toNodeHandler } from "@modelcontextprotocol/node";
import {
  createMcpHandler,
  isLegacyRequest,
  localhostAllowedHostnames,
  validateHostHeader,
  validateOriginHeader,
  WebStandardStreamableHTTPServerTransport,
} from "@modelcontextprotocol/server";
import { bearsToken } from "../bearer-token.ts";
import type { ServerMaker } from "./server.ts";

export interface HttpOptions {
  port: number;
  host: string;
  token: string;
  /** The names by which it may be reached, besides those of loopback and its own address. */
  allowedHosts: string[];
}

const PATH = "/mcp";
const MOST_BODY_BYTES = 4 * 2 ** 20;
const MOST_CONNECTIONS = 64;

const errorBody = (message: string): object => ({ jsonrpc: "2.0", id: null, error: { code: -32000, message } });

/** Looks only at the headers, so that nothing of a stranger's body is read. */
function refusalOf({ headers, url = "" }: IncomingMessage, token: string, names: string[]): [number, string] | null {
  if (!validateHostHeader(headers.host, names).ok) return [403, "That Host is not allowed. See --allow-host."];
  if (!validateOriginHeader(headers.origin, names).ok) return [403, "That Origin is not allowed."];
  if (!bearsToken(headers.authorization, token)) return [401, "The bearer token is missing or wrong."];
  return url.split("?")[0] === PATH ? null : [404, `The endpoint is ${PATH}.`];
}

/** Clients of the protocol's 2025 revisions keep a connection by id, and need it to be asked a question. */
class Connections {
  /** The least recently used comes first. */
  private readonly open = new Map<string, WebStandardStreamableHTTPServerTransport>();
  private readonly makeServer: ServerMaker;

  constructor(makeServer: ServerMaker) {
    this.makeServer = makeServer;
  }

  async fetch(request: Request): Promise<Response> {
    const id = request.headers.get("mcp-session-id");
    if (id === null) return (await this.connect()).handleRequest(request);
    const transport = this.open.get(id);
    if (!transport) return Response.json(errorBody("That session has ended. Initialize again."), { status: 404 });
    this.open.delete(id);
    this.open.set(id, transport);
    return transport.handleRequest(request);
  }

  async close(): Promise<void> {
    await Promise.all([...this.open.values()].map((transport) => transport.close()));
  }

  private async connect(): Promise<WebStandardStreamableHTTPServerTransport> {
    const transport = new WebStandardStreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: async (id) => {
        this.open.set(id, transport);
        if (this.open.size > MOST_CONNECTIONS) await [...this.open.values()][0].close();
      },
    });
    transport.onclose = () => void this.open.delete(transport.sessionId ?? "");
    await this.makeServer().connect(transport);
    return transport;
  }
}

export async function serveOverHttp(
  makeServer: ServerMaker,
  { port, host, token, allowedHosts }: HttpOptions,
): Promise<{ url: string; close(): Promise<void> }> {
  const address = host.includes(":") ? `[${host}]` : host;
  const names = [...localhostAllowedHostnames(), address, ...allowedHosts].map((name) => name.toLowerCase());
  const connections = new Connections(makeServer);
  const stateless = createMcpHandler(() => makeServer({ stateless: true }), { legacy: "reject" });
  const handle = toNodeHandler(
    { fetch: async (request) => ((await isLegacyRequest(request)) ? connections : stateless).fetch(request) },
    { maxRequestBodySize: MOST_BODY_BYTES },
  );
  const server = createServer((request, response) => {
    const refusal = refusalOf(request, token, names);
    if (!refusal) return void handle(request, response);
    const [status, message] = refusal;
    const challenge = status === 401 && { "www-authenticate": "Bearer" };
    response.writeHead(status, { "content-type": "application/json", connection: "close", ...challenge });
    response.end(JSON.stringify(errorBody(message)));
  });
  await once(server.listen(port, host), "listening");
  return {
    url: `http://${address}:${(server.address() as AddressInfo).port}${PATH}`,
    async close() {
      server.close();
      await Promise.all([connections.close(), stateless.close()]);
      server.closeAllConnections();
    },
  };
}
