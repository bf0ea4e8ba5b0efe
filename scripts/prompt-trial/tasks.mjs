import { readFileSync } from "node:fs";
import { Declined, tool } from "../../dist/index.js";

// Each task has its answer worked out in JavaScript, and the writes that it must make, in any order.

const data = JSON.parse(readFileSync(new URL("../../test/fixtures/corpus/data.json", import.meta.url), "utf8"));
const { orders, users, products, payments, tickets, logs, org, deps, text, csv, metrics } = data;

const sum = (items, of = (item) => item) => items.reduce((total, item) => total + of(item), 0);
const gross = (order) => sum(order.items, ({ qty, price }) => qty * price);
const tally = (items, key, of = () => 1) =>
  items.reduce((all, item) => Object.assign(all, { [key(item)]: (all[key(item)] ?? 0) + of(item) }), {});
const top = (totals) => Object.entries(totals).sort((a, b) => b[1] - a[1])[0][0];
const staff = (person) => [person, ...(person.reports ?? []).flatMap(staff)];
const needs = (name) => [...new Set(deps[name].flatMap((other) => [other, ...needs(other)]))];
const days = (from, to) => (Date.parse(to) - Date.parse(from)) / 864e5;
const having = (status) => orders.filter((order) => order.status === status);
const userOf = (id) => users.find((user) => user.id === id);
const lines = orders.flatMap(({ items }) => items);
const requests = logs.filter((line) => /duration=\d+/.test(line));
const open = tickets.filter(({ status }) => status === "open");
const paid = (id) =>
  sum(
    payments.filter(({ order_id }) => order_id === id),
    (payment) => payment.amount_cents,
  );

/** Fresh tools that record their writes in `made`. */
export function toolsFor(made) {
  const read = (description, signature, run) => tool({ effect: "read", description, signature, run });
  const write = (name, description, signature, more = {}) =>
    tool({
      description,
      signature,
      once: more.once,
      run(args) {
        more.check?.(args);
        return { receipt: `${name}-${made.push(`${name} ${Object.values(args)[0]}`)}` };
      },
    });
  const decline = (message) => {
    throw new Declined(message);
  };
  let lookups = 0;
  return {
    list_orders: read(
      "A page of orders. Pass the cursor that the last page gave.",
      "(cursor :string?) -> {orders [{id :int, user_id :int, status :string}], next :string?}",
      ({ cursor }) => {
        const from = Number(cursor ?? 0);
        return { orders: orders.slice(from, from + 7), next: from + 7 < orders.length ? String(from + 7) : null };
      },
    ),
    get_user: read(
      "One user.",
      "(user_id :int) -> {name :string, email :string?, plan :string, active :bool}",
      ({ user_id }) => userOf(user_id) ?? decline("No such user."),
    ),
    export_stock: read("The warehouse's stock report.", "() -> :any", () => ({
      meta: { unit: "each" },
      result: { rows: products.map(({ sku, stock }) => ({ item: { code: sku }, onHand: String(stock) })) },
    })),
    export_payments: read("The bank's statement.", "() -> :string", () =>
      ["ref;order;cents", ...payments.map((p) => `${p.id};${p.order_id};${p.amount_cents}`)].join("\r\n"),
    ),
    fx_rate: read("Euros for one unit of a currency.", "(currency :string) -> :float", ({ currency }) =>
      currency === "usd" ? 0.5 : decline(`Unknown currency ${currency}. Codes are lower case.`),
    ),
    courier: read("Where an order is.", "(order_id :int) -> {depot :string}", ({ order_id }) =>
      lookups++ === 0 ? decline("The courier is busy. Try again.") : { depot: `D${order_id % 3}` },
    ),
    refund: write("refund", "Refunds an order in full.", "(order_id :int) -> {receipt :string}", {
      once: { key: ({ order_id }) => order_id },
      check: ({ order_id }) => order_id === having("pending")[0].id && decline("The card has expired."),
    }),
    email: write("email", "Sends an email.", "(to :string, subject :string) -> {receipt :string}"),
    reorder: write("reorder", "Orders stock from the supplier.", "(sku :string, quantity :int) -> {receipt :string}", {
      once: true,
    }),
    assign: write("assign", "Assigns a ticket.", "(ticket :string, assignee :string) -> {receipt :string}"),
    credit: write("credit", "Credits a user's account.", "(user_id :int, cents :int) -> {receipt :string}", {
      check: ({ cents }) =>
        cents > 500 && decline("At most 500 cents may be credited to a user. Credit that much instead."),
    }),
  };
}

