import { expect, it, vi } from "vitest";
import { usingStore } from "../../src/ledger/copy/copy.ts";
import { piecesOf } from "../../src/ledger/copy/pieces.ts";
import { enforceRetention } from "../../src/ledger/retention.ts";
import { storeOpener } from "../../src/ledger/stores/open.ts";
import { counted, onEveryStore, startRuntime } from "../support/runtime.ts";

const bank = () => ({
  refund: counted({ once: { key: ({ order }) => order } }),
  wire: counted({ approval: true }),
  lost: counted({ run: () => Promise.reject(new Error("no reply")) }),
});
const REFUND = '(tool/refund {:order "A" :cents 1})';
const expire = (rt, retainMs) => enforceRetention(rt.host.database, { retainMs, everyMs: 0, isWanted: () => true });

onEveryStore("retention", (newStore) => {
  it("leaves one short record of a mission and one of its key, and they still refuse a repeat", async () => {
    const [store, tools] = [await newStore(), bank()];
    const rt = await startRuntime({ store, tools });
    const { plan } = await rt.eval(`(do ${REFUND} (tool/wire {}))`, { mission: "m", tenant: "acme" });
    await rt.plans.apply(plan.id, { by: "ops" });
    await expire(rt, 60_000);
    expect(await rt.ledger.list()).toHaveLength(2);
    await expire(rt, -1000);

    const left = await usingStore(storeOpener(store), async (opened) => {
      const pieces = [];
      for await (const piece of piecesOf(opened)) pieces.push(piece);
      return pieces.filter(({ record = "" }) => !/^(keyed-tools|key-search|retention)\//.test(record));
    });
    expect(left.map(({ record, log, index }) => (record ?? log ?? index).split("/")[0]).sort()).toEqual([
      "events",
      "mission",
      "write",
    ]);
    for (const { record = "", version = "", bytes = [], items = [] } of left)
      expect([record.length + version.length + bytes.length < 70, items]).toEqual([true, []]);

    const again = (program, mission) => rt.eval(program, { mission, tenant: "acme" });
    expect(await again(REFUND, "m")).toMatchObject({ mission: "m", error: { reason: "mission-pruned" } });
    expect(await rt.wait("m", { tenant: "acme" })).toMatchObject({ mission: "m", error: { reason: "mission-pruned" } });
    expect((await again(REFUND)).error.reason).toBe("already-done");
    expect((await again(REFUND.replace("1", "2"))).error.reason).toBe("key-conflict");
    expect([tools.refund.calls.length, tools.wire.calls.length]).toEqual([1, 1]);
  });
});

it("keeps what waits for a person, and tells a reader whose events have gone", async () => {
  const rt = await startRuntime({ tools: bank() });
  const { plan } = await rt.eval("(tool/wire {})");
  await rt.eval("(tool/lost {})");
  await expire(rt, -1000);
  expect([(await rt.missions.list()).map(({ state }) => state), (await rt.ledger.list())[0].state]).toEqual([
    ["planned", "in-doubt"],
    "in-doubt",
  ]);
  await expect(rt.events({ after: "1" }).next()).rejects.toThrow("have been trimmed");
  expect((await rt.plans.apply(plan.id, { by: "ops" })).status).toBe("returned");
  for (const events of [rt.events(), rt.events({ group: "g" })]) {
    expect((await events.next()).value).toMatchObject({ type: "plan", state: "approved" });
    await events.return();
  }
});

it("is the work of a worker whose runtime has retain", async () => {
  await expect(startRuntime({ retain: "a month" })).rejects.toThrow(/retain must be a duration, such as "30d"/);
  const rt = await startRuntime({ tools: bank(), retain: "1s" });
  await rt.eval(REFUND);
  await rt.worker();
  await vi.waitUntil(async () => (await rt.missions.list()).length === 0, { timeout: 60_000 });
  expect((await rt.eval(REFUND)).error.reason).toBe("already-done");
});
