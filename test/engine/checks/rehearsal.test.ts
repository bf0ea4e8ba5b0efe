import { describe, expect, test } from "vitest";
import * as api from "../../../src/index.ts";
import { counted, scripted, startRuntime } from "../../support/runtime.ts";
import { input, shop } from "./shop.mjs";

const REFUND = '(tool/refund {:order "A-1" :cents 1999})';
const DONE = "(return {:result 1})";

async function play(programs, { tools, agents, ...options } = {}) {
  const world = shop(api);
  const main = scripted(...programs, '(fail "again")');
  const rt = await startRuntime({ tools: { ...world.tools, ...tools }, agents, models: { main } });
  const outcome = await rt.runOutcome(world.clerk, input, options);
  return { ...world, rt, outcome, told: main.requests[1]?.messages.at(-1).content };
}

describe("a program that would fail after its first write", () => {
  test.each([
    [`${REFUND}\n(tool/email {:address "a" :body "b"})`, /invalid-arguments\) at line 2.*address: not a parameter/],
    [`${REFUND} (return {:ok true})`, /invalid-return.*result: missing/],
    [`(return {:ok ${REFUND}})`, /invalid-return.*result: missing/],
    [`(doseq [o (tool/orders)] (tool/tag {:order (:id o) :label (if (> (:total o) 100) "big" "checked")}))`, /"big"/],
    [`${REFUND} (nth [] 2)`, /out-of-bounds/],
    [`${REFUND} ${REFUND}`, /repeated-write/],
    [`${REFUND} (try (tool/email {:to "a"}) (catch Exception e nil)) ${DONE}`, /body: missing/],
    [`(doall (pmap #(tool/refund {:order % :cents (:total (tool/order {:id %}))}) ["A-2" "A-1"]))`, /expected :int/],
    [`${REFUND} (return {:result (sum-by :amout data/sheet)})`, /slip.*Did you mean Amount/],
  ])("sends nothing, and its model is told why: %s", async (program, why) => {
    const { writes, told } = await play([program]);
    expect(writes).toEqual([]);
    expect(told).toMatch(why);
  });

  test.each([
    [`(when ${REFUND} (tool/email {:to "a" :text (str 1)}))`, /text: not a parameter/],
    [`${REFUND} (tool/tag {:order (:id (tool/order {:id "A-1"})) :label "seen"})`, /got string "seen"/],
    [`(let [{:keys [id]} ${REFUND}] (when id ${DONE}))`, /tool\/refund has no key :id. The keys are :receipt/],
    [`${REFUND} (return {:result (sum-by :amount (tool/orders))})`, /has no key :amount/],
    [`${REFUND} (doseq [o (tool/orders)] (when (= :paid (:status o)) (println o)))`, /never equals the keyword paid/],
    [`${REFUND} (filter #(#{"payed"} (:status %)) (tool/orders))`, /Did you mean paid/],
    [`${REFUND} (map :email (map #(tool/customer {:id %}) ["7"]))`, /has no key :email/],
    [`${REFUND} (tool/report) (sum-by :cost data/sheet)`, /data\/sheet has the key :cost/],
    [`${REFUND} (reduce + (map :placed (tool/orders)))`, /:placed is a string, and is used as a number/],
    [`(tool/email {:to "a" :body (:receipt_id ${REFUND})}) ${DONE}`, /has no key :receipt_id/],
    [`${REFUND} (return {:count (count (tool/orders))})`, /result: missing/],
  ])("is judged by the signatures where it cannot be run: %s", async (program, why) => {
    const { calls, told } = await play([program]);
    expect(calls).toEqual([]);
    expect(told).toMatch(why);
  });

  test("makes no plan, and no write through an agent that it calls", async () => {
    const wrong = '(tool/email {:address "a"})';
    const dry = await play([`${REFUND} ${wrong}`], { dryRun: true });
    expect([dry.outcome.status, dry.outcome.plan]).toEqual(["subject-failure", undefined]);
    const agents = { settle: api.agent({ program: REFUND, tools: ["refund"] }) };
    const { writes, told } = await play([`(tool/settle {}) ${wrong}`], { agents });
    expect([writes, told]).toEqual([[], expect.stringMatching(/address: not a parameter/)]);
  });

  test("cannot catch its refusal", async () => {
    const { writes, outcome } = await play([`(try ${REFUND} (catch Exception e ${DONE})) (inc nil)`]);
    expect([writes, outcome.usage.turns]).toEqual([[], 2]);
  });
});

describe("a right program", () => {
  test("reads, writes and is asked about once each, in its own order", async () => {
    let approvals = 0;
    const tools = { note: counted({ approval: () => ++approvals < 0 }) };
    const program = `(def n (atom 0)) (tool/orders) ${REFUND} (swap! n inc) (tool/note {}) (tool/report) (return {:result @n})`;
    const { calls, outcome } = await play([program], { tools });
    expect([calls, approvals, outcome.value]).toEqual([["orders", "refund", "report"], 1, { result: 1 }]);
    expect(outcome.usage).toMatchObject({ toolCalls: 4, modelCalls: 1 });
  });

  test("may fail on purpose, or on what it learns after its write", async () => {
    expect((await play([`${REFUND} (fail "enough")`])).calls).toEqual(["refund"]);
    expect((await play([`${REFUND} (nth (tool/orders) 9)`])).calls).toEqual(["refund", "orders"]);
  });

  test("still hears that a write was declined", async () => {
    const tools = { ship: counted({ run: () => Promise.reject(new api.Declined("full")) }) };
    const program = "(return {:result (try (tool/ship {}) 1 (catch Exception e (ex-message e)))})";
    expect((await play([program], { tools })).outcome.value).toEqual({ result: "full" });
  });

  test("is not held up for good by a read that waits for its write", async () => {
    let open;
    const opened = new Promise((resolve) => {
      open = resolve;
    });
    const tools = { watch: counted({ effect: "read", run: () => opened }), start: counted({ run: () => open(1) }) };
    const { outcome } = await play(["(return {:result (first (pcalls #(tool/watch) #(tool/start)))})"], { tools });
    expect(outcome.value).toEqual({ result: 1 });
  });
});

test("a calling model's program is rehearsed, and a person's is not", async () => {
  const { tools, writes } = shop(api);
  const rt = await startRuntime({ tools });
  const program = `${REFUND} (inc nil)`;
  const told = await api.codeMode(rt, { writes: "allow" }).execute({ program }, { toolCallId: "1", messages: [] });
  expect([JSON.stringify(told), writes]).toEqual([expect.stringContaining("so it sent nothing"), []]);
  await rt.eval(program);
  expect(writes).toHaveLength(1);
});
