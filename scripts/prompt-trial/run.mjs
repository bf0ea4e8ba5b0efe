import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { scratchFolder } from "../../bench/measure.mjs";
import { agent, createRuntime } from "../../dist/index.js";
import { tasks, toolsFor } from "./tasks.mjs";

// Measures how well a model does with nothing but the generated prompt.
//
//   --model provider:id   asks a live model
//   --exchange FOLDER     writes the conversations that await a reply to FOLDER/waiting.md, and reads replies from
//                         FOLDER/replies.md, each under a line "=== TASK.TURN". Run it again after each round.

const { values: flags } = parseArgs({ options: { model: { type: "string" }, exchange: { type: "string" } } });
if (!flags.model === !flags.exchange) throw new Error("Give either --model provider:id or --exchange FOLDER.");

const repliesFile = join(flags.exchange ?? ".", "replies.md");
const sections =
  flags.exchange && existsSync(repliesFile) ? readFileSync(repliesFile, "utf8").split(/^=== (\S+)\n/m) : [];
const waiting = [];

const exchanged = (number) => (request) => {
  const label = `${number}.${(request.messages.length + 1) / 2}`;
  if (sections.includes(label)) return sections[sections.indexOf(label) + 1];
  const said = request.messages.map(({ role, content }) => `[${role}]\n${content}`);
  waiting.push([`=== ${label}`, `[system]\n${request.system}`, ...said].join("\n"));
  throw new Error("No reply yet.");
};

function alike(a, b) {
  if (typeof a === "number" && typeof b === "number") return Math.abs(a - b) <= 1e-6 * Math.max(1, Math.abs(b));
  if (typeof a !== "object" || typeof b !== "object" || !a || !b) return a === b;
  return Object.keys({ ...a, ...b }).every((key) => alike(a[key], b[key]));
}

const stores = scratchFolder();
const results = [];
for (const [index, { prompt, returns, input, value, tools, writes }] of tasks.entries()) {
  const made = [];
  const models = { main: flags.model ?? exchanged(index + 1) };
  const rt = await createRuntime({ tools: toolsFor(made), models, store: join(stores, String(index)) });
  const signature = `(${Object.keys(input).map((name) => `${name} :any`)}) -> ${returns}`;
  const outcome = await rt.runOutcome(agent({ signature, prompt, tools }), input);
  const { journal } = await rt.missions.get(outcome.mission);
  await rt.close();
  const errors = journal.flatMap((entry) => (entry.type === "verdict" && entry.failed ? [entry.error.reason] : []));
  const isRight = outcome.status === "returned" && alike(outcome.value, value) && alike(made.sort(), writes.toSorted());
  results.push({ task: index + 1, isRight, turns: outcome.usage.turns, errors: errors.join() });
}

if (flags.exchange) {
  mkdirSync(flags.exchange, { recursive: true });
  writeFileSync(join(flags.exchange, "waiting.md"), waiting.join("\n\n"));
}
if (waiting.length > 0) console.log(`${waiting.length} conversations await a reply.`);
else {
  const right = results.filter(({ isRight }) => isRight);
  console.table(results.filter(({ isRight, turns }) => !isRight || turns > 1));
  console.log(`Right in the end: ${right.length} of ${tasks.length}`);
  console.log(`Right with no failed turn: ${right.filter(({ errors }) => !errors).length}`);
  console.log(`Right in one turn: ${right.filter(({ turns }) => turns === 1).length}`);
}
