import { afterEach, describe, expect, it, vi } from "vitest";
import { agent, ModelFailure } from "../../src/index.ts";
import { Aliases } from "../../src/models/aliases.ts";
import { endpointOf, PROVIDERS } from "../../src/models/providers.ts";
import { startRuntime } from "../support/runtime.ts";
import { events, json, startProvider, WIRES } from "./loopback.ts";

const asker = agent({ signature: "() -> :int", prompt: "How many?", turns: 2 });
const writer = agent({ prompt: "Write.", mode: "text" });
const ONE = "```clojure\n(return 1)\n```";

afterEach(() => vi.unstubAllEnvs());

describe.each(Object.entries(WIRES))("%s", (name, wire) => {
  async function start(respond, settings = {}) {
    const provider = await startProvider(respond);
    const main = { model: `${name}:m:1`, baseURL: provider.baseURL, apiKey: "k-1", ...settings };
    return [await startRuntime({ models: { main } }), provider];
  }

  it("is sent no blank message and no half of a character, either of which a provider refuses", async () => {
    const replies = [" \n", '```clojure\n(println (subs "😀" 0 1))\n```', ONE];
    const [rt, provider] = await start((response) => json(200, wire.reply(replies.shift()))(response));
    expect(await rt.run(agent({ signature: "() -> :int", prompt: "How many?" }))).toBe(1);
    expect(JSON.stringify(provider.requests[2].body)).not.toMatch(/"(text|content)":"( |\\n)*"|\\ud83d/);
  });

  it("is asked to stream when its timeout is longer than fetch would wait for a whole reply", async () => {
    const [rt] = await start(events([...wire.deltas("(return 1)"), ...wire.end()]), { timeoutMs: 900_000 });
    expect(await rt.run(asker)).toBe(1);
  });

  it("answers whole or as a stream, with its usage and cost, and runs nothing that was cut off", async () => {
    const [rt, provider] = await start(json(200, wire.reply(ONE)), { price: { input: 1e6, output: 2e6 } });
    const expected = { value: 1, usage: { inputTokens: 11, outputTokens: 7, cost: 25, modelCalls: 1 } };
    expect(await rt.runOutcome(asker)).toMatchObject(expected);
    expect(JSON.stringify(provider.requests[0])).toMatch(/m:1.*PTC-Lisp.*How many|m:1.*How many.*PTC-Lisp/);

    provider.respond = events([...wire.deltas("(return", " 1)"), ...wire.end()]);
    const texts = [];
    const onProgress = (event) => event.type === "text" && texts.push(event.text);
    expect(await rt.runOutcome(asker, {}, { onProgress })).toMatchObject(expected);
    expect(texts).toEqual(["(return", " 1)"]);

    provider.respond = json(200, wire.reply(ONE, wire.length));
    expect((await rt.runOutcome(asker)).error.message).toMatch(/cut off/);
  });

  it("takes a program by native tool call", async () => {
    const [rt, provider] = await start(json(200, wire.call({ program: '(return (count "```"))' })), { toolCall: true });
    expect(await rt.run(asker)).toBe(3);
    expect(JSON.stringify(provider.requests[0].body.tools)).toContain("run_program");
    provider.respond = json(200, wire.call({ code: 1 }));
    expect((await rt.runOutcome(asker)).error.reason).toBe("no-program");
  });

  it("sends no key from the environment to another host, and follows no redirect", async () => {
    for (const variable of PROVIDERS.get(name).keys) vi.stubEnv(variable, "env-secret");
    const elsewhere = await startProvider(json(200, wire.reply(ONE)));
    const [rt, provider] = await start(json(307, {}, { location: elsewhere.baseURL }), { apiKey: undefined });
    expect((await rt.runOutcome(asker)).error.reason).toBe("bad-request");
    expect([provider.requests.length, elsewhere.requests.length]).toEqual([1, 0]);
    expect(JSON.stringify(provider.requests)).not.toContain("env-secret");
  });
});

it("takes a bare provider:id from the host, with its key and address from the environment", async () => {
  const provider = await startProvider(json(200, WIRES.anthropic.reply(ONE)));
  vi.stubEnv("ANTHROPIC_BASE_URL", provider.baseURL.replace("/v1", ""));
  vi.stubEnv("ANTHROPIC_API_KEY", "env-secret\n");
  const rt = await startRuntime();
  expect(await rt.run(asker, {}, { model: "anthropic:a" })).toBe(1);
  expect(await rt.run(agent({ prompt: "Go.", model: "anthropic:b" }))).toBe(1);
  expect(provider.requests.map(({ url, headers, body }) => [url, headers["x-api-key"], body.model])).toEqual([
    ["/v1/messages", "env-secret", "a"],
    ["/v1/messages", "env-secret", "b"],
  ]);
  expect(rt.host.aliases.resolve("anthropic:named-by-a-program").error.reason).toBe("unknown-alias");
});

it("keeps a gateway's key from the provider's own host", () => {
  vi.stubEnv("OPENAI_BASE_URL", "http://127.0.0.1:1/v1");
  vi.stubEnv("OPENAI_API_KEY", "gateway-key");
  expect(endpointOf(PROVIDERS.get("openai"), { baseURL: PROVIDERS.get("openai").baseURL }).apiKey).toBe("");
});

