import { describe, expect, it } from "vitest";
import { agent, MissionError, ModelFailure } from "../../src/index.ts";
import { json, startProvider } from "../models/loopback.ts";
import { counted, onEachStore, scripted, startRuntime } from "../support/runtime.ts";

const agents = { clerk: agent({ prompt: "Pay.", tools: ["pay"] }) };
const PAY = '(tool/pay {:order "A"})';
const down = (reason) => () => Promise.reject(new ModelFailure(reason));

describe.each([
  ["an explicit alias", "other", '{:model "other"}', { model: "other" }],
  ["the default alias", "main", "{}", {}],
])("with %s", (_, model, inLisp, options) => {
  async function start() {
    const provider = await startProvider(json(429, { error: { message: "Slow down." } }, { "retry-after": "2" }));
    const alias = (id) => ({ model: `openai:${id}`, baseURL: provider.baseURL, apiKey: "key-1" });
    const models = { main: alias("main-1"), other: alias("other-1") };
    return startRuntime({ agents, tools: { pay: counted() }, models, defaultModel: "main" });
  }
  const error = {
    kind: "transient",
    reason: "rate-limited",
    retryAfterMs: 2000,
    message: expect.stringMatching(/429/),
  };
  const failure = { status: "provider-failure", error, model, revision: `${model}-1` };

  it("gives a provider's failure as a value from run-outcome alone", async () => {
    const rt = await start();
    expect(await rt.runOutcome("clerk", {}, options)).toMatchObject(failure);
    expect((await rt.eval(`(agent.core/run-outcome :clerk {} ${inLisp})`)).value).toMatchObject(failure);
    const matched = `(let [o (agent.core/run-outcome :clerk {} ${inLisp})] (= [:provider-failure :transient] [(:status o) (:kind (:error o))]))`;
    expect((await rt.eval(matched)).value).toBe(true);
  });

  it("fails fast from every other entry, past any catch", async () => {
    const rt = await start();
    for (const entry of ["agent.core/run-value", "agent.core/run-result-value", "agent.main/run"])
      expect(await rt.eval(`(try (${entry} :clerk {} ${inLisp}) (catch Exception e 0))`), entry).toMatchObject(failure);
    expect(await rt.eval("(try (tool/clerk {}) (catch Exception e 0))", options)).toMatchObject(failure);
    const thrown = await rt.run("clerk", {}, options).catch((caught) => caught);
    expect(thrown).toBeInstanceOf(MissionError);
    expect(thrown.outcome).toMatchObject(failure);
  });

  it("tells the kinds apart, and leaves a subject's failure as it is", async () => {
    const failing = { model: scripted('(fail "no")'), maxCalls: 1 };
    const rt = await startRuntime({
      agents,
      tools: { pay: counted() },
      models: { main: failing, other: failing },
      defaultModel: "main",
    });
    const twice = `(mapv (fn [_] (agent.core/run-outcome :clerk {} ${inLisp})) [1 2])`;
    expect((await rt.eval(twice)).value).toMatchObject([
      { status: "subject-failure", error: { message: expect.stringMatching(/no/) } },
      { status: "provider-failure", model, error: { kind: "alias-exhausted", reason: "alias-budget" } },
    ]);
    const [, second] = (await rt.eval(twice, { limits: { modelCalls: 1 } })).value;
    expect(second).toMatchObject({ model, error: { kind: "global-exhausted", reason: "call-budget" } });
  });
});

it("makes no attempt for an alias that is not valid", async () => {
  const main = scripted("(return 1)");
  const rt = await startRuntime({ agents, tools: { pay: counted() }, models: { main, other: main } });
  const program =
    '(mapv #(:error (agent.core/run-outcome :clerk {} %)) [{:model "mian"} {:model "a b"} {:model "ollama:m"} {}])';
  const { value, usage } = await rt.eval(program);
  expect(value.map(({ kind, reason }) => `${kind} ${reason}`)).toEqual(
    ["unknown-alias", "malformed-alias", "unknown-alias", "alias-required"].map((reason) => `invalid-alias ${reason}`),
  );
  expect([usage.modelCalls, main.requests.length]).toEqual([0, 0]);
});

const RETRY = "(:value (agent.retry/run :clerk {} {:models [:main :backup] :attempts 2 :base-delay-ms 1}))";
const BY_HAND = `(let [o (agent.core/run-outcome :clerk {} {:model :main})]
  (if (= :provider-failure (:status o)) (agent.core/run-value :clerk {} {:model :backup}) (:value o)))`;

onEachStore("failover in Lisp", (newStore) => {
  it.each([
    ["by hand", BY_HAND, 2],
    ["by the library", RETRY, 3],
  ])("%s, after a write, makes the write once", async (_, program, asked) => {
    const [pay, main, backup] = [counted(), scripted(PAY, down("overloaded")), scripted(`(return ${PAY})`)];
    const rt = await startRuntime({ agents, tools: { pay }, models: { main, backup }, store: await newStore() });
    expect(await rt.run(agent({ program, tools: ["clerk", "pay"] }))).toEqual({ receipt: "r1" });
    expect([pay.calls.length, main.requests.length, backup.requests.length]).toEqual([1, asked, 1]);
  });
});

describe("a failure that a program has acted on", () => {
  const recovers = () => scripted(down("billing"), '(return (tool/pay {:order "B"}))');

  it("is not asked again on a resume", async () => {
    const [pay, main] = [counted({ run: () => Promise.reject(new Error("lost")) }), recovers()];
    const rt = await startRuntime({ agents, tools: { pay }, models: { main, backup: scripted(`(return ${PAY})`) } });
    await rt.ledger.resolve((await rt.eval(RETRY, { mission: "m" })).rows[0].id, { done: "paid" });
    expect([(await rt.eval(RETRY, { mission: "m" })).value, main.requests.length, pay.calls.length]).toEqual([
      "paid",
      1,
      1,
    ]);
  });

  it("is not asked again when its plan is applied", async () => {
    const [pay, main] = [counted(), recovers()];
    const rt = await startRuntime({ agents, tools: { pay }, models: { main, backup: scripted(`${PAY} (return 1)`) } });
    const { plan } = await rt.eval(RETRY, { dryRun: true });
    expect((await rt.plans.apply(plan.id, { by: "test" })).value).toBe(1);
    expect([main.requests.length, pay.calls]).toEqual([1, [{ order: "A" }]]);
  });
});

it("refuses a bad retry policy in a way that a program can catch", async () => {
  const rt = await startRuntime({ agents, tools: { pay: counted() } });
  const { value } = await rt.eval("(try (agent.retry/run :clerk {} {:atempts 2}) (catch Exception e (ex-message e)))");
  expect(value).toMatch(/no option atempts/);
});
