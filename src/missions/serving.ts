import type { CallEntry } from "../ledger/journal.ts";
import type { Reply, Request } from "../lisp/protocol.ts";
import type { Listener } from "./eventually.ts";
import type { Frame, Served } from "./frame.ts";
import type { Gate } from "./gate.ts";
import type { ToolCall } from "./invoke.ts";
import { Read } from "./reads.ts";

/** One request, from its arrival at the gate until its answer is journalled. It listens to a read that it makes. */
export class Serving implements Listener<Reply> {
  private readonly gate: Gate;
  private readonly request: Request;
  private readonly frame: Frame;
  private readonly asker: Listener<CallEntry>;
  private readonly began = performance.now();
  private holdsSlot = false;

  constructor(gate: Gate, request: Request, frame: Frame, asker: Listener<CallEntry>) {
    this.gate = gate;
    this.request = request;
    this.frame = frame;
    this.asker = asker;
  }

  /** Takes the gate's answer, or a read for which the gate has taken a slot. */
  take(served: Served | ToolCall): void {
    if ("reply" in served) {
      this.record(served);
      return;
    }
    const { cancellation } = this.frame;
    this.holdsSlot = true;
    this.gate.charge(cancellation);
    new Read(served, this.gate.run, cancellation, this).send();
  }

  done(reply: Reply): void {
    this.leaveSlot();
    this.record({ reply, how: "read" });
  }

  failed(error: unknown): void {
    this.leaveSlot();
    this.asker.failed(error);
  }

  private leaveSlot(): void {
    if (this.holdsSlot) this.gate.slots.leave();
    this.holdsSlot = false;
  }

  /** The asker is told as the entry is journalled, so that programs are answered in the journal's order. */
  private record({ reply, how, write, usage, at: recalledAt }: Served): void {
    const { gate, request } = this;
    const turn = this.frame.address;
    const at = recalledAt ?? gate.journal.recallTime(turn, request.id) ?? gate.now();
    const ms = Math.round(performance.now() - this.began);
    const entry: CallEntry = { type: "call", turn, ...request, at, ms, reply, how, write, usage };
    try {
      gate.journal.record(Object.assign(entry, gate.budget.clocked()));
    } catch (error) {
      this.failed(error);
      return;
    }
    this.asker.done(entry);
  }
}
