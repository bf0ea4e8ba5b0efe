import { requeue } from "../cluster/scheduler.ts";
import type { Data } from "../data/data.ts";
import { differences } from "../engine/fingerprint.ts";
import type { Host } from "../engine/host.ts";
import {
  type DecidedStatus,
  decide,
  honours,
  type Inspector,
  PlanError,
  type Verdict,
} from "../engine/plans/decide.ts";
import { EXPIRY, expireDue, upToDate } from "../engine/plans/expiry.ts";
import { inspect } from "../engine/plans/inspect.ts";
import { runMission } from "../engine/run-mission.ts";
import { type Database, Transaction } from "../ledger/database.ts";
import { missions, missionsNamed, tenantIndex } from "../ledger/missions.ts";
import type { Outcome } from "../ledger/outcome.ts";
import { lateDecisions, PLAN_STATUSES, type Plan, type PlanStatus, plans } from "../ledger/plans.ts";
import type { Id } from "../ledger/typed-id.ts";
import { refuseUnknownOptions } from "../tools/descriptor.ts";
import { checkFilter, type Filter, matches } from "./ledger.ts";
import { type Stall, type StalledPlan, stalledPlans, stallOf } from "./stalled-plans.ts";
import { undoAndEnd } from "./undo.ts";

interface Decider {
  by: string;
  note?: string | undefined;
  /** When it is given, another tenant's plan is not found. */
  tenant?: string | undefined;
}

export interface Approval extends Decider {
  /** Skips repeating the plan's reads. */
  asRecorded?: boolean | undefined;
  /** Leaves these writes out, with those that refer to them. Indexes count the plan's writes from 0. */
  omit?: number[] | undefined;
  /** Writes that share an id with an omitted one, and are to be sent all the same. */
  keep?: number[] | undefined;
  /** By index, the arguments to change. */
  edit?: Record<number, object> | undefined;
  /** The plan's `revision` as it was reviewed. If it has been changed since, the approval is refused. */
  revision?: number | undefined;
}

export interface Rejection extends Decider {
  /** Declines the writes and lets the agent go on, where a plain rejection ends the mission. */
  resume?: boolean | undefined;
  /** Also undoes the writes that the mission has made. */
  undo?: boolean | undefined;
}

/** With `isLate`, someone else had decided it, and this decision changed nothing. */
export type DecidedPlan = Plan & { isLate?: true };

const decidedBy = ({ id, state, decision }: Plan): PlanError =>
  new PlanError(decision?.by === EXPIRY ? `${id} has expired.` : `${id} is already ${state}, by ${decision?.by}.`);

const OPTIONS = { approved: ["asRecorded", "omit", "keep", "edit", "revision"], rejected: ["resume"] };

/** Reviewing plans, which needs no tools. */
export class PlanApi {
  protected readonly database: Database;
  protected inspector: Inspector | undefined;

  constructor(database: Database) {
    this.database = database;
  }

  async list(filter: Filter<PlanStatus> = {}): Promise<Plan[]> {
    checkFilter(filter, PLAN_STATUSES);
    await expireDue(this.database);
    const { mission, tenant, state } = filter;
    // Without a tenant, one name can stand for a mission of each.
    const named =
      mission === undefined ? [] : await missionsNamed(this.database, mission, { limit: 2 }, matches({ tenant }));
    const index =
      named.length === 1
        ? `mission/${named[0].value.id}`
        : state
          ? `state/${state}`
          : tenant === undefined
            ? "all"
            : tenantIndex(tenant);
    return this.withLate((await this.database.list(plans, index, filter, matches(filter))).map(({ value }) => value));
  }

  /** With a `tenant`, another tenant's plan is not found. */
  async get(id: string, { tenant }: { tenant?: string | undefined } = {}): Promise<Plan | undefined> {
    const loaded = await this.database.get(plans, id);
    if (!loaded || (tenant !== undefined && tenant !== loaded.value.tenant)) return undefined;
    return (await this.withLate([await upToDate(this.database, loaded)]))[0];
  }

  /** The approved plans that will not be carried out unless someone acts, oldest first. */
  stalled({ tenant }: { tenant?: string | undefined } = {}): Promise<StalledPlan[]> {
    return stalledPlans(this.database, tenant);
  }

  /** Why this plan is among them, if it is. */
  async stallOf({ id, state, missionKey }: Plan): Promise<Stall | undefined> {
    const record = state === "approved" ? (await this.database.get(missions, missionKey))?.value : undefined;
    return record?.plan === id ? stallOf(this.database, record) : undefined;
  }

  /** Queues a stalled plan's mission for a worker, under the approval that it has. */
  async retry(id: string, { by = "operator", tenant }: Partial<Omit<Decider, "note">> = {}): Promise<void> {
    if (typeof by !== "string" || by === "")
      throw new TypeError("by must be the name of whoever tries the plan again.");
    const plan = await this.get(id, { tenant });
    if (!plan) throw new PlanError(`There is no plan ${id}.`);
    // Read first, so that it is not queued if it moves on while it is looked at.
    const mission = await this.database.get(missions, plan.missionKey);
    const stored = await this.database.get(plans, id);
    const retries = [...(stored?.value.retries ?? []), { by, at: Date.now() }];
    const noted = stored && new Transaction().put(plans, stored, { ...stored.value, retries });
    if (!mission || !(await this.stallOf(plan)) || !(await requeue(this.database, mission, {}, noted)))
      throw new PlanError(`${id} is not stalled, so there is nothing to try again.`);
  }

