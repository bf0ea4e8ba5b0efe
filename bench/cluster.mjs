// Throughput through the queue, with real worker processes and a real Redis under the shipped redis.conf.
//
//   npm run bench:cluster -- [scaling] [queue] [sizing]
import { execFileSync } from "node:child_process";
import { inParallel, withRig } from "../test/support/cluster/harness.mjs";

/** Submits `count` missions and waits for them all. Gives missions a second, from the first submit to the last outcome. */
async function drive(client, agent, label, count, width, options = {}) {
  const began = performance.now();
  await inParallel(count, width, async (n) => {
    const id = `${label}-${n}`;
    await client.submit(agent, { id }, { mission: id, ...options });
    const outcome = await client.wait(id);
    if (outcome.status !== "returned") throw new Error(JSON.stringify(outcome));
  });
  return Math.round((10_000 * count) / (performance.now() - began)) / 10;
}

function onCluster({ workers, concurrency, modelMs }, measure) {
  return withRig(async (rig) => {
    const world = await rig.standard({ modelMs, keepsEndings: false });
    await rig.startWorkers(workers, world.settings, "--concurrency", concurrency);
    return measure(world);
  });
}

function statsOf({ port }) {
  const info = execFileSync("redis-cli", ["-p", port, "INFO", "everything"], { encoding: "utf8" });
  const field = (name) => Number(new RegExp(`^${name}:([\\d.]+)`, "m").exec(info)[1]);
  const calls = (name) => Number(new RegExp(`^cmdstat_${name}:calls=(\\d+)`, "m").exec(info)?.[1] ?? 0);
  return {
    memoryBytes: field("used_memory"),
    aofBytes: field("aof_current_size"),
    scripts: calls("evalsha") + calls("eval"),
    commands: field("total_commands_processed"),
    cpuMicroseconds: (field("used_cpu_sys") + field("used_cpu_user")) * 1e6,
  };
}

const BENCHMARKS = {
  /** A model that takes 200 ms, then one write, with 8 missions at a time on each worker. */
  async scaling() {
    const rates = {};
    for (const workers of [1, 4]) {
      const slots = workers * 8;
      rates[workers] = await onCluster({ workers, concurrency: 8, modelMs: 200 }, async ({ client }) => {
        await drive(client, "noter", "warm", slots * 5, slots * 4);
        return drive(client, "noter", "timed", slots * 50, slots * 4);
      });
    }
    return { "1 worker": rates[1], "4 workers": rates[4], ratio: Number((rates[4] / rates[1]).toFixed(2)) };
  },

  /** One durable write and no model, on one worker: the cost of the queue and the ledger alone. */
  queue: () =>
    onCluster({ workers: 1, concurrency: 32 }, async ({ client }) => {
      await drive(client, "writer", "warm", 2000, 256);
      const missionsPerSecond = await drive(client, "writer", "timed", 10_000, 256);
      return {
        missionsPerSecond,
        msOneAtATime: Number((1000 / (await drive(client, "writer", "single", 300, 1))).toFixed(2)),
      };
    }),

  /** What Redis spends on a mission of one turn, one read and one write. `commands` counts those inside scripts too. */
  sizing: () =>
    onCluster({ workers: 2, concurrency: 32 }, async ({ client, redis }) => {
      const each = {};
      // A rewrite would shrink the file in the middle of the count.
      execFileSync("redis-cli", ["-p", redis.port, "CONFIG", "SET", "auto-aof-rewrite-percentage", 0]);
      for (const [label, count, options] of [
        ["plain", 5000],
        ["voted", 1000, { candidates: 3 }],
      ]) {
        await drive(client, "clerk", `warm-${label}`, 200, 128, options);
        const before = statsOf(redis);
        await drive(client, "clerk", label, count, 128, options);
        const spent = Object.entries(statsOf(redis)).map(([name, after]) => [
          name,
          Math.round((after - before[name]) / count),
        ]);
        each[label] = Object.fromEntries(spent);
      }
      await client.missions.prune();
      const { memoryBytes } = statsOf(redis);
      return { ...each, memoryBytesOncePruned: Math.round(memoryBytes / (await client.missions.list()).length) };
    }),
};

for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(BENCHMARKS))
  console.log(name, await BENCHMARKS[name]());
