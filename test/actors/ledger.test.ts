import { expect, it, onTestFinished } from "vitest";
import { LedgerActor } from "../../src/actors/ledger.ts";
import { Transaction } from "../../src/ledger/database.ts";
import { startRoot } from "../../src/supervisors/actor.ts";
import { Supervisor } from "../../src/supervisors/supervisor.ts";

/** A ledger whose first store cannot commit, however often it is asked. */
function overBrokenStore(backoffMs) {
  const log = [];
  const open = async () => {
    const isBroken = log.push("opened") === 1;
    return {
      commit: async () => (isBroken ? Promise.reject(new Error("I/O error")) : { now: 7, applied: [true] }),
      close: async () => log.push("closed"),
    };
  };
  const ledger = new LedgerActor(Object.assign(open, { location: "here" }));
  const supervision = {
    intensity: { restarts: 5, withinMs: 1000 },
    backoff: { firstMs: backoffMs, mostMs: backoffMs },
  };
  const root = new Supervisor("root", supervision, [[ledger, "permanent"]]);
  startRoot(root);
  onTestFinished(() => root.stop());
  return { log, root, commit: () => ledger.commit(new Transaction().change) };
}

it("is restarted on a store that is opened afresh, which answers what waited meanwhile", async () => {
  const { log, root, commit } = overBrokenStore(1);
  await expect(commit()).rejects.toThrow("The store failed: I/O error");
  expect(await commit()).toBe(7);
  expect([log, root.tree[0].restarts]).toEqual([["opened", "closed", "opened"], 1]);
});

it("refuses what waits in its mailbox when it is stopped during a backoff", async () => {
  const { log, root, commit } = overBrokenStore(3_600_000);
  await expect(commit()).rejects.toThrow("I/O error");
  const waiting = expect(commit()).rejects.toThrow("The store was closed.");
  await root.stop();
  await waiting;
  expect(log).toEqual(["opened", "closed"]);
});
