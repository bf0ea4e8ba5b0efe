import type { Database, Loaded, Transaction } from "../../ledger/database.ts";
import { announce } from "../../ledger/events.ts";
import { cancellations, concluded, type MissionRecord, missions } from "../../ledger/missions.ts";
import type { Plan } from "../../ledger/plans.ts";
import { queuedToUndo } from "../undo/mission.ts";
import { isMidSaga } from "../undo/unfinished.ts";
import { cancelledOutcome } from "./cancel.ts";
import { PlanError } from "./plan-error.ts";

export type DecidedStatus = "approved" | "rejected";

export async function missionOf(database: Database, { id, missionKey }: Plan): Promise<Loaded<MissionRecord>> {
  const mission = await database.get(missions, missionKey);
  if (!mission) throw new PlanError(`The mission of ${id} is missing from the store.`);
  return mission;
}

/**
 * The plan once it is decided. Its mission is queued to go on, or cancelled by a plain rejection, in `transaction`. A
 * mission that is cancelled in the middle of a saga is queued to undo that first.
 */
export async function settled(
  database: Database,
  plan: Plan,
  state: DecidedStatus,
  decision: NonNullable<Plan["decision"]>,
  transaction: Transaction,
): Promise<Plan> {
  const mission = await missionOf(database, plan);
  const record = mission.value;
  announce(transaction, plan, { type: "plan", state, plan: plan.id });
  if (state === "approved" || decision.resume) {
    transaction.put(missions, mission, { ...record, state: "queued", updatedAt: Date.now() });
    announce(transaction, record, { type: "mission", state: "queued" });
  } else {
    const ended = (await isMidSaga(database, record))
      ? queuedToUndo(record, { by: decision.by, at: decision.at, sagasOnly: true }, transaction)
      : concluded(record, await cancelledOutcome(database, record), transaction);
    transaction.put(missions, mission, ended);
    transaction.overwrite(cancellations, { id: record.id, by: decision.by, at: Date.now() });
  }
  return { ...plan, state, decision };
}
