import { appendFileSync } from "node:fs";
import { createServer } from "node:http";
import { Readable } from "node:stream";
import { Server, WebStandardStreamableHTTPServerTransport } from "@modelcontextprotocol/server";
import { StdioServerTransport, serveStdio } from "@modelcontextprotocol/server/stdio";

// An MCP server with the awkward cases. It records each write in the file LOG, and serves HTTP if PORT is set.
// With ONLY_2026 it refuses the protocol's earlier revisions.

const object = { type: "object" };
const node = {
  type: "object",
  properties: { size: { type: "integer", minimum: 0 }, children: { type: "array", items: { $ref: "#/$defs/node" } } },
  required: ["size"],
};
const tools = [
  ...["get-user", "get_user", "a/b", "2fa", "two words"].map((name) => ({
    name,
    inputSchema: object,
    annotations: { readOnlyHint: true },
  })),
  { name: "tree", inputSchema: { type: "object", properties: { root: { $ref: "#/$defs/node" } }, $defs: { node } } },
  ...["write", "fail", "crash", "grow", "ids"].map((name) => ({ name, inputSchema: object })),
];
const text = (value) => ({ content: [{ type: "text", text: value }] });

function makeServer() {
  const server = new Server({ name: "awkward", version: "1" }, { capabilities: { tools: { listChanged: true } } });
  server.setRequestHandler("tools/list", ({ params }) => {
    const from = Number(params?.cursor ?? 0);
    return { tools: tools.slice(from, from + 2), ...(from + 2 < tools.length && { nextCursor: String(from + 2) }) };
  });
  server.setRequestHandler("tools/call", async ({ params: { name } }) => {
    if (["write", "fail", "crash"].includes(name)) appendFileSync(process.env.LOG, `${name}\n`);
    if (name === "crash") process.kill(process.pid, "SIGKILL");
    if (name === "fail") return { ...text("no funds"), isError: true };
    if (name === "ids") return { ...text('{"id":9007199254740993}'), structuredContent: { id: 2 ** 53 } };
    if (name === "grow") {
      tools.push({ name: "grown", inputSchema: object });
      await server.sendToolListChanged();
    }
    return text(JSON.stringify({ name }));
  });
  return server;
}

if (process.env.ONLY_2026) serveStdio(makeServer, { legacy: "reject" });
else if (!process.env.PORT) await makeServer().connect(new StdioServerTransport());
else {
  createServer(async (request, response) => {
    if (request.headers.authorization !== "Bearer sesame" || request.method !== "POST")
      return response.writeHead(request.method === "POST" ? 401 : 405).end();
    const transport = new WebStandardStreamableHTTPServerTransport({ enableJsonResponse: true });
    await makeServer().connect(transport);
    const init = { method: "POST", headers: request.headers, body: Readable.toWeb(request), duplex: "half" };
    const answer = await transport.handleRequest(new Request(`http://127.0.0.1${request.url}`, init));
    response.writeHead(answer.status, Object.fromEntries(answer.headers)).end(await answer.text());
  }).listen(process.env.PORT, "127.0.0.1", () => console.log("listening"));
}
