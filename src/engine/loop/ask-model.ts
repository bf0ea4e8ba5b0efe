import { type FailureEntry, lineage } from "../../ledger/entries.ts";
import type { Journal } from "../../ledger/journal.ts";
import { Stop, type Usage } from "../../ledger/outcome.ts";
import { overflowOf } from "../../models/context-window.ts";
import type { ProviderError } from "../../models/failure.ts";
import { bytesOf, type Completion, type Failed, type Model, type ModelCall } from "../../models/model.ts";
import { localThrottle } from "../../models/throttle.ts";
import { ofAttempt } from "../budget.ts";
import type { Frame } from "../frame.ts";
import type { Gate } from "../gate/gate.ts";
import { stopIfDisarmed } from "../outages.ts";
import { tracedModelCall } from "../telemetry/conventions.ts";

export interface Asked extends Completion {
  model: Model;
  ms: number;
  /** Already charged to the budget. Journal it with the reply, so that a resumed mission counts it too. */
  usage: Partial<Usage>;
}

type Prompt = Pick<ModelCall, "system" | "messages" | "opening">;

const failure = (error: ProviderError, { alias, revision }: { alias: string | null; revision: string | null }): Stop =>
  new Stop({ status: "provider-failure", error, model: alias, revision });

/** By address, the failures of earlier runs of this attempt that some program was given as an outcome. */
function handledIn(journal: Journal): Map<string, FailureEntry> {
  const failures = new Map<string, FailureEntry>();
  const failed = new Set<string>();
  for (const entry of ofAttempt(journal)) {
    if (entry.type === "failure") failures.set(entry.address, entry);
    else if (entry.type === "turn") failures.delete(entry.address);
    else if (entry.type === "verdict" && entry.failed) failed.add(entry.address);
  }
  return new Map([...failures].filter(([address]) => lineage(address).some((above) => failed.has(above))));
}

/**
 * A resume, or the applying of a plan, meets a failure where the first run did. Its program went on from there, by
 * failing over, say, and an answer now would start a second line of work beside that one.
 */
export function replayFailure(gate: Gate, { address, model: alias, precedent }: Frame): void {
  gate.handledFailures ??= handledIn(gate.journal);
  const entry = gate.handledFailures.get(address);
  const earlier = entry ? undefined : precedent?.failure(address);
  if (earlier) {
    gate.journal.record({ ...earlier, address, usage: {} });
    throw failure(earlier.error, { alias: earlier.model, revision: null });
  }
  if (!entry) return;
  const model = gate.run.host.aliases.resolve(alias);
  if (model.alias === entry.model) throw failure(entry.error, model);
}

function send(gate: Gate, frame: Frame, model: Model, call: ModelCall, wantsProgram: boolean) {
  const { host, progress } = gate.run;
  const throttle = host.aliases.throttle ?? localThrottle;
  const isThrottled = model.concurrency !== undefined || model.requestsPerMinute !== undefined;
  // A rehearsal may be thrown away, so nobody is shown its text.
  if (progress && !gate.mode.rehearsal) call.onText = (text) => progress.text(frame.address, text);
  const complete = (): Promise<Completion | Failed> =>
    tracedModelCall(frame.span, model, call, () => model.complete(call, wantsProgram));
  return frame.cancellation.race(isThrottled ? throttle(model, call.within.signal, complete) : complete());
}

/** Makes one request within the budget. A failure stops everything up to whoever asked for outcomes as values. */
export function askModel(
  gate: Gate,
  frame: Frame,
  promptFor: (model: Model) => Prompt,
  wantsProgram: boolean,
): Promise<Asked> {
  const { cancellation, address } = frame;
  gate.mode.audit?.unrecorded(address);
  stopIfDisarmed(frame.grants);
  const resolved = gate.run.host.aliases.resolve(frame.model);
  if ("error" in resolved) throw failure(resolved.error, resolved);
  const model = gate.run.meter?.(resolved) ?? resolved;
  const prompt = promptFor(model);
  const failed = ({ error, diagnostics }: Failed, usage: Partial<Usage>): Stop => {
    gate.journal.record({ type: "failure", address, at: Date.now(), model: model.alias, error, diagnostics, usage });
    return failure(error, model);
  };
  const overflow = overflowOf(model, prompt);
  if (overflow) throw failed({ error: overflow }, {});
  return gate.slots.run(async () => {
    const reservation = await gate.budget.reserve(model, bytesOf(prompt), cancellation);
    if ("kind" in reservation) throw failure(reservation, model);
    const { maxOutputTokens, onSend, settle } = reservation;
    const call: ModelCall = { ...prompt, within: cancellation, onSend };
    if (maxOutputTokens) call.maxOutputTokens = maxOutputTokens;
    const began = performance.now();
    let answer: Completion | Failed;
    try {
      answer = await send(gate, frame, model, call, wantsProgram);
    } catch (error) {
      settle();
      throw error;
    }
    const usage = settle(answer);
    if (!("error" in answer)) return { ...answer, model, ms: Math.round(performance.now() - began), usage };
    throw failed(answer, usage);
  });
}
