import { randomUUID } from "node:crypto";
import { describe, expect, it, vi } from "vitest";
import { z } from "zod";
import { grantsFor } from "../../src/api/host.ts";
import { differences, fingerprintOf } from "../../src/engine/fingerprint.ts";
import { agent, scriptedModel, tool } from "../../src/index.ts";
import { checkPending } from "../../src/interfaces/cli/checks/pending.ts";
import { counted, startRuntime } from "../support/runtime.ts";

describe("a fingerprint", () => {
  const hostWith = (spec) => ({
    grants: grantsFor({
      pay: tool({ ...(typeof spec === "string" ? { signature: `${spec} -> :any` } : spec), run() {} }),
    }),
  });
  const changes = (before, after) =>
    differences(hostWith(after), fingerprintOf(hostWith(before), { program: "(tool/pay)" }));
  const optional = (count, prefix) => Array.from({ length: count }, (_, n) => `${prefix}${n} :int?`).join(", ");

  it.each([
    ["()", "(a :int?)"],
    ["(n :int)", "(a :int?, n :int)"],
    ["(a :int?, n :int, c :int?)", "(a :int?, b :int?, n :int, c :int?, d :int?)"],
    ["(lines [{sku :string}])", "(lines [{sku :string, note :string?}], to {city :string, zip :int?}?)"],
    [`(${optional(40, "a")})`, `(${optional(40, "a")}, ${optional(20, "b")})`],
    [`(${optional(25, "a")})`, `(${optional(3, "b")}, ${optional(25, "a")})`],
    ["(n :string)", { input: z.object({ n: z.string(), a: z.string().default("x"), b: z.number().nullish() }) }],
  ])("of %s fits once optional arguments are added", (before, after) => {
    expect(changes(before, after)).toEqual([]);
  });

  it.each([
    ["a required argument", "(n :int)", "(n :int, a :int)"],
    ["a required field", "(to {a :int})", "(to {a :int, b :int}, c :int?)"],
    ["a removed argument", "(n :int, a :int?)", "(n :int)"],
    ["a renamed argument", "(a :int?)", "(b :int?)"],
    ["an argument that became required", "(a :int?)", "(a :int, b :int?)"],
    ["another type", "(a :int?)", "(a :string?, b :int?)"],
    ["another result", "(n :int)", { signature: "(n :int, a :int?) -> :int" }],
    ["another effect", "(n :int)", { signature: "(n :int, a :int?) -> :any", effect: "read" }],
    ["a change among many optional arguments", "(n :int)", `(n :string, ${optional(60, "a")})`],
  ])("does not fit %s", (_, before, after) => {
    expect(changes(before, after)).toEqual(["the tool pay has changed"]);
  });
});

const line = z.object({ sku: z.string() });
const order = z.object({ order: z.string(), lines: z.array(line) });
const SIGNATURE = "(order :string, lines [{sku :string}]";
const withCurrency = (currency) => ({ input: order.extend({ currency: z.string().default(currency) }) });
const ARGS = { order: "A", lines: [{ sku: "s" }] };
const PAY = '(tool/pay {:order "A" :lines [{:sku "s"}]})';

/** Each call deploys another version over one store. */
function deployments(program = PAY, more = {}) {
  const store = `:memory:${randomUUID()}`;
  return async (spec, options = {}) => {
    const pay = counted({ ...more, ...spec });
    const agents = { payer: agent({ program, tools: ["pay"] }) };
    return { pay, rt: await startRuntime({ store, tools: { pay }, agents, sandboxes: 1, ...options }) };
  };
}

const lost = () => Promise.reject(new Error("Lost."));

