// Races missions for quotas on four workers that keep being killed, and then has four send a burst of writes to a
// service with a rate limit. Both are judged by what reached the service.
//
//   node scripts/check-controls.mjs [--missions 1000] [--kills 20] [--writes 500] [--store FOLDER|URL]
//
// It starts a Redis unless it is given a store, which must be one to throw away.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { inParallel, withRig } from "../test/support/cluster/harness.mjs";

const [WORKERS, CUSTOMERS, PER_SECOND] = [4, 5, 10];
const config = fileURLToPath(new URL("../test/support/cluster/controls.config.mjs", import.meta.url));
const number = (text) => ({ type: "string", default: text });
const { values } = parseArgs({
  options: { missions: number("1000"), kills: number("20"), writes: number("500"), store: { type: "string" } },
});
const [missions, kills, writes] = [values.missions, values.kills, values.writes].map(Number);
/** Payments average 25, so there is room for about half of them. */
const max = Math.round((missions * 25) / CUSTOMERS / 2);

const tally = (items) =>
  JSON.stringify(items.reduce((all, item) => Object.assign(all, { [item]: (all[item] ?? 0) + 1 }), {}));

async function raceForQuotas(rig, { service, client, settings }, workers) {
  const paid = new Map();
  const totals = Array(CUSTOMERS).fill(0);
  const replacements = [];
  const killEvery = Math.max(1, Math.floor(missions / 2 / (kills + 1)));
  let [calls, killed] = [0, 0];
  service.hooks.pay = async ({ id, customer, cents }) => {
    const isDeclined = ++calls % 10 === 0;
    if (!isDeclined) {
      totals[customer] += cents;
      paid.set(id, (paid.get(id) ?? 0) + 1);
    }
    // At a call, so that there are claims in flight.
    if (calls % killEvery === 0 && killed < kills) {
      const index = killed++ % WORKERS;
      void workers[index].end();
      workers[index] = rig.worker(settings);
      replacements.push(workers[index].started);
    }
    await sleep(5);
    return isDeclined ? { declined: "The bank said no." } : undefined;
  };
  const payments = Array.from({ length: missions }, (_, n) => ({
    id: `p${n}`,
    customer: n % CUSTOMERS,
    cents: 1 + ((n * 17) % 49),
  }));
  await inParallel(missions, 64, (n) => client.submit("payer", { payment: payments[n] }, { mission: payments[n].id }));
  const outcomes = await Promise.all(payments.map(({ id }) => client.wait(id)));
  await Promise.all(replacements);
  console.log(`${missions} missions, ${killed} kills: ${tally(outcomes.map(({ status }) => status))}`);
  console.log(`paid for each customer: ${totals.join(", ")}; the quota is ${max}`);
  assert.ok(
    totals.every((total) => total <= max),
    "A quota was passed.",
  );
  assert.ok(
    [...paid.values()].every((times) => times === 1),
    "A payment was made twice.",
  );
  assert.ok(
    outcomes.some(({ status }) => status === "planned"),
    "No mission met its quota.",
  );

  // Once the doubts are ruled on, each quota must have just the room that the service's books leave it.
  const doubts = await client.ledger.list({ state: "in-doubt" });
  for (const { mission } of doubts) await client.missions.cancel(mission);
  for (const { id, args } of doubts)
    await client.ledger.resolve(id, paid.has(args.id) ? { done: {} } : { notDone: true });
  service.hooks.pay = undefined;
  for (const [customer, total] of totals.entries()) {
    const statusOf = async (cents) => {
      const { mission } = await client.submit("payer", {
        payment: { id: `last-${customer}-${cents}`, customer, cents },
      });
      return (await client.wait(mission)).status;
    };
    assert.deepEqual([await statusOf(max - total + 1), await statusOf(max - total)], ["planned", "returned"]);
  }
  console.log(`after ruling on ${doubts.length} doubts, every quota had exactly the room that was left`);
}

async function burst({ service, client }) {
  const [accepted, made] = [[], new Set()];
  let refused = 0;
  // The strictest kind of limit: no span of one second may hold more.
  service.hooks.pay = ({ id }) => {
    const now = performance.now();
    if (now - (accepted.at(-PER_SECOND) ?? -Infinity) < 1000)
      return ++refused && { declined: "429", retryAfterMs: 1000 };
    accepted.push(now);
    made.add(id);
  };
  const ids = Array.from({ length: writes }, (_, n) => `w${n}`);
  const shares = Array.from({ length: WORKERS * 2 }, (_, share) => ids.filter((_id, n) => n % (WORKERS * 2) === share));
  const began = performance.now();
  await Promise.all(shares.map(async (share) => client.wait((await client.submit("poster", { ids: share })).mission)));
  const seconds = ((performance.now() - began) / 1000).toFixed(1);
  console.log(`${made.size} of ${writes} writes made in ${seconds} s at ${PER_SECOND} a second, with ${refused} 429s`);
  assert.deepEqual([made.size, accepted.length], [writes, writes]);
  assert.ok(refused <= writes / 50, "More than 2% of the calls were refused.");
}

await withRig(async (rig) => {
  const parts = await rig.standard({
    config,
    max,
    perSecond: PER_SECOND,
    keepsEndings: false,
    ...(values.store && { store: values.store }),
  });
  const workers = await rig.startWorkers(WORKERS, parts.settings);
  if (missions > 0) await raceForQuotas(rig, parts, workers);
  await Promise.all(workers.map((worker) => worker.end("SIGTERM")));
  // Two missions each, so that all four send at once.
  await rig.startWorkers(WORKERS, parts.settings, "--concurrency", 2);
  if (writes > 0) await burst(parts);
});
