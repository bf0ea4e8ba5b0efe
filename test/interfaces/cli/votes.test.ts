import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, test } from "vitest";
import { scratchFolder } from "../../support/runtime.ts";

test("a vote starts with its quorum, and a comparison scores votes on its recording", () => {
  const cwd = scratchFolder();
  const onceover = (line) =>
    spawnSync(process.execPath, [resolve("dist/cli/main.js"), ...line.split(" ")], { cwd, encoding: "utf8" });
  writeFileSync(
    join(cwd, "onceover.config.mjs"),
    `import { agent } from "onceover";
    let asked = 0;
    export default {
      agents: { asker: agent({ prompt: "Say." }) },
      models: { main: () => "(return 1)", shaky: () => \`(return \${++asked === 2 ? 2 : 1})\` },
    };`,
  );
  const run = onceover("run asker --model main --mission m --candidates 5 --start quorum --json");
  expect(JSON.parse(run.stdout)).toMatchObject({ value: 1, usage: { modelCalls: 3 } });
  expect(onceover("run asker --model main --start quorum").stderr).toContain("--start needs --candidates");

  onceover("corpus add m corpus");
  const { stdout } = onceover("corpus compare corpus --model shaky --candidates 3");
  expect(stdout).toMatch(/^one run +2 +0 +1 +0 +0 /m);
  expect(stdout).toMatch(/^2 of 3 +3 +0 +0 +0 +0 +3\.0 \/ 2\.7 /m);
  expect(stdout).toMatch(/^3 of 3 +0 +0 +0 +3 +0 /m);
});
