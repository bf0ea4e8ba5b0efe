import { BYTES_A_TOKEN, bytesOf, type Message, type Model, runningBytes } from "../model.ts";

const DEFAULT_INPUT_TOKENS = 100_000;
/** A transcript is cut by this share of its room at a time. Each cut changes its start, and so empties a cache. */
const STEP = 1 / 4;

/**
 * What a model is sent of a transcript, which starts and ends with a message to it. Past the alias's `maxInputTokens`
 * the oldest exchanges are left out. The first message stays, and so do the one at `task` and the last. So does the
 * list of writes, since a model that has forgotten a write is likely to make another like it.
 */
export function fitted(
  { system, messages }: { system: string; messages: readonly Message[] },
  { maxInputTokens = DEFAULT_INPUT_TOKENS }: Model,
  { task, writesMade }: { task: number; writesMade: () => string },
): { system: string; messages: Message[] } {
  const all = { system, messages: [...messages] };
  const room = maxInputTokens * BYTES_A_TOKEN;
  let excess = bytesOf(all) - room;
  if (excess <= 0) return all;
  const note = `\n\n(Some earlier turns are left out here. What they defined is still defined.)${writesMade()}`;
  excess = Math.ceil((excess + Buffer.byteLength(note)) / (room * STEP)) * room * STEP;
  const ends = runningBytes(messages);
  // An exchange is a reply and the answer to it, and `from` is the answer of the oldest that stays for being recent.
  let from = 2;
  for (; excess > 0 && from < messages.length - 1; from += 2) if (from !== task) excess -= ends[from] - ends[from - 2];
  const pinned = task > 0 && task < from ? messages.slice(task - 1, task + 1) : [];
  const kept = pinned.concat(messages.slice(from - 1));
  if (kept.length === messages.length - 1) return all;
  return { system, messages: [{ role: "user", content: messages[0].content + note }, ...kept] };
}
