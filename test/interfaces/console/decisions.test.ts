import { expect, test } from "vitest";
import { onEachStore } from "../../support/runtime.ts";
import { playing } from "./shop.mjs";
import { fieldsOf, openConsole } from "./support.ts";

const REFUND = `(def order (tool/order {:id "A-1042"}))\n(tool/refund {:cents (:cents order) :account 9223372036854775807})`;

onEachStore("deciding in the console", (newStore) => {
  test("a plan is shown exactly, needs a name, and is applied once however often it is approved", async () => {
    const { rt, get, post, sent } = await openConsole({ store: await newStore() });
    const { plan } = await rt.eval(REFUND, { mission: "m", tenant: "acme" });
    const path = `/api/plans/${plan.id}`;
    expect((await get("/api/plans")).items).toMatchObject([{ id: plan.id, title: "refund", tenant: "acme" }]);
    expect((await get("/api/status")).waiting).toMatchObject({ plans: 1, doubts: 0 });
    const view = await get(path);
    expect(fieldsOf(view.writes.items[0])).toEqual({ cents: "4200", account: "9223372036854775807" });
    expect(view.programs[0].marks).toEqual({ 2: 1 });

    for (const body of [{}, { by: "  " }]) expect((await post(`${path}/approve`, body)).httpStatus).toBe(400);
    await post(`${path}/approve`, { by: "first", note: "Checked" });
    expect(await post(`${path}/approve`, { by: "second" })).toMatchObject({
      by: "first",
      late: "first had already approved this plan.",
    });
    expect(await post(`${path}/reject`, { by: "third" })).toMatchObject({ httpStatus: 409 });
    await rt.worker();
    expect((await rt.wait("m", { tenant: "acme" })).status).toBe("returned");
    expect(sent).toEqual([{ tool: "refund", cents: 4200, account: 9223372036854775807n }]);
    expect((await get(path)).decision).toMatchObject({ by: "first", note: { text: "Checked" } });
    expect((await get("/api/cluster")).workers).toMatchObject([{ pid: process.pid, state: "running" }]);
  });

  test("a doubt is resolved with a result whose digits all survive", async () => {
    const { rt, get, post, sent } = await openConsole({ store: await newStore() });
    const run = () => rt.eval("(tool/bill {:cents 5})", { mission: "m" });
    const [{ id }] = (await run()).rows;
    const resolve = (body) => post(`/api/doubts/${id}/resolve`, { by: "ops", ...body });
    expect((await get("/api/doubts")).items).toMatchObject([{ id, title: "bill" }]);
    for (const body of [{}, { resultJson: "{" }, { resultJson: "1", notDone: true }, { resultJson: '{"id": 1}' }])
      expect((await resolve(body)).httpStatus).toBe(400);

    await resolve({ notDone: true, rulings: 0 });
    expect((await run()).status).toBe("in-doubt");
    expect((await resolve({ notDone: true, rulings: 0 })).httpStatus).toBe(409);
    await resolve({ resultJson: '{"receipt": 9007199254740993}', rulings: 1 });
    expect((await run()).value).toEqual({ receipt: 9007199254740993n });
    expect(sent).toHaveLength(2);
    expect((await get(`/api/doubts/${id}`)).history).toMatchObject([{ what: "not-done" }, { by: "ops", what: "done" }]);
  });
});

test("a stale plan's successor shows what changed, and rejecting it cancels the mission", async () => {
  const { rt, get, post, orders, sent } = await openConsole();
  const { plan: old } = await rt.eval(REFUND, { mission: "m" });
  orders["A-1042"] = 100;
  const { plan } = await rt.plans.apply(old.id, { by: "ops" });
  expect(await get(`/api/plans/${old.id}`)).toMatchObject({ state: "stale", next: plan.id });
  const { reads, added, removed } = (await get(`/api/plans/${plan.id}`)).changes;
  expect(reads.items[0].differences.items).toEqual([
    { path: "cents", before: { text: "4200" }, after: { text: "100" } },
  ]);
  expect([removed, added].map(({ items }) => fieldsOf(items[0]).cents)).toEqual(["4200", "100"]);
  await post(`/api/plans/${plan.id}/reject`, { by: "ops" });
  expect(await get("/api/missions/m")).toMatchObject({ state: "cancelled", cancellation: { by: "ops" } });
  expect(sent).toEqual([]);
});

test("a long plan is paged, summed and searched, and a long argument can be read whole", async () => {
  const { rt, get } = await openConsole();
  const body = `${"é".repeat(300_000)}end`;
  const program = '(doseq [n (range 250)] (tool/payout {:order "A" :cents n}))\n(tool/email {:body data/body :to 1})';
  const path = `/api/plans/${(await rt.eval(program, { data: { body } })).plan.id}`;
  expect((await get(path)).states[0].totals).toEqual({
    sums: [{ tool: "payout", currency: "USD", count: 250, amount: "311.25", most: "2.49" }],
    unpriced: 1,
  });
  expect((await get(`${path}?from=9999`)).writes).toMatchObject({ from: 200, total: 251 });
  expect((await get(`${path}?search=249`)).writes.items).toMatchObject([{ number: 250 }]);
  const [long, short] = (await get(`${path}?tool=email`)).writes.items[0].fields;
  expect(short).toEqual({ name: "to", value: { text: "1" } });
  expect(long.value.text.length).toBeLessThan(300);
  expect(JSON.parse((await get(long.value.whole.path)).text)).toBe(body);
});

test("a diverged vote shows its groups, and only the picked one's writes are made", async () => {
  const models = { a: playing("(return (tool/email {:n 1}))"), b: playing("(return (tool/email {:n 2}))") };
  const { rt, get, post, sent } = await openConsole({ models, agents: { clerk: { prompt: "Go", model: "a" } } });
  await rt.runOutcome("clerk", {}, { mission: "m", candidates: { models: ["a", "b"] } });
  const [{ id }] = (await get("/api/votes")).items;
  const { rounds, epoch } = await get(`/api/votes/${id}`);
  const group = rounds[0].groups.findIndex(({ differing }) => fieldsOf(differing.items[0]).n === "2");
  expect((await post(`/api/votes/${id}/pick`, { by: "ops", group, epoch: epoch - 1 })).httpStatus).toBe(409);
  await post(`/api/votes/${id}/pick`, { by: "ops", group, epoch });
  await rt.wait("m");
  expect(sent).toEqual([{ tool: "email", n: 2 }]);
  expect((await get(`/api/votes/${id}`)).rounds.at(-1)).toMatchObject({ winner: group, by: "ops" });
});
