import { once } from "node:events";
import { createServer } from "node:http";
import { toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { expect, it, onTestFinished } from "vitest";
import { z } from "zod";
import { json } from "../../models/loopback.ts";
import { startRuntime } from "../../support/runtime.ts";

async function runtimeFor(handle, rules = { approval: false }) {
  const server = createServer(handle);
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}`;
  return startRuntime({ upstreams: { bank: { url, ...rules } }, limits: { toolTimeoutMs: 600_000 } });
}

/** A server of one tool, written by hand so that it can misbehave as no SDK would let it. */
const answering = (answer) => async (request, response) => {
  if (request.method !== "POST") return response.writeHead(405).end();
  const { id, method, params } = JSON.parse(Buffer.concat(await request.toArray()));
  const reply = (body) => json(200, { jsonrpc: "2.0", id, ...body })(response);
  const schemas = { inputSchema: { type: "object" }, outputSchema: { type: "object" } };
  const serverInfo = { name: "bank", version: "1" };
  if (id === undefined) return response.writeHead(202).end();
  if (method === "initialize")
    return reply({ result: { protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo } });
  if (method === "tools/list")
    return reply({ result: { tools: [{ name: "pay", annotations: { readOnlyHint: true }, ...schemas }] } });
  return method === "tools/call" ? answer(reply, response) : reply({ error: { code: -32601, message: "No." } });
};

const paid = (reply) => reply({ result: { content: [{ type: "text", text: "paid" }] } });

it.each([
  ["a result without the structured content that it promised", "done", paid],
  ["invalid parameters", "declined", (reply) => reply({ error: { code: -32602, message: "No such account." } })],
  ["an internal error", "in-doubt", (reply) => reply({ error: { code: -32603, message: "Oops." } })],
  ["a 502 that quotes a credential", "in-doubt", (_, response) => response.writeHead(502).end("Bearer sesame")],
  ["a 408", "in-doubt", (_, response) => response.writeHead(408).end()],
  ["a 404 with no session", "declined", (_, response) => response.writeHead(404).end()],
  ["isError", "in-doubt", (reply) => reply({ result: { isError: true, content: [] } })],
  [
    "an event stream that breaks off",
    "in-doubt",
    (_, response) =>
      response.writeHead(200, { "content-type": "text/event-stream" }).write(": working\n\n", () => response.destroy()),
  ],
])("takes %s as %s", async (_, state, answer) => {
  const rt = await runtimeFor(answering(answer));
  await rt.eval("(tool/bank.pay {})");
  const rows = await rt.ledger.list();
  expect(rows.map((row) => row.state)).toEqual([state]);
  expect(JSON.stringify(rows)).not.toContain("sesame");
});

it("asks for the approval that a tool's own rule wants, even if its server calls it a read", async () => {
  const rt = await runtimeFor(answering(paid), { trustHints: true, tools: { pay: { approval: true } } });
  expect((await rt.eval("(tool/bank.pay {})")).status).toBe("planned");
});

it("speaks to a server of only the stateless revision, and doubts a write whose result that server refused", async () => {
  function bank() {
    const server = new McpServer({ name: "bank", version: "1" });
    const schemas = {
      inputSchema: z.object({ receipt: z.unknown() }),
      outputSchema: z.object({ receipt: z.string() }),
    };
    server.registerTool("pay", schemas, (structuredContent) => ({ content: [], structuredContent }));
    return server;
  }
  const rt = await runtimeFor(toNodeHandler(createMcpHandler(bank, { legacy: "reject" })));
  expect((await rt.eval('(tool/bank.pay {:receipt "r"})')).value).toEqual({ receipt: "r" });
  expect((await rt.eval("(tool/bank.pay {:receipt 1})")).status).toBe("in-doubt");
});
