import { expect, it } from "vitest";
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
