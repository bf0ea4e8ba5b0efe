import { setTimeout as sleep } from "node:timers/promises";
import { Redis } from "ioredis";
import { freePort } from "./free-port.mjs";
import { startRedis } from "./redis.mjs";

const SLOTS = 16_384;

async function until(check) {
  while (!(await check().catch(() => false))) await sleep(20);
}

/** A real Redis Cluster on loopback, whose primaries have even shares of the slots. Each node has `call(…command)`. */
export async function startCluster({ primaries = 3, replicas = 0, flags = [] } = {}) {
  const nodes = [];
  while (nodes.length < primaries * (1 + replicas)) {
    const bus = await freePort();
    const own = ["--cluster-enabled", "yes", "--cluster-node-timeout", 1500, "--repl-diskless-sync-delay", 0];
    const node = await startRedis([...own, "--cluster-port", bus, ...flags]);
    const redis = new Redis(node.port, "127.0.0.1", { retryStrategy: () => 50, maxRetriesPerRequest: 1 }).on(
      "error",
      () => {},
    );
    nodes.push(
      Object.assign(node, { bus, redis, call: (...args) => redis.call(...args), id: await redis.cluster("MYID") }),
    );
  }
  for (const [index, node] of nodes.entries()) {
    const [first, next] = [index, index + 1].map((share) => Math.round((share * SLOTS) / primaries));
    if (index < primaries) await node.call("CLUSTER", "ADDSLOTSRANGE", first, next - 1);
    await node.call("CLUSTER", "SET-CONFIG-EPOCH", index + 1);
  }
  for (const [index, node] of nodes.entries())
    for (const other of nodes.slice(0, index)) await node.call("CLUSTER", "MEET", "127.0.0.1", other.port, other.bus);
  for (const [index, node] of nodes.slice(primaries).entries())
    await until(() => node.call("CLUSTER", "REPLICATE", nodes[index % primaries].id));
  for (const node of nodes) await until(async () => (await node.call("CLUSTER", "INFO")).includes("cluster_state:ok"));
  for (const node of nodes.slice(0, primaries))
    await until(
      async () => ((await node.call("INFO", "replication")).match(/state=online/g)?.length ?? 0) === replicas,
    );

  const ownerOf = async (slot, witness = nodes[0]) => {
    const [, , [, port]] = (await witness.call("CLUSTER", "SLOTS")).find(
      ([first, last]) => first <= slot && slot <= last,
    );
    return nodes.find((node) => node.port === port);
  };
  return {
    nodes,
    url: `redis+cluster://${nodes.map(({ port }) => `127.0.0.1:${port}`)}`,
    ownerOf,
    /** Moves a slot as `redis-cli --cluster reshard` does. `midway` runs while its keys lie on both primaries. */
    async migrate(slot, from, to, midway) {
      await to.call("CLUSTER", "SETSLOT", slot, "IMPORTING", from.id);
      await from.call("CLUSTER", "SETSLOT", slot, "MIGRATING", to.id);
      for (let count = 1; ; count = 100) {
        const keys = await from.call("CLUSTER", "GETKEYSINSLOT", slot, count);
        if (keys.length === 0) break;
        // While another primary fails over, the Cluster moves nothing, and the keys are tried again.
        await from
          .call("MIGRATE", "127.0.0.1", to.port, "", 0, 5000, "KEYS", ...keys)
          .catch((error) => (error.message.includes("CLUSTERDOWN") ? sleep(100) : Promise.reject(error)));
        if (count === 1) await midway?.();
      }
      for (const node of [to, from]) await node.call("CLUSTER", "SETSLOT", slot, "NODE", to.id);
    },
    async stop() {
      for (const { redis } of nodes) redis.disconnect();
      await Promise.all(nodes.map((node) => node.stop()));
    },
  };
}
