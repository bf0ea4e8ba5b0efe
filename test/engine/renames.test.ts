import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { agent, createClient, tool } from "../../src/index.ts";
import { CLI } from "../support/cluster/harness.mjs";
import { keptOptions } from "../support/kept-store.mjs";
import { counted, onEachStore, scratchFolder, scripted, startRuntime } from "../support/runtime.ts";

const keyed = { once: { key: ({ id }) => id } };
const formerly = ["take_payment"];
const call = (name, id = "A") => `(tool/${name} {:id "${id}"})`;
const reasonOf = ({ status, error }) => error?.reason ?? status;

/** Hosts of one store, whose tools all reach one bank. */
function bank(store = scratchFolder()) {
  const paid = [];
  const run = ({ id }) => paid.push(id);
  const host = (specs, options) => {
    const tools = Object.fromEntries(Object.entries(specs).map(([name, spec]) => [name, tool({ run, ...spec })]));
    return startRuntime({ store, tools, sandboxes: 1, ...options });
  };
  return { paid, host, store };
}

function keptStore() {
  const store = scratchFolder();
  const kept = new URL("../fixtures/stores/0.2.0/ledger.mdb.gz", import.meta.url);
  writeFileSync(join(store, "ledger.mdb"), gunzipSync(readFileSync(kept)));
  return store;
}

onEachStore("a renamed tool", (newStore) => {
  test("shares its keys with a host that has the old name, whichever pays first", async () => {
    const { paid, host } = bank(await newStore());
    const [old, renamed] = [await host({ take_payment: keyed }), await host({ charge: { ...keyed, formerly } })];
    await renamed.eval(call("charge", "A"));
    await old.eval(call("take_payment", "B"));
    const again = [await old.eval(call("take_payment", "A")), await renamed.eval(call("charge", "B"))];
    expect(again.map(reasonOf)).toEqual(["already-done", "already-done"]);
    const ids = [..."CDEFGH"];
    await Promise.all(ids.flatMap((id) => [old.eval(call("take_payment", id)), renamed.eval(call("charge", id))]));
    expect(paid.sort()).toEqual(["A", "B", ...ids]);
    expect((await renamed.ledger.list())[0].tool).toBe("charge");
  });

  test("sends nothing until the config says what became of the old name", async () => {
    const { paid, host } = bank(await newStore());
    await (await host({ take_payment: keyed })).eval(call("take_payment"));
    const silent = await host({ charge: keyed });
    const program = `(try ${call("charge", "B")} (catch Exception e :caught))`;
    const stopped = await silent.eval(program, { mission: "m" });
    expect(stopped).toMatchObject({ status: "runtime-failure", error: { reason: "tool-missing" } });
    expect(stopped.error.message).toMatch(/formerly: \["take_payment"\].*retired: \["take_payment"\]/);
    expect(paid).toEqual(["A"]);
    const told = await host({ charge: keyed }, { retired: formerly });
    expect((await told.eval(program, { mission: "m" })).value).toBe(2);
  });
});

test("a store's other users go on, unless one takes over a missing tool's write", async () => {
  const { paid, host } = bank();
  const both = await host({ charge: keyed, ship: keyed });
  await both.eval(`${call("charge")} ${call("ship", "B")}`);
  const [keyless, shipper] = [await host({ note: {} }), await host({ ship: keyed })];
  expect(reasonOf(await keyless.eval(call("note", "N")))).toBe("returned");
  expect(reasonOf(await shipper.eval(call("ship", "C")))).toBe("returned");
  expect(reasonOf(await shipper.eval(call("ship", "A")))).toBe("tool-missing");
  expect(paid).toEqual(["A", "B", "N", "C"]);
});

test("the keys that version 0.2.0 stored survive two renames, and are not lost to a silent one", async () => {
  const { paid, host } = bank(keptStore());
  const reasonUnder = async (name, spec) =>
    reasonOf(await (await host({ [name]: { ...keyed, ...spec } })).eval(call(name, "keyed")));
  expect(await reasonUnder("repay")).toBe("tool-missing");
  expect(await reasonUnder("repay", { formerly: ["refund"] })).toBe("already-done");
  expect(await reasonUnder("credit", { formerly: ["repay"] })).toBe("tool-missing");
  expect(await reasonUnder("credit", { formerly: ["refund", "repay"] })).toBe("already-done");
  expect(paid).toEqual([]);
});

