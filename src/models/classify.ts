import { retryAfterMs } from "../tools/upstreams/network.ts";
import { causesOf, dig, type Evidence } from "./evidence.ts";
import type { FailureReason } from "./failure.ts";

// A status alone misleads for every hosted provider: an empty account is a 429 at one and a 400 at another. So
// structured codes are read first, then a few phrases, and the status last. No rule looks for the word "quota",
// which Gemini uses for a limit that passes within a minute.

type Rule = [FailureReason, RegExp];

/** Codes that say exactly what happened. */
const CODES: Rule[] = [
  ["billing", /^(insufficient_quota|credit_balance_exhausted|billing_error|payment_required)$/],
  ["billing", /^(enforced_spend_limit_reached|(organization|project)_(spend|usage)_limit_exceeded)$/],
  ["authentication", /^(invalid_api_key|authentication(_error)?|API_KEY_INVALID|UNAUTHENTICATED)$/],
  ["permission", /^(permission_(error|denied)|PERMISSION_DENIED|FAILED_PRECONDITION)$/],
  ["context-overflow", /^(context_length_exceeded|exceed_context_size_error)$/],
  ["content-refusal", /^((image_)?content_policy_violation|content_filter|bio_policy|refusal)$/],
  ["model-not-found", /^model_not_found$/],
  ["overloaded", /^(overloaded_error|server_is_overloaded|provider_(overloaded|unavailable)|unavailable_error)$/],
  ["timeout", /^timeout(_error)?$/],
];

const PHRASES: Rule[] = [
  ["billing", /credit balance is too low|reached your specified (workspace )?API usage limits|\blimit: 0(?![\d.]\d)/i],
  ["context-overflow", /(prompt|input) is too long|exceeds the context (window|length)|maximum context length is/i],
  ["context-overflow", /input token count.{0,40}exceeds the maximum|exceeds the available context size/i],
];

/** Codes that say no more than a status would. Inside a 200 they are all there is. */
const BROAD_CODES: Rule[] = [
  ["rate-limited", /^(rate_limit_(exceeded|error)|slow_down|RESOURCE_EXHAUSTED)$/],
  ["server-error", /^(api_error|server(_error)?|InternalServerError|INTERNAL)$/],
  ["model-not-found", /^(not_found(_error)?|NotFoundError|NOT_FOUND)$/],
  ["bad-request", /^(invalid_(request(_error)?|prompt)|(request|payload)_too_large|unprocessable|BadRequestError)$/],
];

const STATUSES: Record<number, FailureReason> = {
  401: "authentication",
  402: "billing",
  403: "permission",
  404: "model-not-found",
  408: "timeout",
  409: "server-error",
  429: "rate-limited",
  501: "bad-request",
  503: "overloaded",
  504: "timeout",
  529: "overloaded",
};

const CAUSES: Rule[] = [
  ["timeout", /TimeoutError|ETIMEDOUT|UND_ERR_\w+_TIMEOUT/],
  [
    "transport",
    /\bE(CONN[A-Z]+|PIPE|NOTFOUND|AI_AGAIN|(HOST|NET)UNREACH)\b|UND_ERR_|fetch failed|Cannot connect to API/,
  ],
  ["transport", /APIConnectionError|socket hang up|TypeError: terminated/],
  ["authentication", /AI_LoadAPIKeyError/],
  ["malformed-response", /AI_(JSONParse|TypeValidation|InvalidResponseData|EmptyResponseBody)Error/],
];

const REFUSING_FINISHES = /^(content_filter|refusal|(IMAGE_)?(SAFETY|PROHIBITED_CONTENT)|RECITATION|BLOCKLIST|SPII)$/;

const firstOf = (rules: Rule[], texts: unknown[]): FailureReason | undefined =>
  rules.find(([, pattern]) => texts.some((text) => typeof text === "string" && pattern.test(text)))?.[0];

const listAt = (root: unknown, key: string): unknown[] => [dig(root, key) ?? []].flat();

/** The error that a body or a chunk of a stream carries, in any provider's envelope. */
function errorIn(body: unknown): unknown {
  const flat = dig(body, "object") === "error" ? body : undefined;
  return (
    dig(body, "error") ||
    dig(body, 0, "error") ||
    dig(body, "choices", 0, "error") ||
    dig(body, "response", "error") ||
    flat
  );
}

