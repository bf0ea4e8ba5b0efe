import { expect, test } from "vitest";
import { DEFAULT_LIMITS } from "../../src/engine/limits.ts";
import { Scope } from "../../src/lisp/scope.ts";
import { verdictOf } from "../support/lisp.ts";

test.each([
  ['(json/parse-string "{\\"a\\":")', null],
  ['(json/parse-lines "[1]\\nnope")', [[1], null]],
])("%s throws, unless a turn stored without an edition is replayed", (source, before) => {
  expect(verdictOf(source).error.message).toMatch(/^Invalid JSON/);
  const stored = { source, at: 0, seed: "", limits: DEFAULT_LIMITS, wants: "data" };
  expect(new Scope({}, { check() {} }).start(stored).verdict.value).toEqual(before);
});

test("nil parses as nil", () => {
  expect(verdictOf("(json/parse-string nil)").value).toBeNull();
});

test.each(["json/parse-string", "json/read-str"])(
  "%s quotes nothing of broken JSON, which may hold a secret",
  (name) => {
    const { message } = verdictOf(`(${name} "{\\"the long name of a field\\": hunter2-hunter2}")`).error;
    expect(message).toMatch(/^Invalid JSON: Unexpected token\.$/);
  },
);
