import { orders } from "./workloads.mjs";

// Work unlike the reference workloads: nested data, regexes, dates, sorting, JSON, formatting and large results.

const pad = (number) => String(number).padStart(2, "0");
const day = (index) => `2024-${pad(1 + (index % 12))}-${pad(1 + (index % 28))}`;

const invoices = (count) =>
  orders(count).map(({ id, region, amount }) => ({
    id: `inv-${id}`,
    date: day(id * 7),
    customer: { name: `Customer ${id % 997}`, address: { region, zip: String(10000 + (amount % 89999)) } },
    lines: Array.from({ length: 1 + (id % 4) }, (_, line) => ({
      sku: `P-${(id + line) % 50}`,
      qty: 1 + line,
      price: amount / 100,
    })),
  }));

const log = (count) =>
  orders(count)
    .map(
      ({ id, region, amount }) => `${day(id)} ${id % 9 ? "INFO" : "ERROR"} [${region}] request ${id} took ${amount}ms`,
    )
    .join("\n");

export const otherWorkloads = {
  "nested-5k": {
    data: () => ({ invoices: invoices(5000) }),
    lisp: `(reduce (fn [totals invoice]
  (reduce (fn [totals {:keys [sku qty]}] (update-in totals [(get-in invoice [:customer :address :region]) sku] (fnil + 0) qty))
    totals (:lines invoice))) {} data/invoices)`,
    js: `const totals = {};
for (const invoice of data.invoices) for (const { sku, qty } of invoice.lines) {
  const bySku = (totals[invoice.customer.address.region] ??= {});
  bySku[sku] = (bySku[sku] ?? 0) + qty;
}
return totals;`,
  },
  "regex-20k": {
    data: () => ({ log: log(20000) }),
    lisp: String.raw`(->> (str/split-lines data/log) (keep #(re-find #"ERROR \[(\w+)\].* (\d+)ms" %))
  (reduce (fn [slowest [_ region ms]] (update slowest region (fnil max 0) (parse-long ms))) {}))`,
    js: String.raw`const slowest = {};
for (const line of data.log.split("\n")) {
  const match = /ERROR \[(\w+)\].* (\d+)ms/.exec(line);
  if (match) slowest[match[1]] = Math.max(slowest[match[1]] ?? 0, Number(match[2]));
}
return slowest;`,
  },
  "dates-5k": {
    data: () => ({ invoices: invoices(5000) }),
    lisp: "(frequencies (map #(.getValue (.getDayOfWeek (.plusDays (LocalDate/parse (:date %)) 30))) data/invoices))",
    js: `const counts = {};
for (const { date } of data.invoices) {
  const weekday = new Date(Date.parse(date) + 30 * 864e5).getUTCDay() || 7;
  counts[weekday] = (counts[weekday] ?? 0) + 1;
}
return counts;`,
  },
  "sort-20k": {
    data: () => ({ orders: orders(20000) }),
    lisp: "(mapv :id (take 100 (sort-by (juxt :region (comp - :amount)) data/orders)))",
    js: `return [...data.orders].sort((a, b) => (a.region < b.region ? -1 : a.region > b.region ? 1 : b.amount - a.amount))
  .slice(0, 100).map((o) => o.id);`,
  },
  "json-5k": {
    data: () => ({ text: JSON.stringify(invoices(5000)) }),
    lisp: "(count (json/generate-string (filter #(> (count (:lines %)) 2) (json/parse-string data/text))))",
    js: "return JSON.stringify(JSON.parse(data.text).filter((invoice) => invoice.lines.length > 2)).length;",
  },
  "format-10k": {
    data: () => ({ orders: orders(10000) }),
    lisp: '(str/join "\\n" (for [{:keys [id region amount]} data/orders] (format "%06d %-8s %.2f" id region (/ amount 100.0))))',
    js: `return data.orders.map(({ id, region, amount }) =>
  String(id).padStart(6, "0") + " " + region.padEnd(8) + " " + (amount / 100).toFixed(2)).join("\\n");`,
  },
  "enrich-10k": {
    data: () => ({ orders: orders(10000) }),
    lisp: "(mapv #(assoc % :large (> (:amount %) 25000)) data/orders)",
    js: "return data.orders.map((o) => ({ ...o, large: o.amount > 25000 }));",
  },
};
