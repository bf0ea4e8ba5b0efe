import { dig } from "./evidence.ts";
import type { Message, ModelRequest, Tokens } from "./model.ts";

// Providers charge less for the start of a prompt if they have lately read the same. OpenAI and Google find that start
// by themselves. Anthropic caches only up to a mark, and charges extra for what it stores, so only what is likely to
// be sent again is marked.

const EPHEMERAL = { type: "ephemeral" };

/** As shares of the input price, for Anthropic's cache of five minutes. */
export const MARKED_RATES = { cacheRead: 0.1, cacheWrite: 1.25 };

/** `provider` is ours, as in `anthropic`, or the AI SDK's, as in `vertex.anthropic.messages`. */
export function markFor(provider: string | undefined = "", id: string): object | undefined {
  if (/(^|\.)anthropic(\.|$)/.test(provider)) return { anthropic: { cacheControl: EPHEMERAL } };
  if (!/^openrouter(\.|$)/.test(provider) || !id.startsWith("anthropic/")) return undefined;
  return { openaiCompatible: { cache_control: EPHEMERAL }, openrouter: { cacheControl: EPHEMERAL } };
}

/** How a request is to be marked. */
export interface Marking {
  mark: object;
  /** What the first message begins with in other missions too. */
  opening?: string | undefined;
}

/**
 * A prompt as the AI SDK takes it. The marks are after the system prompt and the task's opening, which an agent's
 * missions share, and after the latest reply, up to which the next turn is the same.
 */
export function promptOf({ system, messages }: Pick<ModelRequest, "system" | "messages">, marking?: Marking): object[] {
  const marked = marking && { providerOptions: marking.mark };
  const part = (text: string): object => ({ type: "text", text });
  const partsOf = ({ content }: Message, index: number): object[] => {
    const opening = index === 0 && marking?.opening;
    if (!opening || !content.startsWith(opening)) return [part(content)];
    const rest = content.slice(opening.length);
    // A blank part is refused.
    return rest.trim() === "" ? [{ ...part(content), ...marked }] : [{ ...part(opening), ...marked }, part(rest)];
  };
  const latest = messages.findLastIndex(({ role }) => role === "assistant");
  return [
    { role: "system", content: system, ...marked },
    ...messages.map((message, index) => ({
      role: message.role,
      content: partsOf(message, index),
      ...(index === latest && marked),
    })),
  ];
}

/** OpenRouter reads a mark on a part of a message, and the adapter leaves it on a message that has only one. */
export function withMarksOnParts(body: Record<string, unknown>): Record<string, unknown> {
  const moved = ({ cache_control, ...message }: Record<string, unknown>): object =>
    cache_control ? { ...message, content: [{ type: "text", text: message.content, cache_control }] } : message;
  return { ...body, messages: (body.messages as Record<string, unknown>[]).map(moved) };
}

/** Adds how many of the input tokens were cached, from a usage as the AI SDK reports it. */
export function withCached(tokens: Tokens, usage: unknown): Tokens {
  const counted = (count: unknown): number => (typeof count === "number" && count > 0 ? count : 0);
  const read = counted(dig(usage, "inputTokens", "cacheRead") ?? dig(usage, "cachedInputTokens"));
  const written = counted(
    dig(usage, "inputTokens", "cacheWrite") ?? dig(usage, "raw", "prompt_tokens_details", "cache_write_tokens"),
  );
  const inputTokens = Math.max(tokens.inputTokens, read + written);
  return {
    ...tokens,
    inputTokens,
    ...(read > 0 && { cacheReadTokens: read }),
    ...(written > 0 && { cacheWriteTokens: written }),
  };
}
