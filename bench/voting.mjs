import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { agent, createRuntime, tool } from "../dist/index.js";

// A simulation: the models are functions with set delays and seeded mistakes. The runtime, its sandboxes and its
// store are real. Usage: npm run bench:voting -- [--trials 1000] [--store redis://…]

const { values: flags } = parseArgs({
  options: { trials: { type: "string", default: "1000" }, store: { type: "string" } },
});
const TRIALS = Number(flags.trials);
const RIGHT = { cents: 100, share: 0.7 };
const DELAYS_MS = [200, 400, 600, 800, 1000];
const LATENCY_RUNS = 9;
const AT_ONCE = 32;

/** The Lehmer generator that C++ calls minstd_rand. */
function seeded(seed) {
  let state = seed;
  return () => {
    state = (state * 48271) % 2147483647;
    return state / 2147483647;
  };
}

const reply = (cents) => `\`\`\`clojure\n(tool/pay {:cents ${cents}})\n(return true)\n\`\`\``;
const seats = (kind, count) => Array.from({ length: count }, (_, seat) => `${kind}${seat}`);

// Each trial's answers are drawn beforehand and put in its prompt, so timing cannot change who says what.
const answering =
  (seat) =>
  ({ messages }) =>
    reply(/Answers: ([\d ]+)/.exec(messages[0].content)[1].split(" ")[seat]);
const delayed =
  (ms) =>
  ({ signal }) =>
    sleep(ms, reply(RIGHT.cents), { signal });

const paid = [];
const folder = mkdtempSync(join(tmpdir(), "onceover-voting-"));
const rt = await createRuntime({
  store: flags.store ?? folder,
  tools: { pay: tool({ signature: "(cents :int) -> :int", run: ({ cents }) => paid.push(cents) }) },
  agents: {
    clerk: agent({ signature: "(answers :string) -> :bool", prompt: "Answers: {{answers}}.", tools: ["pay"] }),
  },
  models: Object.fromEntries([
    ...seats("seat", 7).map((alias, seat) => [alias, answering(seat)]),
    ...seats("slow", DELAYS_MS.length).map((alias, seat) => [alias, delayed(DELAYS_MS[seat])]),
  ]),
});

async function medianMs(options) {
  const times = [];
  for (let run = 0; run < LATENCY_RUNS; run++) {
    const began = performance.now();
    await rt.run("clerk", { answers: "" }, options);
    times.push(performance.now() - began);
  }
  return Math.round(times.sort((a, b) => a - b)[LATENCY_RUNS >> 1]);
}

/** A wrong answer is one of `mistakes` wrong amounts, each as likely as the others. */
async function simulate(n, mistakes) {
  const random = seeded(20_240_229);
  const draw = () => (random() < RIGHT.share ? RIGHT.cents : RIGHT.cents + 1 + Math.floor(random() * mistakes));
  const trials = Array.from({ length: TRIALS }, () => Array.from({ length: 7 }, draw).join(" ")).values();
  const options = n === 1 ? { model: "seat0" } : { candidates: { models: seats("seat", n), start: "quorum" } };
  let [escalated, calls] = [0, 0];
  paid.length = 0;
  const work = async () => {
    for (const answers of trials) {
      const outcome = await rt.runOutcome("clerk", { answers }, options);
      calls += outcome.usage.modelCalls;
      if (outcome.status === "diverged") escalated++;
      else if (outcome.status !== "returned") throw new Error(`A trial ended as ${JSON.stringify(outcome)}`);
    }
  };
  await Promise.all(Array.from({ length: AT_ONCE }, work));
  if (paid.length + escalated !== TRIALS) throw new Error(`${paid.length} writes for ${TRIALS - escalated} decisions.`);
  const wrong = paid.filter((cents) => cents !== RIGHT.cents).length;
  return {
    mistakes,
    n,
    "right writes": paid.length - wrong,
    "wrong writes": wrong,
    escalations: escalated,
    calls: calls / TRIALS,
  };
}

try {
  console.log(`Simulated latencies of ${DELAYS_MS.join(", ")} ms; the median of ${LATENCY_RUNS} missions, in ms:`);
  console.table({
    "the third fastest, alone": await medianMs({ model: "slow2" }),
    "all five, majority": await medianMs({ candidates: { models: seats("slow", 5) } }),
    "a quorum of the five, slowest first": await medianMs({
      candidates: { models: seats("slow", 5).reverse(), start: "quorum" },
    }),
    "all five, unanimous": await medianMs({ candidates: { models: seats("slow", 5), quorum: "unanimous" } }),
  });
  console.log(`A simulated model that is right ${RIGHT.share * 100}% of the time; ${TRIALS} missions a row:`);
  const rows = [];
  for (const mistakes of [3, 1]) for (const n of [1, 3, 5, 7]) rows.push(await simulate(n, mistakes));
  console.table(rows);
} finally {
  await rt.close();
  rmSync(folder, { recursive: true, force: true });
}
