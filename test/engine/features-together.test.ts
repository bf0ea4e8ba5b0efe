import { describe, expect, onTestFinished, test, vi } from "vitest";
import { agent, createClient, tool } from "../../src/index.ts";
import { scratchFolder, scratchPostgres, scripted, startRuntime } from "../support/runtime.ts";

/** Services that log what reaches them. `config` gives a deploy in which the payment tool has this name and these rules. */
function shop() {
  const log = [];
  const write = (name, rules = {}) =>
    tool({
      run: ({ order, amount }) => log.push([name, order, amount].join(" ").trim()),
      undo: ({ order }) => log.push(`undo ${name} ${order}`),
      ...rules,
    });
  const config = (store, name = "charge", rules = {}) => ({
    store,
    tools: {
      reserve: write("reserve"),
      mail: write("mail", { undo: undefined }),
      [name]: write("charge", { once: { key: ({ order }) => order }, ...rules }),
    },
  });
  return { log, config };
}

const RESERVE = '(tool/reserve {:order "A"})';
const CHARGE = '(tool/charge {:order "A" :amount 300})';
const ORDER = `(saga ${RESERVE} ${CHARGE} (or (= "paid" (wait/signal "bank")) (throw (ex-info "unpaid" {}))))`;
const MADE = ["reserve A", "charge A 300"];
const UNDONE = ["undo charge A", "undo reserve A"];
const labels = { customer: "c-7" };

test.each([
  ["in a folder", scratchFolder],
  ["on PostgreSQL", scratchPostgres],
])("a voted saga in a chat is edited, approved twice, renamed, woken, undone and erased, %s", async (_, newStore) => {
  const { log, config } = shop();
  const store = await newStore();
  const rules = { approval: { approvers: 2 }, quota: { amount: ({ amount }) => amount, max: 300 } };
  const main = scripted(({ messages }) => (/unpaid/.test(messages.at(-1).content) ? "(return 0)" : ORDER));
  const deploy = (name, more) => {
    const clerk = agent({ signature: "() -> :any", prompt: "Fulfil.", tools: ["reserve", name, "wait"] });
    return startRuntime({ ...config(store, name, { ...rules, ...more }), agents: { clerk }, models: { main } });
  };
  const before = await deploy("charge");
  const chat = before.chat("clerk", {}, { id: "chat", labels, candidates: { n: 3, start: "quorum" } });
  const { mission, plan } = await chat.send("Order A, please.");
  await before.plans.approve(plan.id, { by: "ann", edit: { 1: { amount: 250 } } });
  await before.close();

  const after = await deploy("bill", { formerly: ["charge"] });
  expect(await after.plans.apply(plan.id, { by: "bob" })).toMatchObject({ status: "waiting" });
  await after.worker();
  await after.signal(mission, "bank", "refused");
  expect(await after.wait(mission)).toMatchObject({ value: 0 });
  expect(log).toEqual(["reserve A", "charge A 250", ...UNDONE]);
  expect(await after.missions.erase({ labels, by: "privacy" })).toMatchObject({ missions: 1, remaining: [] });
  const next = await after.eval('(tool/bill {:order "A" :amount 300})');
  expect(next.plan.writes).toEqual([expect.not.objectContaining({ caution: expect.anything() })]);
});

describe("a program that wakes where one of its tools is missing", () => {
  async function waiting() {
    const { log, config } = shop();
    const store = scratchFolder();
    const rt = await startRuntime(config(store));
    await rt.eval(ORDER, { mission: "m" });
    await rt.signal("m", "bank", "paid");
    const wake = async (rules, more) =>
      (await startRuntime({ ...config(store, "bill", rules), ...more })).eval(ORDER, { mission: "m" });
    return { log, wake };
  }

  test("stops with nothing undone, and goes on once the rename is declared", async () => {
    const { log, wake } = await waiting();
    expect(await wake()).toMatchObject({ status: "runtime-failure", error: { reason: "tool-missing" } });
    expect(await wake({ formerly: ["charge"] })).toMatchObject({ value: true });
    expect(log).toEqual(MADE);
  });

  test("goes on if the tool is retired, and is not called again", async () => {
    const { log, wake } = await waiting();
    expect(await wake({}, { retired: ["charge"] })).toMatchObject({ value: true });
    expect(log).toEqual(MADE);
  });
});

