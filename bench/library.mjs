// Times the language alone, in this process and by CPU time, against the same jobs in plain JavaScript.
// Usage: library.mjs [a regex for the jobs' names]

import { DEFAULT_LIMITS } from "../dist/engine/limits.js";
import { Scope } from "../dist/lisp/scope.js";
import { businessWorkloads } from "./business-workloads.mjs";
import { everydayWorkloads } from "./everyday-workloads.mjs";
import { operationsWorkloads } from "./operations-workloads.mjs";
import { otherWorkloads } from "./other-workloads.mjs";
import { reportWorkloads } from "./report-workloads.mjs";
import { workloads } from "./workloads.mjs";

const BATCHES = 6;
const BATCH_MS = 60;

function evaluate(source, data) {
  const turn = { source, at: 0, seed: "", limits: DEFAULT_LIMITS, wants: "data", last: true };
  const { verdict } = new Scope(data, { check() {} }).start(turn);
  if (verdict.error) throw new Error(verdict.error.message);
  return verdict.value;
}

function cpuMs() {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

/** The mean of the quickest batch, so that collecting garbage counts and warming up does not. */
function time(run) {
  let best = Infinity;
  for (let batch = 0; batch < BATCHES; batch++) {
    const started = cpuMs();
    let runs = 0;
    for (; cpuMs() - started < BATCH_MS; runs++) run();
    best = Math.min(best, (cpuMs() - started) / runs);
  }
  return best;
}

console.log("| Job | PTC-Lisp, ms | JavaScript, ms | Ratio |\n|---|--:|--:|--:|");
for (const [name, job] of Object.entries({
  ...workloads,
  ...otherWorkloads,
  ...everydayWorkloads,
  ...businessWorkloads,
  ...reportWorkloads,
  ...operationsWorkloads,
})) {
  if (!new RegExp(process.argv[2] ?? "").test(name)) continue;
  const [data, native] = [job.data(), new Function("data", job.js)];
  if (JSON.stringify(evaluate(job.lisp, data)) !== JSON.stringify(native(data))) throw new Error(`${name} disagrees.`);
  const [ours, theirs] = [time(() => evaluate(job.lisp, data)), time(() => native(data))];
  console.log(`| ${name} | ${ours.toFixed(2)} | ${theirs.toFixed(2)} | ${(ours / theirs).toFixed(1)} |`);
}
