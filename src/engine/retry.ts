import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Ending, Outcome } from "../ledger/outcome.ts";
import { FAILURE_REASONS, type FailureKind, type FailureReason, type ProviderError } from "../models/failure.ts";
import { LONGEST_TIMER_MS } from "../supervisors/clock.ts";
import { refuseUnknownOptions } from "../tools/descriptor.ts";

/** Plain data, so that a batch can store it and a program can write it. */
export interface RetryPolicy {
  /** Aliases in order of preference. Without them, every attempt uses the agent's own model. */
  models?: readonly string[] | undefined;
  /** How often each alias is tried while its failures are transient. */
  attempts?: number | undefined;
  /** The longest first wait. It doubles with each attempt. */
  baseDelayMs?: number | undefined;
  /** A provider that asks for a longer wait than this is not tried again. */
  maxDelayMs?: number | undefined;
  /** The kinds and reasons after which the next alias is tried. */
  failoverOn?: readonly (FailureKind | FailureReason)[] | undefined;
}

export interface RetryOptions extends RetryPolicy {
  /** Every attempt runs under this one id, so the ledger repeats none of their writes. A new one by default. */
  mission?: string | undefined;
  /** Also ends a wait, and the last failure is then the result. */
  signal?: AbortSignal | undefined;
  /** Told of each failure that another attempt will follow. */
  onRetry?: ((retry: { error: ProviderError; model: string | null; delayMs: number }) => void) | undefined;
}

/** Options for one run, to be passed on as they are. */
export interface Attempt {
  mission: string;
  model?: string;
  signal?: AbortSignal;
  sharedBudget?: true;
}

type ProviderFailure = Extract<Ending, { status: "provider-failure" }>;

const POLICY_OPTIONS = ["models", "attempts", "baseDelayMs", "maxDelayMs", "failoverOn"];

/** A refusal of the content is not taken to another model unless the caller says so. */
const FAILOVER_ON = [
  "transient",
  "alias-exhausted",
  ...FAILURE_REASONS.rejected.filter((reason) => reason !== "content-refusal"),
];

export function checkRetryPolicy(policy: RetryPolicy): void {
  refuseUnknownOptions("A retry policy", policy, POLICY_OPTIONS);
  const { models, attempts = 1, baseDelayMs = 0, maxDelayMs = 0, failoverOn = [] } = policy;
  if (models && !(Array.isArray(models) && models.length > 0 && models.every((name) => typeof name === "string")))
    throw new TypeError("models must be a list of one or more aliases.");
  if (!Number.isInteger(attempts) || attempts < 1) throw new TypeError("attempts must be a whole number, at least 1.");
  if (![baseDelayMs, maxDelayMs].every((ms) => typeof ms === "number" && ms >= 0))
    throw new TypeError("baseDelayMs and maxDelayMs must be numbers, at least 0.");
  const known: string[] = Object.entries(FAILURE_REASONS).flat(2);
  if (!Array.isArray(failoverOn) || !failoverOn.every((name) => known.includes(name)))
    throw new TypeError(`failoverOn must be a list of these: ${known.join(", ")}.`);
}

/** How long to wait before the same alias is tried again, or undefined if it should not be. */
function delayAfter({ kind, retryAfterMs = 0 }: ProviderError, tries: number, policy: RetryPolicy): number | undefined {
  const { attempts = 3, baseDelayMs = 500, maxDelayMs = 60_000 } = policy;
  if (kind !== "transient" || tries >= attempts || retryAfterMs > maxDelayMs) return undefined;
  // The jitter comes on top of the provider's own wait, or all who were refused together would come back together.
  const backoff = Math.min(maxDelayMs, baseDelayMs * 2 ** (tries - 1)) * (0.5 + Math.random() / 2);
  return Math.ceil(Math.min(retryAfterMs + backoff, maxDelayMs, LONGEST_TIMER_MS));
}

/** What `run` has given its callers. An agent may return anything, even the outcome of another mission. */
const values = new WeakSet<object>();

/** Notes that this is what an agent returned, so that `withRetry` never takes it for an outcome. */
export function asValue<Value>(value: Value): Value {
  if (typeof value === "object" && value !== null) values.add(value);
  return value;
}

const isFailure = (outcome: Partial<Outcome> | undefined): outcome is Partial<Outcome> & ProviderFailure =>
  outcome?.status === "provider-failure" && typeof outcome.error?.kind === "string";

/** How an attempt's mission ended, if the attempt says: `runOutcome` gives that, and `run` throws it in an error. */
function outcomeOf(settled: PromiseSettledResult<unknown>): Partial<Outcome> | undefined {
  const told = settled.status === "fulfilled" ? settled.value : (settled.reason as { outcome?: unknown })?.outcome;
  if (typeof told !== "object" || told === null || values.has(told)) return undefined;
  const outcome: Partial<Outcome> = told;
  return isFailure(outcome) || (outcome.usage && Array.isArray(outcome.effects)) ? outcome : undefined;
}

/** The ledger knows nothing of one mission's writes in another, so the next attempt would make them again. */
function refuseOtherMission(outcome: Partial<Outcome> | undefined, mission: string): void {
  if (outcome?.mission === undefined || outcome.mission === mission) return;
  const message =
    `An attempt ran as the mission ${outcome.mission}, not as ${mission}, so a retry could repeat its writes. ` +
    `It ended as ${outcome.status}, and what it wrote stands. Pass the whole attempt on, as in ` +
    "withRetry((attempt) => rt.run(agent, input, attempt)), and give an id of your own to withRetry as `mission`.";
  throw Object.assign(new TypeError(message), { outcome });
}

/**
 * Runs until an attempt ends in anything but a provider's failure, or nothing is left to try, and then gives or throws
 * what that attempt did. Each attempt starts the agent's loop again; no transcript is carried over.
 *
 *     await withRetry((attempt) => rt.run("clerk", input, attempt), { models: ["main", "backup"] });
 */
export async function withRetry<Result>(
  run: (attempt: Attempt) => Promise<Result>,
  { mission = randomUUID(), signal, onRetry, ...policy }: RetryOptions = {},
): Promise<Result> {
  checkRetryPolicy(policy);
  const { models = [], failoverOn = FAILOVER_ON } = policy;
  for (let place = 0, tries = 1; ; tries++) {
    const isFirst = place === 0 && tries === 1;
    const attempt = run({
      mission,
      ...(models.length > 0 && { model: models[place] }),
      ...(signal && { signal }),
      ...(!isFirst && { sharedBudget: true }),
    });
    const [settled] = await Promise.allSettled([attempt]);
    const outcome = outcomeOf(settled);
    refuseOtherMission(outcome, mission);
    if (!isFailure(outcome) || signal?.aborted) return attempt;
    const { error, model } = outcome;
    const delayMs = delayAfter(error, tries, policy);
    if (delayMs === undefined) {
      const failsOver = failoverOn.some((name) => name === error.kind || name === error.reason);
      if (!failsOver || error.kind === "global-exhausted" || ++place >= models.length) return attempt;
      tries = 0;
    }
    onRetry?.({ error, model, delayMs: delayMs ?? 0 });
    if (delayMs) await sleep(delayMs, undefined, { signal }).catch(() => {});
    if (signal?.aborted) return attempt;
  }
}
