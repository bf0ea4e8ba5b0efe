import { isDataMap } from "../data/data.ts";

type LanguageModel = { specificationVersion: string; provider?: string };
type Options = Record<string, unknown>;

/** How a model is to think and sample. */
export interface Tuning {
  /** In the provider's own words, such as `"low"` or `"high"`. */
  reasoningEffort?: string | undefined;
  temperature?: number | undefined;
  /** The AI SDK's, by provider. They override what `reasoningEffort` sets. */
  providerOptions?: Record<string, Options> | undefined;
}

/** Before specification v4, each adapter has its own option for effort. */
const EFFORTS: [provider: RegExp, options: (effort: string) => Record<string, Options>][] = [
  [/^(openai|azure)\./, (reasoningEffort) => ({ openai: { reasoningEffort } })],
  [/(^|\.)anthropic\./, (effort) => ({ anthropic: { effort } })],
  [/^google\./, (thinkingLevel) => ({ google: { thinkingConfig: { thinkingLevel } } })],
  [/^(openrouter|ollama|compatible)\./, (reasoningEffort) => ({ openaiCompatible: { reasoningEffort } })],
];

const effortFor = ({ provider = "" }: LanguageModel) => EFFORTS.find(([name]) => name.test(provider))?.[1];

export const takesEffort = (model: LanguageModel): boolean =>
  model.specificationVersion === "v4" || effortFor(model) !== undefined;

function overlaid(under: Options, over: Options): Options {
  const both = Object.entries(over).map(([key, value]) => {
    const before = under[key];
    return [key, isDataMap(before) && isDataMap(value) ? overlaid(before, value) : value];
  });
  return { ...under, ...Object.fromEntries(both) };
}

/** The part of a call's options that its alias's tuning decides. */
export function tunedOptions(
  model: LanguageModel,
  { reasoningEffort, temperature, providerOptions = {} }: Tuning,
): object {
  const isV4 = model.specificationVersion === "v4";
  const effort = reasoningEffort === undefined || isV4 ? {} : effortFor(model)?.(reasoningEffort);
  return {
    temperature,
    providerOptions: overlaid(effort ?? {}, providerOptions),
    ...(isV4 && { reasoning: reasoningEffort }),
  };
}
