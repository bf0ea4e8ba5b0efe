import { deepStrictEqual } from "node:assert";
import { createRuntime, tool } from "../dist/index.js";
import { businessWorkloads } from "./business-workloads.mjs";
import { figure, geometricMean, median, printTable, throughput, timed } from "./measure.mjs";
import { operationsWorkloads } from "./operations-workloads.mjs";
import { otherWorkloads } from "./other-workloads.mjs";
import { python } from "./python.mjs";
import { reportWorkloads } from "./report-workloads.mjs";
import { sandboxes, viaRun } from "./rivals/sandboxes.mjs";
import { unseenWorkloads } from "./unseen-workloads.mjs";
import { workloads } from "./workloads.mjs";

const WARM_UP = 3;
const ROUNDS = { fewest: 7, most: 41 };
/** A slow system stops after its fewest rounds, once it has had this long. */
const BUDGET_MS = 1500;

const rt = await createRuntime({
  tools: { echo: tool({ effect: "read", signature: "(n :int) -> :int", run: ({ n }) => n }) },
});

async function onceover({ lisp }, data) {
  const outcome = await rt.eval(lisp, { data });
  if (outcome.status !== "returned") throw new Error(JSON.stringify(outcome));
  return outcome.value;
}

let sources = 0;

/** A model's program is new each time. The sum is written into its JavaScript, so V8 has not seen that either. */
const atFirstSight = ({ lisp }, data) => onceover({ lisp: `(+ ${sources++} 1) ${lisp}` }, data);

/** The systems take turns, each with its own fresh data, and every answer is checked. Gives median milliseconds. */
async function interleave(systems, workload, expected) {
  const samples = Object.fromEntries(Object.keys(systems).map((name) => [name, []]));
  for (let round = -WARM_UP; round < ROUNDS.most; round++) {
    for (const [name, system] of Object.entries(systems)) {
      if (round >= ROUNDS.fewest && samples[name].reduce((sum, ms) => sum + ms, 0) > BUDGET_MS) continue;
      const data = workload.data();
      const { ms, value } = await timed(() => system(workload, data));
      if (value === undefined) continue;
      deepStrictEqual(value, expected, `${name} gave another answer`);
      if (round >= 0) samples[name].push(ms);
    }
  }
  return Object.fromEntries(Object.entries(samples).map(([name, all]) => [name, median(all)]));
}

async function compare(set) {
  const rows = [];
  const counted = [];
  for (const [name, workload] of Object.entries(set)) {
    const plain = new Function("data", workload.js);
    // V8 may go on optimising a new program after it has ended, so no rival runs right after one.
    const systems = { Onceover: onceover, ...sandboxes, first: atFirstSight, "plain V8": (_, data) => plain(data) };
    const medians = await interleave(systems, { ...workload, python: python[name] }, plain(workload.data()));
    const fastest = Math.min(...Object.keys(sandboxes).map((rival) => medians[rival] ?? Infinity));
    const ratios = [fastest / medians.Onceover, fastest / medians.first];
    if (name !== "tiny") counted.push(ratios);
    const { first, ...others } = medians;
    const [seen, unseen] = ratios.map((ratio) => `${ratio.toFixed(2)}x`);
    rows.push([name, ...Object.values(others).map(figure), seen, `${figure(first)}, ${unseen}`]);
  }
  const heads = ["Onceover", ...Object.keys(sandboxes), "plain V8", "Against the fastest rival", "At first sight"];
  printTable(["Median ms", ...heads], rows);
  const [seen, unseen] = [0, 1].map((column) => geometricMean(counted.map((ratios) => ratios[column])).toFixed(2));
  console.log(`\nGeometric mean, without tiny: ${seen}x, and ${unseen}x at first sight`);
}

async function calls() {
  const systems = {
    Onceover: () => onceover({ lisp: "(reduce (fn [sum n] (+ sum (tool/echo {:n n}))) 0 (range 1000))" }),
    run: () =>
      viaRun("let sum = 0; for (let n = 0; n < 1000; n++) sum += await tools.echo({ n }); return sum;", {
        echo: ({ n }) => n,
      }),
  };
  const { Onceover, run } = await interleave(systems, { data: () => ({}) }, 499500);
  const tiny = () => onceover(workloads.tiny);
  const rates = [];
  for (let round = 0; round < 5; round++) rates.push(await throughput(50_000, 100, tiny));
  const alone = [];
  for (let round = 0; round < 5000; round++) alone.push((await timed(tiny)).ms);
  printTable(
    ["Work", "Result"],
    [
      [
        "1,000 read calls in a row",
        `${figure(Onceover)} ms, against ${figure(run)} ms for run: ${(run / Onceover).toFixed(2)}x`,
      ],
      ["tiny, one after another", `${figure(median(alone))} ms`],
      ["tiny, 100 at once", `${figure(median(rates))} runs/s`],
    ],
  );
}

export const sections = {
  workloads: () => compare(workloads),
  other: () => compare(otherWorkloads),
  business: () => compare(businessWorkloads),
  reports: () => compare(reportWorkloads),
  operations: () => compare(operationsWorkloads),
  unseen: () => compare(unseenWorkloads),
  calls,
};
