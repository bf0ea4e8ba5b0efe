import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { agent } from "../../../src/index.ts";
import { counted, scratchFolder } from "../../support/runtime.ts";

/** A model that picks its program by the number of the turn, so that any number of missions can share it. */
export const byTurn =
  (...programs) =>
  ({ messages }) =>
    `\`\`\`clojure\n${programs[Math.min(messages.length >> 1, programs.length - 1)]}\n\`\`\``;

export function shop(more = {}) {
  const price = counted({
    signature: "(order :string) -> {cents :int}",
    effect: "read",
    run: ({ order }) => ({ cents: order.length * 100 }),
    ...more.price,
  });
  const refund = counted({ signature: "(order :string, cents :int) -> {receipt :string}", ...more.refund });
  const clerk = agent({
    signature: "(order :string) -> :any",
    prompt: "Refund {{order}}.",
    tools: ["price", "refund"],
  });
  return { tools: { price, refund }, agents: { clerk } };
}

export const REFUND = `(def cents (:cents (tool/price {:order data/order})))
(tool/refund {:order data/order :cents cents})
(return {:paid cents})`;

/** Adds every mission that the filter finds, all of which must be accepted. */
export async function corpusOf(runtime, filter = {}) {
  const folder = scratchFolder();
  const { added, refused } = await runtime.corpus.add(folder, filter);
  expect(refused).toEqual([]);
  expect(added.length).toBeGreaterThan(0);
  return folder;
}

export const textsIn = (folder) =>
  readdirSync(folder).map((name) => `${name}\n${readFileSync(join(folder, name), "utf8")}`);
