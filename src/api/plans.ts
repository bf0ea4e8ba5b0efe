import { differences } from "../engine/fingerprint.ts";
import type { Host } from "../engine/host.ts";
import { type DecidedStatus, decide, PlanError } from "../engine/plans/decide.ts";
import { runMission } from "../engine/run-mission.ts";
import type { Database } from "../ledger/database.ts";
import { missions, missionsNamed, tenantIndex } from "../ledger/missions.ts";
import type { Outcome } from "../ledger/outcome.ts";
import { PLAN_STATUSES, type Plan, type PlanStatus, plans } from "../ledger/plans.ts";
import { refuseUnknownOptions } from "../tools/descriptor.ts";
import { checkFilter, type Filter, matches } from "./ledger.ts";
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
}

export interface Rejection extends Decider {
  /** Declines the writes and lets the agent go on, where a plain rejection ends the mission. */
  resume?: boolean | undefined;
  /** Also undoes the writes that the mission has made. */
  undo?: boolean | undefined;
}

const decidedBy = ({ id, state, decision }: Plan): PlanError =>
  new PlanError(`${id} is already ${state}, by ${decision?.by}.`);

/** Reviewing plans, which needs no tools. */
export class PlanApi {
  protected readonly database: Database;

  constructor(database: Database) {
    this.database = database;
  }

  async list(filter: Filter<PlanStatus> = {}): Promise<Plan[]> {
    checkFilter(filter, PLAN_STATUSES);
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
    return (await this.database.list(plans, index, filter, matches(filter))).map(({ value }) => value);
  }

  /** With a `tenant`, another tenant's plan is not found. */
  async get(id: string, { tenant }: { tenant?: string | undefined } = {}): Promise<Plan | undefined> {
    const plan = (await this.database.get(plans, id))?.value;
    return tenant === undefined || tenant === plan?.tenant ? plan : undefined;
  }

  /** Leaves the applying to a worker. Throws if the plan has been rejected. */
  async approve(id: string, approval: Approval): Promise<Plan> {
    const plan = await this.decide(id, "approved", approval);
    if (plan.state === "rejected") throw decidedBy(plan);
    return plan;
  }

  /** Throws if the plan has been approved. */
  async reject(id: string, rejection: Rejection): Promise<Plan | Outcome> {
    const { undo, ...decision } = rejection ?? { by: "" };
    if (undo && decision.resume) throw new PlanError("A rejection can have resume or undo, not both.");
    const plan = await this.decide(id, "rejected", decision);
    if (plan.state !== "rejected") throw decidedBy(plan);
    if (undo) await undoAndEnd(this.database, undefined, plan.mission, { tenant: plan.tenant, by: decision.by });
    return plan;
  }

  protected async decide(id: string, status: DecidedStatus, given: Approval | Rejection = { by: "" }): Promise<Plan> {
    refuseUnknownOptions("A decision", given, [
      "by",
      "note",
      "tenant",
      status === "approved" ? "asRecorded" : "resume",
    ]);
    const { tenant, ...decision } = given;
    if (tenant !== undefined && !(await this.get(id, { tenant }))) throw new PlanError(`There is no plan ${id}.`);
    return decide(this.database, id, status, decision);
  }
}

/** A runtime has the tools, so it can also carry a decision out. */
export class RuntimePlanApi extends PlanApi {
  private readonly host: Host;

  constructor(host: Host) {
    super(host.database);
    this.host = host;
  }

  /** Approves the plan if nobody has decided it, and gives what came of it. */
  async apply(id: string, approval: Approval): Promise<Outcome> {
    await this.refuseIfUnfit(id, approval);
    return this.carryOut(await this.decide(id, "approved", approval));
  }

  override async reject(id: string, rejection: Rejection): Promise<Outcome> {
    if (rejection?.resume) await this.refuseIfUnfit(id, rejection);
    const plan = (await super.reject(id, rejection)) as Plan;
    return rejection.undo ? runMission(this.host, { mission: plan.mission, tenant: plan.tenant }) : this.carryOut(plan);
  }

  /** Without its tools the program would fail, and the decision would be spent on nothing. */
  private async refuseIfUnfit(id: string, decider: Decider): Promise<void> {
    const plan = await this.get(id, decider);
    const record = plan && !plan.outcome ? (await this.database.get(missions, plan.missionKey))?.value : undefined;
    const found = record?.state === "cancelled" ? [] : differences(this.host, record?.fingerprint ?? {});
    const lacking = found.filter((difference) => difference.endsWith("is missing"));
    if (lacking.length > 0) throw new PlanError(`${id} cannot be carried out by this runtime: ${lacking.join(", ")}.`);
  }

  private async carryOut(plan: Plan): Promise<Outcome> {
    const record = (await this.database.get(missions, plan.missionKey))?.value;
    // Read after the mission, since whoever takes that past this plan stores the plan's outcome as they do.
    const outcome = plan.outcome ?? (await this.get(plan.id))?.outcome;
    if (outcome) return outcome;
    if (record?.plan !== plan.id && !record?.prunedAt)
      throw new PlanError(
        `The mission ${plan.mission} has been restarted since ${plan.id}. Run the mission for its outcome.`,
      );
    return runMission(this.host, { mission: plan.mission, tenant: plan.tenant });
  }
}
