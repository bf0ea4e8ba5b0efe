// Runs mixed work at a fixed rate in one long-lived runtime and a worker, on each store that is named, or else on all
// three. It fails if a mission ends wrongly, a write is repeated, or anything that the processes hold keeps growing. It
// reads /proc, so it runs on Linux.
//
//   npm run soak -- [--minutes 20] [--rate 4] [--only KIND] [folder] [redis] [postgres]
import assert from "node:assert/strict";
import { fork } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { withRig } from "../test/support/cluster/harness.mjs";
import { startPostgres } from "../test/support/postgres.mjs";

const { values, positionals } = parseArgs({
  options: {
    minutes: { type: "string", default: "20" },
    rate: { type: "string", default: "4" },
    only: { type: "string" },
  },
  allowPositionals: true,
});
const SAMPLES = 20;
/** Caches and compiled code fill up at first, so these samples are not judged. */
const WARM_UP = 8;
/** How far the median of the last five samples may stand above that of the first five that are judged. */
const ALLOWED = { heapMb: 2, rssMb: 40, sandboxHeapMb: 2, sandboxRssMb: 60, handles: 2, descriptors: 8, children: 1 };

const STORES = {
  folder: (rig) => rig.folder(),
  redis: async (rig) => (await rig.redis()).url,
  async postgres(rig) {
    const server = await startPostgres();
    rig.servers.push(server);
    return server.url;
  },
};

async function startProcess(rig, settings) {
  const child = fork(new URL("soak/process.mjs", import.meta.url), [JSON.stringify(settings)], {
    execArgv: ["--expose-gc"],
  });
  rig.children.add(child);
  const exited = once(child, "exit");
  const died = exited.then(([code, signal]) => ({ died: signal ?? code }));
  const reply = async () => {
    const message = await Promise.race([once(child, "message").then(([first]) => first), died]);
    if ("died" in message) throw new Error(`The ${settings.role} ended with ${message.died}.`);
    return message;
  };
  await reply();
  const ask = (request) => {
    child.send(request);
    return reply();
  };
  return { role: settings.role, samples: [], ask, exited };
}

function trends({ role, samples }) {
  const judged = samples.slice(WARM_UP);
  const median = (five, measure) => five.map((sample) => sample[measure]).sort((a, b) => a - b)[2];
  return Object.entries(ALLOWED).map(([measure, allowed]) => {
    const [early, late] = [judged.slice(0, 5), judged.slice(-5)].map((five) => median(five, measure));
    return { role, measure, early, late, grows: late - early > allowed };
  });
}

async function soak(rig, kind) {
  const store = await STORES[kind](rig);
  const service = await rig.service();
  service.hooks.look = ({ id }) => ({ timesPaid: service.paid.get(id) ?? 0 });
  const settings = { store, service: service.url, log: `${rig.folder()}/mcp.log`, only: values.only };
  const worker = await startProcess(rig, { ...settings, role: "worker" });
  const host = await startProcess(rig, { ...settings, role: "host" });
  const jobs = Math.ceil((values.minutes * 60 * values.rate) / SAMPLES);
  const done = {};
  const faults = [];
  for (let round = 1; round <= SAMPLES; round++) {
    const report = await host.ask({ jobs, rate: Number(values.rate) });
    for (const name of report.done) done[name] = (done[name] ?? 0) + 1;
    faults.push(...report.faults);
    for (const fault of report.faults) console.error(kind, fault);
    for (const one of [host, worker]) {
      one.samples.push(await one.ask({ sample: true }));
      console.error(kind, one.role, `${round}/${SAMPLES}`, JSON.stringify(one.samples.at(-1)));
    }
  }
  for (const { ask, exited, role } of [host, worker]) {
    await ask({ close: true });
    const [code] = await Promise.race([exited, sleep(30_000, ["nothing: it is still running"], { ref: false })]);
    if (code !== 0) faults.push(`Once closed, the ${role} ended with ${code}.`);
  }
  const table = [host, worker].flatMap(trends);
  console.log(kind, done, { writes: service.paid.size, doubleWrites: service.doubles().length });
  console.table(table);
  return { kind, faults, doubles: service.doubles(), growing: table.filter(({ grows }) => grows) };
}

const kinds = positionals.length > 0 ? positionals : Object.keys(STORES);
for (const kind of kinds)
  assert(Object.hasOwn(STORES, kind), `"${kind}" is none of ${Object.keys(STORES).join(", ")}.`);
assert.deepEqual(
  await Promise.all(kinds.map((kind) => withRig((rig) => soak(rig, kind)))),
  kinds.map((kind) => ({ kind, faults: [], doubles: [], growing: [] })),
);
