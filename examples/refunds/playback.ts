import { readdirSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

const FOLDER = new URL("replies/", import.meta.url);
const programs = readdirSync(FOLDER)
  .sort()
  .map((name) => readFileSync(new URL(name, FOLDER), "utf8"));

const timesAsked = programs.map(() => 0);

/**
 * Stands in for a model: it answers each turn with the next program in replies/. Like a model it is sometimes wrong:
 * the second time that it is asked for a turn, it takes the 30 days for 300.
 */
export async function playback({ messages }: { messages: { role: string }[] }): Promise<string> {
  const turn = messages.filter(({ role }) => role === "assistant").length;
  const program = programs[turn] ?? '(fail "No more replies are kept.")';
  const times = timesAsked[turn]++;
  await sleep(times > 1 ? 100 : 0);
  return `\`\`\`clojure\n${times === 1 ? program.replace(" 30)", " 300)") : program}\n\`\`\``;
}
