import { didYouMean } from "../data/suggest.ts";
import { Cancellation } from "../supervisors/cancellation.ts";
import { LONGEST_TIMER_MS } from "../supervisors/clock.ts";
import { MARKED_RATES, type Marking, markFor } from "./cache.ts";
import { Unanswered } from "./evidence.ts";
import { type FailureReason, type ProviderError, providerError } from "./failure.ts";
import { generate, type LanguageModel } from "./language-model.ts";
import {
  type Completion,
  estimateUsage,
  type Model,
  type ModelCall,
  type ModelRequest,
  type Price,
  type Throttle,
} from "./model.ts";
import { connect, endpointOf, keysInEnvironment, PROVIDERS } from "./providers.ts";
import { reportFailure } from "./report.ts";
import {
  type ModelFunction,
  type ModelOptions,
  type ModelSpec,
  optionsOf,
  problemWithName,
  splitName,
} from "./spec.ts";

/** Why no request can be made. `needs` is an environment variable that would mend it. */
export interface Unusable {
  alias: string | null;
  revision: string | null;
  error: ProviderError;
  needs?: string;
}

/** `request` is a copy of `call`, which the model is free to change. */
type Send = (request: ModelRequest, offersTool: boolean, call: ModelCall) => Promise<Completion>;

const DEFAULT_TIMEOUT_MS = 300_000;
/** Node's `fetch` waits no longer than this for a reply to begin, and one that is not streamed begins when it is whole. */
const FETCH_PATIENCE_MS = 300_000;
const MOST_NAME_CHARACTERS = 200;

function unusable(alias: string | null, reason: FailureReason, message: string): Unusable {
  return {
    alias: alias?.slice(0, MOST_NAME_CHARACTERS) ?? null,
    revision: null,
    error: providerError(reason, message),
  };
}

async function callFunction(reply: ModelFunction, request: ModelRequest, call: ModelCall): Promise<Completion> {
  const text: unknown = await reply(request);
  if (typeof text !== "string")
    throw new Unanswered({ reason: "malformed-response", body: `The function gave ${typeof text}, not a string.` });
  return { text, cutOff: false, ...estimateUsage(call, text) };
}

/** Providers refuse a whole request for one blank message, or for half of an emoji that a cut has left. */
function sendable({ system, messages, maxOutputTokens, onText }: ModelCall, deadline: Cancellation): ModelRequest {
  const request: ModelRequest = {
    system: system.toWellFormed(),
    messages: messages.map(({ role, content }) => ({
      role,
      content: content.trim() === "" ? "(empty)" : content.toWellFormed(),
    })),
    get signal() {
      return deadline.signal;
    },
  };
  if (maxOutputTokens) request.maxOutputTokens = maxOutputTokens;
  if (onText) request.onText = onText;
  return request;
}

/** Gives up at the deadline or when the call is cancelled, whether or not `send` heeds its signal. */
async function inTime(
  call: ModelCall,
  timeoutMs: number,
  send: (request: ModelRequest) => Promise<Completion>,
): Promise<Completion> {
  call.within.throwIfCancelled();
  call.onSend?.();
  const deadline = new Cancellation(call.within);
  const expire = (): void => deadline.cancel(new Unanswered({ reason: "timeout", body: `Waited ${timeoutMs} ms.` }));
  const timer = setTimeout(expire, Math.min(timeoutMs, LONGEST_TIMER_MS));
  try {
    return await deadline.race(send(sendable(call, deadline)));
  } finally {
    clearTimeout(timer);
    deadline.detach();
  }
}

function markOf(model: ModelOptions["model"]): object | undefined {
  if (typeof model === "string") return markFor(...splitName(model));
  // Anthropic's adapter of specification v2 leaves cached tokens out of its count, so a budget would miss them.
  if (typeof model === "function" || model.specificationVersion === "v2") return undefined;
  return markFor(model.provider, model.modelId);
}

/** Only Anthropic has one rule for all of its models. Elsewhere cached input costs what the alias says, or else in full. */
const withCacheRates = ({ input, output, cacheRead, cacheWrite }: Price): Price => ({
  input,
  output,
  cacheRead: cacheRead ?? input * MARKED_RATES.cacheRead,
  cacheWrite: cacheWrite ?? input * MARKED_RATES.cacheWrite,
});

/** A runtime's models, by the names that agents and programs use. */
export class Aliases {
  /** A cluster sets its own, so that the limits hold across workers. Otherwise they hold within this runtime. */
  throttle: Throttle | undefined;
  private readonly models = new Map<string, Model | Unusable>();
  private readonly configured: string[];
  private readonly fallback: string | undefined;
  private readonly keys = keysInEnvironment();

