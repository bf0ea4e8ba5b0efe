import { describe, expect, test } from "vitest";
import { tool } from "../../src/index.ts";
import { evaluate, verdictOf } from "../support/lisp.ts";
import { counted, startRuntime } from "../support/runtime.ts";

function callsOf(source) {
  const calls = [];
  const answer = ({ args }) => ({ value: calls.push(args.n) && args });
  const verdict = verdictOf(`(defn call [n] (:n (tool/write {:n n}))) ${source}`, {}, { answer });
  return verdict.error?.message ?? calls;
}

const CALLING = "(defn calling [rf] (fn ([] (rf)) ([total] (rf total)) ([total n] (rf total (call n)))))";

describe("a callback that can reach the gate", () => {
  test.each([
    "(map call [1 2 3])",
    "(for [n [1 2 3]] (call n))",
    "(first (filter call [1 2 3]))",
    "(mapcat (comp list call) [1 2 3])",
    "(sequence (map call) [1 2 3])",
    "(eduction (map inc) (keep call) [0 1 2])",
    "(map (partial apply call) [[1] [2] [3]])",
    "(update {:ns [1 2 3]} :ns (partial map call))",
    "(split-with #(< (call %) 3) [1 2 3 4])",
    "(reductions #(call %2) 0 [1 2 3])",
    "(defmulti m odd?) (defmethod m :default [n] (call n)) (map m [1 2 3])",
    "(defn each [f xs] (lazy-seq (when (seq xs) (cons (f (first xs)) (each f (rest xs)))))) (each call [1 2 3])",
    "(defn each [f xs] (map #(f %) xs)) (each call [1 2 3])",
    "(let [m {:f call}] (map #((:f m) %) [1 2 3]))",
    "(let [make (fn [] call)] (map #((make) %) [1 2 3]))",
    "(let [f (if true call inc)] (map #(f %) [1 2 3]))",
    "(loop [f call] (map #(f %) [1 2 3]))",
    "(let [a (atom inc)] (reset! a (comp call identity)) (map #(@a %) [1 2 3]))",
    "(defn run [xf] (sequence #(xf %) [1 2 3])) (run (map call))",
    "(transduce (fn [rf] (fn ([r] r) ([r x] (map #(rf r %) [x])))) (fn [_ n] (call n)) 0 [1 2 3])",
    "(iteration call :initk 1 :kf #(when (< % 3) (inc %)))",
    "(map #(trampoline (fn [] (fn [] (call %)))) [1 2 3])",
    "(defn later [n] #(call n)) (defn each [] (run! #(trampoline later %) [1 2 3])) (each)",
    `${CALLING} (defn each [] (into [] calling [1 2 3]) nil) (each)`,
    `${CALLING} (defn each [] (transduce calling + [1 2 3]) nil) (each)`,
    `${CALLING} (sequence calling [1 2 3])`,
    `${CALLING} (eduction (map inc) calling [0 1 2])`,
  ])("runs at once, once and in order in %s", (source) => {
    expect(callsOf(`${source} nil`)).toEqual([1, 2, 3]);
  });

  test.each([
    ["(take 2 (map call (range)))", /endless/],
    ["(take 2 (iterate call 1))", /endless/],
    ["(defn each [f] (map #(f %) (range))) (each call) nil", /endless/],
    ["(defn each [f] (for [n (range) :when (> n 5)] (f n))) (take 9 (each call)) (return 1)", /endless/],
    ["(defn each [m] (repeatedly #((:f m) 1))) (def kept (each {:f (partial call)})) nil", /endless/],
    ["(let [a (atom inc)] (iterate #(@a %) 1) (reset! a call) nil)", /endless/],
    ["(map #(% 1) (map identity (repeat call))) nil", /endless/],
    ["(map #(% 1) (cycle [inc call])) nil", /endless/],
    ["(defn each [f] (map #(f %) (range))) (first (each call))", /lazy or endless/],
    ["@(delay (call 1))", /from a delay/],
    ["(map #(force (delay (call %))) [1 2]) nil", /from a delay/],
    ['(map #(str/replace % #"a" (fn [_] (call 1))) ["a"]) nil', /cannot be called/],
    ["(sorted-set-by #(- (call %1) %2) 1 2)", /comparator/],
    ["(let [a (atom 0)] (pmap (fn [n] (swap! a #(+ % (call n)))) [1 2]))", /atom changed/],
  ])("is refused where it could be lost or repeated: %s", (source, message) => {
    expect(callsOf(source)).toMatch(message);
  });
});

