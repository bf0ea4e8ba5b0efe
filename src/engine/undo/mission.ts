import { type Collection, type Database, type Loaded, nextOrder, Transaction } from "../../ledger/database.ts";
import { announce } from "../../ledger/events.ts";
import type { Journal } from "../../ledger/journal.ts";
import { cancellations, type MissionRecord, missions } from "../../ledger/missions.ts";
import type { Ending } from "../../ledger/outcome.ts";
import { isOwned } from "../../ledger/owner.ts";
import { lastFirst } from "../../ledger/writes/rows.ts";
import type { Run } from "../frame.ts";
import { rejectPlan } from "../plans/cancel.ts";
import { inUnfinishedSagas } from "./unfinished.ts";

/** An operator's wish to undo a mission, kept until its owner has let go of it. */
export const undoRequests: Collection<{ id: string; order: string; by: string }> = {
  name: "undo-request",
  indexes: () => ["all"],
};

/** Cancels the mission for good, whatever its state, and asks for its writes to be undone. */
export async function requestUndo(database: Database, record: MissionRecord, by: string): Promise<void> {
  const { id } = record;
  await database.update(undoRequests, id, async (current, transaction) => {
    if (current) return undefined;
    if (!(await database.get(cancellations, id))) {
      transaction.put(cancellations, undefined, { id, by, at: Date.now() });
      announce(transaction, record, { type: "cancel-requested" });
    }
    announce(transaction, record, { type: "undo-requested" });
    return { id, order: nextOrder(), by };
  });
  database.owned.get(id)?.();
}

type Undo = NonNullable<MissionRecord["undo"]>;

export function queuedToUndo(record: MissionRecord, undo: Undo, transaction: Transaction): MissionRecord {
  announce(transaction, record, { type: "mission", state: "queued" });
  return {
    ...record,
    state: "queued",
    reason: undefined,
    owner: undefined,
    undo,
    // Workers then see it through, whatever becomes of the process that began it.
    queue: { priority: record.queue?.priority ?? 0 },
    updatedAt: Date.now(),
  };
}

/** Turns the request into a mission that is queued to be undone. Gives nothing while the mission has an owner. */
export async function queueUndo(database: Database, id: string): Promise<Loaded<MissionRecord> | undefined> {
  for (;;) {
    const request = await database.get(undoRequests, id);
    const current = await database.get(missions, id);
    if (!request) return current;
    if (current && isOwned(current)) return undefined;
    const transaction = new Transaction().remove(undoRequests, id, request);
    if (current && !current.value.prunedAt) {
      const record = current.value;
      const { by } = request.value;
      if (record.plan !== undefined) await rejectPlan(database, record.plan, by, transaction);
      transaction.put(missions, current, queuedToUndo(record, { by, at: Date.now() }, transaction));
    }
    await database.commit(transaction);
  }
}

/** What a mission does in place of its job once it is to be undone. An undo that was declined before is tried again. */
export async function undoMission(run: Run, journal: Journal, { by, sagasOnly }: Undo): Promise<Ending> {
  const writes = await run.ledger();
  const held = writes.known.heldBy(run.missionKey);
  for (const { id } of sagasOnly ? inUnfinishedSagas(held, journal) : lastFirst(held))
    await writes.undo(id, run.host.grants, by);
  return { status: "cancelled" };
}
