import type { FailureReason } from "./failure.ts";

/** What is known of a request that failed. */
export interface Evidence {
  status?: number | undefined;
  /** With lower-case names. */
  headers?: Record<string, string | undefined> | undefined;
  /** Parsed if it was JSON. */
  body?: unknown;
  thrown?: unknown;
  /** Set where the caller has already seen what went wrong. */
  reason?: FailureReason | undefined;
  tokens?: { inputTokens: number; outputTokens: number };
}

/** A failed request, as an adapter throws it. */
export class Unanswered extends Error {
  readonly evidence: Evidence;

  constructor(evidence: Evidence) {
    super("The model gave no answer.");
    this.evidence = evidence;
  }
}

/** Reads a path in something of unknown shape. */
export const dig = (root: unknown, ...path: (string | number)[]): unknown =>
  path.reduce((node, step) => (node as Record<string | number, unknown> | null | undefined)?.[step], root);

function parsed(body: unknown): unknown {
  try {
    return typeof body === "string" ? JSON.parse(body) : body;
  } catch {
    return body;
  }
}

function headersOf(given: unknown): Evidence["headers"] {
  if (typeof given !== "object" || given === null) return undefined;
  const entries = Symbol.iterator in given ? [...(given as Iterable<[string, string]>)] : Object.entries(given);
  return Object.fromEntries(entries.map(([name, value]) => [name.toLowerCase(), String(value)]));
}

/** Knows the errors of the AI SDK and of the providers' own SDKs, and any that carry a `status`. */
export function evidenceOf(error: unknown): Evidence {
  if (error instanceof Unanswered) return error.evidence;
  const thrown = dig(error, "lastError") ?? error;
  const status = dig(thrown, "statusCode") ?? dig(thrown, "status") ?? dig(thrown, "response", "status");
  return {
    status: typeof status === "number" ? status : undefined,
    headers: headersOf(dig(thrown, "responseHeaders") ?? dig(thrown, "headers") ?? dig(thrown, "response", "headers")),
    body: parsed(dig(thrown, "responseBody") ?? dig(thrown, "error") ?? (thrown instanceof Error ? undefined : thrown)),
    thrown,
  };
}

const MOST_CAUSES = 6;

/** The name, code and message of what was thrown, and of its causes. */
export function causesOf(thrown: unknown): string {
  const parts: unknown[] = [];
  for (let cause = thrown, count = 0; cause instanceof Error && count < MOST_CAUSES; cause = cause.cause, count++)
    parts.push(cause.name, cause.constructor.name, dig(cause, "code"), cause.message.slice(0, 2000));
  return [...new Set(parts.filter(Boolean))].join(": ");
}
