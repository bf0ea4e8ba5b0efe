import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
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
import { messageOf } from "../../tools/call.ts";
import { bearsToken } from "../bearer-token.ts";
import type { ServerMaker } from "./server.ts";

/** Whoever bears the token acts as the tenant. */
export interface Bearer {
  token: string;
  tenant: string | undefined;
}

/** Opens a tenant's conversation: the one that a client has named, or else the tenant's own. */
export type Opener = (tenant: string | undefined, conversation: string | undefined) => Promise<ServerMaker>;

export interface HttpOptions {
  port: number;
  host: string;
  bearers: Bearer[];
  /** The names by which it may be reached, besides those of loopback and its own address. */
  allowedHosts: string[];
}

const PATH = "/mcp";
const MOST_BODY_BYTES = 4 * 2 ** 20;
const MOST_CONNECTIONS = 64;
const MOST_CONVERSATIONS = 64;
const CONVERSATION = "onceover-conversation";

const errorBody = (message: string): object => ({ jsonrpc: "2.0", id: null, error: { code: -32000, message } });

/** Looks only at the headers, so that nothing of a stranger's body is read. */
function refusalOf(
  { headers, url = "" }: IncomingMessage,
  bearer: Bearer | undefined,
  names: string[],
): [number, string] | null {
  if (!validateHostHeader(headers.host, names).ok) return [403, "That Host is not allowed. See --allow-host."];
  if (!validateOriginHeader(headers.origin, names).ok) return [403, "That Origin is not allowed."];
  if (!bearer) return [401, "The bearer token is missing or wrong."];
  if (!/^[!-~][ -~]{0,199}$/.test(String(headers[CONVERSATION] ?? "none")))
    return [400, "Onceover-Conversation must have 1 to 200 ASCII characters."];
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

/** One caller's way in. It has connections of its own, so that no other caller can name or crowd out one of them. */
interface Endpoint {
  handle: ReturnType<typeof toNodeHandler>;
  close(): Promise<unknown>;
}

function endpointFor(makeServer: ServerMaker): Endpoint {
  const connections = new Connections(makeServer);
  const stateless = createMcpHandler(() => makeServer({ stateless: true }), { legacy: "reject" });
  return {
    handle: toNodeHandler(
      { fetch: async (request) => ((await isLegacyRequest(request)) ? connections : stateless).fetch(request) },
      { maxRequestBodySize: MOST_BODY_BYTES },
    ),
    close: () => Promise.all([connections.close(), stateless.close()]),
  };
}

/** The conversations that one tenant has open. One that is closed is in the store, and is opened again when needed. */
class Endpoints {
  /** The least recently used comes first. */
  private readonly open = new Map<string | undefined, Promise<Endpoint>>();
  private readonly opener: (conversation: string | undefined) => Promise<ServerMaker>;

  constructor(opener: Endpoints["opener"]) {
    this.opener = opener;
  }

  get(conversation: string | undefined): Promise<Endpoint> {
    const { open } = this;
    const endpoint = open.get(conversation) ?? this.opener(conversation).then(endpointFor);
    if (!open.delete(conversation)) endpoint.catch(() => open.delete(conversation));
    open.set(conversation, endpoint);
    if (open.size > MOST_CONVERSATIONS) void this.close([[...open.keys()][0]]);
    return endpoint;
  }

  async close(conversations = [...this.open.keys()]): Promise<void> {
    const closing = conversations.map((conversation) => this.open.get(conversation));
    for (const conversation of conversations) this.open.delete(conversation);
    await Promise.allSettled(closing.map(async (endpoint) => (await endpoint)?.close()));
  }
}

function refuse(response: ServerResponse, [status, message]: [number, string]): void {
  const challenge = status === 401 && { "www-authenticate": "Bearer" };
  response.writeHead(status, { "content-type": "application/json", connection: "close", ...challenge });
  response.end(JSON.stringify(errorBody(message)));
}

export async function serveOverHttp(
  open: Opener,
  { port, host, bearers, allowedHosts }: HttpOptions,
): Promise<{ url: string; close(): Promise<void> }> {
  const address = host.includes(":") ? `[${host}]` : host;
  const names = [...localhostAllowedHostnames(), address, ...allowedHosts].map((name) => name.toLowerCase());
  const tenants = new Map(bearers.map(({ tenant }) => [tenant, new Endpoints((named) => open(tenant, named))]));
  // Opened now, so that plans which were approved while the server was down are carried out.
  await Promise.all([...tenants.values()].map((endpoints) => endpoints.get(undefined)));
  const server = createServer((request, response) => {
    const bearer = bearers.find(({ token }) => bearsToken(request.headers.authorization, token));
    const refusal = refusalOf(request, bearer, names);
    if (refusal) return refuse(response, refusal);
    tenants
      .get(bearer?.tenant)
      ?.get(request.headers[CONVERSATION] as string | undefined)
      .then(
        ({ handle }) => handle(request, response),
        (error) => refuse(response, [503, messageOf(error)]),
      );
  });
  await once(server.listen(port, host), "listening");
  return {
    url: `http://${address}:${(server.address() as AddressInfo).port}${PATH}`,
    async close() {
      server.close();
      await Promise.all([...tenants.values()].map((endpoints) => endpoints.close()));
      server.closeAllConnections();
    },
  };
}
