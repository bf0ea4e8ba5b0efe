import type { Cancellation } from "../supervisors/cancellation.ts";
import type { Diagnostics, ProviderError } from "./failure.ts";

export interface Message {
  role: "user" | "assistant";
  content: string;
}

export interface ModelRequest {
  system: string;
  messages: Message[];
  signal: AbortSignal;
  /** Set by the alias, or by what is left of a budget. */
  maxOutputTokens?: number;
  /** Present when someone is listening for the reply as it is written. */
  onText?: (delta: string) => void;
}

/** A request as the runtime makes it. The signal that a model is given also heeds the alias's timeout. */
export type ModelCall = Omit<ModelRequest, "signal"> & {
  within: Cancellation;
  /** What the first message begins with in other missions too, and so is worth a provider's caching. */
  opening?: string | undefined;
  /** Called as the request leaves. From then on it is paid for, whether or not it is answered. */
  onSend?: (() => void) | undefined;
};

export interface Tokens {
  inputTokens: number;
  outputTokens: number;
  /** How many of the input tokens the provider read from its cache, and how many it stored there. */
  cacheReadTokens?: number;
  cacheWriteTokens?: number;
}

export interface Completion extends Tokens {
  text: string;
  /** The provider stopped it at its token limit. */
  cutOff: boolean;
  /** Sent by a native tool call. `text` shows it in a fence, so that a transcript suits any provider. */
  program?: string | undefined;
}

export interface Failed extends Partial<Tokens> {
  error: ProviderError;
  diagnostics?: Diagnostics;
}

/** Per million tokens. */
export interface Price {
  input: number;
  output: number;
  /** For input that is read from the provider's cache, and input that is stored there. */
  cacheRead?: number | undefined;
  cacheWrite?: number | undefined;
}

export interface ModelSettings {
  /** Requests a mission. */
  maxCalls?: number | undefined;
  /** Requests in flight, over all missions. */
  concurrency?: number | undefined;
  /** Requests started, over all missions. */
  requestsPerMinute?: number | undefined;
  price?: Price | undefined;
  /** Of one request. */
  timeoutMs?: number | undefined;
  /** A longer transcript is trimmed, and a prompt that is still longer is refused. */
  maxInputTokens?: number | undefined;
  maxOutputTokens?: number | undefined;
  /** Offers the model a native tool by which to send its programs. */
  toolCall?: boolean | undefined;
  /** With `false`, prompts are not marked for a provider's cache. */
  cache?: boolean | undefined;
}

/** A resolved alias. */
export interface Model extends ModelSettings {
  alias: string;
  /** Unknown for a function. */
  provider?: string | undefined;
  /** The id of the model behind the alias. */
  revision: string;
  /** Makes exactly one request. It rejects only when `within` is cancelled. */
  complete(call: ModelCall, wantsProgram: boolean): Promise<Completion | Failed>;
}

/** Runs `send` once the alias's `concurrency` and `requestsPerMinute` allow it, unless `signal` is aborted first. */
export type Throttle = <T>(model: Model, signal: AbortSignal, send: () => Promise<T>) => Promise<T>;

export const BYTES_A_TOKEN = 4;

export const estimateTokens = (bytes: number): number => Math.ceil(bytes / BYTES_A_TOKEN);

/** Kept by a transcript's first message, so that one which grows has only its new messages measured. */
const measured = new WeakMap<Message, { messages: Message[]; ends: number[] }>();

/** The bytes of a transcript up to the end of each of its messages. It is good until the next call. */
export function runningBytes(messages: readonly Message[]): readonly number[] {
  if (messages.length === 0) return [];
  const known = measured.get(messages[0]) ?? { messages: [], ends: [] };
  measured.set(messages[0], known);
  let same = 0;
  while (same < messages.length && known.messages[same] === messages[same]) same++;
  known.messages.length = known.ends.length = same;
  for (const message of messages.slice(same)) {
    known.messages.push(message);
    known.ends.push((known.ends.at(-1) ?? 0) + Buffer.byteLength(message.content));
  }
  return known.ends;
}

type Prompt = Pick<ModelRequest, "system" | "messages">;

export const bytesOf = ({ system, messages }: Prompt): number =>
  Buffer.byteLength(system) + (runningBytes(messages).at(-1) ?? 0);

/** For a model that reports no usage, which must still count against a budget. */
export const estimateUsage = (request: Prompt, reply: string): Tokens => ({
  inputTokens: estimateTokens(bytesOf(request)),
  outputTokens: estimateTokens(Buffer.byteLength(reply)),
});
