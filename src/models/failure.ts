import { shareIdentity } from "../data/error-identity.ts";

/** Each kind says what can still work; its reasons say why. Both are facts, and what to do is the caller's policy. */
export const FAILURE_REASONS = {
  transient: ["rate-limited", "overloaded", "timeout", "transport", "server-error", "malformed-response"],
  "alias-exhausted": ["billing", "daily-quota", "alias-budget"],
  "global-exhausted": ["call-budget", "token-budget", "cost-budget"],
  "invalid-alias": ["unknown-alias", "malformed-alias", "alias-required"],
  rejected: [
    "authentication",
    "permission",
    "model-not-found",
    "bad-request",
    "context-overflow",
    "output-limit",
    "content-refusal",
    "unknown",
  ],
} as const;

export type FailureKind = keyof typeof FAILURE_REASONS;
export type FailureReason = (typeof FAILURE_REASONS)[FailureKind][number];

/** Public and bounded: it holds no key, header or raw body. */
export interface ProviderError {
  kind: FailureKind;
  reason: FailureReason;
  message: string;
  retryAfterMs?: number;
}

export function providerError(reason: FailureReason, message: string, retryAfterMs?: number): ProviderError {
  const kinds = Object.entries(FAILURE_REASONS) as [FailureKind, readonly FailureReason[]][];
  const kind = kinds.find(([, reasons]) => reasons.includes(reason))?.[0] ?? "rejected";
  return { kind, reason, message, ...(retryAfterMs !== undefined && { retryAfterMs }) };
}

/** What a provider really said. It is kept in the mission's journal, scrubbed of keys, and is in no outcome. */
export interface Diagnostics {
  status?: number | undefined;
  requestId?: string | undefined;
  detail: string;
}

/** Thrown by a function alias that knows why it failed. The message becomes public. */
export class ModelFailure extends Error {
  override readonly name = "ModelFailure";
  readonly reason: FailureReason;
  readonly retryAfterMs: number | undefined;

  constructor(reason: FailureReason, { message = "", retryAfterMs }: { message?: string; retryAfterMs?: number } = {}) {
    super(message);
    const reasons = Object.values(FAILURE_REASONS).flat();
    if (!reasons.includes(reason)) throw new TypeError(`A ModelFailure's reason is one of: ${reasons.join(", ")}.`);
    this.reason = reason;
    this.retryAfterMs = retryAfterMs;
  }
}
shareIdentity(ModelFailure, "ModelFailure");
