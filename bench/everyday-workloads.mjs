import { orders } from "./workloads.mjs";

// Small jobs in the idioms that models reach for, each over 30,000 orders, for finding slow library functions.

const job = (lisp, js) => ({ data: () => ({ orders: orders(30_000) }), lisp, js: `const { orders } = data; ${js}` });

export const everydayWorkloads = {
  "pair keys": job(
    "(count (group-by (juxt :region :status) data/orders))",
    `const by = new Map();
for (const o of orders) { const key = o.region + "|" + o.status; by.get(key)?.push(o) ?? by.set(key, [o]); }
return by.size;`,
  ),
  "select-keys": job(
    "(count (mapv #(select-keys % [:id :amount]) data/orders))",
    "return orders.map(({ id, amount }) => ({ id, amount })).length;",
  ),
  str: job(
    '(count (str/join "\\n" (map #(str (:id %) "," (:region %) "," (:amount %)) data/orders)))',
    'return orders.map((o) => o.id + "," + o.region + "," + o.amount).join("\\n").length;',
  ),
  floats: job(
    "(reduce + (map #(Math/round (* 1.08 (/ (:amount %) 100.0))) data/orders))",
    "return orders.reduce((sum, o) => sum + Math.round(1.08 * (o.amount / 100)), 0);",
  ),
  "merge-with": job(
    "(apply merge-with + (map (fn [o] {(:region o) (:amount o)}) data/orders))",
    "const sums = {}; for (const o of orders) sums[o.region] = (sums[o.region] ?? 0) + o.amount; return sums;",
  ),
  "running totals": job(
    "(count (reduce (fn [m o] (update m (:customer_id o) (fnil + 0) (:amount o))) {} data/orders))",
    "const m = new Map(); for (const o of orders) m.set(o.customer_id, (m.get(o.customer_id) ?? 0) + o.amount); return m.size;",
  ),
  windows: job(
    "(apply max (map #(apply + %) (partition 7 1 (map :amount data/orders))))",
    `const xs = orders.map((o) => o.amount);
return Math.max(...xs.slice(6).map((_, i) => xs.slice(i, i + 7).reduce((a, b) => a + b)));`,
  ),
  "keyword tests": job(
    '(count (for [o data/orders :when (and (#{"paid" "pending"} (:status o)) (pos? (mod (:id o) 3)))] (:id o)))',
    'const open = new Set(["paid", "pending"]); return orders.filter((o) => open.has(o.status) && o.id % 3 > 0).map((o) => o.id).length;',
  ),
  distinct: job(
    "(count (distinct (map :customer_id data/orders)))",
    "return new Set(orders.map((o) => o.customer_id)).size;",
  ),
  transducers: job(
    '(count (into [] (comp (filter #(= "paid" (:status %))) (map :amount)) data/orders))',
    'return orders.filter((o) => o.status === "paid").map((o) => o.amount).length;',
  ),
  replace: job(
    '(count (filter #(str/includes? % "_") (map #(str/replace (str/upper-case (:region %)) #"[AEIOU]" "_") data/orders)))',
    'return orders.map((o) => o.region.toUpperCase().replace(/[AEIOU]/g, "_")).filter((s) => s.includes("_")).length;',
  ),
  "loop and destructure": job(
    "(loop [[o & more] data/orders best 0] (if o (recur more (max best (:amount o))) best))",
    "let best = 0; for (const o of orders) best = Math.max(best, o.amount); return best;",
  ),
};
