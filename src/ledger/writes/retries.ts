import { addressOf, isMade, isUndo, topTurnOf } from "../entries.ts";
import type { Journal } from "../journal.ts";
import { areParallel, byProgramOrder } from "../program-order.ts";
import { asFallback, Fallbacks, Setbacks } from "./fallbacks.ts";
import type { KnownRows } from "./known-rows.ts";
import type { Row, Setback } from "./rows.ts";
import { Subjects } from "./subjects.ts";
import type { Write } from "./writes.ts";

// The rules for a turn that runs while the writes of a failed one stand.
//
// - A new write with the same tool may be the old one reworded. It goes ahead only if it is plainly about something else.
// - A write is answered from the record only if nothing since may have reversed it. What the failed turn itself did
//   next may have, so a program that is given one of its writes owes the later ones that are about the same thing,
//   before it makes a new write or ends.
// - What a failed turn did after a decline may have been in that write's place, or a compensation for its lack. So the
//   declined write is not simply tried again while that stands. The same goes for what followed a failed read.

/** Why a write cannot simply go ahead. `earlier` is the write in its way, and `later` may have reversed that. */
export type Obstacle =
  | { reason: "possible-repeat"; earlier: Row; all: Row[]; instead?: Row }
  | { reason: "possible-repeat"; earlier: Row; fallbacks: string[]; setback: Setback }
  | { reason: "possibly-reversed"; earlier: Row; later: Row };

/** Rows of one tool. */
type Index = { all: Row[]; pruned: Row[]; byId: Map<string, Row[]> };

/** A row's ids, and those by which a later write could name it. It has none of those unless its arguments have one. */
type Ids = { ids: string[]; reach: Set<string> };

interface Answer {
  row: Row;
  address: string;
  /** Its place among the entries in force. */
  position: number;
}

function wereParallel(one: Row, other: Row): boolean {
  const [a, b] = [one.origin ?? one.holder, other.origin ?? other.holder];
  return a.mission === b.mission && a.attempt === b.attempt && areParallel(a.address, b.address);
}

/** Whether the program that asked for `earlier` went on to make `later`. */
function wentOnTo({ holder: a }: Row, later: Row): boolean {
  const b = later.origin ?? later.holder;
  const isOneTurn = a.mission === b.mission && a.attempt === b.attempt && topTurnOf(a.address) === topTurnOf(b.address);
  return isOneTurn && byProgramOrder(a.address, b.address) < 0;
}

function insertInOrder(sorted: Row[], row: Row): void {
  sorted.splice(sorted.findLastIndex(({ order }) => order <= row.order) + 1, 0, row);
}

/** One pass's view of those rules. All that it knows comes from the rows and the journal, so a resume sees the same. */
export class Retries {
  private readonly known: KnownRows;
  private readonly mission: string;
  private readonly journal: Journal;
  private readonly subjects: Subjects;
  private readonly setbacks = new Setbacks();
  private readonly idsOfRows = new Map<string, Ids>();
  /** How many of the entries in force have been read. */
  private read = 0;
  private readonly answers = new Map<string, Answer>();
  /** The current top-level turn's replays whose debts have not been worked out. */
  private replays: Answer[] = [];
  private debts: { replay: Answer; owed: Row }[] = [];
  // These are worked out when they are first needed, and again after each failure.
  private orphanRows: Map<string, Row> | undefined;
  private rowsByTool: Map<string, Index> | undefined;
  private standingRows: Row[] | undefined;
  private fallbackRows: Fallbacks | undefined;

  constructor(known: KnownRows, mission: string, journal: Journal) {
    this.known = known;
    this.mission = mission;
    this.journal = journal;
    this.subjects = new Subjects(journal);
  }

  /** For a write that is not in the ledger. The program is going to ask for the rows that are `expected`. */
  obstacleToSending(write: Write, expected?: ReadonlySet<string>): Obstacle | undefined {
    if (this.orphans.size === 0) return undefined;
    // A debt that is expected is about to be paid, in a parallel branch.
    const debt = this.openDebts().find(
      ({ replay, owed }) => !areParallel(replay.address, write.address) && !expected?.has(owed.id),
    );
    if (debt) return { reason: "possibly-reversed", earlier: debt.replay.row, later: debt.owed };
    // A business key is the host's own word on which writes are the same.
    const alike = write.identity === "business-key" ? this.declinedAs(write) : this.alike(write);
    const isLeft = ({ id }: Row): boolean =>
      this.orphans.has(id) && !expected?.has(id) && !this.journal.replayStands(id);
    const all = alike.filter(isLeft);
    if (all.length > 0) return { reason: "possible-repeat", earlier: all[all.length - 1], all };
    for (const earlier of new Set(alike)) {
      if (this.known.get(earlier.id)?.value.state !== "declined") continue;
      for (const instead of this.orphans.values())
        if (this.mayReverse(instead, earlier) && wentOnTo(earlier, instead) && isLeft(instead))
          return { reason: "possible-repeat", earlier, all: [earlier], instead };
    }
    if (this.fallbacks.isEmpty) return undefined;
    const found = this.fallbacks
      .inPlaceOf(write.name, this.subjects.of(write.args).ids)
      .filter(({ row }) => isLeft(row));
    if (found.length === 0) return undefined;
    const [{ row: earlier, setback }] = found;
    return { reason: "possible-repeat", earlier, fallbacks: found.map(({ row }) => asFallback(row)), setback };
  }

  setbacksBefore(address: string): Setback[] | undefined {
    this.catchUp();
    return this.setbacks.before(address);
  }

