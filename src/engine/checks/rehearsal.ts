import type { RemoteScope } from "../../actors/remote-scope.ts";
import { addressOf, type CallEntry } from "../../ledger/entries.ts";
import { Journal } from "../../ledger/journal.ts";
import { Stop } from "../../ledger/outcome.ts";
import {
  type Answer,
  type CallRequest,
  EAGER_WRITE,
  type ProgramError,
  type Reply,
  type Verdict,
} from "../../lisp/protocol.ts";
import { Cancellation } from "../../supervisors/cancellation.ts";
import type { Frame, Served } from "../frame.ts";
import { Gate, type Services } from "../gate/gate.ts";
import { answerOf } from "../loop/answers.ts";
import { serveSaga } from "../undo/sagas.ts";
import { Foresight } from "./foresight.ts";
import { Unsent } from "./unsent.ts";

/** Says what is wrong with a program that was rehearsed to this verdict, or to none. */
export type Judge = (verdict: Verdict | undefined) => Promise<ProgramError | undefined>;

/** A read in another branch may itself be waiting for the write, so the rehearsal goes on without one this slow. */
const PATIENCE_MS = 1000;

const HALTED: Reply = { halted: true };
const halt = async (): Promise<Served> => ({ reply: HALTED });
const NO_SERVICES: Services = {
  agent: halt,
  other: async (gate, request, frame) =>
    request.kind === "saga" ? { reply: await serveSaga(gate, request, frame) } : halt(),
};

/** The refusals that follow from the program alone. What the ledger would say is left to the real run to hear. */
const FAULTS = new Set(["invalid-arguments", "unknown-tool", EAGER_WRITE]);

const OVER = new Error("The rehearsal has ended.");

/**
 * Runs the rest of a turn once, before its first write, in a copy of its scope and on a fork of its journal. Writes are
 * held there, and whatever else the copy asks for halts it, so no tool and no model is called.
 */
export class Rehearsal {
  /** What the copy did, once it has come to a result. */
  foresight: Foresight | undefined;
  private readonly gate: Gate;
  private readonly scope: RemoteScope;
  private readonly frame: Frame;
  private readonly judge: Judge;
  /** The real program's requests so far, each with its answer to come. */
  private readonly asked = new Map<string, { request: CallRequest; entry: Promise<CallEntry> }>();
  private result: Promise<void> | undefined;
  private answeredAt = 0;

  constructor(gate: Gate, scope: RemoteScope, frame: Frame, judge: Judge) {
    this.gate = gate;
    this.scope = scope;
    this.frame = frame;
    this.judge = judge;
  }

  note(request: CallRequest, entry: Promise<CallEntry>): void {
    if (!this.result) this.asked.set(request.id, { request, entry });
  }

  /** Throws `Unsent` if the program would fail. */
  beforeWrite(): Promise<void> {
    // The other requests of the write's step have been noted by the time that this starts.
    this.result ??= Promise.resolve().then(async () => {
      if (this.hasBegun()) return;
      const fault = await this.judge(await this.play());
      if (!fault) return;
      const message = `${fault.message} This was found before the program's first write, so it sent nothing.`;
      throw new Unsent(this.frame.address, { ...fault, message });
    });
    return this.result;
  }

  /** A turn that is resumed after a crash, or to send what was decided, has passed its rehearsal already. */
  private hasBegun(): boolean {
    const { journal, run } = this.gate;
    const within = `${this.frame.address}/`;
    if ([...(journal.decided?.left.values() ?? [])].some((left) => left > 0)) return true;
    if (journal.inForce.some((entry) => entry.type === "call" && entry.write && addressOf(entry).startsWith(within)))
      return true;
    const made = run.known?.heldBy(run.missionKey) ?? [];
    return made.some(({ holder }) => holder.attempt === journal.attempt.number && holder.address.startsWith(within));
  }

  private async play(): Promise<Verdict | undefined> {
    const { run, journal, mode } = this.gate;
    const rehearsing = { rehearsal: true, unreviewed: true, clock: mode.clock, read: async () => HALTED };
    const gate = new Gate(run, new Journal(journal.entries), rehearsing, NO_SERVICES);
    const cancellation = new Cancellation(this.frame.cancellation);
    const frame: Frame = { ...this.frame, cancellation, span: undefined, beforeWrite: undefined };
    const foresight = new Foresight(this.scope, run.limits.valueBytes);
    const copy = this.scope.copy();
    for (const id of copy.answered()) this.asked.delete(id);
    let requests = [...this.asked.values()].map(({ request }) => request);
    try {
      while (requests.length > 0) {
        const answers = await Promise.all(requests.map((request) => this.answer(gate, request, frame)));
        const step = await cancellation.race(copy.resume(answers));
        foresight.add(answers, step);
        if (step.verdict?.assumes) this.foresight = foresight;
        if (step.verdict) return step.verdict;
        requests = step.requests ?? [];
      }
    } catch (error) {
      this.frame.cancellation.throwIfCancelled();
      // A mission's limit, which the real run will come to in its own time.
      if (!(error instanceof Stop)) throw error;
    } finally {
      cancellation.cancel(OVER);
      copy.abandon();
      this.asked.clear();
    }
    return undefined;
  }

  private async answer(gate: Gate, request: CallRequest, frame: Frame): Promise<Answer> {
    const entry = await gate.serve(request, frame);
    const { reply, how } = entry;
    const isRead = how === "read" || how === "cached" || request.kind === "llm-query";
    const real = isRead ? this.asked.get(request.id)?.entry : undefined;
    if (real) return answerOf((await this.awaited(real, frame.cancellation)) ?? entry, frame.grants);
    const isForLedger = "error" in reply && !FAULTS.has(reply.error.reason) && reply.error.held === undefined;
    return answerOf(isForLedger ? { ...entry, reply: HALTED } : entry, frame.grants);
  }

  /** The answer to a read that the real program has in flight, for as long as such answers keep coming. */
  private awaited(entry: Promise<CallEntry>, within: Cancellation): Promise<CallEntry | undefined> {
    const { clock } = this.gate.run;
    let stopTimer = (): void => {};
    const tooSlow = new Promise<undefined>((giveUp) => {
      const look = (): void => {
        const left = this.answeredAt + PATIENCE_MS - clock.steady();
        if (left > 0) stopTimer = clock.after(left, look);
        else giveUp(undefined);
      };
      this.answeredAt = clock.steady();
      look();
    });
    return within.race(Promise.race([entry, tooSlow])).finally(() => {
      this.answeredAt = clock.steady();
      stopTimer();
    });
  }
}
