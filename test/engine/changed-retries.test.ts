import { describe, expect, it } from "vitest";
import { agent, Declined, ModelFailure, withRetry } from "../../src/index.ts";
import { counted, scripted, startRuntime } from "../support/runtime.ts";

const ORDERS = [
  { order: "A-1", cents: 500, currency: "EUR" },
  { order: "B-2", cents: 450, currency: "EUR" },
];
const NAMES = ["pay", "refund", "ship", "hold", "stock", "flaky"];

/** `sent` is what reached the service. `flaky` fails once, and `ship` is declined once. */
async function shop({ agents = {}, models = { main: scripted("1") }, ...options } = {}) {
  const sent = [];
  const write = (name, spec) => counted({ ...spec, run: (args) => ({ id: `${name}-${sent.push([name, args])}` }) });
  const once = (fail) => {
    let tries = 0;
    return () => (tries++ === 0 ? Promise.reject(fail) : true);
  };
  const busy = once(new Declined("busy"));
  const tools = {
    pay: write("pay"),
    refund: write("refund"),
    hold: write("hold", { once: { key: ({ order }) => order } }),
    ship: counted({ run: async (args) => (await busy()) && sent.push(["ship", args]) }),
    stock: counted({ effect: "read", run: () => 10 - sent.length }),
    flaky: counted({ effect: "read", run: once(new Error("503")) }),
  };
  const rt = await startRuntime({ tools, agents, models, ...options });
  return { rt, sent, names: () => sent.map(([name]) => name) };
}

async function withModel(programs, options) {
  const main = scripted(...programs);
  const clerk = agent({ prompt: "Settle them.", tools: NAMES });
  const world = await shop({ agents: { clerk }, models: { main }, ...options });
  const outcome = await world.rt.runOutcome("clerk", { orders: ORDERS }, { mission: "m" });
  return { ...world, outcome, told: (turn) => main.requests[turn].messages.at(-1).content };
}

const VARYING = "(tool/pay {:at (System/currentTimeMillis) :ref (str (random-uuid)) :n (tool/stock)})";

describe("an unchanged program", () => {
  const program = `${VARYING} (tool/flaky) (tool/stock)`;

  it.each([
    ["a workflow", program],
    ["parallel branches", `(pmap (fn [_] ${VARYING}) [1]) (tool/flaky) (tool/stock)`],
    ["a child", "(tool/child) (tool/flaky) (tool/stock)"],
    ["a model's text", '(tool/pay {:memo (llm-query "Say")}) (tool/flaky) (tool/stock)'],
  ])("writes once when it is run again, and reads afresh after its write: %s", async (_, source) => {
    let said = 0;
    const agents = {
      child: agent({ program: VARYING, tools: NAMES }),
      flow: agent({ program: source, tools: [...NAMES, "child"] }),
    };
    const { rt, names } = await shop({ agents, models: { main: () => `text ${said++}` } });
    expect((await rt.runOutcome("flow", {}, { mission: "m" })).status).toBe("subject-failure");
    expect([await rt.run("flow", {}, { mission: "m" }), names()]).toEqual([9, ["pay"]]);
  });

  it("writes once when a model or a session sends it again", async () => {
    const { outcome, names } = await withModel([`(return (do ${program}))`]);
    expect([outcome.value, outcome.usage.turns, names()]).toEqual([9, 2, ["pay"]]);
    const world = await shop();
    const session = world.rt.session();
    await session.eval(program);
    expect([(await session.eval(program)).value, world.names()]).toEqual([9, ["pay"]]);
  });

  it("writes once across a failover", async () => {
    const flow = agent({ program: `${VARYING} (llm-query "Thank them")`, tools: NAMES });
    const models = { main: () => Promise.reject(new ModelFailure("overloaded")), backup: () => "Thanks." };
    const { rt, names } = await shop({ agents: { flow }, models });
    const policy = { models: ["main", "backup"], attempts: 1 };
    const { value } = await withRetry((attempt) => rt.runOutcome("flow", {}, attempt), policy);
    expect([value, names()]).toEqual(["Thanks.", ["pay"]]);
  });

  it("is given the decline that led to a later write", async () => {
    const { rt, names } = await shop();
    const fallback = '(try (tool/ship {:by "air"}) (catch Exception e (tool/pay {:by "sea"}))) (tool/flaky)';
    await rt.eval(fallback, { mission: "m" });
    expect([(await rt.eval(fallback, { mission: "m" })).value, names()]).toEqual([true, ["pay"]]);
  });

  it("leaves a recording that replays", async () => {
    const { rt } = await withModel([`(return (do ${program}))`]);
    const folder = `${rt.host.database.location}/corpus`;
    expect((await rt.corpus.add(folder)).refused).toEqual([]);
  });
});

