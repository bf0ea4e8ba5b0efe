import { expect, test } from "vitest";
import { z } from "zod";
import { agent, tool } from "../../src/index.ts";
import { counted, scripted, startRuntime } from "../support/runtime.ts";

class Money {
  #cents;
  constructor(cents) {
    this.#cents = cents;
  }
  get cents() {
    return this.#cents;
  }
}
class Rounded extends Money {
  toJSON() {
    return "some money";
  }
}

test.each([
  ["private fields", (cents) => new Money(cents)],
  ["a toJSON that says less", (cents) => new Rounded(cents)],
  ["a closure", (cents) => Object.assign(() => cents, { cents })],
])("a plan shows what is sent when a schema makes %s", async (_, make) => {
  let due = 5;
  const pay = counted({ approval: true, input: z.object({ amount: z.number().transform(make) }) });
  const rt = await startRuntime({ tools: { pay, due: tool({ effect: "read", run: () => due }) } });
  const { plan } = await rt.eval("(tool/pay {:amount (tool/due)})");
  expect(plan.writes[0].args).toEqual({ amount: 5 });
  due = 999;
  const changed = await rt.plans.apply(plan.id, { by: "ops" });
  expect([pay.calls, changed.plan.writes[0].args]).toEqual([[], { amount: 999 }]);
  await rt.plans.apply(changed.plan.id, { by: "ops" });
  expect(pay.calls.map(({ amount }) => amount.cents)).toEqual([999]);
});

test("writes and cached reads that differ only inside a class are told apart", async () => {
  const input = z.object({ amount: z.number().transform((cents) => new Money(cents)) });
  const pay = counted({ input });
  const fee = tool({ input, effect: "read", cache: true, run: ({ amount }) => amount.cents });
  const rt = await startRuntime({ tools: { pay, fee } });
  await rt.eval("(doseq [n [1 2]] (tool/pay {:amount (tool/fee {:amount n})}))");
  expect(pay.calls.map(({ amount }) => amount.cents)).toEqual([1, 2]);
});

test("a plan shows a schema's defaults and transforms where they are plain data", async () => {
  const input = z.object({ to: z.string().trim(), on: z.date(), days: z.int().default(30) });
  const rt = await startRuntime({ tools: { bill: counted({ approval: true, input }) } });
  const { plan } = await rt.eval('(tool/bill {:to " a " :on "2026-01-01T00:00:00Z"})');
  expect(plan.writes[0].args).toEqual({ to: "a", on: "2026-01-01T00:00:00.000Z", days: 30 });
});

test("an agent's program is given what its schema made, or the input is refused", async () => {
  class Open {
    constructor(cents) {
      this.cents = cents;
    }
  }
  const taking = (Class) =>
    agent({ prompt: "x", input: z.object({ amount: z.number().transform((cents) => new Class(cents)) }) });
  const rt = await startRuntime({
    agents: { open: taking(Open), hidden: taking(Money) },
    models: { main: scripted("(return data/amount)") },
  });
  expect(await rt.run("open", { amount: 5 })).toEqual({ cents: 5 });
  expect((await rt.runOutcome("hidden", { amount: 5 })).error).toMatchObject({
    reason: "invalid-input",
    message: expect.stringContaining("Money is not data"),
  });
});