test("a failed mission is told of its earlier writes, and makes none again", async () => {
  const { paid, host } = bank();
  const run = async (name, spec, program) => {
    const model = scripted(program);
    const agents = { clerk: agent({ prompt: "Settle", tools: [name], turns: 1 }) };
    const rt = await host({ [name]: spec }, { agents, models: { model } });
    const outcome = await rt.runOutcome("clerk", {}, { mission: "m" });
    return { outcome, task: model.requests[0]?.messages[0].content };
  };
  await run("take_payment", { secret: ["pin"] }, '(tool/take_payment {:id "A" :pin "hunter2-hunter2"}) (fail "down")');
  const program = '(return (tool/charge {:id "A" :pin "hunter2-hunter2"}))';
  const told = await run("charge", { formerly }, '(fail "down")');
  expect(told.task).toContain('(tool/charge {:id "A"');
  const silent = await run("charge", {}, program);
  expect(silent.task).toContain('(tool/take_payment {:id "A"');
  expect(silent.task).not.toContain("hunter2");
  expect(reasonOf(silent.outcome)).toBe("tool-missing");
  expect((await run("charge", { formerly }, program)).outcome.value).toBe(1);
  expect(paid).toEqual(["A"]);
});

test("a doubt is ended by the renamed tool, under the key that was sent", async () => {
  const { paid, host } = bank();
  const keys = [];
  const lost = (_, { idempotencyKey }) => keys.push(idempotencyKey) && Promise.reject(new Error("reset"));
  const program = call("take_payment");
  expect(reasonOf(await (await host({ take_payment: { run: lost } })).eval(program, { mission: "m" }))).toBe(
    "in-doubt",
  );
  const reconcile = (_, { idempotencyKey }) => ({ done: keys.includes(idempotencyKey) });
  const outcome = await (await host({ charge: { formerly, reconcile } })).eval(program, { mission: "m" });
  expect([outcome.value, outcome.effects, paid]).toMatchObject([true, [{ tool: "charge", state: "done" }], []]);
});

test("a worker applies a workflow's waiting plan after the rename, and a rejection holds", async () => {
  const { paid, host } = bank();
  const deploy = (name, spec) => {
    const program = `(tool/${name} {:id (str data/id "-fee")}) (tool/${name} {:id data/id})`;
    const payer = agent({ signature: "(id :string) -> :any", program, tools: [name] });
    return host({ [name]: { approval: ({ id }) => !id.endsWith("fee"), ...spec } }, { agents: { payer } });
  };
  const old = await deploy("take_payment");
  const plans = [];
  for (const id of "AB") plans.push((await old.runOutcome("payer", { id }, { mission: id })).plan.id);
  await old.close();
  const rt = await deploy("charge", { formerly });
  await rt.worker();
  await rt.plans.approve(plans[0], { by: "ops" });
  expect(reasonOf(await rt.wait("A"))).toBe("returned");
  await rt.plans.reject(plans[1], { by: "ops", resume: true });
  expect((await rt.wait("B")).error.message).toContain("ops rejected");
  expect(paid).toEqual(["A-fee", "B-fee", "A"]);
});

test("a model's plan and a doubt that version 0.2.0 stored go on under the new name", async () => {
  const sent = [];
  const options = keptOptions({
    store: keptStore(),
    send: ({ id }) => sent.push(id) && "sent",
    model: scripted(),
    fee: 30,
  });
  const { pay, refund } = options.tools;
  const send = tool({ ...pay.spec, formerly: ["pay"], reconcile: () => ({ done: "found" }) });
  const rt = await startRuntime({ ...options, tools: { send, refund } });
  const [plan] = await rt.plans.list({ state: "pending" });
  expect((await rt.plans.apply(plan.id, { by: "ops" })).effects).toMatchObject([{ tool: "send", state: "done" }]);
  const doubted = await rt.runOutcome("clerk", { id: "doubted" }, { mission: "doubted" });
  expect(doubted.value).toEqual(["sent doubted-before", "found", "sent"]);
  expect(sent).toEqual(["planned", "doubted-after"]);
});

