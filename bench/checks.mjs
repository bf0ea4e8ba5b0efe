// Times right missions in this build and in another: node bench/checks.mjs OTHER/dist/index.js. See docs/checks.md.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";

const builds = [await import("../dist/index.js"), await import(pathToFileURL(resolve(process.argv[2])).href)];

const ORDER = "{id :string, cents :int, status :enum[paid open], coupon :string?}";
const orders = (count) =>
  Array.from({ length: count }, (_, index) => ({
    id: `A-${index}`,
    cents: index,
    status: index % 2 ? "paid" : "open",
  }));
const PAID = (count) => `(filter #(and (= "paid" (:status %)) (not (:coupon %))) (tool/orders {:count ${count}}))`;
const refunding = (items) => `(doseq [o ${items}] (tool/refund {:order (:id o) :cents (:cents o)})) (return 1)`;

const MISSIONS = [
  ["1 read, no write", `(return (sum-by :cents ${PAID(20)}))`, 150],
  ["1 read, 1 write", refunding(PAID(2)), 150],
  ["1 read, 100 writes", refunding(PAID(200)), 11],
  ["20,000 rows, 1 write", refunding(`[(max-by :cents ${PAID(20_000)})]`), 11],
];

async function open({ tool, agent, createRuntime }, program) {
  const tools = {
    orders: tool({ signature: `(count :int) -> [${ORDER}]`, effect: "read", run: ({ count }) => orders(count) }),
    refund: tool({ signature: "(order :string, cents :int) -> :bool", run: () => true }),
  };
  const clerk = agent({ signature: "() -> :int", prompt: "Settle them.", tools: ["*"], turns: 1 });
  const store = mkdtempSync(join(tmpdir(), "onceover-bench-"));
  const rt = await createRuntime({ store, tools, models: { main: () => `\`\`\`clojure\n${program}\n\`\`\`` } });
  return { rt, clerk, store, times: [] };
}

for (const [name, program, runs] of MISSIONS) {
  const sides = await Promise.all(builds.map((build) => open(build, program)));
  // The builds take turns, so that both meet the same load.
  for (let run = 0; run < runs; run++) {
    for (const { rt, clerk, times } of sides) {
      const began = performance.now();
      await rt.run(clerk, {});
      times.push(performance.now() - began);
    }
  }
  for (const { rt, store } of sides) {
    await rt.close();
    rmSync(store, { recursive: true });
  }
  const [ours, theirs] = sides.map(({ times }) => times.sort((a, b) => a - b)[runs >> 1].toFixed(1));
  console.log(`${name}: ${ours} ms here and ${theirs} ms there, at the median of ${runs}`);
}
