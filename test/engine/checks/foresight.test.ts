import { setTimeout as sleep } from "node:timers/promises";
import { afterEach, expect, test, vi } from "vitest";
import { SandboxActor } from "../../../src/actors/sandbox.ts";
import { agent, Declined, tool } from "../../../src/index.ts";
import { builtins } from "../../../src/lisp/library/index.ts";
import { verdictOf } from "../../support/lisp.ts";
import { scripted, startRuntime } from "../../support/runtime.ts";

afterEach(() => vi.restoreAllMocks());

/** `runs` is how often a sandbox was made to start a program. */
async function play(...programs) {
  const sent = [];
  const pay = tool({
    async run({ n, ms = 0, declines }) {
      if (declines) throw new Declined("no funds");
      if (ms) await sleep(ms);
      sent.push(n);
      return n === 0 ? null : { id: `R-${n}`, lines: [n], Total_Due: n };
    },
  });
  const tools = { pay, orders: tool({ effect: "read", run: () => [1, 2, 3] }) };
  const rt = await startRuntime({ tools, models: { main: scripted(...programs, '(return "again")') } });
  const send = vi.spyOn(SandboxActor.prototype, "send");
  const { value } = await rt.runOutcome(agent({ signature: "() -> :any", prompt: "Pay.", tools: ["*"] }), {});
  return { value, sent, runs: send.mock.calls.filter(([{ turn }]) => turn).length };
}

test.each([
  ["(doseq [n (tool/orders)] (tool/pay {:n n})) (return 7)", [1, 2, 3], 7],
  ["(return (tool/pay {:n 0}))", [0], null],
  ["(let [r (tool/pay {:n 4})] (return {:id (:id r) :n (get-in r [:lines 0])}))", [4], { id: "R-4", n: 4 }],
  ["(return (mapv :id (pmap #(tool/pay {:n % :ms (* 20 %)}) [1 2])))", [1, 2], ["R-1", "R-2"]],
  ['(return [{"$pending" 0} (:id (tool/pay {:n 1}))])', [1], [{ $pending: 0 }, "R-1"]],
])("a program that does not look at its writes' results runs once: %s", async (program, sent, value) => {
  expect(await play(program)).toEqual({ value, sent, runs: 1 });
});

test.each([
  ["(return (if (tool/pay {:n 0}) 1 2))", [0], 2],
  ["(return (try (tool/pay {:n 1 :declines true}) (tool/pay {:n 2}) (catch Exception e 9)))", [], 9],
  ["(tool/pay {:n (get-in (tool/pay {:n 1}) [:lines 0]) :ms 1}) (return 1)", [1, 1], 1],
  ['(return (str "Paid " (:id (tool/pay {:n 1}))))', [1], "Paid R-1"],
  ["(return (:total-due (tool/pay {:n 5})))", [5], 5],
  ['(tool/pay {:n 5}) (return (:total-due {"Total_Due" 8}))', [5], 8],
  ["(let [t (System/nanoTime)] (tool/pay {:n 1 :ms 30}) (return (> (- (System/nanoTime) t) 2e7)))", [1], true],
  [
    "(def a (atom [])) (doall (pmap #(do (tool/pay {:n % :ms (- 200 (* 100 %))}) (swap! a conj %)) [1 2])) (return @a)",
    [2, 1],
    [2, 1],
  ],
])("one whose writes change its course is run on their real answers: %s", async (program, sent, value) => {
  expect(await play(program)).toEqual({ value, sent, runs: 2 });
});

test("a key that a write's result turns out to lack still stops the next write", async () => {
  const { sent, value } = await play("(:receipt (tool/pay {:n 1})) (tool/pay {:n 2}) (return 1)");
  expect([sent, value]).toEqual([[1], "again"]);
});

test("the next turn sees the real result", async () => {
  expect((await play("(def r (tool/pay {:n 1})) 1", "(return (count (:id r)))")).value).toBe(3);
});

test("no library function learns anything of a pending value unnoticed", () => {
  const ENDLESS = /^(repeat|repeatedly|cycle|iterate|iteration|range|tree-seq)$/;
  const ARGUMENTS = [["p"], ["[p]"], ["{:a p}"], ["p", "nil"], ["list", "[p]"], ["{:a p}", ":a", "1"]];
  let compared = 0;
  for (const [name, builtin] of builtins) {
    if (!builtin.usage || builtin.traits.gate || ENDLESS.test(name)) continue;
    for (const args of ARGUMENTS.filter(({ length }) => builtin.callbacks(length))) {
      const source = `(let [p (tool/write {})] (${name} ${args.join(" ")}))`;
      const held = verdictOf(source, {}, { answer: () => ({ held: 0 }) });
      if (held.assumes?.length !== 0 || held.pending) continue;
      compared++;
      const made = verdictOf(source, {}, { answer: () => ({ value: null }) });
      expect([made.value, made.output], source).toEqual([held.value, held.output]);
    }
  }
  expect(compared).toBeGreaterThan(200);
});