test("an endless sequence that holds no tool may go unread beside one that is passed around", () => {
  const each = "(defn each [f xs] (map #(f %) xs))";
  expect(callsOf(`${each} (each inc (range)) (each call (take 2 (each inc (range)))) nil`)).toEqual([1, 2]);
});

test.each([
  "(map #((:next ops) %) (range))",
  "(iterate #((:next ops) %) 1)",
  "(map #((:next ops) (nth [1 2] %)) (range))",
])("an endless sequence that could reach a tool and calls none may go unread: %s", (delays) => {
  const retry = `(defn retry [ops] (loop [delays ${delays}] (or ((:send ops) 1) (recur (rest delays)))))`;
  expect(callsOf(`${retry} (retry {:send call :next inc})`)).toEqual([1]);
});

test("such a sequence can be read in a later turn, unless looking into it changed something", async () => {
  const session = (await startRuntime({ tools: { pay: counted() } })).session();
  await session.eval("(def n (atom 0)) (defn labels [f] (let [ops {:pay tool/pay :f f}] (map #((:f ops) %) (range))))");
  await session.eval("(def kept (labels str))");
  expect((await session.eval("(take 2 kept)")).value).toEqual(["0", "1"]);
  expect((await session.eval("(def kept (labels (fn [_] (swap! n inc))))")).error.message).toMatch(/endless/);
  expect((await session.eval("@n")).value).toBe(0);
});

test("a program's own transducer stays lazy over an endless sequence", () => {
  const twice = "(fn [rf] (fn ([total] (rf total)) ([total n] (rf total (* 2 n)))))";
  expect(callsOf(`(run! call (take 3 (sequence ${twice} (range))))`)).toEqual([0, 2, 4]);
});

test("a function that comes to call a tool in a later turn is not dropped by its earlier, lazy callers", async () => {
  const session = (await startRuntime({ tools: { pay: counted() } })).session();
  await session.eval("(defn settle [n] n) (let [k 1] (defn settle-all [ns] (map #(settle (* k %)) ns)))");
  const { error } = await session.eval("(defn settle [n] (tool/pay {:n n})) (settle-all [1 2]) :done");
  expect(error.message).toMatch(/Define that function again/);
  expect((await session.eval("(first (settle-all (range 1000000000000)))")).value).toBe(0);
});

test("a generator that calls its argument stays lazy beside tools that are only called", () => {
  const unfold = "(defn unfold [f x] (lazy-seq (cons x (unfold f (f x)))))";
  expect(callsOf(`${unfold} (map call (take 3 (unfold #(* 2 %) 1))) nil`)).toEqual([1, 2, 4]);
});