  obstacleToReplaying(row: Row, address: string): Obstacle | undefined {
    const { standing } = this;
    for (let at = standing.length - 1; at >= 0 && standing[at].order > row.order; at--) {
      const later = standing[at];
      // One that was undone and made again came first the first time too, and did not reverse this.
      if (later.firstOrder !== undefined && later.firstOrder < row.order) continue;
      const answer = this.answers.get(later.id);
      if (this.mayReverse(later, row) && !(answer && areParallel(answer.address, address)))
        return { reason: "possibly-reversed", earlier: row, later };
    }
    return undefined;
  }

  obstacleToEnding(): Obstacle | undefined {
    const [debt] = this.orphans.size > 0 ? this.openDebts() : [];
    return debt && { reason: "possibly-reversed", earlier: debt.replay.row, later: debt.owed };
  }

  /** By id, the writes of failed turns that this pass has not been given. */
  get orphans(): Map<string, Row> {
    this.catchUp();
    this.orphanRows ??= new Map(this.known.orphans(this.mission, this.journal).map((row) => [row.id, row]));
    return this.orphanRows;
  }

  /** The writes that were made and are not orphans, oldest first. */
  private get standing(): Row[] {
    const { orphans } = this;
    this.standingRows ??= this.known.all
      .filter(({ id, state }) => state === "done" && !orphans.has(id))
      .sort((one, other) => (one.order < other.order ? -1 : 1));
    return this.standingRows;
  }

  /** What people have approved a write in spite of. */
  private get overruled(): Set<string> {
    return new Set(this.known.all.flatMap(({ state, despite }) => (state === "done" && despite) || []));
  }

  private get fallbacks(): Fallbacks {
    if (this.fallbackRows) return this.fallbackRows;
    const { overruled } = this;
    const rows = [...this.orphans.values()].filter((row) => row.setbacks && !overruled.has(asFallback(row)));
    this.fallbackRows = new Fallbacks(rows, (row) => this.idsOf(row).ids);
    return this.fallbackRows;
  }

  private declinedAs({ id }: Write): Row[] {
    const row = this.known.get(id)?.value;
    return row?.state === "declined" ? [row] : [];
  }

  /** The orphans and the declined writes that it is not plainly different from. */
  private alike({ name, args }: Write): Row[] {
    const ofTool = this.byTool.get(name);
    if (!ofTool) return [];
    const { given, possible } = this.subjects.of(args);
    return given.length === 0 ? ofTool.all : ofTool.pruned.concat(possible.flatMap((id) => ofTool.byId.get(id) ?? []));
  }

  private get byTool(): NonNullable<Retries["rowsByTool"]> {
    if (this.rowsByTool) return this.rowsByTool;
    this.rowsByTool = new Map();
    const { overruled } = this;
    const declined = this.known.all.filter(({ state, prunedAt }) => state === "declined" && !prunedAt);
    for (const row of [...this.orphans.values(), ...declined]) {
      if (overruled.has(row.id)) continue;
      const ofTool = this.rowsByTool.get(row.tool) ?? { all: [], pruned: [], byId: new Map<string, Row[]>() };
      this.rowsByTool.set(row.tool, ofTool);
      ofTool.all.push(row);
      // What it was about has been erased, so it may have been about anything.
      if (row.prunedAt) ofTool.pruned.push(row);
      const { given, ids, possible } = this.subjects.of(row.args);
      for (const id of given.length > 0 ? ids : possible)
        if (!ofTool.byId.get(id)?.push(row)) ofTool.byId.set(id, [row]);
    }
    return this.rowsByTool;
  }

  private catchUp(): void {
    for (const { inForce } = this.journal; this.read < inForce.length; this.read++) {
      const entry = inForce[this.read];
      if (entry.type === "verdict") {
        if (entry.failed) this.orphanRows = this.rowsByTool = this.standingRows = this.fallbackRows = undefined;
        if (topTurnOf(entry.address) === entry.address) [this.replays, this.debts] = [[], []];
      }
      if (entry.type === "call" && isUndo(entry)) this.standingRows = undefined;
      if (entry.type === "call" && !(entry.write && this.known.get(entry.write.row))) this.setbacks.note(entry);
      const row = isMade(entry) ? this.known.get(entry.write.row)?.value : undefined;
      if (!row || entry.type !== "call") continue;
      const answer = { row, address: addressOf(entry), position: this.read };
      this.answers.set(row.id, answer);
      if (entry.how === "replayed") this.replays.push(answer);
      else if (row.despite) this.rowsByTool = this.fallbackRows = undefined;
      const wasOrphan = this.orphanRows?.delete(row.id);
      if (this.standingRows && (wasOrphan || entry.how === "sent")) insertInOrder(this.standingRows, row);
    }
  }

  private openDebts(): Retries["debts"] {
    const { orphans } = this;
    for (const replay of this.replays.splice(0)) {
      for (const owed of orphans.values())
        if (owed.order > replay.row.order && this.mayReverse(owed, replay.row)) this.debts.push({ replay, owed });
    }
    this.debts = this.debts.filter(
      ({ replay, owed }) =>
        (this.answers.get(owed.id)?.position ?? -1) < replay.position && !this.journal.failedAbove(replay.address),
    );
    return this.debts;
  }

  private mayReverse(later: Row, earlier: Row): boolean {
    const [{ ids }, { reach }] = [this.idsOf(later), this.idsOf(earlier)];
    return (ids.length === 0 || reach.size === 0 || ids.some((id) => reach.has(id))) && !wereParallel(later, earlier);
  }

  private idsOf({ id, args, result = null }: Row): Ids {
    if (!this.idsOfRows.has(id)) {
      const { ids } = this.subjects.of(args);
      this.idsOfRows.set(id, {
        ids,
        reach: new Set(ids.length > 0 ? [...ids, ...this.subjects.ofResult(result)] : []),
      });
    }
    return this.idsOfRows.get(id) as Ids;
  }
}
