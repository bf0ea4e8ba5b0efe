import { expect, test, vi } from "vitest";
import { StoreError } from "../../src/ledger/stores/store.ts";
import { counted, startRuntime } from "../support/runtime.ts";

/** A tool that throws each of these in turn, and then works. */
const failing = (errors, spec = {}) =>
  counted({
    ...spec,
    run() {
      if (errors.length > 0) throw errors.shift();
      return "done";
    },
  });

test("a mission goes on to its next write after a re-send that failed and another that worked", async () => {
  const charge = failing(Array(5).fill(new Error("socket hang up")), { idempotent: { forMs: 600_000 } });
  const ship = counted();
  const rt = await startRuntime({ tools: { charge, ship } });
  const run = () => rt.eval("(tool/charge {:order 1}) (tool/ship {:order 1})", { mission: "m" });
  expect((await run()).status).toBe("in-doubt");
  expect((await run()).status).toBe("returned");
  expect(ship.calls).toEqual([{ order: 1 }]);
});

test("a plan is stored with its outcome when the store comes back", async () => {
  const pay = counted({ approval: true });
  const rt = await startRuntime({ tools: { pay } });
  const { database } = rt.host;
  const commit = database.commit;
  database.commit = (transaction) =>
    transaction.change.put.some(([key]) => key.startsWith("plan/"))
      ? Promise.reject(new StoreError("The store is away."))
      : commit.call(database, transaction);
  const run = () => rt.eval("(tool/pay {:cents 5})", { mission: "m" });
  expect((await run()).error.reason).toBe("store-unavailable");
  database.commit = commit;
  await database.backlog.catchUp();
  expect((await rt.plans.apply((await run()).plan.id, { by: "ops" })).status).toBe("returned");
  expect(pay.calls).toEqual([{ cents: 5 }]);
});

test("applying a plan does not replay a write that one of the plan's own writes reverses", async () => {
  const once = { key: ({ order }) => order };
  const [reserve, unreserve] = [counted({ once }), counted({ once, approval: true })];
  const rt = await startRuntime({ tools: { reserve, unreserve } });
  const program = "(tool/reserve data/item) (tool/unreserve data/item) (tool/reserve data/item)";
  const { plan } = await rt.eval(program, { data: { item: { order: "A-1" } } });
  expect((await rt.plans.apply(plan.id, { by: "ops" })).error?.reason).toBe("possibly-reversed");
});

test("a session's program that is sent again keeps its reads when its doubt ends only then", async () => {
  let [balance, isKnown] = [100, false];
  const pay = counted({
    run() {
      balance -= 30;
      throw new Error("socket hang up");
    },
    reconcile: () => (isKnown ? { done: "paid" } : undefined),
  });
  const note = counted();
  const rt = await startRuntime({ tools: { pay, note, balance: counted({ effect: "read", run: () => balance }) } });
  const session = rt.session();
  const program = "(let [before (tool/balance)] (tool/pay {:cents 30}) (tool/note {:before before}))";
  expect((await session.eval(program)).status).toBe("in-doubt");
  isKnown = true;
  expect((await session.eval(program)).status).toBe("returned");
  expect([pay.calls.length, note.calls]).toEqual([1, [{ before: 100 }]]);
});

test("a resumed program makes a new write while a parallel branch has yet to repeat its own", async () => {
  const ship = counted();
  const note = counted();
  const stock = counted({
    effect: "read",
    async run() {
      if (stock.calls.length > 1) return 1;
      await vi.waitUntil(() => ship.calls.length === 6, { timeout: 60_000, interval: 5 });
      throw new Error("503");
    },
  });
  const rt = await startRuntime({ tools: { pay: counted(), ship, note, stock } });
  const program = `
    (tool/pay {:order data/a})
    (pmap (fn [branch] (branch))
          [(fn [] (tool/stock) (try (tool/note {:order data/b}) (catch Exception e nil)))
           (fn [] (doseq [n (range 6)] (tool/ship {:order data/a :count n})))])`;
  const run = () => rt.eval(program, { mission: "m", data: { a: "A-1", b: "B-2" } });
  expect((await run()).status).toBe("subject-failure");
  expect((await run()).status).toBe("returned");
  expect([ship.calls.length, note.calls]).toEqual([6, [{ order: "B-2" }]]);
});
