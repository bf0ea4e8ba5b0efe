// Writes a small store of each kind to test/fixtures/stores/VERSION, for every later version to open. Run it once for a
// release that changes what is stored. It never writes over a version that is already kept.
import assert from "node:assert/strict";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { Redis } from "ioredis";
import { open } from "lmdb";
import { createRuntime } from "../dist/index.js";
import { withRig } from "../test/support/cluster/harness.mjs";
import { KEPT_STORES, keptOptions, obedient } from "../test/support/kept-store.mjs";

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

async function folderStore(rig, write) {
  const [folder, copy] = [rig.folder(), join(rig.folder(), "ledger.mdb")];
  await write(folder);
  // A compact copy has no free pages, which would hold the name of the machine that ran the missions.
  const environment = open({ path: join(folder, "ledger.mdb") });
  await environment.backup(copy, true);
  await environment.close();
  return readFileSync(copy);
}

/** Each key with what DUMP gives for it, which that Redis and every later one can RESTORE. */
async function redisStore(rig) {
  const { url } = await rig.redis();
  await fill(url);
  const redis = new Redis(url);
  const keys = (await redis.keys("*")).filter((key) => !key.includes(":receipt:")).sort();
  const dumps = await Promise.all(keys.map(async (key) => [key, (await redis.dumpBuffer(key)).toString("base64")]));
  redis.disconnect();
  return JSON.stringify(dumps);
}

const { version } = JSON.parse(readFileSync(new URL("../package.json", import.meta.url), "utf8"));
const target = new URL(`${version}/`, KEPT_STORES);
assert(!existsSync(target), `The stores of version ${version} are already kept.`);
const stores = await withRig(async (rig) => ({
  "ledger.mdb": await folderStore(rig, fill),
  "conversations.mdb": await folderStore(rig, converse),
  "redis.json": await redisStore(rig),
}));
mkdirSync(target, { recursive: true });
for (const [name, bytes] of Object.entries(stores)) writeFileSync(new URL(`${name}.gz`, target), gzipSync(bytes));
