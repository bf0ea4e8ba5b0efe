import { execFileSync } from "node:child_process";
import { cpSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";

// Records the examples afresh as the corpus that the tests replay. Run it when an example changes.

const inRepository = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url));
const LEFTOVERS = [".onceover", "bank.log", "skills", "recorded"];

const SETTLE = ["run", "clerk", "--data", "tickets=tickets.csv"];
const MISSIONS = {
  refunds: { voted: [...SETTLE, "--candidates", "3"] },
  skills: Object.fromEntries(
    ["bakery", "florist", "garage"].map((shop) => [shop, ["run", "bookkeeper", "--input", JSON.stringify({ shop })]]),
  ),
};

for (const [example, missions] of Object.entries(MISSIONS)) {
  const [source, corpus] = [inRepository(`examples/${example}`), inRepository(`test/fixtures/corpus/${example}`)];
  const cwd = mkdtempSync(join(tmpdir(), "onceover-example-"));
  const onceover = (...args) => execFileSync(process.execPath, [inRepository("dist/cli/main.js"), ...args], { cwd });
  try {
    cpSync(source, cwd, { recursive: true, filter: (path) => path === source || !LEFTOVERS.includes(basename(path)) });
    for (const [mission, args] of Object.entries(missions)) onceover(...args, "--mission", mission);
    rmSync(corpus, { recursive: true, force: true });
    process.stdout.write(onceover("corpus", "add", corpus, "--all"));
  } finally {
    rmSync(cwd, { recursive: true, force: true });
  }
}
