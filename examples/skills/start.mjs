import { spawnSync } from "node:child_process";
import { readFileSync, rmSync } from "node:fs";
import { fileURLToPath } from "node:url";

// A tour of the example. Each step is a command that you can type yourself in this folder. Given another folder that
// holds a copy of the example, it runs there.

const CLI = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));
const REFUSED = 1;

const say = (text) => console.log(text.trimEnd().replace(/^(?=.)/gm, "   "));

function step(command, expected = 0) {
  say(`$ onceover ${command}`);
  const args = command.split(" ").map((word) => word.replaceAll("'", ""));
  const { status, stdout, stderr } = spawnSync(process.execPath, [CLI, ...args], { encoding: "utf8" });
  say(stdout + stderr);
  if (status !== expected) process.exit(1);
}

const settle = (shop) => step(`run bookkeeper --input '{"shop":"${shop}"}' --mission ${shop}`);

process.chdir(process.argv[2] ?? fileURLToPath(new URL(".", import.meta.url)));
for (const earlier of [".onceover", "skills", "recorded"]) rmSync(earlier, { recursive: true, force: true });
console.log("No live model is used: replies are played back from examples/skills/replies.");

console.log("\n1. Three missions each write the same helper, under three names.");
for (const shop of ["bakery", "florist", "garage"]) settle(shop);

console.log("\n2. Mining finds it. With no evidence, it cannot be promoted.");
step("skills mine");
step("skills show net-cents");
step("skills promote net-cents --by you", REFUSED);

console.log("\n3. The missions are recorded, and replayed with the skill in place of their own helpers.");
step("corpus add recorded --all");
step("skills bench net-cents recorded --model playback");

console.log("\n4. A person promotes it, which writes a file for a pull request.");
step("skills promote net-cents --by you");
say(readFileSync("skills/net-cents.skill.clj", "utf8"));

console.log("\n5. A fourth mission's prompt offers the skill, and its program is one line.");
settle("kiosk");
step("missions show kiosk");