describe("a name that is defined again to call a tool", () => {
  const session = async () => {
    const tools = { echo: tool({ signature: "(n :int) -> :int", effect: "read", run: ({ n }) => n * 10 }) };
    return (await startRuntime({ tools })).session();
  };

  test("is followed by the functions of earlier turns, and by their callers", async () => {
    const repl = await session();
    await repl.eval(
      '(defn price [n] n) (defn prices "Doc." [ns] (map price ns)) (defn total [ns] (reduce + (prices ns)))',
    );
    expect((await repl.eval("(defn price [n] (tool/echo {:n n})) (total [1 2])")).value).toBe(30);
    expect((await repl.eval("(prices [3])")).value).toEqual([30]);
    expect((await repl.eval("(total 5)")).error.message).toMatch(/earlier turn/);
  });

  test("is refused where compiling the caller again would change its meaning", async () => {
    const repl = await session();
    await repl.eval(
      "(defn price [n] n) (defn next-price [n] (inc (price n))) (let [k 2] (defn twice [n] (* k (price n))))",
    );
    await repl.eval("(def inc dec)");
    await repl.eval("(defn price [n] (tool/echo {:n n}))");
    for (const call of ["(next-price 1)", "(twice 1)"]) {
      expect((await repl.eval(call)).error.message).toMatch(/Define that function again/);
    }
  });
});

test("a decimal leaves a program with all of its digits", () => {
  expect(evaluate("[19.90M 0.1M 12345678901234567.89M (with-precision 20 (/ 1M 3)) 1E+20M]")).toEqual([
    19.9,
    0.1,
    "12345678901234567.89",
    "0.33333333333333333333",
    10n ** 20n,
  ]);
});

test("a quotient of integers is a float to everything but arithmetic among integers", () => {
  const half = "(/ 5 2)";
  expect(
    evaluate(`[${half} (str ${half}) (= 2.5 ${half}) (count (set [[2.5] [${half}] 2.5 ${half}])) (str (* 2 ${half}))]`),
  ).toEqual([2.5, "2.5", true, 2, "5"]);
  expect(evaluate("(reduce + (map #(/ 1 %) (range 1 1001)))")).toBeCloseTo(7.485470860550345, 12);
  expect(verdictOf(`(/ ${half} 0)`).error.message).toBe("Divide by zero");
});

test("a long run of an endless sequence does not fail on an item that is never asked for", () => {
  expect(evaluate("(count (take-while #(< % 1) (map #(/ 1 %) (iterate dec 20010))))")).toBe(20009);
  expect(evaluate("(last (take-while pos? (iterate #(if (pos? %) (dec %) (/ 1 0)) 20010)))")).toBe(1);
  expect(verdictOf("(nth (map #(/ 1 %) (iterate dec 20010)) 20010)").error.reason).toBe("arithmetic-error");
});

describe("a pending value", () => {
  const withPending = (source) => verdictOf(`(let [p (tool/write {})] ${source})`, {}, { answer: () => ({ held: 0 }) });

  test.each([
    "(first (vec (list p)))",
    "(peek (into [] (map identity) [1 p]))",
    "(last (doall (mapv identity (concat [1] [p]))))",
    "(get (zipmap [:a] [p]) :a)",
    "(get-in (assoc-in {} [:a :b] p) [:a :b])",
    "(:a (merge {} (hash-map :a p)))",
    "(second (reduce conj [] [1 p]))",
    "(first (for [x [p]] x))",
    "(let [[{:keys [a]}] [{:a p}]] a)",
    "(let [a (atom [])] (swap! a conj p) (first @a))",
    "(first (vals (update {} :a (constantly p))))",
    "(:r (first (sort-by :n [{:n 2} {:n 1 :r p}])))",
    "(ffirst (partition 1 (reverse (take 1 (repeat p)))))",
    "(nth (apply vector 1 [p]) (count [p]))",
  ])("is carried through %s", (source) => {
    expect(withPending(source)).toMatchObject({ value: { $pending: 0 }, pending: true });
  });

  test.each(
    `(count p)|(first p)|(nil? p)|(some? p)|(map? p)|(= p p)|(= [p] [1])|(:a p)|(get {} p)|(get-in {:a p} [:a :b] 1)|(if p 1 2)
    (filter identity [p])|(keep identity [p])|(remove nil? [p])|(flatten [p])|(distinct [p])|(dedupe [p p])|(set [p])|(frequencies [p])
    (group-by identity [p])|(sort [p 1])|(sum-by identity [p])|(max-by identity [p])|(reduce + [1 p])|(some identity [p])|(hash [p])
    (mapcat identity [p])|(into {} [p])|(conj {} p)|(merge {} p)|(apply str [p])|(walk/postwalk identity [p])|((fnil list 1) p)
    (let [[a] p] a)|(let [{:keys [a]} p] a)|(case p 1 2 3)|(cons 1 p)|(reduce + 0 p)|(sorted-set p)|((memoize list) p)|(not p)
    (keys [p])|(describe [[p]])|(print-table [[p]])`.split(/\||\n\s*/),
  )("halts the program, past any catch, in %s", (source) => {
    expect(withPending(`(try (doall (flatten [${source}])) 1 (catch Throwable e 2))`).kind).toBe("halted");
  });
});

