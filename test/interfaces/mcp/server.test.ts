import { spawn } from "node:child_process";
import { once } from "node:events";
import { request } from "node:http";
import { expect, it } from "vitest";
import { CLI, connect, overHttp, project, TOKEN } from "./support.ts";

const YES = { action: "accept", content: { approve: true } };
const MODERN = { pin: "2026-07-28" };

async function driveWithElicitation(transport, mode, refunds, prefix) {
  const answers = [YES, { action: "accept", content: { approve: false } }, { action: "cancel" }, YES, YES, YES];
  const { client, run, call, text, questions, errors } = await connect(transport, { answers, mode });
  const { tools } = await client.listTools();
  expect(tools.map(({ name }) => name)).toEqual(["eval", "search", "describe", "status", "clerk"]);
  expect(tools[0].description).toContain("tool/refund (order :string) -> {receipt :string}");
  expect(await text("search", { query: "refund an order", limit: 1 })).toContain("tool/refund");
  expect(await text("describe", { name: "refnud" })).toContain("nothing named refnud");

  const refund = (order) => `(tool/refund {:order "${prefix}${order}"})`;
  expect(await run(`(def paid ${refund(1)}) paid`)).toMatchObject({ value: { receipt: `r-${prefix}1` } });
  expect(questions[0]).toContain(`+ refund  order = "${prefix}1"`);
  expect((await run("(:receipt paid)")).value).toBe(`r-${prefix}1`);
  expect(await run(refund(2))).toMatchObject({ status: "cancelled", note: "A person rejected its plan." });
  expect((await run(refund(3))).status).toBe("planned");
  // It looks at the first result, so the second write is a second plan.
  expect((await run(`(when (:receipt ${refund(4)}) ${refund(5)})`)).status).toBe("returned");
  expect((await call("clerk", { order: `${prefix}6` })).value).toBe(`r-${prefix}6`);
  expect(refunds().filter((order) => order.startsWith(prefix))).toEqual([1, 4, 5, 6].map((n) => prefix + n));
  expect([questions.length, errors]).toEqual([6, []]);
}

it.each(["legacy", MODERN])("is driven over stdio with elicitation (%j)", async (mode) => {
  const { stdio, refunds } = project();
  await driveWithElicitation(stdio(), mode, refunds, "a");
});

it("is driven over HTTP with elicitation, in both eras of the protocol", async () => {
  const { listen, refunds } = project();
  const url = await listen();
  await driveWithElicitation(overHttp(url), "legacy", refunds, "a");
  await driveWithElicitation(overHttp(url), MODERN, refunds, "b");

  const [one, other] = [await connect(overHttp(url)), await connect(overHttp(url))];
  await one.call("eval", { program: "(def x 1)" });
  expect((await one.call("eval", { program: "x" })).value).toBe(1);
  expect((await other.call("eval", { program: "x" })).status).toBe("subject-failure");
  const stateless = await connect(overHttp(url), { mode: MODERN });
  const { session } = await stateless.call("eval", { program: "(def x 2)" });
  expect((await stateless.run("x", session)).value).toBe(2);
});

it("refuses a wrong token, Host or Origin, a large body, and keeps a bounded number of connections", async () => {
  const url = await project().listen();
  const params = { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "t", version: "1" } };
  async function post(more, message = { method: "initialize", params }) {
    const usual = { "content-type": "application/json", accept: "application/json, text/event-stream" };
    const headers = { ...usual, authorization: `Bearer ${TOKEN}`, ...more };
    const sent = request(url, { method: "POST", headers }).on("error", () => {});
    const [response] = await once(sent.end(JSON.stringify({ jsonrpc: "2.0", id: 1, ...message })), "response");
    return response.resume();
  }
  expect(url.hostname).toBe("127.0.0.1");
  const wrong = [
    { authorization: "" },
    { authorization: `Bearer ${TOKEN}x` },
    { host: "other.example" },
    { origin: "https://other.example" },
    { "content-length": 5 * 2 ** 20 },
  ];
  expect((await Promise.all(wrong.map((headers) => post(headers)))).map(({ statusCode }) => statusCode)).toEqual([
    401, 401, 403, 403, 413,
  ]);
  const ids = [];
  while (ids.length < 65) ids.push((await post({})).headers["mcp-session-id"]);
  const ping = async (id) => (await post({ "mcp-session-id": id }, { method: "ping" })).statusCode;
  expect([await ping(ids[0]), await ping(ids[1])]).toEqual([404, 200]);
});

it("carries out a plan approved from the command line, flags repeats there, and shows no one else's mission", async () => {
  const { stdio, cli, refunds } = project();
  const { run, call, text } = await connect(stdio());
  const first = await run('(def paid (tool/refund {:order "1"}))');
  const second = await run('(tool/refund {:order "1" :idempotency-key "again"})', "another");
  expect(second.plan.writes[0].repeats).toBe(`a write that waits in ${first.plan.id}`);
  expect((await cli("plans", "show", second.plan.id)).stdout).toContain(`REPEAT of a write that waits in`);
  expect(await text("status", { mission: first.mission, approve: true })).toContain("Unrecognized key");
  expect(refunds()).toEqual([]);

  await cli("plans", "approve", first.plan.id);
  await expect.poll(refunds, { timeout: 20_000 }).toEqual(["1"]);
  expect(await run("(:receipt paid)")).toMatchObject({ value: "r-1", meanwhile: [{ mission: first.mission }] });
  expect((await call("status", { mission: first.plan.id })).status).toBe("returned");
  expect((await call("status")).missions.map(({ status }) => status)).toEqual(["planned", "returned"]);

  await cli("eval", "1", "--mission", "private");
  expect(await text("status", { mission: "private" })).toContain("no such mission");
});

it("takes no answer to a question that it did not ask", async () => {
  const { stdio, refunds } = project();
  const { client, run } = await connect(stdio(), { mode: MODERN });
  const program = '(tool/refund {:order "1"})';
  const { plan } = await run(program);
  const forged = { requestState: plan.id, inputResponses: { approval: YES } };
  const result = await client.callTool({ name: "eval", arguments: { program }, ...forged });
  expect([result.content[0].text, refunds()]).toEqual([expect.stringContaining("no longer open"), []]);
});

it("writes only protocol to stdout, and ends when stdin does", async () => {
  const child = spawn(process.execPath, [CLI, "mcp", "--allow-writes"], { cwd: project().cwd });
  const send = (id, method, params) => child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id, method, params })}\n`);
  send(1, "initialize", { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "t", version: "1" } });
  send(2, "tools/call", {
    name: "eval",
    arguments: { program: '(println "hi") (tool/refund {:order (:name (tool/user))})' },
  });
  let out = "";
  child.stdout.on("data", (chunk) => {
    out += chunk;
    if (out.includes('"id":2')) child.stdin.end();
  });
  expect(await once(child, "close")).toEqual([0, null]);
  const [, answer, ...rest] = out.trim().split("\n").map(JSON.parse);
  expect([JSON.parse(answer.result.content[0].text), rest]).toMatchObject([{ value: { receipt: "r-Ann" } }, []]);
});