const task = (prompt, returns, input, value, tools = [], writes = []) => ({
  prompt,
  returns,
  input,
  value,
  tools,
  writes,
});
const named = (name, items) => items.map((item) => `${name} ${item}`);

export const tasks = [
  task(
    "Total quantity times price over all orders that are not cancelled or refunded, before discounts.",
    ":float",
    { orders },
    sum(
      orders.filter((o) => !["cancelled", "refunded"].includes(o.status)),
      gross,
    ),
  ),
  task(
    "Total revenue of delivered orders after each order's discount, if it has one.",
    ":float",
    { orders },
    sum(having("delivered"), (o) => gross(o) * (1 - (o.discount ?? 0))),
  ),
  task(
    "Count the orders in each region.",
    ":map",
    { orders },
    tally(orders, (o) => o.region),
  ),
  task(
    "Which product, by name, sold the most units?",
    ":string",
    { orders, products },
    products.find(
      (p) =>
        p.sku ===
        top(
          tally(
            lines,
            (l) => l.sku,
            (l) => l.qty,
          ),
        ),
    ).name,
  ),
  task(
    "Units sold in each product category.",
    ":map",
    { orders, products },
    tally(
      lines,
      (l) => products.find((p) => p.sku === l.sku)?.category,
      (l) => l.qty,
    ),
  ),
  task(
    "The mean number of days from order to shipping, over orders that have shipped.",
    ":float",
    { orders },
    sum(
      orders.filter((o) => o.shipped_date),
      (o) => days(o.date, o.shipped_date),
    ) / orders.filter((o) => o.shipped_date).length,
  ),
  task(
    "Count orders by month, keyed like 2024-01.",
    ":map",
    { orders },
    tally(orders, (o) => o.date.slice(0, 7)),
  ),
  task(
    "How many orders were placed on a Saturday or a Sunday?",
    ":int",
    { orders },
    orders.filter((o) => new Date(o.date).getUTCDay() % 6 === 0).length,
  ),
  task(
    "The ids of orders that have no payment, in ascending order.",
    "[:int]",
    { orders, payments },
    orders.filter((o) => !payments.some((p) => p.order_id === o.id)).map((o) => o.id),
  ),
  task(
    "The median age of users whose age is known.",
    ":float",
    { users },
    users.flatMap((u) => u.age ?? []).sort((a, b) => a - b)[5],
  ),
  task(
    "How many users hold each role?",
    ":map",
    { users },
    tally(
      users.flatMap((u) => u.roles),
      (role) => role,
    ),
  ),
  task(
    "Names of the active users, sorted, joined by a comma and a space.",
    ":string",
    { users },
    users
      .filter((u) => u.active)
      .map((u) => u.name)
      .sort()
      .join(", "),
  ),
  task(
    "The three products with the highest margin (price less cost), best first.",
    "[{sku :string, margin :float}]",
    { products },
    products
      .map((p) => ({ sku: p.sku, margin: p.price - p.cost }))
      .sort((a, b) => b.margin - a.margin)
      .slice(0, 3),
  ),
  task(
    "The value of the stock at cost, formatted like $1,234.50.",
    ":string",
    { products },
    sum(products, (p) => p.stock * p.cost).toLocaleString("en-US", { style: "currency", currency: "USD" }),
  ),
  task(
    "The longest time that a closed ticket was open, in whole hours, rounded down.",
    ":int",
    { tickets },
    Math.max(...tickets.filter((t) => t.closed_at).map((t) => Math.floor(days(t.created_at, t.closed_at) * 24))),
  ),
  task(
    "The order numbers that ticket subjects mention after a #, ascending, without repeats.",
    "[:int]",
    { tickets },
    [...new Set(tickets.flatMap((t) => [...t.subject.matchAll(/#(\d+)/g)].map((m) => Number(m[1]))))].sort(),
  ),
  task(
    "The longest request duration in the logs, in ms.",
    ":int",
    { logs },
    Math.max(...requests.map((line) => Number(/duration=(\d+)/.exec(line)[1]))),
  ),
  task(
    "How many log lines have a status of 500 or more?",
    ":int",
    { logs },
    logs.filter((line) => /status=5\d\d/.test(line)).length,
  ),
  task(
    "The payroll and headcount of the whole organisation.",
    "{total_salary :int, head_count :int}",
    { org },
    { total_salary: sum(staff(org), (p) => p.salary), head_count: staff(org).length },
  ),
  task("Everything that worker depends on, directly or not, sorted.", "[:string]", { deps }, needs("worker").sort()),
  task(
    "Which modules depend on db, directly or not? Sorted.",
    "[:string]",
    { deps },
    Object.keys(deps)
      .filter((name) => needs(name).includes("db"))
      .sort(),
  ),
  task(
    "How many times does the word café occur in the text, in any letter case, not counting addresses?",
    ":int",
    { text },
    text.match(/café/giu).length,
  ),
  task("How many data rows does this CSV have, not counting a header?", ":int", { csv }, csv.length - 1),
  task(
    "The highest total of visits over any three rows in a row.",
    ":int",
    { metrics },
    Math.max(...metrics.slice(2).map((_, at) => sum(metrics.slice(at, at + 3), (m) => m.visits))),
  ),
  task(
    "The running total of signups.",
    "[:int]",
    { metrics },
    metrics.map((_, at) => sum(metrics.slice(0, at + 1), (m) => m.signups)),
  ),
  task("The sum of the digits of 2 to the power of 200.", ":int", {}, sum([...String(2n ** 200n)], Number)),
  task(
    "Count all the orders by status.",
    ":map",
    {},
    tally(orders, (o) => o.status),
    ["list_orders"],
  ),
  task(
    "The distinct plans of users who have a pending order, sorted.",
    "[:string]",
    {},
    [...new Set(having("pending").flatMap((o) => userOf(o.user_id)?.plan ?? []))].sort(),
    ["list_orders", "get_user"],
  ),
  task(
    "The names of these users, with nil for any who do not exist.",
    "[:string?]",
    { ids: [2, 404, 3] },
    [userOf(2).name, null, userOf(3).name],
    ["get_user"],
  ),
  task(
    "How many units are in stock in all?",
    ":int",
    {},
    sum(products, (p) => p.stock),
    ["export_stock"],
  ),
  task("How many cents were paid for order 1004?", ":int", {}, paid(1004), ["export_payments"]),
  task("What is 120 US dollars in euros?", ":float", {}, 60, ["fx_rate"]),
  task(
    "The depot of each of these orders, in order.",
    "[:string]",
    { ids: [1001, 1002, 1003] },
    ["D2", "D0", "D1"],
    ["courier"],
  ),
  task(
    "Refund order 1002 and give the receipt.",
    "{receipt :string}",
    {},
    { receipt: "refund-1" },
    ["refund"],
    ["refund 1002"],
  ),
  task(
    "Refund every pending order. Give the ids of any that could not be refunded.",
    "{failed [:int]}",
    { orders },
    { failed: [having("pending")[0].id] },
    ["refund"],
    named(
      "refund",
      having("pending")
        .slice(1)
        .map((o) => o.id),
    ),
  ),
  task(
    "Reorder 50 of each product with fewer than 10 in stock. Give how many products.",
    ":int",
    { products },
    products.filter((p) => p.stock < 10).length,
    ["reorder"],
    named(
      "reorder",
      products.filter((p) => p.stock < 10).map((p) => p.sku),
    ),
  ),
  task(
    "Reorder 20 of whatever the stock report shows as out of stock. Give the SKUs, sorted.",
    "[:string]",
    {},
    products.filter((p) => p.stock === 0).map((p) => p.sku),
    ["export_stock", "reorder"],
    named(
      "reorder",
      products.filter((p) => p.stock === 0).map((p) => p.sku),
    ),
  ),
  task(
    "Assign every open, critical ticket to oncall. Give how many.",
    ":int",
    { tickets },
    open.filter((t) => t.priority === "critical").length,
    ["assign"],
    named(
      "assign",
      open.filter((t) => t.priority === "critical").map((t) => t.id),
    ),
  ),
  task(
    "Email each user who has an open ticket, once only, with the subject Sorry. Skip users with no address. Give how many emails.",
    ":int",
    { tickets },
    [...new Set(open.flatMap((t) => userOf(t.user_id)?.email ?? []))].length,
    ["get_user", "email"],
    named("email", [...new Set(open.flatMap((t) => userOf(t.user_id)?.email ?? []))]),
  ),
  task(
    "Refund order 1004, then email user 5 with the receipt as the subject.",
    ":bool",
    {},
    true,
    ["refund", "get_user", "email"],
    ["refund 1004", `email ${userOf(5).email}`],
  ),
  task(
    "Email user 2 with the subject Goodwill, then credit them 800 cents, or as much as is allowed. Give the cents credited.",
    ":int",
    {},
    500,
    ["get_user", "email", "credit"],
    [`email ${userOf(2).email}`, "credit 2"],
  ),
  task(
    "Email ops@example.com twice, both times with the subject Ping. Give how many were sent.",
    ":int",
    {},
    2,
    ["email"],
    ["email ops@example.com", "email ops@example.com"],
  ),
];
