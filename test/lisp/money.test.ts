import { expect, test } from "vitest";
import { DEFAULT_LIMITS } from "../../src/engine/limits.ts";
import { Scope } from "../../src/lisp/scope.ts";
import { evaluate, verdictOf } from "../support/lisp.ts";

const money = (locale, amount) => `(.format (NumberFormat/getCurrencyInstance ${locale}) ${amount})`;
const parsed = (locale, text) => `(.parse (NumberFormat/getInstance Locale/${locale}) "${text}")`;
const rules = (zone, method, at) => `(str (.${method} (.getRules (ZoneId/of "${zone}")) ${at}))`;
const day = (pattern, text) =>
  `(.format (SimpleDateFormat. "yyyy-MM-dd") (.parse (SimpleDateFormat. "${pattern}") "${text}"))`;
const JULY = '(Instant/parse "2025-07-01T00:00:00Z")';
const MARCH = '(LocalDate/parse "2026-03-02")';

test.each([
  [money("Locale/GERMANY", "-1234.5M"), "-1.234,50\u00a0€"],
  [money("Locale/JAPAN", "1234.5"), "￥1,234"],
  [money('(Locale. "pt" "BR")', "1234567.891M"), "R$\u00a01.234.567,89"],
  [money("Locale/US", "-3"), "-$3.00"],
  [
    '(.format (doto (NumberFormat/getCurrencyInstance Locale/UK) (.setCurrency (Currency/getInstance "EUR"))) 5)',
    "€5.00",
  ],
  ["(.format (NumberFormat/getPercentInstance Locale/GERMANY) 0.25)", "25\u00a0%"],
  ['(.format (DecimalFormat. "#,##0.00" (DecimalFormatSymbols. Locale/GERMANY)) 1234.5)', "1.234,50"],
  ['(String/format Locale/GERMANY "%,.2f in %s" [1234.5 "v1.0"])', "1.234,50 in v1.0"],
  ['(mapv #(.getDefaultFractionDigits (Currency/getInstance %)) ["JPY" "HUF" "BHD"])', [0, 2, 3]],
  ["(.getSymbol (Currency/getInstance Locale/UK) Locale/UK)", "£"],
  [parsed("GERMANY", "-1.234,50"), -1234.5],
  [parsed("FRANCE", "1 234,5"), 1234.5],
  [parsed("US", "1,200 units"), 1200],
  [
    '(str (.parse (doto (DecimalFormat. "$#,##0.00;($#,##0.00)") (.setParseBigDecimal true)) "($1,200.10)"))',
    "-1200.10",
  ],
  [
    '(pr-str (map parse-amount ["$1,120.00" "50,00-" "(3.00)" "1.234,5 EUR" "n/a"]))',
    "(1120.00M -50.00M -3.00M 1234.5M nil)",
  ],
  ['(parse-amount "1,234" Locale/GERMANY)', 1.234],
  [`(.format ${MARCH} (DateTimeFormatter/ofPattern "EEEE, d. MMMM" Locale/GERMANY))`, "Montag, 2. März"],
  [`(.format ${MARCH} (.withLocale (DateTimeFormatter/ofLocalizedDate FormatStyle/SHORT) Locale/UK))`, "02/03/2026"],
  ['(str (LocalDate/parse "2 août 2026" (DateTimeFormatter/ofPattern "d MMMM yyyy" Locale/FRANCE)))', "2026-08-02"],
  [rules("Europe/Berlin", "isDaylightSavings", JULY), "true"],
  [rules("Australia/Sydney", "isDaylightSavings", JULY), "false"],
  [rules("Europe/Istanbul", "isDaylightSavings", '(Instant/parse "2016-12-01T00:00:00Z")'), "false"],
  [rules("America/New_York", "getStandardOffset", JULY), "-05:00"],
  [rules("Europe/Berlin", "getValidOffsets", '(LocalDateTime/parse "2025-03-30T02:30")'), "[]"],
  ['(str (UUID/nameUUIDFromBytes (.getBytes "")))', "d41d8cd9-8f00-3204-a980-0998ecf8427e"],
  [day("d MMM yy", "3 Feb 30"), "2030-02-03"],
  [day("dd-MM-yy", "03-02-1950"), "1950-02-03"],
  ["(case (/ 1 2) (1/4 1/2) :part 1.0M :whole :other)", "part"],
  [`(re-find (:code '{:code #"\\d+"}) "a12")`, "12"],
  [
    "(pr-str (reduce + (map #(/ 1 (* % (inc %))) (range 1 100))) (* 1000003 (/ 9007199254740993 1000003)))",
    "0.99 9007199254740993",
  ],
  ["[(< (/ 9007199254740993 2) (/ 9007199254740995 2)) (< 0.33M 1/3)]", [true, true]],
  ["(:ship_date (merge {:ship_date 1} {:ship-date 2}))", 2],
  ["(let [{:keys [order-id]} (update {:order_id 1} :order-id inc)] order-id)", 2],
])("%s", (source, value) => expect(evaluate(source)).toEqual(value));

test.each([
  [parsed("US", "1.234,50"), "Unparseable number"],
  [parsed("US", "12,50"), "Unparseable number"],
  ['(parse-amount "1,234")', "could be 1234 or 1.234"],
  ['(Locale/forLanguageTag "zz-ZZ")', "no locale"],
  [money("Locale/GERMAN", 1), "currency of the locale de"],
  [day("d MMM yyyy", "29 Feb 2025"), "Unparseable date"],
])("%s is refused", (source, message) => expect(verdictOf(source).error.message).toContain(message));

test.each([
  ["(case 0.5M 0.5M :half :other)", "half", "other"],
  ["(first '(1.5M))", 1.5, ["clojure.core/bigdec", "1.5"]],
  [day("dd.MM.yy", "01.05.75"), "1975-05-01", "2075-05-01"],
  [day("dd.MM.yyyy", "30.02.2025"), /Unparseable/, "2025-02-28"],
  ["(long (/ 99999999999999999 100000000))", 999999999, 1000000000],
  ["(* 3M 1/3)", /Non-terminating/, 0.9999999999999999],
  ['(reduce #(update %1 (keyword %2) (fnil inc 0)) {} ["b_2" "b-2"])', { b_2: 1, "b-2": 1 }, { b_2: 2 }],
  ["(-> {:a_b 1} (assoc :a-b 2) (assoc :c 3) (dissoc :a_b :c))", /rename-keys/, {}],
  ["(update-vals [1] inc)", [2], { 0: 2 }],
  ["(set/union [1] [1])", /a set/, [1]],
])("%s has changed, except in a turn that was stored without an edition", (source, now, before) => {
  if (now instanceof RegExp) expect(verdictOf(source).error.message).toMatch(now);
  else expect(evaluate(source)).toEqual(now);
  const stored = { source, at: 0, seed: "", limits: DEFAULT_LIMITS, wants: "data", last: true };
  expect(new Scope({}, { check() {} }).start(stored).verdict.value).toEqual(before);
});
