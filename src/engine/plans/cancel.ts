import { type Database, type Loaded, Transaction } from "../../ledger/database.ts";
import { announce } from "../../ledger/events.ts";
import { cancellations, concluded, type MissionRecord, missions } from "../../ledger/missions.ts";
import { noUsage, type Outcome } from "../../ledger/outcome.ts";
import { isOwned } from "../../ledger/owner.ts";
import { type Plan, plans } from "../../ledger/plans.ts";
import { effectOf, rowsOf } from "../../ledger/writes/rows.ts";
import { lapseIfAbandoned } from "../../ledger/writes/transitions.ts";

/** Some of its writes may have been sent, and the audit trail must still say who approved them. */
export function asCancelled(plan: Plan, decision: Plan["decision"]): Plan {
  const approvals = plan.approvals ?? (plan.decision && [plan.decision]);
  return { ...plan, approvals, state: "rejected", decision };
}

export async function rejectPlan(database: Database, id: string, by: string, transaction: Transaction): Promise<void> {
  const loaded = await database.get(plans, id);
  if (loaded?.value.state !== "pending" && loaded?.value.state !== "approved") return;
  const plan = loaded.value;
  const note = `Its mission was cancelled${plan.decision ? ` after ${plan.decision.by} had approved it` : ""}.`;
  transaction.put(plans, loaded, asCancelled(plan, { by, at: Date.now(), note }));
  announce(transaction, plan, { type: "plan", state: "rejected", plan: id });
}

/** A person's cancellation ends the plan. A caller's aborted signal does not, since the mission can be resumed. */
export async function rejectPlanIfCancelled(
  database: Database,
  { id, plan }: MissionRecord,
  transaction: Transaction,
): Promise<void> {
  if (plan === undefined) return;
  const cancellation = await database.get(cancellations, id);
  if (cancellation) await rejectPlan(database, plan, cancellation.value.by, transaction);
}

export async function cancelledOutcome(database: Database, record: MissionRecord): Promise<Outcome> {
  const made = await Promise.all((await rowsOf(database, record)).map((row) => lapseIfAbandoned(database, row)));
  const effects = made.map(({ value }) => effectOf(value));
  return { status: "cancelled", mission: record.mission, usage: record.usage ?? noUsage(), effects };
}

/** Cancels a stored mission in any state, and gives it as it then stands, or undefined if there is none. */
export async function cancelMission(
  database: Database,
  id: string,
  by: string,
): Promise<Loaded<MissionRecord> | undefined> {
  for (;;) {
    const [current, earlier] = await Promise.all([database.get(missions, id), database.get(cancellations, id)]);
    if (!current) return undefined;
    const record = current.value;
    if (record.state === "returned" || record.prunedAt || record.undo || (record.state === "cancelled" && earlier))
      return current;
    const transaction = new Transaction();
    if (!earlier) transaction.put(cancellations, undefined, { id, by, at: Date.now() });
    if (isOwned(current)) {
      // Its owner has writes to settle, so its owner concludes it.
      if (!earlier) announce(transaction, record, { type: "cancel-requested" });
      if ((await database.commit(transaction.expect(missions, id, current))) === undefined) continue;
      database.owned.get(id)?.();
      return current;
    }
    if (record.plan !== undefined) await rejectPlan(database, record.plan, by, transaction);
    const ended = concluded(record, await cancelledOutcome(database, record), transaction);
    const saved = await database.save(missions, current, ended, transaction);
    if (saved) return saved;
  }
}