  private async withLate(found: Plan[]): Promise<Plan[]> {
    const records = await this.database.getMany(
      lateDecisions,
      found.map(({ id }) => id),
    );
    return found.map((plan, index) => (records[index] ? { ...plan, late: records[index].value.late } : plan));
  }

  /** Leaves the applying to a worker, once the plan has all its approvers. Throws if it has been rejected. */
  async approve(id: string, approval: Approval): Promise<DecidedPlan> {
    const plan = await this.decide(id, "approved", approval);
    if (plan.state === "rejected") throw decidedBy(plan);
    return plan;
  }

  /** Throws if the plan has been approved. */
  async reject<Result = Data>(id: Id<Result>, rejection: Rejection): Promise<DecidedPlan | Outcome<Result>> {
    const { undo, ...decision } = rejection ?? { by: "" };
    if (undo && decision.resume) throw new PlanError("A rejection can have resume or undo, not both.");
    const plan = await this.decide(id, "rejected", decision);
    if (plan.state !== "rejected") throw decidedBy(plan);
    if (undo) await undoAndEnd(this.database, undefined, plan.mission, { tenant: plan.tenant, by: decision.by });
    return plan;
  }

  protected async decide(
    id: string,
    status: DecidedStatus,
    given: Approval | Rejection = { by: "" },
  ): Promise<DecidedPlan> {
    refuseUnknownOptions("A decision", given, ["by", "note", "tenant", ...OPTIONS[status]]);
    const { tenant, ...decision } = given as Verdict & Decider;
    if (tenant !== undefined && !(await this.get(id, { tenant }))) throw new PlanError(`There is no plan ${id}.`);
    const { plan, isLate } = await decide(this.database, id, status, decision, this.inspector);
    if (!isLate) return plan;
    // Nobody must go away believing that a write was left out, when it is to be sent.
    if (!honours(plan, decision)) throw decidedBy(plan);
    return { ...(await this.withLate([plan]))[0], isLate };
  }
}

/** A runtime has the tools, so it can also carry a decision out. */
export class RuntimePlanApi extends PlanApi {
  private readonly host: Host;

  constructor(host: Host) {
    super(host.database);
    this.host = host;
    this.inspector = async (writes, journal, { mission, tenant, context }) => {
      const asker = { ...host, caller: { mission, tenant, context } };
      const inspected = await inspect(writes, journal, host.grants, asker);
      if (inspected.refused.size > 0) throw new PlanError([...inspected.refused.values()].join(" "));
      return inspected.writes;
    };
  }

  /** Approves the plan if nobody has decided it, and gives what came of it: `planned`, if it needs more approvers. */
  async apply<Result = Data>(id: Id<Result>, approval: Approval): Promise<Outcome<Result>> {
    await this.refuseIfUnfit(id, approval);
    // Whoever rejected a plan applies it to carry that out, which is no second decision.
    const plan = await this.get(id, approval);
    if (plan?.state === "rejected" && plan.decision?.by === approval?.by) return this.carryOut(plan);
    return this.carryOut(await this.decide(id, "approved", approval));
  }

  override async reject<Result = Data>(id: Id<Result>, rejection: Rejection): Promise<Outcome<Result>> {
    if (rejection?.resume) await this.refuseIfUnfit(id, rejection);
    const plan = (await super.reject(id, rejection)) as Plan;
    return rejection.undo ? this.resume(plan) : this.carryOut(plan);
  }

  /** Without its tools the program would fail, and the decision would be spent on nothing. */
  private async refuseIfUnfit(id: string, decider: Decider): Promise<void> {
    const plan = await this.get(id, decider);
    const record = plan && !plan.outcome ? (await this.database.get(missions, plan.missionKey))?.value : undefined;
    const found = record?.state === "cancelled" ? [] : differences(this.host, record?.fingerprint ?? {});
    const lacking = found.filter((difference) => difference.endsWith("is missing"));
    if (lacking.length > 0) throw new PlanError(`${id} cannot be carried out by this runtime: ${lacking.join(", ")}.`);
  }

  private async carryOut<Result>(plan: Plan): Promise<Outcome<Result>> {
    const record = (await this.database.get(missions, plan.missionKey))?.value;
    // Read after the mission, since whoever takes that past this plan stores the plan's outcome as they do.
    const outcome = plan.outcome ?? (await this.get(plan.id))?.outcome;
    if (outcome) return outcome as Outcome<Result>;
    if (record?.plan !== plan.id && !record?.prunedAt)
      throw new PlanError(
        `The mission ${plan.mission} has been restarted since ${plan.id}. Run the mission for its outcome.`,
      );
    return this.resume(plan);
  }

  private resume<Result>({ mission, tenant }: Plan): Promise<Outcome<Result>> {
    return runMission(this.host, { mission, tenant }) as Promise<Outcome<Result>>;
  }
}
