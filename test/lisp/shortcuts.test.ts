import { expect, test } from "vitest";
import { evaluate } from "../support/lisp.ts";

// The library has quick ways for common inputs. Each is checked against the general way, which these programs force.

let seed = 7;
const pick = (below) => {
  seed = (seed * 48271) % 2147483647;
  return seed % below;
};
const many = (make) => Array.from({ length: 300 }, make);

test.each([
  ["small integers", () => pick(9) - 4],
  ["huge integers", () => (pick(2000) - 1000) * 2 ** 42],
  ["floats", () => pick(50) / 8],
  ["strings", () => "aBé".slice(pick(3)) + pick(12)],
  ["vectors", () => ["xyz"[pick(3)], pick(5), pick(3) / 2]],
  ["vectors with nil", () => [pick(3) || null, pick(4)]],
])("sorting by %s agrees with a comparator that is called", (_, key) => {
  const rows = many((_, id) => ({ id, key: key() }));
  const sorted = (cmp) => evaluate(`(map :id (sort-by :key ${cmp} data/rows))`, { rows });
  expect(sorted("compare")).toEqual(sorted("#(compare %1 %2)"));
  expect(sorted(":desc")).toEqual(sorted("#(compare %2 %1)"));
});

test("%f of a float agrees with that of the decimal that it prints as", () => {
  const xs = many(() => (pick(2_000_000) - 1_000_000) / 10 ** pick(7) + 0.5 * pick(2) * 10 ** -pick(5));
  const formatted = (convert) =>
    evaluate(`(map #(format "%1$.0f %1$.2f %1$,.3f %1$f" (${convert} %)) data/xs)`, { xs });
  expect(formatted("double")).toEqual(formatted("bigdec"));
});

test.each([",", "\\.", "a,", "\\|"])("splitting at %s agrees with a regex that is not a literal", (separator) => {
  const texts = many(() => Array.from({ length: pick(8) }, () => "a,.|"[pick(4)]).join(""));
  const pieces = (re) => evaluate(`(for [s data/texts n [0 -1]] (str/split s #"${re}" n))`, { texts });
  expect(pieces(separator)).toEqual(pieces(`(?:${separator})`));
});

test("a parsed JSON object reads, changes and is written like a map with string keys", () => {
  const text = JSON.stringify({ a: [{ b: null }, 1.5], 'q"\n\ud83c': {}, constructor: "é" });
  const program = `(let [m (json/parse-string data/text)]
    [(json/generate-string m) (every? string? (keys (first (:a m)))) (= m (into {} m)) (keys (assoc (dissoc m "a") "z" 1))])`;
  expect(evaluate(program, { text })).toEqual([text, true, true, ['q"\n\ud83c', "constructor", "z"]]);
});

test("the usual shapes of a date agree with the library's parser, and an impossible one is refused as Java does", () => {
  const program = `(= (LocalDateTime/parse "2024-02-29T23:05:09.070") (LocalDateTime/parse "2024-02-29T23:05:09.07"))`;
  expect(evaluate(program)).toBe(true);
  expect(evaluate('(try (LocalDate/parse "2024-02-30") (catch Exception e (ex-message e)))')).toBe(
    "Text '2024-02-30' could not be parsed: Invalid date 'FEBRUARY 30'",
  );
});

test("a hash does not depend on what other programs have hashed", () => {
  expect(evaluate("(hash [(fn [])])")).toBe(evaluate("(hash [(fn [])])"));
});

const OPERANDS = '0 -1 7 2.5 -0.5 3.0 0.0 -0.0 1e300 9007199254740991 (/ 1 3) 1.5M ##NaN nil "a" :a'.match(
  /\(.*?\)|\S+/g,
);

test.each("+ - * / quot max < >= = not=".split(" "))("%s written in place agrees with the library's", (name) => {
  const attempt = (form) => `(try (pr-str ${form}) (catch Exception e (ex-message e)))`;
  const calls = ["x y", "x 2.0", "0.0 y", "x -0.0", ...(name === "quot" ? [] : ["x y x", "x 4.0 y"])];
  const all = OPERANDS.join(" ");
  const results = (write) => evaluate(`(for [x [${all}] y [${all}]] [${calls.map(write).map(attempt).join(" ")}])`);
  expect(results((args) => `(${name} ${args})`)).toEqual(results((args) => `(apply ${name} [${args}])`));
});

test.each([":a", ":a-b", ":constructor", ":toString"])("%s written in place reads as the library does", (key) => {
  const rows = [{ a: 1, a_b: 2 }, { a: false, "a-b": null, a_b: 3 }, { a: null, constructor: 4 }, {}, null, [5], "a"];
  const read = (k) =>
    evaluate(`[(map ${k} data/rows) (map #(${k} %) data/rows) (map ${k} data/rows (range))]`, { rows });
  expect(read(key)).toEqual(read(`(identity ${key})`));
});
