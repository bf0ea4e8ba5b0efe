import type { Database } from "../ledger/database.ts";
import { missionKey, missions, tenantIndex } from "../ledger/missions.ts";
import type { Outcome } from "../ledger/outcome.ts";
import type { Host } from "../missions/frame.ts";
import { Mission } from "../missions/mission.ts";
import { decide, PlanError } from "../plans/decide.ts";
import { type Plan, type PlanState, plans } from "../plans/plan.ts";
import { type Filter, matches } from "./ledger-desk.ts";

export interface Approval {
  by: string;
  note?: string | undefined;
  /** Skips repeating the plan's reads. */
  asRecorded?: boolean | undefined;
}

export interface Rejection {
  by: string;
  note?: string | undefined;
  /** Declines the writes and lets the agent go on, where a plain rejection ends the mission. */
  resume?: boolean | undefined;
}

const decidedBy = ({ id, state, decision }: Plan): PlanError =>
  new PlanError(`${id} is already ${state}, by ${decision?.by}.`);

/** Reviewing plans, which needs no tools. */
export class PlanDesk {
  protected readonly database: Database;

  constructor(database: Database) {
    this.database = database;
  }

  async list(filter: Filter<PlanState> = {}): Promise<Plan[]> {
    const { mission, tenant, state } = filter;
    const key = mission === undefined ? undefined : missionKey(mission, tenant);
    const isKnown = key !== undefined && (await this.database.get(missions, key)) !== undefined;
    const index = isKnown
      ? `mission/${key}`
      : state
        ? `state/${state}`
        : tenant === undefined
          ? "all"
          : tenantIndex(tenant);
    return (await this.database.list(plans, index, filter, matches(filter))).map(({ value }) => value);
  }

  async get(id: string): Promise<Plan | undefined> {
    return (await this.database.get(plans, id))?.value;
  }

  /** Leaves the applying to a worker. Throws if the plan has been rejected. */
  async approve(id: string, { by, note, asRecorded }: Approval): Promise<Plan> {
    const plan = await decide(this.database, id, "approved", { by, note, asRecorded });
    if (plan.state === "rejected") throw decidedBy(plan);
    return plan;
  }

  /** Throws if the plan has been approved. */
  async reject(id: string, { by, note, resume }: Rejection): Promise<Plan | Outcome> {
    const plan = await decide(this.database, id, "rejected", { by, note, resume });
    if (plan.state !== "rejected") throw decidedBy(plan);
    return plan;
  }
}

/** A runtime has the tools, so it can also carry a decision out. */
export class RuntimePlanDesk extends PlanDesk {
  private readonly host: Host;

  constructor(host: Host) {
    super(host.database);
    this.host = host;
  }

  /** Approves the plan if nobody has decided it, and gives what came of it. */
  async apply(id: string, { by, note, asRecorded }: Approval): Promise<Outcome> {
    return this.carryOut(await decide(this.database, id, "approved", { by, note, asRecorded }));
  }

  override async reject(id: string, rejection: Rejection): Promise<Outcome> {
    return this.carryOut((await super.reject(id, rejection)) as Plan);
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
    return new Mission(this.host, { mission: plan.mission, tenant: plan.tenant }).run();
  }
}
