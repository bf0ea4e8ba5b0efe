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
import { bodyOf, type Span } from "../ledger/sagas.ts";
import type { KnownRows } from "../ledger/writes/known-rows.ts";
import type { CallRequest } from "../lisp/protocol.ts";

export type Resumes = NonNullable<TurnEntry["resumes"]>;

/** One attempt at a mission, as it ended. */
export interface EarlierAttempt {
  mission: string;
  journal: Journal;
}

/** One failed run of a turn, by the addresses of the run that resumes it. */
export class FailedRun {
  /** The rows that it made, or was given. */
  readonly rows = new Set<string>();
  /** Its turns that resumed another run, each by its new address, where they led to a write that stands. */
  readonly resumptions: [address: string, resumes: Resumes][] = [];
  private readonly attempt: Journal;
  private readonly known: KnownRows;
  private readonly from: string;
  private readonly to: string;
  private readonly writes = new Set<string>();
  private readonly order = new Precedence();
  /** Every turn and call that a write was made within. */
  private readonly above = new Set<string>();
  private readonly turns = new Map<string, TurnEntry>();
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
    // A plan's decision takes back what parallel branches did, and the turn may fail before they have done it again.
    const start = journal.entries.lastIndexOf(journal.at(from)?.turn as TurnEntry);
    for (const entry of journal.entries.slice(start)) {
      const address = entry.type === "call" ? addressOf(entry) : "address" in entry ? entry.address : "";
      if (!isWithin(address, from)) continue;
      if (entry.type === "call") this.calls.set(address, entry);
      else if (entry.type === "failure") this.failures.set(address, entry);
      else if (entry.type === "turn") this.turns.set(address, entry);
      if (entry.type !== "call") this.agents.add(address.replace(/(?:~\d+)?\/\d*$/, ""));
    }
    for (const [address, entry] of this.calls) {
      if (isUndo(entry)) this.undone.push([address, bodyOf(entry)]);
      if (isMade(entry) && known.get(entry.write.row)?.value.state === "done") this.stands(entry.write.row, address);
    }
    // A write that ended in doubt has no answer in the journal, and may have been ruled done since.
    for (const row of known.all) {
      const maker = row.origin ?? row.holder;
      const isOwn =
        maker.mission === mission && maker.attempt === journal.attempt.number && isWithin(maker.address, from);
      if (isOwn && row.state === "done") this.stands(row.id, maker.address);
    }
    for (const [address, { resumes }] of this.turns)
      if (resumes && (address === from || this.covers(address))) this.resumptions.push([this.later(address), resumes]);
  }

  /** Where the new run will ask for the writes that stand. */
  get places(): string[] {
    return [...this.writes].map((address) => this.later(address));
  }

  /** On the plans that it had. */
  get decisions(): readonly Decision[] {
    return this.attempt.decisions;
  }

  /** The turn to take at this address, with the seed that it had. */
  turn(address: string): TurnEntry | undefined {
    const before = this.earlier(address);
    const turn = this.turns.get(before);
    if (!turn || !this.covers(before)) return undefined;
    return { ...turn, seed: seedOf(this.attempt, turn), resumes: undefined, usage: undefined, elapsedMs: undefined };
  }

  /** How the model failed at this address, where the program went on from that. */
  failure(address: string): FailureEntry | undefined {
    const before = this.earlier(address);
    return this.covers(before) && !this.turns.has(before) ? this.failures.get(before) : undefined;
  }

  /** Whether the address is that of a write that stands, or on the way to one. */
  reached(address: string): boolean {
    const before = this.earlier(address);
    return isWithin(address, this.to) && !this.hasDiverged && (this.covers(before) || this.writes.has(before));
  }

  /** Once the program asks for something else, this run is no guide to it. */
  compare(request: CallRequest, address: string): void {
    const entry = this.reached(address) ? this.calls.get(this.earlier(address)) : undefined;
    if (entry) this.hasDiverged = questionText(entry) !== questionText(request);
  }

  /** The earlier answer to a request. A write that was made has none here, since the ledger replays it. */
  answer(address: string): CallEntry | undefined {
    const before = this.earlier(address);
    const entry = this.calls.get(before);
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
    return !this.hasDiverged && !this.reached(address);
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

  private later(before: string): string {
    return this.to + before.slice(this.from.length);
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

/**
 * The earlier runs of the same program, which failed after they had written. The new run is given their clock, their
 * seed and their answers, as far as those led to a write that stands, so that it asks for the very same writes. From
 * there on it is answered afresh.
 *
 * A run that fails in one branch may not get as far in another as the run that it resumed. So those count too.
 */
export class Precedent {
  /** The rows that they made, or were given. */
  readonly rows: ReadonlySet<string>;
  /** On the plans that they had, oldest first. */
  readonly decisions: readonly Decision[];
  /** Latest first. Each has a write that none before it here came to. */
  private readonly runs: FailedRun[];

  constructor(latest: FailedRun, resumed: readonly Precedent[]) {
    const places = new Set(latest.places);
    const addsAWrite = (run: FailedRun): boolean => {
      const known = places.size;
      for (const place of run.places) places.add(place);
      return places.size > known;
    };
    this.runs = [latest, ...resumed.flatMap(({ runs }) => runs).filter(addsAWrite)];
    this.rows = new Set(this.runs.flatMap(({ rows }) => [...rows]));
    this.decisions = [...new Set([...resumed, latest].flatMap(({ decisions }) => decisions))];
  }

  turn(address: string): TurnEntry | undefined {
    return this.guide(address)?.turn(address);
  }

  failure(address: string): FailureEntry | undefined {
    return this.guide(address)?.failure(address);
  }

  answer(request: CallRequest, address: string): CallEntry | undefined {
    for (const run of this.runs) run.compare(request, address);
    return this.guide(address)?.answer(address);
  }

  time(address: string): number | undefined {
    return this.guide(address)?.time(address);
  }

  /** Whether a write at this address is one that none of them came to. */
  isPast(address: string): boolean {
    return this.runs.every((run) => run.isPast(address));
  }

  private guide(address: string): FailedRun | undefined {
    return this.runs.find((run) => run.reached(address));
  }
}

export const seedOf = (
  { attempt }: { attempt: { seed: string } },
  { seed, address }: Pick<TurnEntry, "seed" | "address">,
): string => seed ?? `${attempt.seed} ${address}`;
