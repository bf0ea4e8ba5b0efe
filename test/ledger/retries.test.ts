import { setTimeout as sleep } from "node:timers/promises";
import { expect, it } from "vitest";
import { agent, Declined } from "../../src/index.ts";
import { missionKey, missions } from "../../src/ledger/missions.ts";
import { manualClock } from "../support/clock.ts";
import { counted, onEachStore, scripted, startRuntime } from "../support/runtime.ts";
import { latch, until } from "./waiting.ts";

const clerk = agent({ signature: "(ids [:int]) -> :any", prompt: "Pay.", tools: ["pay"] });
const PAY = '(tool/pay {:order "A" :cents 5})';
const byOrder = { key: (args) => args.order };
const reasonOf = (call) => `(try ${call} (catch Exception e (:reason (ex-data e))))`;

/** One runtime, whose model gives each mission the programs that `run` was last given. */
async function setUp(store, spec) {
  const pay = counted(spec);
  let model;
  const rt = await startRuntime({ tools: { pay }, agents: { clerk }, models: { main: (ask) => model(ask) }, store });
  const run = (programs, options) => {
    model = scripted(...programs);
    pay.calls.length = 0;
    return rt.runOutcome("clerk", { ids: [1, 2, 3, 4] }, options);
  };
  const errors = async ({ mission }) =>
    (await rt.missions.get(mission)).journal.flatMap(
      (entry) => (entry.type === "verdict" && entry.error?.reason) || [],
    );
  return { rt, pay, run, errors, requests: () => model.requests };
}

