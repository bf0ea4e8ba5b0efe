import { expect, onTestFinished, test, vi } from "vitest";
import { DEFAULT_LIMITS } from "../../src/engine/limits.ts";
import { Scope } from "../../src/lisp/scope.ts";
import { startRuntime } from "../support/runtime.ts";

const caught = (program) => `(try ${program} (catch Throwable e :swallowed))`;

const GROWING = [
  '(loop [s "a"] (recur (str s s)))',
  '(loop [s "ab"] (recur (str/replace s "a" s)))',
  '(let [s (.repeat "a" 100000)] (str/replace s #"a" s))',
  '(let [s (.repeat "a" 1000000)] (str/join s (range 100000)))',
  '(loop [b (StringBuilder. "a")] (recur (.append b (str b))))',
  '(.repeat "ab" 2000000000)',
  '(format "%2000000000d" 1)',
  '(format "%.2000000000f" 1.0)',
  "(loop [n 3] (recur (* n n)))",
  "(.pow (biginteger 7) 2000000000)",
  "(loop [n 1.1M] (recur (* n n)))",
  '(+ 1 (bigdec "1e999999999"))',
  "(.setScale 1M 2000000000)",
  "(with-precision 2000000000 (/ 1M 3))",
];

test("growth without end meets the memory limit, which no catch swallows", async () => {
  const rt = await startRuntime();
  for (const program of GROWING) {
    const outcome = await rt.eval(caught(program));
    expect([program, outcome.error?.reason]).toEqual([program, "memory-limit"]);
  }
});

test("JSON that escapes make several times longer is not built past the memory limit", () => {
  const stringify = vi.spyOn(JSON, "stringify");
  onTestFinished(() => stringify.mockRestore());
  const { verdict } = new Scope({ texts: Array(900).fill("\u0001".repeat(1000)) }, { check() {} }).start({
    source: "(json/generate-string data/texts)",
    at: 0,
    seed: "test",
    limits: { ...DEFAULT_LIMITS, memoryMb: 1 },
    wants: "data",
  });
  expect(verdict.error.reason).toBe("memory-limit");
  expect(Math.max(...stringify.mock.results.map(({ value }) => value.length))).toBeLessThan(2 ** 20);
});

test("a catastrophic regex is answered in linear time", async () => {
  const rt = await startRuntime();
  for (const pattern of ["^(a+)+$", "(?i)^(a|aa)+$", "^(\\w+\\s?)*$"]) {
    const outcome = await rt.eval(`(re-find #"${pattern}" (str (.repeat "a" 5000) "!"))`);
    expect(outcome).toMatchObject({ value: null });
  }
});

test("a plain search of a long text is not taken for a catastrophic one", async () => {
  const rt = await startRuntime({ limits: { cpuMs: 6000 } });
  const data = { log: "request took long ".repeat(10_000) };
  const outcome = await rt.eval('(count (keep (fn [_] (re-find #"[\\w.]+@\\w+" data/log)) (range 200)))', { data });
  expect(outcome).toMatchObject({ value: 0 });
});

test("a catastrophic regex with a lookahead meets the cpu limit, and its neighbours are answered", async () => {
  const rt = await startRuntime({ limits: { cpuMs: 500 } });
  const runaway = rt.eval(caught('(re-find #"^(?=a)(a+)+$" (str (.repeat "a" 80) "!"))'));
  const neighbours = await Promise.all([1, 2, 3].map((n) => rt.eval(`(inc ${n})`)));
  expect(neighbours.map(({ value }) => value)).toEqual([2, 3, 4]);
  expect((await runaway).error.reason).toBe("cpu-limit");
});