describe("a plan that expires in the middle of a saga", () => {
  const BESIDE = '(tool/reserve {:order "B"}) (saga (tool/reserve {:order "C"}))';
  const SENT = ["reserve B", "reserve C", "reserve A"];

  async function expiring(saga) {
    const { log, config } = shop();
    const rt = await startRuntime(config(scratchFolder(), "charge", { approval: { expiresMs: 1 } }));
    const run = () => rt.eval(`${BESIDE} ${saga}`, { mission: "m" });
    const { plan } = await run();
    await vi.waitUntil(() => Date.now() > plan.expiresAt);
    return { log, rt, plan, run };
  }

  test.each([
    ["has yet to end", ORDER],
    ["ran to its end with the write held", `(saga ${RESERVE} ${CHARGE})`],
  ])("has a worker undo only that saga, if it %s", async (_, saga) => {
    const { log, rt } = await expiring(saga);
    await rt.worker();
    await vi.waitUntil(async () => (await rt.missions.get("m")).state === "cancelled", { timeout: 20_000 });
    expect(log).toEqual([...SENT, "undo reserve A"]);

    await rt.missions.undo("m", { by: "ops" });
    expect(log.slice(4)).toEqual(["undo reserve C", "undo reserve B"]);
  });

  test.each([
    ["running the mission again", ({ run }) => run()],
    ["a late approval", ({ rt, plan }) => rt.plans.apply(plan.id, { by: "ann" })],
  ])("is undone by %s, where there is no worker", async (_, act) => {
    const scene = await expiring(ORDER);
    expect(await act(scene)).toMatchObject({ status: "cancelled" });
    expect(await scene.run()).toMatchObject({ status: "cancelled" });
    expect(scene.log).toEqual([...SENT, "undo reserve A"]);
  });
});

describe("a signal that a failed saga was given", () => {
  const WAIT = '(def word (wait/signal "bank"))';
  const END = '(if (= "paid" word) (return word) (throw (ex-info "unpaid" {})))';
  const retries = {
    turn: (rt) => rt.runOutcome("clerk", {}, { mission: "m", limits: { turns: 2 } }),
    attempt: (rt, program) => rt.eval(program, { mission: "m" }),
  };

  async function refused(program, retry) {
    const { log, config } = shop();
    const clerk = agent({ signature: "() -> :any", prompt: "Fulfil.", tools: ["charge", "wait"] });
    const models = { main: scripted(program) };
    const rt = await startRuntime({ ...config(scratchFolder()), agents: { clerk }, models });
    const run = () => retries[retry](rt, program);
    await run();
    await rt.signal("m", "bank", "refused");
    if (retry === "attempt") expect(await run()).toMatchObject({ status: "subject-failure" });
    return { log, rt, run };
  }

  test.each(["turn", "attempt"])("does not answer the charge of the next %s", async (retry) => {
    const { log, rt, run } = await refused(`(saga ${CHARGE} ${WAIT} ${END})`, retry);
    const outcome = await run();
    expect([outcome.status, outcome.until]).toEqual(["waiting", undefined]);
    await rt.signal("m", "bank", "paid");
    expect(await run()).toMatchObject({ value: "paid" });
    expect(log).toEqual(["charge A 300", "undo charge A", "charge A 300"]);
  });

  test.each(["turn", "attempt"])("is there for the next %s if it came before every write", async (retry) => {
    const { run } = await refused(`(saga ${WAIT} ${CHARGE} ${END})`, retry);
    expect(await run()).toMatchObject({ status: "subject-failure" });
  });
});

