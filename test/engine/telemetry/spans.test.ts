import { once } from "node:events";
import { createServer } from "node:http";
import { toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { context, propagation, trace } from "@opentelemetry/api";
import { AsyncLocalStorageContextManager } from "@opentelemetry/context-async-hooks";
import { BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-base";
import { beforeEach, expect, it, onTestFinished, vi } from "vitest";
import { agent, createClient, tool } from "../../../src/index.ts";
import { json, startProvider, WIRES } from "../../models/loopback.ts";
import { counted, onEachStore, scripted, startRuntime } from "../../support/runtime.ts";

const exporter = new InMemorySpanExporter();
trace.setGlobalTracerProvider(new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }));
context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
beforeEach(() => {
  exporter.reset();
  vi.unstubAllEnvs();
});

const tracer = trace.getTracer("app");
const within = (name, work) => tracer.startActiveSpan(name, (span) => work().finally(() => span.end()));
const named = (wanted) => exporter.getFinishedSpans().filter(({ name }) => name === wanted);

/** Each span as its path from the root. */
function paths() {
  const spans = exporter.getFinishedSpans();
  const byId = new Map(spans.map((span) => [span.spanContext().spanId, span]));
  const path = ({ name, parentSpanContext: parent }) => (parent ? `${path(byId.get(parent.spanId))} > ${name}` : name);
  return spans.map(path).sort();
}

const look = tool({
  effect: "read",
  secret: ["pin"],
  run: () => within("db", async () => ({ city: "Oslo", pin: "4821" })),
});
const pay = tool({ run: () => within("bank", async () => "paid") });
const clerk = agent({ prompt: "Settle for Ann", tools: ["look", "pay", "helper"] });
const helper = agent({ program: "(tool/look {})", tools: ["look"] });

it("nests missions, turns, models, tools and the tools' own spans, with no payloads", async () => {
  const replies = ['(fail-not "Oslo")', '(tool/helper {}) (return (tool/pay {:to "Ann"}))'];
  const provider = await startProvider((response) =>
    json(200, WIRES.openai.reply(`\`\`\`clojure\n${replies.shift()}\n\`\`\``))(response),
  );
  const models = { main: { model: "openai:gpt-test", baseURL: provider.baseURL, apiKey: "k" } };
  const rt = await startRuntime({ tools: { look, pay }, agents: { clerk, helper }, models });
  await within("request", () => rt.run("clerk", {}, { mission: "m-1" }));
  const turn = "request > invoke_agent clerk > turn";
  expect(paths()).toEqual([
    "request",
    "request > invoke_agent clerk",
    ...[turn, turn, `${turn} > chat gpt-test`, `${turn} > chat gpt-test`],
    ...[`${turn} > execute_tool pay`, `${turn} > execute_tool pay > bank`],
    ...["", " > turn", " > turn > execute_tool look", " > turn > execute_tool look > db"].map(
      (rest) => `${turn} > invoke_agent helper${rest}`,
    ),
  ]);
  expect(named("chat gpt-test")[0].attributes).toMatchObject({
    "gen_ai.operation.name": "chat",
    "gen_ai.provider.name": "openai",
    "gen_ai.usage.input_tokens": 11,
    "gen_ai.usage.output_tokens": 7,
  });
  expect(named("invoke_agent clerk")[0].attributes).toMatchObject({
    "gen_ai.conversation.id": "m-1",
    "onceover.writes.done": 1,
  });
  expect(named("turn").map(({ status }) => status.code)).toEqual([2, 0, 0]);
  const recorded = exporter.getFinishedSpans().map(({ attributes, events, status }) => [attributes, events, status]);
  expect(JSON.stringify(recorded)).not.toMatch(/Ann|Oslo|paid/);
});

