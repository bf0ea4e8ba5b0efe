import { patientFetch } from "../tools/upstreams/network.ts";
import { withMarksOnParts } from "./cache.ts";
import type { LanguageModel } from "./language-model.ts";

/** Where requests go, and the key that goes with them. */
export interface Endpoint {
  baseURL: string;
  apiKey: string;
}

interface Provider {
  /** The variables that may hold its key, in order of preference. */
  keys: string[];
  /** The variable that moves it to another address. */
  address?: string;
  baseURL?: string;
  /** Servers of one's own often have no key. */
  keyless?: boolean;
  open(id: string, settings: Endpoint & { fetch: typeof fetch }, offersTool: boolean): Promise<LanguageModel>;
}

const compatible =
  (name: string, more: object = {}): Provider["open"] =>
  async (id, settings) =>
    (await import("@ai-sdk/openai-compatible")).createOpenAICompatible({
      name,
      includeUsage: true,
      ...more,
      ...settings,
    })(id);

const REASONS = /^(ft:)?(o\d|gpt-([5-9]|\d\d)(?!-chat))/;

export const PROVIDERS: ReadonlyMap<string, Provider> = new Map(
  Object.entries<Provider>({
    openai: {
      keys: ["OPENAI_API_KEY"],
      address: "OPENAI_BASE_URL",
      baseURL: "https://api.openai.com/v1",
      async open(id, settings, offersTool) {
        const openai = (await import("@ai-sdk/openai")).createOpenAI(settings);
        // Chat Completions refuses tools to a model that reasons.
        return offersTool && REASONS.test(id) ? openai.responses(id) : openai.chat(id);
      },
    },
    anthropic: {
      keys: ["ANTHROPIC_API_KEY"],
      address: "ANTHROPIC_BASE_URL",
      baseURL: "https://api.anthropic.com/v1",
      open: async (id, settings) => (await import("@ai-sdk/anthropic")).createAnthropic(settings)(id),
    },
    google: {
      keys: ["GOOGLE_GENERATIVE_AI_API_KEY", "GEMINI_API_KEY", "GOOGLE_API_KEY"],
      baseURL: "https://generativelanguage.googleapis.com/v1beta",
      open: async (id, settings) => (await import("@ai-sdk/google")).createGoogleGenerativeAI(settings)(id),
    },
    openrouter: {
      keys: ["OPENROUTER_API_KEY"],
      baseURL: "https://openrouter.ai/api/v1",
      open: compatible("openrouter", { transformRequestBody: withMarksOnParts }),
    },
    ollama: {
      keys: [],
      address: "OLLAMA_BASE_URL",
      baseURL: "http://127.0.0.1:11434/v1",
      keyless: true,
      open: compatible("ollama"),
    },
    "openai-compatible": {
      keys: ["OPENAI_COMPATIBLE_API_KEY"],
      address: "OPENAI_COMPATIBLE_BASE_URL",
      keyless: true,
      open: compatible("compatible"),
    },
  }),
);

const fromEnvironment = (name: string | undefined): string | undefined => process.env[name ?? ""]?.trim() || undefined;

export const keysInEnvironment = (): string[] =>
  [...PROVIDERS.values()].flatMap(({ keys }) => keys.flatMap((name) => fromEnvironment(name) ?? []));

export const isHttpUrl = (text: unknown): boolean =>
  typeof text === "string" && /^https?:\/\//i.test(text) && URL.canParse(text);

/** Anthropic's own tools, and Ollama's, write their variables without the version. */
function addressIn({ address }: Provider): string | undefined {
  const url = fromEnvironment(address)?.replace(/\/+$/, "");
  const lacksVersion = address === "ANTHROPIC_BASE_URL" || address === "OLLAMA_BASE_URL";
  return url && lacksVersion && !url.endsWith("/v1") ? `${url}/v1` : url;
}

/**
 * A key from the environment belongs to the address that the environment gives, or else to the provider's own. An
 * alias that points anywhere else is sent only the key that it was given itself. `needs` names the unset variable.
 */
export function endpointOf(
  provider: Provider,
  given: { baseURL?: string | undefined; apiKey?: string | undefined },
): Endpoint | { needs: string; option: "baseURL" | "apiKey" } {
  const home = addressIn(provider) ?? provider.baseURL ?? "";
  const baseURL = given.baseURL ?? home;
  if (!isHttpUrl(baseURL)) return { needs: provider.address ?? "", option: "baseURL" };
  const isHome = isHttpUrl(home) && new URL(baseURL).origin === new URL(home).origin;
  const apiKey = given.apiKey?.trim() || (isHome && provider.keys.map(fromEnvironment).find(Boolean)) || "";
  if (apiKey === "" && isHome && !provider.keyless) return { needs: provider.keys[0], option: "apiKey" };
  return { baseURL, apiKey };
}

/** A redirect is not followed: `fetch` would carry a key in `x-api-key` along to the other host. */
export const connect = (
  provider: Provider,
  id: string,
  endpoint: Endpoint,
  offersTool: boolean,
): Promise<LanguageModel> =>
  provider.open(
    id,
    { ...endpoint, fetch: (url, init) => patientFetch(url, { ...init, redirect: "manual" }) },
    offersTool,
  );