test("a failed turn undoes its changes to atoms, arrays, transients, caches and methods", async () => {
  const session = (await startRuntime()).session();
  await session.eval(`(def a (atom 1)) (def arr (int-array 1)) (def t (transient [])) (def p (promise)) (def d (delay @a))
    (def f (memoize (fn [_] @a))) (defmulti m identity) (defmethod m :default [_] 0) (aset arr 0 1)`);
  const failed = await session.eval(
    `(reset! a 2) (aset arr 0 2) (aset arr 0 3) (conj! t 2) (deliver p 2) @d (f 0) (defmethod m 1 [_] 2) (derive :a :b) (/ 1 0)`,
  );
  expect(failed.error.reason).toBe("arithmetic-error");
  const { value } = await session.eval("[@a (vec arr) (count t) (realized? p) @d (f 0) (m 1) (isa? :a :b)]");
  expect(value).toEqual([1, [1], 0, false, 1, 1, 0, false]);
});

describe("PTC-Lisp's own functions", () => {
  const rows = [{ n: 10, id: 1 }, { n: null, id: 2 }, { id: 3 }, { n: 20, id: 4 }, { n: 20, id: 5 }];

  test.each([
    ['[(sum-by :n data/rows) (sum-by "n" data/rows) (str (avg-by :n data/rows))]', [50, 50, "16.666666666666668"]],
    ["(map :id [(min-by :n data/rows) (max-by :n data/rows) (max-by :id {:id 1} {:id 2})])", [1, 4, 2]],
    ["[(sum []) (avg []) (avg-by :n []) (min-by :n []) (str (avg [10 20]))]", [0, null, null, null, "15.0"]],
    ["(for [x [1 2]] (println x) (inc x))", [2, 3]],
    ["(map :id (distinct-by :n data/rows))", [1, 2, 4]],
    [
      "[(sort :desc [1 3 2]) (map :id (sort-by :n :desc data/rows))]",
      [
        [3, 2, 1],
        [4, 5, 1, 2, 3],
      ],
    ],
    [
      "[(combinations [1 2 3] 2) (zip [1 2] [3 4]) (entries {:a 1})]",
      [
        [
          [1, 2],
          [1, 3],
          [2, 3],
        ],
        [
          [1, 3],
          [2, 4],
        ],
        [["a", 1]],
      ],
    ],
  ])("%s", (source, expected) => {
    expect(evaluate(source, { rows })).toEqual(expected);
  });
});

test.each([
  ["(mpa inc [1])", /Did you mean map\b/],
  ['(task "a" 1)', /ledger/],
  ['(task-reset "a")', /idempotency-key/],
  ['(step-done "a" "b")', /println/],
  ['(slurp "x")', /no I\/O/],
  ["(defmacro m [x] x)", /no macros/],
  ["(eval '(+ 1 2))", /run time/],
  ["(diff 1 2)", /clojure\.data\/diff/],
  ["(map inc data/nope)", /no input data\/nope/],
])("%s says what to write instead", (source, hint) => {
  expect(verdictOf(source).error.message).toMatch(hint);
});
