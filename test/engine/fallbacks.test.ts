import { describe, expect, it } from "vitest";
import { agent } from "../../src/index.ts";
import { counted, scripted, startRuntime } from "../support/runtime.ts";

const card = (order, cents = 50) => `(tool/card {:order "${order}" :cents ${cents}})`;
const BANK = '(tool/bank {:order "A-1"})';
const orBank = (first) => `(try ${first} (catch Exception e ${BANK})) (tool/down)`;
const SETBACKS = [
  ["a failed read", `(tool/limit) ${card("A-1")}`],
  ["a quota's decline", card("A-1", 500)],
];

function bank() {
  let tries = 0;
  return {
    limit: counted({ effect: "read", run: () => (tries++ === 0 ? Promise.reject(new Error("503")) : 100) }),
    card: counted({ quota: { max: 100, amount: ({ cents }) => cents, over: "decline" } }),
    bank: counted(),
    down: counted({ effect: "read", run: () => Promise.reject(new Error("503")) }),
  };
}

async function clerk(first, second) {
  const tools = bank();
  const agents = { clerk: agent({ prompt: "Collect it.", tools: Object.keys(tools) }) };
  const rt = await startRuntime({ tools, agents, models: { main: scripted(first, `${second} (return true)`) } });
  return { rt, tools, outcome: await rt.runOutcome("clerk", { orders: ["A-1", "B-2"] }) };
}

describe.each(SETBACKS)("after %s, a write that a failed program made", (_, first) => {
  it("holds the write that it may have been made in place of", async () => {
    const { rt, tools, outcome } = await clerk(orBank(first), card("A-1"));
    expect([tools.bank.calls.length, tools.card.calls]).toEqual([1, []]);
    expect(outcome.plan.writes[0].caution.message).toMatch(/went on to make \(tool\/bank/);
    await rt.plans.apply(outcome.plan.id, { by: "ann" });
    expect(tools.card.calls).toHaveLength(1);
  });

  it.each([
    ["is about something else", card("B-2")],
    ["follows a repeat of it", `${BANK} ${card("A-1")}`],
  ])("does not hold a write that %s", async (_, second) => {
    const { tools, outcome } = await clerk(orBank(first), second);
    expect([outcome.status, tools.card.calls.length, tools.bank.calls.length]).toEqual(["returned", 1, 1]);
  });

  it("holds a session's later write until a person has approved one", async () => {
    const tools = bank();
    const rt = await startRuntime({ tools });
    const session = rt.session();
    await session.eval(orBank(first));
    const { plan } = await session.eval(card("A-1"));
    expect(tools.card.calls).toEqual([]);
    await rt.plans.apply(plan.id, { by: "ann" });
    expect((await session.eval(card("A-1", 5))).status).toBe("returned");
  });
});

it("a write that came before the failed read holds nothing", async () => {
  const { outcome } = await clerk(`${BANK} (tool/limit)`, card("A-1"));
  expect(outcome.status).toBe("returned");
});
