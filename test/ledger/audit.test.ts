import { execFile } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { parse } from "csv-parse/sync";
import { expect, it } from "vitest";
import { rows } from "../../src/ledger/writes/rows.ts";
import { KEPT_STORES } from "../support/kept-store.mjs";
import { counted, onEveryStore, scratchFolder, startRuntime } from "../support/runtime.ts";

const MAIN = new URL("../../dist/cli/main.js", import.meta.url).pathname;

async function exported(rt, filter) {
  const records = [];
  for await (const record of rt.ledger.export(filter)) records.push(record);
  return records;
}

/** One refund that was approved over its quota, fell into doubt and was ruled done, and one that went straight through. */
async function books(store) {
  const refund = counted({
    once: { key: ({ order }) => order },
    secret: ["card"],
    quota: { amount: ({ cents }) => cents, max: 100 },
    run: ({ cents, card }) => (cents > 100 ? Promise.reject(new Error(`lost ${card}`)) : 9007199254740993n),
  });
  const rt = await startRuntime({ store, tools: { refund } });
  const labels = { customer: "c-7" };
  const { plan } = await rt.eval('(tool/refund {:order "A-81" :cents 500 :card "4111-1111"})', {
    mission: "big",
    labels,
  });
  const doubted = await rt.plans.apply(plan.id, { by: "ana", note: "card 4111-1111 is hers" });
  await rt.ledger.resolve(doubted.rows[0].id, { done: "r-1" }, { by: "bo" });
  await rt.eval('(tool/refund {:order "=1+1" :cents 5})', { mission: "small", tenant: "acme" });
  return { rt, plan: plan.id };
}

onEveryStore("the audit trail", (newStore) => {
  it("has each write with its mission, plan, approvers and rulings, and no secret", async () => {
    const { rt, plan } = await books(await newStore());
    const trail = await exported(rt);
    expect(trail).toMatchObject([
      {
        key: "A-81",
        state: "done",
        args: { cents: 500, card: "[redacted]" },
        mission: "big",
        labels: { customer: "c-7" },
        plan,
        caution: expect.stringContaining("quota to 500"),
        approvers: [{ by: "ana", note: "card [redacted] is hers" }],
        rulings: [{ by: "bo", what: "done" }],
      },
      { mission: "small", tenant: "acme", plan: null, approvers: [], rulings: [] },
    ]);
    expect(await exported(rt, { search: "a-81" })).toEqual([trail[0]]);

    await rt.missions.erase({ labels: { customer: "c-7" }, by: "privacy" });
    const left = { key: null, args: null, plan, approvers: [{ by: "ana", note: null }], erasedBy: "privacy" };
    expect((await exported(rt))[0]).toMatchObject(left);
  });
});

it("names each of several approvers, and who edited the write", async () => {
  const rt = await startRuntime({ tools: { pay: counted({ approval: { approvers: 2 } }) } });
  const { plan } = await rt.eval("(tool/pay {:cents 500})");
  await rt.plans.approve(plan.id, { by: "ana" });
  await rt.plans.approve(plan.id, { by: "bo", edit: { 0: { cents: 400 } } });
  await rt.plans.apply(plan.id, { by: "cy" });
  const approvers = [{ by: "bo" }, { by: "cy" }];
  expect(await exported(rt)).toMatchObject([{ args: { cents: 400 }, approvers, editedBy: "bo" }]);
});

