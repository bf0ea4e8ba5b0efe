import fc from "fast-check";
import { expect, it } from "vitest";
import { agent, Declined, tool } from "../../../src/index.ts";
import { onEachStore, startRuntime } from "../../support/runtime.ts";

// Programs of reads and writes in sequences, branches, handlers, parallel calls and child agents. Each `@` becomes a
// number of its own, so that no two writes are the same write.
const { expression } = fc.letrec((tie) => {
  const part = tie("expression");
  const shape = (count, form) => fc.tuple(...Array(count).fill(part)).map((parts) => form(...parts));
  return {
    expression: fc.oneof(
      { maxDepth: 3, depthSize: "large" },
      fc.constantFrom(
        "1",
        "(tool/look {:n @})",
        "(tool/put {:n @})",
        "(tool/put {:n @ :v (tool/look {:n @})})",
        "(tool/child {:n @})",
      ),
      shape(2, (a, b) => `[${a} ${b}]`),
      shape(2, (a, b) => `(do ${a} ${b})`),
      shape(1, (a) => `(tool/put {:n @ :v ${a}})`),
      shape(3, (a, b, c) => `(if (even? (count (str ${a}))) ${b} ${c})`),
      shape(2, (a, b) => `(try (do (tool/put {:n @ :refused true}) ${a}) (catch Exception e ${b}))`),
      shape(2, (a, b) => `(pcalls (fn [] ${a}) (fn [] ${b}))`),
    ),
  };
});
const programs = expression.map((text) => text.replace(/@/g, (_, at) => String(at)));
const RUNS = Number(process.env.PLAN_PROPERTY_RUNS ?? 30);

onEachStore("over generated programs", (newStore) => {
  it("apply sends only what was approved, and in an unchanged world does what a live run does", async () => {
    let sent = [];
    let drift = 0;
    const put = tool({
      run: (args) => (args.refused ? Promise.reject(new Declined("no")) : sent.push(JSON.stringify(args)) && args.n),
    });
    const look = tool({ effect: "read", run: ({ n }) => n + (n % 2) * drift });
    const child = agent({
      signature: "(n :int) -> :any",
      program: "[(tool/put {:n data/n}) (tool/look {:n data/n})]",
      tools: ["put", "look"],
    });
    const rt = await startRuntime({ tools: { put, look }, agents: { child }, store: await newStore() });
    const seen = { staged: 0, stale: 0 };

    async function planAndApply(program, drifts) {
      [sent, drift] = [[], 0];
      let outcome = await rt.eval(program, { dryRun: true });
      expect(sent).toEqual([]);
      for (let stage = 0; outcome.status === "planned"; stage++) {
        const { writes } = outcome.plan;
        const filledIn = (_, value) => (value?.$pending === undefined ? value : writes[value.$pending].args.n);
        const approved = writes.map(({ args }) => JSON.stringify(args, filledIn));
        const before = sent.length;
        if (drifts && stage < 2) drift++;
        outcome = await rt.plans.apply(outcome.plan.id, { by: "test" });
        for (const write of sent.slice(before)) expect(approved).toContain(write);
        if (outcome.plan?.changes) expect([drifts, sent.length]).toEqual([true, before]);
        if (outcome.plan) seen[outcome.plan.changes ? "stale" : "staged"]++;
      }
      expect([outcome.status, new Set(sent).size]).toEqual(["returned", sent.length]);
      return [outcome.value, sent.sort()];
    }

    const holds = async (program) => {
      await planAndApply(program, true);
      const applied = await planAndApply(program, false);
      sent = [];
      expect(applied).toEqual([(await rt.eval(program)).value, sent.sort()]);
    };
    await fc.assert(fc.asyncProperty(programs, holds), { seed: 6, numRuns: RUNS });
    expect(Math.min(seen.staged, seen.stale)).toBeGreaterThan(3);
  });
});
