import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { evaluate, verdictOf } from "../support/lisp.ts";

// Model-written programs. Each `expect` is what Clojure 1.11 gave on the JVM, in UTC and in English.
const programs = readFileSync(new URL("fixtures/scalar-programs.jsonl", import.meta.url), "utf8")
  .trim()
  .split("\n")
  .map((line) => JSON.parse(line));

test.each(programs)("as in Clojure: $program", ({ program, expect: expected }) => {
  expect(evaluate(program)).toEqual(expected);
});

describe("beyond Clojure", () => {
  test.each([
    ['(format "%.2f" 3)', "3.00"],
    ["(/ 10 4)", 2.5],
    [
      '[(> "b" "a") (< (LocalDate/of 2024 1 1) (LocalDate/of 2024 1 2)) (even? 4.0) (odd? 4.5)]',
      [true, true, true, false],
    ],
    [
      '(for [[a b] [[1 nil] [nil nil] ["2" 1]]] (try (< a b) (catch Exception e "refused")))',
      ["refused", "refused", "refused"],
    ],
    ["(* Long/MAX_VALUE 2)", 18446744073709551614n],
    ['(:id (json/parse-string "{\\"id\\": 9007199254740993}" true))', 9007199254740993n],
    [
      "(json/generate-string {:id 9007199254740993 :price 2.50M :rate 1.0 :tags #{:a}})",
      '{"id":9007199254740993,"price":2.50,"rate":1.0,"tags":["a"]}',
    ],
    ['(map string? (keys (json/read-str "{\\"a\\": 1}")))', [true]],
    ['(map keyword? (keys (json/read-str "{\\"a\\": 1}" :key-fn keyword)))', [true]],
    ['(json/parse-lines "[1]\\r\\n\\nnull")', [[1], null]],
    ['(pr-str (json/parse-string "{\\"__proto__\\": 12345678901234567}"))', '{"__proto__" 12345678901234567}'],
    ['[(extract "id=(\\\\w+)" "id=x7") (extract-int #"n=(\\d+)" "none" 1 0)]', ["x7", 0]],
    ['(replace "a-b" "-" "+")', "a+b"],
    ['(get-in (describe [{:a {:b 1}} {:c 2}] {:paths true}) [:paths "a.b" :pct])', 50],
    ["(:truncated (describe (range)))", true],
    [
      "[(str (LocalDate/now)) (System/currentTimeMillis) (inst-ms (java.util.Date.))]",
      ["2024-01-15", 1705276800000, 1705276800000],
    ],
    ['(with-out-str (print "a") (print (:x (tool/echo {:x "b"}))))', "ab"],
  ])("%s", (program, expected) => expect(evaluate(program)).toEqual(expected));

  test("one seed gives one stream of randomness", () => {
    const program = "[(rand) (rand) (rand-int 1000000) (shuffle (range 20)) (random-uuid)]";
    const drawn = evaluate(program);
    expect(evaluate(program)).toEqual(drawn);
    expect(drawn[0]).not.toBe(drawn[1]);
  });
});

test.each([
  "1.50M",
  '#inst "2024-01-01T10:00:00.123Z"',
  "(random-uuid)",
  "RoundingMode/HALF_UP",
  "(LocalDate/now)",
  "(Instant/now)",
  '(ZonedDateTime/now (ZoneId/of "Asia/Tokyo"))',
  "(Duration/ofMinutes 90)",
  "(Period/ofDays 3)",
  "DayOfWeek/MONDAY",
  "Month/MAY",
  "ChronoUnit/HALF_DAYS",
  "ChronoField/DAY_OF_WEEK",
  "IsoFields/QUARTER_OF_YEAR",
  "(ZoneOffset/ofHours 2)",
  "(TemporalAdjusters/next DayOfWeek/FRIDAY)",
  '(.withZone (DateTimeFormatter/ofPattern "d MMM") ZoneOffset/UTC)',
  "(.withoutPadding (Base64/getUrlEncoder))",
  "String",
  "Normalizer$Form/NFD",
])("%s prints as source that gives it back", (program) => {
  expect(evaluate(`(= ${program} ${evaluate(`(pr-str ${program})`)})`)).toBe(true);
});

test.each([
  '(.constructor "a")',
  "(.constructor (LocalDate/now))",
  "(.__proto__ {})",
  "(.valueOf 1)",
  "(.length str)",
  "(.name str)",
  "(.get (LocalDate/now) {:getFrom str})",
  "(LocalDate/from {:query str})",
])("%s reaches nothing of the host's", (program) => {
  expect(verdictOf(program).error.reason).toMatch(/^(unknown-name|invalid-argument|type-error)$/);
});
