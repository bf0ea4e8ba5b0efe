import { setTimeout as sleep } from "node:timers/promises";
import slotOf from "cluster-key-slot";
import { afterAll, beforeAll, beforeEach, expect, it, onTestFinished, vi } from "vitest";
import { agent } from "../../../src/index.ts";
import { storeOpener } from "../../../src/ledger/stores/open.ts";
import { Partition } from "../../../src/ledger/stores/sharded/partition.ts";
import { PREFIXES, partitionOf } from "../../../src/ledger/stores/sharded/placement.ts";
import { Router } from "../../../src/ledger/stores/sharded/router.ts";
import { newChange } from "../../../src/ledger/stores/store.ts";
import { startCluster } from "../../support/redis-cluster.mjs";
import { counted, scripted, startRuntime } from "../../support/runtime.ts";

const WAIT = { timeout: 60_000 };
let cluster;
beforeAll(async () => {
  cluster = await startCluster();
  return cluster.stop;
});
beforeEach(() => Promise.all(cluster.nodes.map((node) => node.call("FLUSHALL"))));
afterAll(() => void vi.restoreAllMocks());

async function open() {
  const store = await storeOpener(cluster.url)();
  onTestFinished(() => store.close());
  return store;
}

let versions = 0;
const change = (parts) => newChange(`v${versions++}`, parts);
const values = async (store, keys) => (await store.read(keys)).records.map((record) => record && String(record.bytes));
const KEYS = ["a", "b", "c"];
const setAll = (text) =>
  change({
    expect: KEYS.map((key) => [key, null]),
    put: KEYS.map((key) => [key, Buffer.from(text)]),
    append: [
      ["log", Buffer.from(text)],
      ["events", Buffer.from(text)],
    ],
    index: [["i", text, true]],
  });

/** Holds this process's steps of one kind, as if their host had frozen there. Gives a function that wakes it. */
async function freezeAt(kind, commit) {
  const { take } = Partition.prototype;
  let wake;
  const woken = new Promise((resolve) => (wake = resolve));
  const spy = vi.spyOn(Partition.prototype, "take").mockImplementation(async function (steps, pass) {
    if (steps[0]?.kind === kind) await woken;
    return take.call(this, steps, pass);
  });
  const committing = commit();
  await vi.waitUntil(() => spy.mock.calls.some(([steps]) => steps[0]?.kind === kind), WAIT);
  spy.mockRestore();
  return () => wake() ?? committing;
}

it("places what is stored where it always has", () => {
  const mission = `mfirst${"0123456789abcdef".repeat(2)}`;
  const own = [`mission/${mission}`, `journal/${mission}`, `write/scope/${mission}`, `signal/${mission}.bank`];
  expect(new Set(own.map(partitionOf)).size).toBe(1);
  expect([PREFIXES[0], PREFIXES[127], ...[own[0], ...KEYS].map(partitionOf)]).toMatchInlineSnapshot(`
    [
      "{onceover14}:",
      "{onceover44}:",
      52,
      7,
      100,
      69,
    ]
  `);
});

it("shows nothing of a host that stops before it decides, and refuses it when it wakes too late", async () => {
  const [frozen, other] = [await open(), await open()];
  const wake = await freezeAt("apply", () => frozen.commit([setAll("first")]));
  expect([await values(other, KEYS), await other.length("log")]).toEqual([[undefined, undefined, undefined], 0]);
  expect(
    (await other.commit([change({ expect: [["b", null]], put: [["b", Buffer.from("second")]] })])).applied,
  ).toEqual([true]);
  expect((await wake()).applied).toEqual([false]);
  expect([await values(other, KEYS), await other.length("log"), await other.count("i")]).toEqual([
    [undefined, "second", undefined],
    0,
    0,
  ]);
});

