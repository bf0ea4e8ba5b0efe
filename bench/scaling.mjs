// Runs each job through rt.eval at a tenth of its size and at its full size. Linear work costs about ten times as much.
// Usage: scaling.mjs [a regex for the jobs' names]
import { readFileSync } from "node:fs";
import { createRuntime, tool } from "../dist/index.js";
import { figure, scratchFolder, timed } from "./measure.mjs";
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

process.setMaxListeners(0);
const echo = tool({ signature: "(n :int) -> :int", effect: "read", run: ({ n }) => n });

/** The most memory that any sandbox of this process has held, in MB, as Linux reports it. */
function peakMb() {
  const children = readFileSync(`/proc/self/task/${process.pid}/children`, "utf8").split(" ").filter(Boolean);
  const peaks = children.map((pid) => /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1] ?? 0);
  return Math.max(...peaks) / 1024;
}

/** The best time of three, and the memory that the first run added, in a runtime of its own with the default limits. */
async function measure({ lisp, data }, size) {
  const runtime = await createRuntime({ store: scratchFolder(), tools: { echo } });
  try {
    await runtime.eval("1");
    const [options, idle] = [{ data: data(size) }, peakMb()];
    const result = { ms: Infinity, mb: undefined };
    for (let run = 0; run < 3; run++) {
      const { ms, value: outcome } = await timed(() => runtime.eval(lisp, options));
      if (outcome.status !== "returned") return { failure: outcome.error.message };
      result.ms = Math.min(result.ms, ms);
      result.mb ??= peakMb() - idle;
    }
    return result;
  } finally {
    await runtime.close();
  }
}

console.log("| Job | Size | A tenth, ms | All, ms | Ratio | A tenth, MB | All, MB |\n|---|--:|--:|--:|--:|--:|--:|");
for (const [name, job] of Object.entries(jobs).filter(([name]) => new RegExp(process.argv[2] ?? "").test(name))) {
  const [tenth, all] = [await measure(job, job.size / 10), await measure(job, job.size)];
  const failure = tenth.failure ?? all.failure;
  if (failure) process.exitCode = 1;
  const cells = failure ? [failure] : [tenth.ms, all.ms, all.ms / tenth.ms, tenth.mb, all.mb].map(figure);
  console.log(`| ${name} | ${job.size.toLocaleString("en")} | ${cells.join(" | ")} |`);
}
