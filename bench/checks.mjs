// Times right missions, to set this build against another: node bench/checks.mjs [dist/index.js]. See docs/checks.md.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";

const api = await import(process.argv[2] ? pathToFileURL(resolve(process.argv[2])).href : "../dist/index.js");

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
  ["1 read, no write", `(return (sum-by :cents ${PAID(20)}))`, 400],
  ["1 read, 1 write", refunding(PAID(2)), 300],
  ["1 read, 100 writes", refunding(PAID(200)), 20],
  ["20,000 rows, 1 write", refunding(`[(max-by :cents ${PAID(20_000)})]`), 20],
];

const tools = {
  orders: api.tool({ signature: `(count :int) -> [${ORDER}]`, effect: "read", run: ({ count }) => orders(count) }),
  refund: api.tool({ signature: "(order :string, cents :int) -> :bool", run: () => true }),
};
const clerk = api.agent({ signature: "() -> :int", prompt: "Settle them.", tools: ["*"], turns: 1 });

for (const [name, program, runs] of MISSIONS) {
  const store = mkdtempSync(join(tmpdir(), "onceover-bench-"));
  const rt = await api.createRuntime({ store, tools, models: { main: () => `\`\`\`clojure\n${program}\n\`\`\`` } });
  const times = [];
  for (let run = 0; run < runs; run++) {
    const began = performance.now();
    await rt.run(clerk, {});
    times.push(performance.now() - began);
  }
  await rt.close();
  rmSync(store, { recursive: true });
  console.log(`${name}: ${times.sort((a, b) => a - b)[runs >> 1].toFixed(2)} ms at the median of ${runs}`);
}
