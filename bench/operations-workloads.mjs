import { accessLog, accounts, purchases, staff, stockSheet, transfers } from "./records.mjs";

// Day-to-day operations: allocating, validating, comparing and exporting.

export const operationsWorkloads = {
  "top-customers-8k": {
    data: () => ({ purchases: purchases(8000) }),
    lisp: `(defn total [p] (reduce + (map (fn [{:keys [qty cents]}] (* qty cents)) (:items p))))
(->> data/purchases (filter #(contains? #{"paid" "shipped"} (:status %))) (group-by :customer)
  (map (fn [[customer ps]] {:customer customer :orders (count ps) :spent (reduce + (map total ps)) :last (last (sort (map :placed ps)))}))
  (sort-by (juxt (comp - :spent) :customer)) (take 25))`,
    js: `const by = new Map();
for (const p of data.purchases) {
  if (p.status !== "paid" && p.status !== "shipped") continue;
  const row = by.get(p.customer) ?? { customer: p.customer, orders: 0, spent: 0, last: "" };
  row.orders++;
  row.spent += p.items.reduce((sum, { qty, cents }) => sum + qty * cents, 0);
  if (p.placed > row.last) row.last = p.placed;
  by.set(p.customer, row);
}
return [...by.values()].sort((a, b) => b.spent - a.spent || (a.customer < b.customer ? -1 : 1)).slice(0, 25);`,
  },
  "clean-contacts-4k": {
    data: () => ({ accounts: accounts(4000) }),
    lisp: String.raw`(mapv (fn [a] (let [[given family] (str/split (:name a) #"\s+")]
  (-> a (dissoc :notes :name) (assoc :given given :family family)
    (update :phone #(str/replace % #"\D" "")) (update :email str/lower-case) (update-in [:address :city] str/upper-case))))
  data/accounts)`,
    js: String.raw`return data.accounts.map(({ notes, name, ...a }) => {
  const [given, family] = name.split(/\s+/);
  return { ...a, given, family, phone: a.phone.replace(/\D/g, ""), email: a.email.toLowerCase(),
    address: { ...a.address, city: a.address.city.toUpperCase() } };
});`,
  },
  "monthly-10k": {
    data: () => ({ transfers: transfers(10000), rates: { USD: 100, EUR: 108, GBP: 127 } }),
    lisp: `(let [by-month (reduce (fn [m t] (update m (subs (:at t) 0 7) (fnil + 0) (quot (* (:cents t) (get data/rates (:currency t))) 100)))
                       (sorted-map) data/transfers)]
  (mapv (fn [[month cents] running] {:month month :cents cents :running running}) by-month (reductions + (vals by-month))))`,
    js: `const byMonth = {};
for (const t of data.transfers) {
  const month = t.at.slice(0, 7);
  byMonth[month] = (byMonth[month] ?? 0) + Math.trunc((t.cents * data.rates[t.currency]) / 100);
}
let running = 0;
return Object.keys(byMonth).sort().map((month) => ({ month, cents: byMonth[month], running: (running += byMonth[month]) }));`,
  },
  "bursts-6k": {
    data: () => ({ transfers: transfers(6000) }),
    lisp: `(defn millis [t] (.toEpochMilli (java.time.Instant/parse (:at t))))
(vec (for [[account ts] (group-by :from data/transfers)
           [a b] (partition 2 1 (sort-by :ms (map #(assoc % :ms (millis %)) ts)))
           :when (< (- (:ms b) (:ms a)) (* 6 60 60 1000))]
  {:account account :ids [(:id a) (:id b)]}))`,
    js: `const by = new Map();
for (const t of data.transfers) by.get(t.from)?.push(t) ?? by.set(t.from, [t]);
return [...by].flatMap(([account, ts]) => {
  const sorted = ts.map((t) => ({ ...t, ms: Date.parse(t.at) })).sort((a, b) => a.ms - b.ms);
  return sorted.slice(1).flatMap((b, at) => (b.ms - sorted[at].ms < 216e5 ? [{ account, ids: [sorted[at].id, b.id] }] : []));
});`,
  },
  "pay-bands-300": {
    data: () => ({ staff: staff(300) }),
    lisp: `(defn median [xs] (nth (vec (sort xs)) (quot (count xs) 2)))
(update-vals (group-by :department data/staff)
  (fn [people] (let [pay (map :salary people)]
    {:low (apply min pay) :median (median pay) :high (apply max pay) :skills (sort (into #{} (mapcat :skills) people))})))`,
    js: `const by = {};
for (const person of data.staff) (by[person.department] ??= []).push(person);
return Object.fromEntries(Object.entries(by).map(([department, people]) => {
  const pay = people.map((p) => p.salary).sort((a, b) => a - b);
  return [department, { low: pay[0], median: pay[pay.length >> 1], high: pay.at(-1), skills: [...new Set(people.flatMap((p) => p.skills))].sort() }];
}));`,
  },
  "allocate-4k": {
    data: () => ({
      purchases: purchases(4000),
      stock: Object.fromEntries(Array.from({ length: 400 }, (_, sku) => [`SKU-${sku}`, 20 + (sku % 70)])),
    }),
    lisp: `(loop [[p & more] data/purchases stock data/stock filled [] short []]
  (cond (nil? p) {:filled (count filled) :short short :left (reduce + (vals stock))}
        (every? #(>= (get stock (:sku %) 0) (:qty %)) (:items p))
        (recur more (reduce (fn [s {:keys [sku qty]}] (update s sku - qty)) stock (:items p)) (conj filled (:id p)) short)
        :else (recur more stock filled (conj short (:id p)))))`,
    js: `const stock = { ...data.stock }, filled = [], short = [];
for (const p of data.purchases) {
  if (p.items.every((item) => (stock[item.sku] ?? 0) >= item.qty)) {
    for (const { sku, qty } of p.items) stock[sku] -= qty;
    filled.push(p.id);
  } else short.push(p.id);
}
return { filled: filled.length, short, left: Object.values(stock).reduce((a, b) => a + b) };`,
  },
  "validate-1k": {
    data: () => ({ accounts: accounts(1000) }),
    lisp: String.raw`(def rules [[:email #(re-matches #"[\w.]+@\w+\.\w+" %) "bad email"] [:seats #(<= 1 % 50) "too many seats"]
            [:renewed_on some? "never renewed"] [:features seq "no features"]])
(->> data/accounts
  (keep (fn [a] (when-let [problems (seq (for [[k ok? message] rules :when (not (ok? (get a k)))] message))]
                  {:id (:id a) :problems (vec problems)})))
  vec)`,
    js: String.raw`const rules = [["email", (v) => /^[\w.]+@\w+\.\w+$/.test(v), "bad email"], ["seats", (v) => v >= 1 && v <= 50, "too many seats"],
  ["renewed_on", (v) => v !== null, "never renewed"], ["features", (v) => v.length > 0, "no features"]];
return data.accounts.map((a) => ({ id: a.id, problems: rules.filter(([k, ok]) => !ok(a[k])).map((rule) => rule[2]) }))
  .filter((a) => a.problems.length > 0);`,
  },
  "api-page-2k": {
    data: () => ({ body: JSON.stringify({ data: accounts(2000), next: null }) }),
    lisp: `(let [rows (get (json/parse-string data/body) "data")]
  (->> rows (filter #(get % "active")) (map (fn [a] [(get-in a ["address" "city"]) (get a "seats")]))
    (reduce (fn [m [city seats]] (assoc m city (+ seats (get m city 0)))) {})))`,
    js: `const seats = {};
for (const a of JSON.parse(data.body).data) if (a.active) seats[a.address.city] = (seats[a.address.city] ?? 0) + a.seats;
return seats;`,
  },
  "export-5k": {
    data: () => ({ purchases: purchases(5000) }),
    lisp: `(str/join "\\n" (cons "order,date,sku,amount"
  (for [{:keys [id placed items]} (sort-by (juxt :placed :id) data/purchases) {:keys [sku qty cents]} items]
    (str/join "," [id placed sku (format "%.2f" (/ (* qty cents) 100.0))]))))`,
    js: `const sorted = [...data.purchases].sort((a, b) => (a.placed < b.placed ? -1 : a.placed > b.placed ? 1 : a.id - b.id));
return ["order,date,sku,amount", ...sorted.flatMap(({ id, placed, items }) =>
  items.map(({ sku, qty, cents }) => [id, placed, sku, ((qty * cents) / 100).toFixed(2)].join(",")))].join("\\n");`,
  },
  "changes-3k": {
    data: () => ({
      before: staff(3000),
      after: staff(3100)
        .slice(50)
        .map((person) => (person.id % 9 ? person : { ...person, salary: person.salary + 500 })),
    }),
    lisp: `(let [index #(into {} (map (juxt :id identity)) %)
      old (index data/before) new (index data/after)
      old-ids (set (keys old)) new-ids (set (keys new))]
  {:added (sort (set/difference new-ids old-ids)) :removed (sort (set/difference old-ids new-ids))
   :changed (vec (for [id (sort (set/intersection old-ids new-ids)) :when (not= (old id) (new id))]
                   {:id id :fields (vec (for [[k v] (new id) :when (not= v (get (old id) k))] (name k)))}))})`,
    js: `const index = (rows) => new Map(rows.map((row) => [row.id, row]));
const old = index(data.before), now = index(data.after), ascending = (ids) => ids.sort((a, b) => a - b);
const same = (a, b) => (Array.isArray(a) ? a.length === b.length && a.every((item, at) => item === b[at]) : a === b);
return {
  added: ascending([...now.keys()].filter((id) => !old.has(id))),
  removed: ascending([...old.keys()].filter((id) => !now.has(id))),
  changed: ascending([...now.keys()].filter((id) => old.has(id)))
    .map((id) => ({ id, fields: Object.keys(now.get(id)).filter((k) => !same(now.get(id)[k], old.get(id)[k])) }))
    .filter(({ fields }) => fields.length > 0),
};`,
  },
  "visitors-10k": {
    data: () => ({ log: accessLog(10000) }),
    lisp: String.raw`(->> (re-seq #"(?m)^([\d.]+) \[(\d{4}-\d\d)" data/log)
  (reduce (fn [m [_ ip month]] (update m month (fnil conj #{}) ip)) {})
  (map (fn [[month ips]] [month (count ips)])) (into (sorted-map)))`,
    js: String.raw`const seen = {};
for (const [, ip, month] of data.log.matchAll(/^([\d.]+) \[(\d{4}-\d\d)/gm)) (seen[month] ??= new Set()).add(ip);
return Object.fromEntries(Object.keys(seen).sort().map((month) => [month, seen[month].size]));`,
  },
  "stock-value-200": {
    data: () => ({ sheet: stockSheet(200) }),
    lisp: `(->> (rest (str/split-lines data/sheet)) (map #(str/split % #","))
  (map (fn [[_ warehouse n _ cost]] {warehouse (* (parse-long n) (Math/round (* 100 (parse-double cost))))}))
  (apply merge-with +) (sort-by val >) (mapv (fn [[warehouse cents]] (str warehouse ": " cents))))`,
    js: `const value = {};
for (const line of data.sheet.split("\\n").slice(1)) {
  const [, warehouse, n, , cost] = line.split(",");
  value[warehouse] = (value[warehouse] ?? 0) + Number(n) * Math.round(100 * Number(cost));
}
return Object.entries(value).sort((a, b) => b[1] - a[1]).map(([warehouse, cents]) => warehouse + ": " + cents);`,
  },
  "moving-average-20k": {
    data: () => ({ readings: transfers(20000).map(({ cents }) => cents / 100) }),
    lisp: `(let [means (map #(/ (reduce + %) 12.0) (partition 12 1 data/readings))]
  (count (filter true? (map (fn [x mean] (> x (* 1.9 mean))) (drop 12 data/readings) means))))`,
    js: `const { readings } = data;
return readings.slice(12).filter((x, at) => x > 1.9 * (readings.slice(at, at + 12).reduce((a, b) => a + b) / 12)).length;`,
  },
};
