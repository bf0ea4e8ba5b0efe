import { accessLog, accounts, purchases, staff, stockSheet, transfers } from "./records.mjs";

// Never profile these or tune to them: they show how the tuning carries over to programs that it did not see.

export const unseenWorkloads = {
  "cohorts-6k": {
    data: () => ({ accounts: accounts(6000) }),
    lisp: `(->> data/accounts (group-by #(subs (:created_at %) 0 7))
  (map (fn [[month as]] (let [kept (filter :renewed_on as)]
    {:month month :signups (count as) :renewed (count kept) :plans (frequencies (map :plan kept))})))
  (sort-by :month))`,
    js: `const by = {};
for (const a of data.accounts) {
  const month = a.created_at.slice(0, 7), row = (by[month] ??= { month, signups: 0, renewed: 0, plans: {} });
  row.signups++;
  if (a.renewed_on) { row.renewed++; row.plans[a.plan] = (row.plans[a.plan] ?? 0) + 1; }
}
return Object.keys(by).sort().map((month) => by[month]);`,
  },
  "line-items-4k": {
    data: () => ({ purchases: purchases(4000) }),
    lisp: `(into [] (comp (remove #(= "cancelled" (:status %)))
               (mapcat (fn [p] (map-indexed (fn [n item] (merge item {:order (:id p) :line (inc n)})) (:items p)))))
  data/purchases)`,
    js: `return data.purchases.filter((p) => p.status !== "cancelled")
  .flatMap((p) => p.items.map((item, n) => ({ ...item, order: p.id, line: n + 1 })));`,
  },
  "netting-8k": {
    data: () => ({ transfers: transfers(8000) }),
    lisp: `(let [owed (reduce (fn [m {:keys [from to cents]}]
                     (if (neg? (compare from to)) (update m [from to] (fnil + 0) cents) (update m [to from] (fnil - 0) cents)))
                   {} (filter #(= "USD" (:currency %)) data/transfers))]
  (vec (for [[[a b] cents] owed :when (> (abs cents) 200000)] {:between [a b] :cents cents})))`,
    js: `const owed = new Map();
for (const { from, to, cents, currency } of data.transfers) {
  if (currency !== "USD") continue;
  const between = from < to ? [from, to] : [to, from], row = owed.get(between.join()) ?? { between, cents: 0 };
  row.cents += from < to ? cents : -cents;
  owed.set(between.join(), row);
}
return [...owed.values()].filter(({ cents }) => Math.abs(cents) > 200000);`,
  },
  "memos-8k": {
    data: () => ({ transfers: transfers(8000), open: Array.from({ length: 500 }, (_, index) => index * 7) }),
    lisp: String.raw`(let [open (set data/open)]
  (->> data/transfers
    (keep (fn [t] (when-let [n (some-> (re-find #"#(\d+)" (:memo t)) second parse-long)]
                    (when (open n) {:invoice n :payment (:id t)}))))
    (sort-by :invoice) vec))`,
    js: String.raw`const open = new Set(data.open);
return data.transfers.map((t) => ({ invoice: Number(/#(\d+)/.exec(t.memo)?.[1]), payment: t.id }))
  .filter(({ invoice }) => open.has(invoice)).sort((a, b) => a.invoice - b.invoice);`,
  },
  "chains-2k": {
    data: () => ({ staff: staff(2000) }),
    lisp: `(let [by-id (into {} (for [p data/staff] [(:id p) p]))
      chain (fn [p] (take-while some? (rest (iterate #(by-id (:manager_id %)) p))))]
  (frequencies (map #(count (chain %)) data/staff)))`,
    js: `const byId = new Map(data.staff.map((p) => [p.id, p])), depths = {};
for (const person of data.staff) {
  let depth = 0;
  for (let p = byId.get(person.manager_id); p; p = byId.get(p.manager_id)) depth++;
  depths[depth] = (depths[depth] ?? 0) + 1;
}
return depths;`,
  },
  "reviews-800": {
    data: () => ({ staff: staff(800) }),
    lisp: `(vec (for [{:keys [name hired salary]} data/staff
           :let [due (.plusDays (java.time.LocalDate/parse hired) 180)]
           :when (<= (.getValue (.getDayOfWeek due)) 5)]
  (format "%-20s %s %,d" name (str due) (long (* salary 1.03)))))`,
    js: String.raw`return data.staff.flatMap(({ name, hired, salary }) => {
  const due = new Date(Date.parse(hired) + 180 * 864e5), pay = String(Math.trunc(salary * 1.03)).replace(/\B(?=(\d{3})+$)/g, ",");
  return due.getUTCDay() % 6 ? [name.padEnd(20) + " " + due.toISOString().slice(0, 10) + " " + pay] : [];
});`,
  },
  "ndjson-3k": {
    data: () => ({ purchases: purchases(3000) }),
    lisp: `(->> data/purchases (filter :coupon)
  (map #(json/generate-string (-> % (select-keys [:id :customer :items]) (assoc :code (get-in % [:coupon :code])))))
  (str/join "\\n"))`,
    js: `return data.purchases.filter((p) => p.coupon)
  .map(({ id, customer, items, coupon }) => JSON.stringify({ id, customer, items, code: coupon.code })).join("\\n");`,
  },
  "slow-hours-8k": {
    data: () => ({ log: accessLog(8000) }),
    lisp: `(->> (str/split-lines data/log) (map #(str/split % #" "))
  (group-by #(subs (nth % 1) 12 14))
  (map (fn [[hour rows]] (let [ms (vec (sort (map #(parse-long (last %)) rows)))] [hour (nth ms (quot (* 95 (count ms)) 100))])))
  (into {}))`,
    js: `const by = {};
for (const line of data.log.split("\\n")) { const cells = line.split(" "); (by[cells[1].slice(12, 14)] ??= []).push(Number(cells.at(-1))); }
return Object.fromEntries(Object.entries(by).map(([hour, ms]) => [hour, ms.sort((a, b) => a - b)[Math.trunc((95 * ms.length) / 100)]]));`,
  },
  "reorder-150": {
    data: () => ({ sheet: stockSheet(150), purchases: purchases(150) }),
    lisp: `(let [sold (reduce (fn [m {:keys [sku qty]}] (update m sku (fnil + 0) qty)) {} (mapcat :items data/purchases))]
  (vec (for [line (rest (str/split-lines data/sheet))
             :let [[sku warehouse on-hand floor] (str/split line #",") left (- (parse-long on-hand) (get sold sku 0))]
             :when (< left (parse-long floor))]
    {:sku sku :warehouse warehouse :order (- (* 2 (parse-long floor)) left)})))`,
    js: `const sold = {};
for (const p of data.purchases) for (const { sku, qty } of p.items) sold[sku] = (sold[sku] ?? 0) + qty;
return data.sheet.split("\\n").slice(1).flatMap((line) => {
  const [sku, warehouse, onHand, floor] = line.split(","), left = Number(onHand) - (sold[sku] ?? 0);
  return left < Number(floor) ? [{ sku, warehouse, order: 2 * Number(floor) - left }] : [];
});`,
  },
};
