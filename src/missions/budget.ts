import type { DataMap } from "../data/data.ts";
import type { Entry, Journal } from "../ledger/journal.ts";
import { noUsage, Stop, subjectFailure, type Usage } from "../ledger/outcome.ts";
import { type ProviderError, providerError } from "../models/failure.ts";
import type { Model } from "../models/model.ts";
import type { Limits } from "./limits.ts";

const CHARGED = new Set(["read", "sent", "held"]);

/** What one attempt at a mission may still spend. All its agents, at every depth, share it. */
export class Budget {
  readonly usage: Usage = noUsage();
  private readonly limits: Limits;
  private requests = 0;

  /** Picks up what the journal says has been spent. */
  constructor(limits: Limits, journal: Journal) {
    this.limits = limits;
    const { entries, inForce } = journal;
    for (const entry of entries.slice(entries.indexOf(journal.attempt as Entry)))
      if ("usage" in entry) this.add(entry.usage);
    this.usage.toolCalls = inForce.filter((entry) => entry.type === "call" && CHARGED.has(entry.how ?? "")).length;
  }

  add(spent: Partial<Usage> = {}): void {
    for (const [name, amount] of Object.entries(spent)) this.usage[name as keyof Usage] += amount;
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

  /** Takes one model call from the budget, or says why there is none to take. */
  reserveModelCall(_model: Model): ProviderError | undefined {
    const { usage, limits } = this;
    if (usage.modelCalls >= limits.modelCalls)
      return providerError("call-budget", `The mission has used its modelCalls limit of ${limits.modelCalls}.`);
    if (usage.inputTokens + usage.outputTokens >= limits.tokens)
      return providerError("token-budget", `The mission has used its tokens limit of ${limits.tokens}.`);
    if (usage.cost >= limits.cost)
      return providerError("cost-budget", `The mission has used its cost limit of ${limits.cost}.`);
    usage.modelCalls++;
    return undefined;
  }

  remaining(): DataMap {
    const { usage, limits } = this;
    return { "tool-calls": limits.toolCalls - usage.toolCalls, "model-calls": limits.modelCalls - usage.modelCalls };
  }
}
