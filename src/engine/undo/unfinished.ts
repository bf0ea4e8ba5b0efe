import type { DataMap } from "../../data/data.ts";
import type { Database } from "../../ledger/database.ts";
import { addressOf, type CallEntry, isHeld, isMade, isWithin } from "../../ledger/entries.ts";
import { Journal } from "../../ledger/journal.ts";
import { type MissionRecord, readJournal } from "../../ledger/missions.ts";
import { lastFirst, type Row, rowsOf } from "../../ledger/writes/rows.ts";
import { bodyOf, type Span } from "./spans.ts";

export const isToBeUndone = ({ state, notUndone }: Row): boolean => state === "done" && notUndone === undefined;

/**
 * Of a mission's rows, those that calls within the span sent, or took over from a failed turn, last first. One that was
 * only answered from the record is still its first caller's.
 */
export const madeWithin = (held: readonly Row[], journal: Journal, span: Span): Row[] =>
  lastFirst(held.filter(({ holder }) => holder.attempt === journal.attempt.number && span(holder.address)));

/**
 * The bodies of the sagas that have not ended well, in one turn and the agents that it called, or else in all. A body
 * that ran to its end with a write held has not ended, since that write is yet to be made.
 */
function unfinishedBodies({ inForce }: Journal, turn?: string): Span[] {
  const held = inForce.filter(isHeld).map(addressOf);
  const open = new Map<string, CallEntry>();
  for (const entry of inForce) {
    if (entry.type !== "call" || entry.kind !== "saga" || !isWithin(entry.turn, turn ?? entry.turn)) continue;
    const began = entry.id.replace(/\d+$/, (own) => String((entry.args as DataMap).began ?? own));
    const address = addressOf({ turn: entry.turn, id: began });
    if (entry.name === "commit" && !held.some(bodyOf(entry))) open.delete(address);
    else open.set(address, entry);
  }
  return [...open.values()].map(bodyOf);
}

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
