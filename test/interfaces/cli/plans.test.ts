import { spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, it } from "vitest";
import { scratchFolder } from "../../support/runtime.ts";

const CONFIG = `import { appendFileSync } from "node:fs";
import { tool } from "onceover";
const run = (args) => (appendFileSync("sent", JSON.stringify(args) + "\\n"), { id: "ch-" + args.order });
export default { tools: {
  charge: tool({ approval: { approvers: 2 }, secret: ["card"], run,
    summary: ({ card, cents }) => ({ text: "Charge " + card, amount: cents / 100, currency: "EUR" }) }),
  ship: tool({ run }),
} };`;

const PROGRAM = `(def paid (tool/charge {:order "A-1" :card "4111-1111-1111" :cents 900}))
(tool/ship {:order "A-1" :memo (str "paid by " (:id paid))})
(tool/charge {:order "A-2" :card "4222-2222-2222" :cents 500})
(tool/ship {:order "A-2"})`;

it("reviews a chain in part, with two approvers and no secret shown", () => {
  const cwd = scratchFolder();
  writeFileSync(join(cwd, "onceover.config.mjs"), CONFIG);
  let printed = "";
  function run(...args) {
    const { stdout, stderr } = spawnSync(process.execPath, [resolve("dist/cli/main.js"), ...args], {
      cwd,
      encoding: "utf8",
    });
    printed += stdout + stderr;
    return stdout + stderr;
  }
  const planned = run("eval", PROGRAM);
  expect(planned).toContain('#1 + ship  order = "A-1", memo = "paid by " + #0.id (known after apply)');
  expect(planned).toMatch(/summary: Charge .* \(9 EUR\)/);
  const [id] = /plan-\w+/.exec(planned);

  expect(run("plans", "approve", id, "--omit", "2")).toMatch(/3 \(ship\).*--keep or --omit/);
  expect(
    run("plans", "approve", id, "--omit", "2-3", "--edit", '0={"card":"4333-3333-3333"}', "--by", "ann"),
  ).toContain("1 of its 2 approvals");
  expect(run("plans", "show", id)).toMatch(/EDITED by ann.*#2 - charge.*OMITTED by ann/s);
  expect(run("plans", "apply", id, "--by", "bob", "--revision", "1")).toContain("is applied, by bob");
  expect(run("plans", "apply", id, "--by", "bob")).toContain("applied already, so nothing was sent now");
  expect(run("plans", "approve", id, "--by", "cy", "--json")).toContain("came second");

  expect(
    readFileSync(join(cwd, "sent"), "utf8")
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line)),
  ).toEqual([
    { order: "A-1", card: "4333-3333-3333", cents: 900 },
    { order: "A-1", memo: "paid by ch-A-1" },
  ]);
  expect(printed).not.toMatch(/4111-1|4222-2|4333-3/);
});
