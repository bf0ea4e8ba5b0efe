import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { quoted } from "../../src/lisp/forms.ts";
import { read } from "../../src/lisp/reader.ts";
import { assoc, conj, dissoc, get, mapOf } from "../../src/lisp/values/access.ts";
import { compare } from "../../src/lisp/values/compare.ts";
import { HashMap, HashSet } from "../../src/lisp/values/hashed.ts";
import { equals, identityOf } from "../../src/lisp/values/identity.ts";
import { join } from "../../src/lisp/values/joined.ts";
import { float } from "../../src/lisp/values/numbers.ts";
import { toSource } from "../../src/lisp/values/print.ts";
import { count, drop, EMPTY, Lazy, listOf, toArray } from "../../src/lisp/values/sequence.ts";
import { SortedMap } from "../../src/lisp/values/sorted.ts";
import { Trie } from "../../src/lisp/values/trie.ts";
import { Char, Keyword, Sym } from "../../src/lisp/values/types.ts";
import { evaluate } from "../support/lisp.ts";

const holds = (property, numRuns = 300) => fc.assert(property, { seed: 20240115, numRuns });

const nested = (leaf) =>
  fc.letrec((tie) => {
    const items = fc.array(tie("value"), { maxLength: 3 });
    const entries = fc.array(fc.tuple(tie("value"), tie("value")), { maxLength: 3 });
    const collections = [
      items,
      items.map(listOf),
      items.map((all) => Trie.from(all)),
      items.map(HashSet.of),
      entries.map(mapOf),
      entries.map(HashMap.of),
    ];
    return { value: fc.oneof({ maxDepth: 3 }, leaf, leaf, ...collections) };
  }).value;

const name = fc.constantFrom("a", "order-id", "a/b", "ok?", "__proto__", "constructor");
const anyValue = nested(
  fc.oneof(
    fc.constantFrom(null, true, false, 2n ** 70n, -(2n ** 53n)),
    fc.maxSafeInteger(),
    fc.double({ noNaN: true }).map(float),
    fc.string({ unit: "binary", maxLength: 5 }),
    name.map((text) => new Keyword(text)),
    name.map((text) => new Sym(text)),
    fc.constantFrom(...'a \n\\(";,').map(Char.of),
  ),
);

test("what is printed reads back as an equal value", () => {
  holds(
    fc.property(anyValue, (value) => equals(quoted(read(toSource(value))[0]), value)),
    1000,
  );
});

test("two values are equal exactly when they hash alike", () => {
  // Few leaves, so that equal pairs are common, and look-alikes among them.
  const leaves = fc.constantFrom(
    null,
    1,
    float(1),
    "1",
    "a",
    new Keyword("a"),
    new Sym("a"),
    Char.of("a"),
    "\0k1:a",
    "nil",
  );
  const sample = fc.sample(nested(leaves), { seed: 7, numRuns: 500 });
  const identities = sample.map(identityOf);
  let equalPairs = 0;
  for (const [index, a] of sample.entries()) {
    for (const [other, b] of sample.slice(0, index).entries()) {
      if (equals(a, b) !== (identities[index] === identities[other])) expect.fail(`${toSource(a)} and ${toSource(b)}`);
      if (typeof a === "object" && a !== b && equals(a, b)) equalPairs++;
    }
  }
  expect(equalPairs).toBeGreaterThan(100);
});

/** Applies each step to a recent version, so that versions branch, and then checks that every one is intact. */
function versions(start, model, operations, check) {
  const step = fc.record({ back: fc.nat(2), operation: fc.nat(operations.length - 1), n: fc.nat(1200) });
  holds(
    fc.property(fc.array(step, { minLength: 20, maxLength: 60 }), (steps) => {
      const all = [[start, model]];
      for (const { back, operation, n } of steps)
        all.push(operations[operation](...all[Math.max(0, all.length - 1 - back)], n));
      for (const [ours, theirs] of all) check(ours, theirs);
    }),
    40,
  );
}

const upTo = (n) => Array.from({ length: n }, (_, index) => index);
const sameItems = (ours, theirs) => expect([count(ours), toArray(ours).join()]).toEqual([theirs.length, theirs.join()]);

