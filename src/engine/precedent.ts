import {
  addressOf,
  type CallEntry,
  type Decision,
  type FailureEntry,
  isMade,
  isRead,
  isUndo,
  isWithin,
  lineage,
  questionText,
  type TurnEntry,
} from "../ledger/entries.ts";
import type { Journal } from "../ledger/journal.ts";
import { Precedence } from "../ledger/program-order.ts";
import type { KnownRows } from "../ledger/writes/known-rows.ts";
import type { CallRequest } from "../lisp/protocol.ts";
import { bodyOf, type Span } from "./undo/spans.ts";

/** One attempt at a mission, as it ended. */
export interface EarlierAttempt {
  mission: string;
  journal: Journal;
}

/**
 * An earlier run of the same program, which failed after it had written. The new run is given its clock, its seed and
 * its answers, as far as they led to a write that stands, so that it asks for the very same writes. From there on it is
 * answered afresh.
 */
export class Precedent {
  /** The rows that it made, or was given. */
  readonly rows = new Set<string>();
  private readonly attempt: Journal;
  private readonly known: KnownRows;
  private readonly from: string;
  private readonly to: string;
  private readonly writes = new Set<string>();
  private readonly order = new Precedence();
  /** Every turn and call that a write was made within. */
  private readonly above = new Set<string>();
  private readonly calls = new Map<string, CallEntry>();
  private readonly failures = new Map<string, FailureEntry>();
  /** The calls that ran an agent. Such a call is run again, so that the agent's own writes are asked for too. */
  private readonly agents = new Set<string>();
  /** The sagas that were undone, each with the address of its undo. */
  private readonly undone: [string, Span][] = [];
  private hasDiverged = false;

  /** `from` is the address of the earlier turn, and `to` that of the new one. */
  constructor({ mission, journal }: EarlierAttempt, from: string, to: string, known: KnownRows) {
    this.attempt = journal;
    this.known = known;
    this.from = from;
    this.to = to;
    for (const entry of journal.inForce) {
      const address = entry.type === "call" ? addressOf(entry) : "address" in entry ? entry.address : "";
      if (!isWithin(address, from)) continue;
      if (entry.type === "call") this.calls.set(address, entry);
      else if (entry.type === "failure") this.failures.set(address, entry);
      if (entry.type === "call" && isUndo(entry)) this.undone.push([address, bodyOf(entry)]);
      if (entry.type !== "call") this.agents.add(address.replace(/(?:~\d+)?\/\d*$/, ""));
      if (isMade(entry) && known.get(entry.write.row)?.value.state === "done") this.stands(entry.write.row, address);
    }
    // A write that ended in doubt has no answer in the journal, and may have been ruled done since.
    for (const row of known.all) {
      const maker = row.origin ?? row.holder;
      const isOwn =
        maker.mission === mission && maker.attempt === journal.attempt.number && isWithin(maker.address, from);
      if (isOwn && row.state === "done") this.stands(row.id, maker.address);
    }
  }

  /** On the plans that it had. */
  get decisions(): readonly Decision[] {
    return this.attempt.decisions;
  }

  /** The turn to take at this address, with the seed that it had. */
  turn(address: string): TurnEntry | undefined {
    const before = this.earlier(address);
    const turn = this.attempt.at(before)?.turn;
    if (!turn || !this.covers(before)) return undefined;
    return { ...turn, seed: seedOf(this.attempt, turn), resumes: undefined, usage: undefined, elapsedMs: undefined };
  }

  /** How the model failed at this address, where the program went on from that. */
  failure(address: string): FailureEntry | undefined {
    const before = this.earlier(address);
    return this.covers(before) && !this.attempt.at(before)?.turn ? this.failures.get(before) : undefined;
  }

  /** The earlier answer to a request. A write that was made has none here, since the ledger replays it. */
  answer(request: CallRequest, address: string): CallEntry | undefined {
    const before = this.earlier(address);
    const entry = this.calls.get(before);
    if (entry && (this.covers(before) || this.writes.has(before)))
      this.hasDiverged ||= questionText(entry) !== questionText(request);
    if (!entry || !this.covers(before) || entry.kind === "saga") return undefined;
    if ((isMade(entry) && !this.wasUndone(entry)) || this.agents.has(before)) return undefined;
    if ("held" in entry.reply || "halted" in entry.reply || entry.how === "omitted") return undefined;
    // Nothing is sent for a write that was refused before.
    return { ...entry, how: isRead(entry) ? "cached" : undefined, write: undefined, usage: undefined };
  }

  time(address: string): number | undefined {
    const before = this.earlier(address);
    return this.covers(before) ? this.calls.get(before)?.at : undefined;
  }

  /** Whether a write at this address is one that the earlier run never came to. */
  isPast(address: string): boolean {
    const before = this.earlier(address);
    return !this.hasDiverged && !this.covers(before) && !this.writes.has(before);
  }

  /** Made and undone on the way to a write that stands, so the new run need do neither. Any other is sent afresh. */
  private wasUndone(call: CallEntry): boolean {
    const address = addressOf(call);
    const row = this.known.get(call.write?.row ?? "")?.value;
    const stillStands = row?.state === "done" && (row.origin ?? row.holder).address === address;
    const isItsOwn = call.how === "sent" && !stillStands;
    return isItsOwn && this.undone.some(([undo, body]) => body(address) && this.covers(undo));
  }

  private earlier(address: string): string {
    return this.from + address.slice(this.to.length);
  }

  private covers(before: string): boolean {
    return !this.hasDiverged && (this.above.has(before) || this.order.precedesAny(before));
  }

  private stands(row: string, address: string): void {
    this.rows.add(row);
    this.writes.add(address);
    this.order.add(address);
    for (const above of lineage(address).slice(0, -1)) this.above.add(above);
  }
}

export const seedOf = (
  { attempt }: { attempt: { seed: string } },
  { seed, address }: Pick<TurnEntry, "seed" | "address">,
): string => seed ?? `${attempt.seed} ${address}`;
