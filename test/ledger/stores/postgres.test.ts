import { existsSync } from "node:fs";
import pg from "pg";
import { expect, it, onTestFinished, vi } from "vitest";
import { BullQueue } from "../../../src/cluster/bull-queue.ts";
import { agent, createClient } from "../../../src/index.ts";
import { storeOpener } from "../../../src/ledger/stores/open.ts";
import { newChange } from "../../../src/ledger/stores/store.ts";
import { sql, startPooler, startPostgres } from "../../support/postgres.mjs";
import { counted, scratchPostgres, scripted, startRuntime } from "../../support/runtime.ts";

const WAIT = { timeout: 60_000 };
const claim = (key) =>
  newChange(`v-${key}`, { expect: [[key, null]], put: [[key, Buffer.from(key)]], append: [["log", Buffer.from(key)]] });

async function ending(starting) {
  const server = await starting;
  onTestFinished(server.stop);
  return server;
}

async function open(location) {
  const store = await storeOpener(location)();
  onTestFinished(() => store.close());
  return store;
}

/** Counts the statements that hold some text, from now on. */
function statements() {
  const query = vi.spyOn(pg.Client.prototype, "query");
  onTestFinished(() => query.mockRestore());
  return (part) => query.mock.calls.filter(([sent]) => (sent.text ?? sent).includes(part)).length;
}

async function payThroughWorker(store) {
  const pay = counted({ once: { key: ({ order }) => order } });
  const agents = { clerk: agent({ prompt: "Pay.", tools: ["pay"], model: "m" }) };
  const models = { m: scripted('(return (tool/pay {:order "A\\u0000-1"}))') };
  const rt = await startRuntime({ store, tools: { pay }, agents, models });
  await rt.worker();
  const client = await createClient({ store });
  onTestFinished(() => client.close());
  await client.submit("clerk", {}, { mission: "first", tenant: "acme", candidates: 3 });
  expect((await client.wait("first", { tenant: "acme" })).value).toEqual({ receipt: "r1" });
  expect(pay.calls).toHaveLength(1);
}

it("gives a late candidate a job of its own", async () => {
  const store = await scratchPostgres();
  const models = Object.fromEntries([1, 2, 3].map((value) => [`m${value}`, () => `(return ${value % 2})`]));
  const rt = await startRuntime({ store, agents: { asker: agent({ prompt: "Say." }) }, models });
  await rt.worker();
  const client = await createClient({ store });
  onTestFinished(() => client.close());
  const candidates = { models: ["m1", "m2", "m3", "m1", "m1"], quorum: 2, start: "quorum" };
  await client.submit("asker", {}, { mission: "late", candidates });
  expect(await client.wait("late")).toMatchObject({ value: 1, usage: { modelCalls: 3 } });
});

it("runs a voted mission through BullMQ, and shows it and its write in SQL", async () => {
  const url = await scratchPostgres();
  await payThroughWorker(url);
  expect(
    await sql(
      url,
      "SELECT mission, m.tenant, agent, m.state, tool, key, w.state AS write FROM onceover.missions m JOIN onceover.writes w USING (mission)",
    ),
  ).toEqual([
    {
      mission: "first",
      tenant: "acme",
      agent: "clerk",
      state: "returned",
      tool: "pay",
      key: "A\ufffd-1",
      write: "done",
    },
  ]);
});

it("works through a transaction pooler, and leaves nothing in its sessions", async () => {
  const { url } = await ending(startPooler(await scratchPostgres()));
  await payThroughWorker(url);
  const session =
    "SELECT current_setting('search_path') AS path, (SELECT count(*) FROM pg_listening_channels()) AS channels, " +
    "(SELECT count(*) FROM pg_prepared_statements) AS prepared, current_setting('enable_seqscan') AS scans";
  for (let look = 0; look < 6; look++)
    expect(await sql(url, session)).toEqual([{ path: '"$user", public', channels: "0", prepared: "0", scans: "on" }]);
});

