import { describe, expect, it, onTestFinished, vi } from "vitest";
import { agent, Declined, tool } from "../../../src/index.ts";
import { periodAt } from "../../../src/tools/quota.ts";
import { counted, onEveryStore, scripted, startRuntime } from "../../support/runtime.ts";

const QUOTA = { key: ({ customer }) => customer, amount: ({ amount }) => amount, max: 100, per: "day" };
const payer = (quota = {}, spec = {}) => counted({ quota: { ...QUOTA, ...quota }, ...spec });
const pay = (amount, more = "") => `(tool/pay {:customer "c-7" :amount ${amount} ${more}})`;
const paid = ({ calls }) => calls.map(({ amount }) => amount);
const cautions = ({ plan }) => plan.writes.map(({ caution }) => caution?.reason);

onEveryStore("a quota", (newStore) => {
  it("lets one of six missions at once pay 60 under a cap of 100, and no policy approves the rest", async () => {
    const [store, tools] = [await newStore(), { pay: payer() }];
    const options = { store, tools, policies: { all: () => "approve" }, sandboxes: 1 };
    const hosts = [await startRuntime(options), await startRuntime(options)];
    const outcomes = await Promise.all([0, 1, 2, 3, 4, 5].map((n) => hosts[n % 2].eval(pay(60))));
    const held = outcomes.filter(({ status }) => status === "planned");
    expect([paid(tools.pay), held.flatMap(cautions)]).toEqual([[60], Array(5).fill("over-quota")]);
    expect(held[0].plan.writes[0].caution.message).toContain("to 120, and the most is 100 per day");

    expect((await hosts[0].plans.apply(held[0].plan.id, { by: "ana" })).status).toBe("returned");
    expect(paid(tools.pay)).toEqual([60, 60]);
    expect((await hosts[1].eval(pay(1))).plan.writes[0].caution.message).toContain("to 121");
  });

  it("is filled exactly by parallel writes from two hosts, among claims that are refused as already done", async () => {
    const tools = { pay: payer({ over: "decline" }, { once: { key: ({ n }) => n } }) };
    const options = { store: await newStore(), tools, sandboxes: 1 };
    const hosts = [await startRuntime(options), await startRuntime(options)];
    const payAll = (numbers) => `(pmap (fn [n] (try ${pay(1, ":n n")} (catch Exception e nil))) ${numbers})`;
    await hosts[0].eval(payAll("(range 0 120 3)"));
    await Promise.all([hosts[0].eval(payAll("(range 90)")), hosts[1].eval(payAll("(range 30 120)"))]);
    expect([tools.pay.calls.length, new Set(tools.pay.calls.map(({ n }) => n)).size]).toEqual([100, 100]);
  });

  it("counts a doubt, and gets back what was declined or ruled not done", async () => {
    const run = ({ fate }) => {
      if (fate) throw fate === "decline" ? new Declined("no") : new Error("reset");
    };
    const tools = { pay: payer({ over: "decline" }, { run }) };
    const rt = await startRuntime({ store: await newStore(), tools });
    expect((await rt.eval(pay(90, ':fate "decline"'))).error.message).toBe("no");
    const doubted = await rt.eval(pay(80, ':fate "doubt"'));
    expect((await rt.eval(pay(30))).error).toMatchObject({ reason: "declined", message: /to 110/ });
    await rt.ledger.resolve(doubted.rows[0].id, { notDone: true });
    await rt.eval(pay(100));
    await rt.eval(pay(1));
    expect(paid(tools.pay)).toEqual([90, 80, 100]);
  });
});

