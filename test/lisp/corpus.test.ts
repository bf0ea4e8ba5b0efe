import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { verdictOf } from "../support/lisp.ts";

const fixture = (name) => readFileSync(new URL(`../fixtures/corpus/${name}`, import.meta.url), "utf8");
const data = JSON.parse(fixture("data.json"));

function agrees(actual, expected) {
  if (typeof expected === "number") {
    return (
      ["number", "bigint"].includes(typeof actual) && Math.abs(Number(actual) - expected) <= 1e-9 * Math.abs(expected)
    );
  }
  if (typeof expected !== "object" || expected === null || actual === null) return actual === expected;
  const keys = Object.keys(expected);
  const sameShape = typeof actual === "object" && Array.isArray(actual) === Array.isArray(expected);
  return (
    sameShape && Object.keys(actual).length === keys.length && keys.every((key) => agrees(actual[key], expected[key]))
  );
}

/** The programs that do not give Clojure's value, by id or by how they start. Each must go on differing to stay here. */
const DIFFERENT = {
  "programs.jsonl": [],
  "collections.jsonl": ["(let [a (ref 10)", "(defmacro unless"],
  // They print 2N, compare or print a ratio, and expect an overflow.
  "independent.jsonl": ["formatting-10", "numbers-02", "numbers-07", "numbers-03"],
  "everyday.jsonl": [],
  "rare.jsonl": [
    // They print ratios, and a namespaced map as only Clojure's REPL does.
    "numbers-15 maps-04",
    // They use a class, a method or a namespace that is not offered, and get an error that names it.
    "ranking-01 graph-04 dates-07 dates-15 formatting-09 formatting-12 text-10 text-11 text-12 text-14",
    "numbers-02 numbers-06 numbers-10 numbers-11 transducers-05 control-01 control-06 control-08 errors-09",
  ].flatMap((ids) => ids.split(" ")),
};

/** The programs that are refused as slips: one selects a key that no user has, and one cuts 122129.99999999999 down. */
const SLIPS = ["(-> (first data/users) (select-keys [:id :name :nope])", "tree-04"];

// A program compiles one way when nothing in its scope can reach the gate, and another when something does.
const SCOPES = { "with no tools": "", "beside a tool": "(fn [] (tool/unused {}))\n" };

describe.each(Object.keys(DIFFERENT))("%s", (file) => {
  const programs = fixture(file)
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));

  test.each(Object.keys(SCOPES))("gives what Clojure gives, %s", (scope) => {
    const misses = programs.flatMap(({ id, program, expect: expected }) => {
      const isSlip = SLIPS.some((start) => id === start || program.startsWith(start));
      if (isSlip) expect(verdictOf(SCOPES[scope] + program, data).error.reason).toBe("slip");
      const { value, error } = verdictOf(SCOPES[scope] + (isSlip ? `(as-written ${program})` : program), data);
      const isDifferent = DIFFERENT[file].some((start) => id === start || program.startsWith(start));
      return (!error && agrees(value, expected)) === isDifferent ? [{ program, value, error: error?.message }] : [];
    });
    expect(programs.length).toBeGreaterThanOrEqual(40);
    expect(misses).toEqual([]);
  });
});
