import type { RemoteScope } from "../../actors/remote-scope.ts";
import type { TurnEntry } from "../../ledger/entries.ts";
import { EDITION, type Turn, type Verdict } from "../../lisp/protocol.ts";
import type { Contract } from "../../lisp/signatures/contract.ts";
import { ANY } from "../../lisp/signatures/type.ts";
import { Cancellation } from "../../supervisors/cancellation.ts";
import { judgeOf } from "../checks/judge.ts";
import { hasFailed, validated } from "../checks/result.ts";
import type { Frame, LoopEnding, Paused } from "../frame.ts";
import type { Gate } from "../gate/gate.ts";
import { programLimits } from "../limits.ts";
import { seedOf } from "../precedent.ts";
import { secretsSoFar } from "../secrets.ts";
import { tracedTurn } from "../telemetry/conventions.ts";
import { framed, inheritedTurn, resuming, type Task } from "./precedents.ts";
import { playTurn } from "./turn.ts";

/** One call of an agent, or one `eval`. */
export interface Loop extends Task {
  name: string;
  scope: RemoteScope;
  frame: Frame;
  /** A program wrote its prompt and its signature, and may have built secrets into them. */
  isAuthored?: boolean;
}

export function pausedAt(verdict: Verdict, isResult: boolean): Paused {
  if (verdict.kind === "halted") return { status: "paused", complete: false };
  if ("error" in verdict) return { status: "paused", complete: false, error: verdict.error };
  return isResult
    ? { status: "paused", complete: true, value: verdict.value, pending: verdict.pending }
    : { status: "paused", complete: false };
}

/** `play` is to cancel or detach the turn's cancellation when it is done. */
export function inTurn<T extends LoopEnding | undefined>(
  { journal }: Gate,
  loop: Frame,
  number: number,
  play: (frame: Frame) => Promise<T>,
): Promise<T> {
  const cancellation = new Cancellation(loop.cancellation);
  const address = loop.address + number;
  return tracedTurn(loop.span, { journal, number, address }, (span) =>
    play({ ...loop, address, turnsLeft: loop.turnsLeft - number + 1, cancellation, span }),
  );
}

/** The turn as the journal has it, or as a rewind left it to be recalled. */
export function recordedTurn({ journal }: Gate, asked: string, address: string): TurnEntry | undefined {
  const recorded = journal.at(address)?.turn;
  const recalled = recorded ? undefined : journal.recallTurn(asked, address);
  if (recalled) journal.record({ ...recalled, address, usage: undefined });
  return recorded ?? recalled;
}

export function turnFor(
  { journal, run }: Gate,
  entry: TurnEntry,
  source: string,
  wants: Turn["wants"],
  last = false,
): Turn {
  return {
    source,
    edition: entry.edition,
    at: entry.at,
    seed: seedOf(journal, entry),
    limits: programLimits(run.limits),
    wants,
    last,
  };
}

function programEnding({ journal }: Gate, address: string, verdict: Verdict): LoopEnding {
  let ending: LoopEnding;
  if (verdict.kind === "halted" || journal.holdsWithin(address)) ending = pausedAt(verdict, true);
  else if (hasFailed(verdict)) ending = { status: "subject-failure", error: verdict.error };
  else ending = { status: "returned", value: verdict.value };
  if (verdict.output !== undefined) ending.output = verdict.output;
  return ending;
}

/** Runs a program that is the whole of a loop: an `eval`, or a workflow. Its last value is its result. */
export function runProgram(
  gate: Gate,
  loop: Loop,
  source: string,
  { returns, hasSecrets, last, byModel }: { returns?: Contract; hasSecrets?: boolean; last: boolean; byModel?: true },
): Promise<LoopEnding> {
  return inTurn(gate, loop.frame, 1, async (frame) => {
    const { address } = frame;
    const asked = `${loop.identity} 1`;
    const recorded = gate.journal.at(address)?.calls;
    let entry = recordedTurn(gate, asked, address);
    if (!entry) {
      const inherited = inheritedTurn(frame, loop, asked);
      const draft: TurnEntry = {
        type: "turn",
        address,
        asked,
        task: loop.task,
        at: gate.now(),
        program: source,
        edition: EDITION,
      };
      entry = inherited?.program === source ? inherited : await resuming(gate, loop, draft);
      gate.journal.record(entry);
    }
    const turn = turnFor(gate, entry, source, "data", last);
    const judge = byModel && judgeOf(frame.grants, { type: ANY }, () => secretsSoFar(gate.run, gate.journal));
    const verdict = await playTurn(gate, loop.scope, turn, await framed(gate, frame, entry), recorded, judge);
    return programEnding(gate, address, await validated(gate.closing(verdict, address), returns, hasSecrets));
  });
}
