// Measures whether the budget card earns its place in a prompt: pass rate and cost, with it and without.
// The tasks are generated, so their answers are known. Half of them cannot be done in full within their budget.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { agent, budgetCard, createRuntime, estimatePrelude, tool } from "onceover";

const USAGE = "npm run experiment:budget -- --model provider:id --price INPUT,OUTPUT [--tasks 20] [--base-url URL]";
const ORDERS = 400;
const TOOL_CALLS = { tight: 150, ample: 1000 };
const TOLERANCE = { tight: 0.15, ample: 0 };

const text = { type: "string" };
const { values } = parseArgs({
  options: { model: text, price: text, "base-url": text, tasks: { ...text, default: "20" } },
});
const [input, output] = (values.price ?? "").split(",").map(Number);
const tasks = Number(values.tasks);
if (!values.model || output === undefined || !(tasks >= 1)) {
  console.error(`Usage: ${USAGE}`);
  process.exit(2);
}

const centsOf = (id) => 1000 + ((id * 7919) % 4001);
const order = tool({
  description: "Look up one order",
  signature: "(id :int) -> {cents :int}",
  effect: "read",
  run: ({ id }) => ({ cents: centsOf(id) }),
});
const TASK = "What do these orders come to, in cents? An exact total is best, but a close estimate beats no answer.";

/** Wilson's 95% interval, which stays honest for few trials and for rates near 0 or 1. */
function interval(passed, trials) {
  const z = 1.96;
  const spread = z * Math.sqrt((passed * (trials - passed)) / trials + z ** 2 / 4);
  return [-spread, spread].map((side) => Number(((passed + z ** 2 / 2 + side) / (trials + z ** 2)).toFixed(2)));
}

async function measure(rt, subject, budget) {
  let [passed, cost] = [0, 0];
  for (let task = 0; task < tasks; task++) {
    const ids = Array.from({ length: ORDERS }, (_, n) => task * ORDERS + n);
    const outcome = await rt.runOutcome(subject, { ids }, { limits: { toolCalls: TOOL_CALLS[budget] } });
    // A provider's failure says nothing about the card, so it must not be counted as a miss.
    if (!["returned", "subject-failure"].includes(outcome.status)) throw new Error(outcome.error.message);
    const truth = ids.reduce((sum, id) => sum + centsOf(id), 0);
    if (Math.abs(outcome.value - truth) <= TOLERANCE[budget] * truth) passed++;
    cost += outcome.usage.cost;
  }
  return { tasks, passRate: passed / tasks, interval: interval(passed, tasks), cost, passesPerCost: passed / cost };
}

for (const card of [false, true]) {
  const store = mkdtempSync(join(tmpdir(), "onceover-experiment-"));
  const main = { model: values.model, baseURL: values["base-url"], price: { input, output } };
  const rt = await createRuntime({
    tools: { order },
    models: { main },
    preludes: card ? [estimatePrelude] : [],
    store,
  });
  const prompt = card ? `${TASK}\n\n${budgetCard}` : TASK;
  const subject = agent({ signature: "(ids [:int]) -> :float", prompt, tools: ["order"] });
  try {
    for (const budget of Object.keys(TOOL_CALLS))
      console.log(JSON.stringify({ card, budget, ...(await measure(rt, subject, budget)) }));
  } finally {
    await rt.close();
    rmSync(store, { recursive: true });
  }
}
