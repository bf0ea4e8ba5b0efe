import { expect, test } from "vitest";
import { agent } from "../../../src/index.ts";
import { counted, scripted, startRuntime } from "../../support/runtime.ts";

const refunding = (cents) => `(tool/refund {:order "A-1" :cents ${cents}}) (return true)`;

async function clerk(policy) {
  const refund = counted({ approval: true });
  const rt = await startRuntime({
    tools: { refund },
    agents: { clerk: agent({ prompt: "Refund order A-1.", tools: ["refund"] }) },
    models: { main: scripted(refunding(5000), refunding(4999)) },
    policies: { policy },
  });
  return { rt, refund, outcome: await rt.runOutcome("clerk") };
}

test("no policy approves a rewording of what a person rejected", async () => {
  const { rt, refund, outcome } = await clerk(({ writes }) => (writes[0].args.cents < 5000 ? "approve" : undefined));
  const next = await rt.plans.reject(outcome.plan.id, { by: "ops", resume: true });
  expect([next.status, refund.calls]).toEqual(["planned", []]);
  expect((await rt.plans.apply(next.plan.id, { by: "ops" })).status).toBe("returned");
});

test("a policy may approve what a model mended after that policy's own rejection", async () => {
  const { refund, outcome } = await clerk(({ writes }) =>
    writes[0].args.cents < 5000 ? "approve" : { reject: "Too much.", resume: true },
  );
  expect([outcome.status, refund.calls]).toEqual(["returned", [{ order: "A-1", cents: 4999 }]]);
});

test.each([
  ["rejected", (rt, id) => rt.plans.reject(id, { by: "ann" }), "was-rejected"],
  ["omitted", (rt, id) => rt.plans.apply(id, { by: "ann", omit: [1] }), "was-amended"],
  ["edited", (rt, id) => rt.plans.apply(id, { by: "ann", edit: { 1: { cents: 5 } } }), "was-amended"],
])("a session's later program cannot send a rewording of what a person %s", async (_, decide, reason) => {
  const credit = counted();
  const rt = await startRuntime({ tools: { ship: counted({ approval: true }), credit } });
  const session = rt.session();
  const { plan } = await session.eval('(tool/ship {:order "B-2"}) (tool/credit {:order "A-1" :cents 31}) true');
  await decide(rt, plan.id);
  credit.calls.length = 0;
  const reworded = await session.eval('(tool/credit {:order "A-1" :cents 59})');
  expect([credit.calls, reworded.plan.writes[0].caution.reason]).toEqual([[], reason]);
  await session.eval('(tool/credit {:order "C-3" :cents 59})');
  expect(credit.calls).toEqual([{ order: "C-3", cents: 59 }]);
});
