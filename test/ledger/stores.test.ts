import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { promisify } from "node:util";
import { beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { LedgerActor } from "../../src/actors/ledger.ts";
import { pack } from "../../src/data/pack.ts";
import { decode } from "../../src/ledger/format.ts";
import { storeOpener } from "../../src/ledger/stores/open.ts";
import { newChange } from "../../src/ledger/stores/store.ts";
import { startRoot } from "../../src/supervisors/actor.ts";
import { startCluster } from "../support/redis-cluster.mjs";
import { onEveryStore, scratchFolder } from "../support/runtime.ts";

const DIST = new URL("../../dist/index.js", import.meta.url).href;
const bytes = (text) => Buffer.from(text, "latin1");
const texts = (items) => items.map((item) => Buffer.from(item).toString("latin1"));
let versions = 0;
const change = (parts) => newChange(`s${versions++}`, parts);

async function open(location) {
  const store = await storeOpener(location)();
  onTestFinished(() => store.close());
  return store;
}

const storeSuite = (newStore) => {
  it("keeps the last word on each of thousands of members, and each change's own bytes after one that fails", async () => {
    const store = await open(await newStore());
    const members = Array.from({ length: 9000 }, (_, number) => `m${number}`);
    const { applied } = await store.commit([
      change({ index: members.map((member) => ["i", member, true]) }),
      change({ expect: [["a", "other"]], put: [["a", bytes("refused")]], index: [["i", "m0", false]] }),
      change({ put: [["b", bytes("")]], append: [["log", bytes("kept")]] }),
      change({ index: members.slice(1).map((member) => ["i", member, false]) }),
      change({ index: [["i", "m7", true]] }),
    ]);
    expect(applied).toEqual([true, false, true, true, true]);
    expect(await store.scan("i", { limit: 9 })).toEqual(["m0", "m7"]);
    expect(texts(await store.log("log", 0, 9))).toEqual(["kept"]);
  });

  it("knows the version of a record of more than 16 MiB, which LMDB does not copy", async () => {
    const store = await open(await newStore());
    const large = change({ put: [["a", Buffer.alloc(2 ** 24 + 1)]] });
    await store.commit([large]);
    const { applied } = await store.commit([change({ expect: [["a", large.version]], put: [["a", bytes("next")]] })]);
    expect(applied).toEqual([true]);
  });

  it("appends at the end of a log that was erased and begun again", async () => {
    const store = await open(await newStore());
    const append = (...items) => change({ append: items.map((item) => ["log", bytes(item)]) });
    for (const next of [append("a", "b", "c"), change({ eraseLogs: ["log"] }), append("d"), append("e")])
      await store.commit([next]);
    expect([texts(await store.log("log", 0, 9)), await store.length("log")]).toEqual([["d", "e"], 2]);
  });

  it("applies each change of a batch in order, wholly or not at all", async () => {
    const store = await open(await newStore());
    const first = change({ expect: [["a", null]], put: [["a", bytes("\x00\xff")]] });
    const { applied, now } = await store.commit([
      first,
      change({
        expect: [
          ["b", null],
          ["a", null],
        ],
        put: [["b", bytes("no")]],
        append: [["log", bytes("no")]],
        index: [["i", "no", true]],
      }),
      change({ expect: [["a", first.version]], put: [["c", bytes("yes")]] }),
      change({ put: [["c", null]], touch: ["missing"] }),
    ]);
    expect(applied).toEqual([true, false, true, true]);
    const { records } = await store.read(["a", "b", "c", "missing"]);
    expect(records).toEqual([
      { version: first.version, at: now, bytes: bytes("\x00\xff") },
      undefined,
      undefined,
      undefined,
    ]);
    expect([await store.log("log", 0, 9), await store.count("i")]).toEqual([[], 0]);
    const touched = await store.commit([change({ touch: ["a"] })]);
    expect((await store.read(["a"])).records).toEqual([{ ...records[0], at: touched.now }]);
  });

  it("keeps logs and indexes apart from those whose names they begin, and pages both ways", async () => {
    const store = await open(await newStore());
    const append = [
      ["l", "1"],
      ["l", "2"],
      ["l2", "x"],
      ["l", "3"],
    ].map(([log, text]) => [log, bytes(text)]);
    const index = [
      ["i", "b", true],
      ["i", "a", true],
      ["i", "d", true],
      ["i", "c", true],
      ["i/2", "z", true],
      ["i", "d", false],
    ];
    await store.commit([change({ append, index })]);
    expect([texts(await store.log("l", 1, 9)), await store.log("l", 0, 0)]).toEqual([["2", "3"], []]);
    expect([await store.scan("i", { limit: 2 }), await store.scan("i", { after: "b", limit: 9 })]).toEqual([
      ["a", "b"],
      ["c"],
    ]);
    expect([await store.scan("i", { after: "c", limit: 9, reverse: true }), await store.count("i")]).toEqual([
      ["b", "a"],
      3,
    ]);
    await store.commit([change({ eraseLogs: ["l"], append: [["l", bytes("4")]] })]);
    expect([texts(await store.log("l", 0, 9)), texts(await store.log("l2", 0, 9))]).toEqual([["4"], ["x"]]);
  });

  it("trims a log without moving what is left, and lists every name", async () => {
    const store = await open(await newStore());
    const append = (log, ...items) => ({ append: items.map((item) => [log, bytes(item)]) });
    const bounds = async (log) => [await store.start(log), await store.length(log)];
    await store.commit([
      change({ ...append("a", "0", "1", "2"), put: [["r", bytes("x")]], index: [["i", "m", true]], at: 5 }),
      change({ trim: [["a", 2]] }),
      change({ trim: [["a", 1]], ...append("a", "3") }),
      change({ trim: [["b", 7]], ...append("b", "7") }),
      change({ trim: [["c", 4]] }),
    ]);
    expect([await bounds("a"), await bounds("b"), await bounds("c")]).toEqual([
      [2, 4],
      [7, 8],
      [4, 4],
    ]);
    expect([texts(await store.log("a", 2, 9)), await store.log("a", 1, 9), await store.log("a", 0, 9)]).toEqual([
      ["2", "3"],
      [],
      [],
    ]);
    expect((await store.read(["r"])).records[0].at).toBe(5);
    const names = async (space) => {
      const found = new Set();
      for await (const page of store.names(space)) for (const name of page) found.add(name);
      return [...found].sort();
    };
    expect([await names("records"), await names("logs"), await names("indexes")]).toEqual([
      ["r"],
      ["a", "b", "c"],
      ["i"],
    ]);
    await store.commit([change({ eraseLogs: ["a"], ...append("a", "new") })]);
    expect(await bounds("a")).toEqual([0, 1]);
  });

  it("takes no commit behind a fence but one with its pass, and can still be read", async () => {
    const location = await newStore();
    const [store, other] = [await open(location), await open(location)];
    const put = (key, parts) =>
      other.commit([change({ put: [[key, bytes(key)]], append: [["events", bytes(key)]], ...parts })]);
    await put("before");
    for (const kind of ["filling", "restored"]) await store.setFence({ kind, message: `It is ${kind}.` });
    await expect(put("refused")).rejects.toThrow("It is restored.");
    await expect(put("refused", { pass: "filling" })).rejects.toThrow("It is restored.");
    await put("passed", { pass: "restored" });
    expect([(await other.fence()).kind, texts(await other.log("events", 0, 9))]).toEqual([
      "restored",
      ["before", "passed"],
    ]);
    await store.setFence(undefined);
    await put("after");
    const { records } = await store.read(["before", "refused", "passed", "after"]);
    expect(records.map(Boolean)).toEqual([true, false, true, true]);
  });

  it("gives each contested key to one of two users, and outlives the one that closes first", async () => {
    const location = await newStore();
    const [first, second] = [await storeOpener(location)(), await open(location)];
    const claim = async (store, key) =>
      (await store.commit([change({ expect: [[key, null]], put: [[key, bytes("x")]] })])).applied[0];
    const races = Array.from({ length: 50 }, (_, key) =>
      Promise.all([claim(first, `k${key}`), claim(second, `k${key}`)]),
    );
    for (const wins of await Promise.all(races)) expect(wins.sort()).toEqual([false, true]);
    await first.close();
    expect([await claim(second, "k1"), await claim(second, "new")]).toEqual([false, true]);
  });

  it("keeps a script alive while it waits, and not once it is idle", async () => {
    const script = `
      import { createClient, createRuntime, tool } from ${JSON.stringify(DIST)};
      const store = process.argv[1];
      const rt = await createRuntime({ store, tools: { pay: tool({ run: () => "paid" }) } });
      const { value } = await rt.eval("(tool/pay {})");
      console.log(value, (await (await createClient({ store })).ledger.list()).length);`;
    const { stdout } = await promisify(execFile)(
      process.execPath,
      ["--input-type=module", "-e", script, await newStore()],
      { timeout: 100_000 },
    );
    expect(stdout).toBe("paid 1\n");
  });
};

onEveryStore("a store", storeSuite);

describe("a store, sharded over a Redis Cluster", () => {
  let cluster;
  beforeAll(async () => {
    cluster = await startCluster();
    return cluster.stop;
  });
  storeSuite(async () => (await Promise.all(cluster.nodes.map((node) => node.call("FLUSHALL")))) && cluster.url);
});

it.each([
  ["suspended after a read", `await (await createClient({ store: folder })).plans.list();`, "SIGSTOP"],
  [
    "killed in a read",
    `(await import("lmdb")).open({ path: folder + "/ledger.mdb" }).useReadTransaction();`,
    "SIGKILL",
  ],
])("reuses a folder's pages beside a process that was %s", async (_, reading, signal) => {
  const folder = scratchFolder();
  const store = await open(folder);
  const script = `import { createClient } from ${JSON.stringify(DIST)}; import { writeSync } from "node:fs";
    const folder = process.argv[1]; ${reading} writeSync(1, "read"); process.kill(process.pid, "${signal}");`;
  const child = spawn(process.execPath, ["--input-type=module", "-e", script, folder]);
  onTestFinished(() => void child.kill("SIGKILL"));
  await Promise.all([once(child.stdout, "data"), signal === "SIGKILL" && once(child, "exit")]);
  for (let n = 0; n < 50; n++) await store.commit([change({ put: [["a", Buffer.alloc(100_000)]] })]);
  expect(statSync(join(folder, "ledger.mdb")).size).toBeLessThan(1_500_000);
});

it("keeps a folder's files from other users", async () => {
  const folder = join(scratchFolder(), "store");
  await (await open(folder)).commit([change({ put: [["a", bytes("x")]] })]);
  const modes = [".", ...readdirSync(folder)].map((name) => statSync(join(folder, name)).mode & 0o777);
  expect(modes).toEqual([0o700, 0o600, 0o600]);
});

it("refuses a mistyped address, without quoting it, where a folder would be a second ledger", () => {
  for (const location of [
    "",
    "localhost:6379",
    "postgres:/me:hunter2@127.0.0.1",
    "postgres://me:12/hunter2@127.0.0.1",
    "host=db password=hunter2",
    ":memory",
    "redis:/:hunter2@127.0.0.1",
    " redis://:hunter2@127.0.0.1",
    "redis://me:12/hunter2@127.0.0.1",
  ]) {
    expect(() => storeOpener(location)).toThrow(
      /^(A store is a folder|The PostgreSQL URL is not valid|The Redis URL is not valid)(?!.*hunter2)/,
    );
  }
});

it("refuses a record in a later format", () => {
  expect(() => decode(pack([99, {}]))).toThrow(/format 99.*Upgrade/);
});

it("answers a folder's commit before it takes the lock for the next", async () => {
  const order = [];
  const commit = async (changes) => {
    await setImmediate();
    order.push(`locked ${changes[0].version}`);
    await setImmediate();
    return { now: 1, applied: changes.map(() => true) };
  };
  const ledger = new LedgerActor(Object.assign(async () => ({ commit, close() {} }), { location: scratchFolder() }));
  startRoot(ledger);
  onTestFinished(() => ledger.stop());
  // More than one commit takes.
  const versions = Array.from({ length: 513 }, (_, number) => `${number}`);
  const answers = versions.map((version) => ledger.commit(change({ version })));
  await Promise.all([answers[0].then(() => order.push("answered 0")), ...answers]);
  expect(order).toEqual(["locked 0", "answered 0", "locked 512"]);
});
