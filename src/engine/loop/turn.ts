import type { RemoteScope } from "../../actors/remote-scope.ts";
import { sameData } from "../../data/canonical.ts";
import { addressOf, type CallEntry } from "../../ledger/entries.ts";
import { runtimeFailure, Stop } from "../../ledger/outcome.ts";
import type { Answer, CallRequest, Step, Turn, Verdict } from "../../lisp/protocol.ts";
import type { Clock } from "../../supervisors/clock.ts";
import type { Judge } from "../checks/rehearsal.ts";
import { TurnChecks } from "../checks/turn-checks.ts";
import type { Frame } from "../frame.ts";
import type { Gate } from "../gate/gate.ts";
import { stopIfUnavailable } from "../outages.ts";
import { cannotResume } from "../renames.ts";
import { withSagas } from "../undo/sagas.ts";
import { Parking, Waiting } from "../waits/parking.ts";
import { answerOf } from "./answers.ts";

const TURN_OVER = new Error("The turn that made this call has ended.");

function diverged(entry: CallEntry, asked: CallRequest | undefined): Stop {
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
  const { audit } = gate.mode;
  const open = new Map<string, CallRequest>();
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
      if (
        !asked ||
        asked.kind !== entry.kind ||
        !frame.grants.isSame(asked.name, entry.name) ||
        !sameData(asked.args, entry.args)
      ) {
        audit?.differs(entry, asked, step.verdict);
        throw diverged(entry, asked);
      }
      if (audit) await audit.answering(gate, entry, asked, frame);
      open.delete(entry.id);
      answers.push(answerOf(entry, frame.grants));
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
  const { host } = gate.run;
  for (const { name, ...position } of step.tools?.filter(({ name }) => !frame.grants.find(name)) ?? []) {
    stopIfUnavailable(frame.grants, name);
    if (!recorded?.length || gate.mode.audit) {
      const error = { reason: "unknown-tool", message: frame.grants.refusal(name), ...position };
      return { verdict: { kind: "error", error } };
    }
    // It had the tool when it began. If that was retired, the program fails only if it comes to call it again.
    if (host.renames?.unaccounted([name], host.grants).length) throw cannotResume(name);
  }
  if (recorded?.length) step = await replay(gate, [...recorded], step, scope, frame);
  if (!step.verdict) gate.mode.audit?.unrecorded(frame.address, step.requests?.[0]);
  return step;
}

/** A program's requests that are at the gate, and the answers that it has yet to be given. */
class OpenCalls {
  private readonly checks: TurnChecks;
  private readonly frame: Frame;
  private answered: Answer[] = [];
  private readonly clock: Clock;
  private parking: Parking | undefined;
  private given = 0;
  private inFlight = 0;
  private wake: (() => void) | undefined;

  constructor(checks: TurnChecks, frame: Frame, clock: Clock) {
    this.clock = clock;
    this.checks = checks;
    this.frame = frame;
  }

  start(requests: readonly CallRequest[]): void {
    for (const request of requests) void this.serve(request);
  }

  /** Answers are collected in the order that the gate journalled them, which is the order that a replay gives. */
  private async serve(request: CallRequest): Promise<void> {
    const { given } = this;
    this.inFlight++;
    try {
      const entry = await this.checks.serve(request);
      this.answered.push(answerOf(entry, this.frame.grants));
      this.given++;
    } catch (error) {
      if (error instanceof Waiting) this.park(request, error, given);
      else this.frame.cancellation.cancel(error);
    }
    this.inFlight--;
    this.wake?.();
  }

  private park(request: CallRequest, waiting: Waiting, given: number): void {
    this.parking ??= new Parking(this.clock, (again) => this.start([again]));
    this.parking.add(request, waiting, given);
  }

  /** Waits for at least one answer, and gives it with those that came together with it. */
  async answers(): Promise<Answer[]> {
    const { cancellation } = this.frame;
    while (this.answered.length === 0 && cancellation.reason === undefined) {
      if (this.inFlight === 0) this.parking?.idle(this.given);
      if (this.inFlight === 0) break;
      await this.oneEnds();
    }
    if (this.inFlight > 0) await new Promise((resolve) => process.nextTick(resolve));
    cancellation.throwIfCancelled();
    return this.answered.splice(0);
  }

  async allEnd(): Promise<void> {
    this.parking?.clear();
    while (this.inFlight > 0) await this.oneEnds();
    this.parking?.clear();
  }

  private oneEnds(): Promise<void> {
    return new Promise((wake) => {
      this.wake = wake;
    });
  }
}

/**
 * Runs one program to its verdict: first through its `recorded` calls, and then live. That cancels the frame, and frees
 * the scope if the turn is its last. With a `judge`, it is rehearsed before its first write.
 */
export const playTurn = (...[gate, scope, turn, frame, ...rest]: Parameters<typeof play>): Promise<Verdict> =>
  withSagas(gate, frame.address, () => play(gate, scope, turn, frame, ...rest));

async function play(
  gate: Gate,
  scope: RemoteScope,
  turn: Turn,
  frame: Frame,
  recorded: readonly CallEntry[] | undefined,
  judge?: Judge,
): Promise<Verdict> {
  const checks = new TurnChecks(gate, scope, turn, frame, judge);
  const calls = new OpenCalls(checks, frame, gate.run.clock);
  let step: Step;
  try {
    step = await catchUp(gate, scope, turn, frame, recorded);
    // It asks for nothing new, and its verdict is the one that was journalled.
    if (gate.journal.at(frame.address)?.lost) step = { verdict: { kind: "halted" } };
    while (!step.verdict) {
      calls.start(step.requests ?? []);
      step = await frame.cancellation.race(checks.resume(await calls.answers()));
    }
  } finally {
    // No more writes start, and those in flight are waited for, so that the next turn knows what was done.
    frame.cancellation.cancel(TURN_OVER);
    await calls.allEnd();
    if (turn.last) scope.abandon();
  }
  // A write that was in flight when the program failed may have ended in doubt.
  gate.run.cancellation.throwIfCancelled();
  return step.verdict;
}
