import type { DataMap } from "../data/data.ts";
import type { Entry, Spent } from "../ledger/entries.ts";
import type { Journal } from "../ledger/journal.ts";
import { addUsage, noUsage, Stop, subjectFailure, type Usage } from "../ledger/outcome.ts";
import { type ProviderError, providerError } from "../models/failure.ts";
import { estimateTokens, type Failed, type Model, type Tokens } from "../models/model.ts";
import type { Cancellation } from "../supervisors/cancellation.ts";
import type { Limits } from "./limits.ts";

const CHARGED = new Set(["read", "sent", "held"]);

/** A reply must have a cap for its cost to be reserved. This is it, where a limit is set and the alias has none. */
const RESERVED_OUTPUT_TOKENS = 8192;
/** For what a provider adds to a prompt: roles, a chat template, a tool's definition. */
const FRAMING_TOKENS = 1024;
/** How a limit that is not set reads. It compares and divides as plenty would, and unlike infinity it is JSON. */
const UNLIMITED = Number.MAX_SAFE_INTEGER;

/** One model call's claim on the budget. */
export interface Reservation {
  maxOutputTokens: number | undefined;
  /** Says that the request has left. Gives what it will be charged if it is given up. */
  onSend(): Partial<Usage>;
  /** Frees the claim and charges what was used. Gives the call's whole usage, for the journal. Call it once. */
  settle(answer?: Tokens | Failed): Partial<Usage>;
}

function costOf({ price }: Model, tokens: Partial<Tokens>): number {
  if (!price) return 0;
  const { inputTokens = 0, outputTokens = 0, cacheReadTokens: read = 0, cacheWriteTokens: written = 0 } = tokens;
  const { input, output, cacheRead = input, cacheWrite = input } = price;
  return (
    ((inputTokens - read - written) * input + read * cacheRead + written * cacheWrite + outputTokens * output) / 1e6
  );
}

/** The most that these tokens can cost: storing a prompt in a cache may be dearer than only reading it. */
const mostCostOf = (model: Model, inputTokens: number, outputTokens: number): number =>
  Math.max(
    costOf(model, { inputTokens, outputTokens }),
    costOf(model, { inputTokens, outputTokens, cacheWriteTokens: model.cache === false ? 0 : inputTokens }),
  );

/**
 * What a request that was sent is charged. One that was aborted or timed out reports nothing, but its provider has read
 * the prompt, and bills for that.
 */
export function chargeFor(model: Model, promptBytes: number, answer?: Tokens | Failed): Tokens & { cost: number } {
  const wasGivenUp = !answer || ("error" in answer && answer.error.reason === "timeout");
  const used: Partial<Tokens> = wasGivenUp ? { inputTokens: estimateTokens(promptBytes) } : answer;
  const { inputTokens = 0, outputTokens = 0, cacheReadTokens, cacheWriteTokens } = used;
  return {
    inputTokens,
    outputTokens,
    ...(cacheReadTokens && { cacheReadTokens }),
    ...(cacheWriteTokens && { cacheWriteTokens }),
    cost: costOf(model, used),
  };
}

export const ofAttempt = ({ entries, attempt }: Journal): Entry[] => entries.slice(entries.indexOf(attempt as Entry));

/** How long earlier runs of this attempt took. Time spent waiting for approval, or for a host, is not in it. */
export const wallSpent = (journal: Journal): number =>
  ofAttempt(journal).reduce((most, entry) => Math.max(most, ("elapsedMs" in entry && entry.elapsedMs) || 0), 0);

interface ModelCalls {
  byAlias: Map<string, number>;
  /** The most that those in flight can come to. */
  reserved: { calls: number; tokens: number; cost: number };
  waiting: (() => void)[];
}

/** What one attempt at a mission may still spend. All its agents share it, at every depth, and so may several gates. */
export class Budget {
  readonly usage: Usage = noUsage();
  private readonly limits: Limits;
  private readonly began: number;
  private modelCalls: ModelCalls | undefined;
  private requests = 0;

