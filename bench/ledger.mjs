// Times the ledger through the public interface: writes, and the operator's calls on a store with many missions.
//
//   npm run bench:ledger -- [--missions 100000] [--store redis://…]      (a given store must be one to throw away)
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { createRuntime, tool } from "../dist/index.js";

const AT_ONCE = 256;
const { values } = parseArgs({
  options: { missions: { type: "string", default: "100000" }, store: { type: "string" } },
});
const count = Number(values.missions);
const folder = mkdtempSync(join(tmpdir(), "onceover-timing-"));
const rt = await createRuntime({ tools: { pay: tool({ run: () => "paid" }) }, store: values.store ?? folder });

async function time(what, work) {
  const began = performance.now();
  await work();
  console.log(`${(performance.now() - began).toFixed(1).padStart(10)} ms  ${what}`);
}

async function run(program, options) {
  const outcome = await rt.eval(program, options);
  if (outcome.status !== "returned") throw new Error(JSON.stringify(outcome));
}

try {
  await run("(tool/pay {})");
  await time("1,000 writes in a doseq", () => run("(doseq [id (range 1000)] (tool/pay {:id id}))"));
  await time("10,000 writes in a pmap", () => run("(count (pmap (fn [id] (tool/pay {:id id})) (range 10000)))"));
  let next = 0;
  const lane = async () => {
    while (next < count) await run("(tool/pay {})", { mission: `m${next}`, tenant: `t${next++ % 100}` });
  };
  await time(`${count} missions of one write`, () => Promise.all(Array.from({ length: AT_ONCE }, lane)));
  const [last] = await rt.missions.list({ newestFirst: true, limit: 1 });
  for (const filter of [
    {},
    { after: last.id, newestFirst: true },
    { tenant: "t7", state: "planned" },
    { mission: last.mission },
  ]) {
    await time(`missions.list ${JSON.stringify(filter)}`, () => rt.missions.list({ ...filter, limit: 50 }));
  }
  for (const filter of [{ state: "in-doubt" }, { mission: last.mission }])
    await time(`ledger.list ${JSON.stringify(filter)}`, () => rt.ledger.list({ ...filter, limit: 50 }));
  await time("missions.prune", () => rt.missions.prune());
  await time("missions.prune again", () => rt.missions.prune());
} finally {
  await rt.close();
  rmSync(folder, { recursive: true, force: true });
}
