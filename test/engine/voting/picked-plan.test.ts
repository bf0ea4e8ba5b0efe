import { expect, it } from "vitest";
import { counted } from "../../support/runtime.ts";
import { panel } from "./support.ts";

it("cautions a picked group's plan about a change that came while the vote waited", async () => {
  let cents = 100;
  const tools = { balance: counted({ effect: "read", run: () => cents }), pay: counted({ approval: true }) };
  const first = '(def cents (tool/balance)) (tool/mail {:to "a"})';
  const { rt, vote, pay } = await panel(
    ["cents", "(inc cents)"].map((amount) => [first, `(tool/pay {:cents ${amount}}) (return true)`]),
    { tools },
  );
  expect((await vote({}, { mission: "v" })).status).toBe("diverged");
  cents = 5;
  const { plan } = await rt.votes.pick("v", 0, { by: "ann" });
  const outcome = await rt.plans.apply(plan.id, { by: "ann" });
  expect(pay.calls).toEqual([]);
  expect(outcome.plan.changes.reads).toMatchObject([{ before: 100, after: 5 }]);
});

it("does so too when the vote is in a retry, whose group only replays the earlier write", async () => {
  let [cents, tries] = [100, 0];
  const tools = {
    balance: counted({ effect: "read", run: () => cents }),
    flaky: counted({ effect: "read", run: () => (tries++ === 0 ? Promise.reject(new Error("503")) : "ok") }),
    pay: counted({ approval: true }),
  };
  const start = '(def cents (tool/balance)) (some? (tool/mail {:to "a"})) (tool/flaky)';
  const { rt, vote, pay } = await panel(
    ["cents", "(inc cents)"].map((amount) => `${start} (tool/pay {:cents ${amount}}) (return true)`),
    { tools, limits: { turns: 1 } },
  );
  const statuses = [(await vote({}, { mission: "v" })).status, (await vote({}, { mission: "v" })).status];
  expect(statuses).toEqual(["subject-failure", "diverged"]);
  cents = 5;
  const { plan } = await rt.votes.pick("v", 0, { by: "ann" });
  const outcome = await rt.plans.apply(plan.id, { by: "ann" });
  expect(pay.calls).toEqual([]);
  expect(outcome.plan.changes.reads).toMatchObject([{ before: 100, after: 5 }]);
});

it("lets no policy approve a picked group's plan from a read that changed while the vote waited", async () => {
  let cents = 100;
  const tools = { balance: counted({ effect: "read", run: () => cents }), pay: counted({ approval: true }) };
  const first = '(def cents (tool/balance)) (tool/mail {:to "a"})';
  const { rt, vote, pay } = await panel(
    ["cents", "(inc cents)"].map((amount) => [first, `(tool/pay {:cents ${amount}}) (return true)`]),
    { tools, policies: { all: () => "approve" } },
  );
  await vote({}, { mission: "v" });
  cents = 5;
  expect([(await rt.votes.pick("v", 0, { by: "ann" })).status, pay.calls]).toEqual(["planned", []]);
});
