// SIGKILLs a busy host at random moments, and checks the ledger against what the service itself recorded.
//
//   npm run chaos:ledger -- [--kills 1000] [--store folder|redis] [--at-once 1]
//
// --at-once is how many stores of each kind are worked on side by side. SIGTERM ends the run early, with its counts.
import assert from "node:assert/strict";
import { fork } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { createRuntime } from "../dist/index.js";
import { Transaction } from "../dist/ledger/database.js";
import { journalledTurns, ORDERS, recordsOf, ruleOnDoubts, runMission, world } from "../test/ledger/world.mjs";
import { startRedis } from "../test/support/redis.mjs";

const LANES = ["plain-1", "plain-2", "idempotent-1", "idempotent-2"];
const LONGEST_LIFE_MS = 60;

/** Each lane runs one mission after another, so the host is at work whenever it is killed. */
async function host({ folder, store, next }) {
  let hasWritten = false;
  const step = () => {
    if (!hasWritten) process.send("working");
    hasWritten = true;
  };
  const rt = await createRuntime(world(folder, store, step));
  process.on("disconnect", () => process.exit());
  const lanes = LANES.map(async (lane) => {
    for (let number = next[lane]; ; number++) {
      const outcome = await runMission(rt, `${lane}-${number}`);
      assert.equal(outcome.value, "e", JSON.stringify(outcome));
    }
  });
  await Promise.all(lanes);
}

async function killOneHost(setting) {
  const child = fork(import.meta.filename, ["--host", JSON.stringify(setting)]);
  const exited = once(child, "exit");
  await Promise.race([once(child, "message"), exited]);
  await sleep(Math.random() * LONGEST_LIFE_MS);
  child.kill("SIGKILL");
  assert.deepEqual(await exited, [null, "SIGKILL"], "The host ended by itself.");
}

async function chaos(kind, takeKill) {
  const folder = mkdtempSync(join(tmpdir(), "onceover-chaos-"));
  const redis = kind === "redis" && (await startRedis());
  const store = redis ? redis.url : join(folder, "store");
  const rt = await createRuntime(world(folder, store));
  const next = Object.fromEntries(LANES.map((lane) => [lane, 0]));
  const counts = {
    kills: 0,
    missions: 0,
    writes: 0,
    interrupted: 0,
    ruledOn: 0,
    resent: 0,
    repliesKept: 0,
  };
  /** For each open mission, how often each journalled turn had been asked for when it was first seen in the journal. */
  const askedWhenJournalled = new Map();

  /** Gives whether the mission has returned. */
  async function audit(mission) {
    const state = (await rt.missions.get(mission))?.state;
    const rows = await rt.ledger.list({ mission });
    const { paid, asked } = recordsOf(folder, mission);
    const stateOf = (order) => rows.find(({ args }) => args.order === order)?.state;
    assert.equal(new Set(paid).size, paid.length, `${mission}: a write was doubled: ${paid}`);
    for (const order of ORDERS) {
      if (stateOf(order) !== "in-doubt")
        assert.equal(stateOf(order) === "done", paid.includes(order), `${mission}: ${order} is ${stateOf(order)}`);
    }
    const seen = askedWhenJournalled.get(mission) ?? new Map();
    const timesAsked = (turn) => asked.filter((other) => other === turn).length;
    for (const [turn, times] of seen) assert.equal(timesAsked(turn), times, `${mission}: turn ${turn} was asked again`);
    if (state === "returned") {
      assert.deepEqual(paid.toSorted(), ORDERS, `${mission}: a write was lost`);
      counts.missions++;
      counts.writes += paid.length;
      counts.repliesKept += seen.size;
      counts.resent += rows.filter(({ history }) => history.some(({ by }) => by === "re-send")).length;
      askedWhenJournalled.delete(mission);
      return true;
    }
    if (state) counts.interrupted++;
    for (const turn of await journalledTurns(rt, mission)) seen.set(turn, timesAsked(turn));
    askedWhenJournalled.set(mission, seen);
    if (mission.startsWith("plain")) counts.ruledOn += (await ruleOnDoubts(rt, folder, mission)).length;
    return false;
  }

  try {
    while (takeKill()) {
      await killOneHost({ folder, store, next });
      // A commit that the host died in, and never heard back from, may show in LMDB only once another writer comes.
      await rt.host.database.commit(new Transaction());
      for (const lane of LANES) while (await audit(`${lane}-${next[lane]}`)) next[lane]++;
      counts.kills++;
    }
    for (const mission of LANES.map((lane) => `${lane}-${next[lane]}`)) {
      await runMission(rt, mission);
      assert(await audit(mission), `${mission} did not return.`);
    }
    return counts;
  } finally {
    await rt.close();
    if (redis) await redis.stop();
    rmSync(folder, { recursive: true, force: true });
  }
}

async function main({ kills, store, "at-once": atOnce }) {
  assert([undefined, "folder", "redis"].includes(store), "--store is folder or redis.");
  let begun = 0;
  let isStopping = false;
  process.on("SIGTERM", () => {
    isStopping = true;
  });
  const takeKill = () => {
    if (isStopping || begun >= Number(kills)) return false;
    if (++begun % 50 === 0) console.error(`kill ${begun}`);
    return true;
  };
  const fail = (error) => {
    console.error(error);
    [isStopping, process.exitCode] = [true, 1];
    return {};
  };
  const runAll = async (kind) => {
    const total = { store: kind };
    const runs = Array.from({ length: Number(atOnce) }, () => chaos(kind, takeKill).catch(fail));
    for (const [name, count] of (await Promise.all(runs)).flatMap(Object.entries))
      total[name] = (total[name] ?? 0) + count;
    console.log(JSON.stringify(total));
  };
  await Promise.all((store ? [store] : ["folder", "redis"]).map(runAll));
}

const text = { type: "string" };
const options = { kills: { ...text, default: "1000" }, "at-once": { ...text, default: "1" }, store: text, host: text };
const { values } = parseArgs({ options });
await (values.host ? host(JSON.parse(values.host)) : main(values));
