import { readFileSync } from "node:fs";

/** Stands in for a model: it uses the skill if its prompt offers it, and else plays back the reply kept for the shop. */
export function playback({ system, messages }: { system: string; messages: { content: string }[] }): string {
  const shop = /payout of the (bakery|florist|garage)/.exec(messages[0].content)?.[1] ?? "bakery";
  const reply = system.includes("skill.net-cents/net-cents") ? "with-skill" : shop;
  return `\`\`\`clojure\n${readFileSync(new URL(`replies/${reply}.clj`, import.meta.url), "utf8")}\`\`\``;
}