onEachStore("a retry", (newStore) => {
  it("writes once after a type error, a CPU limit or a memory limit", async () => {
    const { pay, run, errors } = await setUp(await newStore());
    for (const [failure, reason, limits] of [
      ["(inc nil)", "type-error"],
      ["(loop [] (recur))", "cpu-limit", { cpuMs: 100 }],
      ['(loop [text "x"] (recur (str text text)))', "memory-limit", { memoryMb: 16 }],
    ]) {
      const outcome = await run([`${PAY} ${failure}`, `(return ${PAY})`], { limits });
      expect(await errors(outcome)).toEqual([reason]);
      expect(outcome).toMatchObject({ value: { receipt: "r1" }, effects: [{ tool: "pay", state: "done" }] });
      expect(pay.calls).toHaveLength(1);
    }
  });

  it("writes once after a model outage, and tells the new loop what was written", async () => {
    const { pay, run, requests } = await setUp(await newStore());
    const outage = () => Promise.reject(new Error("down"));
    expect((await run([PAY, outage], { mission: "m" })).status).toBe("provider-failure");
    expect(pay.calls).toHaveLength(1);
    expect((await run([`(return ${PAY})`], { mission: "m" })).value).toEqual({ receipt: "r1" });
    expect(pay.calls).toHaveLength(0);
    expect(requests()[0].messages[0].content).toMatch(/tool\/pay.*"A"/);
  });

  it("writes once inside map, for, doseq and pmap, in whatever order it comes back", async () => {
    const { pay, run } = await setUp(await newStore());
    for (const each of [
      (ids) => `(map (fn [id] (tool/pay {:id id})) ${ids})`,
      (ids) => `(for [id ${ids}] (tool/pay {:id id}))`,
      (ids) => `(doseq [id ${ids}] (tool/pay {:id id}))`,
      (ids) => `(pmap (fn [id] (tool/pay {:id id})) ${ids})`,
    ]) {
      const outcome = await run([`${each("[1 2 3]")} (inc nil)`, `${each("[4 3 2 1]")} (return 1)`]);
      expect(outcome).toMatchObject({ status: "returned", usage: { turns: 2 } });
      expect(pay.calls.map(({ id }) => id).sort()).toEqual([1, 2, 3, 4]);
    }
  });

  it("writes once for eight parallel calls with one key", async () => {
    const { pay, run } = await setUp(await newStore(), { once: true });
    const { value } = await run(['(return (pmap (fn [_] (tool/pay {:idempotency-key "k"})) [1 2 3 4 5 6 7 8]))']);
    expect(value).toEqual(Array(8).fill({ receipt: "r1" }));
    expect(pay.calls).toHaveLength(1);
  });

  it("does not count a slow tool against the CPU limit", async () => {
    const { pay, run } = await setUp(await newStore(), { run: () => sleep(300, "slow") });
    const outcome = await run([`(return ${PAY})`], { limits: { cpuMs: 150 } });
    expect(outcome).toMatchObject({ value: "slow", usage: { turns: 1 } });
    expect(pay.calls).toHaveLength(1);
  });

  it("keeps renewing its lease while a slow tool runs", async () => {
    const [called, answered] = [latch(), latch()];
    const slow = () => Promise.resolve(called.open()).then(() => answered.opened);
    const { rt, pay, run } = await setUp(await newStore(), { run: () => slow().then(() => "slow") });
    const clock = manualClock();
    rt.host.clock = clock;
    const running = run([`(return ${PAY})`], { mission: "m", limits: { leaseMs: 30_000 } });
    await called.opened;
    const lease = () => rt.host.database.get(missions, missionKey("m", undefined));
    for (let renewals = 0; renewals < 4; renewals++) {
      const { at } = await lease();
      await until(async () => (await lease()).now > at);
      await clock.advance(10_000);
      expect((await lease()).at).toBeGreaterThan(at);
    }
    answered.open();
    expect(await running).toMatchObject({ value: "slow", usage: { turns: 1 } });
    expect(pay.calls).toHaveLength(1);
  });

  it("writes once under a business key, for two hosts at once and for a model that renames its key", async () => {
    const store = await newStore();
    const { rt, pay, run } = await setUp(store, { once: byOrder, run: () => sleep(20, "paid") });
    const other = await startRuntime({ tools: { pay }, store });
    const program = `(try ${PAY} (catch Exception e (ex-data e)))`;
    const values = (await Promise.all([rt.eval(program), other.eval(program)])).map(({ value }) => value);
    expect(values).toContain("paid");
    expect(values).toContainEqual(expect.objectContaining({ reason: "already-done", result: "paid" }));
    expect(pay.calls).toHaveLength(1);

    const keyed = (key) => `(tool/pay {:order "B" :idempotency-key "${key}"})`;
    expect((await run([`(inc ${keyed("one")})`, `(return ${keyed("two")})`])).value).toBe("paid");
    expect(pay.calls).toHaveLength(1);

    expect((await rt.eval(PAY, { tenant: "acme" })).value).toBe("paid");
    await rt.ledger.release((await rt.ledger.list())[0].id);
    expect((await rt.eval(PAY)).value).toBe("paid");
    expect(pay.calls).toHaveLength(3);
  });

  it("tells a repeat, a conflict and a renamed key apart, whatever the order and spelling of the map", async () => {
    const { pay, run } = await setUp(await newStore());
    const calls = [
      "(tool/pay {:order-id 9007199254740993 :cents 5})",
      '(tool/pay {"cents" 5 :order_id 9007199254740993})',
      "(tool/pay {:order-id 9007199254740992 :cents 5})",
      '(tool/pay {:order-id 9007199254740993 :cents 5 :idempotency-key "again"})',
      '(tool/pay {:cents 6 :idempotency-key "again"})',
    ];
    const receipt = (number) => ({ receipt: `r${number}` });
    const { value } = await run([`(return [${calls.map(reasonOf).join(" ")}])`]);
    expect(value).toEqual([receipt(1), "repeated-write", receipt(2), receipt(3), "key-conflict"]);

    const keyed = (key) => `(tool/pay {:cents 5 :idempotency-key "${key}"})`;
    const retry = `(return [${reasonOf(keyed("two"))} ${keyed("one")} ${keyed("two")}])`;
    expect((await run([`(inc ${keyed("one")})`, retry])).value).toEqual(["repeated-write", receipt(1), receipt(2)]);
    expect(pay.calls).toHaveLength(2);
  });

  it("allows 2 calls on a budget of 2, under pmap too", async () => {
    const { pay, run } = await setUp(await newStore());
    for (const over of ["map", "pmap"]) {
      const program = `(${over} (fn [id] (tool/pay {:id id})) [1 2 3 4 5 6 7 8])`;
      const outcome = await run([program], { limits: { toolCalls: 2 } });
      expect(outcome).toMatchObject({
        error: { reason: "tool-call-limit" },
        effects: [{ state: "done" }, { state: "done" }],
      });
      expect(pay.calls).toHaveLength(2);
    }
  });

  it("catches one declined item, and the other 1,499 go through", async () => {
    const paid = new Set();
    const { pay, run } = await setUp(await newStore(), {
      run: ({ id }) => (id === 700 ? Promise.reject(new Declined("No funds.")) : paid.add(id).size),
    });
    const program = "(doseq [id (range 1500)] (try (tool/pay {:id id}) (catch Exception e nil))) (return 1)";
    const { status, effects } = await run([program]);
    expect([status, pay.calls.length, paid.size]).toEqual(["returned", 1500, 1499]);
    expect(effects.filter(({ state }) => state !== "done")).toEqual([
      { tool: "pay", args: { id: 700 }, state: "declined" },
    ]);
  });
});
