import { spawnSync } from "node:child_process";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, it } from "vitest";
import { scratchFolder } from "../../support/runtime.ts";

it("takes the example from three helpers to a fourth mission's prompt, and on through the commands", () => {
  const cwd = scratchFolder();
  cpSync("examples/skills", cwd, { recursive: true });
  const node = (script, ...args) => spawnSync(process.execPath, [resolve(script), ...args], { cwd, encoding: "utf8" });
  const onceover = (command) => node("dist/cli/main.js", ...command.split(" "));

  const tour = node("examples/skills/start.mjs", cwd);
  expect(tour.status, tour.stdout).toBe(0);
  expect(tour.stdout).toMatch(
    /net-cents\n.*after-fees\n.*take-home\n.*refused: .* no evidence.*is promoted: version 1/s,
  );
  expect(tour.stdout).toMatch(/\{"payout":1106\}.*\(map skill\.net-cents\/net-cents/s);

  const compared = onceover("corpus compare recorded --model playback --runs 2 --min-pass 90%");
  expect(compared).toMatchObject({ status: 0, stdout: expect.stringContaining("Passed: the pass rate of 100%") });
  expect(onceover("corpus add recorded/later --agent bookkeeper --newest-first --limit 1").stdout).toContain(
    "kiosk.json",
  );

  const file = join(cwd, "skills/net-cents.skill.clj");
  writeFileSync(file, readFileSync(file, "utf8").replace("(+ 30", "(+ 31"));
  const replayed = onceover("corpus replay recorded --junit out/report.xml");
  expect(replayed).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/^kiosk, turn 1.*1106.*1104.*prelude skill.net-cents/s),
  });
  expect(readFileSync(join(cwd, "out/report.xml"), "utf8")).toContain('tests="4" failures="1"');
  expect(onceover("corpus compare recorded --model playback")).toMatchObject({
    status: 1,
    stdout: expect.stringContaining("Regressed:"),
  });
  expect(onceover("missions fork kiosk --turn 1")).toMatchObject({
    status: 0,
    stdout: expect.stringContaining('returned {"payout":1106}'),
  });
}, 120_000);
