import { execSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { PAGES, ROOT } from "./pages.ts";
import { startProject } from "./project.ts";

it("pays each order once for a reader who types the tutorial's commands", async () => {
  const { blocks, commands } = PAGES.find(({ path }) => path === "docs/tutorial.md");
  const project = await startProject();
  onTestFinished(project.stop);
  const { file, code } = blocks.find((block) => block.file);
  const cwd = project.folder("tutorial", { [file]: code });
  let printed = "";
  const logs = [];
  for (const command of commands.filter((line) => /^(npx|cat) /.test(line))) {
    const line = command
      .replace("npx onceover", `"${process.execPath}" "${ROOT}dist/cli/main.js"`)
      .replace("PLAN", () => printed.match(/plan-\w+/g).at(-1))
      .replace("WRITE", () => printed.match(/\b[\da-f]{32}\b/g).at(-1));
    printed += execSync(`${line} 2>&1; echo "exit $?"`, { cwd, encoding: "utf8" });
    if (line.startsWith("cat")) logs.push(readFileSync(join(cwd, "bank.log"), "utf8").trim().split("\n").join());
  }
  expect(logs).toEqual(["A-1 1900", "A-1 1900", "A-1 1900,A-2 24000", "A-1 1900,A-2 24000,A-3 2500"]);
  expect(printed.match(/(?<=^exit )[1-9]/gm)).toEqual(["1", "6", "5"]);
  expect(printed).toContain("already done");
});
