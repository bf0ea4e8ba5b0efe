import { expect, onTestFinished, test, vi } from "vitest";
import { agent, createClient, tool } from "../../src/index.ts";
import { counted, onEveryStore, scratchFolder, scripted, startRuntime } from "../support/runtime.ts";

const payer = agent({ signature: "(n :int) -> :map", program: "(tool/pay {:n data/n})", tools: ["pay"] });
const until = (check) => vi.waitFor(check, { timeout: 60_000, interval: 20 });

async function startClient(store) {
  const client = await createClient({ store });
  onTestFinished(() => client.close());
  return client;
}

async function startWorker(store, spec = {}, options = {}, more = {}) {
  const pay = counted({ signature: "(n :int) -> :map", ...spec });
  const rt = await startRuntime({ store, tools: { pay }, agents: { payer }, sandboxes: 1, ...more });
  return { rt, pay, worker: await rt.worker(options) };
}

onEveryStore("the queue", (newStore) => {
  test("runs a client's missions once each, by priority, and streams events from any cursor", async () => {
    const store = await newStore();
    const client = await startClient(store);
    for (const [n, priority] of [
      [1, 5],
      [2, undefined],
      [3, -5],
      [4, undefined],
    ])
      await client.submit("payer", { n }, { mission: `m${n}`, priority });
    await client.submit("payer", { n: 1 }, { mission: "m1", priority: 5 });
    await expect(client.submit("payer", { n: 9 }, { mission: "m1" })).rejects.toThrow(/already exists/);
    await expect(client.wait("m1", { timeoutMs: 1 })).rejects.toThrow(/m1 is still/);
    expect((await client.cluster.depth()).queued).toBe(4);
    await client.close();

    const { pay, rt } = await startWorker(store, {}, { concurrency: 1 });
    expect(await rt.wait("m1")).toMatchObject({ status: "returned", value: { receipt: "r4" } });
    expect(pay.calls.map(({ n }) => n)).toEqual([3, 2, 4, 1]);
    expect((await rt.wait("nobody")).error.reason).toBe("unknown-mission");

    const first = (await rt.events({ mission: "m2" }).next()).value;
    expect(first).toMatchObject({ type: "mission", state: "queued", mission: "m2" });
    const live = rt.events({ after: "now" });
    const rest = rt.events({ mission: "m2", after: first.cursor });
    expect((await rest.next()).value).toMatchObject({ state: "returned" });
    await rt.submit("payer", { n: 5 }, { mission: "m5", tenant: "acme" });
    expect((await live.next()).value).toMatchObject({ mission: "m5", tenant: "acme", state: "queued" });
    expect((await live.next()).value).toMatchObject({ mission: "m5", state: "returned" });
    const [pending] = await Promise.all([live.next(), live.return()]);
    expect(pending.done).toBe(true);
    await expect(rt.events({ after: "999" }).next()).rejects.toThrow(/no event with the cursor/);
  });

  test("a worker applies an approved plan, and goes on after a doubt is resolved", async () => {
    const store = await newStore();
    const client = await startClient(store);
    const { pay } = await startWorker(store, { approval: true, run: () => Promise.reject(new Error("timed out")) });
    const { mission } = await client.submit("payer", { n: 1 });
    const { plan } = await client.wait(mission);
    expect(pay.calls).toEqual([]);
    await client.plans.approve(plan.id, { by: "policy" });
    const { rows } = await client.wait(mission);
    await client.ledger.resolve(rows[0].id, { done: { receipt: "found" } });
    await until(async () => expect((await client.missions.get(mission)).state).toBe("returned"));
    expect((await client.wait(mission)).value).toEqual({ receipt: "found" });
    expect(pay.calls).toHaveLength(1);
  });

  test("a worker goes back to a doubt until its tool can reconcile it", async () => {
    const store = await newStore();
    let asked = 0;
    const spec = {
      run: () => Promise.reject(new Error("timed out")),
      reconcile: () => (++asked < 3 ? undefined : { done: { receipt: "found" } }),
    };
    const { rt, pay } = await startWorker(store, spec, {}, { limits: { leaseMs: 600 } });
    const { mission } = await rt.submit("payer", { n: 1 });
    await until(async () => expect((await rt.missions.get(mission)).outcome?.value).toEqual({ receipt: "found" }));
    expect(pay.calls).toHaveLength(1);
  });

  test("a cancellation reaches a running mission without waiting for its lease to be renewed", async () => {
    const store = await newStore();
    const client = await startClient(store);
    const model = scripted(() => new Promise(() => {}));
    const more = { agents: { idle: agent({ prompt: "Wait" }) }, models: { model }, limits: { leaseMs: 3_600_000 } };
    await startWorker(store, {}, {}, more);
    const { mission } = await client.submit("idle");
    await until(() => expect(model.requests).toHaveLength(1));
    await client.missions.cancel(mission);
    expect((await client.wait(mission, { timeoutMs: 45_000 })).status).toBe("cancelled");
    expect(model.requests[0].signal.aborted).toBe(true);
  });

  test("a worker whose signatures differ leaves a mission queued, and says why", async () => {
    const store = await newStore();
    const old = await startWorker(store);
    await old.worker.close();
    const { mission } = await old.rt.submit("payer", { n: 1 });
    const changed = await startWorker(store, { signature: "(n :int, note :string) -> :map" });
    await until(async () => expect(await old.rt.cluster.stranded()).toHaveLength(1));
    expect((await old.rt.cluster.stranded())[0].obstacle).toContain("the tool pay has changed");
    expect(await old.rt.missions.get(mission)).toMatchObject({ state: "queued", reason: "no-fitting-worker" });
    await changed.worker.close();
    await old.rt.worker();
    expect((await old.rt.wait(mission)).status).toBe("returned");
    expect([old.pay.calls.length, changed.pay.calls.length]).toEqual([1, 0]);
    expect((await old.rt.cluster.depth()).stranded).toBe(0);
  });
});

