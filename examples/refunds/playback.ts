import { readdirSync, readFileSync } from "node:fs";

const FOLDER = new URL("replies/", import.meta.url);
const programs = readdirSync(FOLDER)
  .sort()
  .map((name) => readFileSync(new URL(name, FOLDER), "utf8"));

/** Stands in for a model: it answers each turn with the next program in replies/. */
export function playback({ messages }: { messages: { role: string }[] }): string {
  const turn = messages.filter(({ role }) => role === "assistant").length;
  return `\`\`\`clojure\n${programs[turn] ?? '(fail "No more replies are kept.")'}\n\`\`\``;
}