it("shows all of a host that stops after it decides, once", async () => {
  const [frozen, other] = [await open(), await open()];
  const wake = await freezeAt("finish", () => frozen.commit([setAll("first")]));
  expect((await other.commit([change({ expect: [["c", null]], put: [["c", null]] })])).applied).toEqual([false]);
  const seen = async () => [await values(other, KEYS), await other.length("log"), await other.scan("i", { limit: 9 })];
  expect(await seen()).toEqual([["first", "first", "first"], 1, ["first"]]);
  await vi.waitUntil(async () => (await other.log("events", 0, 9)).length > 0, WAIT);
  expect((await wake()).applied).toEqual([true]);
  expect([await seen(), await other.length("events")]).toEqual([[["first", "first", "first"], 1, ["first"]], 1]);
});

it("changes nothing twice when every reply is lost once", async () => {
  const store = await open();
  const { write } = Router.prototype;
  const spy = vi.spyOn(Router.prototype, "write").mockImplementation(async function (...args) {
    await write.apply(this, args);
    return write.apply(this, args);
  });
  onTestFinished(() => spy.mockRestore());
  expect((await store.commit([setAll("x"), setAll("y")])).applied).toEqual([true, false]);
  expect([await store.length("log"), await store.length("events")]).toEqual([1, 1]);
});

it("keeps the sum of accounts that four hosts move money between, while a slot migrates", async () => {
  const stores = await Promise.all([0, 1, 2, 3].map(open));
  await stores[0].commit([change({ put: KEYS.map((key) => [key, Buffer.from("100")]) })]);
  const transfer = async (store, keys) => {
    for (let applied = [false]; !applied[0]; ) {
      const { records } = await store.read(keys);
      const put = keys.map((key, index) => [
        key,
        Buffer.from(String(Number(String(records[index].bytes)) + (index ? 1 : -1))),
      ]);
      const expected = keys.map((key, index) => [key, records[index].version]);
      ({ applied } = await store.commit([
        change({ expect: expected, put, append: [["events", Buffer.from("moved")]] }),
      ]));
    }
  };
  const pairs = [
    ["a", "b"],
    ["b", "a"],
    ["b", "c"],
    ["a", "c"],
  ];
  const moving = stores.map(async (store, host) => {
    for (let turn = 0; turn < 15; turn++) await transfer(store, pairs[host]);
  });
  const slot = slotOf(PREFIXES[partitionOf("b")]);
  const from = await cluster.ownerOf(slot);
  await cluster.migrate(
    slot,
    from,
    cluster.nodes.find((node) => node !== from),
    () => sleep(200),
  );
  await Promise.all(moving);
  expect([await values(stores[0], KEYS), await stores[0].length("events")]).toEqual([["85", "85", "130"], 60]);
});

it("spreads one tenant's missions over the primaries, and pays each business key once", async () => {
  const pay = counted({ once: { key: ({ order }) => order } });
  const agents = { clerk: agent({ prompt: "Pay.", tools: ["pay"], model: "m" }) };
  const models = { m: scripted("(return (try (tool/pay {:order data/order}) (catch Exception e nil)))") };
  const hosts = await Promise.all(
    [0, 1].map(() => startRuntime({ store: cluster.url, tools: { pay }, agents, models })),
  );
  for (const rt of hosts) await rt.worker({ concurrency: 8 });
  const names = Array.from({ length: 120 }, (_, number) => `m${number}`);
  const run = async (mission, number) => {
    const rt = hosts[number % 2];
    await rt.submit(
      "clerk",
      { order: `o${number >> 1}` },
      { mission, tenant: "acme", ...(number === 0 && { candidates: 3 }) },
    );
    return (await rt.wait(mission, { tenant: "acme" })).status;
  };
  expect(new Set(await Promise.all(names.map(run)))).toEqual(new Set(["returned"]));
  expect([pay.calls.length, new Set(pay.calls.map(({ order }) => order)).size]).toEqual([60, 60]);

  const first = await hosts[0].missions.list({ limit: 70 });
  const rest = await hosts[1].missions.list({ after: first.at(-1).id });
  expect([...first, ...rest].map(({ mission }) => mission).sort()).toEqual(names.sort());
  const returned = new Set();
  for await (const { mission, state } of hosts[0].events())
    if (state === "returned" && returned.add(mission).size === 120) break;
  const keys = await Promise.all(cluster.nodes.map((node) => node.call("DBSIZE")));
  expect(Math.min(...keys)).toBeGreaterThan(Math.max(...keys) / 2);
});
