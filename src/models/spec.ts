import { isDataMap } from "../data/data.ts";
import { didYouMean } from "../data/suggest.ts";
import { refuseUnknownOptions } from "../tools/descriptor.ts";
import { type LanguageModel, SPECIFICATIONS } from "./language-model.ts";
import type { ModelRequest, ModelSettings } from "./model.ts";
import { isHttpUrl, PROVIDERS } from "./providers.ts";
import { type Tuning, takesEffort } from "./tuning.ts";

export type ModelFunction = (request: ModelRequest) => string | Promise<string>;

export interface ModelOptions extends ModelSettings, Tuning {
  model: string | LanguageModel | ModelFunction;
  baseURL?: string | undefined;
  apiKey?: string | undefined;
}

export type ModelSpec = ModelOptions["model"] | ModelOptions;

const COUNTS = ["concurrency", "requestsPerMinute", "timeoutMs", "maxInputTokens", "maxOutputTokens"] as const;
const TUNING = ["reasoningEffort", "temperature", "providerOptions"] as const;
const OPTIONS = ["model", "baseURL", "apiKey", "price", "toolCall", "cache", "maxCalls", ...COUNTS, ...TUNING];

/** An id may hold colons of its own, as `ollama:qwen3:8b` does. */
export function splitName(name: string): [provider: string, id: string] {
  const [provider, ...id] = name.split(":");
  return [provider, id.join(":")];
}

/** What is wrong with a `provider:id`, if anything. */
export function problemWithName(name: string): string | undefined {
  const [provider, id] = splitName(name);
  const known = [...PROVIDERS.keys()];
  if (PROVIDERS.has(provider) && /^\S+$/.test(id)) return undefined;
  const hint = PROVIDERS.has(provider) ? "" : didYouMean(provider, known);
  return `A model is named "provider:id", with one of these providers: ${known.join(", ")}.${hint}`;
}

const isLanguageModel = (spec: unknown): spec is LanguageModel =>
  typeof (spec as LanguageModel | undefined)?.doGenerate === "function";

const isAtLeast = (value: unknown, least: number): boolean => typeof value === "number" && value >= least;

function problemWithTuning(options: ModelOptions): string | undefined {
  const { model, reasoningEffort, temperature = 0, providerOptions = {} } = options;
  const tuned = TUNING.find((name) => options[name] !== undefined);
  if (tuned && typeof model === "function") return `a function makes its own request, so it cannot have ${tuned}.`;
  if (!isAtLeast(temperature, 0)) return "temperature must be a number, at least 0.";
  if (!isDataMap(providerOptions) || !Object.values(providerOptions).every(isDataMap))
    return "providerOptions must be objects by provider, as in { openai: { … } }.";
  if (reasoningEffort === undefined) return undefined;
  if (typeof reasoningEffort !== "string") return 'reasoningEffort must be a word, such as "low".';
  const isKnown = !isLanguageModel(model) || takesEffort(model);
  return isKnown ? undefined : "reasoningEffort is not known for this provider. Set its own option in providerOptions.";
}

function problemWith(options: ModelOptions): string | undefined {
  const { model, baseURL, apiKey, price, maxCalls = 0, toolCall, cache = true } = options;
  const count = COUNTS.find((name) => !isAtLeast(options[name] ?? 1, 1));
  if (count) return `${count} must be a number, at least 1.`;
  if (!isAtLeast(maxCalls, 0)) return "maxCalls must be a number, at least 0.";
  const rates = [price?.input, price?.output, price?.cacheRead ?? 0, price?.cacheWrite ?? 0];
  if (price !== undefined && !rates.every((each) => Number.isFinite(each) && isAtLeast(each, 0)))
    return "price must be { input, output }, each for a million tokens, and may have cacheRead and cacheWrite.";
  if (typeof cache !== "boolean") return "cache must be true or false.";
  if (baseURL !== undefined && !isHttpUrl(baseURL)) return "baseURL must be an http or https URL.";
  if (apiKey !== undefined && typeof apiKey !== "string") return "apiKey must be a string.";
  if (typeof model === "string") return undefined;
  if (baseURL !== undefined || apiKey !== undefined) return 'baseURL and apiKey go only with a "provider:id".';
  if (typeof model === "function") return toolCall ? "a function gives text, so it cannot have toolCall." : undefined;
  if (!isLanguageModel(model)) return 'the model must be a "provider:id", an AI SDK LanguageModel or a function.';
  if (SPECIFICATIONS.includes(model.specificationVersion)) return undefined;
  return `a LanguageModel must follow specification ${SPECIFICATIONS.join(", ")}, not ${model.specificationVersion}.`;
}

/** Any form of alias as its fullest one. Throws if it is not valid. */
export function optionsOf(alias: string, spec: ModelSpec): ModelOptions {
  const options = typeof spec === "object" && spec && !isLanguageModel(spec) ? spec : { model: spec };
  refuseUnknownOptions(`models.${alias}`, options, OPTIONS);
  const problem = problemWith(options) ?? problemWithTuning(options);
  if (problem) throw new TypeError(`In models.${alias}, ${problem}`);
  return options;
}
