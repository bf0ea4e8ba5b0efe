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