test("waiting passes over a plan that a worker's policy approves, and ends at one that it leaves", async () => {
  const small = async ({ writes }) => {
    await new Promise((resolve) => setTimeout(resolve, 100));
    return writes[0].args.n < 10 ? "approve" : undefined;
  };
  const { rt } = await startWorker(scratchFolder(), { approval: true }, {}, { policies: { small } });
  const ended = async (n) => (await rt.wait((await rt.submit("payer", { n })).mission, { timeoutMs: 45_000 })).status;
  expect(await Promise.all([ended(1), ended(99)])).toEqual(["returned", "planned"]);
});

test("with a folder and no worker, waiting runs this runtime's missions and no others", async () => {
  const store = scratchFolder();
  const pay = counted({ signature: "(n :int) -> :map" });
  const rt = await startRuntime({ store, tools: { pay }, agents: { payer } });
  await (await startClient(store)).submit("payer", { n: 0 }, { mission: "theirs" });
  await expect(rt.submit("payer", { n: "one" })).rejects.toMatchObject({
    outcome: { error: { reason: "invalid-input" } },
  });
  await expect(rt.submit("payor")).rejects.toThrow(/payer/);
  const submitted = await Promise.all([1, 2, 3].map((n) => rt.submit("payer", { n })));
  for (const { mission } of submitted) expect((await rt.wait(mission)).status).toBe("returned");
  expect(pay.calls.map(({ n }) => n).sort()).toEqual([1, 2, 3]);
  expect((await rt.missions.get("theirs")).state).toBe("queued");
});

test("a client's mission has the workers' secret fields hidden while it is still queued", async () => {
  const store = scratchFolder();
  await (await startWorker(store, { secret: ["n"] })).worker.close();
  const client = await startClient(store);
  const { mission } = await client.submit("payer", { n: 1 });
  expect(await client.missions.get(mission)).toMatchObject({ state: "queued", secrets: ["n"] });
});

test("submitting a failed mission again restarts it, and repeats no write", async () => {
  const pay = counted({ signature: "(n :int) -> :map" });
  const model = scripted('(tool/pay {:n 1}) (fail "no")', "(return (tool/pay {:n 1}))");
  const agents = { clerk: agent({ prompt: "Pay", tools: ["pay"] }) };
  const rt = await startRuntime({ tools: { pay }, agents, models: { model } });
  await rt.submit("clerk", {}, { mission: "m" });
  expect((await rt.wait("m")).status).toBe("subject-failure");
  await rt.submit("clerk", {}, { mission: "m" });
  expect((await rt.wait("m")).value).toEqual({ receipt: "r1" });
  expect(pay.calls).toHaveLength(1);
});

test("a worker does not send a write again under a key that its config has changed", async () => {
  const store = scratchFolder();
  const old = await startWorker(store, { once: { key: ({ n }) => n }, run: () => Promise.reject(new Error("lost")) });
  const { mission } = await old.rt.submit("payer", { n: 1 });
  const { rows } = await old.rt.wait(mission);
  await old.worker.close();
  await old.rt.ledger.resolve(rows[0].id, { done: {} });
  const changed = await startWorker(store, { once: { key: ({ n }) => `order-${n}` } }, { adopt: true });
  await until(async () => expect((await old.rt.cluster.stranded())[0]?.obstacle).toContain("change a recorded key"));
  expect(changed.pay.calls).toEqual([]);
});

test("a worker serves health and metrics, beats with its tree, and logs no payload", async () => {
  const log = [];
  const leak = tool({ effect: "read", run: () => "s3cret-result" });
  const teller = agent({ program: "(fail {:reason data/word :message (tool/leak {})})", tools: ["leak"] });
  const rt = await startRuntime({ tools: { leak }, agents: { teller } });
  const worker = await rt.worker({ healthPort: 0, log: (entry) => log.push(entry) });
  await expect(rt.worker({ healthPort: worker.healthPort })).rejects.toThrow(/EADDRINUSE/);
  await expect(rt.worker({ concurrency: 0 })).rejects.toThrow(/concurrency must be/);
  await rt.wait((await rt.submit("teller", { word: "s3cret-input" }, { context: "s3cret-context" })).mission);
  const get = (path) => fetch(`http://127.0.0.1:${worker.healthPort}${path}`);
  expect([(await get("/healthz")).status, (await get("/readyz")).status, (await get("/x")).status]).toEqual([
    200, 200, 404,
  ]);
  expect(await (await get("/metrics")).text()).toContain(
    'onceover_missions_ended_total{agent="teller",status="subject-failure"} 1\n',
  );
  expect(await rt.cluster.workers()).toMatchObject([{ id: worker.id, alive: true, pid: process.pid }]);
  const branch = (await rt.cluster.workers())[0].tree.find(({ name }) => name === "worker");
  expect(branch.children.map(({ name }) => name)).toContain("heartbeat");
  await worker.close();
  expect(await rt.cluster.workers()).toEqual([]);
  expect(log.map(({ event }) => event)).toEqual([
    "worker-started",
    "mission-ended",
    "worker-stopping",
    "worker-stopped",
  ]);
  expect(JSON.stringify(log)).not.toContain("s3cret");
});
