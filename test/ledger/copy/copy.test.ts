import { execFile } from "node:child_process";
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { backUp, move, restore, usingStore } from "../../../src/ledger/copy/copy.ts";
import { piecesOf, verify } from "../../../src/ledger/copy/pieces.ts";
import { storeOpener } from "../../../src/ledger/stores/open.ts";
import { newChange } from "../../../src/ledger/stores/store.ts";
import { startRedis } from "../../support/redis.mjs";
import { startCluster } from "../../support/redis-cluster.mjs";
import { counted, onEveryStore, scratchFolder, scratchPostgres, startRuntime } from "../../support/runtime.ts";

const cli = (...args) =>
  new Promise((done) =>
    execFile(process.execPath, [resolve("dist/cli/main.js"), ...args], { cwd: scratchFolder() }, (error, out, err) =>
      done({ code: error?.code ?? 0, said: out + err }),
    ),
  );

async function ending(starting) {
  const server = await starting;
  onTestFinished(server.stop);
  return server.url;
}

const bank = () => ({ refund: counted({ once: { key: ({ order }) => order } }), wire: counted({ approval: true }) });
const refund = (rt, order, options) => rt.eval(`(tool/refund {:order "${order}"})`, options);
const many = (length, item) => Array.from({ length }, (_, number) => item(number));
const commit = (location, parts) =>
  usingStore(storeOpener(location), (store) => store.commit([newChange(`v${Math.random()}`, parts)]));

/** Of kinds that nothing else knows, and longer than any page. */
const STRANGE = {
  put: many(700, (number) => [`strange/${number}`, Buffer.from([0, 255, number])]),
  trim: [["strange", 5]],
  append: many(450, (number) => ["strange", Buffer.from(`${number}`)]),
  index: many(2100, (number) => ["strange/all", `${number}/${number}`, true]),
};
const STRANGE_COUNTS = { records: 700, logItems: 450, indexMembers: 2100 };

it("moves a ledger through every kind of store, and leaves each one behind fenced", async () => {
  const [tools, folder] = [bank(), scratchFolder()];
  const first = await startRuntime({ store: folder, tools });
  await refund(first, "A");
  const { plan } = await first.eval("(tool/wire {})");
  await commit(folder, STRANGE);
  const stores = [
    folder,
    await ending(startRedis()),
    await scratchPostgres(),
    await ending(startCluster()),
    scratchFolder(),
  ];
  const counts = [];
  for (const [index, to] of stores.slice(1).entries())
    counts.push(await move(storeOpener(stores[index]), storeOpener(to)));
  const [last, original] = [stores.at(-1), folder].map(storeOpener);
  const compared = await usingStore(last, (copy) => usingStore(original, (source) => verify(copy, piecesOf(source))));
  expect(counts).toEqual(many(4, () => compared));

  expect((await refund(first, "B")).error.message).toContain(`This store was moved to ${stores[1]}`);
  for (const store of stores.slice(1, -1))
    expect((await refund(await startRuntime({ store, tools }), "B")).error.message).toContain("This store was moved");
  const rt = await startRuntime({ store: stores.at(-1), tools });
  expect((await refund(rt, "A")).error.reason).toBe("already-done");
  expect((await rt.plans.apply(plan.id, { by: "ops" })).status).toBe("returned");
  expect([tools.refund.calls.length, tools.wire.calls.length]).toEqual([1, 1]);
});

/** The store at `location`, with `commit` in the place of its own. */
function meddledWith(location, commit) {
  const open = storeOpener(location);
  const opener = async () => {
    const store = await open();
    return { ...store, commit: (changes) => commit(changes, store) };
  };
  return Object.assign(opener, { location: open.location });
}

it("goes on with a move that was cut short, and opens neither store meanwhile", async () => {
  const [from, to] = [scratchFolder(), scratchFolder()];
  await commit(from, STRANGE);
  let commits = 0;
  const failing = meddledWith(to, async (changes, store) => {
    await store.commit(changes);
    if (++commits === 2) throw new Error("cut short");
  });
  await expect(move(storeOpener(from), failing)).rejects.toThrow("cut short");
  await expect(commit(from, {})).rejects.toThrow("was moved");
  await expect(commit(to, {})).rejects.toThrow("being filled");
  await expect(move(storeOpener(from), storeOpener(scratchFolder()))).rejects.toThrow("cannot be moved");
  expect(await move(storeOpener(from), storeOpener(to))).toEqual(STRANGE_COUNTS);
  await expect(move(storeOpener(from), storeOpener(to))).rejects.toThrow("already been moved");
});

