import { Stop, type Usage } from "../ledger/outcome.ts";
import type { ProviderError } from "../models/failure.ts";
import type { Completion, Model, ModelRequest } from "../models/model.ts";
import type { Frame } from "./frame.ts";
import type { Gate } from "./gate.ts";

export interface Asked extends Completion {
  model: Model;
  ms: number;
  /** Already charged to the budget. Journal it with the reply, so that a resumed mission counts it too. */
  usage: Partial<Usage>;
}

const failure = (error: ProviderError, model: string | null, revision: string | null): Stop =>
  new Stop({ status: "provider-failure", error, model, revision });

/** Makes one request within the budget. A failure stops everything up to whoever asked for outcomes as values. */
export function askModel(gate: Gate, frame: Frame, request: Omit<ModelRequest, "signal">): Promise<Asked> {
  const { cancellation, address } = frame;
  const model = gate.run.host.aliases.resolve(frame.model);
  if ("error" in model) throw failure(model.error, model.alias, null);
  return gate.slots.run(async () => {
    cancellation.throwIfCancelled();
    const exhausted = gate.budget.reserveModelCall(model);
    if (exhausted) throw failure(exhausted, model.alias, model.revision);
    const began = performance.now();
    const completion = await cancellation.race(model.complete({ ...request, signal: cancellation.signal }));
    if ("error" in completion) {
      const { error } = completion;
      gate.journal.record({
        type: "failure",
        address,
        at: Date.now(),
        model: model.alias,
        error,
        usage: { modelCalls: 1 },
      });
      throw failure(error, model.alias, model.revision);
    }
    const { inputTokens, outputTokens } = completion;
    const cost = (inputTokens * (model.price?.input ?? 0) + outputTokens * (model.price?.output ?? 0)) / 1e6;
    const spent = { inputTokens, outputTokens, cost };
    gate.budget.add(spent);
    return { ...completion, model, ms: Math.round(performance.now() - began), usage: { ...spent, modelCalls: 1 } };
  });
}
