import { expect, test } from "vitest";
import { DEFAULT_LIMITS } from "../../src/engine/limits.ts";
import { EDITION } from "../../src/lisp/protocol.ts";
import { Scope } from "../../src/lisp/scope.ts";

const SETUP = "(def xs [1 2 3 4]) (defn pay [x] (tool/pay {:x x}))";

/** The mark on each request of the last source. All of them run in one scope. */
function marks(sources, edition = EDITION) {
  const scope = new Scope({}, { check() {} });
  let found = [];
  for (const source of sources) {
    found = [];
    let step = scope.start({ source, edition, at: 0, seed: "", limits: DEFAULT_LIMITS, wants: "data" });
    while (!step.verdict) {
      found.push(...step.requests.map(({ cutShortBy }) => cutShortBy));
      step = scope.resume(step.requests.map(({ id, args }) => ({ id, at: 0, reply: { value: args } })));
    }
    expect(step.verdict.error).toBeUndefined();
  }
  return found;
}

test.each([
  ["(first (filter #(:x (pay %)) xs))", "first"],
  ["(first (for [x xs :when (pay x)] x))", "first"],
  ["(first (for [a [1] x xs] (pay x)))", "first"],
  ["(vec (take 2 (map pay xs)))", "take"],
  ["(take 2 (pmap pay xs))", "take"],
  ["(take 2 (repeatedly 4 #(pay 1)))", "take"],
  ["(some :x (map pay xs))", "some"],
  ["(every? :x (map pay xs))", "every?"],
  ["(nth (keep pay xs) 1)", "nth"],
  ["(take-while :x (map pay xs))", "take-while"],
  ["(if (seq (remove pay xs)) 1 2)", "seq"],
  ["(when-first [r (map pay xs)] r)", "first"],
  ["(let [[a b] (map pay xs)] [a b])", "destructuring"],
  ["(let [[a & _] (map pay xs)] a)", "destructuring"],
  ["(->> xs (map pay) (filter :x) (map :x) (drop 1) first)", "first"],
  ["(some->> xs (map pay) first)", "first"],
  ["(first (mapcat (fn [x] [(pay x)]) xs))", "first"],
  ["(let [rs (map pay xs) good (filter :x rs)] (when (seq good) (first good)))", "seq"],
  ["(def rs (map pay xs)) (second rs)", "second"],
  ["(first (if xs (try (map pay xs) (catch Exception e nil)) []))", "first"],
  ["(into [] (comp (filter :x) (take 1)) (map pay xs))", "take"],
  ["(first (sequence (map pay) xs))", "first"],
  ["(reduce (fn [_ r] (reduced r)) nil (map pay xs))", "reduced"],
  ["(reduce #(reduced %2) (map pay xs))", "reduced"],
  ["(doseq [r (map pay xs)] (when (:x r) (return r)))", "return"],
  ["(for [r (map pay xs) :while (:x r)] r)", ":while"],
  ["(defn all [ys] (map pay ys)) (defn good [ys] (filter :x (all ys))) (first (good xs))", "first"],
  ["(defn pick [rs] (first rs)) (pick (map pay xs))", "first"],
  ["(defn good [rs] (filter :x rs)) (first (good (map pay xs)))", "first"],
  ["(letfn [(all [ys] (map pay ys))] (first (all xs)))", "first"],
  ["(defn all [ys] (lazy-seq (when (seq ys) (cons (pay (first ys)) (all (rest ys)))))) (take 2 (all xs))", "take"],
  ["(apply first [(map pay xs)])", "first"],
  ["(apply take 2 [(map pay xs)])", "take"],
  ["(first (apply map pay [xs]))", "first"],
  ["(let [inputs [xs]] (first (apply map pay inputs)))", "first"],
  ["(first (apply concat (map #(vector (pay %)) xs)))", "first"],
  ["((comp :x first) (map pay xs))", "first"],
  ["((comp first filter) pay xs)", "first"],
  ["((comp first (partial filter pay)) xs)", "first"],
  ["(def pick (comp :x first #(map pay %))) (pick xs)", "first"],
  ["(first ((comp rest (partial map pay)) xs))", "first"],
  ["((partial take 2) (map pay xs))", "take"],
  ["(let [head first] (head (map pay xs)))", "first"],
])("%s is cut short by %s", (source, by) => {
  expect(marks([`${SETUP} ${source}`])).toEqual([by, by, by, by]);
});

test.each([
  "(map pay xs)",
  "(do (map pay xs) nil)",
  "(first (mapv pay xs))",
  "(first (doall (map pay xs)))",
  "(first (sort-by :x (map pay xs)))",
  "(map pay (take 2 xs))",
  "(first (map pay (take 1 xs)))",
  "(take 4 (map pay xs))",
  "(some pay xs)",
  "(take-while pay xs)",
  "(first (drop-while #(not (pay %)) xs))",
  "(into [] (comp (map pay) (take 2)) xs)",
  "(first (sequence (comp (filter pay) (take 1)) xs))",
  "(let [[a b] (pmap pay [1 2])] [a b])",
  "(let [[a & more] (map pay xs)] [a more])",
  "(let [[a :as all] (map pay xs)] [a (count all)])",
  "(let [rs (map pay xs)] {:first (first rs) :count (count rs)})",
  "(let [rs (map pay xs)] (map pay rs) (first rs))",
  "(let [rs (map pay xs)] (dotimes [i 4] (nth rs i)))",
  "(defn total [] (count rs)) (def rs (map pay xs)) (first rs) (total)",
  "(loop [rs (map pay xs)] (when (seq rs) (first rs) (recur (rest rs))))",
  "(defn walk-all [rs] (when (seq rs) (walk-all (rest rs)))) (walk-all (map pay xs))",
  "(defn kept [] (let [rs (map pay xs)] (fn [] rs))) (count ((kept)))",
  "(defn logged [] (pay 0) (map inc xs)) (first (logged))",
  "(first (map inc (do (pay 0) xs)))",
  "(first (map :x (mapv pay xs)))",
  "(apply vector (map pay xs))",
  "(count (apply concat (map #(vector (pay %)) xs)))",
  "((comp first vec) (map pay xs))",
  "((comp first (partial mapv pay)) xs)",
  "((comp pay first (partial map inc)) xs)",
  "((comp first (partial map inc) (partial mapv #(:x (pay %)))) xs)",
  "((comp first (partial map pay)) [1])",
])("%s is not cut short", (source) => {
  expect(new Set(marks([`${SETUP} ${source}`]))).toEqual(new Set([undefined]));
});

test("a function from an earlier turn is marked only where its result is read in part", () => {
  const helpers = `${SETUP} (defn all [ys] (pay 0) (map pay ys)) (defn pick [rs] (first rs))`;
  const [no, yes] = [undefined, "first"];
  expect(marks([helpers, "(pick (all [1 2])) (count (all [1 2]))"])).toEqual([no, yes, yes, no, no, no]);
});

test("a turn of the first edition is not marked", () => {
  expect(marks([`${SETUP} (first (map pay [1 2]))`], 1)).toEqual([undefined, undefined]);
});
