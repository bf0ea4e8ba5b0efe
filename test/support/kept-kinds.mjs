// Each kind of store that is kept, by the name of its file: how an empty one is made, dumped and filled from a dump.
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { Cluster, Redis } from "ioredis";
import { open } from "lmdb";
import { thisMachine } from "../../dist/ledger/owner.js";
import { programPath, startPostgres } from "./postgres.mjs";
import { startCluster } from "./redis-cluster.mjs";

const CLI = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));
const storeCommand = (...args) => execFileSync(process.execPath, [CLI, "store", ...args], { stdio: "pipe" });

async function serving(rig, starting) {
  const server = await starting;
  rig.servers.push(server);
  return server.url;
}

const folder = {
  create: (rig) => rig.folder(),
  async dump(store, rig) {
    const [environment, copy] = [open({ path: join(store, "ledger.mdb") }), join(rig.folder(), "ledger.mdb")];
    await environment.backup(copy, true);
    await environment.close();
    // A kept store does not name the machine that made it.
    const machine = thisMachine();
    return Buffer.from(readFileSync(copy, "latin1").replaceAll(machine, "-".repeat(machine.length)), "latin1");
  },
  restore: (store, bytes) => writeFileSync(join(store, "ledger.mdb"), bytes),
};

async function connected(store, use) {
  const [, nodes] = /^redis\+cluster:\/\/(.*)/.exec(store) ?? [];
  const redis = nodes ? new Cluster(nodes.split(",")) : new Redis(store);
  await redis.ping();
  return use(redis, nodes ? redis.nodes("master") : [redis]).finally(() => redis.disconnect());
}

/** Each key with what DUMP gives for it, which that Redis and every later one can RESTORE. */
const redisKeys = {
  dump: (store) =>
    connected(store, async (redis, primaries) => {
      const all = (await Promise.all(primaries.map((primary) => primary.keys("*")))).flat();
      const keys = all.filter((key) => !key.includes(":receipt:")).sort();
      const dumped = async (key) => [key, (await redis.dumpBuffer(key)).toString("base64")];
      return JSON.stringify(await Promise.all(keys.map(dumped)));
    }),
  restore: (store, bytes) =>
    connected(store, (redis) =>
      Promise.all(JSON.parse(bytes).map(([key, dump]) => redis.restore(key, 0, Buffer.from(dump, "base64")))),
    ),
};

export const KEPT_KINDS = {
  "ledger.mdb": folder,
  "redis.json": { create: async (rig) => (await rig.redis()).url, ...redisKeys },
  "sharded.json": { create: (rig) => serving(rig, startCluster()), ...redisKeys },
  "postgres.sql": {
    create: (rig) => serving(rig, startPostgres()),
    // BullMQ's schema is its own, and a worker makes a job again for a mission that has none.
    dump: (store) => execFileSync(programPath("pg_dump"), ["--schema=onceover", "--no-owner", store]),
    restore: (store, input) => execFileSync(programPath("psql"), ["-v", "ON_ERROR_STOP=1", store], { input }),
  },
  "store.backup": {
    create: folder.create,
    dump(store, rig) {
      const file = join(rig.folder(), "store.backup");
      storeCommand("copy", store, file);
      return readFileSync(file);
    },
    restore(store, bytes, rig) {
      const file = join(rig.folder(), "store.backup");
      writeFileSync(file, bytes);
      storeCommand("copy", file, store);
      storeCommand("release", "--resume-unfinished", "--store", store);
    },
  },
};
