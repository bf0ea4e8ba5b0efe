import { createOpenAI } from "@ai-sdk/openai";
import { expect, it } from "vitest";
import { providerName } from "../../src/engine/telemetry/conventions.ts";
import { agent } from "../../src/index.ts";
import { startRuntime } from "../support/runtime.ts";
import { events, json, startProvider, WIRES } from "./loopback.ts";

const asker = agent({ signature: "() -> :int", prompt: "How many?" });
const reader = agent({ signature: "(text :string) -> :string", prompt: "Read {{text}}", mode: "text" });

async function start(model, respond, settings = {}) {
  const { baseURL, requests } = await startProvider(respond);
  const main = typeof model === "string" ? { model, baseURL, apiKey: "k-1" } : { model: model(baseURL) };
  return { rt: await startRuntime({ models: { main: { ...main, ...settings } } }), requests };
}

it.each([
  ["openai:gpt-4o", {}, { reasoning_effort: "low", temperature: 0.5 }],
  ["anthropic:m", {}, { output_config: { effort: "low" }, temperature: 0.5 }],
  ["ollama:m", { ollama: { seed: 7 } }, { reasoning_effort: "low", temperature: 0.5, seed: 7 }],
  [
    "google:m",
    { google: { thinkingConfig: { includeThoughts: true } } },
    { generationConfig: { temperature: 0.5, thinkingConfig: { thinkingLevel: "low", includeThoughts: true } } },
  ],
])("sends %s its alias's effort, temperature and options", async (model, providerOptions, body) => {
  const reply = json(200, WIRES[model.split(":")[0]].reply("(return 1)"));
  const { rt, requests } = await start(model, reply, { reasoningEffort: "low", temperature: 0.5, providerOptions });
  await rt.run(asker);
  expect(requests[0].body).toMatchObject(body);
});

it("refuses tuning that would be ignored", async () => {
  const other = { specificationVersion: "v3", provider: "other", doGenerate() {} };
  await expect(startRuntime({ models: { m: { model: () => "", temperature: 1 } } })).rejects.toThrow("temperature");
  await expect(startRuntime({ models: { m: { model: other, reasoningEffort: "low" } } })).rejects.toThrow(
    "providerOptions",
  );
});

const usage = { input_tokens: 11, output_tokens: 7 };
const message = (id, phase, text) => ({
  type: "message",
  role: "assistant",
  id,
  phase,
  content: [{ type: "output_text", text, annotations: [] }],
});

it("offers a reasoning model of OpenAI's its tool through Responses, which is told to store nothing", async () => {
  const call = {
    type: "function_call",
    id: "f",
    call_id: "c",
    name: "run_program",
    arguments: '{"program":"(return 4)"}',
  };
  const { rt, requests } = await start("openai:gpt-5.6", json(200, { output: [call], usage }), { toolCall: true });
  expect(await rt.run(asker)).toBe(4);
  expect(requests).toMatchObject([{ url: "/v1/responses", body: { store: false, tools: [{ name: "run_program" }] } }]);
});

it("leaves commentary out of an answer, streamed or not", async () => {
  const output = [message("a", "commentary", "Let me see."), message("b", "final_answer", "Fine.")];
  const stream = output.flatMap((item, output_index) => [
    { type: "response.output_item.added", output_index, item },
    { type: "response.output_text.delta", output_index, item_id: item.id, delta: item.content[0].text },
    { type: "response.output_item.done", output_index, item },
  ]);
  const respond = (response, { body }) =>
    (body.stream
      ? events([...stream, { type: "response.completed", response: { usage } }])
      : json(200, { output, usage }))(response);
  const { rt } = await start((baseURL) => createOpenAI({ baseURL, apiKey: "k" }).responses("m"), respond);
  expect(await rt.run(reader, { text: "x" })).toBe("Fine.");
  expect(await rt.run(reader, { text: "x" }, { onProgress() {} })).toBe("Fine.");
});

it.each([
  ["anthropic", "refusal"],
  ["openai", "content_filter"],
  ["google", "SAFETY"],
])("charges a refusal that %s streams", async (name, finish) => {
  const { rt } = await start(`${name}:m`, events([...WIRES[name].deltas("No"), ...WIRES[name].end(finish)]));
  expect(await rt.runOutcome(asker, {}, { onProgress() {} })).toMatchObject({
    error: { reason: "content-refusal" },
    usage: { inputTokens: 11, outputTokens: 7 },
  });
});

it.each(["", "<think>First I should"])("takes a reply that ran out at %j as the alias's failure", async (text) => {
  const { rt, requests } = await start("ollama:m", json(200, WIRES.openai.reply(text, "length")));
  const outcome = await rt.runOutcome(asker);
  expect(outcome).toMatchObject({
    status: "provider-failure",
    error: { reason: "output-limit" },
    usage: { outputTokens: 7 },
  });
  expect(requests).toHaveLength(1);
});

const prose = "One more clause to be read. ".repeat(1000);

it("refuses a prompt over maxInputTokens before it is sent", async () => {
  const { rt, requests } = await start("ollama:m", json(200, WIRES.openai.reply("Fine.")), { maxInputTokens: 2000 });
  expect((await rt.runOutcome(reader, { text: prose })).error.reason).toBe("context-overflow");
  expect([requests.length, await rt.run(reader, { text: "short" })]).toEqual([0, "Fine."]);
});

it.each([
  ["prose", 2500, "context-overflow", prose],
  ["prose", 4096, "context-overflow", prose],
  ["prose", 5000, undefined, prose],
  ["padding", 2048, undefined, `a${" ".repeat(60)}`.repeat(1000)],
])("takes %s that was counted as %i tokens for %s", async (_, prompt_tokens, reason, text) => {
  const { rt } = await start("ollama:m", json(200, { ...WIRES.openai.reply("Fine."), usage: { prompt_tokens } }));
  expect((await rt.runOutcome(reader, { text })).error?.reason).toBe(reason);
});

it("knows Bedrock's overflow, and the conventions' name for it", async () => {
  const responseBody = '{"message":"Input is too long for requested model."}';
  const doGenerate = () => Promise.reject(Object.assign(new Error("No."), { statusCode: 400, responseBody }));
  const main = { specificationVersion: "v3", provider: "amazon-bedrock", modelId: "m", doGenerate };
  expect((await (await startRuntime({ models: { main } })).runOutcome(asker)).error.reason).toBe("context-overflow");
  expect(providerName(main)).toBe("aws.bedrock");
});
