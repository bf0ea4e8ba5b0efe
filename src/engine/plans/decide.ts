import type { Database } from "../../ledger/database.ts";
import { announce } from "../../ledger/events.ts";
import { cancellations, concluded, missions } from "../../ledger/missions.ts";
import { type Plan, plans, REFRESH_FAILED } from "../../ledger/plans.ts";
import { cancelledOutcome } from "./cancel.ts";

export class PlanError extends Error {
  override readonly name = "PlanError";
}

export type DecidedStatus = "approved" | "rejected";

/**
 * Decides a pending plan, atomically with its mission: that is queued to go on, or cancelled by a plain rejection.
 * Gives the plan as it stands, which is another's decision if they got there first.
 */
export async function decide(
  database: Database,
  id: string,
  state: DecidedStatus,
  decision: Omit<NonNullable<Plan["decision"]>, "at">,
): Promise<Plan> {
  if (typeof decision.by !== "string" || decision.by === "")
    throw new PlanError("A decision needs `by`: the name of whoever made it.");
  const decided = await database.update(plans, id, async (current, transaction) => {
    const waivesRefresh = current?.value.state === "approved" && state === "approved" && decision.asRecorded;
    if (!current || (current.value.state !== "pending" && !waivesRefresh)) return undefined;
    const plan = current.value;
    const mission = await database.get(missions, plan.missionKey);
    if (!mission) throw new PlanError(`The mission of ${id} is missing from the store.`);
    const record = mission.value;
    // Whoever waives the check that keeps failing answers for the plan from then on.
    if (waivesRefresh && record.reason !== REFRESH_FAILED) return undefined;
    announce(transaction, plan, { type: "plan", state, plan: id });
    if (state === "approved" || decision.resume) {
      announce(transaction.put(missions, mission, { ...record, state: "queued", updatedAt: Date.now() }), record, {
        type: "mission",
        state: "queued",
      });
    } else {
      transaction.put(missions, mission, concluded(record, await cancelledOutcome(database, record), transaction));
      transaction.overwrite(cancellations, { id: record.id, by: decision.by, at: Date.now() });
    }
    return { ...plan, state, decision: { ...decision, at: Date.now() } };
  });
  if (!decided) throw new PlanError(`There is no plan ${id}.`);
  return decided.value;
}