it("gives the writes that a reviewer left out, with their secrets hidden", async () => {
  const rt = await startRuntime({ tools: { pay: counted({ approval: true, secret: ["card"] }) } });
  const program = '(tool/pay {:order "A-1"}) (tool/pay {:order "A-2" :card "4111-1111"})';
  const { plan } = await rt.eval(program, { mission: "december" });
  await rt.plans.apply(plan.id, { by: "ana", omit: [1], note: "4111-1111 is disputed" });
  const at = new Date((await rt.plans.get(plan.id)).decision.at).toISOString();
  expect(await exported(rt)).toMatchObject([{ args: { order: "A-1" } }]);
  expect(await exported(rt, { state: "omitted", mission: "december", tool: "pay", since: at })).toMatchObject([
    {
      state: "omitted",
      args: { order: "A-2", card: "[redacted]" },
      plan: plan.id,
      message: "[redacted] is disputed",
      rulings: [{ by: "ana", at, what: "omitted" }],
    },
  ]);
  for (const filter of [{ mission: "may" }, { tenant: "acme" }, { tool: "ship" }, { until: at }, { limit: 0 }])
    expect(await exported(rt, { state: "omitted", ...filter })).toEqual([]);
  await expect(exported(rt, { state: "omitted", search: "A-2" })).rejects.toThrow("not indexed");
});

it("finds the plan of a write that does not name one, as those of version 0.2.0 do not", async () => {
  const { rt, plan } = await books();
  const [{ id }] = await rt.ledger.list();
  await rt.host.database.update(rows, id, ({ value }) => ({ ...value, plan: undefined }));
  expect((await exported(rt))[0]).toMatchObject({ plan, approvers: [{ by: "ana" }] });

  const store = scratchFolder();
  writeFileSync(join(store, "ledger.mdb"), gunzipSync(readFileSync(new URL("0.2.0/ledger.mdb.gz", KEPT_STORES))));
  expect(await exported(await startRuntime({ store }))).toHaveLength(6);
});

it("labels, searches, exports and erases from the command line", async () => {
  const [cwd, store] = [scratchFolder(), scratchFolder()];
  await books(store);
  writeFileSync(join(cwd, "onceover.config.mjs"), "export default {};");
  const cli = (...args) =>
    new Promise((resolve) =>
      execFile(process.execPath, [MAIN, ...args, "--store", store], { cwd }, (error, stdout, stderr) =>
        resolve({ code: error?.code ?? 0, stdout, stderr }),
      ),
    );
  await cli("eval", "1", "--mission", "noted", "--label", "customer=c-7");
  const [labelled, searched, keyed, lines, , mistimed] = await Promise.all([
    cli("missions", "list", "--label", "customer=c-7", "--json"),
    cli("missions", "list", "--search", "A-81", "--json"),
    cli("ledger", "list", "--tool", "refund", "--key", "=1+1", "--since", "2020-01-01", "--json"),
    cli("ledger", "export"),
    cli("ledger", "export", "--out", "trail.csv"),
    cli("ledger", "export", "--out", "bad.csv", "--since", "yesterday"),
  ]);
  const names = ({ stdout }) => JSON.parse(stdout).map(({ mission }) => mission);
  expect([labelled, searched, keyed].map(names)).toEqual([["big", "noted"], ["big"], ["small"]]);
  expect(lines.stdout.trimEnd().split("\n")).toEqual([
    expect.stringContaining('"card":"[redacted]"'),
    expect.stringContaining('"result":9007199254740993'),
  ]);
  const csv = readFileSync(join(cwd, "trail.csv"));
  expect(parse(csv, { columns: true, bom: true })).toMatchObject([
    { key: "A-81", approvers: expect.stringMatching(/^ana at 20/), rulings: expect.stringMatching(/^done by bo at/) },
    { key: "'=1+1" },
  ]);
  expect([mistimed.stderr, existsSync(join(cwd, "bad.csv"))]).toEqual([
    expect.stringContaining("since must be"),
    false,
  ]);

  const erased = await cli("missions", "erase", "--label", "customer=c-7", "--by", "privacy");
  expect([erased.code, erased.stdout]).toEqual([0, "erased missions: 2, writes: 1, plans: 1\n"]);
  expect((await cli("ledger", "export", "--out", "trail.csv")).stderr).toContain("already exists");
  expect(readFileSync(join(cwd, "trail.csv"))).toEqual(csv);
});
