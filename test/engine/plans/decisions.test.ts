import { expect, it } from "vitest";
import { agent } from "../../../src/index.ts";
import { counted, scripted, startRuntime } from "../../support/runtime.ts";

async function bank({ approval, ...options } = {}) {
  const owed = { A: 1000, B: 9000 };
  const pay = counted({
    approval,
    run({ order, cents }) {
      owed[order] -= cents;
      return { receipt: order };
    },
  });
  const [look, ship] = [counted({ effect: "read", run: () => owed }), counted()];
  const agents = { clerk: agent({ prompt: "Pay.", tools: ["pay", "look"] }) };
  const rt = await startRuntime({ tools: { pay, look, ship }, agents, ...options });
  return { rt, owed, pay, look, ship, apply: ({ plan }) => rt.plans.apply(plan.id, { by: "ops" }) };
}

const ALL = "(doseq [[order cents] (tool/look)] (tool/pay {:order order :cents cents}))";
const isLarge = ({ cents }) => cents > 5000;

it("applies a plan whose earlier read only its own write has changed", async () => {
  const { rt, owed, apply } = await bank({ approval: isLarge });
  expect([(await apply(await rt.eval(ALL))).status, owed]).toEqual(["returned", { A: 0, B: 0 }]);
});

it("sends nothing when a read from before a sent write has changed, and leaves the next plan to a person", async () => {
  const policies = { rubber: ({ changes }) => changes && "approve" };
  const { rt, owed, pay, apply } = await bank({ approval: isLarge, policies });
  const first = await rt.eval(ALL);
  owed.B = 8000;
  const second = await apply(first);
  expect(second.plan).toMatchObject({
    caution: expect.stringContaining("changed"),
    changes: { reads: [{ after: owed }] },
  });
  expect(pay.calls).toHaveLength(1);
  expect([(await apply(second)).status, pay.calls.length]).toEqual(["returned", 2]);
});

it.each([
  [9000, "returned", [9000]],
  [700, "planned", [700]],
])("rechecks the reads of a group that is picked, with %i owed by then", async (now, status, paid) => {
  const less = (cents) => scripted(`(tool/pay {:order "B" :cents (- (:B (tool/look)) ${cents})}) (return 1)`);
  const { rt, owed, pay, apply } = await bank({ models: { a: less(0), b: less(1), c: less(2) } });
  await rt.runOutcome("clerk", {}, { mission: "m", candidates: { models: ["a", "b", "c"] } });
  owed.B = now;
  const picked = await rt.votes.pick("m", 0, { by: "ops" });
  expect(picked.status).toBe(status);
  if (picked.plan) expect([pay.calls.length, (await apply(picked)).value]).toEqual([0, 1]);
  expect(pay.calls.map(({ cents }) => cents)).toEqual(paid);
});

it("gives a vote's winner the answer that a read has once the writes before it are made", async () => {
  const main = scripted('(tool/pay {:order "A" :cents 30}) (tool/pay {:order "A" :cents (:A (tool/look))}) (return 1)');
  const { rt, owed } = await bank({ models: { main } });
  expect([await rt.run("clerk", {}, { candidates: 3 }), owed.A]).toEqual([1, 0]);
});

it("stores a vote on each write's result in space that grows with the writes", async () => {
  const entriesStored = async (writes) => {
    const main = scripted(`(return (count (mapv #(:receipt (tool/pay {:order "A" :cents %})) (range ${writes}))))`);
    const { rt } = await bank({ models: { main } });
    expect(await rt.run("clerk", {}, { mission: "m", candidates: 3 })).toBe(writes);
    const { journal } = await rt.missions.get("m");
    return journal.flatMap(({ ballots = [] }) => ballots.flatMap(({ entries }) => entries)).length;
  };
  expect((await entriesStored(40)) / (await entriesStored(10))).toBeLessThan(5);
});

it("holds a rejected write for a person when its mission is restarted", async () => {
  let isAsked = false;
  const policies = { later: () => (isAsked ? "approve" : undefined) };
  const { rt, pay, ship } = await bank({ approval: () => !isAsked, policies });
  const run = () => rt.eval('(tool/pay {:order "A" :cents 1}) (tool/ship {})', { mission: "m" });
  const rejected = await rt.plans.reject((await run()).plan.id, { by: "ops", resume: true });
  isAsked = true;
  const { plan } = await run();
  expect([rejected.status, pay.calls, ship.calls]).toEqual(["subject-failure", [], []]);
  expect(plan.writes.map(({ caution }) => caution?.reason)).toEqual(["was-rejected", "was-rejected"]);
});

it("shows a policy the writes of earlier stages, so that its cap holds for the mission", async () => {
  const cap = ({ writes }) => (writes.reduce((sum, { args }) => sum + args.cents, 0) <= 100 ? "approve" : "reject");
  const { rt, pay } = await bank({ approval: true, policies: { cap } });
  const { status } = await rt.eval("(mapv #(some? (tool/pay {:order % :cents 40})) (range 9))");
  expect([status, pay.calls.length]).toEqual(["cancelled", 2]);
});

it("cautions the next plan about a change that came while a rejected one waited", async () => {
  let cents = 100;
  const [balance, pay] = [counted({ effect: "read", run: () => cents }), counted({ approval: true })];
  const rt = await startRuntime({ tools: { balance, pay, mail: counted(), ship: counted({ approval: true }) } });
  const program =
    "(let [cents (tool/balance)] (tool/mail {}) (try (some? (tool/ship {})) (catch Exception e nil)) (tool/pay {:cents cents}))";
  const first = await rt.eval(program);
  cents = 5;
  const { plan } = await rt.plans.reject(first.plan.id, { by: "ann", resume: true });
  const outcome = await rt.plans.apply(plan.id, { by: "ann" });
  expect(pay.calls).toEqual([]);
  expect(outcome.plan.changes.reads).toMatchObject([{ before: 100, after: 5 }]);
});

it("lets no policy pass over a change that came while a rejected plan waited, after a stage that it approved", async () => {
  let cents = 100;
  const [balance, pay] = [counted({ effect: "read", run: () => cents }), counted({ approval: true })];
  const tools = { balance, pay, mail: counted({ approval: true }), ship: counted({ approval: true }) };
  const policies = { most: ({ writes }) => (writes.at(-1).tool === "ship" ? undefined : "approve") };
  const rt = await startRuntime({ tools, policies });
  const first = await rt.eval(
    "(let [cents (tool/balance)] (some? (tool/mail {})) (try (some? (tool/ship {})) (catch Exception e nil)) (tool/pay {:cents cents}))",
  );
  cents = 5;
  const { plan } = await rt.plans.reject(first.plan.id, { by: "ann", resume: true });
  expect(pay.calls).toEqual([]);
  expect(plan.changes.reads).toMatchObject([{ before: 100, after: 5 }]);
});