it("does not open a copy that differs, nor fence a source whose target is in use", async () => {
  const [from, to, used] = [scratchFolder(), scratchFolder(), scratchFolder()];
  for (const store of [from, used]) await commit(store, STRANGE);
  await expect(move(storeOpener(from), storeOpener(used))).rejects.toThrow("is not empty");
  for (const store of [from, used]) await commit(store, {});
  const lossy = meddledWith(to, (changes, store) =>
    store.commit(changes.filter(({ put }) => put[0]?.[0] !== "strange/7")),
  );
  await expect(move(storeOpener(from), lossy)).rejects.toThrow("differs from its source in the record strange/7");
  await expect(commit(to, {})).rejects.toThrow("being filled");
});

onEveryStore("a backup", (newStore) => {
  it("leaves its store open, and is restored whole behind a fence", async () => {
    const [from, to, path] = [await newStore(), await newStore(), join(scratchFolder(), "ledger.backup")];
    await commit(from, STRANGE);
    expect(await backUp(storeOpener(from), path)).toEqual(STRANGE_COUNTS);
    await commit(from, {});
    expect([await restore(path, storeOpener(to)), statSync(path).mode & 0o777]).toEqual([STRANGE_COUNTS, 0o600]);
    await expect(commit(to, {})).rejects.toThrow("restored from a backup");
  });
});

it("restores nothing from a backup that is cut short", async () => {
  const [from, to, path] = [scratchFolder(), scratchFolder(), join(scratchFolder(), "ledger.backup")];
  await commit(from, STRANGE);
  await backUp(storeOpener(from), path);
  await expect(backUp(storeOpener(from), path)).rejects.toThrow("does not replace");
  writeFileSync(path, readFileSync(path).subarray(0, -5));
  await expect(restore(path, storeOpener(to))).rejects.toThrow("is not a whole backup");
  await commit(to, {});
});

it("sends nothing again from a restored backup, before or after it is reconciled and released", async () => {
  const [tools, from, to, files] = [bank(), scratchFolder(), scratchFolder(), scratchFolder()];
  const live = await startRuntime({ store: from, tools });
  const { plan } = await live.eval("(tool/wire {})", { mission: "wiring" });
  expect((await cli("store", "copy", from, join(files, "a.backup"))).code).toBe(0);
  await live.plans.apply(plan.id, { by: "ops" });
  await refund(live, "007", { mission: "later", tenant: "acme" });
  expect((await cli("store", "copy", join(files, "a.backup"), to)).code).toBe(0);

  const rt = await startRuntime({ store: to, tools });
  await expect(rt.plans.apply(plan.id, { by: "ops" })).rejects.toThrow("restored from a backup");
  const early = await cli("store", "release", "--store", to);
  expect([early.code, early.said]).toEqual([2, expect.stringMatching(/wiring +planned.*Unfinished missions: 1/s)]);
  writeFileSync(join(files, "sent.csv"), "tool,key,tenant,mission\nrefund,007,acme,later\n");
  const reconciled = await cli(
    "store",
    "reconcile",
    "--store",
    to,
    "--sent",
    join(files, "sent.csv"),
    "--cancel-unfinished",
  );
  expect(reconciled.said).toMatch(/now refused: 1.*not run: 1.*No mission is unfinished/s);
  expect((await cli("store", "release", "--store", to)).code).toBe(0);

  expect((await rt.plans.apply(plan.id, { by: "ops" })).status).toBe("cancelled");
  expect((await refund(rt, "007", { tenant: "acme" })).error.reason).toBe("already-done");
  expect((await refund(rt, "008", { mission: "later", tenant: "acme" })).error.reason).toBe("mission-pruned");
  expect((await refund(rt, "009")).status).toBe("returned");
  expect([tools.refund.calls, tools.wire.calls]).toEqual([[{ order: "007" }, { order: "009" }], [{}]]);
});

it("opens a Cluster's store that lies in one slot, and shards it in place", async () => {
  const [tools, url] = [bank(), await ending(startCluster())];
  await refund(await startRuntime({ store: `${url}?layout=single`, tools }), "A");
  const describe = () => usingStore(storeOpener(url), (store) => store.describe());
  expect((await refund(await startRuntime({ store: url, tools }), "A")).error.reason).toBe("already-done");
  expect(await describe()).toMatch(/^Redis/);
  expect((await cli("store", "shard", "--store", url)).said).toMatch(/^Copied and verified/);
  expect([await describe(), (await cli("store", "shard", "--store", url)).said]).toEqual([
    expect.stringMatching(/^sharded over 3 primaries/),
    "It is already sharded.\n",
  ]);
  expect((await refund(await startRuntime({ store: url, tools }), "A")).error.reason).toBe("already-done");
  expect((await refund(await startRuntime({ store: `${url}?layout=single`, tools }), "B")).error.message).toContain(
    "is sharded",
  );
  expect(tools.refund.calls).toHaveLength(1);
});