describe("a collection behaves as its plain model does", () => {
  test("vectors", () => {
    const slice = (ours, from, to) => (ours instanceof Trie ? ours : Trie.from(ours)).slice(from, to);
    versions(
      [],
      [],
      [
        (ours, theirs, n) => [upTo(n).reduce((all, item) => conj(all, item), ours), [...theirs, ...upTo(n)]],
        (ours, theirs, n) => [conj(ours, n), [...theirs, n]],
        (ours, theirs, n) => [
          assoc(ours, n % (theirs.length + 1), -n),
          theirs.toSpliced(n % (theirs.length + 1), 1, -n),
        ],
        (ours, theirs, n) => [slice(ours, Math.min(n, theirs.length), theirs.length), theirs.slice(n)],
        (ours, theirs, n) => [slice(ours, 0, Math.min(n, theirs.length)), theirs.slice(0, n)],
      ],
      sameItems,
    );
  });

  test("concatenations", () => {
    const lazy = (n) => new Lazy(() => upTo(n % 70));
    versions(
      EMPTY,
      [],
      [
        (ours, theirs, n) => [join(ours, lazy(n)), [...theirs, ...upTo(n % 70)]],
        (ours, theirs, n) => [join(lazy(n), ours), [...upTo(n % 70), ...theirs]],
        (ours, theirs, n) => [drop(n % 50, ours), theirs.slice(n % 50)],
      ],
      sameItems,
    );
  });

  test.each([
    ["maps", {}, (entries) => entries],
    ["sorted maps", new SortedMap(compare), (entries) => entries.sort(([a], [b]) => (a < b ? -1 : 1))],
  ])("%s", (_, start, ordered) => {
    const names = (n) => upTo(n % 20).map((index) => `k${(n + 7 * index) % 90}`);
    versions(
      start,
      new Map(),
      [
        (ours, theirs, n) => [
          names(n).reduce((map, key) => assoc(map, new Keyword(key), n), ours),
          new Map([...theirs, ...names(n).map((key) => [key, n])]),
        ],
        (ours, theirs, n) => [
          names(n).reduce((map, key) => dissoc(map, new Keyword(key)), ours),
          new Map([...theirs].filter(([key]) => !names(n).includes(key))),
        ],
      ],
      (ours, theirs) => {
        sameItems(
          toArray(ours).map(([key, value]) => [key.name, value]),
          ordered([...theirs]),
        );
        expect(get(ours, new Keyword("k7"))).toBe(theirs.get("k7") ?? null);
      },
    );
  });
});

// `f` is inc and `p` is odd?, written once as plain functions and once through a tool.
const WITH_CALLBACKS = `
(map f xs) (mapv #(+ (f %1) %2) xs (rest xs)) (filter p xs) (remove p xs) (keep #(when (p %) %) xs) (mapcat #(list % (f %)) xs)
(map-indexed #(+ %1 (f %2)) xs) (take-while p xs) (drop-while p xs) (split-with p xs) (partition-by p xs) (distinct-by p xs)
(reduce #(+ %1 (f %2)) 0 xs) (reduce #(if (p %2) %1 (reduced %2)) 0 xs) (reductions #(+ %1 (f %2)) 0 xs) (reduce-kv #(+ %1 %2 (f %3)) 0 xs)
(some p xs) (every? p xs) (group-by p xs) (sort-by p xs) (sort #(< (f %1) (f %2)) xs) (sort-by #(mod % 3) #(- (f %2) (f %1)) xs)
(sum-by f xs) (min-by f xs) (apply max-key f 0 xs) (update-vals (frequencies xs) f) (update-in {:a {:b 1}} [:a :b] f)
(apply merge-with #(+ %1 (f %2)) (map #(hash-map :a %) xs)) (for [x xs :when (p x) y [1 2] :while (p y)] (f x))
(into [] (comp (map f) (partition-all 2) (map #(f (first %)))) xs) (transduce (comp (filter p) (take 3)) + xs) (sequence (keep f) xs)
(map (juxt inc f dec f) xs) (map (comp f inc f) xs) (map (every-pred p pos?) xs) (map (complement p) xs) (map (memoize f) xs)
(walk/postwalk #(if (number? %) (f %) %) {:a xs}) (sort (set/select p (set xs))) (tree-seq #(and (p 1) (coll? %)) seq [xs]) (pmap f xs)
(let [a (atom 0)] (run! #(swap! a + (f %)) xs) (swap! a f)) (repeatedly 2 #(f 1)) (lazy-seq (map f xs)) @(future (f 1))`;

test("a function gives the same result whether or not its callback suspends", () => {
  const run = (definition, xs) =>
    evaluate(`(let [xs data/xs same ${definition} f #(inc (same %)) p #(odd? (same %))] [${WITH_CALLBACKS}])`, { xs });
  holds(
    fc.property(fc.array(fc.integer({ min: -9, max: 40 }), { maxLength: 70, size: "max" }), (xs) => {
      expect(run("#(:x (tool/echo {:x %}))", xs)).toEqual(run("identity", xs));
    }),
    25,
  );
});