it("offers a job again whose consumer has lost its connection", async () => {
  const [backend] = await storeOpener(await scratchPostgres()).server.queues();
  const links = [];
  const queue = new BullQueue({ ...backend, connect: () => links[links.push(backend.connect()) - 1] });
  onTestFinished(() => queue.close());
  const consumption = { concurrency: 1, leaseMs: 300, onError() {} };
  const [first, second] = [vi.fn(async () => links[1].close()), vi.fn(async () => {})];
  const lost = await queue.consume(first, consumption);
  queue.add({ mission: "m", id: "m-0", rank: 1 });
  await vi.waitUntil(() => first.mock.calls.length > 0, WAIT);
  const consumer = await queue.consume(second, consumption);
  await vi.waitUntil(() => second.mock.calls.length > 0, WAIT);
  await Promise.all([lost.stop(), consumer.stop()]);
  expect(second.mock.calls[0][1]).toEqual({ offers: 2, stalls: 1 });
});

it("lets a flow's parent go ahead of children that have not begun", async () => {
  const [backend] = await storeOpener(await scratchPostgres()).server.queues();
  const queue = new BullQueue(backend);
  onTestFinished(() => queue.close());
  const parent = { mission: "m", id: "m-0", rank: 1 };
  await queue.addFlow(parent, [0, 1]);
  await queue.release(parent);
  const handler = vi.fn(async () => {});
  const consumer = await queue.consume(handler, { concurrency: 1, leaseMs: 30_000, onError() {} });
  onTestFinished(() => consumer.stop());
  await expect.poll(() => handler.mock.calls.map(([{ id }]) => id), WAIT).toContain("m-0");
});

it.each([
  ["in one statement", [], 0],
  ["each alone, if one of them is gone", ["m-3"], 8],
])("completes jobs that end together %s", async (_, gone, alone) => {
  const url = await scratchPostgres();
  const [backend] = await storeOpener(url).server.queues();
  const queue = new BullQueue(backend);
  onTestFinished(() => queue.close());
  const [held, onError] = [[], vi.fn()];
  for (let job = 0; job < 8; job++) queue.add({ mission: "m", id: `m-${job}`, rank: 1 });
  const hold = () => new Promise((resolve) => held.push(resolve));
  const consumer = await queue.consume(hold, { concurrency: 8, leaseMs: 60_000, onError });
  onTestFinished(() => consumer.stop());
  await vi.waitUntil(() => held.length === 8, WAIT);
  await sql(url, "DELETE FROM bullmq.job WHERE id = ANY($1)", [gone]);
  const sent = statements();
  for (const end of held) end();
  await expect.poll(() => sql(url, "SELECT id FROM bullmq.job"), WAIT).toEqual([]);
  await expect.poll(() => onError.mock.calls.length > 0, WAIT).toBe(gone.length > 0);
  expect(sent("move_to_completed_fetch(")).toBe(1 + alone);
});

it("answers reads that arrive together with one statement, and gives each its own", async () => {
  const store = await open(await scratchPostgres());
  await store.commit([claim("a"), claim("b"), claim("c"), newChange("cut", { trim: [["log", 1]] })]);
  const sent = statements();
  const reads = [["b"], ["none", "a"], [], ["b", "c"]].map((keys) => store.read(keys));
  const logs = [store.log("log", 2, 5), store.log("log", 0, 5), store.log("none", 0, 5), store.log("log", 1, 1)];
  const versions = (await Promise.all(reads)).map(({ records }) => records.map((record) => record?.version));
  expect(versions).toEqual([["v-b"], [undefined, "v-a"], [], ["v-b", "v-c"]]);
  expect((await Promise.all(logs)).map(String)).toEqual(["c", "", "", "b"]);
  expect([sent("onceover.records"), sent("onceover.logs")]).toEqual([1, 1]);
});

it("keeps names that an array's text could garble", async () => {
  const store = await open(await scratchPostgres());
  for (const names of [
    ["NULL", "a,b", "{c}", " d "],
    ['e"', "f\\", "g\n"],
  ]) {
    await store.commit(names.map(claim));
    expect((await store.read(names)).records.map(({ version }) => version)).toEqual(names.map((name) => `v-${name}`));
  }
});

