import { describe, expect, test } from "vitest";
import { agent, createClient, Declined, tool } from "../../src/index.ts";
import { onEachStore, scratchFolder, scripted, startRuntime } from "../support/runtime.ts";

/** Services that log what reaches them. `rules` are added to a tool's spec, by its name. */
function shop(rules = {}) {
  const log = [];
  const keys = [];
  const note = (what, { idempotencyKey }) => {
    log.push(what);
    keys.push(idempotencyKey);
  };
  const write = (name, more = {}) =>
    tool({
      run(args, call) {
        note(`${name} ${args.order}`, call);
        return { id: `${name}-${args.order}` };
      },
      undo: (_args, result, call) => note(`undo ${result.id}`, call),
      ...more,
      ...rules[name],
    });
  const tools = {
    reserve: write("reserve"),
    charge: write("charge", { once: { key: (args) => args.order } }),
    mail: write("mail", { undo: undefined }),
  };
  return { log, keys, tools };
}

const RESERVE = '(tool/reserve {:order "A"})';
const CHARGE = '(tool/charge {:order "A"})';
const MAIL = '(tool/mail {:order "A"})';
const THROW = '(throw (ex-info "no stock" {}))';
const THERE_AND_BACK = ["reserve A", "charge A", "undo charge-A", "undo reserve-A"];
const states = ({ effects }) => effects.map(({ state }) => state);

test("undo is given the result as its signature declares it", async () => {
  const given = [];
  const charge = tool({
    signature: "() -> {charge-id :string, fee :decimal, at :datetime}",
    run: () => ({ chargeId: "ch-1", fee: 0.3, at: "2026-01-01T01:00:00+01:00", more: 1 }),
    undo: (_args, result) => given.push(result),
  });
  const rt = await startRuntime({ tools: { charge } });
  await rt.eval(`(saga (tool/charge {}) ${THROW})`);
  expect(given).toEqual([{ "charge-id": "ch-1", fee: "0.3", at: "2026-01-01T00:00:00Z", more: 1 }]);
});

onEachStore("undo", (newStore) => {
  test("a saga undoes last first, frees the business key, and the next write has a fresh idempotency key", async () => {
    const { log, keys, tools } = shop();
    const rt = await startRuntime({ tools, store: await newStore() });
    const failed = await rt.eval(`(saga ${RESERVE} ${CHARGE} ${THROW})`);
    expect(failed).toMatchObject({ status: "subject-failure", error: { message: "no stock {}" } });
    expect(states(failed)).toEqual(["undone", "undone"]);
    expect((await rt.eval(CHARGE)).status).toBe("returned");
    expect(log).toEqual([...THERE_AND_BACK, "charge A"]);
    expect(new Set(keys).size).toBe(5);
    expect(await rt.ledger.list({ state: "undone" })).toMatchObject([{ tool: "reserve", history: [{ by: "saga" }] }]);
  });

  test("a client's undo is carried out by a worker, and ends the mission for good", async () => {
    const { log, tools } = shop();
    const store = await newStore();
    const rt = await startRuntime({ tools, store });
    const run = () => rt.eval(`${RESERVE} ${CHARGE} ${MAIL}`, { mission: "m" });
    await run();
    await rt.worker();
    const client = await createClient({ store });
    await client.missions.undo("m", { by: "ann" });
    const outcome = await client.wait("m");
    await client.close();
    expect(outcome.effects).toMatchObject([
      { state: "undone" },
      { state: "undone" },
      { notUndone: "mail has no undo." },
    ]);
    expect((await run()).status).toBe("cancelled");
    expect(log).toEqual(["reserve A", "charge A", "mail A", "undo charge-A", "undo reserve-A"]);
  });
});

