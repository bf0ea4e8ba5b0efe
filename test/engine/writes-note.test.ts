import { expect, it } from "vitest";
import { Redactor } from "../../src/data/redactor.ts";
import { writesNote } from "../../src/engine/loop/writes-note.ts";

const row = (n, more = {}) => ({ tool: "pay", state: "done", identity: "arguments", args: { n, to: "ann" }, ...more });
const note = (rows, isShown) => writesNote(rows, new Redactor([]), isShown);

it("follows rows that are added, settled and pruned, and shows only the tools that it may", () => {
  const rows = Array.from({ length: 300 }, (_, n) => row(n));
  expect(note(rows)).toContain('300 × tool/pay, all with {:to "ann"}');
  rows.push(row(300, { state: "attempted" }), row(0, { tool: "mail" }));
  expect(note(rows)).toMatch(/300 × tool\/pay.*1 × tool\/mail.*gives all 301/s);
  expect(note(rows, (tool) => tool === "mail")).toMatch(
    /^\n\nThese writes.*\n\(tool\/mail \{:n 0, :to "ann"\}\) => nil$/,
  );
  rows[300] = row(300, { args: { n: 300, to: "bob" } });
  expect(note(rows)).toContain("301 × tool/pay, such as");
  rows[5] = row(5, { args: null, prunedAt: 1 });
  expect(note(rows)).toMatch(/1 × tool\/pay, whose arguments and results have since been erased\n300 × tool\/pay/);
});

it("reads no earlier write again for a later message", () => {
  let reads = 0;
  const rows = Array.from(
    { length: 1000 },
    (_, n) => new Proxy(row(n), { get: (target, key) => ++reads && target[key] }),
  );
  note(rows);
  reads = 0;
  expect(note([...rows, row(1000)])).toContain("1001 × tool/pay");
  expect(reads).toBeLessThan(50);
});
