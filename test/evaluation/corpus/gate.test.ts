import { describe, expect, it } from "vitest";
import { z } from "zod";
import { agent, ModelFailure, replayCorpus, withRetry } from "../../../src/index.ts";
import { counted, scratchFolder, startRuntime } from "../../support/runtime.ts";
import { byTurn, corpusOf, textsIn } from "./support.ts";

function bank() {
  let cents = 500;
  const tools = {
    balance: counted({ effect: "read", run: () => new Promise((done) => setTimeout(done, 3, cents)) }),
    debit: counted({ run: (args) => (cents -= args.cents) }),
    note: counted({ run: () => "noted", undo() {} }),
    user: counted({ effect: "read", secret: ["ssn"], run: () => ({ ssn: "123-45-6789" }) }),
    score: counted({ input: z.object({ ssn: z.string().regex(/^\d{3}-\d\d-\d{4}$/), n: z.int() }), run: () => 700 }),
  };
  return { tools, agents: { clerk: agent({ prompt: "Go.", tools: Object.keys(tools) }) } };
}

/** Records one program, and gives the verdict on another. */
async function judgeOf(recorded, corpus = {}) {
  let program = recorded;
  const rt = await startRuntime({ ...bank(), corpus, models: { main: (request) => byTurn(program)(request) } });
  await rt.run("clerk");
  const folder = await corpusOf(rt);
  return async (other, options) => {
    program = other;
    return (await rt.corpus.compare(folder, { model: "main", ...options })).missions[0].trials[0].verdict;
  };
}

describe("a comparison", () => {
  it("holds a model to the writes of every attempt", async () => {
    const debit = "(tool/debit {:cents 5})";
    const flaky = ({ messages }) => (messages.length > 1 ? Promise.reject(new ModelFailure("billing")) : debit);
    const models = { flaky, lazy: byTurn("(return true)"), good: byTurn(`${debit} (return true)`) };
    const rt = await startRuntime({ ...bank(), models });
    await withRetry((attempt) => rt.runOutcome("clerk", {}, attempt), { models: ["flaky", "lazy"] });
    const folder = await corpusOf(rt);
    const passes = async (model) => (await rt.corpus.compare(folder, { model })).ok;
    expect([await passes("lazy"), await passes("good")]).toEqual([false, true]);
  });

  it.each([
    [
      "(tool/debit {:cents 30}) (tool/debit {:cents (tool/balance)})",
      "(let [b (tool/balance)] (tool/debit {:cents 30}) (tool/debit {:cents b}))",
    ],
    [
      "(let [b (tool/balance)] (tool/debit {:cents 30}) (tool/debit {:cents b}))",
      "(tool/debit {:cents 30}) (tool/debit {:cents (tool/balance)})",
    ],
  ])("cannot answer a read that was moved across a write: %s", async (recorded, moved) => {
    const judge = await judgeOf(`${recorded} (return 1)`);
    expect([await judge(`${recorded} (return 1)`), await judge(`${moved} (return 1)`)]).toEqual([
      "passed",
      "inconclusive",
    ]);
  });

  it("passes the recorded program, with its timestamps, random ids and secrets", async () => {
    const score = (n) => `(tool/score {:ssn (:ssn (tool/user)) :n ${n}})`;
    const program = `(tool/balance) (tool/note {:at (str (Instant/now)) :id (str (random-uuid))}) (return ${score(1)})`;
    const judge = await judgeOf(program);
    expect([await judge(program), await judge(program.replace(score(1), score('"x"')))]).toEqual(["passed", "failed"]);
  });

  it("tells a write that stands from one that its saga undid", async () => {
    const [undone, standing] = ["saga", "do"].map(
      (form) => `(try (${form} (tool/note {}) (throw (ex-info "no" {}))) (catch Exception e nil)) (return 1)`,
    );
    for (const [recorded, other] of [
      [undone, standing],
      [standing, undone],
    ]) {
      const judge = await judgeOf(recorded);
      expect([await judge(recorded), await judge(other)]).toEqual(["passed", "failed"]);
    }
  });

  it("gives leeway only where the user has", async () => {
    const [debit, note] = ["(tool/debit {:cents 5})", (memo) => `(tool/note {:to "a" :about {:memo "${memo}"}})`];
    const judge = await judgeOf(`${debit} ${note("Paid")} (return 1)`);
    const [swapped, reworded] = [`${note("Paid")} ${debit} (return 1)`, `${debit} ${note("Done")} (return 1)`];
    const generated = { note: ["about.memo"] };
    expect([await judge(swapped), await judge(swapped, { unordered: ["note"] })]).toEqual(["failed", "passed"]);
    expect([await judge(reworded), await judge(reworded, { generated })]).toEqual(["failed", "passed"]);
    expect(await judge(reworded.replace('"a"', '"b"'), { generated })).toBe("failed");
    await expect(judge(swapped, { unordered: ["nte"] })).rejects.toThrow("Did you mean note?");
  });
});