it("records payloads when asked, without their secrets", async () => {
  vi.stubEnv("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "true");
  await (await startRuntime({ tools: { look } })).eval("(tool/look {:id 1})");
  expect(named("execute_tool look")[0].attributes).toMatchObject({
    "gen_ai.tool.call.arguments": '{"id":1}',
    "gen_ai.tool.call.result": '{"city":"Oslo","pin":"[redacted]"}',
  });
});

it("makes no span for what is replayed, and links an applied plan to where it began", async () => {
  const models = { main: scripted("(def a (tool/helper {}))", "(return (tool/pay {}))") };
  const rt = await startRuntime({ tools: { look, pay }, agents: { clerk, helper }, models });
  const { plan } = await rt.runOutcome("clerk", {}, { dryRun: true });
  expect(named("execute_tool pay")).toEqual([]);
  const { spanId } = named("invoke_agent clerk")[0].spanContext();
  exporter.reset();
  await within("approval", () => rt.plans.apply(plan.id, { by: "ann", asRecorded: true }));
  const steps = ["approval", "invoke_agent clerk", "turn", "execute_tool pay", "bank"];
  expect(paths()).toEqual(steps.map((_, at) => steps.slice(0, at + 1).join(" > ")));
  expect(named("invoke_agent clerk")[0].links[0].context.spanId).toBe(spanId);
});

it("marks a doubt as an error, without its message", async () => {
  const rt = await startRuntime({ tools: { pay: counted({ run: () => Promise.reject(new Error("card 4242")) }) } });
  await rt.eval("(tool/pay {})");
  const seen = exporter
    .getFinishedSpans()
    .map(({ name, attributes, status }) => [name, attributes["error.type"], status]);
  expect(seen).toEqual(
    ["execute_tool pay", "turn", "invoke_workflow eval"].map((name) => [name, "in-doubt", { code: 2 }]),
  );
});

it("does not count a cancelled call as an error", async () => {
  const stop = new AbortController();
  const slow = tool({ effect: "read", run: () => new Promise(() => stop.abort()) });
  await (await startRuntime({ tools: { slow } })).eval("(tool/slow {})", { signal: stop.signal });
  expect(named("execute_tool slow")[0].attributes["onceover.stopped"]).toBe(true);
  expect(exporter.getFinishedSpans().map(({ status }) => status.code)).toEqual([0, 0, 0]);
});

it("tells an MCP upstream which span is calling it", async () => {
  const inject = (active, carrier) => Object.assign(carrier, { traceparent: trace.getSpanContext(active).spanId });
  propagation.setGlobalPropagator({ inject });
  function echo() {
    const server = new McpServer({ name: "echo", version: "1" });
    server.registerTool("caller", {}, ({ mcpReq }) => ({
      content: [{ type: "text", text: mcpReq._meta.traceparent }],
    }));
    return server;
  }
  const server = createServer(toNodeHandler(createMcpHandler(echo)));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const rt = await startRuntime({
    upstreams: { echo: { url: `http://127.0.0.1:${server.address().port}`, effect: "read" } },
  });
  const { value } = await rt.eval("(tool/echo.caller {})");
  expect(value).toBe(named("execute_tool echo.caller")[0].spanContext().spanId);
});

onEachStore("a submitted mission", (newStore) => {
  it("goes on in its submitter's trace, and not in the one that started the worker", async () => {
    const store = await newStore();
    const rt = await startRuntime({ store, tools: { look }, agents: { helper } });
    await within("boot", () => rt.worker());
    const client = await createClient({ store });
    const { mission } = await within("request", () => client.submit("helper"));
    await client.wait(mission).finally(() => client.close());
    await expect.poll(() => named("invoke_agent helper").length).toBe(1);
    expect(paths()).toContain("request > invoke_agent helper > turn > execute_tool look > db");
  });

  it("has its candidates in that trace too", async () => {
    const models = { main: scripted("(return 1)") };
    const rt = await startRuntime({ store: await newStore(), agents: { one: agent({ prompt: "One" }) }, models });
    await rt.worker();
    const { mission } = await within("request", () => rt.submit("one", {}, { candidates: { n: 2, quorum: 2 } }));
    expect((await rt.wait(mission)).value).toBe(1);
    const asked = expect.stringMatching(/^request > .*candidate > turn > chat function$/);
    await expect.poll(() => paths().filter((path) => path.includes("chat"))).toEqual([asked, asked]);
  });
});
