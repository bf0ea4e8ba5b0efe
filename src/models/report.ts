import { inspect } from "node:util";
import { REDACTED } from "../data/redact.ts";
import { classify } from "./classify.ts";
import { causesOf, evidenceOf } from "./evidence.ts";
import { type FailureReason, ModelFailure, providerError } from "./failure.ts";
import type { Failed } from "./model.ts";

/** Our own words. A provider's can quote the key or the prompt, so they go only into the diagnostics. */
const SENTENCES: Partial<Record<FailureReason, string>> = {
  "rate-limited": "is being rate-limited",
  overloaded: "is overloaded",
  timeout: "did not answer in time",
  transport: "could not be reached, or its connection broke",
  "server-error": "failed on the provider's side",
  "malformed-response": "gave an answer that could not be read",
  billing: "has no credit left, or has reached its spending limit",
  "daily-quota": "has used its quota for the day",
  authentication: "was refused: its key is missing or not valid",
  permission: "was refused: its account may not do this",
  "model-not-found": "was not found at its provider",
  "bad-request": "refused the request as not valid",
  "context-overflow": "was sent more than fits its context window",
  "output-limit": "used up its output limit on reasoning. Raise maxOutputTokens, or lower reasoningEffort",
  "content-refusal": "refused the content",
};

const MESSAGE_CHARACTERS = 300;
const DETAIL_CHARACTERS = 4000;

/** For keys that we were never given, as a function's or a `LanguageModel`'s are. */
const LIKE_A_KEY =
  /\b(?:sk-|AIza|Bearer\s+|(?:api[-_]?)?key["']?\s*[=:]\s*["']?)[\w.*~+/=-]+|\b(?=[a-z_-]{0,64}\d)[\w-]{20,}/gi;

function scrubbed(text: string, keys: readonly string[], most: number): string {
  const known = keys.reduce((rest, key) => rest.replaceAll(key, REDACTED), text);
  return known
    .slice(0, 2 * most)
    .replace(LIKE_A_KEY, REDACTED)
    .slice(0, most);
}

/** Whatever a request threw, as a public error and its private diagnostics. */
export function reportFailure(alias: string, thrown: unknown, keys: readonly string[]): Failed {
  const evidence = evidenceOf(thrown);
  const { status, headers, body } = evidence;
  const own = thrown instanceof ModelFailure ? thrown : undefined;
  const { reason, retryAfterMs } = own ?? classify(evidence);
  const sentence = `The model ${alias} ${SENTENCES[reason] ?? "failed"}${status ? ` (HTTP ${status})` : ""}.`;
  const error = providerError(reason, own?.message ? scrubbed(own.message, keys, MESSAGE_CHARACTERS) : sentence);
  const said = body === undefined ? "" : inspect(body, { depth: 6, breakLength: Infinity, maxStringLength: null });
  const detail = scrubbed(`${said}\n${causesOf(evidence.thrown)}`.trim(), keys, DETAIL_CHARACTERS);
  return {
    // A wait is advice to come back, which is wrong for a limit that will still be there.
    error: error.kind === "transient" && retryAfterMs !== undefined ? { ...error, retryAfterMs } : error,
    diagnostics: { status, requestId: (headers?.["request-id"] ?? headers?.["x-request-id"])?.slice(0, 100), detail },
    ...evidence.tokens,
  };
}
