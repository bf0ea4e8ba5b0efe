// Measures how a store grows. Missions have one turn, one read and one write under a business key, all of one tenant.
//
//   npm run scale -- primaries [--missions 6000]     how evenly 3 and 6 primaries share the keys and the CPU time
//   npm run scale -- retention [--missions 6000]     what stays of each mission and key under `retain`
//
// The load grows with the Cluster: --in-flight is the missions at once for each primary.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { Redis } from "ioredis";
import { agent, createRuntime, tool } from "../dist/index.js";
import { inParallel, until, withRig } from "../test/support/cluster/harness.mjs";
import { sql, startPostgres } from "../test/support/postgres.mjs";
import { startCluster } from "../test/support/redis-cluster.mjs";
import { started } from "./cluster-stores.mjs";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { missions: { type: "string", default: "6000" }, "in-flight": { type: "string", default: "85" } },
});
const MISSIONS = Number(values.missions);
const IN_FLIGHT_A_PRIMARY = Number(values["in-flight"]);
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const field = (info, name) => Number(new RegExp(`^${name}:(.*)`, "m").exec(info)[1]);

/** Gives a function that runs so many missions through a worker. */
async function load(rig, options, primaries = 3) {
  const inFlight = IN_FLIGHT_A_PRIMARY * primaries;
  let [asked, paid] = [0, 0];
  const rt = await createRuntime({
    ...options,
    sandboxes: 1,
    models: { main: async () => "```clojure\n(tool/look {:id data/id}) (return (tool/pay {:id data/id}))\n```" },
    tools: {
      look: tool({ effect: "read", run: () => 1 }),
      pay: tool({ once: { key: ({ id }) => id }, run: () => ++paid }),
    },
    agents: { clerk: agent({ prompt: "Pay {{id}}", tools: ["look", "pay"] }) },
  });
  await rt.worker({ concurrency: Math.ceil(inFlight / 2) });
  const run = async (missions) => {
    await inParallel(missions, inFlight, async () => {
      const { mission } = await rt.submit("clerk", { id: `order-${asked++}` }, { tenant: "acme" });
      await rt.wait(mission, { tenant: "acme" });
    });
    assert.equal(paid, asked);
  };
  rig.servers.unshift({ stop: () => rt.close() });
  return { rt, run };
}

async function primaries(rig, count) {
  const { nodes, url } = await started(rig, startCluster({ primaries: count }));
  const { run } = await load(rig, { store: url }, count);
  const read = (what) => Promise.all(nodes.map(async (node) => what(await node.call("INFO"))));
  const cpuMs = () => read((info) => 1000 * (field(info, "used_cpu_sys") + field(info, "used_cpu_user")));
  const bytes = () => read((info) => field(info, "used_memory"));
  await run(500);
  const before = [await cpuMs(), await bytes()];
  await run(MISSIONS);
  const [cpu, memory] = [await cpuMs(), await bytes()].map((after, kind) =>
    after.map((value, node) => value - before[kind][node]),
  );
  const spread = (numbers) =>
    numbers.map((number) => `${Math.round((100 * number * count) / sum(numbers))}%`).join(" ");
  return {
    keysOfMean: spread(await Promise.all(nodes.map((node) => node.call("DBSIZE")))),
    cpuOfMean: spread(cpu),
    memoryOfMean: spread(memory),
    cpuMsEachMission: (sum(cpu) / MISSIONS).toFixed(3),
    bytesEachMission: Math.round(sum(memory) / MISSIONS),
  };
}

/** Receipts expire after five minutes, which a short run cannot wait for, so each size leaves them out. */
const SIZES = {
  async redis(rig) {
    const { url } = await rig.redis();
    const redis = new Redis(url);
    rig.servers.unshift({ stop: () => redis.disconnect() });
    const each = `local total = 0 for _, key in ipairs(redis.call("KEYS", "*")) do
      if not string.find(key, ":receipt:") then total = total + redis.call("MEMORY", "USAGE", key) end end return total`;
    return { url, size: () => redis.eval(each, 0) };
  },
  async postgres(rig) {
    const { url } = await started(rig, startPostgres());
    const tables =
      "SELECT sum(pg_total_relation_size(relid)) AS bytes FROM pg_stat_user_tables WHERE relname <> 'receipts'";
    // Without FULL, the size would be that of the busiest moment.
    return { url, size: () => sql(url, "VACUUM FULL").then(async () => Number((await sql(url, tables))[0].bytes)) };
  },
};

async function retention(rig, kind) {
  const { url, size } = await SIZES[kind](rig);
  const { rt, run } = await load(rig, { store: url, retain: "2s" });
  const sizes = [];
  for (const missions of [500, ...Array(3).fill(MISSIONS / 3)]) {
    await run(missions);
    await until(async () => (await rt.missions.list({ limit: 1 })).length === 0, "retention");
    await sleep(2000);
    sizes.push(await size());
  }
  return {
    bytesEachMissionWithItsKey: sizes
      .slice(1)
      .map((after, round) => Math.round((3 * (after - sizes[round])) / MISSIONS)),
  };
}

const SECTIONS = { primaries: [primaries, [3, 6]], retention: [retention, Object.keys(SIZES)] };
for (const name of positionals.length > 0 ? positionals : Object.keys(SECTIONS)) {
  const [measure, cases] = SECTIONS[name];
  for (const one of cases) console.log(name, one, await withRig((rig) => measure(rig, one)));
}
