import { expect, it, onTestFinished, vi } from "vitest";
import { Gate } from "../../src/engine/gate/gate.ts";
import { agent } from "../../src/index.ts";
import { Lease } from "../../src/ledger/lease.ts";
import { latch, until } from "../ledger/waiting.ts";
import { manualClock } from "../support/clock.ts";
import { counted, onEachStore, scripted, startRuntime } from "../support/runtime.ts";

const PROGRAM = "(tool/pay {:step 1 :who data/who}) (tool/wait {}) (tool/pay {:step 2 :who data/who}) (return 1)";
const clerk = agent({ signature: "(who :string) -> :int", prompt: "Pay.", tools: ["pay", "wait"] });

/** Makes a method of ours throw whenever `when` says so. */
function breaking(prototype, method, when) {
  const original = prototype[method];
  const spy = vi.spyOn(prototype, method).mockImplementation(function (...args) {
    if (when(this, ...args)) throw new Error("A fault of ours.");
    return original.apply(this, args);
  });
  onTestFinished(() => spy.mockRestore());
}

async function shop(store) {
  const released = latch();
  const [pay, wait] = [counted(), counted({ effect: "read", run: () => released.opened.then(() => null) })];
  const main = scripted(PROGRAM);
  const rt = await startRuntime({ tools: { pay, wait }, agents: { clerk }, models: { main }, store });
  const run = (who, options) => rt.runOutcome("clerk", { who }, { mission: who, ...options });
  const paid = () => pay.calls.map(({ who, step }) => `${who}${step}`).sort();
  const restarts = () =>
    Object.fromEntries(rt.tree.find(({ name }) => name === "missions").children.map((one) => [one.name, one.restarts]));
  return { rt, run, wait, main, paid, restarts, release: released.open };
}

onEachStore("a mission's actor", (newStore) => {
  it("crashes alone when its timer throws, and the mission goes on from its journal", async () => {
    const { rt, run, wait, main, paid, restarts, release } = await shop(await newStore());
    const clock = manualClock();
    rt.host.clock = clock;
    const running = ["a", "b", "c"].map((who) => run(who));
    await until(() => wait.calls.length === 3);
    let faults = 0;
    breaking(Lease.prototype, "keepRenewing", (lease) => lease.record.mission === "b" && faults++ === 0);
    await clock.advance(5000);
    await until(() => wait.calls.length === 4);
    expect(restarts()).toEqual({ "mission a": 0, "mission b": 1, "mission c": 0 });
    release();
    expect((await Promise.all(running)).map(({ value }) => value)).toEqual([1, 1, 1]);
    expect([paid(), main.requests.length]).toEqual([["a1", "a2", "b1", "b2", "c1", "c2"], 3]);
    expect((await run("d")).value).toBe(1);
  });

  it("gives up after three restarts, and leaves a mission that can be resumed once the fault is mended", async () => {
    const { run, paid, release } = await shop(await newStore());
    release();
    let [faults, isBroken] = [0, true];
    breaking(
      Gate.prototype,
      "serve",
      (gate, { name }) => isBroken && !gate.mode.rehearsal && name === "wait" && ++faults,
    );
    expect(await run("a")).toMatchObject({ error: { reason: "internal-error" }, effects: [{ state: "done" }] });
    expect([faults, paid()]).toEqual([4, ["a1"]]);
    isBroken = false;
    expect([(await run("a")).value, paid()]).toEqual([1, ["a1", "a2"]]);
  });

  it.each([
    ["cancelled", "cancelled", ({ controller }) => controller.abort()],
    ["shut down", "runtime-failure", ({ rt }) => void rt.close()],
  ])("stays %s if it was told so while it was crashing", async (_, status, tell) => {
    const { rt, run, paid, release } = await shop(await newStore());
    release();
    const controller = new AbortController();
    let faults = 0;
    breaking(Gate.prototype, "serve", (gate, { name }) => !gate.mode.rehearsal && name === "wait" && faults++ === 0);
    breaking(Lease.prototype, "handOver", () => tell({ rt, controller }));
    const outcome = await run("a", { signal: controller.signal });
    expect([outcome.status, outcome.error?.reason ?? "shutdown", paid()]).toEqual([status, "shutdown", ["a1"]]);
  });
});

it("starts a session's program afresh after a crash, and keeps the definitions from before it", async () => {
  const { rt, paid, release } = await shop();
  release();
  const session = rt.session();
  await session.eval("(def n 1)");
  let faults = 0;
  breaking(Gate.prototype, "serve", () => faults++ % 2 === 0 && faults < 4);
  expect((await session.eval('(def n (inc n)) (tool/pay {:who "s" :step n}) (tool/wait {}) n')).value).toBe(2);
  expect([(await session.eval("n")).value, paid()]).toEqual([2, ["s2"]]);
});
