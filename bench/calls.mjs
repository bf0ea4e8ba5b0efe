import { strictEqual } from "node:assert";
import { run } from "run";
import { createRuntime, tool } from "../dist/index.js";
import { figure, median, printTable, throughput, timed } from "./measure.mjs";

// What one call costs: of a tool from a program, and of a program from the host.

const [WARM_UP, ROUNDS] = [3, 11];

const echo = ({ n }) => n;
const rt = await createRuntime({ tools: { echo: tool({ effect: "read", signature: "(n :int) -> :int", run: echo }) } });

const SYSTEMS = [
  () => rt.eval("(reduce (fn [sum n] (+ sum (tool/echo {:n n}))) 0 (range 1000))"),
  () =>
    run({
      source: "let sum = 0; for (let n = 0; n < 1000; n++) sum += await tools.echo({ n }); return sum;",
      hostFunctions: { tools: { echo } },
      limits: { maxBridgeRequests: 10_000 },
    }),
];

async function calls() {
  const samples = SYSTEMS.map(() => []);
  for (let round = -WARM_UP; round < ROUNDS; round++) {
    for (const [index, system] of SYSTEMS.entries()) {
      const { ms, value: outcome } = await timed(system);
      strictEqual(outcome.value, 499500);
      if (round >= 0) samples[index].push(ms);
    }
  }
  const [ours, theirs] = samples.map(median);
  const tiny = async () => strictEqual((await rt.eval("(+ 1 2)")).value, 3);
  const rates = [];
  for (let round = 0; round < 5; round++) rates.push(await throughput(50_000, 100, tiny));
  const alone = [];
  for (let round = 0; round < 5000; round++) alone.push((await timed(tiny)).ms);
  printTable(
    ["Work", "Result"],
    [
      [
        "1,000 read calls in a row",
        `${figure(ours)} ms, against ${figure(theirs)} ms for run: ${(theirs / ours).toFixed(2)}x`,
      ],
      ["`(+ 1 2)`, one after another", `${figure(median(alone))} ms`],
      ["`(+ 1 2)`, 100 at once", `${figure(median(rates))} runs/s`],
    ],
  );
}

export const sections = { calls };
