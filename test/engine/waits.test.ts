import { describe, expect, onTestFinished, test } from "vitest";
import { agent, createClient, tool } from "../../src/index.ts";
import { manualClock } from "../support/clock.ts";
import { counted, onEachStore, scratchFolder, scripted, startRuntime } from "../support/runtime.ts";

const [HOUR, DAY] = [3_600_000, 86_400_000];

/** A runtime whose missions see a clock that moves when it is told to. */
async function onManualClock(options) {
  const rt = await startRuntime(options);
  rt.host.clock = manualClock();
  return { rt, clock: rt.host.clock };
}

onEachStore("waiting", (newStore) => {
  test("a mission that waits outlives its runtime, and a worker goes on with it at its time and at its signal", async () => {
    const [pay, store] = [counted(), await newStore()];
    const first = await startRuntime({ tools: { pay }, store });
    const program = '(tool/pay {:n 1}) (wait/sleep "300ms") (tool/pay {:n 2}) (:ref (wait/signal "bank"))';
    const { status, until } = await first.eval(program, { mission: "m", tenant: "t" });
    expect([status, pay.calls.length]).toEqual(["waiting", 1]);
    await first.close();
    await (await startRuntime({ tools: { pay }, store })).worker();
    const client = await createClient({ store });
    onTestFinished(() => client.close());
    const state = async () => (await client.missions.get("m", { tenant: "t" })).wait?.signals;
    await expect.poll(state, { timeout: 10_000 }).toEqual(["bank"]);
    expect(Date.now()).toBeGreaterThanOrEqual(until);
    expect((await client.cluster.depth()).waiting).toBe(1);
    const send = () => client.signal("m", "bank", { ref: "r1" }, { id: "e1", tenant: "t" });
    const sent = await Promise.all([send(), send()]);
    expect(sent.map(({ status }) => status).sort()).toEqual(["duplicate", "stored"]);
    expect((await client.wait("m", { tenant: "t" })).value).toBe("r1");
    expect(pay.calls).toEqual([{ n: 1 }, { n: 2 }]);
  });

  test("no signal is lost that comes as its mission stops to wait", async () => {
    const agents = { a: agent({ program: '(mapv (fn [_] (wait/signal "s")) (range 3))' }) };
    const rt = await startRuntime({ agents, store: await newStore() });
    await rt.worker();
    const values = Array.from({ length: 20 }, async (_, lag) => {
      const { mission } = await rt.submit("a");
      for (const n of [1, 2, 3])
        await new Promise((go) => setTimeout(go, lag * 3)).then(() => rt.signal(mission, "s", n));
      return (await rt.wait(mission)).value;
    });
    expect(await Promise.all(values)).toEqual(Array(20).fill([1, 2, 3]));
  });

  test("a mission submitted with runAt starts then, and not before", async () => {
    const stamp = counted({ run: () => Date.now() });
    const agents = { a: agent({ program: "(tool/stamp {})", tools: ["stamp"] }) };
    const rt = await startRuntime({ tools: { stamp }, agents, store: await newStore() });
    await rt.worker();
    const runAt = new Date(Date.now() + 500);
    const { mission } = await rt.submit("a", {}, { runAt: runAt.toISOString() });
    await rt.submit("a", {}, { mission: "far", runAt: new Date(Date.now() + DAY) });
    expect((await rt.runOutcome("a", {}, { mission: "far" })).status).toBe("waiting");
    expect((await rt.wait(mission)).value).toBeGreaterThanOrEqual(runAt.getTime());
    expect(stamp.calls).toHaveLength(1);
  });
});

