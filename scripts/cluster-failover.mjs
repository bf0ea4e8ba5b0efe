// Runs missions through failovers of a Redis under Sentinel and of a Redis Cluster, on loopback. A payment reaches the
// service only after its claim was acknowledged, so each one that arrived must still have its row afterwards.
//
//   npm run chaos:failover -- [sentinel] [cluster] [three-nodes]
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { inParallel, persistently, until, withRig } from "../test/support/cluster/harness.mjs";
import { freePort } from "../test/support/free-port.mjs";

const MISSIONS = 3000;
const PASSWORD = "open-sesame";
const AUTH = ["--requirepass", PASSWORD, "--masterauth", PASSWORD, "--repl-diskless-sync-delay", 0];

const cli = ({ port }, ...args) =>
  execFileSync("redis-cli", ["-p", port, ...args], {
    env: { ...process.env, REDISCLI_AUTH: PASSWORD },
    encoding: "utf8",
    timeout: 60_000,
  }).trim();
const online = (server) => cli(server, "INFO", "replication").match(/state=online/g)?.length ?? 0;
const hostsOf = (servers) => servers.map(({ port }) => `127.0.0.1:${port}`);

/** Stops the primary until another has taken its place, and then brings it back. */
const outage = (stop, restore) => async (primary, replaced) => {
  await stop(primary);
  await replaced();
  await restore(primary);
};
const kill = outage(
  (server) => server.kill(),
  (server) => server.start(),
);
const freeze = outage(
  (server) => server.process.kill("SIGSTOP"),
  (server) => server.process.kill("SIGCONT"),
);

const LAYOUTS = {
  async sentinel(rig) {
    const servers = [await rig.redis(AUTH)];
    for (let n = 0; n < 2; n++) servers.push(await rig.redis([...AUTH, "--replicaof", "127.0.0.1", servers[0].port]));
    await until(() => online(servers[0]) === 2);
    const sentinel = [
      `requirepass ${PASSWORD}`,
      `sentinel monitor main 127.0.0.1 ${servers[0].port} 2`,
      `sentinel auth-pass main ${PASSWORD}`,
      "sentinel down-after-milliseconds main 1500",
      "sentinel failover-timeout main 5000",
    ];
    const sentinels = [];
    for (let n = 0; n < 3; n++) sentinels.push(await rig.redis([], { sentinel }));
    const primary = () => {
      const [, port] = cli(sentinels[0], "SENTINEL", "GET-MASTER-ADDR-BY-NAME", "main").split("\n");
      return servers.find((server) => server.port === Number(port));
    };
    // The old primary stays up through this one, and goes on accepting writes until a sentinel demotes it.
    const manual = async (_primary, replaced) => {
      await until(() => cli(sentinels[0], "SENTINEL", "FAILOVER", "main") === "OK");
      await replaced();
    };
    const knowsAll = (one) => /num-slaves\n2\nnum-other-sentinels\n2/.test(cli(one, "SENTINEL", "MASTER", "main"));
    return {
      store: `redis+sentinel://:${PASSWORD}@${hostsOf(sentinels)}/main?sentinelPassword=${PASSWORD}`,
      primary,
      isWhole: () => online(primary()) === 2 && sentinels.every(knowsAll),
      faults: { kill, manual, freeze },
    };
  },

  async cluster(rig, replicas = 1) {
    const nodes = [];
    const flags = [...AUTH, "--cluster-enabled", "yes", "--cluster-node-timeout", 1500];
    for (let n = 0; n < 3 * (1 + replicas); n++)
      nodes.push(await rig.redis([...flags, "--cluster-port", await freePort()]));
    cli(nodes[0], "--cluster", "create", ...hostsOf(nodes), "--cluster-replicas", replicas, "--cluster-yes");
    await until(() => nodes.every((node) => cli(node, "CLUSTER", "INFO").includes("cluster_state:ok")));
    const slot = Number(cli(nodes[0], "CLUSTER", "KEYSLOT", "{onceover}"));
    const primaryFor = (witness) => {
      const ranges = JSON.parse(cli(witness, "--json", "CLUSTER", "SLOTS"));
      const [, , [, port]] = ranges.find(([first, last]) => first <= slot && slot <= last);
      return nodes.find((node) => node.port === port);
    };
    // A primary of other slots, which no fault touches.
    const witness = nodes.slice(0, 3).find((node) => node !== primaryFor(nodes[0]));
    const primary = () => primaryFor(witness);
    const restart = (server) => kill(server, () => sleep(1000));
    return {
      store: `redis+cluster://:${PASSWORD}@${hostsOf(nodes.slice(0, 3))}`,
      primary,
      isWhole: () => online(primary()) === replicas && !cli(witness, "CLUSTER", "NODES").includes("fail"),
      faults: replicas > 0 ? { kill, freeze } : { restart },
    };
  },

  "three-nodes": (rig) => LAYOUTS.cluster(rig, 0),
};

async function examine(rig, { store, primary, isWhole, faults }) {
  await until(isWhole);
  const { client, service, settings } = await rig.standard({ store, leaseMs: 5000, modelMs: 20, keepsEndings: false });
  await rig.startWorkers(2, settings);
  const outcomes = new Map();
  let isCalm = false;
  let asked = 0;
  // Missions keep coming for as long as there are faults to come.
  const running = inParallel(32, 32, async () => {
    while (!isCalm || asked < MISSIONS) {
      const id = `m${asked++}`;
      await persistently(() => client.submit("clerk", { id }, { mission: id }));
      outcomes.set(id, await persistently(() => client.wait(id)));
    }
  });
  const flowing = (from = service.paid.size) => until(() => service.paid.size > from + 300, "payments");
  for (const fault of Object.values(faults)) {
    await flowing();
    const old = primary();
    await fault(old, () => until(() => primary() !== old, "a new primary"));
    await until(isWhole);
  }
  await flowing();
  isCalm = true;
  await running;

  // A worker that finds the new primary late is taken for dead, so its writes in flight become doubts. It is alive,
  // and must end each of them itself.
  const doubted = [...outcomes.keys()].filter((id) => outcomes.get(id).status === "in-doubt");
  const doubtsEndedBy = {};
  for (const id of doubted) {
    await until(
      async () => outcomes.set(id, await client.wait(id)).get(id).status !== "in-doubt",
      `the doubt of ${id}`,
    );
    const [{ history }] = await client.ledger.list({ mission: id });
    const how = history.map(({ by, what }) => `${by} as ${what}`).join();
    doubtsEndedBy[how] = (doubtsEndedBy[how] ?? 0) + 1;
  }

  const rows = new Map((await client.ledger.list()).map((row) => [row.mission, row.state]));
  const lostClaims = [...service.paid.keys()].filter((id) => rows.get(id) !== "done");
  const lost = [...outcomes].filter(([id, { status }]) => status !== "returned" || !service.paid.has(id));
  assert.deepEqual({ lostClaims, doubles: service.doubles(), lost }, { lostClaims: [], doubles: [], lost: [] });
  return {
    faults: Object.keys(faults),
    returned: outcomes.size,
    doubtsEndedBy,
    claims: service.paid.size,
    lostClaims: lostClaims.length,
    doubleWrites: service.doubles().length,
  };
}

for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(LAYOUTS))
  console.log(name, await withRig(async (rig) => examine(rig, await LAYOUTS[name](rig))));
