import { once } from "node:events";
import { createServer } from "node:http";
import { onTestFinished } from "vitest";
import { startRuntime } from "../../support/runtime.ts";

export const json = (response, status, body, headers = {}) =>
  response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(body));

/** A server on loopback that keeps every request. */
export async function serve(answer = (_, response) => json(response, 200, {})) {
  const seen = [];
  const server = createServer(async (request, response) => {
    const bytes = Buffer.concat(await request.toArray());
    const { method, url, headers } = request;
    seen.push({ method, url, headers, bytes, body: String(bytes) });
    answer(seen.at(-1), response, seen.length);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return { seen, url: `http://127.0.0.1:${server.address().port}` };
}

/** An upstream `api` whose operations, given by name, are each at a path of that name unless they say otherwise. */
export async function service(operations, { answer, schemas, ...rules } = {}) {
  const { seen, url } = await serve(answer);
  const paths = Object.entries(operations).map(([operationId, { method = "post", path, ...operation }]) => [
    path ?? `/${operationId}`,
    { [method]: { operationId, ...operation } },
  ]);
  const openapi = { openapi: "3.0.3", paths: Object.fromEntries(paths), components: { schemas } };
  const rt = await startRuntime({ upstreams: { api: { openapi, baseURL: url, ...rules } } });
  const call = (name, args = {}, options = {}) =>
    rt.eval(`(tool/api.${name} data/args)`, { data: { args }, ...options });
  return { rt, seen, url, call };
}

export const takes = (type, schema, encoding) => ({ requestBody: { content: { [type]: { schema, encoding } } } });

export const said = (text, more = {}) => ({ content: [{ type: "text", text }], ...more });

/**
 * An MCP server with sessions, written by hand so that it can misbehave. `tools` answer by name, and `gate` may answer
 * any request in the server's place by giving something truthy.
 */
export async function mcpServer(tools, { gate, schemas = {} } = {}) {
  const sessions = new Set();
  const calls = [];
  const { url, seen } = await serve(async (request, response, count) => {
    if (await gate?.(request, response)) return;
    if (request.method !== "POST") return response.writeHead(405).end();
    const { id, method, params } = JSON.parse(request.body);
    const reply = (result, headers) => json(response, 200, { jsonrpc: "2.0", id, result }, headers);
    if (method === "initialize") {
      sessions.add(String(count));
      const about = {
        protocolVersion: "2025-06-18",
        capabilities: { tools: {} },
        serverInfo: { name: "m", version: "1" },
      };
      return reply(about, { "mcp-session-id": count });
    }
    const session = request.headers["mcp-session-id"];
    if (!sessions.has(session)) return json(response, session ? 404 : 400, {});
    if (id === undefined) return response.writeHead(202).end();
    const listed = Object.keys(tools).map((name) => ({ name, inputSchema: schemas[name] ?? { type: "object" } }));
    if (method === "tools/list") return reply({ tools: listed });
    calls.push(params.name);
    tools[params.name](reply, response, request);
  });
  return { url, seen, sessions, calls };
}