it("rings a listener when a commit adds events", async () => {
  const opener = storeOpener(await scratchPostgres());
  const ring = vi.fn();
  const notifier = await opener.server.listen(ring);
  onTestFinished(() => notifier.close());
  await vi.waitUntil(() => notifier.isListening, WAIT);
  ring.mockClear();
  const store = await opener();
  onTestFinished(() => store.close());
  await store.commit([newChange("v", { append: [["events", Buffer.from("x")]] })]);
  await vi.waitUntil(() => ring.mock.calls.length > 0, WAIT);
  expect(ring).toHaveBeenCalledWith(false);
});

it("recognises a batch that is sent again", async () => {
  const store = await open(await scratchPostgres());
  const first = await store.commit([claim("a")]);
  expect([await store.commit([claim("a")]), await store.length("log")]).toEqual([first, 1]);
});

it("refuses an isolation level at which a commit would miss the one before", async () => {
  const url = `${await scratchPostgres()}?options=-c%20default_transaction_isolation%3Dserializable`;
  await expect((await open(url)).commit([claim("a")])).rejects.toThrow(/set default_transaction_isolation/);
});

it("refuses settings that could lose a commit, and follows a standby that is promoted", async () => {
  const primary = await ending(startPostgres({ synchronous_commit: "off" }));
  const set = async (name, value) => {
    await sql(primary.url, `ALTER SYSTEM SET ${name} = '${value}'`);
    await sql(primary.url, "SELECT pg_reload_conf()");
    await vi.waitUntil(async () => (await sql(primary.url, `SHOW ${name}`))[0][name] === value, WAIT);
  };
  const commitTo = async (url, key) => (await open(url)).commit([claim(key)]);
  for (const name of ["fsync", "full_page_writes"]) {
    await set(name, "off");
    await expect(commitTo(primary.url, "no")).rejects.toThrow(`set \`${name} = on\``);
    await commitTo(`${primary.url}?durability=provider`, name);
    await set(name, "on");
  }

  const standby = await ending(startPostgres({}, { standbyOf: primary }));
  await vi.waitUntil(async () => (await sql(primary.url, "SELECT FROM pg_stat_replication")).length > 0, WAIT);
  await expect(commitTo(primary.url, "no")).rejects.toThrow("set `synchronous_standby_names`");
  await expect(commitTo(standby.url, "no")).rejects.toThrow("It is a standby");
  await set("synchronous_standby_names", "*");

  // The server's own synchronous_commit is off, and the commit waits for the standby all the same.
  const both = `postgres://onceover@127.0.0.1:${standby.port},127.0.0.1:${primary.port}/postgres?durability=provider`;
  const store = await open(both);
  await standby.kill();
  const committing = store.commit([claim("kept")]);
  const waiting = "SELECT FROM pg_stat_activity WHERE wait_event = 'SyncRep'";
  await vi.waitUntil(async () => (await sql(primary.url, waiting)).length > 0, WAIT);
  await standby.start();
  await committing;
  await primary.kill();
  await sql(standby.url, "SELECT pg_promote()");
  expect((await store.commit([{ ...claim("kept"), version: "again" }, claim("new")])).applied).toEqual([false, true]);
});

it("says what is wrong without the password", async () => {
  const url = (await scratchPostgres()).replace("onceover@", "hunter2:hunter2@");
  await expect((await open(url)).count("i")).rejects.toThrow(
    /^PostgreSQL at 127.0.0.1:\d+ refused: role "\*\*\*" does not exist$/,
  );
});

it('keeps a ":memory:" store to its own runtime, and off the disk', async () => {
  const pay = counted({ once: { key: () => "k" } });
  for (const _ of [1, 2]) await (await startRuntime({ store: ":memory:", tools: { pay } })).eval("(tool/pay {})");
  expect([pay.calls.length, existsSync(":memory:")]).toEqual([2, false]);
});
