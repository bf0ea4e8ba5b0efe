// Runs each job through rt.eval at a tenth of its size and at its full size. Linear work costs about ten times as much.
// Usage: scaling.mjs [part of a job's name]
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createRuntime, tool } from "../dist/index.js";
import { orders, workloads } from "./workloads.mjs";

const megabyte = workloads["words-1mb"].data().text;
const counting = (lisp) => ({ size: 100_000, lisp, data: (n) => ({ n }) });
const draining = (start, next) =>
  counting(`(loop [xs ${start} total 0] (if (empty? xs) total (recur ${next} (+ total (count xs)))))`);

const jobs = {
  records: { size: 1_000_000, lisp: workloads["orders-1k"].lisp, data: (n) => ({ orders: orders(n) }) },
  "sort-by": {
    size: 1_000_000,
    lisp: "(:id (first (sort-by :amount > data/orders)))",
    data: (n) => ({ orders: orders(n) }),
  },
  "text bytes": {
    size: 10_000_000,
    lisp: workloads["words-1mb"].lisp,
    data: (n) => ({ text: megabyte.repeat(n / 1e6) }),
  },
  "tool calls": { ...counting("(reduce (fn [total i] (+ total (tool/echo {:n i}))) 0 (range data/n))"), size: 10_000 },
  assoc: counting("(count (reduce #(assoc %1 %2 %2) {} (range data/n)))"),
  "assoc, keyword keys": counting('(count (reduce #(assoc %1 (keyword (str "k" %2)) %2) {} (range data/n)))'),
  "assoc, vector": counting("(peek (reduce #(assoc %1 %2 0) (vec (range data/n)) (range data/n)))"),
  conj: counting("(count (reduce conj [] (range data/n)))"),
  "conj, set": counting("(count (reduce conj #{} (range data/n)))"),
  "conj, sorted set": counting("(count (reduce conj (sorted-set) (range data/n)))"),
  into: counting("(count (reduce #(into %1 [%2 %2]) [] (range data/n)))"),
  merge: counting("(count (reduce #(merge %1 {%2 1}) {} (range data/n)))"),
  union: counting("(count (reduce #(set/union #{%2} %1) #{} (range data/n)))"),
  concat: counting("(count (reduce #(concat %1 [%2]) [] (range data/n)))"),
  "concat as a queue": counting(
    "(loop [q (range data/n) i 0] (if (< i data/n) (recur (concat (rest q) [(first q)]) (inc i)) (first q)))",
  ),
  rest: draining("(map inc (range data/n))", "(rest xs)"),
  pop: draining("(vec (range data/n))", "(pop xs)"),
  subvec: draining("(vec (range data/n))", "(subvec xs 1)"),
  "drop-while": draining("(range data/n)", "(let [x (first xs)] (drop-while #(= x %) xs))"),
  queue: draining("(into clojure.lang.PersistentQueue/EMPTY (range data/n))", "(pop xs)"),
  "dissoc, JSON object": {
    ...draining("data/object", "(dissoc xs (key (first xs)))"),
    data: (n) => ({ object: Object.fromEntries(Array.from({ length: n }, (_, index) => [`k${index}`, index])) }),
  },
};

const store = mkdtempSync(join(tmpdir(), "onceover-scaling-"));
const echo = tool({ signature: "(n :int) -> :int", effect: "read", run: ({ n }) => n });
const runtime = await createRuntime({
  store,
  tools: { echo },
  limits: { cpuMs: 60_000, memoryMb: 1024, valueBytes: 2 ** 28 },
});

async function bestOfThree({ lisp, data }, size) {
  const options = { data: data(size) };
  let best = Infinity;
  for (let run = 0; run < 3; run++) {
    const started = performance.now();
    const outcome = await runtime.eval(lisp, options);
    if (outcome.status !== "returned") throw new Error(`${lisp}\n${JSON.stringify(outcome.error)}`);
    best = Math.min(best, performance.now() - started);
  }
  return best;
}

try {
  console.log("| Job | Size | A tenth, ms | All, ms | Ratio |\n|---|--:|--:|--:|--:|");
  for (const [name, job] of Object.entries(jobs).filter(([name]) => name.includes(process.argv[2] ?? ""))) {
    const [tenth, all] = [await bestOfThree(job, job.size / 10), await bestOfThree(job, job.size)];
    console.log(
      `| ${name} | ${job.size.toLocaleString("en")} | ${tenth.toFixed(1)} | ${all.toFixed(1)} | ${(all / tenth).toFixed(1)} |`,
    );
  }
} finally {
  await runtime.close();
  rmSync(store, { recursive: true, force: true });
}
