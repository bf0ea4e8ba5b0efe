import { readdirSync, readFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { pack, unpack } from "../../src/data/pack.ts";
import { needsOf } from "../../src/lisp/needs/needs.ts";
import { rules } from "../../src/lisp/needs/rules.ts";
import { packNeeded } from "../../src/runtime/inputs.ts";
import { verdictOf } from "../support/lisp.ts";

// A program is sent only the fields that it can touch. It must never be able to tell.

const row = (id) => ({
  id,
  group: "xy"[id % 2],
  n: (id * 7) % 5,
  "a-b": id,
  a_b: -id,
  inner: { id, n: id % 3, note: "deep" },
  lines: [{ n: id, note: "first", inner: { n: 1, note: "" } }, ...(id % 3 ? [] : [{ n: 2, id, note: "second" }])],
  ...(id % 4 ? { note: `row ${id}` } : {}),
});
const data = {
  rows: Array.from({ length: 70 }, (_, id) => row(id)),
  few: [row(1), row(2), row(3)],
  one: row(3),
  pair: ["inner", row(5)],
  by_name: { x: row(1), y: row(2) },
};

const sent = (source, inputs = data) => unpack(pack(inputs, undefined, needsOf(source)));
const agrees = (source, inputs = data) =>
  expect(verdictOf(source, sent(source, inputs)), source).toEqual(verdictOf(source, inputs));

test.each([
  ["(sum-by :n data/rows)", ["n"]],
  ["(->> data/rows (filter #(pos? (:n %))) (group-by :group) (map (fn [[g rs]] [g (count rs)])))", ["group", "n"]],
  [
    "(defn f [{:keys [id] {:keys [n]} :inner}] (+ id n)) (mapv f (take 3 (sort-by (juxt :n :id) data/rows)))",
    ["id", "n", "inner"],
  ],
  ["(let [index (into {} (map (juxt :id identity) data/rows))] (:n (index 3)))", ["id", "n"]],
  ["(for [r data/rows l (:lines r)] (select-keys l [:n]))", ["lines"]],
  ["(into [] (comp (filter :note) (map :id)) data/rows)", ["id", "note"]],
  ["(map :a-b data/rows)", ["a-b", "a_b"]],
])("%s is sent only %j", (source, keys) => {
  expect(Object.keys(sent(source).rows[1])).toEqual(keys);
  expect(sent(source).one).toBe(null);
  agrees(source);
});

test.each([
  "(tool/echo {:n (count data/rows)})",
  "(def r (first data/rows)) (defn f [] r) (def r (last data/rows)) (f)",
  "(count data/rows",
  `(let [f0 (fn [x] x) ${Array.from({ length: 40 }, (_, n) => `f${n + 1} (fn [x] [(f${n} x) (f${n} x)])`).join(" ")}] (f40 data/rows))`,
])("a program that reaches the gate, is faulty or is hard to follow is given everything: %#", (source) => {
  expect(needsOf(source)).toBeUndefined();
});

test.each([
  '(get (doall (group-by :group data/rows)) "x")',
  "(:row (doall {:row data/one}))",
  "(:inner (doall (select-keys data/one [:inner])))",
])("a map that is handed back as it is keeps its fields: %s", (source) => agrees(source));

test("the corpus gives the same verdicts on what it is sent", () => {
  const folder = new URL("../fixtures/corpus/", import.meta.url);
  const inputs = JSON.parse(readFileSync(new URL("data.json", folder), "utf8"));
  const programs = readdirSync(folder)
    .filter((name) => name.endsWith(".jsonl"))
    .flatMap((name) => readFileSync(new URL(name, folder), "utf8").trim().split("\n"))
    .map((line) => JSON.parse(line).program)
    .filter((program) => program.includes("data/"));
  expect(programs.length).toBeGreaterThan(50);
  for (const program of programs) agrees(program, inputs);
});

// Each is a form with a hole. Chained at random they are mostly nonsense, which must fail in the same way.
const STEPS =
  `(:n _)|(:inner _)|(:lines _)|(:a-b _)|(get _ "a_b")|(get _ 0)|(get _ :note 1)|(get _ (keyword "inner"))|(get-in _ [:inner :n])
|(get-in _ [0 :lines 0])|(first _)|(second _)|(last _)|(nth _ 1 nil)|(nth _ 0.5)|(count _)|(empty? _)|(not-empty _)|(keys _)|(vals _)|(seq _)|(vec _)|(rest _)
|(reverse _)|(doall _)|(take 2 _)|(drop 1 _)|(concat _ data/few)|(cons data/one _)|(cons _ nil)|[_ data/one]|[1 _]|{:inner _}|{:a_b _ :n 1}|{(str "n") _}|#{_}
|(map :inner _)|(map :n _)|(map second _)|(map val _)|(map count _)|(mapcat :lines _)|(keep :note _)|(map vector _ data/few)|(map-indexed vector _)
|(filter :note _)|(remove (comp odd? :n) _)|(some :inner _)|(every? :n _)|(sort-by :n > _)|(sort-by "id" _)|(group-by :group _)|(group-by :inner _)
|(partition 2 _)|(partition-by :n _)|(distinct-by :n _)|(max-by :n _)|(apply max-key :n _)|(sum-by :n _)|(contains? _ :note)|(select-keys _ [:inner :a-b])
|(assoc _ :a-b 1)|(assoc _ :inner data/one)|(update _ :inner assoc :n 9)|(update _ :lines first)|(dissoc _ :n)|(dissoc _ :a-b)|(dissoc _ 0)|(zipmap [:n :inner] _)
|(update-vals _ :n)|(update-vals _ identity)|(into [] _)|(into {} _)|(into {} (map (juxt :group identity) _))|(into {} [_])|(_ :inner)|(_ 0)|(_ "x")|(map _ [:n :x])
|(let [{:keys [n inner]} _] [n inner])|(let [[a b] _] b)|(let [[a & more] _] more)|(let [{:keys [inner]} (seq _)] inner)|(for [x _ y (:lines x)] y)|(for [[k v] _] v)
|(reduce (fn [a x] (:inner x)) nil _)|(reduce conj [] _)|(into [] (comp (filter :note) (map :inner) (take 2)) _)|(into #{} (mapcat :lines) _)|(into {} (map (juxt :group :inner)) _)
|(transduce (keep :inner) conj _)|(sequence (comp (drop 1) (distinct)) _)|(sequence (map-indexed vector) _)|(sort #(- (:n %1) (:n %2)) _)|(sort :desc _)|(((map :inner) conj) [] _)|(loop [x _ i 0] (if (< i 1) (recur (first x) 1) x))|((fn f [x d] (if d (f (:inner x) nil) x)) _ 1)
|((fn [& xs] xs) _)|(let [x _] ((fn [] x)))|(let [x _] (deref (delay x)))|(let [x _] ((first (shuffle [(fn [] x)]))))|(or (:missing data/one) _)|(= _ data/one)
|(try (throw (ex-info "" {:inner _})) (catch Exception e (ex-data e)))|(str _)|((juxt :n :inner) _)|((complement :n) _)|((if (:n data/one) :inner :n) _)`
    .split("|")
    .map((step) => step.trim());

test("random chains of calls give the same verdicts on what they are sent", () => {
  const start = fc.constantFrom("data/rows", "data/few", "data/one", "data/pair", "data/by-name");
  const steps = fc.array(fc.constantFrom(...STEPS), { minLength: 1, maxLength: 5, size: "max" });
  const property = fc.property(start, steps, (input, chain) => {
    agrees(chain.reduce((inner, step) => step.replace(/(?<!a)_/, inner), input));
  });
  fc.assert(property, { numRuns: 2000, seed: 11 });
}, 100_000);

test("every function that has a rule gives the same verdict, whatever it is passed", () => {
  const holder = fc.constantFrom(
    ...["data/rows", "data/few", "data/one", "data/pair", "data/by-name"],
    ...["(group-by :group data/few)", "{:inner data/one}", "[data/one data/one]", "(map :inner data/few)"],
  );
  const other = fc.constantFrom(":inner", ":n", '"x"', "1", "nil", "[:inner]", "{}", "[]", "identity", "vector");
  const args = fc.tuple(fc.array(fc.oneof(other, other, holder), { maxLength: 2 }), holder, fc.nat(2));
  const look = fc.constantFrom("_", "(first _)", "(:inner _)", '(get _ "x")', "(count _)", "(map :id _)");
  for (const name of [...rules.keys()].filter((name) => !name.startsWith("internal/"))) {
    const property = fc.property(args, look, ([others, held, at], then) => {
      agrees(then.replace("_", `(${name} ${others.toSpliced(at, 0, held).join(" ")})`));
    });
    fc.assert(property, { numRuns: 250, seed: 11 });
  }
}, 100_000);

test("inputs are refused just when they would be in full", async () => {
  const rows = (extra) => ({ rows: Array.from({ length: 500 }, (_, n) => ({ n, extra })) });
  const packed = (extra, maxBytes = 1e6) => unpack(packNeeded("(sum-by :n data/rows)", rows(extra), maxBytes).bytes);
  await vi.waitFor(() => expect(packed("unused").rows[1]).toEqual({ n: 1 }));
  const circular = { self: {} };
  circular.self = circular;
  expect(() => packed(() => 1)).toThrow("A function is not data.");
  expect(() => packed(circular)).toThrow(/circular|valueBytes/);
  expect(() => packed("x".repeat(2e6))).toThrow(/valueBytes limit of 1000000/);
  // A text that repeats is packed, and charged, only once.
  expect(packed("x".repeat(1e4)).rows).toHaveLength(500);
});
