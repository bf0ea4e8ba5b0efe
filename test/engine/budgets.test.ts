import { expect, it } from "vitest";
import { Budget } from "../../src/engine/budget.ts";
import { DEFAULT_LIMITS } from "../../src/engine/limits.ts";
import { agent, estimatePrelude } from "../../src/index.ts";
import { Journal } from "../../src/ledger/journal.ts";
import { json, startProvider, WIRES } from "../models/loopback.ts";
import { counted, scripted, startRuntime } from "../support/runtime.ts";

const agents = { writer: agent({ signature: "(n :int) -> :string", prompt: "Write about {{n}}.", mode: "text" }) };
const FAN_OUT = "(count (pmap #(tool/writer {:n %}) (range 100)))";

/** A model that always writes as much as it is allowed. */
function talkative() {
  const seen = { inFlight: 0, most: 0, calls: 0 };
  const model = async ({ maxOutputTokens = 10 }) => {
    seen.calls++;
    seen.most = Math.max(seen.most, ++seen.inFlight);
    await new Promise(setImmediate);
    seen.inFlight--;
    return "word".repeat(maxOutputTokens);
  };
  return [model, seen];
}

it.each([
  [{ tokens: 50_000 }, "token-budget", ({ inputTokens, outputTokens }) => inputTokens + outputTokens],
  [{ cost: 0.5 }, "cost-budget", ({ cost }) => cost],
  [{ modelCalls: 7 }, "call-budget", ({ modelCalls }) => modelCalls],
])("does not overshoot %j by fan-out, and still runs calls side by side", async (limits, reason, spent) => {
  const [model, seen] = talkative();
  const rt = await startRuntime({ agents, models: { main: { model, price: { input: 3, output: 15 } } } });
  const { error, usage } = await rt.eval(FAN_OUT, { limits });
  const [limit] = Object.values(limits);
  expect(error).toMatchObject({ kind: "global-exhausted", reason });
  expect(spent(usage)).toBeLessThanOrEqual(limit);
  expect(spent(usage)).toBeGreaterThan(0.99 * limit);
  expect([seen.most > 1, seen.calls <= 7]).toEqual([true, true]);
});

it("finishes work that fits, though its worst case would not", async () => {
  const rt = await startRuntime({ agents, models: { main: () => "Short." } });
  expect(await rt.eval(FAN_OUT, { limits: { tokens: 2500 } })).toMatchObject({ value: 100 });
});

it("tells the provider what is left, and refuses a cost limit that it cannot keep", async () => {
  const provider = await startProvider(json(200, WIRES.openai.reply("Hi")));
  const rt = await startRuntime({ agents, models: { main: { model: "ollama:m", baseURL: provider.baseURL } } });
  await rt.run("writer", { n: 1 }, { limits: { tokens: 500 } });
  expect(provider.requests[0].body.max_tokens).toSatisfy((most) => most > 400 && most < 500);
  const { error } = await rt.runOutcome("writer", { n: 1 }, { limits: { cost: 1 } });
  expect([error.kind, error.message, provider.requests.length]).toEqual([
    "invalid-alias",
    expect.stringMatching(/needs a price/),
    1,
  ]);
});

it.each([
  [{ limits: { modelCalls: 2 } }, {}, "call-budget"],
  [{}, { maxCalls: 2 }, "alias-budget"],
])("counts what a resumed mission had spent under %j %j", async (options, settings, reason) => {
  const pay = counted({ run: () => Promise.reject(new Error("lost")) });
  const model = scripted("1", "(tool/pay {})", "(return 1)");
  const rt = await startRuntime({ tools: { pay }, models: { main: { model, ...settings } } });
  const run = () => rt.runOutcome(agent({ prompt: "Pay.", tools: ["pay"] }), {}, { mission: "m", ...options });
  await rt.ledger.resolve((await run()).rows[0].id, { done: {} });
  expect(await run()).toMatchObject({ error: { reason }, usage: { modelCalls: 2 } });
  expect(model.requests).toHaveLength(2);
});

