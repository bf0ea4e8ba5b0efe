// A small shop in which a model's programs are tried. `api` is the package's exports.

const orders = [
  { id: "A-1", total: 19.99, status: "paid", placed: "2026-11-03", customer_id: "7", coupon: null },
  { id: "A-2", total: 45, status: "refunded", placed: "2026-11-14", customer_id: "8", coupon: "FALL" },
  { id: "A-3", total: 8.2, status: "paid", placed: "2026-12-01", customer_id: "7", coupon: null },
  { id: "A-4", total: 120.1, status: "open", placed: "2026-12-25", customer_id: "9", coupon: null },
];
const customers = [
  { id: "7", name: "Ana", tier: "gold", contact: { email: "ana@shop.test" } },
  { id: "8", name: "Jon", tier: "basic", contact: { email: "jon@shop.test" } },
  { id: "9", name: "Mei", tier: "basic", contact: { email: "mei@shop.test" } },
];
/** As a service with no declared result gives it. */
const report = [
  { ref: "A-1", amount: "9.50", day: "25/11/2026", at: "2026-12-01T09:30:00+09:00", note: '{"ok": true}' },
  { ref: "A-2", amount: "120.00", day: "03/12/2026", at: "2026-12-01T03:00:00Z", note: '{"ok": true}', late: true },
  { ref: "A-3", amount: "31.25", day: "14/10/2026", at: "2026-11-30T23:15:00-05:00", note: '{"ok": true}' },
];
export const input = {
  ticket: { order: "A-1", customer: 7, text: "The lamp came broken." },
  sheet: [
    { "Order ID": "A-1", Amount: 42.5, Fee: "$9.00" },
    { "Order ID": "A-2", Amount: 1265, Fee: "$1,120.00" },
  ],
  fees: { GBP: 20, CHF: 35 },
};

const ORDER =
  "{id :string, total :float, status :enum[paid refunded open void], placed :string, customer_id :string, coupon :string?, gift :bool?}";
const CUSTOMER = "{id :string, name :string, tier :enum[gold basic], contact {email :string}}";

/** `calls` is what reached the shop, in order, and `writes` those of them that changed something. */
export function shop(api) {
  const [calls, writes] = [[], []];
  const read = (name, signature, run) =>
    api.tool({ signature, effect: "read", run: (args) => calls.push(name) && run(args) });
  const write = (name, signature, result) =>
    api.tool({ signature, run: (args) => calls.push(name) && writes.push([name, args]) && result });
  const tools = {
    orders: read("orders", `() -> [${ORDER}]`, () => orders),
    order: read("order", `(id :string) -> ${ORDER}`, ({ id }) => orders.find((order) => order.id === id)),
    customer: read("customer", `(id :string) -> ${CUSTOMER}`, ({ id }) => customers.find((one) => one.id === id)),
    report: read("report", "() -> :any", () => report),
    refund: write("refund", "(order :string, cents :int) -> {receipt :string}", { receipt: "R-1" }),
    email: write("email", "(to :string, body :string) -> :bool", true),
    tag: write("tag", "(order :string, label :enum[checked disputed]) -> :bool", true),
  };
  const signature = "(ticket :map, sheet [:map], fees :map) -> {result :any}";
  return { tools, calls, writes, clerk: api.agent({ signature, prompt: "Settle {{ticket}}", tools: ["*"], turns: 2 }) };
}
