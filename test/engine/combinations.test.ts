import { describe, expect, it } from "vitest";
import { Redactor } from "../../src/data/redactor.ts";
import { agent, Declined, ModelFailure, withRetry } from "../../src/index.ts";
import { redactedOutcome } from "../../src/interfaces/cli/redacted.ts";
import { counted, scripted, startRuntime } from "../support/runtime.ts";

const ops = { by: "ops" };
const PAY = "(tool/pay {:cents 5})";
const clerk = agent({ signature: "() -> :any", prompt: "Settle it.", tools: ["*"] });

async function bank({ model = scripted("(return 1)"), ...spec } = {}) {
  const [pay, balance] = [counted(spec), counted({ effect: "read" })];
  const rt = await startRuntime({ tools: { pay, balance }, agents: { clerk }, models: { main: model } });
  return { rt, pay, balance };
}

describe.each([
  ["a session", (rt, standing) => (program, options) => rt.session(standing).eval(program, options)],
  ["a chat", (rt, standing) => (program, options) => rt.chat("clerk", {}, standing).send(program, options)],
])("%s", (_, open) => {
  const model = ({ messages }) => `(return (do ${messages[0].content.split("The user says: ")[1]}))`;

  it("stays dry for a run that leaves dryRun undefined", async () => {
    const { rt, pay } = await bank({ model });
    expect((await open(rt, { dryRun: true })(PAY, { dryRun: undefined })).status).toBe("planned");
    expect(pay.calls).toEqual([]);
  });

  it("keeps the limits that a run does not set", async () => {
    const { rt, balance } = await bank({ model });
    const run = open(rt, { limits: { toolCalls: 1 } });
    const { error } = await run("(tool/balance) (tool/balance)", { limits: { cpuMs: 9000, toolCalls: undefined } });
    expect([error.reason, balance.calls.length]).toEqual(["tool-call-limit", 1]);
  });

  it("lets no run change its tenant or name its mission", async () => {
    const { rt } = await bank({ model });
    await expect(open(rt, { tenant: "a" })(PAY, { tenant: "b" })).rejects.toThrow(/no option tenant/);
    await expect(open(rt, {})(PAY, { mission: "m" })).rejects.toThrow(/no option mission/);
    expect(() => open(rt, { mission: "m" })(PAY)).toThrow(/no option mission/);
  });
});

describe("a plan", () => {
  it.each([false, true])("is not applied by a dry run of its mission (dry from the start: %s)", async (dryRun) => {
    const { rt, pay } = await bank({ approval: true });
    const { plan } = await rt.eval(PAY, { mission: "m", dryRun });
    await rt.plans.approve(plan.id, ops);
    expect((await rt.eval(PAY, { mission: "m", dryRun: true })).status).toBe("planned");
    expect(pay.calls).toEqual([]);
    expect((await rt.plans.apply(plan.id, ops)).status).toBe("returned");
    expect(pay.calls).toEqual([{ cents: 5 }]);
  });

  it.each([
    ["the list of writes", "(:result (first (mission/writes)))"],
    ["a repeated write's error", `(try ${PAY} (catch Exception e (:result (ex-data e))))`],
  ])("makes up no result for a held write in %s", async (_, result) => {
    const { rt } = await bank();
    const first = await rt.eval(`${PAY} (tool/pay {:after (name (:receipt ${result}))})`, { dryRun: true });
    expect(first.plan).toMatchObject({ writes: [{ args: { cents: 5 } }], complete: false });
    expect((await rt.plans.apply(first.plan.id, ops)).plan.writes[0].args).toEqual({ after: "r1" });
  });

  it("knows which reads follow a write that a retried agent holds", async () => {
    let paid = 0;
    const tools = { pay: counted({ run: () => ++paid }), balance: counted({ effect: "read", run: () => paid }) };
    const rt = await startRuntime({ tools, agents: { clerk }, models: { main: scripted(`${PAY} (return 1)`) } });
    const program = "(agent.retry/run :clerk) (tool/balance {:n 1}) (tool/pay {:cents 6}) (tool/balance)";
    const { plan } = await rt.eval(program, { dryRun: true });
    expect(plan.readsAfterWrite).toMatchObject([{ tool: "balance", args: { n: 1 } }]);
    expect((await rt.plans.apply(plan.id, ops)).value).toBe(2);
  });

  it("is listed by its mission's name, whichever tenant has it", async () => {
    const { rt } = await bank();
    for (const tenant of [undefined, "a"]) await rt.eval(PAY, { mission: "m", tenant, dryRun: true });
    const tenantsOf = async (filter) => (await rt.plans.list(filter)).map(({ tenant }) => tenant);
    expect(await tenantsOf({ mission: "m" })).toEqual([undefined, "a"]);
    expect(await tenantsOf({ mission: "m", tenant: "a" })).toEqual(["a"]);
  });
});