describe("a changed program", () => {
  const first = '(inc (tool/pay (assoc (first data/orders) :memo "refund")))';

  it.each([
    ["a reworded memo", '(assoc (first data/orders) :memo "Refund.")'],
    ["an amount that is also in the input", '(assoc (first data/orders) :memo "refund" :cents 450)'],
    ["an id spelt otherwise", '{:order "a1" :cents 500}'],
    ["an id that it made up", '{:order "Z-9" :cents 500}'],
    ["no id", '{:cents 450 :currency "EUR"}'],
    ["a new key", '(assoc (first data/orders) :idempotency-key "again")'],
  ])("is refused a write with %s, and is held for a person when it insists", async (_, args) => {
    const policies = { all: () => "approve" };
    const { rt, outcome, sent, told } = await withModel([first, `(tool/pay ${args}) (return 1)`], { policies });
    expect(told(2)).toMatch(/already made \(tool\/pay \{.*"A-1"/);
    expect([outcome.plan.writes[0].caution.reason, sent.length]).toEqual(["possible-repeat", 1]);
    expect([(await rt.plans.apply(outcome.plan.id, { by: "ops" })).value, sent.length]).toEqual([1, 2]);
  });

  it("sends a write about something else in the very next turn", async () => {
    const { outcome, sent } = await withModel([
      first,
      '(tool/pay (assoc (second data/orders) :memo "refund")) (return 1)',
    ]);
    expect([outcome.value, outcome.usage.turns, sent.map(([, { order }]) => order)]).toEqual([1, 2, ["A-1", "B-2"]]);
  });

  it("goes on from writes that it repeats exactly", async () => {
    const both = '(tool/hold {:order "A-1"}) (tool/pay {:order "A-1"})';
    const { outcome, names } = await withModel([
      `${both} (inc nil)`,
      `${both} (tool/pay {:order "A-1" :tip 5}) (return 1)`,
    ]);
    expect([outcome.usage.turns, names()]).toEqual([2, ["hold", "pay", "pay"]]);
  });
});

describe("a write that may have been reversed", () => {
  const [pay, ship, refund] = ["pay", "ship", "refund"].map((name) => `(tool/${name} {:order "A-1"})`);
  const compensated = `${pay} (try ${ship} (catch Exception e ${refund} (throw e)))`;

  it("ships nothing unpaid when the same program runs again", async () => {
    const { rt, names } = await shop();
    await rt.eval(compensated, { mission: "m" });
    expect([(await rt.eval(compensated, { mission: "m" })).error.reason, names()]).toEqual([
      "declined",
      ["pay", "refund"],
    ]);
  });

  it.each([
    ["makes a new write", `${pay} ${ship} (return 1)`],
    ["returns", `${pay} (return 1)`],
    ["repeats them the other way round", `${refund} ${pay} (return 1)`],
  ])("stops a changed program that %s", async (_, changed) => {
    const { names, told } = await withModel([compensated, changed, "(return 0)"]);
    expect(told(2)).toMatch(/tool\/refund.* came after it and may have reversed it/);
    expect(names()).toEqual(["pay", "refund"]);
  });

  it("is not answered from its business key, unless what came between was about something else", async () => {
    const { rt } = await shop();
    const around = (order, between) =>
      rt.eval(`(tool/hold {:order "${order}"}) (tool/refund ${between}) (tool/hold {:order "${order}"})`);
    expect((await around("A-1", '{:order "A-1"}')).error.reason).toBe("possibly-reversed");
    expect((await around("B-2", '{:charge "hold-3"}')).error.reason).toBe("possibly-reversed");
    expect((await around("C-3", '{:order "D-4"}')).value).toEqual({ id: "hold-5" });
  });

  it("is not answered from a session's failed program once a later one has written", async () => {
    const { rt, names } = await shop();
    const session = rt.session();
    await session.eval(`${pay} (inc nil)`);
    await session.eval(refund);
    expect([(await session.eval(pay)).error.reason, names()]).toEqual(["possibly-reversed", ["pay", "refund"]]);
    expect((await session.eval("(mapv :tool (mission/writes))")).value).toEqual(["pay", "refund"]);
  });
});
