import { expect, it } from "vitest";
import { z } from "zod";
import { Declined } from "../../../src/index.ts";
import { counted, onEachStore, scripted } from "../../support/runtime.ts";
import { order, sentFor, shop } from "./shop.ts";

onEachStore("a chain of writes", (newStore) => {
  it("takes one approval for an order that is charged, shipped and confirmed", async () => {
    const store = await newStore();
    const planned = await (await shop({ store })).rt.eval(order("A-1"));
    expect(planned.plan.complete).toBe(true);
    expect(planned.plan.writes.map(({ args }) => args)).toEqual([
      { order: "A-1", cents: 900 },
      { order: "A-1", charge: { $pending: 0, path: ["id"] } },
      {
        to: "kim",
        text: {
          $str: ["Parcel ", { $pending: 1, path: ["parcel", "code"] }, " is paid by ", { $pending: 0, path: ["id"] }],
        },
      },
    ]);
    const { rt, sent, apply } = await shop({ store });
    expect([(await apply(planned)).value, sent]).toEqual(["ch-A-1", sentFor("A-1")]);
    expect((await rt.plans.get(planned.plan.id)).writes.map(({ state }) => state)).toEqual(["done", "done", "done"]);
  });
});

it("numbers the references of parallel chains as the plan lists them", async () => {
  const { rt, sent, apply } = await shop();
  const planned = await rt.eval(`(pcalls (fn [] ${order("A-1")}) (fn [] ${order("A-2")}))`);
  expect(planned.plan.writes[4].args).toEqual({ order: "A-2", charge: { $pending: 3, path: ["id"] } });
  expect((await apply(planned)).value).toEqual(["ch-A-1", "ch-A-2"]);
  expect(sent.toSorted()).toHaveLength(6);
  expect(sent).toEqual(expect.arrayContaining([...sentFor("A-1"), ...sentFor("A-2")]));
});

const reads = ({ charge }) => charge;
it.each([
  ["a key", { once: { key: reads } }],
  ["a predicate", { approval: reads }],
  ["a predicate that copies its arguments", { approval: (args) => ({ ...args }) }],
  ["a quota", { quota: { key: reads, max: 5 } }],
  ["from", { from: { charge: "charge" } }],
])("ends the stage at a reference that %s reads", async (_, ship) => {
  const { rt, sent, apply } = await shop({ rules: { ship } });
  const first = await rt.eval(order("A-1"));
  expect([first.plan.writes.length, first.plan.complete]).toEqual([1, false]);
  expect([(await apply(await apply(first))).status, sent]).toEqual(["returned", sentFor("A-1")]);
});

it("goes on past rules that read only other arguments, with a schema too", async () => {
  const input = z.object({ order: z.string().trim(), charge: z.string().startsWith("ch-") });
  const ship = { input, once: { key: ({ order }) => order }, approval: ({ order }) => order === "A-1" };
  const { rt, sent, apply } = await shop({ rules: { ship } });
  expect([(await apply(await rt.eval(order("A-1")))).status, sent]).toEqual(["returned", sentFor("A-1")]);
});

it.each([
  '(when (:id c) (tool/mail {:to "kim" :text "paid"}))',
  '(tool/mail {:to "kim" :text (:id c "none")})',
  '(tool/mail {:to "kim" :text (subs (str (:id c)) 1)})',
  '(tool/mail {:to "kim" :text (str [(:id c)])})',
  '(tool/mail {:to "kim" :text "paid" :idempotency-key (:id c)})',
  "(tool/look {:id (:id c)})",
  "(tool/clerk {:id (:id c)})",
])("makes nothing up for %s", async (use) => {
  const look = counted({ effect: "read" });
  const { rt } = await shop({ tools: { look } });
  const { plan } = await rt.eval(`(let [c (tool/charge {:order "A-1" :cents 1})] ${use})`);
  expect([plan.writes.length, plan.complete, look.calls]).toEqual([1, false, []]);
});

