import { expect, it } from "vitest";
import { agent } from "../../src/index.ts";
import { counted, onEachStore, scripted, startRuntime } from "../support/runtime.ts";

const clerk = agent({
  signature: "(order :string) -> {refunded :bool}",
  prompt: "Refund {{order}}",
  tools: ["refund"],
});
const REFUND = "(tool/refund {:order data/order :cents 5})";

onEachStore("the main job", (newStore) => {
  it("gives a typed value, and the same one when the mission is run again", async () => {
    const [refund, main] = [counted(), scripted(`${REFUND} (return {:refunded true})`)];
    const rt = await startRuntime({ tools: { refund }, agents: { clerk }, models: { main }, store: await newStore() });
    const outcome = await rt.runOutcome("clerk", { order: "A" }, { mission: "m" });
    expect(outcome).toMatchObject({ status: "returned", value: { refunded: true }, usage: { turns: 1, toolCalls: 1 } });
    expect(outcome.effects).toEqual([{ tool: "refund", args: { order: "A", cents: 5 }, state: "done" }]);
    expect(await rt.runOutcome("clerk", { order: "A" }, { mission: "m" })).toEqual(outcome);
    expect([refund.calls.length, main.requests.length]).toEqual([1, 1]);
  });

  it("retries a return that does not fit, and tells the model what was already written", async () => {
    const [refund, main] = [
      counted(),
      scripted(`(return {:refunded (count ${REFUND})})`, `${REFUND} (return {:refunded true})`),
    ];
    const rt = await startRuntime({ tools: { refund }, agents: { clerk }, models: { main }, store: await newStore() });
    expect(await rt.run("clerk", { order: "A" })).toEqual({ refunded: true });
    expect(refund.calls).toHaveLength(1);
    expect(main.requests[1].messages.at(-1).content).toMatch(
      /refunded: expected :bool[\s\S]*already been made[\s\S]*tool\/refund/,
    );
  });

  it("stops at a doubt, and resumes without asking the model again once it is resolved", async () => {
    const refund = counted({ run: () => Promise.reject(new Error("socket hang up")) });
    const main = scripted(`(try ${REFUND} (catch Exception e nil)) (return {:refunded true})`);
    const rt = await startRuntime({ tools: { refund }, agents: { clerk }, models: { main }, store: await newStore() });
    const run = () => rt.runOutcome("clerk", { order: "A" }, { mission: "m" });
    const { status, rows } = await run();
    expect([status, (await run()).status]).toEqual(["in-doubt", "in-doubt"]);
    await rt.ledger.resolve(rows[0].id, { done: {} });
    expect((await run()).status).toBe("returned");
    expect([refund.calls.length, main.requests.length]).toEqual([1, 1]);
  });

  it("plans in stages, and replaces a plan whose reads have changed", async () => {
    let balance = 10;
    const [pay, mail] = [counted(), counted()];
    const tools = { pay, mail, balance: counted({ effect: "read", run: () => balance }) };
    const rt = await startRuntime({ tools, store: await newStore() });
    const first = await rt.eval("(tool/mail {:about (name (:receipt (tool/pay {:cents (tool/balance)})))})", {
      dryRun: true,
    });
    expect(first.plan).toMatchObject({ writes: [{ tool: "pay", args: { cents: 10 } }], complete: false });
    balance = 7;
    const second = await rt.plans.apply(first.plan.id, { by: "test" });
    expect(second.plan).toMatchObject({
      writes: [{ args: { cents: 7 } }],
      changes: { reads: [{ before: 10, after: 7 }] },
    });
    const third = await rt.plans.apply(second.plan.id, { by: "test" });
    expect(third.plan).toMatchObject({ writes: [{ tool: "mail", args: { about: "r1" } }], complete: true });
    const done = await rt.plans.apply(third.plan.id, { by: "test" });
    expect(done).toMatchObject({ status: "returned", value: { receipt: "r1" } });
    expect(await rt.plans.apply(third.plan.id, { by: "test" })).toEqual(done);
    expect([pay.calls, mail.calls]).toEqual([[{ cents: 7 }], [{ about: "r1" }]]);
  });

  it("keeps a session's definitions, and does not repeat the write of a program that failed", async () => {
    const pay = counted();
    const session = (await startRuntime({ tools: { pay }, store: await newStore() })).session();
    await session.eval("(def cents 5) 2");
    expect((await session.eval("(def cents 6) (tool/pay {:cents 5}) (inc nil)")).status).toBe("subject-failure");
    expect((await session.eval("[(tool/pay {:cents cents}) *1]")).value).toEqual([{ receipt: "r1" }, 2]);
    expect((await session.eval("(tool/pay {:cents cents})")).error.reason).toBe("repeated-write");
    expect(pay.calls).toHaveLength(1);
  });
});
