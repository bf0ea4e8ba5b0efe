import { describe, expect, test } from "vitest";
import { agent, workflow } from "../../src/index.ts";
import { counted, scratchFolder, scripted, startRuntime } from "../support/runtime.ts";

const lookup = () => counted({ signature: "(id :int) -> :int", effect: "read", run: ({ id }) => id * 2 });
const flow = (program, tools = [], more = {}) => agent({ program, tools, ...more });
const taskOf = ({ messages }) => messages[0].content;

describe("agent values", () => {
  const doubler = `(agent {:params "(n :int)" :returns ":int" :prompt "Double {{n}}" :tools [:lookup]})`;

  test("are maps that can be called, changed and passed to map", async () => {
    const main = scripted("(return (tool/lookup {:id data/n}))");
    const rt = await startRuntime({
      tools: { lookup: lookup() },
      models: { main, other: scripted("(return 0)") },
      defaultModel: "main",
    });
    const { value } = await rt.eval(`(def a ${doubler})
      [(a {:n 1}) (a :n 2) (map a [{:n 3}]) (:prompt a) ((assoc a :llm :other) {:n 4}) (a {:n 4} {:model "other"})]`);
    expect(value).toEqual([2, 4, [6], "Double {{n}}", 0, 0]);
  });

  test("survive JSON, and resolve their names against the grants of whoever calls them", async () => {
    const tools = { lookup: lookup() };
    const rt = await startRuntime({ tools, models: { main: scripted("(return (tool/lookup {:id data/n}))") } });
    const stored = JSON.parse(JSON.stringify((await rt.eval(doubler)).value));
    const caller = (granted) => flow("((agent data/stored) {:n 5})", granted);
    expect((await rt.runOutcome(caller([]), { stored })).error.reason).toBe("not-granted");
    expect(tools.lookup.calls).toEqual([]);
    expect(await rt.run(caller(["lookup"]), { stored })).toBe(10);
  });

  test("a child cannot reach a tool that it was not granted, though its parent can", async () => {
    const tools = { lookup: lookup(), wipe: counted() };
    const rt = await startRuntime({ tools, models: { main: scripted("(return (tool/wipe {}))") } });
    const { error } = await rt.eval(`((agent {:prompt "x" :tools [tool/lookup] :turns 1}) {})`);
    expect(error.reason).toBe("unknown-tool");
    expect(tools.wipe.calls).toEqual([]);
  });

  test.each([
    [`(${doubler} {:n "many"})`, "invalid-input", /n: expected :int/],
    [`(${doubler} {:n 1 :m 2})`, "invalid-input", /not a parameter/],
    [`((agent {:params {:n :int} :prompt "{{m}}"}) {:n 1})`, "invalid-agent", /\{\{m\}\} is not a parameter/],
    [`((agent {:prompt "x" :tool []}) {})`, "invalid-agent", /Did you mean tools/],
    [`((agent {:prompt "x"}) {:f inc})`, "invalid-arguments", /type :fn/],
    [`(agent.core/run-value "nobody" {})`, "unknown-agent", /no agent nobody/],
  ])("%s is refused before any token is spent", async (program, reason, message) => {
    const main = scripted("(return 1)");
    const rt = await startRuntime({ tools: { lookup: lookup() }, models: { main } });
    expect((await rt.eval(program)).error).toMatchObject({ reason, message: expect.stringMatching(message) });
    expect(main.requests).toEqual([]);
  });

  test("an agent's models limit the aliases that its programs and their children can name", async () => {
    const models = { main: scripted(`(return (llm-query {:prompt "x" :llm :costly}))`), costly: scripted("1") };
    const rt = await startRuntime({ models, defaultModel: "main" });
    const outcome = await rt.runOutcome(flow(`((agent {:prompt "x"}) {})`, [], { models: ["main"] }));
    expect(outcome).toMatchObject({ status: "provider-failure", error: { kind: "invalid-alias" } });
    expect(models.costly.requests).toEqual([]);
  });
});