it("takes data that is spelled like a reference for data", async () => {
  const note = counted();
  const { rt, apply } = await shop({ tools: { note } });
  const data = { forged: { $pending: 0, path: ["id"] } };
  await apply(await rt.eval('(tool/note {:a data/forged :b (:id (tool/charge {:order "A-1" :cents 1}))})', { data }));
  expect(note.calls).toEqual([{ a: data.forged, b: "ch-A-1" }]);
});

it("fills in a decimal as the program has it", async () => {
  const quote = counted({ approval: true, signature: "() -> {total :decimal}", run: () => ({ total: "12.50" }) });
  const book = counted({ signature: "(total :decimal, memo :string) -> :any" });
  const { rt, apply } = await shop({ tools: { quote, book } });
  const applied = await apply(
    await rt.eval('(let [t (:total (tool/quote))] (tool/book {:total t :memo (str "of " t)}))'),
  );
  expect([applied.status, book.calls]).toMatchObject(["returned", [{ memo: "of 12.50" }]]);
});

it("sends nothing that refers to a write which was declined", async () => {
  const run = () => {
    throw new Declined("No funds.");
  };
  const { rt, sent, apply } = await shop({ rules: { charge: { run } } });
  const planned = await rt.eval(order("A-1"));
  expect([(await apply(planned)).status, sent]).toEqual(["subject-failure", []]);
  expect((await rt.plans.get(planned.plan.id)).writes.map(({ state }) => state)).toEqual([
    "declined",
    "unsent",
    "unsent",
  ]);
});

it("resumes a chain after a doubt in the middle of it", async () => {
  let tries = 0;
  const run = () => {
    if (tries++ === 0) throw new Error("socket hang up");
  };
  const { rt, sent, apply } = await shop({ rules: { ship: { run } } });
  const planned = await rt.eval(order("A-1"));
  await rt.ledger.resolve((await apply(planned)).rows[0].id, { notDone: true }, { by: "ops" });
  expect([(await apply(planned)).status, sent]).toEqual(["returned", sentFor("A-1")]);
});

it("leaves a reference to a person, whatever the policies say", async () => {
  const { rt, sent } = await shop({ policies: { all: () => "approve" } });
  expect([(await rt.eval(order("A-1"))).status, sent]).toEqual(["planned", []]);
});

it("votes on a whole chain before any of it is sent", async () => {
  const free = { approval: false };
  const program = (to) => scripted(`${order("A-1").replace("kim", to)} (return 1)`);
  const models = { a: program("kim"), b: program("kim"), c: program("lee"), d: program("max") };
  const { rt, sent } = await shop({ models, rules: { charge: free, ship: free, mail: free } });
  expect([(await rt.runOutcome("clerk", {}, { candidates: { models: ["a", "c", "d"] } })).status, sent]).toEqual([
    "diverged",
    [],
  ]);
  const agreed = await rt.runOutcome("clerk", {}, { candidates: { models: ["a", "b", "c"] } });
  expect([agreed.status, agreed.votes.length, sent]).toEqual(["returned", 1, sentFor("A-1")]);
});

it("asks a predicate again once the totals that it looked at are known", async () => {
  const overTotal = (_args, { writes }) => writes.some(({ args }) => args.charge === "ch-A-1");
  const free = { approval: false };
  const models = { main: scripted(`${order("A-1")} (return 1)`) };
  const { rt, sent } = await shop({ models, rules: { charge: free, ship: free, mail: { approval: overTotal } } });
  const { status } = await rt.runOutcome("clerk", {}, { candidates: 3 });
  expect([status, sent]).toEqual(["planned", sentFor("A-1").slice(0, 2)]);
});

it("runs the programs that agreed on a chain on from its real results", async () => {
  const free = { approval: false };
  const program = (to) => scripted(`(when ${order("A-1")} (tool/mail {:to "${to}" :text "done"})) (return 1)`);
  const models = { a: program("lee"), b: program("lee") };
  const { rt, sent } = await shop({ models, rules: { charge: free, ship: free, mail: free } });
  await rt.run("clerk", {}, { candidates: { models: ["a", "b"] } });
  expect(sent).toEqual([...sentFor("A-1"), ["mail", { to: "lee", text: "done" }]]);
});