it("counts the wall time that the journal has, of this attempt only", () => {
  const attempt = (number) => ({ type: "attempt", number, seed: "", at: 0 });
  const turn = (elapsedMs) => ({ type: "turn", address: "1", asked: "", at: 0, elapsedMs });
  const journal = new Journal([attempt(1), turn(9_000_000), attempt(2), turn(6_000_000)]);
  const left = new Budget({ ...DEFAULT_LIMITS, wallMs: 10_000_000 }, journal).remaining({ turnsLeft: 1, depth: 0 });
  expect(Math.round(left["wall-ms"] / 1e6)).toBe(4);
});

it("lets one program take its cheap branch under a small budget and its full one under a large or none", async () => {
  const look = counted({ effect: "read", run: () => 1 });
  const rt = await startRuntime({ tools: { look } });
  const program = `(let [{:keys [tool-calls cost tokens wall-ms]} (budget/remaining)]
    (if (and (>= tool-calls 50) (> cost 0.5) (> (:remaining tokens) 1000) (> wall-ms 1000))
      [:full (count (pmap #(tool/look {:n %}) (range 50)))]
      [:cheap (tool/look {:n 0})]))`;
  const under = async (limits) => (await rt.eval(program, { limits })).value;
  for (const limits of [{ toolCalls: 10 }, { cost: 0.1 }, { tokens: 10 }])
    expect(await under(limits)).toEqual(["cheap", 1]);
  for (const limits of [{ toolCalls: 50, cost: 1 }, {}]) expect(await under(limits)).toEqual(["full", 50]);
});

it("gives a plan's program the budget that it saw when the plan was made", async () => {
  const pay = counted();
  const rt = await startRuntime({ tools: { pay } });
  const options = { dryRun: true, limits: { wallMs: 600_000 } };
  const { plan } = await rt.eval("(tool/pay (select-keys (budget/remaining) [:wall-ms :tool-calls]))", options);
  expect((await rt.plans.apply(plan.id, { by: "test" })).status).toBe("returned");
  expect(pay.calls).toEqual([plan.writes[0].args]);
});

it("counts the calls of losing candidates against an alias's maxCalls", async () => {
  const model = scripted("(tool/pay {})", "(tool/pay {})", "(tool/pay {})", "(return 1)");
  const rt = await startRuntime({ tools: { pay: counted() }, models: { main: { model, maxCalls: 4 } } });
  const outcome = await rt.runOutcome(agent({ prompt: "Pay.", tools: ["pay"] }), {}, { candidates: 3 });
  expect([outcome.usage.modelCalls, model.requests.length]).toEqual([4, 4]);
});

it("totals exactly when it can, and otherwise scales up a sample and gives its margin", async () => {
  const look = counted({ effect: "read", run: ({ n }) => n });
  const rt = await startRuntime({ tools: { look }, preludes: [estimatePrelude] });
  const total = (toolCalls) =>
    rt.eval("(estimate/total {:tool-calls 1} #(tool/look {:n %}) (range 100))", { limits: { toolCalls } });
  expect((await total(200)).value).toEqual({ value: 4950, exact: true, sampled: 100, of: 100, margin: 0 });
  look.calls.length = 0;
  const { value } = await total(50);
  const seen = look.calls.map(({ n }) => n);
  const mean = seen.reduce((sum, n) => sum + n) / 40;
  const variance = seen.reduce((sum, n) => sum + (n - mean) ** 2, 0) / 39;
  const margin = expect.closeTo(196 * Math.sqrt((variance / 40) * 0.6));
  expect(value).toEqual({ value: expect.closeTo(100 * mean), exact: false, sampled: 40, of: 100, margin });
  expect(new Set(seen).size).toBe(40);
  expect((await total(1)).error.message).toMatch(/even one item/);
});
