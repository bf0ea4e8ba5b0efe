import type { RemoteScope } from "../../actors/remote-scope.ts";
import type { CallEntry } from "../../ledger/entries.ts";
import { type Answer, type CallRequest, CHECKED_EDITION, type Step, type Turn } from "../../lisp/protocol.ts";
import type { Frame } from "../frame.ts";
import type { Gate } from "../gate/gate.ts";
import { type Judge, Rehearsal } from "./rehearsal.ts";
import { Unsent } from "./unsent.ts";

/** Takes one turn's requests to the gate, with what must be checked before any of them leads to a write. */
export class TurnChecks {
  private readonly gate: Gate;
  private readonly scope: RemoteScope;
  private readonly frame: Frame;
  private readonly rehearsal: Rehearsal | undefined;

  /** Only a model's program has a `judge`. One that resumes a failed run was rehearsed when it first ran. */
  constructor(gate: Gate, scope: RemoteScope, { edition = 1 }: Turn, frame: Frame, judge: Judge | undefined) {
    this.gate = gate;
    this.scope = scope;
    this.frame = frame;
    if (judge && edition >= CHECKED_EDITION && !frame.precedent)
      this.rehearsal = new Rehearsal(gate, scope, frame, judge);
  }

  /** The program's next step, which its rehearsal may have taken already. */
  resume(answers: readonly Answer[]): Promise<Step> {
    const foreseen = this.rehearsal?.foresight?.next(answers);
    return foreseen ? Promise.resolve(foreseen) : this.scope.resume(answers);
  }

  serve(asked: CallRequest): Promise<CallEntry> {
    const { gate, frame, rehearsal } = this;
    const { slip, ...request } = asked;
    if (!slip && !rehearsal) return gate.serve(request, frame);
    const beforeWrite = async (): Promise<void> => {
      if (slip) throw new Unsent(frame.address, slip);
      await frame.beforeWrite?.();
      await rehearsal?.beforeWrite();
    };
    const entry = gate.serve(request, { ...frame, beforeWrite });
    rehearsal?.note(request, entry);
    return entry;
  }
}