test("an adopted mission is told of a write whose tool is gone", async () => {
  const { paid, host } = bank();
  const deploy = (name, model, options) => {
    const agents = { clerk: agent({ prompt: "Settle", tools: [name], turns: 1 }) };
    return host({ [name]: {} }, { agents, models: { model }, ...options });
  };
  const old = await deploy("take_payment", scripted(`${call("take_payment")} (fail "down")`));
  await old.runOutcome("clerk", {}, { mission: "m" });
  await old.close();
  const client = await createClient({ store: old.host.database.location });
  onTestFinished(() => client.close());
  await client.submit("clerk", {}, { mission: "m" });
  const model = scripted(`${call("notify", "N")} (return (mapv :tool (mission/writes)))`);
  await (await deploy("notify", model, { retired: formerly })).worker({ adopt: true });
  expect((await client.wait("m")).value).toEqual(["take_payment", "notify"]);
  expect(model.requests[0].messages[0].content).toContain(call("take_payment"));
  expect(paid).toEqual(["A", "N"]);
});

test("an upstream and a tool of the AI SDK can be renamed too", async () => {
  const { host, store } = bank();
  await (await host({ "shop.pay": keyed, take_payment: keyed })).eval(`${call("shop.pay")} ${call("take_payment")}`);
  const parameters = [{ name: "id", in: "query", schema: { type: "string" } }];
  const paths = { "/pay": { post: { operationId: "pay", parameters, responses: {} } } };
  const server = createServer((_, response) => response.end("{}")).listen(0, "127.0.0.1");
  onTestFinished(() => void server.close());
  await once(server, "listening");
  const baseURL = `http://127.0.0.1:${server.address().port}`;
  const till = { openapi: { openapi: "3.1.0", paths }, baseURL, ...keyed, formerly: ["shop.*"] };
  const charge = { inputSchema: z.object({ id: z.string() }), execute: () => "paid again", ...keyed, formerly };
  const rt = await startRuntime({ store, tools: { charge }, upstreams: { till } });
  for (const name of ["till.pay", "charge"]) expect(reasonOf(await rt.eval(call(name)))).toBe("already-done");
});

test("a config that cannot be right is refused", async () => {
  const { host } = bank();
  expect(() => counted({ formerly: "pay" })).toThrow("formerly must be a list");
  await expect(host({}, { retired: "pay" })).rejects.toThrow("retired must be a list");
  await expect(host({ take_payment: {}, charge: { formerly } })).rejects.toThrow("still in use");
  await expect(host({ a: { formerly }, b: { formerly } })).rejects.toThrow("a and b cannot both be formerly");
});

test("doctor finds a keyed tool that the config has lost", () => {
  const [cwd, store] = [scratchFolder(), keptStore()];
  const findings = (rule, option = "") => {
    writeFileSync(
      join(cwd, "onceover.config.mjs"),
      `import { tool } from "onceover";
      export default { store: ${JSON.stringify(store)}, ${option}
        tools: { repay: tool({ once: { key: ({ id }) => id }, run() {}, ${rule} }) } };`,
    );
    const { stdout } = spawnSync(process.execPath, [CLI, "doctor", "--pending", "--json"], { cwd, encoding: "utf8" });
    return JSON.parse(stdout).filter(({ status, message }) => status === "fail" && /\bkeys\b/.test(message));
  };
  expect(findings("")).toMatchObject([{ message: expect.stringContaining("keys of the tool refund") }]);
  expect(findings('formerly: ["refund"]')).toEqual([]);
  expect(findings("", 'retired: ["refund"],')).toEqual([]);
  expect(findings('formerly: ["refund"], once: { key: () => "other" }')).toHaveLength(1);
});
