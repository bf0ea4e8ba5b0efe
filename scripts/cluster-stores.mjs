// The stores that the chaos run can use. Each gives its URL, and `disturb`, which does the next bad thing to its servers
// and resolves once they are whole again.
import { setTimeout as sleep } from "node:timers/promises";
import slotOf from "cluster-key-slot";
import { PREFIXES } from "../dist/ledger/stores/sharded/placement.js";
import { until } from "../test/support/cluster/harness.mjs";
import { sql, startPostgres } from "../test/support/postgres.mjs";
import { startCluster } from "../test/support/redis-cluster.mjs";

/** Workers in other network namespaces do not come from loopback. The servers still listen nowhere else. */
const OPEN = ["--protected-mode", "no"];

async function restart(server, forMs) {
  await server.kill();
  await sleep(forMs);
  await server.start();
}

export async function started(rig, starting) {
  const server = await starting;
  rig.servers.push(server);
  return server;
}

export const STORES = {
  async redis(rig) {
    const server = await rig.redis(OPEN);
    return { url: server.url, disturb: (forMs) => restart(server, forMs).then(() => "restarts") };
  },

  /** A primary and a standby that it waits for. The third disturbance promotes the standby. */
  async postgres(rig) {
    const settings = { synchronous_standby_names: "*" };
    let primary = await started(rig, startPostgres(settings));
    const standby = await started(rig, startPostgres(settings, { standbyOf: primary }));
    let count = 0;
    return {
      url: `postgres://onceover@127.0.0.1:${primary.port},127.0.0.1:${standby.port}/postgres`,
      async disturb(forMs) {
        if (++count !== 3) return restart(primary, forMs).then(() => "restarts");
        await primary.kill();
        await sql(standby.url, "SELECT pg_promote()");
        primary = standby;
        await started(rig, startPostgres(settings, { standbyOf: primary }));
        return "promotions";
      },
    };
  },

  /** Three primaries with a replica each. Slots migrate between two of them, and every other time the third fails meanwhile. */
  async cluster(rig, random) {
    const cluster = await started(rig, startCluster({ replicas: 1, flags: OPEN }));
    const isPrimary = async (node) => (await node.call("ROLE"))[0] === "master";
    const isWhole = async (node) =>
      !(await node.call("CLUSTER", "NODES")).includes("fail") &&
      /state=online|master_link_status:up/.test(await node.call("INFO"));
    const all = (check) => Promise.all(cluster.nodes.map((node) => check(node).catch(() => false)));
    let count = 0;
    return {
      url: cluster.url,
      async disturb() {
        const roles = await all(isPrimary);
        const primaries = cluster.nodes.filter((_, index) => roles[index]);
        const first = random(3);
        const [from, to, failing] = [0, 1, 2].map((step) => primaries[(first + step) % 3]);
        const migrate = async () => {
          const owners = await Promise.all(PREFIXES.map((prefix) => cluster.ownerOf(slotOf(prefix), from)));
          for (const prefix of PREFIXES.filter((_, index) => owners[index] === from).slice(-6))
            await cluster.migrate(slotOf(prefix), from, to, () => sleep(100));
        };
        const failOver = async () => {
          const index = cluster.nodes.indexOf(failing);
          const replica = cluster.nodes[(index + 3) % 6];
          await failing.kill();
          await until(() => isPrimary(replica), "a promotion");
          await failing.start();
        };
        const fails = ++count % 2 === 0;
        await Promise.all([migrate(), fails && failOver()]);
        await until(async () => (await all(isWhole)).every(Boolean), "a whole cluster");
        return fails ? "migrationsWithFailover" : "migrations";
      },
    };
  },
};
