import { spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, test } from "vitest";
import { scratchFolder } from "../../support/runtime.ts";

const onceover = (cwd, ...args) =>
  spawnSync(process.execPath, [resolve("dist/cli/main.js"), ...args], { cwd, encoding: "utf8" });

test("the example runs from another folder, with its prelude found beside its config", () => {
  const [config, triage] = ["onceover.config.mjs", "triage.clj"].map((name) => resolve("examples/agents", name));
  const { stdout, stderr } = onceover(
    scratchFolder(),
    "run",
    triage,
    "--config",
    config,
    "--store",
    "store",
    "--input",
    '{"queue": "billing"}',
  );
  expect(stderr.match(/escalated \d/g)?.sort()).toEqual(["escalated 1", "escalated 3"]);
  expect(JSON.parse(stdout)).toEqual([
    { id: 1, summary: "I was charged twice." },
    { id: 3, summary: "My refund has not come." },
  ]);
});

test("a one-turn mission is saved as a workflow that runs with no model", () => {
  const folder = scratchFolder();
  const config = (models) => `import { agent } from "onceover";
    export default { agents: { double: agent({ signature: "(n :int) -> :int", prompt: "Double {{n}}" }) }, models: ${models} };`;
  const slowAtFirst =
    '({ messages }) => messages.length === 1 && messages[0].content.includes("9") ? "(inc 1)" : "(return (* 2 data/n))"';
  writeFileSync(join(folder, "onceover.config.mjs"), config(`{ main: ${slowAtFirst} }`));
  onceover(folder, "run", "double", "--input", '{"n": 2}', "--mission", "one");
  onceover(folder, "run", "double", "--input", '{"n": 9}', "--mission", "two");
  writeFileSync(join(folder, "onceover.config.mjs"), config("{}"));

  expect(onceover(folder, "missions", "save", "two", "two.clj").stderr).toMatch(/took 2 turns/);
  expect(onceover(folder, "missions", "save", "one", "double.clj").status).toBe(0);
  expect(readFileSync(join(folder, "double.clj"), "utf8")).toContain(':signature "(n :int) -> :int"');
  expect(JSON.parse(onceover(folder, "run", "double.clj", "--input", '{"n": 21}').stdout)).toBe(42);
  expect(onceover(folder, "missions", "save", "one", "double.clj").stderr).toMatch(/already exists/);
});