describe("a vote on a mission that failed after a write", () => {
  async function voteAfterFailure(...programs) {
    let script = [`${PAY} (fail "lost")`];
    const { rt, pay } = await bank({ model: ({ messages }) => script[(messages.length - 1) / 2] });
    await rt.runOutcome("clerk", {}, { mission: "m" });
    script = programs;
    const { value } = await rt.runOutcome("clerk", {}, { mission: "m", candidates: 3 });
    return { value, sent: pay.calls.filter(({ cents }) => cents === 5).length };
  }

  it("replays the write to each turn that follows a failed one", async () => {
    expect(await voteAfterFailure(`${PAY} (/ 1 0)`, `(return ${PAY})`)).toEqual({ value: { receipt: "r1" }, sent: 1 });
  });

  it("does not pass off the old result as a second write's", async () => {
    const again = `(return (try ${PAY} (catch Exception e (:reason (ex-data e)))))`;
    expect(await voteAfterFailure(`${PAY} (tool/pay {:cents 6})`, again)).toEqual({ value: "repeated-write", sent: 1 });
  });
});

it.each([
  ["in-doubt", Error],
  ["subject-failure", Declined],
])("does not print a secret argument that a tool's error quotes, when the outcome is %s", async (status, Failure) => {
  const run = ({ card }) => Promise.reject(new Failure(`No such card: ${card}`));
  const { rt } = await bank({ secret: ["card"], run });
  const outcome = await rt.eval("(tool/pay {:card data/card})", { data: { card: "4242-4242" } });
  expect(outcome.status).toBe(status);
  const printed = JSON.stringify(redactedOutcome(outcome, new Redactor(["card"])));
  expect(printed).toContain("No such card: [redacted]");
  expect(printed).not.toContain("4242-4242");
});

describe("the attempts of withRetry", () => {
  const outage = () => {
    throw new ModelFailure("overloaded");
  };
  const retried = (rt, limits) =>
    withRetry((attempt) => rt.runOutcome("clerk", {}, { ...attempt, limits }), {
      mission: "m",
      attempts: 9,
      baseDelayMs: 0,
    });

  it("share one budget of model calls, which a later run has afresh", async () => {
    const model = scripted(outage);
    const { rt } = await bank({ model });
    const { error, usage } = await retried(rt, { modelCalls: 3 });
    expect([error.reason, usage.modelCalls, model.requests.length]).toEqual(["call-budget", 3, 3]);
    await retried(rt, { modelCalls: 3 });
    expect(model.requests).toHaveLength(6);
  });

  it("share one budget of tool calls", async () => {
    const model = ({ messages }) => (messages.length === 1 ? "(tool/balance)" : outage());
    const { rt, balance } = await bank({ model });
    expect((await retried(rt, { toolCalls: 2 })).error.reason).toBe("tool-call-limit");
    expect(balance.calls).toHaveLength(2);
  });
});
