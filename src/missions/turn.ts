import type { RemoteScope } from "../actors/remote-scope.ts";
import { sameData } from "../data/canonical.ts";
import { addressOf, type CallEntry } from "../ledger/journal.ts";
import { runtimeFailure, Stop } from "../ledger/outcome.ts";
import type { Answer, Request, Step, Turn, Verdict } from "../lisp/protocol.ts";
import type { Frame } from "./frame.ts";
import type { Gate } from "./gate.ts";

/** Holds a pass to its journal, in which nothing new may happen. Each method throws a `Stop` at a difference. */
export interface Audit {
  /** The program is about to be given this recorded answer. */
  answering(gate: Gate, entry: CallEntry, request: Request, frame: Frame): Promise<void> | undefined;
  /** In place of a recorded call, the program asked for something else or came to its verdict. */
  differs(entry: CallEntry, asked: Request | undefined, verdict: Verdict | undefined): void;
  /** The turn at `address` needs a call that is not recorded, or, with no request, a model's reply. */
  unrecorded(address: string, asked?: Request): never;
}

const TURN_OVER = new Error("The turn that made this call has ended.");

const answerOf = ({ id, at, reply }: CallEntry): Answer => ({ id, at, reply });

function diverged(entry: CallEntry, asked: Request | undefined): Stop {
  const instead = asked
    ? `asked for ${asked.name}${asked.name === entry.name ? " with other arguments" : ""}`
    : "did not ask for it";
  const message = `The journal has a call of ${entry.name} at ${addressOf(entry)}, but on replay the program ${instead}.`;
  return new Stop(runtimeFailure("replay-diverged", `${message} Has a prelude or the input changed?`));
}

/** Gives the program its recorded answers in their recorded order. What it then still waits on is new. */
async function replay(
  gate: Gate,
  recorded: readonly CallEntry[],
  first: Step,
  scope: RemoteScope,
  frame: Frame,
): Promise<Step> {
  const { audit } = gate.policy;
  const open = new Map<string, Request>();
  let step = first;
  for (let next = 0; ; ) {
    for (const request of step.requests ?? []) open.set(request.id, request);
    // One branch's error or `fail` ends the turn while others' calls are in flight, and those are recorded after it.
    const hasFailed = step.verdict !== undefined && "error" in step.verdict;
    if (next < recorded.length && hasFailed) audit?.differs(recorded[next], undefined, step.verdict);
    if (next === recorded.length || hasFailed) return step.verdict ? step : { requests: [...open.values()] };
    const answers: Answer[] = [];
    for (; next < recorded.length; next++) {
      const entry = recorded[next];
      const asked = open.get(entry.id);
      if (!asked && answers.length > 0) break;
      if (!asked || asked.kind !== entry.kind || asked.name !== entry.name || !sameData(asked.args, entry.args)) {
        audit?.differs(entry, asked, step.verdict);
        throw diverged(entry, asked);
      }
      if (audit) await audit.answering(gate, entry, asked, frame);
      open.delete(entry.id);
      answers.push(answerOf(entry));
    }
    if (step.verdict) return step;
    step = await frame.cancellation.race(scope.resume(answers));
  }
}

/** Passes a program's requests through the gate, and their answers back, until it ends or something stops it. */
async function serveLive(gate: Gate, first: Step, scope: RemoteScope, frame: Frame): Promise<Verdict> {
  const { cancellation } = frame;
  let answers: Answer[] = [];
  let inFlight = 0;
  let wake: (() => void) | undefined;
  const woken = (): Promise<void> =>
    new Promise((resolve) => {
      wake = resolve;
    });
  const deliver = (entry: CallEntry): unknown => answers.push(answerOf(entry));
  const landed = (): void => {
    inFlight--;
    wake?.();
  };
  const failed = (error: unknown): void => {
    cancellation.cancel(error);
    landed();
  };
  try {
    for (let step = first; ; ) {
      if (step.verdict) return step.verdict;
      for (const request of step.requests ?? []) {
        inFlight++;
        gate.serve(request, frame, deliver).then(landed, failed);
      }
      while (answers.length === 0 && inFlight > 0 && cancellation.reason === undefined) await woken();
      cancellation.throwIfCancelled();
      const batch = answers;
      answers = [];
      step = await cancellation.race(scope.resume(batch));
    }
  } finally {
    // No more writes start, and those in flight are waited for, so that the next turn knows what was done.
    cancellation.cancel(TURN_OVER);
    while (inFlight > 0) await woken();
  }
}

/** Runs one program to its verdict: first through what the journal has of it, and then live. */
export async function playTurn(gate: Gate, scope: RemoteScope, turn: Turn, frame: Frame): Promise<Verdict> {
  const recorded = gate.journal.at(frame.address)?.calls;
  let step = await frame.cancellation.race(scope.start(turn));
  const unknown = step.tools?.find(({ name }) => !frame.grants.find(name));
  if (unknown) {
    const { name, ...position } = unknown;
    return { kind: "error", error: { reason: "unknown-tool", message: frame.grants.refusal(name), ...position } };
  }
  if (recorded?.length) step = await replay(gate, [...recorded], step, scope, frame);
  if (!step.verdict) gate.policy.audit?.unrecorded(frame.address, step.requests?.[0]);
  const verdict = step.verdict ?? (await serveLive(gate, step, scope, frame));
  // A write that was in flight when the program failed may have ended in doubt.
  gate.run.cancellation.throwIfCancelled();
  return verdict;
}