describe("a saga", () => {
  test.each([
    ["fails", `(saga ${RESERVE} ${CHARGE} (fail "no"))`],
    ["fails in a parallel branch", `(saga ${RESERVE} (pcalls (fn [] ${CHARGE} (fail "no"))))`],
    ["holds a saga that ended well", `(saga (saga ${RESERVE}) ${CHARGE} ${THROW})`],
    ["passes a limit", `(saga ${RESERVE} ${CHARGE} (loop [] (recur)))`],
    ["runs out of tool calls", `(saga ${RESERVE} ${CHARGE} ${MAIL})`],
    ["wrote through a child agent", `(saga ${RESERVE} (tool/cashier {}) ${THROW})`],
  ])("is undone if its body %s", async (_, program) => {
    const { log, tools } = shop();
    const agents = { cashier: agent({ prompt: "Charge.", tools: ["charge"] }) };
    const rt = await startRuntime({ tools, agents, models: { main: scripted(`(return ${CHARGE})`) } });
    expect((await rt.eval(program, { limits: { cpuMs: 300, toolCalls: 2 } })).status).toBe("subject-failure");
    expect(log).toEqual(THERE_AND_BACK);
  });

  test("that returns, or whose failure comes after it, undoes nothing", async () => {
    const { log, tools } = shop();
    const rt = await startRuntime({ tools });
    expect((await rt.eval(`(saga ${RESERVE} (return 1))`)).value).toBe(1);
    await rt.eval(`(saga ${CHARGE}) ${THROW}`);
    expect(log).toEqual(["reserve A", "charge A"]);
  });

  test("undoes neither a write that it was only given the result of, nor a parallel saga's", async () => {
    const { log, tools } = shop();
    const rt = await startRuntime({ tools });
    const each = `(try (saga ${CHARGE} (tool/reserve {:order o}) (when (= o "C") ${THROW}) o) (catch Exception e nil))`;
    expect((await rt.eval(`${CHARGE} (pmap (fn [o] ${each}) ["B" "C"])`)).value).toEqual(["B", null]);
    expect(log.filter((line) => line.startsWith("undo"))).toEqual(["undo reserve-C"]);
  });

  test("lists what it could not undo, tries each undo once, and undoes the rest", async () => {
    let asked = 0;
    const undo = () => Promise.reject(new Declined(`settled ${++asked}`));
    const { log, tools } = shop({ charge: { undo } });
    const rt = await startRuntime({ tools });
    const outcome = await rt.eval(`(saga (saga ${RESERVE} ${CHARGE} ${MAIL} ${THROW}))`);
    expect(outcome.error.message).toMatch(/still stand:\n.*mail has no undo.\n.*declined: settled 1$/);
    expect(states(outcome)).toEqual(["undone", "done", "done"]);
    expect(log.at(-1)).toBe("undo reserve-A");
    const caught = await rt.eval(`(try (saga ${MAIL} ${THROW}) (catch Exception e (:not-undone (ex-data e))))`);
    expect(caught.value).toEqual([{ tool: "mail", args: { order: "A" }, why: "mail has no undo." }]);
  });

  test.each([
    [{ done: null }, 1],
    [{ notDone: true }, 2],
  ])("stops at an undo in doubt, keeps its key, and goes on once it is ruled %j", async (ruling, sendings) => {
    let asked = 0;
    const undo = () => (++asked === 1 ? Promise.reject(new Error("socket hang up")) : null);
    const { log, tools } = shop({ charge: { undo, reconcile: () => ({ notDone: true }) } });
    const rt = await startRuntime({ tools });
    const run = () => rt.eval(`(saga ${RESERVE} ${CHARGE} ${THROW})`, { mission: "m" });
    const doubt = await run();
    expect(doubt.message).toMatch(/^The undo of charge may or may not/);
    expect((await rt.eval(CHARGE)).status).toBe("in-doubt");
    expect(log).toEqual(["reserve A", "charge A"]);
    await rt.ledger.resolve(doubt.rows[0].id, ruling);
    expect(states(await run())).toEqual(["undone", "undone"]);
    expect([asked, log]).toEqual([sendings, ["reserve A", "charge A", "undo reserve-A"]]);
  });

  test("re-sends an idempotent tool's undo under one key", async () => {
    const keys = [];
    const undo = (_a, _r, call) => (keys.push(call.idempotencyKey) === 1 ? Promise.reject(new Error("lost")) : null);
    const { log, tools } = shop({ charge: { undo, idempotent: { forMs: 60_000 } } });
    const rt = await startRuntime({ tools });
    expect(states(await rt.eval(`(saga ${CHARGE} ${THROW})`))).toEqual(["undone"]);
    expect([keys, log]).toEqual([[keys[0], keys[0]], ["charge A"]]);
  });

  test("gives a write's share of its quota back", async () => {
    const quota = { key: () => "all", amount: () => 1, max: 1, per: "day", over: "decline" };
    const rt = await startRuntime({ tools: shop({ charge: { quota } }).tools });
    await rt.eval(`(saga ${CHARGE} ${THROW})`);
    expect((await rt.eval('(tool/charge {:order "B"})')).status).toBe("returned");
    expect((await rt.eval('(tool/charge {:order "C"})')).status).toBe("subject-failure");
  });
});

