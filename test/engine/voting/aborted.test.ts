import { expect, it } from "vitest";
import { bytesOf } from "../../../src/models/model.ts";
import { hang, panel } from "./support.ts";

const price = { input: 1e6, output: 0 };
const tokensOf = (request) => Math.ceil(bytesOf(request) / 4);

async function withStraggler(settings) {
  const sent = [];
  const model = (request) => {
    sent.push(request);
    return hang(request);
  };
  const models = { slow: { model, price, ...settings } };
  return { sent, ...(await panel(["(return 1)", "(return 1)"], { models })) };
}

it("charges an aborted candidate for its prompt, and stores that with the mission", async () => {
  const { rt, vote, sent } = await withStraggler();
  const { usage } = await vote({ models: ["m0", "m1", "slow"] }, { mission: "v" });
  expect(usage).toMatchObject({ modelCalls: 3, inputTokens: 3 * tokensOf(sent[0]), cost: tokensOf(sent[0]) });
  expect((await rt.missions.get("v")).usage).toEqual(usage);
});

it("charges nothing for a request that was still waiting for its turn", async () => {
  const { vote, sent } = await withStraggler({ concurrency: 1 });
  const { usage } = await vote({ models: ["m0", "m1", "slow", "slow"], quorum: 2 });
  expect([sent.length, usage.cost]).toEqual([1, tokensOf(sent[0])]);
});

it("charges a request that timed out for its prompt", async () => {
  const { rt, sent } = await withStraggler({ timeoutMs: 1 });
  const { error, usage } = await rt.runOutcome("clerk", {}, { model: "slow" });
  expect([error.reason, usage.cost]).toEqual(["timeout", tokensOf(sent[0])]);
});
