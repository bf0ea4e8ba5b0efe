import { spawnSync } from "node:child_process";
import { copyFileSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { respelled } from "../../../src/data/respelling.ts";
import { CLI } from "../../support/cluster/harness.mjs";
import { scratchFolder } from "../../support/runtime.ts";

const kept = (name) => new URL(`../../fixtures/stores/0.2.0/${name}`, import.meta.url);

// Version 0.2.0 ran each agent of the config on Ann, Bob and their total, and `plain` again as `ids`, by date. Cy is new,
// and his date is Ann's with day and month changed over.
const FILE = `ref,date,payee,amount
1,01/02/2026,Ann,"$1,120.00"
2,13/02/2026,Bob,($3.50)
3,02/01/2026,Cy,$7.00
Transactions Total,,,"$1,123.50"`;

function batch(...args) {
  const cwd = scratchFolder();
  mkdirSync(join(cwd, "store"));
  writeFileSync(join(cwd, "store/ledger.mdb"), gunzipSync(readFileSync(kept("spellings.mdb.gz"))));
  copyFileSync(kept("spellings.config.mjs"), join(cwd, "onceover.config.mjs"));
  writeFileSync(join(cwd, "bank.csv"), FILE);
  writeFileSync(join(cwd, "paid.jsonl"), "");
  const { stdout } = spawnSync(process.execPath, [CLI, "batch", ...args, "--extra-rows", "skip"], { cwd });
  const parsed = (lines) =>
    String(lines)
      .split("\n")
      .filter(Boolean)
      .map((line) => JSON.parse(line));
  const results = parsed(stdout).map(({ skipped, value }) => (skipped ? "skipped" : value));
  return { results, paid: parsed(readFileSync(join(cwd, "paid.jsonl"))) };
}

test.each([
  ["by what they hold", "plain bank.csv", "skipped"],
  ["by a date as their id", "plain bank.csv --name ids --id-column date", "skipped"],
  ["by a key that joins their cells", "keyed bank.csv --name again", "already-done"],
  ["by a key that hashes their cells", "hashed bank.csv --name again", "already-done"],
])("rows that 0.2.0 paid are known %s", (_, command, known) => {
  expect(batch(...command.split(" "))).toEqual({
    results: [known, known, "paid"],
    paid: [{ date: "2026-01-02", payee: "Cy", amount: 7 }],
  });
});

test.each([
  ["01.02.2026|Miete|+1.250,00", "comma", "2026-02-01|Miete|1250"],
  ["A-7:50,00-", "comma", "A-7:-50"],
  ["2026-03-01/-37,40 €", "comma", "2026-03-01/-37.4"],
  ["3 Feb 2026 -$5.10", "point", "2026-02-03 -5.1"],
  ["INV-007", "point", "INV-007"],
])("the key %s is respelled", (key, mark, now) => expect(respelled(key, { order: "day-first", mark })).toBe(now));
