import { chargeFor } from "../../engine/budget.ts";
import type { Run } from "../../engine/frame.ts";
import type { Host } from "../../engine/host.ts";
import { runtimeFailure, Stop } from "../../ledger/outcome.ts";
import type { BatchBudget, Queueing } from "../../ledger/queueing.ts";
import { providerError } from "../../models/failure.ts";
import { bytesOf, type Completion, type Failed, type Model } from "../../models/model.ts";
import { BATCH_PAUSED } from "../scheduler.ts";
import { type Rule, SharedSemaphore, type Tally, WAIT_FOR_ROOM } from "../shared-semaphore.ts";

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

function metered(model: Model, budget: BatchBudget, semaphore: SharedSemaphore, pause: (stop: Stop) => void): Model {
  const complete: Model["complete"] = async (request, wantsProgram) => {
    if (budget.cost !== undefined && !model.price)
      return {
        error: providerError(
          "malformed-alias",
          `The batch has a cost budget, so the alias ${model.alias} needs a price.`,
        ),
      };
    const leave = await semaphore.enter(request.within.signal).catch((reason) => {
      // The whole mission stops. If only this call failed, a vote would take it for an abstention.
      if (reason instanceof Stop && request.within.reason === undefined) pause(reason);
      throw reason;
    });
    let answer: Completion | Failed | undefined;
    try {
      answer = await model.complete(request, wantsProgram);
      return answer;
    } finally {
      const { inputTokens, outputTokens, cost } = chargeFor(model, bytesOf(request), answer);
      const tokens = inputTokens + outputTokens;
      const used: Tally = tokens > 0 ? { tokens, cost } : {};
      leave((tally) => charge(tally, used));
    }
  };
  return { ...model, complete };
}

const MOST_REMEMBERED = 100;

/** This process's share in the budgets of the batches whose rows it runs. */
export class BatchBudgets {
  private readonly host: Host;
  private readonly semaphores = new Map<string, SharedSemaphore>();

  constructor(host: Host) {
    this.host = host;
  }

  /** Has each call of a model paid for by the row's batch. `pause` is told when the batch cannot pay. */
  meterFor(batch: Queueing["batch"], pause: (stop: Stop) => void): Run["meter"] {
    const { database, limits } = this.host;
    if (!batch?.budget) return undefined;
    const { run, budget } = batch;
    // One that is forgotten while in use only becomes another holder.
    if (this.semaphores.size > MOST_REMEMBERED) this.semaphores.clear();
    const semaphore =
      this.semaphores.get(run) ?? new SharedSemaphore(database, `batch-${run}`, ruleFor(budget), limits.leaseMs);
    this.semaphores.set(run, semaphore);
    return (model) => metered(model, budget, semaphore, pause);
  }
}
