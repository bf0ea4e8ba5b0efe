// Writes a small store of each kind to test/fixtures/stores/VERSION, for every later version to open. Run it once for a
// release that changes what is stored. It never writes over a version that is already kept.
import assert from "node:assert/strict";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { createRuntime } from "../dist/index.js";
import { until, withRig } from "../test/support/cluster/harness.mjs";
import { KEPT_KINDS } from "../test/support/kept-kinds.mjs";
import { financeOptions, KEPT_STORES, keptOptions, obedient } from "../test/support/kept-store.mjs";

const pay = (suffix, cents = 1) => `(tool/pay {:id (str data/id "${suffix}") :cents ${cents}})`;
const PROGRAMS = {
  returned: `(return {:receipt ${pay("")} :big 9007199254740993})`,
  planned: `(return ${pay("", "(fees/net 100)")})`,
  doubted: `(return [${pay("-before")} ${pay("")} ${pay("-after")}])`,
  keyed: "(return (tool/refund {:id data/id}))",
  voted: `(return ${pay("")})`,
  failed: `${pay("")} (fail "Not yet.")`,
};

async function fill(store) {
  const send = ({ id }) => (id === "doubted" ? Promise.reject(new Error("It hung up.")) : `sent ${id}`);
  const model = ({ messages }) => PROGRAMS[/Settle "?(\w+)/.exec(messages[0].content)[1]];
  const rt = await createRuntime(keptOptions({ store, send, model, fee: 30 }));
  const run = async (id, status, options) =>
    assert.equal((await rt.runOutcome("clerk", { id }, { mission: id, ...options })).status, status);
  await run("returned", "returned", { tenant: "acme", context: { region: "eu" } });
  await run("planned", "planned", { dryRun: true });
  await run("doubted", "in-doubt");
  await run("keyed", "returned");
  await run("voted", "returned", { candidates: 3 });
  await run("failed", "subject-failure");
  await rt.submit("payer", { id: "queued" }, { mission: "queued" });
  await rt.close();
}

/** A session and a chat, each of which has written and then stopped at a plan that builds on that. */
async function converse(store) {
  const rt = await createRuntime(keptOptions({ store, send: ({ id }) => `sent ${id}`, model: obedient, fee: 30 }));
  const [session, chat] = [rt.session(), rt.chat("clerk", { id: "chat" })];
  const speakers = { session: session.eval.bind(session), chat: chat.send.bind(chat) };
  for (const [name, say] of Object.entries(speakers)) {
    assert.equal((await say(`(def first-paid (tool/pay {:id "${name}-1" :cents 1})) (return 1)`)).status, "returned");
    const next = '(return (tool/pay {:id (str "after " first-paid) :cents 1}))';
    assert.equal((await say(next, { dryRun: true })).status, "planned");
  }
  await rt.close();
}

/** A tombstone, a saga that waits, an edited plan that lacks an approver, an undone mission, a chat and a batch. */
async function trade(store) {
  const options = financeOptions({ store, send: (what) => what });
  const brief = await createRuntime({ ...options, retain: "1s" });
  await brief.run("charger", { order: "old", amount: 1 }, { mission: "old" });
  await brief.worker();
  await until(async () => (await brief.missions.list()).length === 0, "a tombstone");
  await brief.close();

  const rt = await createRuntime(options);
  await rt.runOutcome("fulfil", { order: "waiting" }, { mission: "waiting", labels: { customer: "c-7" } });
  await rt.signal("waiting", "b", "The bank refused.", { id: "event-1" });
  const { plan } = await rt.runOutcome("charger", { order: "edited", amount: 900 }, { mission: "edited" });
  await rt.plans.approve(plan.id, { by: "first", edit: { 0: { amount: "200.5" } } });
  await rt.run("charger", { order: "undone", amount: 50 }, { mission: "undone" });
  await rt.missions.undo("undone", { by: "ops" });
  assert.equal((await rt.chat("talker", {}, { id: "chat" }).send("(def kept 41) (return kept)")).value, 41);
  await rt.batch("charger", [{ order: "row", amount: 2 }], { name: "rows", idColumn: "order" });
  await rt.close();
}

async function kept(kind, write) {
  return withRig(async (rig) => {
    const store = await kind.create(rig);
    await write(store);
    return kind.dump(store, rig);
  });
}

const { version } = JSON.parse(readFileSync(new URL("../package.json", import.meta.url), "utf8"));
const target = new URL(`${version}/`, KEPT_STORES);
assert(!existsSync(target), `The stores of version ${version} are already kept.`);
const stores = {
  "conversations.mdb": await kept(KEPT_KINDS["ledger.mdb"], converse),
  "finance.mdb": await kept(KEPT_KINDS["ledger.mdb"], trade),
};
for (const [name, kind] of Object.entries(KEPT_KINDS)) stores[name] = await kept(kind, fill);
mkdirSync(target, { recursive: true });
for (const [name, bytes] of Object.entries(stores)) writeFileSync(new URL(`${name}.gz`, target), gzipSync(bytes));
