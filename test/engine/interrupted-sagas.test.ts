import { expect, test } from "vitest";
import { createClient, tool } from "../../src/index.ts";
import { onEachStore, startRuntime } from "../support/runtime.ts";

const PROGRAM = "(tool/open) (saga (tool/reserve) (tool/charge) (tool/look) (tool/look {:n 2}))";
const UNDONE = ["open", "reserve", "undo reserve"];

async function shop(options) {
  const log = [];
  const step = (name, more) => tool({ run: () => log.push(name), undo: () => log.push(`undo ${name}`), ...more });
  const look = tool({ effect: "read", run: () => true });
  const tools = { open: step("open"), reserve: step("reserve"), charge: step("charge", { approval: true }), look };
  return { log, rt: await startRuntime({ tools, ...options }) };
}

test("rejecting a plan undoes the saga that it interrupted, and nothing else", async () => {
  const { rt, log } = await shop();
  const { plan, mission } = await rt.eval(PROGRAM);
  const outcome = await rt.plans.reject(plan.id, { by: "ann" });
  expect([outcome.status, log]).toEqual(["cancelled", UNDONE]);
  expect([(await rt.eval(PROGRAM, { mission })).status, log]).toEqual(["cancelled", UNDONE]);
  await rt.missions.undo(mission);
  expect(log).toEqual([...UNDONE, "undo open"]);
});

test("a rejection with undo still undoes the whole mission", async () => {
  const { rt, log } = await shop();
  await rt.plans.reject((await rt.eval(PROGRAM)).plan.id, { by: "ann", undo: true });
  expect(log).toEqual([...UNDONE, "undo open"]);
});

test("a policy's rejection undoes the saga", async () => {
  const { rt, log } = await shop({ policies: { never: () => "reject" } });
  expect([(await rt.eval(PROGRAM)).status, log]).toEqual(["cancelled", UNDONE]);
});

test("a limit that ends the mission before its plan is made undoes the saga", async () => {
  const { rt, log } = await shop();
  const { error } = await rt.eval(PROGRAM, { limits: { toolCalls: 4 } });
  expect([error.reason, log]).toEqual(["tool-call-limit", UNDONE]);
});

test("a saga that had ended is left alone", async () => {
  const { rt, log } = await shop();
  const { plan } = await rt.eval("(saga (tool/reserve)) (tool/charge)");
  await rt.plans.reject(plan.id, { by: "ann" });
  expect(log).toEqual(["reserve"]);
});

onEachStore("a worker", (newStore) => {
  test("undoes the saga of a plan that a client rejects", async () => {
    const store = await newStore();
    const { rt, log } = await shop({ store });
    const { plan, mission } = await rt.eval(PROGRAM);
    await rt.worker();
    const client = await createClient({ store });
    await client.plans.reject(plan.id, { by: "ann" });
    const { status } = await client.wait(mission).finally(() => client.close());
    expect([status, log]).toEqual(["cancelled", UNDONE]);
  });
});