describe("a sleep", () => {
  test("ends at the time that it first had, moves the program's clock, and is not wall time", async () => {
    const { rt, clock } = await onManualClock();
    const program = '(let [t (System/currentTimeMillis)] (wait/sleep "3d") (- (System/currentTimeMillis) t))';
    const run = () => rt.eval(program, { mission: "m", limits: { wallMs: 60_000 } });
    const until = clock.wall() + 3 * DAY;
    expect(await run()).toMatchObject({ status: "waiting", until });
    await clock.advance(3 * DAY - 1);
    expect(await run()).toMatchObject({ status: "waiting", until });
    await clock.advance(1);
    expect(Math.round((await run()).value / HOUR)).toBe(72);
  });

  test("lets other branches and child agents go on, and asks no model again", async () => {
    const pay = counted();
    const main = scripted('(wait/sleep "2h") (return (tool/pay {:by "child"}))');
    const agents = { child: agent({ prompt: "Go.", tools: ["pay", "wait"] }) };
    const { rt, clock } = await onManualClock({ tools: { pay }, agents, models: { main } });
    const program = '(pcalls #(tool/child {}) #(do (wait/sleep "1h") (tool/pay {:by "late"})) #(tool/pay {:by "now"}))';
    const seen = [];
    for (let hours = 0; hours < 3; hours++, await clock.advance(HOUR))
      seen.push([(await rt.eval(program, { mission: "m" })).status, pay.calls.at(-1).by]);
    expect(seen).toEqual([
      ["waiting", "now"],
      ["waiting", "late"],
      ["returned", "child"],
    ]);
    expect([pay.calls.length, main.requests.length]).toEqual([3, 1]);
  });

  test("is seen through by a runtime that waits with no worker", async () => {
    const rt = await startRuntime({ store: scratchFolder() });
    const { mission } = await rt.eval('(wait/sleep 50) (wait/until "2001-01-01T00:00:00+01:00") 7');
    expect((await rt.wait(mission)).value).toBe(7);
  });

  test("can be cancelled, with its writes undone", async () => {
    const undone = [];
    const { rt, clock } = await onManualClock({ tools: { pay: counted({ undo: (args) => undone.push(args) }) } });
    const run = () => rt.eval('(tool/pay {:n 1}) (wait/sleep "1h") (tool/pay {:n 2})', { mission: "m" });
    await run();
    await rt.missions.cancel("m", { undo: true });
    await clock.advance(DAY);
    expect([(await run()).status, undone]).toEqual(["cancelled", [{ n: 1 }]]);
    expect(await rt.signal("m", "late")).toEqual({ status: "ended" });
  });

  test("stops at the limit on waits", async () => {
    const rt = await startRuntime();
    expect((await rt.eval("(loop [] (wait/sleep 0) (recur))", { limits: { waits: 5 } })).error.reason).toBe(
      "wait-limit",
    );
  });
});

describe("a signal", () => {
  const WAIT = '(wait/signal "bank" {:timeout "1h"})';

  test("that came in time wins, however late the mission wakes", async () => {
    const { rt, clock } = await onManualClock();
    const run = () => rt.eval(`[${WAIT} ${WAIT}]`, { mission: "m" });
    expect(await run()).toMatchObject({ status: "waiting", signal: "bank", until: clock.wall() + HOUR });
    await rt.signal("m", "other", 0);
    await rt.signal("m", "bank");
    await clock.advance(DAY);
    expect((await run()).status).toBe("waiting");
    await clock.advance(HOUR);
    expect((await run()).value).toEqual([true, null]);
  });

  test("that came late loses to the timeout, and is kept for the next wait", async () => {
    const rt = await startRuntime();
    const run = () => rt.eval(`[(wait/signal "bank" {:timeout "100ms"}) ${WAIT}]`, { mission: "m" });
    const { until } = await run();
    await expect.poll(Date.now).toBeGreaterThan(until);
    await rt.signal("m", "bank", "late");
    expect((await run()).value).toEqual([null, "late"]);
  });

  test("goes to one of the branches that wait for it, and again to the turn after a failed one", async () => {
    const main = scripted(`${WAIT} (/ 1 0)`, `(return (sort (pcalls (fn [] ${WAIT}) (fn [] ${WAIT}))))`);
    const rt = await startRuntime({ agents: { a: agent({ prompt: "Go." }) }, models: { main } });
    const run = () => rt.runOutcome("a", {}, { mission: "m" });
    for (const n of [1, 2]) {
      expect((await run()).status).toBe("waiting");
      await rt.signal("m", "bank", n);
    }
    expect((await run()).value).toEqual([1, 2]);
  });

  test("is erased with its mission", async () => {
    const rt = await startRuntime();
    await rt.eval(WAIT, { mission: "m" });
    await rt.signal("m", "bank", "private");
    const { id } = await rt.missions.cancel("m");
    expect(await rt.host.database.logLength(`signals/${id}`)).toBe(1);
    await rt.missions.prune({ mission: "m" });
    expect(await rt.host.database.logLength(`signals/${id}`)).toBe(0);
  });
});

test("bad waits, signals and times are refused with their cause", async () => {
  const rt = await startRuntime({ agents: { a: agent({ program: "1" }) } });
  for (const [program, message] of [
    ['(wait/sleep "3 days")', /Expected a duration/],
    ["(wait/sleep -1)", /Expected a duration/],
    ['(wait/until "2030-01-31T09:00")', /Give its offset/],
    ['(wait/until "2030-02-30T09:00Z")', /Expected an instant/],
    ['(wait/signal "s" {:timout "1h"})', /no option.*timout/],
  ])
    expect((await rt.eval(program)).error.message).toMatch(message);
  expect((await rt.session().eval('(wait/sleep "1s")')).status).toBe("waiting");
  await rt.eval('(wait/signal "s")', { mission: "m" });
  await expect(rt.signal("typo", "s", 1)).rejects.toThrow("There is no mission typo.");
  await expect(rt.signal("m", "", 1)).rejects.toThrow(/name must be/);
  await expect(rt.signal("m", "s", { f() {} })).rejects.toThrow(/function/);
  await expect(rt.signal("m", "s", "x".repeat(2 ** 21))).rejects.toThrow(/bytes|larger/);
  for (const runAt of ["tomorrow", "2030-01-31T09:00", new Date(Number.NaN), 5])
    await expect(rt.submit("a", {}, { runAt })).rejects.toThrow(/runAt must be/);
});

