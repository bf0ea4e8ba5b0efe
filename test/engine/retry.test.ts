import { expect, it, vi } from "vitest";
import { agent, ModelFailure, withRetry } from "../../src/index.ts";
import { providerError } from "../../src/models/failure.ts";
import { counted, onEachStore, scripted, startRuntime } from "../support/runtime.ts";

const PAY = '(tool/pay {:order "A"})';

/** Each alias fails for its reason for ever. One with none returns. */
async function tried(reasons, options = {}) {
  const [attempts, delays] = [[], []];
  const run = async ({ model, mission }) => {
    attempts.push({ model, mission });
    const [reason, retryAfterMs] = [reasons[model]].flat();
    return reason
      ? { status: "provider-failure", model, error: providerError(reason, "", retryAfterMs) }
      : { status: "returned" };
  };
  const onRetry = ({ delayMs }) => delays.push(delayMs);
  const { status } = await withRetry(run, { models: ["a", "b"], baseDelayMs: 0, onRetry, ...options });
  expect(new Set(attempts.map(({ mission }) => mission)).size).toBe(1);
  return { order: attempts.map(({ model }) => model).join(""), status, delays };
}

it.each([
  [{ a: "overloaded" }, "aaab"],
  [{ a: "overloaded", b: "timeout" }, "aaabbb"],
  [{ a: ["rate-limited", 3_600_000] }, "ab"],
  [{ a: "billing" }, "ab"],
  [{ a: "context-overflow" }, "ab"],
  [{ a: "content-refusal" }, "a"],
  [{ a: "unknown-alias" }, "a"],
  [{ a: "token-budget" }, "a"],
])("after %j tries %s", async (reasons, order) => {
  expect((await tried(reasons)).order).toBe(order);
});

it("waits at least as long as the provider asks, with a doubling and jittered backoff on top", async () => {
  const { delays } = await tried({ a: ["rate-limited", 30] }, { baseDelayMs: 10, attempts: 4 });
  for (const [index, most] of [10, 20, 40].entries()) {
    expect(delays[index]).toBeGreaterThanOrEqual(30 + most / 2);
    expect(delays[index]).toBeLessThanOrEqual(30 + most);
  }
});

it("stops waiting when it is aborted, and refuses a bad policy before it runs anything", async () => {
  const controller = new AbortController();
  const options = { signal: controller.signal, onRetry: () => controller.abort() };
  expect(await tried({ a: ["rate-limited", 59_000] }, options)).toMatchObject({
    order: "a",
    status: "provider-failure",
  });
  await expect(tried({}, { attempt: 2 })).rejects.toThrow(/no option attempt/);
  await expect(tried({}, { failoverOn: ["biling"] })).rejects.toThrow(/failoverOn/);
});

onEachStore("failover from TypeScript", (newStore) => {
  it("restarts the loop on the next alias, and the write happens once", async () => {
    const [pay, backup] = [counted(), scripted(`(return ${PAY})`)];
    const main = scripted(PAY, () => Promise.reject(new ModelFailure("billing")));
    const rt = await startRuntime({ tools: { pay }, models: { main, backup }, store: await newStore() });
    const clerk = agent({ prompt: "Pay.", tools: ["pay"] });
    const outcome = await withRetry((attempt) => rt.runOutcome(clerk, {}, attempt), { models: ["main", "backup"] });
    expect([outcome.value, pay.calls.length]).toEqual([{ receipt: "r1" }, 1]);
    expect(backup.requests[0].messages).toEqual([
      { role: "user", content: expect.stringMatching(/already been made/) },
    ]);
  });
});

async function payer(program = `${PAY} (llm-query {:prompt "Write a receipt."})`, tools = {}) {
  const pay = counted();
  const models = { main: () => Promise.reject(new ModelFailure("overloaded")), backup: () => "Thanks." };
  const agents = { payer: agent({ tools: ["pay", ...Object.keys(tools)], program }) };
  return { pay, rt: await startRuntime({ tools: { pay, ...tools }, agents, models }) };
}

const FAILOVER = { models: ["main", "backup"], baseDelayMs: 0 };

it.each(["run", "runOutcome"])("refuses an attempt of %s under another id, before a second can pay", async (way) => {
  const { rt, pay } = await payer();
  const error = await withRetry(({ model }) => rt[way]("payer", {}, { model }), FAILOVER).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(TypeError);
  expect(error.message).toMatch(/Pass the whole attempt on/);
  expect([pay.calls.length, error.outcome.effects.length]).toEqual([1, 1]);
});

it("retries rt.run, and throws its last error when nothing is left to try", async () => {
  const { rt, pay } = await payer();
  const run = (attempt) => rt.run("payer", {}, attempt);
  expect([await withRetry(run, FAILOVER), pay.calls.length]).toEqual(["Thanks.", 1]);
  await expect(withRetry(run, { models: ["main"], baseDelayMs: 0 })).rejects.toMatchObject({
    name: "MissionError",
    outcome: { status: "provider-failure", usage: { modelCalls: 3 } },
  });
  expect(pay.calls.length).toBe(2);
});

it.each([
  null,
  { status: "provider-failure" },
  { status: "provider-failure", error: { kind: "transient", reason: "timeout" }, mission: "m", usage: {}, effects: [] },
])("gives %j from rt.run as the value that it is", async (value) => {
  const { rt } = await payer("(tool/look)", { look: counted({ effect: "read", run: () => value }) });
  const run = vi.fn((attempt) => rt.run("payer", {}, attempt));
  expect([await withRetry(run, FAILOVER), run.mock.calls.length]).toEqual([value, 1]);
});

it("does not retry what the callback itself throws", async () => {
  const run = vi.fn(() => Promise.reject(null));
  await expect(withRetry(run, FAILOVER)).rejects.toBeNull();
  expect(run).toHaveBeenCalledTimes(1);
});
