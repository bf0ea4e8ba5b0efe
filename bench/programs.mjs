import { deepStrictEqual } from "node:assert";
import { createRuntime, tool } from "../dist/index.js";
import { businessWorkloads } from "./business-workloads.mjs";
import { figure, geometricMean, median, printTable, throughput, timed } from "./measure.mjs";
import { otherWorkloads } from "./other-workloads.mjs";
import { python } from "./python.mjs";
import { sandboxes, viaRun } from "./rivals/sandboxes.mjs";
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
  const ratios = [];
  for (const [name, workload] of Object.entries(set)) {
    const plain = new Function("data", workload.js);
    const systems = { Onceover: onceover, ...sandboxes, "plain V8": (_, data) => plain(data) };
    const medians = await interleave(systems, { ...workload, python: python[name] }, plain(workload.data()));
    const ratio = Math.min(...Object.keys(sandboxes).map((rival) => medians[rival] ?? Infinity)) / medians.Onceover;
    if (name !== "tiny") ratios.push(ratio);
    rows.push([name, ...Object.values(medians).map(figure), `${ratio.toFixed(2)}x`]);
  }
  printTable(["Median ms", "Onceover", ...Object.keys(sandboxes), "plain V8", "Against the fastest rival"], rows);
  console.log(`\nGeometric mean, without tiny: ${geometricMean(ratios).toFixed(2)}x`);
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
  calls,
};
