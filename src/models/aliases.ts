import { didYouMean } from "../data/suggest.ts";
import { type ProviderError, providerError } from "./failure.ts";
import type { Model, ModelRequest } from "./model.ts";

export type ModelFunction = (request: ModelRequest) => string | Promise<string>;
export type ModelSpec = ModelFunction;

const estimateTokens = (characters: number): number => Math.ceil(characters / 4);

function fromFunction(alias: string, reply: ModelFunction): Model {
  return {
    alias,
    revision: "function",
    async complete(request) {
      try {
        const text = await reply(request);
        const asked = request.messages.reduce((total, { content }) => total + content.length, request.system.length);
        return { text, cutOff: false, inputTokens: estimateTokens(asked), outputTokens: estimateTokens(text.length) };
      } catch {
        request.signal.throwIfAborted();
        return { error: providerError("unknown", `The function behind ${alias} threw.`) };
      }
    },
  };
}

export class Aliases {
  private readonly models: ReadonlyMap<string, Model>;
  private readonly fallback: string | undefined;

  constructor(specs: Readonly<Record<string, ModelSpec>>, defaultModel: string | undefined) {
    this.models = new Map(Object.entries(specs).map(([alias, spec]) => [alias, fromFunction(alias, spec)]));
    this.fallback = defaultModel ?? (this.models.size === 1 ? [...this.models.keys()][0] : undefined);
  }

  resolve(alias = this.fallback): Model | { error: ProviderError; alias: string | null } {
    const known = [...this.models.keys()];
    if (alias === undefined) {
      return {
        error: providerError(
          "alias-required",
          `Name a model or set defaultModel. The aliases are: ${known.join(", ") || "none"}.`,
        ),
        alias: null,
      };
    }
    return (
      this.models.get(alias) ?? {
        error: providerError("unknown-alias", `There is no model alias ${alias}.${didYouMean(alias, known)}`),
        alias,
      }
    );
  }
}