describe.each([
  ["a signature", { signature: `${SIGNATURE}) -> :any` }, { signature: `${SIGNATURE}, note :string?) -> :any` }, ARGS],
  ["a default", { input: order }, withCurrency("usd"), { ...ARGS, currency: "usd" }],
  [
    "a default, after a signature",
    { signature: `${SIGNATURE}) -> :any` },
    withCurrency("usd"),
    { ...ARGS, currency: "usd" },
  ],
  [
    "a nested default",
    { input: order },
    { input: order.extend({ lines: z.array(line.extend({ count: z.number().default(1) })) }) },
    { order: "A", lines: [{ sku: "s", count: 1 }] },
  ],
])("an argument that is added by %s", (_, before, after, sent) => {
  it("strands no queued, waiting or planned mission, and doctor agrees", async () => {
    const deploy = deployments(`(wait/signal "go") ${PAY}`, { approval: true });
    const old = await deploy(before);
    await old.rt.runOutcome("payer", {}, { mission: "waiting" });
    await old.rt.runOutcome("payer", {}, { mission: "planned" });
    await old.rt.signal("planned", "go");
    const { plan } = await old.rt.runOutcome("payer", {}, { mission: "planned" });
    await old.rt.submit("payer", {}, { mission: "queued" });
    await old.rt.close();

    const { rt, pay } = await deploy(after);
    expect((await checkPending({ runtime: rt }))[0].message).toBe("It fits every waiting mission (3).");
    await rt.worker();
    await rt.plans.approve(plan.id, { by: "ana" });
    expect((await rt.wait("planned")).status).toBe("returned");
    expect(await rt.plans.get(plan.id)).toMatchObject({ state: "applied", writes: [{ state: "done" }] });
    expect(pay.calls).toEqual([sent]);
    for (const mission of ["waiting", "queued"]) {
      await rt.signal(mission, "go");
      expect((await rt.wait(mission)).plan.writes[0].args).toEqual(sent);
    }
  });

  it.each([
    ["its arguments", {}],
    ["a business key", { once: { key: ({ order }) => order } }],
  ])("does not pay again a write that is known by %s", async (_, more) => {
    const deploy = deployments(PAY, more);
    const { rows } = await (await deploy({ ...before, run: lost })).rt.runOutcome("payer", {}, { mission: "m" });
    const { rt, pay } = await deploy(after);
    await rt.ledger.resolve(rows[0].id, { done: "paid" });
    expect(await rt.run("payer", {}, { mission: "m" })).toBe("paid");
    if (more.once) expect((await rt.runOutcome("payer")).error.reason).toBe("already-done");
    expect(pay.calls).toEqual([]);
  });

  it("keeps a reviewer's edit and omission, and a chain", async () => {
    const other = (name) => `(tool/pay {:order ${name} :lines []})`;
    const deploy = deployments(`(let [paid ${PAY}] ${['"B"', '"C"', "(:receipt paid)"].map(other).join(" ")})`);
    const old = await deploy(before);
    const { plan } = await old.rt.runOutcome("payer", {}, { dryRun: true });
    await old.rt.plans.approve(plan.id, { by: "ana", omit: [1], edit: { 2: { order: "D" } } });
    const { rt, pay } = await deploy(after);
    await rt.worker();
    expect((await rt.wait((await rt.plans.get(plan.id)).mission)).status).toBe("returned");
    expect(pay.calls.map(({ order }) => order)).toEqual(["A", "D", "r1"]);
  });

  it("keeps a rejection", async () => {
    const deploy = deployments(PAY, { approval: true });
    const { plan } = await (await deploy(before)).rt.runOutcome("payer");
    const { rt, pay } = await deploy(after);
    expect((await rt.plans.reject(plan.id, { by: "ana", resume: true })).error.reason).toBe("declined");
    expect(pay.calls).toEqual([]);
  });
});

it("knows a chat's earlier write when its model now spells the default out", async () => {
  const deploy = deployments();
  const send = async (spec, program) => {
    const agents = { clerk: agent({ prompt: "Pay.", tools: ["pay"], turns: 1 }) };
    const { rt, pay } = await deploy(spec, { agents, models: { main: scriptedModel(`(return ${program})`) } });
    return { ...(await rt.chat("clerk", {}, { id: "c" }).send("Pay A.")), calls: pay.calls.length };
  };
  const spelt = (currency) => PAY.replace(":order", `:currency "${currency}" :order`);
  expect(await send({ input: order }, PAY)).toMatchObject({ status: "returned", calls: 1 });
  expect(await send(withCurrency("usd"), spelt("usd"))).toMatchObject({
    error: { reason: "repeated-write" },
    calls: 0,
  });
  expect(await send(withCurrency("usd"), spelt("eur"))).toMatchObject({ status: "returned", calls: 1 });
});

