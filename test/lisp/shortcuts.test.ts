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

const OPERANDS =
  '0 -1 7 2.5 -0.5 3.0 0.0 -0.0 1e300 -1e300 9007199254740991 -9007199254740991 9.007199254740993e15 4e15 1e-20 (/ 1 3) 1.5M ##NaN nil "a" :a'.match(
    /\(.*?\)|\S+/g,
  );

test.each("+ - * / quot max < >= = not=".split(" "))("%s written in place agrees with the library's", (name) => {
  const attempt = (form) => `(try (pr-str ${form}) (catch Exception e (ex-message e)))`;
  const calls = [
    "x y",
    "x 2.0",
    "0.0 y",
    "x -0.0",
    "x 3",
    "9007199254740991 y",
    ...(name === "quot" ? [] : ["x y x", "x 4.0 y"]),
  ];
  const all = OPERANDS.join(" ");
  const results = (write) =>
    evaluate(`(as-written (for [x [${all}] y [${all}]] [${calls.map(write).map(attempt).join(" ")}]))`);
  expect(results((args) => `(${name} ${args})`)).toEqual(results((args) => `(apply ${name} [${args}])`));
});

test.each([":a", ":a-b", ":constructor", ":toString"])("%s written in place reads as the library does", (key) => {
  const rows = [{ a: 1, a_b: 2 }, { a: false, "a-b": null, a_b: 3 }, { a: null, constructor: 4 }, {}, null, [5], "a"];
  const read = (k) =>
    evaluate(`(as-written (mapv vec [(map ${k} data/rows) (map #(${k} %) data/rows) (map ${k} data/rows (range))]))`, {
      rows,
    });
  expect(read(key)).toEqual(read(`(identity ${key})`));
});

const attempted = (form) => `(try (pr-str ${form}) (catch Exception e (ex-message e)))`;

test.each(["inc", "dec"])("%s written in place agrees with the library's", (name) => {
  const results = (call) => evaluate(`(for [x [${OPERANDS.join(" ")}]] ${attempted(call)})`);
  expect(results(`(${name} x)`)).toEqual(results(`(apply ${name} [x])`));
});

test.each([2, 5, 12])("sorting %i keys agrees with a comparator that is called", (size) => {
  for (const key of [() => pick(4) / 2, () => "aBé".slice(pick(3))]) {
    const rows = Array.from({ length: size }, (_, id) => ({ id, key: key() }));
    const sorted = (cmp) => evaluate(`(map :id (sort-by :key ${cmp} data/rows))`, { rows });
    expect([sorted("compare"), sorted(">")]).toEqual([sorted("#(compare %1 %2)"), sorted("#(compare %2 %1)")]);
  }
});

const RECORDS = JSON.parse(`[{}, {"a": 1, "b": 2}, {"a_b": 1, "b": 2}, {"a-b": 1, "a_b": 2}, {"2": 1, "a": 2},
  {"__proto__": 1, "a": 2}, {"constructor": 1, "toString": 2, "a": 3}]`).concat(
  [32, 33, 249, 251].map((width) =>
    Object.fromEntries(Array.from({ length: width }, (_, at) => [at ? `k${at}` : "a", at])),
  ),
);

test.each([
  "(assoc m :a 0 :z 1 :a-b 2 :z 3)",
  '(assoc m :y 1 "a" 2 :1 3 :__proto__ 4 :x 5)',
  '(update m "a" str)',
  "(dissoc m :a :b :toString)",
  "(dissoc m :a-b :a-b)",
  "(merge m {:a 0 :a-b 5 :z 1} m)",
  "(merge-with + m m {:a 1} {:a-b 1})",
  "(update-vals m inc)",
  "[(vals m) (count m) (= m (dissoc m :b)) (hash m) (hash [m 1])]",
  "[(get m :toString) (get m :__proto__) (:valueOf m 7) (m :a)]",
  "(walk/stringify-keys {:in [m]})",
  "(json/generate-string [m {:in m}])",
])("%s gives the same for a record, new or often seen, as for any other map", (form) => {
  // Past a few hundred uses, a shape has code of its own.
  const results = (m) =>
    evaluate(
      `(for [r data/records :let [m ${m}]] (distinct (for [_ (range (if (> (count r) 9) 3 250))] ${attempted(form)})))`,
      {
        records: RECORDS,
      },
    );
  expect(results("r")).toEqual(results("(dissoc (into {0 0} (seq r)) 0)"));
});

