import { spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { agent, Declined } from "../../../src/index.ts";
import { CLI } from "../../support/cluster/harness.mjs";
import { counted, onEachStore, scratchFolder, startRuntime } from "../../support/runtime.ts";

const payer = agent({
  signature: "(to :string, cents :int) -> :any",
  program: "(tool/pay {:to data/to :cents data/cents})",
  tools: ["pay"],
});
const ann = { to: "ann", cents: 100, note: "tpyo" };
const bob = { to: "bob", cents: 200, note: "rent" };

async function setUp(store, run) {
  const pay = counted({ run });
  const rt = await startRuntime({ store, tools: { pay }, agents: { payer }, sandboxes: 1 });
  if (store?.startsWith("redis")) await rt.worker();
  const messages = [];
  const batch = async (rows, options) => {
    const statuses = [];
    const onResult = ({ status, skipped, message }) => {
      statuses.push(skipped ? "skipped" : status);
      if (message) messages.push(message);
    };
    await rt.batch("payer", rows, { onResult, ...options });
    return statuses;
  };
  return { rt, pay, batch, messages };
}

onEachStore("a batch with no id column", (newStore) => {
  test("reports what may be a correction, however often it is run, and runs what is plainly new", async () => {
    const { batch, pay, messages } = await setUp(await newStore());
    await batch([ann, bob]);
    const changes = [{ note: "typo" }, { cents: 110 }, { to: "anne" }, { cents: 110, note: "typo" }, { more: 1 }];
    for (const change of [...changes, changes[0]])
      expect(await batch([{ ...ann, ...change }, bob])).toEqual(["invalid", "skipped"]);
    expect(messages[0]).toMatch(/correction of the row that ran as payer\/[0-9a-f]{32}.*new name/);
    expect(await batch([{ to: "cy", cents: 100, note: "gift" }])).toEqual(["returned"]);
    expect(pay.calls.map(({ to }) => to).sort()).toEqual(["ann", "bob", "cy"]);
  });
});

test("a like row runs beside the earlier one, under a new name and for another tenant", async () => {
  const { batch, pay } = await setUp();
  const again = (note) => ({ ...ann, note });
  expect(await batch([ann, again("feb")])).toEqual(["returned", "returned"]);
  expect(await batch([again("mar"), ann, again("feb")])).toEqual(["returned", "skipped", "skipped"]);
  const stream = [ann, again("feb"), again("apr"), again("mar"), again("may")].values();
  expect(await batch(stream)).toEqual(["skipped", "skipped", "invalid", "skipped", "returned"]);
  expect(await batch([again("jun")], { name: "june" })).toEqual(["returned"]);
  expect(await batch([again("jun")], { tenant: "acme" })).toEqual(["returned"]);
  expect(pay.calls).toHaveLength(6);
});

test("a row that wrote nothing can be corrected, and is not paid as well if it comes back", async () => {
  const paid = [];
  let most = 100;
  const { batch } = await setUp(undefined, ({ cents }) => {
    if (cents > most) throw new Declined("Too much.");
    return paid.push(cents);
  });
  const mistaken = { ...ann, cents: 1000 };
  expect(await batch([mistaken, { ...bob, cents: "two" }])).toEqual(["subject-failure", "invalid"]);
  expect(await batch([ann, { ...bob, cents: 2 }])).toEqual(["returned", "returned"]);
  most = 1000;
  expect(await batch([mistaken])).toEqual(["invalid"]);
  expect(paid.sort()).toEqual([100, 2]);
});

test("a fee that every row has makes no row a correction, and pruning forgets no row", async () => {
  const { rt, batch, pay } = await setUp();
  const members = (from, cents) => Array.from({ length: 12 }, (_, n) => ({ to: `m${from + n}`, cents }));
  await batch(members(0, 5), { context: { region: "eu" } });
  expect(await batch(members(12, 5))).toEqual(Array(12).fill("returned"));
  await rt.missions.prune({ olderThanMs: 0 });
  expect(await batch(members(0, 6))).toEqual(Array(12).fill("invalid"));
  expect(pay.calls).toHaveLength(24);
});

// Version 0.2.0 ran `payer` on ann, bob and cy, and then pruned cy's mission.
test("rows that version 0.2.0 ran are skipped, and their corrections reported", async () => {
  const store = scratchFolder();
  const kept = new URL("../../fixtures/stores/0.2.0/batch.mdb.gz", import.meta.url);
  writeFileSync(join(store, "ledger.mdb"), gunzipSync(readFileSync(kept)));
  const { batch, pay } = await setUp(store);
  const cy = { to: "cy", cents: 300, note: "mended" };
  expect(await batch([{ ...ann, note: "typo" }, bob, cy])).toEqual(["invalid", "skipped", "invalid"]);
  const dee = { to: "dee", cents: 400 };
  expect(await batch([ann, { ...bob, to: "rob" }, dee])).toEqual(["skipped", "invalid", "returned"]);
  expect(pay.calls).toEqual([dee]);
});

// Version 0.2.0 ran `payer` on the first two of these rows, with the id column `ticket`.
test.each([
  ["invoice", ["invalid", "invalid", "returned"]],
  ["ticket", ["skipped", "skipped", "returned"]],
])("rows that version 0.2.0 ran under an id column are not paid again under %s", async (idColumn, statuses) => {
  const store = scratchFolder();
  const kept = new URL("../../fixtures/stores/0.2.0/batch-with-ids.mdb.gz", import.meta.url);
  writeFileSync(join(store, "ledger.mdb"), gunzipSync(readFileSync(kept)));
  const { batch, pay } = await setUp(store);
  const rows = [ann, bob, ann].map(({ to, cents }, n) => ({ ticket: n + 1, invoice: `I-${n + 1}`, to, cents }));
  expect(await batch(rows, { idColumn })).toEqual(statuses);
  expect(pay.calls).toHaveLength(1);
});

test("the command looks through the whole file for the earlier row", () => {
  const cwd = scratchFolder();
  writeFileSync(
    join(cwd, "onceover.config.mjs"),
    `import { agent } from "onceover";
    export default { agents: { echo: agent({ signature: "(to :string) -> :any", program: "data/to" }) } };`,
  );
  const run = (...rows) => {
    writeFileSync(join(cwd, "rows.csv"), ["to,note", ...rows].join("\n"));
    return spawnSync(process.execPath, [CLI, "batch", "echo", "rows.csv"], { cwd, encoding: "utf8" });
  };
  run("ann,jan", "bob,tpyo");
  const { stderr, stdout, status } = run("ann,feb", "bob,typo", "ann,jan");
  expect(stdout.match(/(?<="status":")\w+/g)).toEqual(["returned", "invalid", "returned"]);
  expect([status, stderr]).toEqual([1, expect.stringContaining("line 3: invalid: It may be a correction")]);
});

test.each([
  ["added", undefined, "to"],
  ["changed", "note", "to"],
  ["taken away", "to", undefined],
])("no row is paid again once the id column is %s, and new rows run", async (_, before, idColumn) => {
  const { batch, pay } = await setUp();
  const cy = { to: "cy", cents: 300, note: "gift" };
  await batch([ann, bob], { idColumn: before });
  expect(await batch([ann, bob, cy], { idColumn })).toEqual(["invalid", "invalid", "returned"]);
  expect(await batch([ann, bob, cy], { idColumn })).toEqual(["invalid", "invalid", "skipped"]);
  expect(await batch([ann, bob, cy], { idColumn: before })).toEqual(["skipped", "skipped", "invalid"]);
  expect(pay.calls).toHaveLength(3);
});

test("under one id column, a row with a new id runs however like a missing one it is", async () => {
  const { batch } = await setUp();
  await batch([bob]);
  for (const id of [1, 2]) expect(await batch([{ ...ann, id }], { idColumn: "id" })).toEqual(["returned"]);
});
