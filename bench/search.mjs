// Times searches among many writes, all of them made through the public interface. Exits with 1 unless 99% of each
// kind take under 50 ms.
//
//   node bench/search.mjs [--writes 1000000] [--store redis://…]      (a given store must be one to throw away)
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { createClient, createRuntime, tool } from "../dist/index.js";

const [PER_MISSION, AT_ONCE, SEARCHES, TARGET_MS] = [100, 32, 200, 50];
const { values } = parseArgs({
  options: { writes: { type: "string", default: "1000000" }, store: { type: "string" } },
});
const missions = Math.ceil(Number(values.writes) / PER_MISSION);
const folder = mkdtempSync(join(tmpdir(), "onceover-search-"));
const store = values.store ?? folder;
const refund = tool({ once: { key: ({ order }) => `refund-${order}` }, run: () => "ok" });
const PROGRAM = `(count (pmap #(tool/refund {:order (str "A-" data/n "-" %) :customer (str "c-" data/n) :cents 500})
                              (range ${PER_MISSION})))`;

async function fill() {
  const rt = await createRuntime({ tools: { refund }, store });
  let next = 0;
  const lane = async () => {
    for (let n = next++; n < missions; n = next++) {
      const outcome = await rt.eval(PROGRAM, { mission: `m${n}`, data: { n }, labels: { ticket: `t-${n}` } });
      if (outcome.status !== "returned") throw new Error(JSON.stringify(outcome));
    }
  };
  await Promise.all(Array.from({ length: AT_ONCE }, lane)).finally(() => rt.close());
}

const began = Date.now();
await fill();
const ended = Date.now();
console.log(`${missions * PER_MISSION} writes in ${((ended - began) / 1000).toFixed(0)} s`);

const client = await createClient({ store });
const since = (n) => began + ((ended - began) * n) / missions / 2;
/** Each with the number of results that it must give. */
const KINDS = {
  "a write by its business key": [(n) => client.ledger.list({ key: `refund-A-${n}-7` }), 1],
  "a mission by an id in a write": [(n) => client.missions.list({ search: `A-${n}-7` }), 1],
  "a mission by its label": [(n) => client.missions.list({ labels: { ticket: `t-${n}` } }), 1],
  "a customer's 100 writes": [(n) => client.ledger.list({ search: `c-${n}` }), PER_MISSION],
  "50 writes of a tool since a time": [(n) => client.ledger.list({ tool: "refund", since: since(n), limit: 50 }), 50],
};
try {
  await client.missions.list({ limit: 1 });
  for (const [kind, [search, expected]] of Object.entries(KINDS)) {
    const times = [];
    while (times.length < SEARCHES) {
      const start = performance.now();
      const found = await search(Math.floor(Math.random() * missions));
      times.push(performance.now() - start);
      if (found.length !== expected) throw new Error(`${kind}: found ${found.length}, not ${expected}.`);
    }
    times.sort((a, b) => a - b);
    const [median, most, slowest] = [0.5, 0.99, 1].map((share) => times[Math.ceil(SEARCHES * share) - 1].toFixed(2));
    console.log(`${kind}: median ${median} ms, 99% within ${most} ms, slowest ${slowest} ms`);
    if (Number(most) >= TARGET_MS) process.exitCode = 1;
  }
} finally {
  await client.close();
  rmSync(folder, { recursive: true, force: true });
}
