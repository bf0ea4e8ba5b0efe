import { accessLog, accounts, purchases, staff, stockSheet, transfers } from "./records.mjs";

// Reports and clean-ups, written as a model writes them.

export const reportWorkloads = {
  "mrr-by-plan-5k": {
    data: () => ({ accounts: accounts(5000) }),
    lisp: `(->> data/accounts (filter :active) (group-by (juxt :country :plan))
  (map (fn [[[country plan] as]] {:country country :plan plan :count (count as) :seats (reduce + (map :seats as))}))
  (sort-by (juxt :country :plan)))`,
    js: `const by = new Map();
for (const { active, country, plan, seats } of data.accounts) {
  if (!active) continue;
  const key = country + "|" + plan;
  if (!by.has(key)) by.set(key, { country, plan, count: 0, seats: 0 });
  by.get(key).count++;
  by.get(key).seats += seats;
}
return [...by].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, row]) => row);`,
  },
  "balances-10k": {
    data: () => ({ transfers: transfers(10000) }),
    lisp: `(reduce (fn [acc {:keys [from to cents currency]}]
  (-> acc (update-in [from currency] (fnil - 0) cents) (update-in [to currency] (fnil + 0) cents))) {} data/transfers)`,
    js: `const acc = {};
for (const { from, to, cents, currency } of data.transfers) {
  (acc[from] ??= {})[currency] = (acc[from][currency] ?? 0) - cents;
  (acc[to] ??= {})[currency] = (acc[to][currency] ?? 0) + cents;
}
return acc;`,
  },
  "sku-totals-5k": {
    data: () => ({ purchases: purchases(5000) }),
    lisp: `(->> (for [p data/purchases :when (not= "cancelled" (:status p)) {:keys [sku qty cents]} (:items p)]
       {sku {:units qty :revenue (* qty cents)}})
  (apply merge-with (partial merge-with +)))`,
    js: `const totals = {};
for (const p of data.purchases) if (p.status !== "cancelled") for (const { sku, qty, cents } of p.items) {
  const total = (totals[sku] ??= { units: 0, revenue: 0 });
  total.units += qty;
  total.revenue += qty * cents;
}
return totals;`,
  },
  "priced-3k": {
    data: () => ({ purchases: purchases(3000) }),
    lisp: `(defn price [{:keys [items coupon] :as order}]
  (let [lines (mapv #(assoc % :total (* (:qty %) (:cents %))) items)
        subtotal (reduce + (map :total lines))
        discount (quot (* subtotal (:percent coupon 0)) 100)]
    (merge order {:items lines :subtotal subtotal :due (- subtotal discount)})))
(mapv price data/purchases)`,
    js: `return data.purchases.map((order) => {
  const items = order.items.map((item) => ({ ...item, total: item.qty * item.cents }));
  const subtotal = items.reduce((sum, item) => sum + item.total, 0);
  return { ...order, items, subtotal, due: subtotal - Math.trunc((subtotal * (order.coupon?.percent ?? 0)) / 100) };
});`,
  },
  "access-log-10k": {
    data: () => ({ log: accessLog(10000) }),
    lisp: String.raw`(let [rows (for [line (str/split-lines data/log)
                 :let [[_ method path status ms] (re-find #"\"(\w+) (\S+)\" (\d+) (\d+)" line)]]
             {:route (str method " " (str/replace path #"/\d+" "/:id")) :status (parse-long status) :ms (parse-long ms)})]
  (into {} (for [[route rs] (group-by :route rows)]
    [route {:hits (count rs) :errors (count (filter #(>= (:status %) 500) rs)) :slowest (apply max (map :ms rs))}])))`,
    js: String.raw`const routes = {};
for (const line of data.log.split("\n")) {
  const [, method, path, status, ms] = /"(\w+) (\S+)" (\d+) (\d+)/.exec(line);
  const route = (routes[method + " " + path.replace(/\/\d+/g, "/:id")] ??= { hits: 0, errors: 0, slowest: 0 });
  route.hits++;
  if (Number(status) >= 500) route.errors++;
  route.slowest = Math.max(route.slowest, Number(ms));
}
return routes;`,
  },
  "csv-10k": {
    data: () => ({ sheet: stockSheet(10000) }),
    lisp: `(let [[header & lines] (str/split-lines data/sheet)
      ks (map keyword (str/split header #","))]
  (->> lines (map #(zipmap ks (str/split % #",")))
    (map #(-> % (update :on_hand parse-long) (update :reorder_at parse-long)))
    (filter #(< (:on_hand %) (:reorder_at %)))
    (mapv #(select-keys % [:sku :warehouse :on_hand]))))`,
    js: `const [header, ...lines] = data.sheet.split("\\n");
const keys = header.split(",");
return lines.map((line) => Object.fromEntries(line.split(",").map((cell, at) => [keys[at], cell])))
  .map((row) => ({ ...row, on_hand: Number(row.on_hand), reorder_at: Number(row.reorder_at) }))
  .filter((row) => row.on_hand < row.reorder_at).map(({ sku, warehouse, on_hand }) => ({ sku, warehouse, on_hand }));`,
  },
  "duplicates-5k": {
    data: () => ({ accounts: accounts(5000) }),
    lisp: `(->> data/accounts (group-by #(-> % :email str/trim str/lower-case)) vals (filter #(> (count %) 1))
  (mapv (fn [as] (let [[keep & others] (sort-by :created_at as)] {:keep (:id keep) :merge (mapv :id others)}))))`,
    js: `const by = new Map();
for (const a of data.accounts) { const key = a.email.trim().toLowerCase(); by.get(key)?.push(a) ?? by.set(key, [a]); }
return [...by.values()].filter((as) => as.length > 1).map((as) => {
  const [keep, ...others] = as.sort((a, b) => (a.created_at < b.created_at ? -1 : a.created_at > b.created_at ? 1 : 0));
  return { keep: keep.id, merge: others.map((a) => a.id) };
});`,
  },
  "ageing-5k": {
    data: () => ({ purchases: purchases(5000) }),
    lisp: `(let [today (java.time.LocalDate/parse "2025-01-15")
      bucket (fn [days] (cond (< days 30) "current" (< days 90) "30-89" (< days 180) "90-179" :else "180+"))]
  (reduce (fn [acc p]
    (let [days (.between java.time.temporal.ChronoUnit/DAYS (java.time.LocalDate/parse (:placed p)) today)
          cents (transduce (map #(* (:qty %) (:cents %))) + (:items p))]
      (update acc (bucket days) #(-> % (update :count (fnil inc 0)) (update :cents (fnil + 0) cents))))) {} data/purchases))`,
    js: `const today = Date.parse("2025-01-15"), acc = {};
for (const p of data.purchases) {
  const days = (today - Date.parse(p.placed)) / 864e5;
  const bucket = (acc[days < 30 ? "current" : days < 90 ? "30-89" : days < 180 ? "90-179" : "180+"] ??= { count: 0, cents: 0 });
  bucket.count++;
  bucket.cents += p.items.reduce((sum, item) => sum + item.qty * item.cents, 0);
}
return acc;`,
  },
  "org-chart-1k": {
    data: () => ({ staff: staff(1000) }),
    lisp: `(def reports (group-by :manager_id data/staff))
(defn tree [{:keys [id name salary]}]
  (let [team (mapv tree (get reports id []))]
    {:name name :team team :payroll (apply + salary (map :payroll team))}))
(tree (first data/staff))`,
    js: `const reports = new Map();
for (const e of data.staff) reports.get(e.manager_id)?.push(e) ?? reports.set(e.manager_id, [e]);
const tree = ({ id, name, salary }) => {
  const team = (reports.get(id) ?? []).map(tree);
  return { name, team, payroll: team.reduce((sum, t) => sum + t.payroll, salary) };
};
return tree(data.staff[0]);`,
  },
  "letters-500": {
    data: () => ({ accounts: accounts(500) }),
    lisp: `(vec (for [{:keys [name email plan seats mrr features] {:keys [city]} :address} data/accounts :when (not= plan "free")]
  {:to (str/lower-case email)
   :body (str "Dear " (first (str/split name #" ")) ",\\n" (format "Your %s plan has %d seats at $%.2f." plan seats mrr)
              (when (seq features) (str " It includes " (str/join ", " (sort features)) ".")) " Greetings to " city)}))`,
    js: `return data.accounts.filter((a) => a.plan !== "free").map(({ name, email, plan, seats, mrr, features, address }) => ({
  to: email.toLowerCase(),
  body: "Dear " + name.split(" ")[0] + ",\\nYour " + plan + " plan has " + seats + " seats at $" + mrr.toFixed(2) + "."
    + (features.length ? " It includes " + [...features].sort().join(", ") + "." : "") + " Greetings to " + address.city,
}));`,
  },
  "webhooks-3k": {
    data: () => ({ events: purchases(3000).map((order, id) => ({ id, body: JSON.stringify(order) })) }),
    lisp: `(->> data/events (map #(json/parse-string (:body %) true)) (remove #(= "cancelled" (:status %)))
  (mapv #(json/generate-string {:order (:id %) :skus (map :sku (:items %)) :coupon (get-in % [:coupon :code])})))`,
    js: `return data.events.map((e) => JSON.parse(e.body)).filter((o) => o.status !== "cancelled")
  .map((o) => JSON.stringify({ order: o.id, skus: o.items.map((item) => item.sku), coupon: o.coupon?.code ?? null }));`,
  },
  "bought-together-3k": {
    data: () => ({ purchases: purchases(3000) }),
    lisp: `(let [counts (atom {})]
  (doseq [p data/purchases :let [skus (sort (distinct (map :sku (:items p))))] a skus b skus :when (neg? (compare a b))]
    (swap! counts update [a b] (fnil inc 0)))
  (->> @counts (sort-by (fn [[[a b] n]] [(- n) a b])) (take 10) (mapv (fn [[[a b] n]] {:a a :b b :n n}))))`,
    js: `const counts = new Map();
for (const p of data.purchases) {
  const skus = [...new Set(p.items.map((item) => item.sku))].sort();
  for (const a of skus) for (const b of skus) if (a < b) {
    const pair = counts.get(a + " " + b) ?? { a, b, n: 0 };
    pair.n++;
    counts.set(a + " " + b, pair);
  }
}
const order = (x, y) => (x < y ? -1 : x > y ? 1 : 0);
return [...counts.values()].sort((x, y) => y.n - x.n || order(x.a, y.a) || order(x.b, y.b)).slice(0, 10);`,
  },
};
