import type { ProviderError } from "./failure.ts";

export interface Message {
  role: "user" | "assistant";
  content: string;
}

export interface ModelRequest {
  system: string;
  messages: Message[];
  signal: AbortSignal;
}

export interface Completion {
  text: string;
  /** The provider stopped it at its token limit. */
  cutOff: boolean;
  inputTokens: number;
  outputTokens: number;
}

/** Per million tokens. */
export interface Price {
  input: number;
  output: number;
}

/** A resolved alias. */
export interface Model {
  alias: string;
  /** The id of the model behind the alias. */
  revision: string;
  /** A mission. */
  maxCalls?: number | undefined;
  price?: Price | undefined;
  /** Makes exactly one request. It rejects only when `signal` is aborted. */
  complete(request: ModelRequest): Promise<Completion | { error: ProviderError }>;
}
