import { type ProviderError, providerError } from "./failure.ts";
import { bytesOf, estimateTokens, type Model, type ModelRequest } from "./model.ts";

type Prompt = Pick<ModelRequest, "system" | "messages">;

/** Why a prompt may not be sent, if it is over its alias's own limit with all that can be trimmed gone. */
export function overflowOf({ alias, maxInputTokens = Infinity }: Model, prompt: Prompt): ProviderError | undefined {
  const tokens = estimateTokens(bytesOf(prompt));
  if (tokens <= maxInputTokens) return undefined;
  const message = `The model ${alias} was not asked: the prompt is about ${tokens} tokens, and its maxInputTokens is ${maxInputTokens}.`;
  return providerError("context-overflow", message);
}

/** These refuse a prompt that is too long, and may leave what they have cached out of their count. */
const NEVER_CUT = /anthropic|google|bedrock|vertex/;
/** No model's window is smaller, so a lower count is not that of a full one. */
const SMALLEST_WINDOW = 1000;
/** Prose has four or five characters to a token. A count that fills a window of a usual size needs less proof. */
const MOST_CHARACTERS_A_TOKEN = { anywhere: 10, atWindow: 6 };
const WINDOW_SLACK = 8;

/** Whether a provider counted too few tokens to have read the whole prompt. Ollama cuts one and says nothing. */
export function wasCut(provider: string, prompt: Prompt, inputTokens: number): boolean {
  if (inputTokens < SMALLEST_WINDOW || NEVER_CUT.test(provider)) return false;
  const isAtWindow = Math.abs(inputTokens - 2 ** Math.round(Math.log2(inputTokens))) <= WINDOW_SLACK;
  const most = inputTokens * MOST_CHARACTERS_A_TOKEN[isAtWindow ? "atWindow" : "anywhere"];
  if (bytesOf(prompt) <= most) return false;
  // Padding and rules, as in a table, are long and cost few tokens.
  const texts = [prompt.system, ...prompt.messages.map(({ content }) => content)];
  return texts.reduce((sum, text) => sum + text.replace(/(.)\1+/gs, "$1").length, 0) > most;
}
