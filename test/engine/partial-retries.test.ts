import { describe, expect, it } from "vitest";
import { agent, Declined } from "../../src/index.ts";
import { counted, scripted, startRuntime } from "../support/runtime.ts";

it("resumes two runs that each got further in another branch, so that no read comes after its own write", async () => {
  // The first branch is so long that the second run has failed before it is given the withdrawal again.
  const program = `(pmap #(%)
    [#(let [cents (tool/balance)] (dotimes [n 400] (tool/step {:n n})) (tool/withdraw) (tool/report {:cents (tool/late {:cents cents})}))
     #(do (tool/early) (tool/mail) (tool/last))])`;
  let [cents, run] = [1000, 0];
  let onLate;
  const isLate = new Promise((resolve) => (onLate = resolve));
  const read = (run) => counted({ effect: "read", run });
  const fail = () => Promise.reject(new Error("503"));
  const tools = {
    balance: read(() => cents),
    step: read(() => true),
    withdraw: counted({ run: () => (cents -= 84) }),
    late: read(({ cents }) => (run < 2 ? (onLate() ?? fail()) : cents)),
    report: counted(),
    early: read(() => (run === 0 ? isLate.then(fail) : true)),
    mail: counted(),
    last: read(() => (run === 1 ? fail() : true)),
  };
  const rt = await startRuntime({ tools });
  for (; run < 3; run++) await rt.eval(program, { mission: "m" });
  expect(tools.report.calls).toEqual([{ cents: 1000 }]);
});

describe("a write that was declined, and after which its program made another", () => {
  const ship = (street) => `(tool/ship {:order "A-1" :street "${street}"})`;
  const failing = (order) => `(try ${ship("Elm")} (catch Exception e (tool/refund {:order "${order}"}) (throw e)))`;

  async function clerk(first, second, spec = {}) {
    let tries = 0;
    const tools = {
      ship: counted({ ...spec, run: () => (tries++ === 0 ? Promise.reject(new Declined("busy")) : "shipped") }),
      refund: counted(),
    };
    const agents = { clerk: agent({ prompt: "Ship it.", tools: Object.keys(tools) }) };
    const rt = await startRuntime({ tools, agents, models: { main: scripted(first, `${second} (return true)`) } });
    return { rt, ...tools, outcome: await rt.runOutcome("clerk", { orders: ["A-1", "B-2"] }) };
  }

  it.each([
    ["as it was", ship("Elm"), {}],
    ["mended", ship("Oak"), {}],
    ["under its business key", ship("Oak"), { once: { key: ({ order }) => order } }],
  ])("waits for a person when a changed program asks for it %s", async (_, second, spec) => {
    const { rt, ship, outcome } = await clerk(failing("A-1"), second, spec);
    expect(ship.calls).toHaveLength(1);
    expect(outcome.plan.writes[0].caution.message).toMatch(/was declined \(tool\/ship.*make \(tool\/refund/);
    expect([(await rt.plans.apply(outcome.plan.id, { by: "ann" })).status, ship.calls.length]).toEqual(["returned", 2]);
  });

  it.each([
    ["is about something else", failing("B-2")],
    ["came before it", `(tool/refund {:order "A-1"}) ${ship("Elm")}`],
  ])("is sent again if the other %s", async (_, first) => {
    const { ship: tool, outcome } = await clerk(first, ship("Oak"));
    expect([outcome.status, tool.calls.length]).toEqual(["returned", 2]);
  });
});
