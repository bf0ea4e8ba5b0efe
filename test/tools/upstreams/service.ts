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
