import { spawnSync } from "node:child_process";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { fileURLToPath } from "node:url";

// A tour of the example. Each step is a command that you can type yourself in this folder.

const CLI = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));
const PLANNED = 6;
const flags = process.argv.slice(2);

const say = (text) => console.log(text.replace(/^(?=.)/gm, "   "));

/** Shows a command, runs it and gives what it printed. The tour stops if it does not end as `expected`. */
function onceover(args, expected, env = {}) {
  say(["$", ...Object.entries(env).map((pair) => pair.join("=")), "onceover", ...args].join(" "));
  const ran = spawnSync(process.execPath, [CLI, ...args], { env: { ...process.env, ...env }, encoding: "utf8" });
  if (expected(ran)) return ran;
  console.error(ran.stderr || ran.stdout);
  process.exit(1);
}

function showBank() {
  const payments = existsSync("bank.log") ? readFileSync("bank.log", "utf8").trim() : "";
  say(`The bank: ${payments.replaceAll("\n", "; ") || "no payments"}.`);
}

process.chdir(fileURLToPath(new URL(".", import.meta.url)));
for (const earlier of [".onceover", "bank.log"]) rmSync(earlier, { recursive: true, force: true });

if (!flags.some((flag) => flag.startsWith("--model"))) {
  console.log("No live model is used: replies are played back from examples/refunds/replies, and one is made wrong.");
  console.log("For a live one, set its key and run: npm start -- --model anthropic:claude-haiku-4-5\n");
}

console.log("1. Three candidates settle the tickets and vote. The winner's writes are held in a plan.");
const settle = ["run", "clerk", "--data", "tickets=tickets.csv", "--candidates", "3", "--dry-run", ...flags];
const { stderr: review } = onceover(settle, ({ status }) => status === PLANNED);
say(review.replace(/^(To (apply|reject) it.*)?\n/gm, "").trimEnd());
showBank();

console.log("\n2. The plan is applied, and its process is killed: after the bank pays, before that is recorded.");
const apply = ["plans", "apply", /plan-\w+/.exec(review)[0], "--by", "you"];
const orders = [...review.matchAll(/order = "(.*?)"/g)].map(([, order]) => order);
const { signal } = onceover(apply, ({ status }) => status !== 0, { CRASH_AFTER_PAYING: orders[1] ?? orders[0] });
say(`Killed${signal ? ` by ${signal}` : ""}.`);
showBank();

console.log("\n3. A new process resumes it. It asks the bank about the payment in doubt, and asks no model.");
const { stdout } = onceover(apply, ({ status }) => status === 0);
for (const { ticket, decision } of JSON.parse(stdout)) say(`ticket ${ticket}: ${decision}`);
showBank();

const paid = readFileSync("bank.log", "utf8").match(/(?<= for ).*/g);
const isOnceEach = String(paid.toSorted()) === String(orders.toSorted());
console.log(
  isOnceEach ? `\nEach of the ${orders.length} refunds was paid once.` : "\nThe payments differ from the plan.",
);
process.exitCode = isOnceEach ? 0 : 1;