  constructor(specs: Readonly<Record<string, ModelSpec>>, defaultModel: string | undefined) {
    for (const [alias, spec] of Object.entries(specs)) this.models.set(alias, this.open(alias, optionsOf(alias, spec)));
    this.configured = Object.keys(specs);
    this.fallback = defaultModel ?? (this.configured.length === 1 ? this.configured[0] : undefined);
    this.admit(defaultModel);
  }

  /**
   * Makes a bare `provider:id` an alias of itself. Only for names that the host chose: a program that could name any
   * model could spend the host's keys as it liked.
   */
  admit(name: string | undefined): void {
    if (typeof name === "string" && name.includes(":") && !this.models.has(name))
      this.models.set(name, this.open(name, { model: name }));
  }

  resolve(alias = this.fallback): Model | Unusable {
    const found = this.models.get(alias ?? "");
    if (found) return found;
    const listed = `The aliases are: ${this.configured.join(", ").slice(0, MOST_NAME_CHARACTERS) || "none"}.`;
    if (alias === undefined) return unusable(null, "alias-required", `Name a model or set defaultModel. ${listed}`);
    if (typeof alias !== "string" || !/^\S+$/.test(alias) || alias.length > MOST_NAME_CHARACTERS)
      return unusable(String(alias), "malformed-alias", `That is not the name of a model. ${listed}`);
    const hint = didYouMean(alias, this.configured) || ` ${listed}`;
    return unusable(alias, "unknown-alias", `There is no model alias ${alias}.${hint}`);
  }

  get hasMaxCalls(): boolean {
    return [...this.models.values()].some((model) => "maxCalls" in model && model.maxCalls !== undefined);
  }

  get names(): string[] {
    return [...new Set([...this.models.keys(), ...(this.fallback === undefined ? [] : [this.fallback])])];
  }

  /** The aliases that cannot make a request as they stand, for want of a key, say. Asks no provider. */
  problems(): Unusable[] {
    return this.names.map((name) => this.resolve(name)).filter((found) => "error" in found);
  }

  private open(alias: string, options: ModelOptions): Model | Unusable {
    const { model, baseURL, apiKey, reasoningEffort, temperature, providerOptions, ...settings } = options;
    const tuning = { reasoningEffort, temperature, providerOptions };
    const mark = markOf(model);
    if (mark && settings.price) settings.price = withCacheRates(settings.price);
    // A host's own mark may be for longer, and Anthropic refuses one that comes after a shorter.
    const marks = settings.cache !== false && providerOptions?.anthropic?.cacheControl === undefined;
    const marking = ({ opening }: ModelCall): Marking | undefined => (mark && marks ? { mark, opening } : undefined);
    const around = (revision: string, send: Send): Model => ({
      ...settings,
      alias,
      provider: typeof model === "string" ? splitName(model)[0] : (model as { provider?: string }).provider,
      revision,
      complete: (call, wantsProgram) =>
        inTime(call, settings.timeoutMs ?? DEFAULT_TIMEOUT_MS, (request) =>
          send(request, wantsProgram && settings.toolCall === true, call),
        ).catch((thrown) => {
          call.within.throwIfCancelled();
          return reportFailure(alias, thrown, this.keys);
        }),
    });
    if (typeof model === "function")
      return around("function", (request, _, call) => callFunction(model, request, call));
    const streamed = (settings.timeoutMs ?? 0) > FETCH_PATIENCE_MS && { onText() {} };
    if (typeof model !== "string")
      return around(model.modelId, (request, tool, call) =>
        generate(model, { ...streamed, ...request }, tool, tuning, marking(call)),
      );

    const [name, id] = splitName(model);
    const provider = PROVIDERS.get(name);
    const problem = problemWithName(model);
    if (problem || !provider) return unusable(alias, "malformed-alias", problem ?? "");
    const endpoint = endpointOf(provider, { baseURL, apiKey });
    if ("needs" in endpoint) {
      const { needs, option } = endpoint;
      const message = `The model ${alias} has no ${option}. Give its alias one, or set ${needs}.`;
      return {
        ...unusable(alias, option === "apiKey" ? "authentication" : "malformed-alias", message),
        revision: id,
        needs,
      };
    }
    if (endpoint.apiKey) this.keys.push(endpoint.apiKey);
    // Chat Completions stores nothing unless it is asked to, and the Responses API does unless it is asked not to.
    const unstored = { ...providerOptions, openai: { store: false, ...providerOptions?.openai } };
    const connected = new Map<boolean, Promise<LanguageModel>>();
    return around(id, async (request, tool, call) => {
      if (!connected.has(tool)) connected.set(tool, connect(provider, id, endpoint, tool));
      const opened = (await connected.get(tool)) as LanguageModel;
      const own = opened.provider === "openai.responses" ? { ...tuning, providerOptions: unstored } : tuning;
      return generate(opened, { ...streamed, ...request }, tool, own, marking(call));
    });
  }
}