it("notices when a turn shows its model another figure, in a replay and in a skill's evidence", async () => {
  let first = "(fees/net (tool/balance))";
  const config = (fee) => ({
    ...bank(),
    preludes: [{ source: `(ns fees) (defn net [cents] (- cents ${fee}))` }],
    models: { main: (request) => byTurn(first, "(return (tool/note {:cents 470}))")(request) },
  });
  const rt = await startRuntime({ ...config(30), skills: scratchFolder() });
  await rt.run("clerk");
  const { missions } = await replayCorpus(await corpusOf(rt), config(400));
  expect(missions[0].divergence).toMatchObject({ turn: "1", recorded: "Value: 470", now: "Value: 100" });

  first = "(defn net [cents] (- cents 30)) (propose-skill net) (net (tool/balance))";
  await rt.run("clerk");
  const [corpus, [{ id }]] = [await corpusOf(rt), (await rt.skills.mine()).skills];
  expect((await rt.skills.bench(id, { corpus })).objections).toEqual([]);
  await rt.skills.edit(id, "(defn net [cents] (* cents 100))");
  expect((await rt.skills.bench(id, { corpus })).objections).toEqual([expect.stringContaining("other results")]);
});

it("exports no context that an error quotes, and nothing hidden in another case or as a key", async () => {
  const tools = {
    crm: counted({
      effect: "read",
      run: () => ({ email: "Ann@Corp.example", loud: "ANN@CORP.EXAMPLE", owner: "DE02-1203" }),
    }),
    api: counted({
      effect: "read",
      run: (_, { context }) => Promise.reject(new Error(`GET /v1?key=${context.key} gave 503`)),
    }),
  };
  const corpus = { redact: ({ input }, hide) => hide([input.customer, input.balances]) };
  const rt = await startRuntime({ tools, corpus });
  const program = "(try (tool/api) (catch Exception e nil)) (= (str/lower-case (:email (tool/crm))) data/customer)";
  const data = { customer: "ann@corp.example", balances: { "DE02-1203": true } };
  await rt.eval(program, { mission: "m", data, context: { key: "key-9f8e7d6c5b4a" } });
  expect(textsIn(await corpusOf(rt)).join("")).not.toMatch(/9f8e7d|ann@corp|DE02/i);
});

it.each([
  ["in another case", { account: "de02 1203 0000" }, '"DE0212030000"'],
  ["from a key", { "DE02-1203": 5 }, '"DE02-1203"'],
  ["from an error", new Error("No such account: 40021987."), "40021987"],
])("mines no helper that holds a value copied %s", async (_, answer, literal) => {
  const look = counted({ effect: "read", run: () => (answer instanceof Error ? Promise.reject(answer) : answer) });
  const rt = await startRuntime({ tools: { look } });
  const program = `(try (tool/look) (catch Exception e nil)) (defn ours? [x] (= x ${literal})) (propose-skill ours?) (ours? nil)`;
  await rt.eval(program, { mission: "m" });
  expect(await rt.skills.mine()).toMatchObject({
    skills: [],
    skipped: [{ reason: expect.stringContaining("mission's data") }],
  });
});

it("lets two tenants each have a skill of one name, also after a restart", async () => {
  const options = { store: scratchFolder(), skills: scratchFolder() };
  const rt = await startRuntime(options);
  const fees = { acme: 30, bolt: 40 };
  for (const [tenant, fee] of Object.entries(fees))
    await rt.eval(`(defn net [c] (- c ${fee})) (propose-skill net) (net 500)`, { mission: "m", tenant });
  for (const { id, tenant } of (await rt.skills.mine()).skills) {
    await rt.skills.bench(id, { corpus: await corpusOf(rt, { tenant }) });
    await rt.skills.promote(id, { by: "ops" });
  }
  for (const runtime of [rt, await startRuntime(options)]) {
    const net = async (tenant) =>
      (await runtime.eval("(skill.net/net 500)", { tenant, mission: crypto.randomUUID() })).value;
    expect([await net("acme"), await net("bolt"), await net("other")]).toEqual([470, 460, undefined]);
  }
});

it("binds a passed function by its sender's models", async () => {
  const agents = {
    mapper: agent({ signature: "(f :fn) -> :any", program: "(data/f)" }),
    sender: agent({
      program: '(tool/mapper {:f (fn [] (llm-query {:prompt "Hi" :llm data/llm}))})',
      tools: ["mapper"],
      models: ["cheap"],
    }),
  };
  const rt = await startRuntime({
    agents,
    models: { cheap: () => "cheap", dear: () => "dear" },
    defaultModel: "cheap",
  });
  expect(await rt.run("sender", { llm: "cheap" })).toBe("cheap");
  expect((await rt.runOutcome("sender", { llm: "dear" })).error.reason).toBe("unknown-alias");
});
