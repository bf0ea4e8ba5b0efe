import { spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, it } from "vitest";
import { scratchFolder } from "../../support/runtime.ts";

const CONFIG = `import { appendFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { tool } from "onceover";
export default { tools: { post: tool({
  signature: "(ref :string, amount :decimal) -> :any",
  approval: true,
  summary: ({ ref, amount }) => ({ text: ref, amount, currency: "EUR" }),
  quota: { amount: ({ amount }) => amount.replace("-", ""), max: 100 },
  async run({ ref }) {
    appendFileSync("sent", ref + " ");
    if (ref === "STOP-1") await setTimeout(200, process.kill(process.pid, "SIGINT"));
    if (ref === "LOST-1") throw new Error("hung up");
  },
}) } };`;

function project(files = {}) {
  const cwd = scratchFolder();
  for (const [name, content] of Object.entries({ "onceover.config.mjs": CONFIG, ...files }))
    writeFileSync(join(cwd, name), content);
  function run(...args) {
    const { stdout, stderr } = spawnSync(process.execPath, [resolve("dist/cli/main.js"), ...args], {
      cwd,
      encoding: "utf8",
    });
    return stdout + stderr;
  }
  return { run, sent: () => readFileSync(join(cwd, "sent"), "utf8") };
}

const posting = (amounts) =>
  Object.entries(amounts)
    .map(([ref, amount]) => `(tool/post {:ref "${ref}" :amount ${amount}M})`)
    .join("\n");

it("ends a plan with its exact totals, and the writes to omit to stay within a quota", () => {
  const { run, sent } = project();
  const planned = run("eval", posting({ "R-1": 0.1, "R-2": 0.2, "R-3": -90, "R-4": 50, "R-5": 20 }));
  expect(planned).toContain(`Plan: 5 writes (5 post).
Total of 5 post: -19.7 EUR (70.3 and -90).
CAUTION (over-quota) on 2 writes: 3-4. Approving the plan lets the quota be exceeded.`);
  const [id] = /plan-\w+/.exec(planned);
  run("plans", "apply", id, "--omit", "3-4");
  expect(sent()).toBe("R-1 R-2 R-3 ");
  expect(run("plans", "show", id)).toMatch(/and 2 omitted\.\nTotal of 3 post: -89\.7 EUR \(0\.3 and -90\)\.\n$/);
  expect(run("ledger", "export", "--state", "omitted").match(/R-\d/g)).toEqual(["R-4", "R-5"]);
});

it("says how to continue a plan after a signal or a doubt", () => {
  const { run, sent } = project();
  const [id] = /plan-\w+/.exec(run("eval", posting({ "STOP-1": 1, "LOST-1": 2, "R-3": 3 })));
  const advice = `run: onceover plans apply ${id}\n`;
  expect(run("plans", "apply", id)).toContain(advice);
  expect(sent()).toBe("STOP-1 ");
  const doubt = run("plans", "apply", id);
  expect(doubt).toContain(advice);
  expect(run("ledger", "resolve", /resolve (\w+)/.exec(doubt)[1], "--done", "null")).toContain(advice);
  expect(run("plans", "apply", id)).toContain("is applied");
  expect(sent()).toBe("STOP-1 LOST-1 R-3 ");
});

it("reads each file by its own flags, and advises those", () => {
  const { run } = project({
    "bank.csv": Buffer.from("name;day\nMüller;01.02.2026\n", "latin1"),
    "books.csv": "name,day\nMüller,02/01/2026\n",
  });
  const read = (...flags) =>
    run("eval", "(= data/bank data/books)", ...flags, "--data", "bank=bank.csv", "--data", "books=books.csv");
  expect(read()).toContain("--encoding bank=windows-1252");
  const encoding = ["--encoding", "bank=windows-1252"];
  expect(read(...encoding, "--dates", "bank=day-first")).toContain("--dates books=month-first");
  expect(read(...encoding, "--dates", "books=month-first", "--dates", "day-first")).toBe("true\n");
  expect(read("--dates", "bnak=day-first")).toContain("is invalid");
});