describe("a wait among plans, votes and recordings", () => {
  const PROGRAM = '(tool/pay {:n 1}) (tool/pay {:n (wait/signal "bank")}) (return "paid")';

  test("a dry run stops at it, and it begins only once the writes before it are made", async () => {
    const pay = counted();
    const { rt, clock } = await onManualClock({ tools: { pay } });
    for (const before of ["", "(tool/pay {:n 1})"]) {
      const { plan } = await rt.eval(`${before} (wait/sleep "1h") (tool/pay {:n 2})`, { dryRun: true });
      expect([plan.complete, plan.writes.length]).toEqual([false, before ? 1 : 0]);
      await clock.advance(DAY);
      expect(await rt.plans.apply(plan.id, { by: "ann" })).toMatchObject({ until: clock.wall() + HOUR });
    }
    expect(pay.calls).toEqual([{ n: 1 }]);
  });

  test("a write that needs approval in another branch is not kept waiting", async () => {
    const rt = await startRuntime({ tools: { pay: counted({ approval: true }) } });
    const { plan } = await rt.eval('(pcalls #(wait/signal "bank") #(tool/pay {:n 1}))');
    expect(await rt.plans.apply(plan.id, { by: "ann" })).toMatchObject({ status: "waiting", signal: "bank" });
  });

  test("applying a plan does not take a read from before a wait for a changed one", async () => {
    let level = 1;
    const [gauge, pay] = [tool({ effect: "read", cache: true, run: () => level }), counted({ approval: true })];
    const { rt, clock } = await onManualClock({ tools: { gauge, pay } });
    const run = () =>
      rt.eval('(let [a (tool/gauge)] (wait/sleep "1d") (tool/pay {:n (- (tool/gauge) a)}))', { mission: "m" });
    await run();
    level = 5;
    await clock.advance(DAY);
    await rt.plans.apply((await run()).plan.id, { by: "ann" });
    expect(pay.calls).toEqual([{ n: 4 }]);
  });

  test.each([PROGRAM, '(let [n (wait/signal "bank")] (tool/pay {:n 1}) (tool/pay {:n n}) (return "paid"))'])(
    "a vote's winner waits, and the candidates are counted again after it: %s",
    async (program) => {
      const [pay, main] = [counted(), scripted(program)];
      const agents = { a: agent({ prompt: "Go.", tools: ["pay"] }) };
      const rt = await startRuntime({ tools: { pay }, agents, models: { main } });
      const run = () => rt.runOutcome("a", {}, { mission: "m", candidates: 3 });
      expect((await run()).status).toBe("waiting");
      const asked = main.requests.length;
      await rt.signal("m", "bank", 2);
      expect(await run()).toMatchObject({ value: "paid", votes: [{ by: "quorum" }, { by: "quorum" }] });
      expect([pay.calls, main.requests.length]).toEqual([[{ n: 1 }, { n: 2 }], asked]);
    },
  );

  test("the corpus replays and compares a mission at once, with its signals and its undos", async () => {
    const pay = counted({ undo() {} });
    const main = scripted(
      `(try (saga (tool/pay {:n 0}) (wait/sleep "9d") (/ 1 0)) (catch Exception e nil)) ${PROGRAM}`,
    );
    const agents = { a: agent({ prompt: "Go.", tools: ["pay"] }) };
    const { rt, clock } = await onManualClock({ tools: { pay }, agents, models: { main } });
    const run = () => rt.runOutcome("a", {}, { mission: "m" });
    await run();
    await rt.signal("m", "bank", 2);
    await clock.advance(9 * DAY);
    expect((await run()).value).toBe("paid");
    const dir = scratchFolder();
    await rt.corpus.add(dir);
    expect(await rt.corpus.replay(dir)).toMatchObject({ ok: true, missions: [{ mission: "m" }] });
    expect(await rt.corpus.compare(dir, { model: "main", runs: 1 })).toMatchObject({ score: { passed: 1 } });
    expect(pay.calls).toHaveLength(3);
  });
});

test("only an agent that names wait among its tools is told of it, in a chat too", async () => {
  const main = scripted("(return 1)");
  const agents = { a: agent({ prompt: "Go.", tools: ["wait"] }), b: agent({ prompt: "Go." }) };
  const rt = await startRuntime({ agents, models: { main } });
  await rt.run("a");
  await rt.run("b");
  await rt.chat("a").send("Hello");
  expect(main.requests.map(({ system }) => system.includes("wait/signal"))).toEqual([true, false, true]);
});
