import type { Database } from "../../ledger/database.ts";
import { isMade } from "../../ledger/entries.ts";
import { Journal } from "../../ledger/journal.ts";
import { type MissionRecord, readJournal } from "../../ledger/missions.ts";
import { type Span, unfinishedBodies } from "../../ledger/sagas.ts";
import { lastFirst, type Row, rowsOf } from "../../ledger/writes/rows.ts";

export const isToBeUndone = ({ state, notUndone }: Row): boolean => state === "done" && notUndone === undefined;

/**
 * Of a mission's rows, those that calls within the span sent, or took over from a failed turn, last first. One that was
 * only answered from the record is still its first caller's.
 */
export const madeWithin = (held: readonly Row[], journal: Journal, span: Span): Row[] =>
  lastFirst(held.filter(({ holder }) => holder.attempt === journal.attempt.number && span(holder.address)));

export function inUnfinishedSagas(held: readonly Row[], journal: Journal, turn?: string): Row[] {
  const bodies = unfinishedBodies(journal, turn);
  return madeWithin(held, journal, (address) => bodies.some((body) => body(address)));
}

/** Whether to end this stored mission now would leave a saga half done, with a write that could have been undone. */
export async function isMidSaga(database: Database, record: MissionRecord): Promise<boolean> {
  const journal = new Journal(await readJournal(database, record.id));
  if (unfinishedBodies(journal).length === 0) return false;
  const undoable = new Set(journal.inForce.filter(isMade).flatMap(({ write }) => (write.undoable ? write.row : [])));
  const held = (await rowsOf(database, record)).map(({ value }) => value);
  return inUnfinishedSagas(held, journal).some((row) => isToBeUndone(row) && undoable.has(row.id));
}
