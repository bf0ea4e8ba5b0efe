import { expect, it } from "vitest";
import { agent, tool, workflow } from "../../../src/index.ts";
import { scratchFolder, scripted, startRuntime } from "../../support/runtime.ts";
import { json, mcpServer, said, serve } from "./service.ts";

const ok = (reply) => reply(said("ok"));
const PATIENTLY = { timeout: 30_000 };

it("leaves another mission's write alone when a session expires or a socket is reset", async () => {
  const waiting = [];
  const server = await mcpServer({
    ok,
    slow: (reply) => waiting.push(reply),
    drop: (_, response) => response.destroy(),
  });
  const rt = await startRuntime({ upstreams: { m: { url: server.url, approval: false } } });
  const slow = rt.eval("(tool/m.slow {})");
  await expect.poll(() => waiting.length, PATIENTLY).toBe(1);
  expect((await rt.eval("(tool/m.drop {})")).status).toBe("in-doubt");
  await rt.eval("(tool/m.ok {})");
  server.sessions.clear();
  expect((await rt.eval("(tool/m.ok {})")).value).toBe("ok");
  waiting[0](said("paid"));
  expect([(await slow).value, server.calls]).toEqual(["paid", ["slow", "drop", "ok", "ok"]]);
});

it("sends a refused call once with its reason, and again only for a lost session or a Retry-After", async () => {
  const error = { code: -32602, message: "The session's amount must be positive." };
  const server = await mcpServer({
    bad: (_, response) => json(response, 400, { jsonrpc: "2.0", id: null, error }),
    gone: (_, response) => json(response, 404, {}),
    busy: (reply, response) => (server.calls.length > 4 ? ok(reply) : json(response, 429, {}, { "retry-after": "0" })),
  });
  const rt = await startRuntime({ upstreams: { m: { url: server.url, approval: false } } });
  expect((await rt.eval("(tool/m.bad {})")).error.message).toContain("must be positive");
  expect((await rt.eval("(tool/m.gone {})")).error.reason).toBe("declined");
  expect((await rt.eval("(tool/m.busy {})")).value).toBe("ok");
  expect(server.calls).toEqual(["bad", "gone", "gone", "busy", "busy"]);
});

it("asks reconcile about an isError, and gives a reason that is only in structured content", async () => {
  const fail = (reply) => reply({ isError: true, content: [], structuredContent: { code: "no_funds" } });
  const { url } = await mcpServer({ late: fail, poor: fail });
  const tools = { late: { reconcile: () => ({ done: "made" }) }, poor: { declined: true } };
  const rt = await startRuntime({ upstreams: { m: { url, approval: false, tools } } });
  expect((await rt.eval("(tool/m.late {})")).value).toBe("made");
  expect((await rt.eval("(tool/m.poor {})")).error.message).toContain("no_funds");
});

it("gives each MCP call its own headers, with its idempotency key", async () => {
  const echo = (reply, _, { headers }) => reply(said(`${headers.org} ${headers["request-id"]}`));
  const { url, seen } = await mcpServer({ echo });
  const headers = ({ tenant = "none" }) => ({ org: tenant });
  const rt = await startRuntime({
    upstreams: { m: { url, headers, approval: false, idempotencyHeader: "request-id" } },
  });
  const outcomes = await Promise.all(["a", "b"].map((tenant) => rt.eval("(tool/m.echo {})", { tenant })));
  const rows = (await rt.ledger.list()).map(({ tenant, idempotencyKey }) => `${tenant} ${idempotencyKey}`);
  expect(outcomes.map(({ value }) => value)).toEqual(rows.sort());
  expect(Object.keys(seen.at(-1).headers).join()).not.toContain("onceover");
});

it("keeps one odd schema from the server's other tools", async () => {
  const schemas = {
    bare: {},
    python: { type: "object", properties: { n: { type: "string", pattern: "^[a\\_]+$", required: true } } },
    broken: { type: "object", allOf: [{ $ref: "#/nowhere" }], properties: 7 },
  };
  const { url } = await mcpServer({ bare: ok, python: ok, broken: ok }, { schemas });
  const main = scripted('(return [(tool/m.bare {}) (tool/m.python {:n "a_"})])');
  const rt = await startRuntime({ upstreams: { m: { url, effect: "read" } }, models: { main } });
  expect(await rt.run(agent({ prompt: "Go.", tools: ["m.*"] }))).toEqual(["ok", "ok"]);
  expect((await rt.eval("(tool/m.broken {})")).error.reason).toBe("invalid-arguments");
});

async function flaky() {
  const state = { isUp: true };
  const gate = (_, response) => !state.isUp && response.writeHead(503).end();
  return Object.assign(state, await mcpServer({ pay: ok }, { gate }));
}

it("runs what does not need an upstream that is down, and what does once it is back", async () => {
  const away = await flaky();
  const main = scripted("(return (tool/note {:id 1}))");
  const options = {
    store: scratchFolder(),
    tools: { note: tool({ once: { key: ({ id }) => id }, approval: true, run: () => "noted" }) },
    upstreams: { away: { url: away.url, approval: false, once: { key: ({ id }) => id } } },
    agents: {
      both: agent({ prompt: "Go.", tools: ["note", "away.pay"] }),
      only: agent({ prompt: "Go.", tools: ["away.*"] }),
      payer: workflow("(tool/away.pay {:id 2})"),
    },
    models: { main },
  };
  const before = await startRuntime(options);
  await before.eval("(tool/away.pay {:id 1})");
  const { plan } = await before.runOutcome("both");
  await before.close();

  away.isUp = false;
  const rt = await startRuntime(options);
  expect((await rt.plans.apply(plan.id, { by: "ann" })).value).toBe("noted");
  const stopped = { status: "runtime-failure", error: { reason: "upstream-unavailable" } };
  const dynamic = '(tool/call {:server "away" :tool "pay" :args {:id 3}})';
  expect(await rt.runOutcome("only")).toMatchObject(stopped);
  expect(await rt.eval(dynamic, { mission: "m" })).toMatchObject(stopped);
  const { mission } = await rt.submit("payer");
  const waited = rt.wait(mission);
  await expect.poll(async () => (await rt.missions.get(mission)).reason, PATIENTLY).toBe("upstream-unavailable");

  away.isUp = true;
  expect((await waited).value).toBe("ok");
  expect((await rt.eval(dynamic, { mission: "m" })).value).toEqual({ ok: true, value: "ok" });
  expect(away.calls).toHaveLength(3);
});

it("offers nothing of an upstream that comes back without a tool that a rule names", async () => {
  const away = Object.assign(await flaky(), { isUp: false });
  const rt = await startRuntime({
    upstreams: { s: { url: away.url, approval: false, tools: { pya: { approval: true } } } },
  });
  away.isUp = true;
  await expect.poll(async () => (await rt.eval("(tool/s.pay {})")).error.message, PATIENTLY).toContain("no tool pya");
  expect(away.calls).toEqual([]);
});

it("starts without a description that cannot be downloaded yet", async () => {
  const openapi = { openapi: "3.0.3", paths: { "/n": { get: { operationId: "n" } } } };
  const { url } = await serve((request, response, count) =>
    json(response, count === 1 ? 503 : 200, request.url === "/n" ? 7 : openapi),
  );
  const rt = await startRuntime({ upstreams: { s: { openapi: `${url}/api.json` } } });
  await expect.poll(async () => (await rt.eval("(tool/s.n {})")).value, PATIENTLY).toBe(7);
});
