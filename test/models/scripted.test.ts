import { expect, it } from "vitest";
import { agent, ModelFailure, scriptedModel, withRetry } from "../../src/index.ts";
import { startRuntime } from "../support/runtime.ts";

const agents = { adder: agent({ prompt: "Add {{n}}." }) };
const start = (main) => startRuntime({ store: ":memory:", agents, models: { main } });

it("gives its replies in order, and keeps each request as it was sent", async () => {
  const model = scriptedModel("(def m (inc data/n))", ({ messages }) => `(return [m ${messages.length}])`);
  expect(await (await start(model)).run("adder", { n: 1 })).toEqual([2, 3]);
  expect(model.requests.map(({ messages }) => messages.length)).toEqual([1, 3]);
});

it("fails as a provider does", async () => {
  const rt = await start(scriptedModel(new ModelFailure("rate-limited", { retryAfterMs: 1 }), "(return 1)"));
  const { error } = await rt.runOutcome("adder", { n: 1 });
  expect(error).toMatchObject({ kind: "transient", reason: "rate-limited", retryAfterMs: 1 });
  expect(await rt.run("adder", { n: 1 })).toBe(1);
});

it("says that it has run out, and what went wrong before, and is not tried again", async () => {
  const model = scriptedModel("(return (frobnicate 1))");
  const rt = await start(model);
  const { error } = await withRetry((attempt) => rt.runOutcome("adder", { n: 1 }, attempt));
  expect(error.message).toMatch(/^The scripted model has no reply 2: it was given 1\..*frobnicate/s);
  expect(model.requests).toHaveLength(2);
});

it("refuses a reply of another kind", () => {
  expect(() => scriptedModel("(return 1)", ["(return 2)"])).toThrow("Reply 2 of a scripted model must be");
});
