import { spawnSync } from "node:child_process";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { fileURLToPath } from "node:url";

// A tour of the example. Each step is a command that you can type yourself in this folder.

const CLI = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));
const flags = process.argv.slice(2);
const SETTLE = ["run", "clerk", "--data", "tickets=tickets.csv", ...flags];

/** Shows a command, runs it and gives what it printed. The tour stops if it fails. */
function onceover(...args) {
  console.log(`   $ onceover ${args.join(" ")}`);
  const stdio = ["ignore", "pipe", "inherit"];
  const { status, stdout } = spawnSync(process.execPath, [CLI, ...args], { stdio, encoding: "utf8" });
  if (status !== 0) process.exit(status ?? 1);
  return JSON.parse(stdout);
}

function showDecisions(decisions) {
  for (const { ticket, decision } of decisions) console.log(`   ticket ${ticket}: ${decision}`);
}

function showBank() {
  const payments = existsSync("bank.log") ? readFileSync("bank.log", "utf8").trimEnd().split("\n") : [];
  console.log(`   The bank has made ${payments.length} payments:`);
  for (const payment of payments) console.log(`     ${payment}`);
}

process.chdir(fileURLToPath(new URL(".", import.meta.url)));
for (const earlier of [".onceover", "bank.log"]) rmSync(earlier, { recursive: true, force: true });

if (!flags.some((flag) => flag.startsWith("--model"))) {
  console.log("No live model is used: the model's replies are played back from examples/refunds/replies.");
  console.log("For a live one, set its key and run: npm start -- --model anthropic:claude-haiku-4-5");
}

console.log("\n1. An agent settles the tickets in tickets.csv against orders.json.");
showDecisions(onceover(...SETTLE));
showBank();

console.log("\n2. The same tickets come again, as a new mission. No order is refunded twice.");
showDecisions(onceover(...SETTLE));
showBank();
