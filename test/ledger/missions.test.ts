import { expect, it } from "vitest";
import { agent } from "../../src/index.ts";
import { counted, onEachStore, scripted, startRuntime } from "../support/runtime.ts";
import { latch, until } from "./waiting.ts";

const names = (found) => found.map(({ mission }) => mission);

onEachStore("a mission", (newStore) => {
  const start = async (tools, more) => startRuntime({ tools, store: await newStore(), ...more });

  it("with no tenant is paged in its place among those of the same name", async () => {
    const rt = await start({});
    const tenants = ["t", undefined, "u"];
    for (const tenant of tenants) await rt.eval("1", { mission: "a", tenant });
    for (const newestFirst of [false, true]) {
      const seen = [];
      for (let page = [{}]; page.length > 0; seen.push(...page.map(({ tenant }) => tenant)))
        page = await rt.missions.list({ mission: "a", limit: 1, after: page[0].id, newestFirst });
      expect(seen).toEqual(newestFirst ? tenants.toReversed() : tenants);
    }
    expect(await rt.missions.list({ mission: "a", tenant: "u" })).toMatchObject([{ tenant: "u" }]);
    expect((await rt.missions.prune({ mission: "a" })).missions).toBeGreaterThan(0);
    expect((await rt.missions.get("a")).prunedAt).toBeDefined();
  });

  it("never has more writes claimed and unsettled than its parallel limit", async () => {
    const seen = [];
    const pay = counted({ run: async () => seen.push((await rt.ledger.list({ state: "attempted" })).length) });
    const rt = await start({ pay }, { limits: { parallel: 3 } });
    expect((await rt.eval("(count (pmap #(tool/pay {:n %}) (range 60)))")).value).toBe(60);
    expect(Math.max(...seen)).toBe(3);
  });

  it("is listed by name, tenant and state, a page at a time, and refuses another input", async () => {
    const rt = await start({ pay: counted() });
    for (const [mission, tenant, program] of [
      ["a", undefined, "(tool/pay {})"],
      ["b", "t", "(inc nil)"],
      ["a", "t", "(tool/pay {})"],
      ["c", undefined, "3"],
    ])
      await rt.eval(program, { mission, tenant });
    expect(names(await rt.missions.list({ tenant: "t", state: "returned" }))).toEqual(["a"]);
    expect(await rt.missions.list({ mission: "a" })).toHaveLength(2);
    expect(await rt.ledger.list({ mission: "a" })).toHaveLength(2);
    expect(await rt.ledger.list({ mission: "a", tenant: "t" })).toMatchObject([{ tenant: "t" }]);
    const page = await rt.missions.list({ limit: 2 });
    expect([names(page), names(await rt.missions.list({ after: page[1].id }))]).toEqual([
      ["a", "b"],
      ["a", "c"],
    ]);
    expect(names(await rt.missions.list({ after: "c", newestFirst: true, limit: 1 }))).toEqual(["a"]);
    await expect(rt.ledger.list({ state: "doubt" })).rejects.toThrow(/no state doubt/);
    const { outcome, journal } = await rt.missions.get("a");
    expect([outcome.value, journal.map(({ type }) => type)]).toEqual([
      { receipt: "r1" },
      ["job", "attempt", "turn", "call"],
    ]);
    expect((await rt.eval("4", { mission: "c" })).error.reason).toBe("mission-conflict");
  });

  it("is cancelled for good while it runs, waits on a plan, is in doubt or has failed", async () => {
    const out = latch();
    const tools = {
      slow: counted({ run: () => out.opened }),
      pay: counted(),
      lost: counted({ run: () => Promise.reject(new Error("lost")) }),
    };
    const store = await newStore();
    const [rt, operator] = [await startRuntime({ tools, store }), await startRuntime({ store })];
    const running = rt.eval("(tool/slow {}) (tool/pay {})", { mission: "running" });
    const planning = rt.eval("(tool/slow {}) (tool/pay {})", { mission: "planned", dryRun: true });
    await until(() => tools.slow.calls.length > 0);
    expect((await operator.missions.cancel("running")).state).toBe("running");
    out.open();
    expect(await running).toMatchObject({ status: "cancelled", effects: [{ tool: "slow", state: "done" }] });

    const { plan } = await planning;
    await operator.missions.cancel("planned", { by: "ops" });
    expect(await rt.plans.get(plan.id)).toMatchObject({ state: "rejected", decision: { by: "ops" } });
    expect((await rt.plans.apply(plan.id, { by: "ops" })).status).toBe("cancelled");

    for (const [mission, program] of [
      ["doubted", "(tool/lost {})"],
      ["failed", "(inc nil)"],
    ]) {
      await rt.eval(program, { mission });
      await operator.missions.cancel(mission);
      expect((await rt.eval(program, { mission })).status).toBe("cancelled");
    }
    expect(await rt.ledger.list({ state: "in-doubt" })).toMatchObject([{ mission: "doubted" }]);
    expect([tools.slow.calls.length, tools.pay.calls.length]).toEqual([1, 0]);
    await expect(operator.missions.cancel("nobody")).rejects.toThrow(/no mission nobody/);
  });

  it("leaves no plan behind when it is cancelled on its way to one", async () => {
    const store = await newStore();
    const operator = await startRuntime({ store });
    const look = counted({ effect: "read", run: () => operator.missions.cancel("m").then(() => 1) });
    const rt = await startRuntime({ tools: { look, pay: counted() }, store });
    expect((await rt.eval("(tool/look) (tool/pay {})", { mission: "m", dryRun: true })).status).toBe("cancelled");
    expect(await rt.plans.list()).toEqual([]);
  });

  it("is pruned of every payload, and keeps its id, its business keys and its doubts", async () => {
    const tools = {
      pay: counted({ once: { key: (args) => args.order }, run: () => "PRIVATE" }),
      mail: counted(),
      lost: counted({ run: () => Promise.reject(new Error("lost")) }),
    };
    const rt = await start(tools);
    const program = '(tool/pay {:order "A" :note "PRIVATE"}) (tool/mail {:to data/to}) "PRIVATE"';
    const options = { mission: "m", data: { to: "PRIVATE" }, context: "PRIVATE", dryRun: true };
    await rt.plans.apply((await rt.eval(program, options)).plan.id, { by: "ops", note: "PRIVATE" });
    const { rows } = await rt.eval('(tool/lost {:to "DOUBTED"})', { mission: "doubted" });
    await rt.eval("(tool/mail {})", { mission: "waiting", dryRun: true });
    const everything = async () =>
      JSON.stringify([
        await rt.missions.get("m"),
        await rt.missions.get("doubted"),
        await rt.ledger.list(),
        await rt.plans.list(),
      ]);

    for (const filter of [undefined, { tenant: "acme" }, { olderThanMs: undefined }])
      await expect(rt.missions.prune(filter)).rejects.toThrow(/needs olderThanMs or a mission/);
    expect((await rt.missions.prune({ olderThanMs: 3_600_000 })).missions).toBe(0);
    expect(await everything()).toContain("PRIVATE");
    await rt.missions.cancel("doubted");
    expect(await rt.missions.prune({ olderThanMs: 0 })).toEqual({ missions: 2, writes: 2, plans: 1, doubtsKept: 1 });
    expect(await everything()).not.toContain("PRIVATE");
    expect((await rt.ledger.get(rows[0].id)).args).toEqual({ to: "DOUBTED" });
    expect((await rt.missions.get("waiting")).outcome.status).toBe("planned");

    expect((await rt.eval(program, options)).error.reason).toBe("mission-pruned");
    expect((await rt.eval('(tool/pay {:order "A" :note "PRIVATE"})')).error.reason).toBe("already-done");
    expect([tools.pay.calls.length, tools.mail.calls.length]).toEqual([1, 1]);
    await rt.ledger.resolve(rows[0].id, { notDone: true });
    await rt.missions.prune({ olderThanMs: 0 });
    expect(await everything()).not.toContain("DOUBTED");
  });

  it("gives a caller who only waited the same failure, but not another caller's abort", async () => {
    let out = latch();
    const pay = counted({ run: () => out.opened });
    const rt = await start({ pay });
    const race = async (program, mission, whileBothWait) => {
      const stop = new AbortController();
      const first = rt.eval(program, { mission, signal: stop.signal });
      const calls = pay.calls.length;
      await until(() => pay.calls.length > calls);
      const { database } = rt.host;
      const { get } = database;
      const looked = latch();
      database.get = (...args) => get.apply(database, args).finally(looked.open);
      const second = rt.eval(program, { mission });
      await looked.opened;
      database.get = get;
      whileBothWait?.(stop);
      out.open();
      out = latch();
      return (await Promise.all([first, second])).map(({ status }) => status);
    };
    expect(await race("(tool/pay {}) (inc nil)", "fails")).toEqual(["subject-failure", "subject-failure"]);
    expect((await rt.missions.get("fails")).epoch).toBe(1);
    expect(await race("(tool/pay {}) 1", "aborted", (stop) => stop.abort())).toEqual(["cancelled", "returned"]);
    expect(pay.calls).toHaveLength(2);
  });

  it("restarts with a mended agent over the same rows, and never gives one agent another's value", async () => {
    const [pay, mail] = [counted(), counted({ approval: true })];
    const rt = await start({ pay, mail }, { models: { main: scripted("(return 1)") } });
    const run = (program) =>
      rt.runOutcome(agent({ signature: "() -> :int", program, tools: ["pay", "mail"] }), {}, { mission: "m" });
    expect((await run("(tool/pay {}) (inc nil)")).status).toBe("subject-failure");
    const { plan } = await run("(tool/pay {}) (tool/mail {}) 2");
    expect((await rt.plans.apply(plan.id, { by: "ops" })).value).toBe(2);
    expect((await run("3")).error.reason).toBe("mission-conflict");
    expect([pay.calls.length, mail.calls.length]).toEqual([1, 1]);
  });

  it("shares a cached read under pmap, until its next write", async () => {
    const look = counted({ effect: "read", cache: true, run: () => look.calls.length });
    const rt = await start({ look, pay: counted() });
    const looks = "(pmap (fn [_] (tool/look {})) [1 2 3])";
    expect((await rt.eval(`(let [before ${looks}] (tool/pay {}) [before ${looks}])`)).value).toEqual([
      [1, 1, 1],
      [2, 2, 2],
    ]);
  });
});