test.each(
  [
    ["a wait", '(wait/signal "bank")', 0],
    ["a wait", '(wait/signal "bank")', 1],
    ["a write", `(when (pos? ${RESERVE}) nil)`, 0],
    ["a write", `(when (pos? ${RESERVE}) nil)`, 1],
  ].map(([what, step, group]) => ({ what, step, group })),
)(
  "a read from before $what that changes while a vote waits makes the plan of group $group stale",
  async ({ step, group }) => {
    const { log, config } = shop();
    let balance = 100;
    const { store, tools } = config(scratchFolder(), "charge", { approval: true });
    tools.balance = tool({ effect: "read", run: () => balance });
    const program = (n) => `(def b (tool/balance)) ${step} (tool/charge {:order "A" :amount (+ b ${n})}) (return 1)`;
    const clerk = agent({ signature: "() -> :any", prompt: "Pay.", tools: ["balance", "reserve", "charge", "wait"] });
    const rt = await startRuntime({
      store,
      tools,
      agents: { clerk },
      models: { main: scripted(program(1), program(2)) },
    });
    const run = () => rt.runOutcome("clerk", {}, { mission: "m", candidates: 2 });
    await run();
    await rt.signal("m", "bank", "paid");
    expect(await run()).toMatchObject({ status: "diverged" });

    balance = 5;
    const { plan } = await rt.votes.pick("m", group, { by: "ann" });
    const outcome = await rt.plans.apply(plan.id, { by: "ann" });
    expect(log.filter((sent) => sent.startsWith("charge"))).toEqual([]);
    expect(outcome.plan.changes.reads).toMatchObject([{ before: 100, after: 5 }]);
  },
);

describe("erasing a mission that waits", () => {
  test("spares it in the middle of a saga, which can then still be undone", async () => {
    const { log, config } = shop();
    const store = scratchFolder();
    const rt = await startRuntime(config(store));
    const client = await createClient({ store });
    onTestFinished(() => client.close());
    const erase = () => client.missions.erase({ labels, by: "privacy" });
    await rt.eval(ORDER, { mission: "m", labels });
    await rt.eval("1", { mission: "other", labels });
    expect(await erase()).toMatchObject({ missions: 1, remaining: [{ mission: "m", reason: "mid-saga" }] });

    await rt.missions.cancel("m", { undo: true });
    expect(log).toEqual([...MADE, ...UNDONE]);
    expect(await erase()).toMatchObject({ missions: 1, remaining: [] });
  });

  test("spares a saga whose vote is left to a person", async () => {
    const programs = [1, 2].map((n) => `(saga ${RESERVE} (wait/signal "bank") (tool/mail {:order ${n}})) (return 1)`);
    const clerk = agent({ signature: "() -> :any", prompt: "Fulfil.", tools: ["reserve", "mail", "wait"] });
    const models = { main: scripted(...programs) };
    const rt = await startRuntime({ ...shop().config(scratchFolder()), agents: { clerk }, models });
    const run = () => rt.runOutcome("clerk", {}, { mission: "m", labels, candidates: 2 });
    await run();
    await rt.signal("m", "bank", "paid");
    expect(await run()).toMatchObject({ status: "diverged" });
    expect(await rt.missions.erase({ labels, by: "privacy" })).toMatchObject({ remaining: [{ reason: "mid-saga" }] });
  });

  test.each([
    ["its saga has ended", `(saga ${RESERVE}) (wait/signal "bank")`],
    ["its saga has nothing to undo", '(saga (tool/mail {:order "A"}) (wait/signal "bank"))'],
  ])("erases it if %s", async (_, program) => {
    const rt = await startRuntime(shop().config(scratchFolder()));
    await rt.eval(program, { labels });
    expect(await rt.missions.erase({ labels, by: "privacy" })).toMatchObject({ missions: 1, remaining: [] });
  });
});