  /** Picks up what the journal says has been spent. */
  constructor(limits: Limits, journal: Journal) {
    this.limits = limits;
    this.began = limits.wallMs === Infinity ? 0 : performance.now() - wallSpent(journal);
    for (const entry of ofAttempt(journal)) {
      if (!("usage" in entry) || !entry.usage) continue;
      this.add(entry.usage);
      const alias = entry.type === "failure" ? entry.model : entry.type === "turn" ? entry.reply?.model : undefined;
      if (alias !== undefined) this.calls.byAlias.set(alias, this.callsOf(alias) + (entry.usage.modelCalls ?? 0));
      for (const [name, calls] of ("aliasCalls" in entry && entry.aliasCalls) || [])
        this.calls.byAlias.set(name, Math.max(calls, this.callsOf(name)));
    }
    const charged = journal.inForce.filter((entry) => entry.type === "call" && CHARGED.has(entry.how ?? ""));
    this.usage.toolCalls = (journal.attempt.usage?.toolCalls ?? 0) + charged.length;
  }

  private get calls(): ModelCalls {
    this.modelCalls ??= { byAlias: new Map(), reserved: { calls: 0, tokens: 0, cost: 0 }, waiting: [] };
    return this.modelCalls;
  }

  get spent(): Spent {
    return { usage: { ...this.usage }, aliasCalls: this.aliasCalls, ...this.clocked() };
  }

  get aliasCalls(): [alias: string, calls: number][] {
    return [...this.calls.byAlias];
  }

  add(spent: Partial<Usage> = {}): void {
    addUsage(this.usage, spent);
  }

  /** For a journal entry, from which a resumed mission learns how much of a `wallMs` limit is gone. */
  clocked(): { elapsedMs: number } | undefined {
    return this.limits.wallMs === Infinity ? undefined : { elapsedMs: Math.round(performance.now() - this.began) };
  }

  /** Replayed, cached and refused calls are free, but each is journalled, so they cannot be endless either. */
  countRequest(): void {
    if (++this.requests > 10 * (this.limits.toolCalls + 1000)) this.refuseToolCall();
  }

  chargeToolCall(): void {
    if (this.usage.toolCalls >= this.limits.toolCalls) this.refuseToolCall();
    this.usage.toolCalls++;
  }

  private refuseToolCall(): never {
    throw new Stop(
      subjectFailure("tool-call-limit", `The mission has used its toolCalls limit of ${this.limits.toolCalls}.`),
    );
  }

  /**
   * Claims one model call, or says why there is none. Calls run side by side only while the worst case of each is
   * covered; no token is shorter than a byte. Past that they go one at a time, each capped at what is left.
   */
  async reserve(model: Model, promptBytes: number, within: Cancellation): Promise<Reservation | ProviderError> {
    const { limits } = this;
    const { reserved } = this.calls;
    const isMetered = limits.tokens < Infinity || limits.cost < Infinity;
    const wanted = model.maxOutputTokens ?? (isMetered ? RESERVED_OUTPUT_TOKENS : undefined);
    const [input, output] = [promptBytes + FRAMING_TOKENS, wanted ?? 0];
    const worst = { tokens: input + output, cost: mostCostOf(model, input, output), promptBytes };
    for (;;) {
      within.throwIfCancelled();
      const refusal = this.refusalOfCall(model);
      if (refusal) return refusal;
      const left = this.left();
      if (reserved.tokens + worst.tokens <= left.tokens && reserved.cost + worst.cost <= left.cost)
        return this.claim(model, worst, wanted);
      if (reserved.calls === 0) {
        const affordable = this.affordableOutput(model, estimateTokens(promptBytes));
        return typeof affordable === "number" ? this.claim(model, worst, Math.min(output, affordable)) : affordable;
      }
      await within.race(new Promise<void>((wake) => this.calls.waiting.push(wake)));
    }
  }

