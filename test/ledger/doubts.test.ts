import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, it, vi } from "vitest";
import { z } from "zod";
import { Declined } from "../../src/index.ts";
import { counted, onEachStore, startRuntime } from "../support/runtime.ts";
import { latch, until } from "./waiting.ts";

const hangUp = () => Promise.reject(new Error("socket hang up"));
const idempotent = { forMs: 600_000 };

onEachStore("a doubt", (newStore) => {
  const start = async (tools) => startRuntime({ tools, store: await newStore() });

  it("cannot be caught, stops later writes, lets those in flight settle, and says what to run", async () => {
    const slowIsOut = latch();
    const pay = counted({ run: () => slowIsOut.opened.then(hangUp) });
    const mail = counted();
    const slow = counted({
      async run() {
        slowIsOut.open();
        await until(async () => (await rt.ledger.list({ state: "in-doubt" })).length > 0);
      },
    });
    const rt = await start({ pay, slow, mail });
    const program =
      "(pcalls (fn [] (try (tool/pay {}) (catch Exception e nil))) (fn [] (tool/slow {}) (tool/mail {})))";
    const outcome = await rt.eval(program, { mission: "m" });
    expect(outcome).toMatchObject({ status: "in-doubt", rows: [{ tool: "pay" }] });
    expect(outcome.effects.map(({ tool, state }) => `${tool} ${state}`)).toEqual(["pay in-doubt", "slow done"]);
    expect(outcome.message).toContain(`onceover ledger resolve ${outcome.rows[0].id} --not-done`);
    expect(mail.calls).toHaveLength(0);

    const row = await rt.ledger.resolve(outcome.rows[0].id, { done: 1 }, { by: "ops" });
    expect(row.history).toEqual([{ at: expect.any(Number), by: "ops", what: "done" }]);
    expect((await rt.eval(program, { mission: "m" })).status).toBe("returned");
    expect([pay, slow, mail].map(({ calls }) => calls.length)).toEqual([1, 1, 1]);
  });

  it("holds new writes back while it is being reconciled", async () => {
    const asked = latch();
    const order = [];
    const reconcile = async () => {
      asked.open();
      await until(() => look.calls.length > 0);
      await sleep(50);
      order.push("reconciled");
      return { done: 1 };
    };
    const look = counted({ effect: "read", run: () => asked.opened });
    const rt = await start({
      pay: counted({ run: hangUp, reconcile }),
      look,
      mail: counted({ run: () => order.push("mail") }),
    });
    const outcome = await rt.eval("(pcalls (fn [] (tool/pay {})) (fn [] (tool/look) (tool/mail {})))");
    expect([outcome.value, order]).toEqual([
      [1, 2],
      ["reconciled", "mail"],
    ]);
  });

  it("does not cut off the re-send of a write beside it", async () => {
    const safeIsOut = latch();
    const keys = [];
    const safe = counted({
      idempotent,
      async run(_, { idempotencyKey }) {
        if (keys.push(idempotencyKey) > 1) return "ok";
        safeIsOut.open();
        await until(async () => (await rt.ledger.list({ state: "in-doubt" })).length > 0);
        return hangUp();
      },
    });
    const rt = await start({ pay: counted({ run: () => safeIsOut.opened.then(hangUp) }), safe });
    const outcome = await rt.eval("(pcalls (fn [] (tool/pay {})) (fn [] (tool/safe {})))");
    expect(outcome.rows.map(({ tool }) => tool)).toEqual(["pay"]);
    expect(keys).toEqual([keys[0], keys[0]]);
  });

  it("is re-sent with untouched arguments, only within the service's window, and survives a declined re-send", async () => {
    const seen = [];
    const mutating = counted({
      idempotent,
      input: z.object({ items: z.array(z.number()) }),
      run: ({ items }, { context }) => (seen.push([items.pop(), context.list.pop()]) < 2 ? hangUp() : "ok"),
    });
    const forgetful = counted({ idempotent: { forMs: 1 }, run: () => sleep(10).then(hangUp) });
    const refusing = counted({
      idempotent,
      run: () => (refusing.calls.length > 1 ? Promise.reject(new Declined("Busy")) : hangUp()),
    });
    const rt = await start({ mutating, forgetful, refusing });
    const outcome = await rt.eval("(tool/mutating {:items [1 2]})", { context: { list: [3, 4] } });
    expect(outcome).toMatchObject({ value: "ok", effects: [{ args: { items: [1, 2] }, state: "done" }] });
    expect(seen).toEqual([
      [2, 4],
      [2, 4],
    ]);
    expect([(await rt.eval("(tool/forgetful {})")).status, forgetful.calls.length]).toEqual(["in-doubt", 1]);
    expect((await rt.eval("(tool/refusing {})")).message).toMatch(/re-send was declined/);
  });

  it("takes a reconciled notDone only once the attempt's deadline has passed and its call has ended", async () => {
    const reconcile = () => ({ notDone: true });
    const early = counted({ run: hangUp, reconcile });
    const late = counted({
      timeoutMs: 30,
      reconcile,
      run: (_, { signal }) => (late.calls.length > 1 ? "ok" : once(signal, "abort").then(hangUp)),
    });
    const rt = await start({ early, late });
    expect([(await rt.eval("(tool/early {})")).status, early.calls.length]).toEqual(["in-doubt", 1]);
    await until(async () => (await rt.eval("(tool/late {})", { mission: "m" })).value === "ok");
    expect(late.calls).toHaveLength(2);
  });

  it("takes no reconciled notDone while the call that timed out is still running", async () => {
    const [answered, made] = [latch(), []];
    const reconcile = () => (made.length > 0 ? { done: 1 } : { notDone: true });
    const pay = counted({ timeoutMs: 5, reconcile, run: () => answered.opened.then(() => made.push("paid")) });
    const rt = await start({ pay });
    const run = () => rt.eval("(tool/pay {})", { mission: "m" });
    const [{ id }] = (await run()).rows;
    await until(async () => Date.now() > (await rt.ledger.get(id)).sentAt + 5);
    expect([(await run()).status, pay.calls.length]).toEqual(["in-doubt", 1]);
    answered.open();
    await until(async () => (await run()).status === "returned");
    expect([made, pay.calls.length]).toEqual([["paid"], 1]);
  });

  it("ends by a late settle, and one that contradicts a ruling is raised until someone rules again", async () => {
    const answers = [];
    const pay = counted({
      timeoutMs: 20,
      run: () => new Promise((resolve, reject) => answers.push({ resolve, reject })),
    });
    const rt = await start({ pay });
    const doubt = async (mission) => (await rt.eval("(tool/pay {})", { mission })).rows[0].id;
    const first = await doubt("late");
    answers[0].resolve("paid");
    await until(async () => (await rt.ledger.get(first)).state === "done");
    expect((await rt.eval("(tool/pay {})", { mission: "late" })).value).toBe("paid");

    const warned = vi.spyOn(process, "emitWarning").mockImplementation(() => {});
    const [twice, skipped] = [await doubt("twice"), await doubt("skipped")];
    await rt.ledger.resolve(twice, { notDone: true });
    await rt.ledger.resolve(skipped, { done: "paid" });
    answers[1].resolve("paid");
    answers[2].reject(new Declined("No funds."));
    await until(() => warned.mock.calls.length === 2);
    expect(warned.mock.calls.map(([, type]) => type)).toEqual(["OnceoverContradiction", "OnceoverContradiction"]);
    warned.mockRestore();
    const { effects } = await rt.eval("(tool/pay {})", { mission: "twice" });
    expect([effects, pay.calls.length]).toEqual([[{ tool: "pay", args: {}, state: "done", contradicted: true }], 3]);
    await rt.ledger.resolve(twice, { done: "paid" });
    expect(await rt.ledger.list({ state: "contradicted" })).toMatchObject([{ id: skipped }]);
  });

  it("stops another mission at the same business key, which may take the key once it is free", async () => {
    const pay = counted({ once: { key: (args) => args.order }, run: () => (pay.calls.length > 1 ? "paid" : hangUp()) });
    const rt = await start({ pay });
    const run = (mission) => rt.eval('(tool/pay {:order "A"})', { mission });
    const { rows } = await run("first");
    expect(await run("second")).toMatchObject({ status: "in-doubt", rows });
    await rt.ledger.resolve(rows[0].id, { notDone: true });
    expect((await run("second")).value).toBe("paid");
    expect(await run("first")).toMatchObject({ error: { reason: "already-done" }, effects: [] });
    expect(pay.calls).toHaveLength(2);
  });

  it("outranks a cancellation or a failure that came while the write was out", async () => {
    const stop = new AbortController();
    const pay = counted({ run: () => Promise.resolve(stop.abort()).then(hangUp) });
    const isOut = latch();
    const slow = counted({
      run: () =>
        Promise.resolve(isOut.open())
          .then(() => sleep(50))
          .then(() => Promise.reject(Object.create(null))),
    });
    const rt = await start({ pay, slow, look: counted({ effect: "read", run: () => isOut.opened }) });
    expect((await rt.eval("(tool/pay {})", { signal: stop.signal })).status).toBe("in-doubt");
    expect((await rt.eval("(pcalls (fn [] (tool/slow {})) (fn [] (tool/look) (inc nil)))")).status).toBe("in-doubt");
    expect(await rt.ledger.list({ state: "attempted" })).toEqual([]);
  });

  it("is not raised for a tool that returned, whatever it returned or later did with it", async () => {
    const kept = { total: 1 };
    const tools = {
      wrong: counted({ signature: "() -> :int", run: () => "one" }),
      unstorable: counted({ run: () => () => {} }),
      keeping: counted({ once: true, run: () => kept }),
      change: counted({ effect: "read", run: () => kept.total++ }),
      busy: counted({ run: () => Promise.reject(new Declined("Busy", { retryAfterMs: 1 })) }),
    };
    const rt = await start(tools);
    for (const name of ["wrong", "unstorable"])
      expect(await rt.eval(`(tool/${name} {})`)).toMatchObject({
        error: { reason: "invalid-result" },
        effects: [{ state: "done" }],
      });
    const keep = '(tool/keeping {:idempotency-key "k"})';
    expect((await rt.eval(`${keep} (tool/change) ${keep}`)).value).toEqual({ total: 1 });
    expect([(await rt.eval("(tool/busy {})")).error.reason, tools.busy.calls.length]).toEqual(["declined", 4]);
  });
});