describe("running agents", () => {
  const solver = agent({ signature: "(n :int) -> :int", prompt: "Solve {{n}}", turns: 1 });

  test("run-outcome gives each ending as a value with keywords, and the other entries fail fast", async () => {
    const models = { main: scripted("(return data/n)"), weak: scripted('(fail "no")') };
    const rt = await startRuntime({ agents: { solver }, models, defaultModel: "main" });
    const { value } = await rt.eval(`(for [model ["main" :weak "gone"]]
      (let [o (agent.core/run-outcome :solver {:n 7} {:model model})]
        (str [(:status o) (:value o) (:kind (:error o)) (:reason (:error o)) (:model o)])))`);
    expect(value).toEqual([
      "[:returned 7 nil nil nil]",
      "[:subject-failure nil nil :failed nil]",
      '[:provider-failure nil :invalid-alias :unknown-alias "gone"]',
    ]);
    for (const entry of ["agent.core/run-value", "agent.core/run-result-value", "agent.main/run"]) {
      expect((await rt.eval(`(${entry} tool/solver {:n 1})`)).value).toBe(1);
      const failed = await rt.eval(`(try (${entry} "solver" {:n 1} {:model "gone"}) (catch Exception e 0))`);
      expect(failed.status).toBe("provider-failure");
    }
  });

  test("a registered agent keeps its own tools, and only those granted it can call it", async () => {
    const agents = { twice: flow("(tool/lookup {:id data/n})", ["lookup"]) };
    const rt = await startRuntime({ tools: { lookup: lookup() }, agents });
    expect(await rt.run(flow("(tool/twice {:n 4})", ["twice"]))).toBe(8);
    expect((await rt.runOutcome(flow("(tool/lookup {:id 4})", ["twice"]))).error.reason).toBe("unknown-tool");
    expect((await rt.runOutcome(flow('(agent.main/run "twice" {:n 4})'))).error.reason).toBe("unknown-agent");
  });

  test("an agent can call itself, down to the depth limit", async () => {
    const down = flow("(if (= data/n 0) 0 (inc (tool/down {:n (dec data/n)})))", ["down"]);
    const rt = await startRuntime({ agents: { down } });
    expect(await rt.run("down", { n: 4 })).toBe(4);
    expect((await rt.runOutcome("down", { n: 5 })).error.reason).toBe("depth-limit");
  });

  test("pmap over 100 children that call tools neither deadlocks nor overspends", async () => {
    const tools = { lookup: lookup() };
    const main = scripted("(return (reduce + (pmap #(tool/lookup {:id %}) [data/n 1])))");
    const rt = await startRuntime({ tools, models: { main } });
    const program = `(reduce + (pmap #((agent {:prompt "{{n}}" :tools [:lookup]}) {:n %}) (range 100)))`;
    const done = await rt.eval(program, { limits: { parallel: 2, modelCalls: 100, toolCalls: 200 } });
    expect(done).toMatchObject({ value: 10_100, usage: { modelCalls: 100, toolCalls: 200 } });
    expect((await rt.eval(program, { limits: { modelCalls: 40 } })).error.reason).toBe("call-budget");
    expect(main.requests.length).toBeLessThanOrEqual(140);
    tools.lookup.calls.length = 0;
    expect((await rt.eval(program, { limits: { toolCalls: 50 } })).error.reason).toBe("tool-call-limit");
    expect(tools.lookup.calls.length).toBeLessThanOrEqual(50);
  });

  test("a mission resumed in the middle of a child asks no model twice", async () => {
    const store = scratchFolder();
    const main = scripted(
      `(return ((agent {:prompt "child" :tools [:pay :slow]}) {}))`,
      "(def paid (tool/pay {}))",
      "(return [(:receipt paid) (tool/slow {})])",
    );
    const pay = counted();
    const open = (run) =>
      startRuntime({
        store,
        models: { main },
        tools: { pay, slow: counted({ effect: "read", run }) },
        agents: { top: agent({ prompt: "top", tools: ["*"] }) },
      });
    const first = await open(() => new Promise(() => void first.close()));
    expect((await first.runOutcome("top", {}, { mission: "m" })).status).toBe("runtime-failure");
    await first.close();
    expect(await (await open(() => "ok")).run("top", {}, { mission: "m" })).toEqual(["r1", "ok"]);
    expect([main.requests.length, pay.calls.length]).toEqual([3, 1]);
  });

  test("a failed turn's definitions are rolled back", async () => {
    const main = scripted("(def a 1)", "(def a 2) (def b 2) (tool/lookup {})", "(return b)", "(return a)");
    const rt = await startRuntime({ tools: { lookup: lookup() }, models: { main } });
    expect(await rt.run(agent({ prompt: "x", tools: ["lookup"] }))).toBe(1);
    expect(main.requests[3].messages.at(-1).content).toMatch(/Unable to resolve b/);
  });

  test("llm-query asks once, and an applied plan replays its answer", async () => {
    const asked = [];
    const main = (request) => (asked.push(taskOf(request)) === 1 ? "Hello" : '{"cents": 5}');
    const pay = counted();
    const rt = await startRuntime({ tools: { pay }, models: { main } });
    const { plan } = await rt.eval(
      `(tool/pay {:note (llm-query "Greet") :cents (:cents (tool/llm-query {:prompt "Price {{x}}" :x "tea" :signature "{cents :int}"}))})`,
      { dryRun: true },
    );
    expect((await rt.plans.apply(plan.id, { by: "test" })).status).toBe("returned");
    expect(asked).toEqual(["Greet", "Price tea"]);
    expect(pay.calls).toEqual([{ note: "Hello", cents: 5 }]);
  });
});

