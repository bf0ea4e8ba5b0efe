import type { Database } from "../ledger/database.ts";
import { announce } from "../ledger/events.ts";
import { cancellations, concluded, missions } from "../ledger/missions.ts";
import { noUsage, type Outcome } from "../ledger/outcome.ts";
import { rows } from "../ledger/rows.ts";
import { type Plan, plans } from "./plan.ts";

export class PlanError extends Error {
  override readonly name = "PlanError";
}

export type Verdict = "approved" | "rejected";

/**
 * Decides a pending plan, atomically with its mission: that is queued to go on, or cancelled by a plain rejection.
 * Gives the plan as it stands, which is another's decision if they got there first.
 */
export async function decide(
  database: Database,
  id: string,
  state: Verdict,
  decision: Omit<NonNullable<Plan["decision"]>, "at">,
): Promise<Plan> {
  if (typeof decision.by !== "string" || decision.by === "")
    throw new PlanError("A decision needs `by`: the name of whoever made it.");
  const decided = await database.update(plans, id, async (current, transaction) => {
    if (current?.value.state !== "pending") return undefined;
    const plan = current.value;
    const mission = await database.get(missions, plan.missionKey);
    if (!mission) throw new PlanError(`The mission of ${id} is missing from the store.`);
    const record = mission.value;
    announce(transaction, plan, { type: "plan", state, plan: id });
    if (state === "approved" || decision.resume) {
      announce(transaction.put(missions, mission, { ...record, state: "queued", updatedAt: Date.now() }), record, {
        type: "mission",
        state: "queued",
      });
    } else {
      const made = await database.list(rows, `scope/${record.scope}`, {}, ({ holder }) => holder.mission === record.id);
      const effects = made.map(({ value: { tool, args, state } }) => ({ tool, args, state }));
      const outcome: Outcome = {
        status: "cancelled",
        mission: record.mission,
        usage: record.usage ?? noUsage(),
        effects,
      };
      transaction.put(missions, mission, concluded(record, outcome, transaction));
      transaction.overwrite(cancellations, { id: record.id, by: decision.by, at: Date.now() });
    }
    return { ...plan, state, decision: { ...decision, at: Date.now() } };
  });
  if (!decided) throw new PlanError(`There is no plan ${id}.`);
  return decided.value;
}