describe("a quota", () => {
  it("is checked again at the claim when the reviewer saw no excess", async () => {
    const tools = { pay: payer({}, { approval: ({ amount }) => amount > 55 }) };
    const rt = await startRuntime({ tools });
    const first = await rt.eval(pay(60));
    await rt.eval(pay(50));
    const second = await rt.plans.apply(first.plan.id, { by: "ana" });
    expect([cautions(first), cautions(second), paid(tools.pay)]).toEqual([[undefined], ["over-quota"], [50]]);
    await rt.plans.apply(second.plan.id, { by: "ana" });
    expect(paid(tools.pay)).toEqual([50, 60]);
  });

  it("adds up a plan's writes, reserves nothing for them, and sends all that the reviewer saw", async () => {
    const tools = { pay: payer() };
    const rt = await startRuntime({ tools });
    const program = '(pmap #(tool/pay {:customer "c-7" :amount %}) [40 41 42 43])';
    const [planned, again] = [await rt.eval(program, { dryRun: true }), await rt.eval(program, { dryRun: true })];
    for (const one of [planned, again])
      expect(cautions(one)).toEqual([undefined, undefined, "over-quota", "over-quota"]);
    expect((await rt.plans.apply(planned.plan.id, { by: "ana" })).status).toBe("returned");
    expect(paid(tools.pay).sort()).toEqual([40, 41, 42, 43]);
  });

  it("holds what follows a write that it held, and a vote cannot release it", async () => {
    const tools = { pay: payer(), note: counted() };
    const models = { main: scripted(`(do ${pay(101)} (tool/note {:n 1}) (return 1))`) };
    const rt = await startRuntime({
      tools,
      models,
      agents: { clerk: agent({ prompt: "Pay.", tools: ["pay", "note"] }) },
    });
    for (const candidates of [undefined, 3])
      expect(cautions(await rt.runOutcome("clerk", {}, { candidates }))).toEqual(["over-quota", undefined]);
    expect([tools.pay.calls, tools.note.calls]).toEqual([[], []]);
  });

  it("takes an edit that lowers a write, and holds one that raises it past what was seen", async () => {
    const tools = { pay: payer() };
    const rt = await startRuntime({ tools });
    const edited = async (amount, to) => {
      const { plan } = await rt.eval(pay(amount), { dryRun: true });
      return rt.plans.apply(plan.id, { by: "ana", edit: { 0: { customer: "c-7", amount: to } } });
    };
    expect((await edited(150, 120)).status).toBe("returned");
    const raised = await edited(10, 900);
    expect([cautions(raised), paid(tools.pay)]).toEqual([["over-quota"], [120]]);
    await rt.plans.apply(raised.plan.id, { by: "bo" });
    expect(paid(tools.pay)).toEqual([120, 900]);
  });

  it("ends a plan at an amount that is not known yet, and lets through an excess beside a reference", async () => {
    const tools = { pay: payer(), quote: counted({ run: () => ({ id: "q-1", amount: 70 }) }) };
    const rt = await startRuntime({ tools });
    const program = `(let [q (tool/quote {})] ${pay(101, ":quote (:id q)")} ${pay("(:amount q)")})`;
    const first = await rt.eval(program, { dryRun: true });
    const second = await rt.plans.apply(first.plan.id, { by: "ana" });
    expect([cautions(first), cautions(second), paid(tools.pay)]).toEqual([
      [undefined, "over-quota"],
      ["over-quota"],
      [101],
    ]);
  });

  it("charges once for a re-send, a replay and a business key that is done", async () => {
    let sendings = 0;
    const run = () => (sendings++ === 0 ? Promise.reject(new Error("reset")) : "ok");
    const once = { key: ({ amount }) => amount };
    const tools = { pay: payer({}, { run, once, idempotent: { forMs: 60_000 } }) };
    const rt = await startRuntime({ tools });
    for (let n = 0; n < 2; n++) await rt.eval(`(do ${pay(60)} (fail "later"))`, { mission: "m" });
    expect((await rt.eval(pay(60))).error.reason).toBe("already-done");
    expect((await rt.eval(pay(40))).status).toBe("returned");
  });

  it("gets back what is undone, and not what is released", async () => {
    const tools = { pay: payer({ over: "decline" }, { undo: () => true }) };
    const rt = await startRuntime({ tools });
    await rt.eval(pay(90), { mission: "m" });
    await rt.missions.undo("m", { by: "ana" });
    await rt.eval(pay(80));
    await rt.ledger.release((await rt.ledger.list({ state: "done" }))[0].id);
    await rt.eval(pay(70));
    expect(paid(tools.pay)).toEqual([90, 80]);
  });

  it("counts a write that happens after it was ruled not done", async () => {
    let finish;
    const run = ({ amount }) => amount === 80 && new Promise((resolve) => (finish = resolve));
    const rt = await startRuntime({ tools: { pay: payer({}, { run, timeoutMs: 30 }) } });
    const [{ id }] = (await rt.eval(pay(80))).rows;
    await rt.ledger.resolve(id, { notDone: true });
    const warning = vi.spyOn(process, "emitWarning").mockImplementation(() => {});
    onTestFinished(() => warning.mockRestore());
    finish("ok");
    await expect.poll(async () => (await rt.ledger.get(id)).contradicted).toBe(true);
    expect(cautions(await rt.eval(pay(30)))).toEqual(["over-quota"]);
  });

  it("is exact, and is each key's, each tenant's and each period's own", async () => {
    const tools = { pay: payer({ max: 0.3, over: "decline" }) };
    const rt = await startRuntime({ tools });
    for (const amount of [0.1, '"0.20"', 1e-9]) await rt.eval(pay(amount));
    await rt.eval(pay(0.3), { tenant: "acme" });
    await rt.eval('(tool/pay {:customer "c-8" :amount 0.29})');
    vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 86_400_000, shouldAdvanceTime: true });
    onTestFinished(() => vi.useRealTimers());
    await rt.eval(pay(0.28));
    expect(paid(tools.pay)).toEqual([0.1, "0.20", 0.3, 0.29, 0.28]);
  });

  it("outlasts the pruning of its writes, and is pruned once its period is over", async () => {
    const rt = await startRuntime({ tools: { pay: payer() } });
    const afterPruning = async () => {
      await rt.missions.prune({ olderThanMs: 0 });
      return rt.host.database.count({ name: "quota" }, "periodic");
    };
    await rt.eval(pay(60));
    expect([await afterPruning(), cautions(await rt.eval(pay(60)))]).toEqual([1, ["over-quota"]]);
    vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 3 * 86_400_000, shouldAdvanceTime: true });
    onTestFinished(() => vi.useRealTimers());
    expect(await afterPruning()).toBe(0);
  });

  it.each(["-1", "nil", '""', '"-5"', '"ten"', "[1]"])("refuses the amount %s", async (amount) => {
    const tools = { pay: payer() };
    const rt = await startRuntime({ tools });
    expect([(await rt.eval(pay(amount))).error.reason, tools.pay.calls]).toEqual(["invalid-arguments", []]);
  });

  it("begins its periods in its time zone", () => {
    const sundayNight = Date.parse("2027-01-03T23:30:00Z");
    const periods = (timezone) => ["hour", "day", "week"].map((per) => periodAt({ per, timezone }, sundayNight));
    expect(periods()).toEqual(["2027-01-03T23", "2027-01-03", "week of 2026-12-28"]);
    expect(periods("Europe/Berlin")).toEqual(["2027-01-04T00", "2027-01-04", "week of 2027-01-04"]);
  });

  it.each([
    [{}, /quota.max/],
    [{ max: 1, per: "days" }, /quota.per/],
    [{ max: 1, over: "allow" }, /quota.over/],
    [{ max: 1, amout: () => 1 }, /no option amout/],
    [{ max: 1, timezone: "Mars" }, /quota.timezone/],
  ])("refuses the settings %j", (quota, message) => {
    expect(() => tool({ quota, run() {} })).toThrow(message);
  });
});
