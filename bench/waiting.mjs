// What waiting missions cost an idle worker, how late they wake, and what waking costs at the limit on waits.
//
//   node bench/waiting.mjs [--store LOCATION] [--missions 100000] [--rate 200] [--seconds 30]
import { fork } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { agent, createRuntime, tool } from "../dist/index.js";

const text = { type: "string" };
const { values } = parseArgs({ options: { store: text, missions: text, rate: text, seconds: text } });
const [count, rate, seconds] = [values.missions ?? 100_000, values.rate ?? 200, values.seconds ?? 30].map(Number);
const IDLE_MS = 10_000;

const lateness = [];
const config = (store) => ({
  store,
  tools: { woke: tool({ run: ({ due }) => lateness.push(Date.now() - due) }) },
  agents: {
    sleeper: agent({
      signature: "(due :int) -> :int",
      tools: ["woke"],
      program: "(wait/until data/due) (tool/woke {:due data/due})",
    }),
  },
});

/** The worker is a process of its own, so that what is measured of it is its alone. */
async function work() {
  const rt = await createRuntime(config(values.store));
  await rt.worker();
  process.on("message", async (asked) => {
    if (asked === "stop") return rt.close().then(() => process.exit());
    if (asked === "lateness") return process.send(lateness);
    const before = process.cpuUsage();
    await sleep(IDLE_MS);
    const { user, system } = process.cpuUsage(before);
    globalThis.gc();
    const { heapUsed, rss } = process.memoryUsage();
    const megabytes = (bytes) => (bytes / 2 ** 20).toFixed(0);
    process.send(
      `${((user + system) / 10 / IDLE_MS).toFixed(1)}% of a core, heap ${megabytes(heapUsed)} MB, resident ${megabytes(rss)} MB`,
    );
  });
  await sleep(3000);
  process.send("ready");
}

async function withWorker(store, use) {
  const child = fork(process.argv[1], ["--store", store], { execArgv: ["--expose-gc"] });
  const answer = async () => (await once(child, "message"))[0];
  await answer();
  await use((asked) => child.send(asked) && answer());
  child.send("stop");
  await once(child, "exit");
}

async function park(rt, total, dueOf) {
  let next = 0;
  const lane = async () => {
    while (next < total) {
      const { status } = await rt.runOutcome("sleeper", { due: dueOf(next++) });
      if (status !== "waiting") throw new Error(`A mission ended as ${status} before it could wait.`);
    }
  };
  await Promise.all(Array.from({ length: 256 }, lane));
}

async function wakeAtLimit(rt, waits) {
  const program = `(dotimes [_ ${waits - 1}] (wait/sleep 0)) (wait/signal "go")`;
  const times = [];
  for (let run = 0; run < 5; run++) {
    const { mission } = await rt.eval(program);
    await rt.signal(mission, "go");
    const began = performance.now();
    if ((await rt.eval(program, { mission })).value !== true) throw new Error("The mission did not hear its signal.");
    times.push(performance.now() - began);
  }
  console.log(`waking from wait number ${waits}: ${times.sort((a, b) => a - b)[2].toFixed(0)} ms (median of 5)`);
}

async function measure() {
  const folder = mkdtempSync(join(tmpdir(), "onceover-waiting-"));
  const store = values.store ?? folder;
  const rt = await createRuntime(config(store));
  for (const waits of [1, rt.host.limits.waits]) await wakeAtLimit(rt, waits);
  await withWorker(store, async (ask) => console.log(`idle, none waiting: ${await ask("idle")}`));

  const began = Date.now();
  await park(rt, count, (index) => began + 30 * 86_400_000 + index);
  const msEach = (Date.now() - began) / count;
  await withWorker(store, async (ask) => {
    console.log(`idle, ${(await rt.cluster.depth()).waiting} waiting: ${await ask("idle")}`);
    const total = rate * seconds;
    const first = Date.now() + Math.ceil(total * msEach * 2) + 5000;
    await park(rt, total, (index) => first + Math.round((index * 1000) / rate));
    await sleep(first + seconds * 1000 - Date.now());
    let late = [];
    while (late.length < total) late = await sleep(500).then(() => ask("lateness"));
    late.sort((a, b) => a - b);
    const at = (share) => late[Math.floor((late.length - 1) * share)];
    console.log(
      `${late.length} woke at ${rate} a second, and wrote this late: least ${at(0)} ms, median ${at(0.5)} ms, p99 ${at(0.99)} ms, most ${at(1)} ms`,
    );
  });
  await rt.close();
  rmSync(folder, { recursive: true });
}

await (process.send ? work() : measure());