describe("functions as arguments", () => {
  const applier = (tools) => flow("(data/f data/x)", tools, { signature: "(f :fn, x :any) -> :any" });

  const journeys = [
    ["inc", 1, 2],
    [":count", { count: 9 }, 9],
    ["(let [inc 10 k {:a [1 #{2}] :f dec}] #(+ inc % (first (:a k)) ((:f k) 0)))", 1, 11],
    ["(do (defn fact [n] (if (< n 2) 1 (* n (fact (dec n))))) fact)", 5, 120],
    [
      "(do (declare od?) (defn ev? [n] (if (= n 0) true (od? (dec n)))) (defn od? [n] (if (= n 0) false (ev? (dec n)))) ev?)",
      7,
      false,
    ],
    ["(letfn [(a [n] (if (= n 0) :a (b (dec n)))) (b [n] (if (= n 0) :b (a (dec n))))] a)", 3, "b"],
    ["(comp (partial * 3) inc)", 1, 6],
    ["(let [fs (juxt :a (complement :a))] #(fs %))", { a: 1 }, [1, false]],
    ["(do (require '[clojure.string :as s]) #(s/upper-case %))", "a", "A"],
    ['(let [row data/row] #(+ % data/rate (get row "unit price")))', 1, 6],
    ['(let [pattern #"a+"] #(re-find pattern %))', "baa", "aa"],
    ["(let [m (sorted-map 2 :b)] #(keys (assoc m % :a)))", 1, [1, 2]],
    ["(let [rows (mapv (fn [i] {:id i}) (range 20000))] #(:id (nth rows %)))", 19_999, 19_999],
    ["tool/lookup", { id: 4 }, 8],
    ["(fn [ids] (pmap #(tool/lookup {:id %}) ids))", [1, 2], [2, 4]],
    ['(agent {:prompt "x"})', {}, "asked"],
  ];

  test("each kind of function travels with what it captured", async () => {
    const models = { main: scripted('(return "asked")') };
    const rt = await startRuntime({ tools: { lookup: lookup() }, agents: { apply: applier(["lookup"]) }, models });
    for (const [source, x, expected] of journeys) {
      const data = { x, rate: 2, row: { "unit price": 3 } };
      const outcome = await rt.eval(`(tool/apply {:f ${source} :x data/x})`, { data });
      expect(outcome.error ?? outcome.value, source).toEqual(expected);
    }
  });

  test("a closure runs with the child's grants, and no tool takes one", async () => {
    const wipe = counted();
    const rt = await startRuntime({ tools: { wipe }, agents: { apply: applier([]) } });
    expect((await rt.eval("(tool/apply {:f #(tool/wipe {:x %}) :x 1})")).error.reason).toBe("unknown-tool");
    expect((await rt.eval("(tool/wipe {:f inc})")).error.reason).toBe("invalid-arguments");
    expect((await rt.eval("(let [a (atom 1)] (tool/apply {:f #(swap! a + %) :x 1}))")).error.message).toMatch(/atom/);
    expect(wipe.calls).toEqual([]);
  });

  test("the host passes one as source, and data that looks like one stays data", async () => {
    const rt = await startRuntime({ agents: { apply: applier([]) } });
    expect(await rt.run("apply", { f: "(fn [x] x)", x: { $fn: "(fail 1)" } })).toEqual({ $fn: "(fail 1)" });
  });
});

test("a workflow declares its signature and tools in its ns form", async () => {
  const rt = await startRuntime({ tools: { lookup: lookup(), wipe: counted() } });
  const header = '(ns w "Doubles." {:signature "(n :int) -> :int" :tools [lookup]})\n';
  expect(await rt.run(workflow(`${header}(tool/lookup {:id data/n})`), { n: 2 })).toBe(4);
  expect((await rt.runOutcome(workflow(`${header}1`), {})).error.reason).toBe("invalid-input");
  expect((await rt.runOutcome(workflow(`${header}(tool/wipe)`), { n: 2 })).error).toMatchObject({
    reason: "unknown-tool",
    line: 2,
  });
  expect(() => workflow("(ns w {:tool []})", "w.clj")).toThrow(/^w\.clj:1:14: A workflow has no :tool/);
});