it("asks the reviewer again when the value of a default that was approved has changed", async () => {
  const deploy = deployments(PAY, { approval: true });
  const { plan } = await (await deploy(withCurrency("usd"))).rt.runOutcome("payer");
  const { rt, pay } = await deploy(withCurrency("eur"));
  expect((await rt.plans.apply(plan.id, { by: "ana" })).plan.writes[0].args.currency).toBe("eur");
  expect(pay.calls).toEqual([]);
});

it("leaves a mission that may have used a new argument to the workers that have it", async () => {
  const deploy = deployments(PAY, { approval: true });
  const old = await deploy({ input: order });
  const { mission } = await old.rt.submit("payer");
  const next = await deploy(withCurrency("usd"));
  const worker = await next.rt.worker();
  const { plan } = await next.rt.wait(mission);
  await worker.close();
  await old.rt.worker();
  await old.rt.plans.approve(plan.id, { by: "ana" });
  await vi.waitFor(async () => expect(await old.rt.cluster.stranded()).toHaveLength(1), { timeout: 60_000 });
  await next.rt.worker();
  expect((await next.rt.wait(mission)).status).toBe("returned");
  expect([old.pay.calls.length, next.pay.calls.length]).toEqual([0, 1]);
});

it.each([
  ["a signature", { signature: "(order :string, note :string?) -> :any" }],
  ["a default", { input: z.object({ order: z.string(), note: z.string().default("none") }) }],
])("applies a plan without asking a child agent again, after it gains a parameter by %s", async (_, after) => {
  const deploy = deployments();
  const program = "(tool/pay {:order data/order}) (return 1)";
  const configFor = (spec, main) => ({
    models: { main },
    agents: {
      clerk: agent({ ...spec, prompt: "Pay.", tools: ["pay"] }),
      boss: agent({ program: '[(tool/clerk {:order "A"}) (tool/clerk {:order "B"})]', tools: ["clerk"] }),
    },
  });
  const old = await deploy({}, configFor({ signature: "(order :string) -> :any" }, scriptedModel(program, program)));
  const { plan, mission } = await old.rt.runOutcome("boss", {}, { dryRun: true });
  expect(plan.writes).toHaveLength(2);
  const { rt, pay } = await deploy({}, configFor(after, scriptedModel()));
  await rt.worker();
  await rt.plans.approve(plan.id, { by: "ana" });
  expect(await rt.wait(mission)).toMatchObject({ status: "returned", value: [1, 1] });
  expect(pay.calls).toEqual([{ order: "A" }, { order: "B" }]);
});

it("strands a mission whose agent's schema would change a value that its program passes on", async () => {
  const deploy = deployments();
  const withLine = (line) => ({
    agents: { payer: agent({ input: z.object({ line }), program: "(tool/pay data/line)", tools: ["pay"] }) },
  });
  const old = await deploy({ run: lost }, withLine(line));
  await old.rt.runOutcome("payer", { line: { sku: "s" } }, { mission: "m" });
  const { rt } = await deploy({}, withLine(line.extend({ count: z.number().default(1) })));
  expect((await checkPending({ runtime: rt }))[0].message).toContain(
    "strand 1 waiting (m): the agent payer has changed",
  );
});

it.each([
  ["gains a default", z.object({ currency: z.string().optional() })],
  ["changes a default", z.object({ currency: z.string().default("eur") })],
])("does not pay again for a doubt that was done, after the agent's input %s", async (_, before) => {
  const deploy = deployments();
  const withInput = (input) => ({
    agents: { payer: agent({ input, program: "(tool/pay {:currency data/currency})", tools: ["pay"] }) },
  });
  const { rows } = await (await deploy({ run: lost }, withInput(before))).rt.runOutcome("payer", {}, { mission: "m" });
  const { rt, pay } = await deploy({}, withInput(z.object({ currency: z.string().default("usd") })));
  await rt.ledger.resolve(rows[0].id, { done: "paid" });
  const run = () => rt.runOutcome("payer", {}, { mission: "m" });
  expect((await run()).error.reason).toBe("replay-diverged");
  expect((await run()).status).not.toBe("returned");
  expect(pay.calls).toEqual([]);
});
