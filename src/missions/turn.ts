import type { RemoteScope } from "../actors/remote-scope.ts";
import { sameData } from "../data/canonical.ts";
import { addressOf, type CallEntry } from "../ledger/journal.ts";
import { runtimeFailure, Stop } from "../ledger/outcome.ts";
import type { Answer, Request, Step, Turn, Verdict } from "../lisp/protocol.ts";
import type { Listener } from "./eventually.ts";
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

/** Starts a turn and takes it through what the journal has of it. Gives its first step that is new. */
async function catchUp(
  gate: Gate,
  scope: RemoteScope,
  turn: Turn,
  frame: Frame,
  recorded?: readonly CallEntry[],
): Promise<Step> {
  let step = await frame.cancellation.race(scope.start(turn));
  const unknown = step.tools?.find(({ name }) => !frame.grants.find(name));
  if (unknown) {
    const { name, ...position } = unknown;
    const error = { reason: "unknown-tool", message: frame.grants.refusal(name), ...position };
    return { verdict: { kind: "error", error } };
  }
  if (recorded?.length) step = await replay(gate, [...recorded], step, scope, frame);
  if (!step.verdict) gate.policy.audit?.unrecorded(frame.address, step.requests?.[0]);
  return step;
}

/** Passes a program's requests through the gate, and their answers back, until it ends or something stops it. */
class Play implements Listener<CallEntry> {
  private readonly gate: Gate;
  private readonly scope: RemoteScope;
  private readonly frame: Frame;
  private readonly resolve: (verdict: Verdict) => void;
  private readonly reject: (error: unknown) => void;
  private answers: Answer[] | undefined;
  private inFlight = 0;
  /** The sandbox is taking a step, or `advance` is about to be called in any case. */
  private isBusy = false;
  private ending: { verdict: Verdict } | { error: unknown } | undefined;

  constructor(gate: Gate, scope: RemoteScope, frame: Frame, resolve: Play["resolve"], reject: Play["reject"]) {
    this.gate = gate;
    this.scope = scope;
    this.frame = frame;
    this.resolve = resolve;
    this.reject = reject;
  }

  follow(step: Promise<Step>): void {
    this.isBusy = true;
    step.then(
      (taken) => this.take(taken),
      (error) => this.end({ error }),
    );
  }

  done(entry: CallEntry): void {
    this.answers ??= [];
    this.answers.push(answerOf(entry));
    this.landed();
  }

  failed(error: unknown): void {
    this.frame.cancellation.cancel(error);
    this.landed();
  }

  private take({ verdict, requests = [] }: Step): void {
    if (verdict) {
      this.end({ verdict });
      return;
    }
    this.inFlight += requests.length;
    for (const request of requests) this.gate.serve(request, this.frame, this);
    this.advance();
  }

  private landed(): void {
    this.inFlight--;
    if (this.isBusy) return;
    this.isBusy = true;
    // Answers that come together are delivered together.
    if (this.inFlight > 0) process.nextTick(() => this.advance());
    else this.advance();
  }

  /** No more writes start, and those in flight are waited for, so that the next turn knows what was done. */
  private end(ending: Play["ending"]): void {
    this.ending = ending;
    this.frame.cancellation.cancel(TURN_OVER);
    this.advance();
  }

  private advance(): void {
    const { answers, ending, inFlight, scope } = this;
    const { cancellation } = this.frame;
    this.isBusy = false;
    if (ending) {
      if (inFlight === 0) this.finish(ending);
    } else if (cancellation.reason !== undefined) this.end({ error: cancellation.reason });
    else if (answers || inFlight === 0) {
      this.answers = undefined;
      this.follow(cancellation.race(scope.resume(answers ?? [])));
    }
  }

  private finish(ending: NonNullable<Play["ending"]>): void {
    const { scope } = this;
    if (scope.turn?.last) scope.abandon();
    // A write that was in flight when the program failed may have ended in doubt.
    const { reason } = this.gate.run.cancellation;
    if ("error" in ending) this.reject(ending.error);
    else if (reason !== undefined) this.reject(reason);
    else this.resolve(ending.verdict);
  }
}

/**
 * Runs one program to its verdict: first through its `recorded` calls, and then live. That cancels the frame, and frees
 * the scope if the turn is its last.
 */
export function playTurn(
  gate: Gate,
  scope: RemoteScope,
  turn: Turn,
  frame: Frame,
  recorded: readonly CallEntry[] | undefined,
): Promise<Verdict> {
  return new Promise((resolve, reject) =>
    new Play(gate, scope, frame, resolve, reject).follow(catchUp(gate, scope, turn, frame, recorded)),
  );
}
