// Runs missions on four workers while workers are killed, frozen and woken, sandboxes are killed and the store's
// servers are disturbed. A separate service counts the payments. Linux only, since sandboxes are found through /proc.
//
//   npm run chaos:cluster -- [--missions 10000] [--faults 60] [--seed 1] [--idempotent]
//                            [--store redis|postgres|cluster] [--partitions]
//
// With --partitions, which needs root, every fault cuts a worker off from the store.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { inParallel, persistently, until, withRig } from "../test/support/cluster/harness.mjs";
import { enterOwnNetwork, machine } from "./cluster-network.mjs";
import { STORES } from "./cluster-stores.mjs";

const WORKERS = 4;

function randomFrom(seed) {
  let state = seed;
  return (below) => {
    state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0;
    return Math.floor((state / 2 ** 32) * below);
  };
}

function killSandboxes({ pid }) {
  const children = readFileSync(`/proc/${pid}/task/${pid}/children`, "latin1").split(" ").filter(Boolean);
  for (const child of children) process.kill(Number(child), "SIGKILL");
}

/** Faults are spaced by the payments made, so a seed gives the same story on a slow machine as on a quick one. */
async function makeTrouble(
  { servers, machines, service, settings },
  workers,
  { missions, faults, random, partitions, onFault },
  isOver,
) {
  const wakings = [];
  const kinds = {
    async killed(index) {
      await workers[index].end();
      workers[index] = machines[index].worker(settings);
    },
    frozen(index) {
      const worker = workers[index];
      worker.kill("SIGSTOP");
      wakings.push(sleep(settings.leaseMs * (0.5 + random(20) / 10)).then(() => worker.kill("SIGCONT")));
    },
    sandboxes: (index) => killSandboxes(workers[index]),
    async partitioned(index) {
      // From a third of a lease, which is ridden out, to longer than any timeout of a connection.
      await machines[index].cutOff(settings.leaseMs * [0.3, 1.5, 4][random(3)], random(2) === 0);
    },
    async store() {
      // A worker that cannot reach its store when it starts exits, as it should.
      await Promise.all(workers.map((worker) => worker.started));
      // Half of these outlast the time for which a store operation is retried.
      return servers.disturb(random(2) * settings.leaseMs * 1.2);
    },
  };
  const deck = partitions
    ? ["partitioned"]
    : ["killed", "frozen", "sandboxes", "store", "killed", "frozen", "sandboxes", "killed"];
  const made = {};
  for (let fault = 0; fault < faults; fault++) {
    await until(() => isOver() || service.paid.size >= (missions * 0.9 * (fault + 1)) / faults, "progress", 600_000);
    for (const { exitCode, log } of workers) assert.equal(exitCode, null, JSON.stringify(log.slice(-25), null, 1));
    const kind = deck[fault % deck.length];
    const what = (await kinds[kind](random(WORKERS))) ?? kind;
    made[what] = (made[what] ?? 0) + 1;
    onFault?.(what, service.paid.size);
  }
  await Promise.all(wakings);
  return made;
}

export function chaos({
  missions = 10_000,
  faults = 60,
  seed = 1,
  idempotent = false,
  leaseMs = 3000,
  store = "redis",
  partitions = false,
  onFault,
} = {}) {
  return withRig(async (rig) => {
    const random = randomFrom(seed);
    const servers = await STORES[store](rig, random);
    const world = await rig.standard({ store: servers.url, leaseMs, idempotent, modelMs: 20, keepsEndings: false });
    const { client, service } = world;
    // A payment takes a moment, so that there are always some in flight for a fault to catch.
    service.hooks.pay = () => sleep(15);
    const machines = await Promise.all(
      Array.from({ length: WORKERS }, (_, number) => (partitions ? machine(rig, number, service.url) : rig)),
    );
    const workers = await Promise.all(machines.map((one) => one.worker(world.settings).started));
    const began = performance.now();
    const outcomes = new Map();
    const settle = async (id) => outcomes.set(id, await persistently(() => client.wait(id)));
    const running = inParallel(missions, Math.min(1000, missions / 2), async (n) => {
      const id = `m${n}`;
      await persistently(() => client.submit("clerk", { id }, { mission: id, ...(n % 10 === 0 && { candidates: 3 }) }));
      await settle(id);
    });
    const trouble = makeTrouble(
      { ...world, servers, machines },
      workers,
      { missions, faults, random, partitions, onFault },
      () => outcomes.size === missions,
    );
    const [made] = await Promise.all([trouble, running]);
    const everInDoubt = [...outcomes.keys()].filter((id) => outcomes.get(id).status === "in-doubt");

    // Once the workers have gone, every write that a woken one was still to send or settle has been.
    await Promise.all(workers.map((worker) => worker.started));
    assert.deepEqual(
      await Promise.all(workers.map((worker) => worker.end("SIGTERM"))),
      workers.map(() => 0),
    );
    const doubts = await client.ledger.list({ state: "in-doubt" });
    const listed = new Set(doubts.map(({ mission }) => mission));
    for (const [id, outcome] of outcomes) {
      assert(["returned", "in-doubt"].includes(outcome.status), `${id} ended as ${JSON.stringify(outcome)}`);
      const rows = outcome.status === "in-doubt" ? await client.ledger.list({ mission: id }) : undefined;
      if (rows)
        assert(listed.has(id) || rows.every(({ history }) => history.length > 0), `${id} has an unlisted doubt`);
      else assert.equal(service.paid.get(id), 1, `${id} returned, so it must have paid once`);
    }
    if (idempotent) assert.deepEqual(everInDoubt, [], "an idempotent tool leaves no doubt");

    // An operator asks the service about each doubt, and then every mission must finish.
    for (const { id, mission } of doubts)
      await client.ledger.resolve(
        id,
        service.paid.has(mission) ? { done: { receipt: `paid ${mission}` } } : { notDone: true },
      );
    rig.worker(world.settings);
    await Promise.all(everInDoubt.map(settle));
    const lost = [...outcomes].filter(([id, { value }]) => value?.receipt !== `paid ${id}` || !service.paid.has(id));
    const report = {
      missions: outcomes.size,
      voted: Math.ceil(missions / 10),
      faults: made,
      takenOver: rig.workers.flatMap((worker) => worker.logged("mission-recovered")).length,
      doubleWrites: service.doubles().length,
      lost: lost.length,
      doubts: doubts.length,
      endedByLateSettle: everInDoubt.length - doubts.length,
      resent: service.calls.pay.length - [...service.paid.values()].reduce((a, b) => a + b, 0),
      seconds: Math.round((performance.now() - began) / 1000),
    };
    assert.deepEqual([service.doubles(), lost], [[], []], JSON.stringify(report));
    return report;
  });
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const [number, flag] = [{ type: "string" }, { type: "boolean" }];
  const { values } = parseArgs({
    options: {
      missions: number,
      faults: number,
      seed: number,
      idempotent: flag,
      store: { type: "string" },
      partitions: flag,
    },
  });
  const options = Object.entries(values).map(([name, value]) => [
    name,
    name === "store" ? value : value === true || Number(value),
  ]);
  const onFault = (what, paid) => console.error(`${Math.round(performance.now() / 1000)} s, ${paid} paid: ${what}`);
  // Its servers are ended as it exits.
  for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));
  if (values.partitions) enterOwnNetwork();
  console.log(await chaos({ ...Object.fromEntries(options), onFault }));
}