  private callsOf(alias: string): number {
    return this.calls.byAlias.get(alias) ?? 0;
  }

  private left(): { tokens: number; cost: number } {
    const { usage, limits } = this;
    return {
      tokens: Math.max(0, limits.tokens - usage.inputTokens - usage.outputTokens),
      cost: Math.max(0, limits.cost - usage.cost),
    };
  }

  private refusalOfCall({ alias, maxCalls = Infinity, price }: Model): ProviderError | undefined {
    const { usage, limits } = this;
    if (usage.modelCalls >= limits.modelCalls)
      return providerError("call-budget", `The mission has used its modelCalls limit of ${limits.modelCalls}.`);
    if (this.callsOf(alias) >= maxCalls)
      return providerError("alias-budget", `The mission has used the maxCalls of ${alias}, which is ${maxCalls}.`);
    if (limits.cost < Infinity && !price)
      return providerError("malformed-alias", `The mission has a cost limit, so the alias ${alias} needs a price.`);
    return undefined;
  }

  private affordableOutput(model: Model, inputTokens: number): number | ProviderError {
    const { tokens, cost } = this.left();
    const { limits } = this;
    if (tokens - inputTokens < 1)
      return providerError("token-budget", `The mission's tokens limit of ${limits.tokens} cannot cover another call.`);
    const [spare, each] = [cost - mostCostOf(model, inputTokens, 0), costOf(model, { outputTokens: 1 })];
    if (spare < each)
      return providerError("cost-budget", `The mission's cost limit of ${limits.cost} cannot cover another call.`);
    return Math.floor(Math.min(tokens - inputTokens, each > 0 ? spare / each : Infinity));
  }

  private claim(
    model: Model,
    worst: { tokens: number; cost: number; promptBytes: number },
    maxOutputTokens?: number,
  ): Reservation {
    const { reserved } = this.calls;
    const hold = (sign: 1 | -1): void => {
      reserved.calls += sign;
      reserved.tokens += sign * worst.tokens;
      reserved.cost = reserved.calls === 0 ? 0 : reserved.cost + sign * worst.cost;
    };
    hold(1);
    this.usage.modelCalls++;
    this.calls.byAlias.set(model.alias, this.callsOf(model.alias) + 1);
    let sentBytes = 0;
    const onSend = (): Partial<Usage> => {
      sentBytes = worst.promptBytes;
      return chargeFor(model, sentBytes);
    };
    const settle: Reservation["settle"] = (answer) => {
      const spent = chargeFor(model, sentBytes, answer);
      hold(-1);
      this.add(spent);
      for (const wake of this.calls.waiting.splice(0)) wake();
      return { modelCalls: 1, ...spent };
    };
    return { maxOutputTokens, onSend, settle };
  }

  /** What `(budget/remaining)` gives. As in PTC-Lisp, `llm-requests` and most of `tokens` count what has been used. */
  remaining({ turnsLeft, depth }: { turnsLeft: number; depth: number }): DataMap {
    const { usage, limits } = this;
    const { inputTokens: input, outputTokens: output } = usage;
    const { tokens, cost } = this.left();
    const shown = (amount: number): number => Math.min(UNLIMITED, Math.max(0, amount));
    return {
      turns: shown(turnsLeft),
      "work-turns": shown(turnsLeft),
      "tool-calls": shown(limits.toolCalls - usage.toolCalls),
      "model-calls": shown(limits.modelCalls - usage.modelCalls),
      cost: shown(cost),
      "wall-ms": shown(limits.wallMs - (this.clocked()?.elapsedMs ?? 0)),
      tokens: { remaining: shown(tokens), input, output, total: input + output },
      depth: { current: depth, max: shown(limits.depth) },
      "llm-requests": usage.modelCalls,
    };
  }
}
