import { type Collection, type Database, type Loaded, nextOrder, Transaction } from "../../ledger/database.ts";
import { announce } from "../../ledger/events.ts";
import { cancellations, type MissionRecord, missions } from "../../ledger/missions.ts";
import type { Ending } from "../../ledger/outcome.ts";
import { isOwned } from "../../ledger/owner.ts";
import { lastFirst } from "../../ledger/writes/rows.ts";
import type { Run } from "../frame.ts";
import { rejectPlan } from "../plans/cancel.ts";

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
      announce(transaction, record, { type: "mission", state: "queued" }).put(missions, current, {
        ...record,
        state: "queued",
        reason: undefined,
        owner: undefined,
        undo: { by, at: Date.now() },
        // Workers then see it through, whatever becomes of the process that began it.
        queue: { priority: record.queue?.priority ?? 0 },
        updatedAt: Date.now(),
      });
    }
    await database.commit(transaction);
  }
}

/** What a mission does in place of its job once it is to be undone. An undo that was declined before is tried again. */
export async function undoMission(run: Run, by: string): Promise<Ending> {
  const writes = await run.ledger();
  for (const { id } of lastFirst(writes.known.heldBy(run.missionKey))) await writes.undo(id, run.host.grants, by);
  return { status: "cancelled" };
}
