import { expect, test } from "vitest";
import { agent } from "../../../src/index.ts";
import { counted, onEachStore, scripted, startRuntime } from "../../support/runtime.ts";

const crediting = (order, cents) => `(tool/credit {:order "${order}" :cents ${cents}}) (return true)`;

onEachStore("a chat that was pruned", (newStore) => {
  test.each([
    ["rejected", (rt, id) => rt.plans.reject(id, { by: "ann" }), "was-rejected"],
    ["omitted", (rt, id) => rt.plans.apply(id, { by: "ann", omit: [1] }), "was-amended"],
  ])("still holds what a person %s, in another process", async (_, decide, reason) => {
    const store = await newStore();
    const tools = { ship: counted({ approval: true }), credit: counted() };
    const agents = { clerk: agent({ prompt: "Settle it.", tools: ["ship", "credit"] }) };
    const open = async (...replies) => {
      const rt = await startRuntime({ tools, agents, store, models: { main: scripted(...replies) } });
      return { rt, chat: rt.chat("clerk", {}, { id: "c" }) };
    };
    const first = await open(`(tool/ship {:order "B-2"}) ${crediting("A-1", 31)}`);
    await decide(first.rt, (await first.chat.send("Go.")).plan.id);
    expect(await first.rt.missions.prune({ olderThanMs: 0 })).toMatchObject({ plans: 1 });

    const { chat } = await open(crediting("A-1", 31), crediting("A-1", 59), crediting("C-3", 59));
    const held = [await chat.send("Again."), await chat.send("In other words.")];
    await chat.send("Another order.");
    expect(tools.credit.calls).toEqual([{ order: "C-3", cents: 59 }]);
    expect(held.map(({ plan }) => plan.writes[0].caution.reason)).toEqual(["was-rejected", reason]);
  });
});
