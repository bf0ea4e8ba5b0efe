import { deepStrictEqual } from "node:assert";
import { pathToFileURL } from "node:url";
import { scratchFolder, timed } from "./measure.mjs";
import { startAgent } from "./mission-agent.mjs";
import { startDbos, startRestate } from "./rivals/durable.mjs";
import { runInIsolate, scriptFor, startBareJournal } from "./rivals/isolate.mjs";
import { serve } from "./systems.mjs";
import { WORKLOAD_SETS } from "./workload-sets.mjs";

// One system of the mission benchmark. Each message names a workload, and is answered with the time of one mission.

const [system, database, build] = process.argv.slice(2);

let data;
let saves;
const service = {
  load: () => data,
  save(args) {
    saves.push(args);
    return { receipt: `saved-${args.job}` };
  },
};

async function isolateIn(startStack) {
  let script;
  const start = await startStack((step, { job }) => runInIsolate(step, async () => script, service, job), database);
  return (workload, job, serial) => {
    script = scriptFor(workload, serial);
    return () => start({ job });
  };
}

const starters = {
  onceover: async () => startAgent(await import(pathToFileURL(build)), scratchFolder(), service),
  journal: () => isolateIn(startBareJournal),
  restate: () => isolateIn(startRestate),
  dbos: () => isolateIn(startDbos),
};

await serve(async () => {
  const prepare = await starters[system]();
  let serial = 0;
  let expected;
  return async ({ set, name }) => {
    const workload = WORKLOAD_SETS[set][name];
    if (expected?.workload !== workload)
      expected = { workload, answer: new Function("data", workload.js)(workload.data()) };
    const job = `job-${++serial}`;
    [data, saves] = [workload.data(), []];
    const { ms, value } = await timed(prepare(workload, job, serial));
    deepStrictEqual(saves, [{ job, answer: expected.answer }], `${system} saved something else for ${name}`);
    deepStrictEqual(value, { receipt: `saved-${job}` });
    return ms;
  };
});