describe("a retry", () => {
  const flaky = () => {
    let tries = 0;
    return tool({ effect: "read", run: () => (tries++ === 0 ? Promise.reject(new Error("503")) : "ok") });
  };

  test("sends an undone write afresh, and is given one that still stands", async () => {
    const { log, tools } = shop();
    const rt = await startRuntime({ tools: { ...tools, ship: flaky() } });
    const run = () => rt.eval(`(saga ${RESERVE} ${MAIL} (tool/ship))`, { mission: "m" });
    await run();
    expect(await run()).toMatchObject({ value: "ok", effects: [{ state: "done" }, { state: "done" }] });
    expect(log).toEqual(["reserve A", "mail A", "undo reserve-A", "reserve A"]);
  });

  test("does not repeat a saga that was undone on the way to a write that stands", async () => {
    const { log, tools } = shop();
    const rt = await startRuntime({ tools: { ...tools, ship: flaky() } });
    const program = `(try (saga ${RESERVE} ${THROW}) (catch Exception e ${MAIL})) (tool/ship)`;
    await rt.eval(program, { mission: "m" });
    expect((await rt.eval(program, { mission: "m" })).value).toBe("ok");
    expect(log).toEqual(["reserve A", "undo reserve-A", "mail A"]);
  });

  test("is told what was undone, and only an agent with such a tool is told of sagas", async () => {
    const main = scripted(`(saga (when ${RESERVE} ${THROW}))`, "(return 1)");
    const agents = { a: agent({ prompt: "Go.", tools: ["reserve"] }), b: agent({ prompt: "Go.", tools: ["mail"] }) };
    const rt = await startRuntime({ tools: shop().tools, agents, models: { main } });
    await rt.run("a");
    await rt.run("b");
    expect(main.requests[1].messages.at(-1).content).toMatch(/then undone.*\n\(tool\/reserve \{:order "A"\}\)/);
    expect(main.requests.map(({ system }) => system.includes("(saga"))).toEqual([true, true, false]);
  });
});

describe("with plans and votes", () => {
  test("an undo needs no approval, and the write needs its own again", async () => {
    const { log, tools } = shop({ charge: { approval: true } });
    const rt = await startRuntime({ tools });
    const { plan } = await rt.eval(`(try (saga ${RESERVE} ${CHARGE} ${THROW}) (catch Exception e ${CHARGE} ${MAIL}))`);
    expect(log).toEqual(["reserve A"]);
    const next = await rt.plans.apply(plan.id, { by: "ann" });
    expect(log).toEqual(THERE_AND_BACK);
    expect(next.plan.writes.map(({ tool, undoable }) => [tool, undoable])).toEqual([
      ["charge", true],
      ["mail", undefined],
    ]);
  });

  test("a plan can be rejected with undo", async () => {
    const { log, tools } = shop({ charge: { approval: true } });
    const rt = await startRuntime({ tools });
    const { plan } = await rt.eval(`${RESERVE} ${CHARGE}`);
    await expect(rt.plans.reject(plan.id, { by: "ann", undo: true, resume: true })).rejects.toThrow(/not both/);
    const outcome = await rt.plans.reject(plan.id, { by: "ann", undo: true });
    expect(outcome).toMatchObject({ status: "cancelled", effects: [{ state: "undone" }] });
    expect(log).toEqual(["reserve A", "undo reserve-A"]);
  });

  test("only a vote's winner undoes", async () => {
    const { log, tools } = shop();
    const main = scripted(`(try (saga ${RESERVE} ${CHARGE} ${THROW}) (catch Exception e (return "sorry")))`);
    const agents = { a: agent({ prompt: "Go.", tools: ["reserve", "charge"] }) };
    const rt = await startRuntime({ tools, agents, models: { main } });
    expect(await rt.run("a", {}, { candidates: 3 })).toBe("sorry");
    expect(log).toEqual(THERE_AND_BACK);
  });
});

test("cancelling with undo waits for a write in flight, and undoes that too", async () => {
  let rt;
  let cancelling;
  const run = async () => {
    cancelling = rt.missions.cancel("m", { undo: true });
    while (!(await rt.missions.get("m")).cancellation);
    return { id: "charge-A" };
  };
  const { log, tools } = shop({ charge: { run } });
  rt = await startRuntime({ tools, store: scratchFolder() });
  await rt.eval(`${RESERVE} ${CHARGE} ${MAIL}`, { mission: "m" });
  expect(await cancelling).toMatchObject({ state: "cancelled", undo: { by: "operator" } });
  expect(log).toEqual(["reserve A", "undo charge-A", "undo reserve-A"]);
});
