import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeEach, describe, expect, test } from "vitest";
import { DEFAULT_LIMITS } from "../../../src/engine/limits.ts";
import * as api from "../../../src/index.ts";
import { Scope } from "../../../src/lisp/scope.ts";
import { input, shop } from "./shop.mjs";

const { tools, writes } = shop(api);
const store = mkdtempSync(join(tmpdir(), "onceover-test-"));
const rt = await api.createRuntime({ tools, store });
const run = (program) => rt.eval(program, { data: input });
const mail = (body) => `(tool/email {:to "ana" :body ${body}})`;

beforeEach(() => void writes.splice(0));
afterAll(async () => {
  await rt.close();
  rmSync(store, { recursive: true });
});

const SLIPS = [
  ["(sum-by :amount (tool/orders))", /tool\/orders has the key :amount/],
  ["(map :totl (tool/orders))", /Did you mean total/],
  ['(map #(get % "order id") data/sheet)', /Did you mean "Order ID"/],
  ['(let [{:keys [email]} (tool/customer {:id "7"})] email)', /inside :contact/],
  ['(get-in (tool/customer {:id "7"}) [:contact :mail])', /Did you mean email/],
  ["(map #(:okay (json/parse-string (:note %))) (tool/report))", /parsed JSON has the key :okay/],
  ['(contains? (mapv :id (tool/orders)) "A-1")', /asks a vector for an index/],
  ['(filter #(>= (:day %) "2026-12-01") (tool/report))', /two notations/],
  ["(into (sorted-map) (group-by :day (tool/report)))", /These dates are text/],
  ["(sum-by #(parse-double (:ref %)) (tool/report))", /Nothing in this aggregate parsed/],
  [mail("(str (keys data/fees))"), /:GBP was put/],
  ["(:total (tool/orders))", /a list of records/],
  ["(map (comp :ok :note) (tool/report))", /JSON text/],
  ["(map :sum (map #(assoc % :n 1) (tool/orders)))", /the key :sum/],
  ["(sum-by :amount (for [o (tool/orders)] {:cents (:total o)}))", /No item has the key :amount/],
  [`(when-not (:refunded (tool/order {:id "A-2"})) ${mail('"x"')})`, /the key :refunded/],
  [`(doseq [o (tool/orders) :when (not= :refunded (:status o))] ${mail("(:id o)")})`, /Write "refunded"/],
  ["(map #(case (:status %) :paid 1 0) (tool/orders))", /keyword :paid/],
  ["(filter (comp #{:open} :status) (tool/orders))", /keyword :open/],
  ['(filter #(= "PAID" (:status %)) (tool/orders))', /never "PAID". Did you mean paid/],
  ['(get (frequencies (map :status (tool/orders))) "cancelled")', /never "cancelled"/],
  ["(filter #(= (:customer_id %) (:customer data/ticket)) (tool/orders))", /string "7" never equals the integer 7/],
  ["(get (group-by :customer_id (tool/orders)) (:customer data/ticket) [])", /integer 7/],
  ['(remove (set (keys data/fees)) ["GBP"])', /keyword :GBP/],
  ['(set/difference #{"GBP"} (set (keys data/fees)))', /keyword :GBP/],
  ['(filter #(= (LocalDate/parse "2026-11-03") (:placed %)) (tool/orders))', /Parse the text/],
  ["(filter #(= 45.0 (:total %)) (tool/orders))", /Compare numbers with ==/],
  ["(filter #(= 24.6 (* 3 (:total %))) (tool/orders))", /rounding error/],
  ["(int (* 100 19.99))", /was made 1998, though it is 1999/],
  ["(map long [(* 100 8.2)])", /was made 819/],
  ["(Math/ceil (* 100 1.1))", /was made 111/],
  ["(quot 0.3 0.1)", /was made 2/],
  [mail('(str "You paid " (* 3 8.2) ".")'), /24.599999999999998 was put into a write/],
  [mail('(format "You paid %s" (* 3 8.2))'), /24.599999999999998 was put into a write/],
  [mail('(str/join ", " (keys data/fees))'), /:GBP was put into a write's text with its colon/],
  ["(max-by :amount (tool/report))", /"31.25" is ordered before "9.50"|"120.00" is ordered before "31.25"/],
  ['(filter #(> (:amount %) "100") (tool/report))', /These numbers are text/],
  ["(sort-by (juxt :day :ref) (tool/report))", /These dates are text/],
  ["(sort (map :at (tool/report)))", /These times are text/],
  ["(sum-by #(parse-double (:Fee %)) data/sheet)", /"\$9.00" did not parse/],
  ["(reduce + (keep #(parse-double (subs (:Fee %) 1)) data/sheet))", /"1,120.00" did not parse/],
];

describe("a slip", () => {
  test.each(SLIPS)("reaches no write and no result: %s", async (program, why) => {
    const { error } = await run(`(try ${program} (catch Exception e nil))`);
    expect(error).toMatchObject({ reason: "slip", line: 1, message: expect.stringMatching(why) });
    expect(writes).toEqual([]);
  });

  test.each(SLIPS)("can be said to be meant: %s", async (program) => {
    expect((await run(`(as-written ${program})`)).status).toBe("returned");
  });

  test("is placed where it was made, and named beside the error that it causes", async () => {
    expect((await run(`(def t (:id data/ticket))\n\n${mail("(str t)")}`)).error).toMatchObject({ line: 1, column: 8 });
    expect((await run("(inc (:cost data/ticket))")).error.message).toMatch(/got nil.*Before that: .*the key :cost/);
  });

  test("is not looked for in a turn of an earlier edition", () => {
    const source = "[(int (* 100 19.99)) (map :amount data/sheet)]";
    const stored = { source, edition: 2, at: 0, seed: "", limits: DEFAULT_LIMITS, wants: "data" };
    expect(new Scope(input, { check() {} }).start(stored).verdict.value).toEqual([1998, [null, null]]);
  });

  test("is judged without the data of a program that was undone", async () => {
    const session = rt.session();
    await session.eval("(tool/report) (inc nil)");
    expect((await session.eval("(:REF {:ref 1})")).value).toBeNull();
    await session.eval("(tool/report) nil");
    expect((await session.eval("(:REF {:ref 1})")).value).toBe(1);
  });
});

test.each([
  ["(sum-by :amount data/sheet)", 1307.5],
  ["(for [{:keys [order-id]} data/sheet] order-id)", ["A-1", "A-2"]],
  ["(-> (first data/sheet) (update :amount inc) (dissoc :fee :order_id))", { Amount: 43.5 }],
  ["(select-keys (first data/sheet) [:amount])", { Amount: 42.5 }],
  ['(:customerId (tool/order {:id "A-1"}))', "7"],
  ["(-> (first data/sheet) (assoc :amount 1) (dissoc :Amount :Fee :order-id))", { amount: 1 }],
  ["(update {:a 3} :A (fnil inc 0))", { a: 3, A: 1 }],
])("a literal keyword finds the one key of the data that is spelled otherwise: %s", async (program, value) => {
  expect((await run(program)).value).toEqual(value);
});

test.each([
  ["(count (filter :gift (tool/orders)))", 0],
  ["(count (filter :late (tool/report)))", 1],
  ['(let [{:keys [nick name]} (tool/customer {:id "7"})] (or nick name))', "Ana"],
  ["[(:note data/ticket 0) (contains? data/ticket :note) (:error data/ticket)]", [0, false, null]],
  ['[(get data/fees "NOK") (:NOK data/fees)]', [null, null]],
  ["(count (filter :big (map #(cond-> % (> (:total %) 999) (assoc :big true)) (tool/orders))))", 0],
  ['(count (filter #(= "void" (:status %)) (tool/orders)))', 0],
  ['(count (filter #(or (= :paid (:status %)) (= "paid" (:status %))) (tool/orders)))', 2],
  ['(count (filter #(#{:paid "paid"} (:status %)) (tool/orders)))', 2],
  ["(count (filter #(= :paid (keyword (:status %))) (tool/orders)))", 2],
  ["(let [by (group-by :customer_id (tool/orders))] (count (or (get by 7) (get by (str 7)))))", 2],
  ["[(int 3.998) (int (/ 7 2)) (Math/round (* 100 19.99))]", [3, 3, 1999]],
  ["(:id (max-by :placed (tool/orders)))", "A-4"],
  ['(sort ["010" "009" "b2" "b10"])', ["009", "010", "b10", "b2"]],
  ['(sum (map parse-double ["1.5" "n/a"]))', 1.5],
  ["(sum-by #(or (parse-long (:amount %)) (parse-double (:amount %))) (tool/report))", 160.75],
  [mail('(str "Fee " (subs (str :GBP) 1))'), true],
  [`(println (str (* 3 8.2))) ${mail('(format "%.2f" (* 3 8.2))')}`, true],
])("a right program is left alone: %s", async (program, value) => {
  const outcome = await run(program);
  expect(outcome.error ?? outcome.value).toEqual(value);
});
