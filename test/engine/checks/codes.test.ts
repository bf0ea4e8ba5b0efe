import { expect, test } from "vitest";
import { startRuntime } from "../../support/runtime.ts";

const data = { stock: { A_7: 1, "B-2": 2, "C-D": 3, e17: 4 }, row: { "Address 1": "Elm", Q1: 5, id: 6 } };

test.each([
  ["(:A-7 data/stock 0)", 0],
  ["(:A7 data/stock 0)", 0],
  ["(:B_2 data/stock 0)", 0],
  ["(:CD data/stock 0)", 0],
  ["(:e1-7 data/stock 0)", 0],
  ["(contains? data/stock :A-7)", false],
  ["(count (dissoc data/stock :A-7))", 4],
  ["(:A_7 (update data/stock :A-7 (fnil inc 0)))", 1],
  ["((juxt :address-1 :q1 :ID) data/row)", ["Elm", 5, 6]],
])("a keyword finds a field's other spelling, but never another code: %s", async (program, value) => {
  const outcome = await (await startRuntime()).eval(program, { data });
  expect(outcome.error ?? outcome.value).toEqual(value);
});

test("without a default, a code that is nearly a key is a slip", async () => {
  const { error } = await (await startRuntime()).eval("(:A-7 data/stock)", { data });
  expect(error).toMatchObject({ reason: "slip", message: expect.stringContaining('Did you mean "A_7"') });
});