it("lists the aliases that cannot make a request", () => {
  for (const name of ["OPENAI_API_KEY", "OPENAI_BASE_URL", "OPENAI_COMPATIBLE_BASE_URL"]) vi.stubEnv(name, "");
  const specs = { a: "openai:m", b: "openai-compatible:m", c: "opnai:m", d: "ollama:m", e: () => "" };
  expect(new Aliases(specs, "f").problems().map(({ alias, error, needs }) => [alias, error.reason, needs])).toEqual([
    ["a", "authentication", "OPENAI_API_KEY"],
    ["b", "malformed-alias", "OPENAI_COMPATIBLE_BASE_URL"],
    ["c", "malformed-alias", undefined],
    ["f", "unknown-alias", undefined],
  ]);
});

it.each([
  [{ model: "openai:m", apikey: "x" }, /no option apikey/],
  [{ model: "openai:m", baseURL: "localhost:80" }, /http or https/],
  [{ model: () => "", price: 3 }, /price must be/],
  [{ model: () => "", concurrency: 0 }, /concurrency must be/],
  [{ model: () => "", apiKey: "x" }, /only with a "provider:id"/],
  [{ specificationVersion: "v1", doGenerate() {} }, /not v1/],
  [null, /must be a "provider:id"/],
])("refuses the alias %j", (main, message) => {
  expect(() => new Aliases({ main }, undefined)).toThrow(message);
});

it.each([
  ["v2", "stop", { inputTokens: 3, outputTokens: 4 }],
  ["v3", { unified: "stop" }, { inputTokens: { total: 3 }, outputTokens: { total: 4 } }],
  ["v4", { unified: "stop" }, { inputTokens: { total: 3 }, outputTokens: { total: 4 } }],
])("takes a LanguageModel of specification %s", async (specificationVersion, finishReason, usage) => {
  const content = [
    { type: "reasoning", text: "Hmm." },
    { type: "text", text: "Hello" },
  ];
  const main = { specificationVersion, modelId: "m", doGenerate: async () => ({ content, finishReason, usage }) };
  const outcome = await (await startRuntime({ models: { main } })).runOutcome(writer);
  expect(outcome).toMatchObject({ value: "Hello", usage: { inputTokens: 3, outputTokens: 4 } });
});

it("classifies what a function throws or gives", async () => {
  let behave;
  const rt = await startRuntime({ models: { main: { model: () => behave(), timeoutMs: 50 } } });
  const error = (more) => Object.assign(new Error("private words"), more);
  const thrown = [
    [
      error({ status: 429, headers: new Headers({ "Retry-After": "2" }) }),
      { reason: "rate-limited", retryAfterMs: 2000 },
    ],
    [error({ status: 429, error: { code: "insufficient_quota" } }), { reason: "billing" }],
    [error({ lastError: error({ statusCode: 529 }) }), { reason: "overloaded" }],
    [{ status: 401 }, { reason: "authentication" }],
    [error({ cause: error({ code: "ECONNRESET" }) }), { reason: "transport" }],
    [new DOMException("", "TimeoutError"), { reason: "timeout" }],
    [new ModelFailure("overloaded", { message: "Busy.", retryAfterMs: 5 }), { message: "Busy.", retryAfterMs: 5 }],
    [new ModelFailure("daily-quota"), { kind: "alias-exhausted" }],
    [error(), { kind: "rejected", reason: "unknown" }],
    [undefined, { reason: "unknown" }],
  ].map(([value, expected]) => [() => Promise.reject(value), expected]);
  for (const [behaviour, expected] of [
    ...thrown,
    [() => ({ text: "hi" }), { reason: "malformed-response" }],
    [() => new Promise(() => {}), { reason: "timeout" }],
  ]) {
    behave = behaviour;
    const outcome = await rt.runOutcome(writer);
    expect(outcome).toMatchObject({ status: "provider-failure", error: expected });
    expect(JSON.stringify(outcome)).not.toContain("private words");
  }
});

it("holds an alias to its concurrency across missions, and asks a cluster's throttle where there is one", async () => {
  const releases = [];
  const model = () => new Promise((resolve) => releases.push(() => resolve("ok")));
  const rt = await startRuntime({ models: { main: { model, concurrency: 2 } } });
  let started = 0;
  const onProgress = ({ type }) => type === "agent" && started++;
  const runs = Array.from({ length: 5 }, () => rt.run(writer, {}, { onProgress }));
  await vi.waitFor(() => expect(started).toBe(5), 10_000);
  for (const [index, asked] of [2, 3, 4, 5, 5].entries()) {
    await vi.waitFor(() => expect(releases).toHaveLength(asked), 10_000);
    releases[index]();
  }
  expect(await Promise.all(runs)).toEqual(Array(5).fill("ok"));
  rt.host.aliases.throttle = async ({ alias }) => ({ text: `throttled ${alias}`, inputTokens: 1, outputTokens: 1 });
  expect(await rt.run(writer)).toBe("throttled main");
});

it("holds back a request past the alias's rate until its mission is cancelled", async () => {
  const model = vi.fn(() => "ok");
  const rt = await startRuntime({ models: { main: { model, requestsPerMinute: 1 } } });
  await rt.run(writer);
  expect((await rt.runOutcome(writer, {}, { limits: { wallMs: 100 } })).error.reason).toBe("wall-limit");
  expect(model).toHaveBeenCalledTimes(1);
});
