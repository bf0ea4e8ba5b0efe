import { readFileSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { inspect } from "node:util";
import { createOpenAI } from "@ai-sdk/openai";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { agent } from "../../src/index.ts";
import { missionKey, readJournal } from "../../src/ledger/missions.ts";
import { FAILURE_REASONS } from "../../src/models/failure.ts";
import { counted, scratchFolder, startRuntime } from "../support/runtime.ts";
import { events, json, startProvider, WIRES } from "./loopback.ts";

const KEY = "hunter-two";
/** Every error quotes the key, as some providers' do. */
const SAID = `raw-body for ${KEY}`;
const WRITE = "```clojure\n(return (tool/pay {}))\n```";
const STREAM = { stream: true };
const { openai, anthropic, google } = WIRES;

const oa = (type, code, message = "") => ({ error: { message: `${message} ${SAID}`, type, code, param: null } });
const an = (type, message = "", more = {}) => ({
  type: "error",
  error: { type, message: `${message} ${SAID}`, ...more },
});
const or = (code, metadata = undefined, message = "") => ({ error: { code, message: `${message} ${SAID}`, metadata } });
const ge = (code, status, message = "", ...details) => ({
  error: { code, status, message: `${message} ${SAID}`, details },
});
const own = (code, type, message = "") => ({ error: { code, type, message: `${message} ${SAID}` } });
const quota = (quotaId) => ({ violations: [{ quotaId }] });
const QUOTA = "You exceeded your current quota, please check your plan and billing details.";

/** Each is a reason, a response, and what else the error has or the run needs. */
const SHAPES = {
  openai: [
    [
      "rate-limited",
      json(429, oa("tokens", "rate_limit_exceeded"), { "retry-after-ms": "250", "retry-after": "1" }),
      { retryAfterMs: 250 },
    ],
    ["rate-limited", json(429, oa("requests", "slow_down"), { "retry-after": "2" }), { retryAfterMs: 2000 }],
    ["overloaded", json(503, oa("server_error", "server_is_overloaded"))],
    ["timeout", json(408, oa("x", null))],
    ["server-error", json(409, oa("x", null))],
    ["server-error", json(500, oa("server_error", null))],
    ...[
      "insufficient_quota",
      "credit_balance_exhausted",
      "organization_spend_limit_exceeded",
      "project_spend_limit_exceeded",
      "organization_usage_limit_exceeded",
    ].map((code) => ["billing", json(429, oa("insufficient_quota", code, QUOTA), { "retry-after": "1" })]),
    ["authentication", json(401, oa("invalid_request_error", "invalid_api_key"))],
    ["permission", json(403, oa("invalid_request_error", null))],
    ["model-not-found", json(404, oa("invalid_request_error", "model_not_found"))],
    ["bad-request", json(400, oa("invalid_request_error", null))],
    ["bad-request", json(422, oa("x", null))],
    ["context-overflow", json(400, oa("invalid_request_error", "context_length_exceeded"))],
    ["context-overflow", json(400, oa("invalid_request_error", null, "Your input exceeds the context window"))],
    ["content-refusal", json(400, oa("invalid_request_error", "bio_policy"))],
    ["content-refusal", json(200, openai.reply(WRITE, "content_filter"))],
    ["content-refusal", json(200, openai.reply(null, "stop", { refusal: SAID }))],
    ["billing", json(200, oa("insufficient_quota", "insufficient_quota"))],
    ["rate-limited", events([oa("tokens", "rate_limit_exceeded")]), STREAM],
    ["server-error", events([...openai.deltas(WRITE), oa("server_error", null)]), STREAM],
    ["content-refusal", events([...openai.deltas(WRITE), ...openai.end("content_filter")]), STREAM],
  ],
  anthropic: [
    ["overloaded", json(529, an("overloaded_error"))],
    ["rate-limited", json(429, an("rate_limit_error"), { "retry-after": "3" }), { retryAfterMs: 3000 }],
    ["server-error", json(500, an("api_error"))],
    ["timeout", json(504, an("timeout_error"))],
    ["billing", json(429, an("rate_limit_error", "", { details: { error_code: "enforced_spend_limit_reached" } }))],
    ["billing", json(400, an("invalid_request_error", "Your credit balance is too low to access the API."))],
    ["billing", json(400, an("invalid_request_error", "You have reached your specified API usage limits."))],
    ["billing", json(402, an("billing_error"))],
    ["authentication", json(401, an("authentication_error"))],
    ["permission", json(403, an("permission_error"))],
    ["model-not-found", json(404, an("not_found_error"))],
    ["bad-request", json(400, an("invalid_request_error"))],
    ["bad-request", json(413, an("request_too_large"))],
    ["context-overflow", json(400, an("invalid_request_error", "prompt is too long: 210000 tokens"))],
    ["context-overflow", json(200, anthropic.reply(WRITE, "model_context_window_exceeded"))],
    ["content-refusal", json(200, anthropic.reply(WRITE, "refusal"))],
    ["overloaded", json(200, an("overloaded_error"))],
    ["overloaded", events([an("overloaded_error")]), STREAM],
    ["rate-limited", events([an("rate_limit_error")]), STREAM],
    ["overloaded", events([...anthropic.deltas(WRITE), an("overloaded_error")]), STREAM],
    ["content-refusal", events([...anthropic.deltas(WRITE), ...anthropic.end("refusal")]), STREAM],
  ],
  google: [
    [
      "rate-limited",
      json(429, ge(429, "RESOURCE_EXHAUSTED", QUOTA, quota("RequestsPerMinute"), { retryDelay: "34.07s" })),
      { retryAfterMs: 34_070 },
    ],
    ["rate-limited", json(429, ge(429, "RESOURCE_EXHAUSTED", QUOTA, { retryDelay: "900ms" })), { retryAfterMs: 900 }],
    ["daily-quota", json(429, ge(429, "RESOURCE_EXHAUSTED", QUOTA, quota("RequestsPerDay"), { retryDelay: "36s" }))],
    ["billing", json(429, ge(429, "RESOURCE_EXHAUSTED", "metric: requests, limit: 0, model: m", quota("PerMinute")))],
    ["billing", json(402, ge(402, "RESOURCE_EXHAUSTED"))],
    ["server-error", json(500, ge(500, "INTERNAL"))],
    ["overloaded", json(503, ge(503, "UNAVAILABLE"))],
    ["timeout", json(504, ge(504, "DEADLINE_EXCEEDED"))],
    ["authentication", json(400, ge(400, "INVALID_ARGUMENT", "", { reason: "API_KEY_INVALID" }))],
    ["permission", json(403, ge(403, "PERMISSION_DENIED"))],
    ["permission", json(400, ge(400, "FAILED_PRECONDITION"))],
    ["bad-request", json(400, ge(400, "INVALID_ARGUMENT"))],
    ["model-not-found", json(404, ge(404, "NOT_FOUND"))],
    ["context-overflow", json(400, ge(400, "INVALID_ARGUMENT", "The input token count (1200000) exceeds the maximum"))],
    ["content-refusal", json(200, { promptFeedback: { blockReason: "SAFETY" } })],
    ...["SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII"].map((why) => [
      "content-refusal",
      json(200, google.reply(WRITE, why)),
    ]),
    ["overloaded", events([...google.deltas(WRITE), ge(503, "UNAVAILABLE")]), STREAM],
    ["content-refusal", events([{ promptFeedback: { blockReason: "OTHER" } }]), STREAM],
  ],
  openrouter: [
    ["timeout", json(408, or(408))],
    ["rate-limited", json(429, or(429), { "retry-after": "5" }), { retryAfterMs: 5000 }],
    ["server-error", json(502, or(502))],
    ["overloaded", json(502, or(502, { error_type: "provider_overloaded" }))],
    ["overloaded", json(503, or(503))],
    [
      "rate-limited",
      json(402, or(402, { limit_source: "openrouter_in_flight_budget" }), { "retry-after": "1" }),
      { retryAfterMs: 1000 },
    ],
    ["billing", json(402, or(402, { limit_source: "openrouter_in_flight_budget" }))],
    ["billing", json(402, or(402))],
    ["authentication", json(401, or(401))],
    ["permission", json(403, or(403, { error_type: "permission_denied" }))],
    ["content-refusal", json(403, or(403, { reasons: ["violence"], flagged_input: "x" }))],
    ["content-refusal", json(502, or(502, { error_type: "content_policy_violation" }))],
    ["bad-request", json(400, or(400, { error_type: "invalid_prompt" }))],
    ["context-overflow", json(400, or(400, undefined, "This endpoint's maximum context length is 8192 tokens"))],
    ["rate-limited", json(200, or(429))],
    ["server-error", json(200, { choices: [{ ...openai.reply(WRITE, "error").choices[0], ...or(502) }] })],
    ["billing", events([...openai.deltas(WRITE), or(402)]), STREAM],
    ["server-error", events([...openai.deltas(WRITE), ...openai.end("error")]), STREAM],
  ],
  ollama: [
    ...[
      [429, "rate-limited"],
      [500, "server-error"],
      [502, "server-error"],
      [401, "authentication"],
      [403, "permission"],
      [400, "bad-request"],
      [404, "model-not-found"],
    ].map(([status, reason]) => [reason, json(status, { error: SAID })]),
    ["context-overflow", json(400, { error: "the input length exceeds the context length" })],
    ["server-error", events([...openai.deltas(WRITE), { error: SAID }]), STREAM],
  ],
  "openai-compatible": [
    ["overloaded", json(503, own(503, "unavailable_error"))],
    ["server-error", json(500, own(500, "InternalServerError"))],
    ["authentication", json(401, own(401, "authentication_error"))],
    ["authentication", json(401, { error: "Unauthorized" })],
    ["permission", json(403, own(403, "permission_error"))],
    ["model-not-found", json(404, own(404, "NotFoundError"))],
    ["bad-request", json(501, own(501, "not_supported_error"))],
    ["bad-request", json(501, own(501, "NotImplementedError"))],
    ["context-overflow", json(400, own(400, "exceed_context_size_error"))],
    [
      "context-overflow",
      json(400, { object: "error", ...own(400, "BadRequestError", "maximum context length is 4096").error }),
    ],
    ["bad-request", events([...openai.deltas(WRITE), own(400, "BadRequestError")]), STREAM],
  ],
};

const anyProvider = (wire) => [
  ["transport", (response) => response.socket.resetAndDestroy()],
  ["transport", (response) => response.writeHead(200, { "content-length": 99 }).write("{", () => response.destroy())],
  ["transport", events(wire.deltas(WRITE), { reset: true }), STREAM],
  ["malformed-response", events(wire.deltas(WRITE)), STREAM],
  ["malformed-response", json(200, `<html>${SAID}</html>`)],
  ["malformed-response", json(200, "")],
  ["malformed-response", json(200, {})],
  ["server-error", json(502, `<html>${SAID.repeat(20_000)}</html>`)],
  ["timeout", () => {}, { model: "hasty" }],
  ["timeout", (response) => response.writeHead(200).write(":\n\n"), { model: "hasty", ...STREAM }],
];

const clerk = agent({ prompt: "Pay.", tools: ["pay"] });
const kindOf = (reason) => Object.keys(FAILURE_REASONS).find((kind) => FAILURE_REASONS[kind].includes(reason));

describe.each(Object.keys(SHAPES))("%s", (name) => {
  it("gives each failure its kind and reason after one request, and its key to nobody", async () => {
    const logs = ["log", "warn", "error"].map((level) => vi.spyOn(console, level));
    onTestFinished(() => vi.restoreAllMocks());
    const [provider, store, pay, seen] = [await startProvider(), scratchFolder(), counted(), []];
    const main = { model: `${name}:m-1`, baseURL: provider.baseURL, apiKey: KEY };
    const models = { main, hasty: { ...main, timeoutMs: 250 } };
    const rt = await startRuntime({ models, defaultModel: "main", tools: { pay }, store });
    const shapes = [...SHAPES[name], ...anyProvider(WIRES[name])];
    for (const [index, [reason, respond, { stream, model, retryAfterMs } = {}]] of shapes.entries()) {
      provider.respond = respond;
      const run = () => rt.runOutcome(clerk, {}, { model, ...(stream && { onProgress: (e) => seen.push(e) }) });
      let outcome = await run();
      // On a loaded machine, a short timeout can pass before the request has left.
      while (model === "hasty" && provider.requests.length === index) outcome = await run();
      const journal = await readJournal(rt.host.database, missionKey(outcome.mission));
      const label = `shape ${index}: ${inspect(journal.at(-1).diagnostics).slice(0, 500)}`;
      expect.soft(outcome, label).toMatchObject({ model: model ?? "main", revision: "m-1", usage: { modelCalls: 1 } });
      const message = expect.stringMatching(/^.{10,200}$/);
      expect.soft(outcome.error, label).toEqual({ kind: kindOf(reason), reason, message, retryAfterMs });
      expect(provider.requests, label).toHaveLength(index + 1);
      expect(journal.at(-1).diagnostics.detail.length).toBeLessThanOrEqual(4000);
      expect(inspect(journal, { depth: null })).not.toContain(KEY);
      seen.push(outcome);
    }
    await rt.close();
    expect(JSON.stringify(provider.requests[0].headers)).toContain(KEY);
    expect(JSON.stringify(seen)).not.toMatch(new RegExp(`${KEY}|raw-body`));
    const stored = (await readdir(store)).map((file) => readFileSync(join(store, file), "latin1")).join("");
    expect([stored.includes("raw-body for [redacted]"), stored.includes(KEY)]).toEqual([true, false]);
    expect([pay.calls, ...logs.map((log) => log.mock.calls)].flat()).toEqual([]);
  }, 60_000);
});

it("classifies a LanguageModel's failures alike, and hides a key that it was never told", async () => {
  const apiKey = "sk-proj-abc";
  const provider = await startProvider(json(429, oa("insufficient_quota", null, `Key ${apiKey}.`)));
  const rt = await startRuntime({ models: { main: createOpenAI({ baseURL: provider.baseURL, apiKey }).chat("m-2") } });
  const outcome = await rt.runOutcome(agent({ prompt: "Go." }));
  expect(outcome).toMatchObject({ error: { reason: "billing" }, model: "main", revision: "m-2" });
  const { detail } = (await readJournal(rt.host.database, missionKey(outcome.mission))).at(-1).diagnostics;
  expect([detail.includes("Key [redacted]"), detail.includes(apiKey), provider.requests.length]).toEqual([
    true,
    false,
    1,
  ]);
});
