import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { createRuntime } from "../../src/index.ts";

const store = mkdtempSync(join(tmpdir(), "onceover-test-"));
let runtime;
beforeAll(async () => {
  runtime = await createRuntime({ store });
});
afterAll(async () => {
  await runtime.close();
  rmSync(store, { recursive: true, force: true });
});

const TIME = { limits: { cpuMs: 100 } };
const SPACE = { limits: { memoryMb: 16, valueBytes: 2 ** 20 } };
const TREE = "(nth (iterate (fn [t] [t t]) 1) 60)";
const DEEP = "(reduce (fn [inner _] [inner]) 1 (range 1500000))";

describe("a runaway ends with the limit's name, past catch and finally, and the next program runs", () => {
  test.each(
    [
      ["(count (range))", SPACE, "memory-limit"],
      ["(vec (repeat 1))", SPACE, "memory-limit"],
      ["(sort (cycle [1 2]))", SPACE, "memory-limit"],
      ["(str (map inc (iterate inc 0)))", SPACE, "memory-limit"],
      ["(doall (take-while pos? (iterate inc 1)))", SPACE, "memory-limit"],
      ["(vec (range 1e12))", SPACE, "memory-limit"],
      ["(int-array 1e10)", SPACE, "memory-limit"],
      ["(loop [v [1]] (recur (into v v)))", SPACE, "memory-limit"],
      ["(combinations (range 60) 30)", SPACE, "memory-limit"],
      ["(loop [] (recur))", TIME, "cpu-limit"],
      ["(some neg? (range))", TIME, "cpu-limit"],
      ["(first (filter neg? (range)))", TIME, "cpu-limit"],
      ["(reduce + (range 1e15))", TIME, "cpu-limit"],
      ["(= (range) (range))", TIME, "cpu-limit"],
      ["(trampoline (fn again [] again))", TIME, "cpu-limit"],
      [`(str ${TREE})`, { limits: { memoryMb: 2 } }, "memory-limit"],
      [`(first (flatten ${TREE}))`, SPACE, "memory-limit"],
      [`(hash ${TREE})`, { limits: { memoryMb: 1 } }, "memory-limit"],
      [`(= ${TREE} ${TREE})`, TIME, "cpu-limit"],
      [`(compare ${TREE} ${TREE})`, TIME, "cpu-limit"],
      [`(walk/postwalk identity ${TREE})`, TIME, "cpu-limit"],
      [`(return ${TREE})`, SPACE, "value-limit"],
      ["((fn down [n] (inc (down n))) 1)", {}, "stack-limit"],
      [`(str ${DEEP})`, {}, "stack-limit"],
      [`(hash ${DEEP})`, {}, "stack-limit"],
      [`(return ${DEEP})`, {}, "value-limit"],
      [`${"[".repeat(600)}${"]".repeat(600)}`, {}, "source-limit"],
      [`"${"x".repeat(2000)}"`, { limits: { sourceBytes: 1000 } }, "source-limit"],
    ].map(([source, options, reason]) => ({ title: source.slice(0, 70), source, options, reason })),
  )("$title", async ({ source, options, reason }) => {
    const cleanup = reason === "value-limit" ? "" : "(finally (return :cleaned))";
    const outcome = await runtime.eval(`(try ${source} (catch Throwable e :caught) ${cleanup})`, options);
    expect(outcome).toMatchObject({ status: "subject-failure", error: { reason } });
    expect((await runtime.eval("(+ 1 2)")).value).toBe(3);
  });
});

test("an endless sequence cannot be a program's value", async () => {
  expect((await runtime.eval("(map inc (range))")).error.message).toMatch(/endless.*memoryMb/);
});

test("a million items of an endless sequence fit in the default memory", async () => {
  expect(
    (await runtime.eval("(count (take 1000000 (filter odd? (iterate inc 0))))", { limits: { cpuMs: 60_000 } })).value,
  ).toBe(1e6);
});

test("input nested too deep is refused, and a little less is read", async () => {
  const nest = (depth) => JSON.parse(`${"[".repeat(depth)}${"]".repeat(depth)}`);
  const source = "(count (tree-seq vector? seq data/x))";
  expect((await runtime.eval(source, { data: { x: nest(400) } })).value).toBe(400);
  expect((await runtime.eval(source, { data: { x: nest(2000) } })).error.message).toMatch(/500 deep/);
});

test("__proto__ and constructor are ordinary keys", async () => {
  const row = JSON.parse('{"__proto__": {"admin": true}, "constructor": 1}');
  const { value } = await runtime.eval(
    `(let [m data/row]
       [(map #(% {:a 1}) [:__proto__ :constructor :toString]) (:constructor {}) (contains? {} "__proto__") (:admin m) (:admin (merge {} m))
        (assoc m :a 1) (merge {:a 1} m) (into {} m) (dissoc m :constructor) (assoc-in {} [:__proto__ :x] 1) {:__proto__ 2}
        (frequencies ["__proto__" "constructor"]) (with-meta m {}) (walk/postwalk identity m) (:x {})])`,
    { data: { row } },
  );
  const both = '"__proto__":{"admin":true},"constructor":1';
  expect(JSON.stringify(value)).toBe(
    `[[null,null,null],null,false,null,null,{${both},"a":1},{"a":1,${both}},{${both}},{"__proto__":{"admin":true}},` +
      `{"__proto__":{"x":1}},{"__proto__":2},{"__proto__":1,"constructor":1},{${both}},{${both}},null]`,
  );
});
