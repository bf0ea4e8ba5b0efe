import { expect, test } from "vitest";
import { tool } from "../../../src/index.ts";
import { openConsole } from "./support.ts";

const statesOf = ({ writes }) => writes.items.map(({ state }) => state);

test("a row that holds a reference follows its write through a doubt, a ruling and a retry of the plan", async () => {
  const { rt, get, post, sent } = await openConsole();
  const { plan } = await rt.eval("(tool/charge {:for (:receipt (tool/refund {}))}) (tool/email {})", { mission: "m" });
  const path = `/api/plans/${plan.id}`;
  const { rows } = await rt.plans.apply(plan.id, { by: "ann" });
  expect(statesOf(await get(path))).toEqual(["done", "in-doubt", "to-be-sent"]);
  expect((await post(`${path}/retry`, {})).httpStatus).toBe(409);

  await rt.ledger.resolve(rows[0].id, { done: 1 });
  expect((await get("/api/plans?state=stalled")).items).toMatchObject([{ id: plan.id, flag: "ruled" }]);
  await post(`${path}/retry`, { by: "bob" });
  await rt.wait("m");
  const view = await get(path);
  expect([view.state, statesOf(view)]).toEqual(["applied", ["done", "done", "done"]]);
  expect(view.retries).toMatchObject([{ by: "bob" }]);
  expect(sent.map(({ tool }) => tool)).toEqual(["refund", "charge", "email"]);
});

test("a signal is recorded under its sender's name", async () => {
  const { rt, get, post } = await openConsole();
  await rt.eval('(wait/signal "bank")', { mission: "m" });
  await post("/api/missions/m/signal", { name: "bank", by: "bob" });
  await rt.wait("m");
  const signals = [{ name: "bank", by: "bob" }];
  expect([await get("/api/missions/m"), await rt.missions.get("m")]).toMatchObject([{ signals }, { signals }]);
});

test("a write that another mission has made meanwhile is not counted as this plan's payment", async () => {
  let payments = 0;
  const summary = () => ({ text: "Pay", amount: 5, currency: "EUR" });
  const pay = tool({ approval: true, once: { key: ({ order }) => order }, summary, run: () => ++payments });
  const { rt, get } = await openConsole({ tools: { pay } });
  const plans = [];
  for (const mission of ["a", "b"]) plans.push((await rt.eval('(tool/pay {:order "A-1"})', { mission })).plan.id);
  for (const id of plans) await rt.plans.apply(id, { by: "ann" });
  const views = await Promise.all(plans.map((id) => get(`/api/plans/${id}`)));
  expect([payments, views.map(statesOf)]).toEqual([1, [["done"], ["unsent"]]]);
});

test("a secret is hidden in a summary, and is no amount, and cannot be searched for", async () => {
  const summary = ({ salary, iban }) => ({ text: `Pay ${iban}`, amount: salary, currency: "EUR" });
  const wage = tool({ approval: true, secret: ["salary", "iban"], summary, run: () => 1 });
  const { rt, get, seen } = await openConsole({ tools: { wage } });
  const data = { args: { salary: 918273, iban: "DE02120300000000202051", staff: "E-1042" } };
  const { plan } = await rt.eval("(tool/wage data/args)", { data });
  expect((await get(`/api/plans/${plan.id}`)).writes.items[0].editable).toEqual(["staff"]);
  expect(seen.join()).not.toMatch(/918273|DE0212/);
  const found = async (text) => (await get(`/api/missions?search=${text}`)).items.length;
  expect([await found("E-1042"), await found(data.args.iban)]).toEqual([1, 0]);
});

test("a search is paged from its exact matches on into its partial ones, with none twice", async () => {
  const { rt, get } = await openConsole();
  for (const mission of ["a", "b", "A-1042 again"]) await rt.eval('(tool/email {:order "A-1042"})', { mission });
  await rt.eval("1", { mission: "about A-1042" });
  const first = await get("/api/missions?search=A-1042&limit=2");
  const second = await get(`/api/missions?search=A-1042&limit=2&after=${first.next}`);
  expect([...first.items, ...second.items].map(({ mission }) => mission)).toEqual([
    "A-1042 again",
    "b",
    "a",
    "about A-1042",
  ]);
});
