import { sameData } from "../../data/canonical.ts";
import { toData } from "../../data/convert.ts";
import type { Database, Transaction } from "../../ledger/database.ts";
import { announce } from "../../ledger/events.ts";
import { Journal } from "../../ledger/journal.ts";
import { type MissionRecord, missions, outcomes, readJournal } from "../../ledger/missions.ts";
import type { PlannedWrite } from "../../ledger/outcome.ts";
import {
  type LateDecision,
  lateDecisions,
  type Plan,
  plans,
  REFRESH_FAILED,
  type Signoff,
} from "../../ledger/plans.ts";
import { withChanges } from "../gate/edits.ts";
import { amendedWrites, amends, checkAmendments } from "./amend.ts";
import { expired, isOverdue, watchExpiry } from "./expiry.ts";
import { demandsOf, summaryOf } from "./plan.ts";
import { PlanError } from "./plan-error.ts";
import { type DecidedStatus, missionOf, settled } from "./settle.ts";

export { type DecidedStatus, PlanError };

type Decision = NonNullable<Plan["decision"]>;

export interface Verdict extends Omit<Decision, "at"> {
  /** The plan's `revision` as its reviewer saw it. */
  revision?: number | undefined;
}

/** Puts edited writes to their tools, and throws if one is refused. Only a runtime can. */
export type Inspector = (writes: PlannedWrite[], journal: Journal, mission: MissionRecord) => Promise<PlannedWrite[]>;

const person = ({ by }: { by: string }): string => by.normalize("NFKC").trim().toLowerCase();

/** The plan with this reviewer's omissions and edits. If they change it, the approvals so far no longer count. */
async function amended(database: Database, plan: Plan, signoff: Signoff, inspect?: Inspector): Promise<Plan> {
  const journal = new Journal(await readJournal(database, plan.missionKey));
  let writes = amendedWrites(plan, signoff, journal);
  if (inspect) writes = await inspect(writes, journal, (await missionOf(database, plan)).value);
  const isSame = (write: PlannedWrite, index: number): boolean =>
    write.omitted === plan.writes[index].omitted && sameData(write.args, plan.writes[index].args);
  if (writes.every(isSame)) return plan;
  const superseded = [...(plan.superseded ?? []), ...(plan.approvals ?? [])];
  const { approvers, expiresAt } = demandsOf(writes, plan.createdAt);
  return {
    ...plan,
    writes,
    approvers,
    expiresAt: plan.expiresAt ?? expiresAt,
    approvals: [],
    superseded: superseded.length > 0 ? superseded : undefined,
    revision: (plan.revision ?? 0) + 1,
  };
}

/** Counts one approval, and settles the plan if that is enough. */
async function approved(
  database: Database,
  before: Plan,
  decision: Decision,
  transaction: Transaction,
  inspect?: Inspector,
): Promise<Plan | undefined> {
  const { asRecorded: _how, ...signoff } = decision;
  const changed = amends(signoff) ? await amended(database, before, signoff, inspect) : before;
  const { approvals = [], approvers = 1 } = changed;
  if (approvals.some((earlier) => person(earlier) === person(signoff))) return undefined;
  const plan = { ...changed, approvals: [...approvals, signoff] };
  if (plan.approvals.length >= approvers)
    return settled(database, plan, "approved", { ...decision, ...signoff }, transaction);

  announce(transaction, plan, { type: "approval", plan: plan.id });
  if (before.expiresAt === undefined) watchExpiry(transaction, plan);
  const mission = await missionOf(database, plan);
  const outcome = (await database.get(outcomes, plan.missionKey))?.value.outcome;
  if (outcome?.status === "planned")
    transaction
      .expect(missions, plan.missionKey, mission)
      .overwrite(outcomes, { id: plan.missionKey, outcome: { ...outcome, plan: summaryOf(plan) } });
  return plan;
}

const partsOf = ({ omit = [], edit = {} }: Pick<Signoff, "omit" | "edit">) => toData([omit, edit]);

/** Whether the plan omits and edits all that this decision would. */
export function honours({ writes, approvals = [] }: Plan, given: Pick<Signoff, "omit" | "edit">): boolean {
  if (approvals.some((one) => sameData(partsOf(one), partsOf(given)))) return true;
  const isEdited = ([index, changes]: [string, NonNullable<Signoff["edit"]>[number]]): boolean => {
    const args = writes[Number(index)]?.args;
    return args !== undefined && sameData(withChanges(args, changes), args);
  };
  return (
    (given.omit ?? []).every((index) => writes[index]?.omitted) && Object.entries(given.edit ?? {}).every(isEdited)
  );
}

/** Keeps a decision that changed nothing. One that is only made again is not late. Gives whether it was. */
async function noteIfLate(database: Database, plan: Plan, late: LateDecision): Promise<boolean> {
  const agrees = (plan.state === "rejected") === (late.state === "rejected") && honours(plan, late);
  const deciders = [plan.decision, ...(plan.approvals ?? [])];
  if (agrees && deciders.some((one) => one && person(one) === person(late))) return false;
  const said = ({ at: _when, ...what }: LateDecision) => toData(what);
  await database.update(lateDecisions, plan.id, async (current) => {
    const earlier = current?.value.late ?? [];
    // Nothing would ever erase what was added to a plan that has been pruned.
    if ((await database.get(missions, plan.missionKey))?.value.prunedAt) return undefined;
    return earlier.some((one) => sameData(said(one), said(late)))
      ? undefined
      : { id: plan.id, late: [...earlier, late] };
  });
  return true;
}

/**
 * Records a decision on a plan, atomically with its mission. Gives the plan as it then stands: still pending if it
 * needs more approvers, or as another left it if they got there first.
 */
export async function decide(
  database: Database,
  id: string,
  state: DecidedStatus,
  { revision, ...given }: Verdict,
  inspect?: Inspector,
): Promise<{ plan: Plan; isLate: boolean }> {
  if (typeof given.by !== "string" || given.by.trim() === "")
    throw new PlanError("A decision needs `by`: the name of whoever made it.");
  const decision = { ...given, ...(given.edit && { edit: toData(given.edit) as Signoff["edit"] }), at: Date.now() };
  let isCounted = false;
  const decided = await database.update(plans, id, async (current, transaction) => {
    isCounted = false;
    if (!current) return undefined;
    const plan = current.value;
    // A plan that has been pruned has no writes left to name.
    if (plan.writes.length > 0 || plan.state === "pending") checkAmendments(plan, decision);
    if (isOverdue(current)) return expired(database, plan, transaction);
    // Whoever waives the check that keeps failing answers for the plan from then on.
    const waives = plan.state === "approved" && state === "approved" && given.asRecorded && honours(plan, given);
    isCounted = waives ? (await missionOf(database, plan)).value.reason === REFRESH_FAILED : plan.state === "pending";
    if (!isCounted) return undefined;
    if (waives || state === "rejected") return settled(database, plan, state, decision, transaction);
    if (revision !== undefined && revision !== (plan.revision ?? 0))
      throw new PlanError(`${id} has been changed since revision ${revision}. Review it again.`);
    return approved(database, plan, decision, transaction, inspect);
  });
  if (!decided) throw new PlanError(`There is no plan ${id}.`);
  const { asRecorded: _how, resume: _then, ...signoff } = decision;
  return {
    plan: decided.value,
    isLate: !isCounted && (await noteIfLate(database, decided.value, { ...signoff, state })),
  };
}