test.each([
  "[1 -0.5 0.001 0.0001 1e7 9999999.5 12345678.5 1.0 (/ 1 3) ##Inf 1.50M 12345678901234567890]",
  '{:a (map inc [1 2]) :b :c/d :toJSON "x" :e #{1} :f {"2" 1 "1" [2 {:g 1.0}]}}',
  '["\\ud83c" "\\u2028" "a\\"\\n" \\c nil true (first {:a 1})]',
  '(json/parse-string "{\\"a\\":[{\\"b\\":1e-9}],\\"c\\":12345678901234567890}")',
])("the JSON of %s is the same from the engine as from the library", (form) => {
  const written = (options) => evaluate(`(for [x (cons ${form} ${form})] (json/generate-string x ${options}))`);
  expect(written("")).toEqual(written("{:pretty true}").map((text) => text.replace(/\n *|(?<=":) /g, "")));
});

test("what is inside a parsed JSON object is wrapped once, and has string keys", () => {
  const text = JSON.stringify({ a: [{ x: 1 }], b: { y: { z: 2 } } });
  const program = `(let [m (json/parse-string data/text)]
    [(identical? (:a m) (:a m)) (identical? (:b m) (get m "b")) (pr-str m) m])`;
  expect(evaluate(program, { text })).toEqual([true, true, '{"a" [{"x" 1}], "b" {"y" {"z" 2}}}', JSON.parse(text)]);
});

test.each(["", "x*", "\\d", "^", "(?m)$", "."])(
  "replacing %s with a text agrees with replacing by a function",
  (re) => {
    const texts = ["", "ax1\nxx2\n", "😀x😀"];
    const replaced = (by) => evaluate(`(map #(str/replace % #"${re}" ${by}) data/texts)`, { texts });
    expect(replaced('"-"')).toEqual(replaced('(constantly "-")'));
  },
);

test("a compound key that holds something mutable is spelled afresh", () => {
  expect(evaluate("(let [l (ArrayList.) k [l] s (set [k])] (.add l 1) (contains? (set [[[1]]]) k))")).toBe(true);
});

test("short integers are parsed as long ones are", () => {
  const texts = ["", "0", "007", "999999999", "9999999999", "-1", "+1", "1 ", "1/", "1:", "٣"];
  expect(evaluate("(map parse-long data/texts)", { texts })).toEqual([
    null,
    0,
    7,
    999999999,
    9999999999,
    -1,
    1,
    null,
    null,
    null,
    null,
  ]);
});

test.each(["Instant", "OffsetDateTime", "ZonedDateTime"])("%s reads the usual shapes as the library does", (kind) => {
  const texts = ["Z", "+00:00", "-00:30", "+05:45", "-18:00"].map((offset) => `1969-12-31T23:59:58.120${offset}`);
  const parsed = (texts) => evaluate(`(map #(pr-str (${kind}/parse %)) data/texts)`, { texts });
  expect(parsed(texts)).toEqual(parsed(texts.map((text) => text.replace(".120", ".12"))));
  expect(() => parsed(["2024-01-01T23:60:00Z"])).toThrow(/could not be parsed/);
});

test.each([
  ["LocalDate", "dd/MM/yyyy", ["29/02/2024", "30/02/2024", "01/13/2024", "1/02/2024", "01/01/0000", "01-01-2024"]],
  ["LocalDate", "yyyy.MM.dd HH:mm", ["2024.03.04 05:06", "2024x03x04 05:06"]],
  ["LocalDateTime", "MM-dd-yyyy'T'HH:mm", ["03-04-2024T05:06", "03-04-2024T24:00"]],
  ["LocalDate", "dd'T'MM'T'yyyy", ["01T02T2024", "01T02'T'2024"]],
  ["LocalDateTime", "yyyy-MM-dd HH:mm:ss", ["2024-03-04 05:06:07", "2024-03-04 05:06:61"]],
])("%s reads the pattern %s as the library does", (kind, pattern, texts) => {
  // An empty optional section changes nothing, but only the library reads it.
  const parsed = (suffix) =>
    evaluate(
      `(for [s data/texts] ${attempted(`(${kind}/parse s (DateTimeFormatter/ofPattern "${pattern}${suffix}"))`)})`,
      { texts },
    );
  expect(parsed("")).toEqual(parsed("[]"));
});

test("a call on constants is made when it is reached, and functions that a program holds stay distinct", () => {
  expect(evaluate('(if false (re-pattern "(") 1)')).toBe(1);
  expect(evaluate('(for [_ [1 2]] (try (LocalDate/parse "x") (catch Exception e :no)))')).toEqual(["no", "no"]);
  expect(evaluate("(count (set (for [_ [1 2]] (identity (constantly 1)))))")).toBe(2);
});

test.each([
  ["((fn [a] a))", "(0)"],
  ["((fn [] 1) nil)", "(1)"],
  ["((fn [a b] a) 1 nil nil)", "(3)"],
  ["(apply (fn [a] a) (range 9))", "(5 or more)"],
])("%s is refused for its number of arguments", (call, count) => {
  expect(evaluate(`(try ${call} (catch Exception e (ex-message e)))`)).toContain(`Wrong number of args ${count}`);
});
