import { expect, test } from "vitest";
import { tool } from "../../src/index.ts";
import { counted, startRuntime } from "../support/runtime.ts";

const TEXT = '(def s (apply str (repeat 10000 "0123456789")))';
const limits = { journalBytes: 1_000_000 };
const large = () => "x".repeat(100_000);

test.each([
  ["arguments", "(dotimes [i 50] (tool/look {:id i :doc s}))"],
  ["text of two bytes a character", '(dotimes [i 7] (tool/look {:id i :doc (str s "€")}))'],
  ["refused calls", "(dotimes [i 50] (try (tool/strict {:junk s}) (catch Exception e nil)))"],
  ["results", "(dotimes [i 50] (tool/fetch {:id i}))"],
  ["cached results", "(count (pmap (fn [_] (tool/fetch {})) (range 50)))"],
])("a journal is stopped from growing by %s", async (_, program) => {
  const tools = {
    look: tool({ effect: "read", run: () => 1 }),
    strict: tool({ effect: "read", signature: "(id :int) -> :int", run: () => 1 }),
    fetch: tool({ effect: "read", cache: true, run: large }),
  };
  const rt = await startRuntime({ tools, limits });
  expect((await rt.eval(`${TEXT} ${program}`)).error.reason).toBe("journal-limit");
});

test("the write whose result fills the journal is kept, and no other is sent", async () => {
  const pay = counted({ run: large });
  const rt = await startRuntime({ tools: { pay }, limits });
  const { error, effects } = await rt.eval("(dotimes [i 50] (tool/pay {:id i}))");
  expect([error.reason, pay.calls.length, effects.length]).toEqual(["journal-limit", 10, 10]);
});

test.each(["{:id % :doc s}", "{:id % s 1}"])(
  "parallel calls with %s are measured before they reach the host",
  async (args) => {
    const look = counted({ effect: "read" });
    const rt = await startRuntime({ tools: { look } });
    const { error } = await rt.eval(`${TEXT} (pmap #(tool/look ${args}) (range 9000))`);
    expect([error.reason, look.calls.length]).toEqual(["memory-limit", 0]);
  },
);

test.each(["{}", "[]", '""', "[[]]"])("a value of very many %s is refused", async (item) => {
  const rt = await startRuntime();
  expect((await rt.eval(`(vec (repeat 12000 (vec (repeat 1000 ${item}))))`)).error.reason).toBe("value-limit");
});

test("100,000 records pass through a program", async () => {
  const rows = Array.from({ length: 100_000 }, (_, id) => ({ id, name: `customer ${id}`, due: id / 4, tags: ["a"] }));
  const rt = await startRuntime({ tools: { rows: tool({ effect: "read", run: () => rows }) } });
  const { value } = await rt.eval("(mapv #(assoc % :seen true) (tool/rows))");
  expect([value.length, value.at(-1)]).toEqual([100_000, { ...rows.at(-1), seen: true }]);
});

test.each(["read", "write"])("the result of a %s is taken up to 500 deep, and refused past that", async (effect) => {
  const nested = ({ depth }) => Array.from({ length: depth }).reduce((inner) => [inner], 1);
  const rt = await startRuntime({ tools: { nested: tool({ effect, run: nested }) } });
  expect((await rt.eval("(tool/nested {:depth 500})")).value).toEqual(nested({ depth: 500 }));
  for (let depth = 501; depth < 525; depth++)
    expect((await rt.eval(`(tool/nested {:depth ${depth}})`)).error.reason).toBe("invalid-result");
});
