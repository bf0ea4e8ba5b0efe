import { runtimeFailure, Stop } from "../../ledger/outcome.ts";
import type { BatchBudget, Queueing } from "../../ledger/queueing.ts";
import { costOf } from "../../missions/budget.ts";
import type { Host } from "../../missions/frame.ts";
import type { Aliases } from "../../models/aliases.ts";
import { providerError } from "../../models/failure.ts";
import type { Model } from "../../models/model.ts";
import { BATCH_PAUSED } from "../agenda.ts";
import { type Rule, type Tally, Turnstile, WAIT_FOR_ROOM } from "../turnstile.ts";

const exhausted = (name: string, limit: number | undefined): { refuse: Stop } => ({
  refuse: new Stop(runtimeFailure(BATCH_PAUSED, `The batch has used its ${name} budget of ${limit}.`)),
});

/**
 * What a call will use is not known until it ends, so each that is in flight counts as the dearest so far. Until there
 * has been one, they go one at a time.
 */
function ruleFor(budget: BatchBudget): Rule {
  return (tally, inside) => {
    const { modelCalls = 0 } = tally;
    if (modelCalls + 1 > (budget.modelCalls ?? Infinity)) return exhausted("modelCalls", budget.modelCalls);
    for (const name of ["tokens", "cost"] as const) {
      const [limit, spent, dearest] = [budget[name], tally[name] ?? 0, tally[`most ${name}`]];
      if (limit === undefined) continue;
      const isCovered =
        dearest === undefined ? inside === 0 && limit > 0 : spent + (inside + 1) * dearest <= limit * (1 + 1e-9);
      if (!isCovered) return inside > 0 ? WAIT_FOR_ROOM : exhausted(name, limit);
    }
    tally.modelCalls = modelCalls + 1;
    return "enter";
  };
}

function charge(tally: Tally, used: Tally): void {
  for (const [name, amount] of Object.entries(used)) {
    tally[name] = (tally[name] ?? 0) + amount;
    tally[`most ${name}`] = Math.max(tally[`most ${name}`] ?? 0, amount);
  }
}

function metered(model: Model, budget: BatchBudget, turnstile: Turnstile, pause: (stop: Stop) => void): Model {
  const complete: Model["complete"] = async (request, wantsProgram) => {
    if (budget.cost !== undefined && !model.price)
      return {
        error: providerError(
          "malformed-alias",
          `The batch has a cost budget, so the alias ${model.alias} needs a price.`,
        ),
      };
    const leave = await turnstile.enter(request.within.signal).catch((reason) => {
      // The whole mission stops. If only this call failed, a vote would take it for an abstention.
      if (reason instanceof Stop && request.within.reason === undefined) pause(reason);
      throw reason;
    });
    let used: Tally = {};
    try {
      const answer = await model.complete(request, wantsProgram);
      const { inputTokens = 0, outputTokens = 0 } = answer;
      const tokens = inputTokens + outputTokens;
      if (tokens > 0) used = { tokens, cost: costOf(model, inputTokens, outputTokens) };
      return answer;
    } finally {
      leave((tally) => charge(tally, used));
    }
  };
  return { ...model, complete };
}

const MOST_REMEMBERED = 100;

/** This process's share in the budgets of the batches whose rows it runs. */
export class BatchBudgets {
  private readonly host: Host;
  private readonly turnstiles = new Map<string, Turnstile>();

  constructor(host: Host) {
    this.host = host;
  }

  /** The host's aliases, with each call paid for by the row's batch. `pause` is told when the batch cannot pay. */
  aliasesFor(batch: Queueing["batch"], pause: (stop: Stop) => void): Aliases {
    const { aliases, database, limits } = this.host;
    if (!batch?.budget) return aliases;
    const { run, budget } = batch;
    // One that is forgotten while in use only becomes another holder.
    if (this.turnstiles.size > MOST_REMEMBERED) this.turnstiles.clear();
    const turnstile =
      this.turnstiles.get(run) ?? new Turnstile(database, `batch-${run}`, ruleFor(budget), limits.leaseMs);
    this.turnstiles.set(run, turnstile);
    const resolve: Aliases["resolve"] = (alias) => {
      const model = aliases.resolve(alias);
      return "error" in model ? model : metered(model, budget, turnstile, pause);
    };
    return Object.create(aliases, { resolve: { value: resolve } });
  }
}