/** A reply that stopped for a reason other than its end or its length. */
function stoppedBy(body: unknown): FailureReason | undefined {
  const choice = dig(body, "choices", 0);
  const finishes = [
    dig(choice, "finish_reason"),
    dig(body, "stop_reason") ?? dig(body, "delta", "stop_reason"),
    dig(body, "candidates", 0, "finishReason"),
  ];
  if (finishes.includes("model_context_window_exceeded")) return "context-overflow";
  const isBlocked =
    String(dig(body, "promptFeedback", "blockReason") ?? "UNSPECIFIED").endsWith("UNSPECIFIED") === false;
  const said = listAt(body, "output").flatMap((item) => listAt(item, "content"));
  const isRefusal = (part: unknown): boolean => /^(refusal|response\.refusal\.\w+)$/.test(String(dig(part, "type")));
  const isRefused =
    isBlocked ||
    [body, ...said].some(isRefusal) ||
    dig(choice, "message", "refusal") ||
    dig(choice, "delta", "refusal");
  if (isRefused || finishes.some((finish) => REFUSING_FINISHES.test(String(finish)))) return "content-refusal";
  return finishes.includes("error") ? "server-error" : undefined;
}

/** Whether the body of a 200, or a chunk of one, reports a failure. */
export const reportsFailure = (body: unknown): boolean => Boolean(errorIn(body) || stoppedBy(body));

/** Whether it stopped the reply, and so the tokens that were spent are still to be reported. */
export const reportsStop = (body: unknown): boolean => !errorIn(body) && stoppedBy(body) !== undefined;

function byStatus(status: unknown): FailureReason | undefined {
  if (typeof status !== "number" || status < 300 || status > 599) return undefined;
  return STATUSES[status] ?? (status >= 500 ? "server-error" : "bad-request");
}

function reasonOf({ status, headers, body, thrown }: Evidence): FailureReason {
  const error = errorIn(body) ?? body ?? thrown;
  const metadata = dig(error, "metadata");
  const details = listAt(error, "details");
  const codes = [
    ...["code", "type", "status"].map((key) => dig(error, key)),
    dig(metadata, "error_type"),
    ...details.map((detail) => dig(detail, "reason") ?? dig(detail, "error_code")),
  ];
  // Gemini's daily limit also advertises a wait of some seconds, after which nothing has changed.
  const quotas = details.flatMap((detail) => listAt(detail, "violations")).map((one) => dig(one, "quotaId"));
  if (quotas.some((quota) => /PerDay|Daily/.test(String(quota)))) return "daily-quota";
  // OpenRouter's 402 for too much in flight passes by itself, and its 403 for moderation is not about the account.
  if (dig(metadata, "limit_source") === "openrouter_in_flight_budget" && headers?.["retry-after"])
    return "rate-limited";
  if (["reasons", "flagged_input", "patterns", "guardrail"].some((key) => dig(metadata, key))) return "content-refusal";
  return (
    firstOf(CODES, codes) ??
    firstOf(PHRASES, [error, dig(error, "message"), dig(metadata, "raw")]) ??
    // The Anthropic adapter makes up a 500 for any error with which a stream begins.
    (status === 500 ? undefined : byStatus(status)) ??
    byStatus(dig(error, "code")) ??
    firstOf(BROAD_CODES, codes) ??
    byStatus(status) ??
    stoppedBy(body) ??
    firstOf(CAUSES, [causesOf(thrown)]) ??
    (status === undefined ? "unknown" : errorIn(body) ? "server-error" : "malformed-response")
  );
}

function retryAfterOf({ headers = {}, body }: Evidence): number | undefined {
  const delays = listAt(errorIn(body), "details").map((detail) => dig(detail, "retryDelay"));
  const delay = String(delays.find(Boolean));
  const hints = [
    Number.parseFloat(headers["retry-after-ms"] ?? ""),
    retryAfterMs(headers["retry-after"]) ?? Number.NaN,
    Number.parseFloat(delay) * (delay.endsWith("ms") ? 1 : 1000),
  ];
  const ms = hints.find((hint) => Number.isFinite(hint) && hint >= 0);
  return ms === undefined ? undefined : Math.round(ms);
}

export function classify(evidence: Evidence): { reason: FailureReason; retryAfterMs: number | undefined } {
  return { reason: evidence.reason ?? reasonOf(evidence), retryAfterMs: retryAfterOf(evidence) };
}
