import type { Data } from "../data/data.ts";
import type { Collection } from "./database.ts";
import { tenantIndex } from "./missions.ts";
import type { Outcome, PlanSummary } from "./outcome.ts";

export const PLAN_STATUSES = ["pending", "approved", "applied", "rejected", "stale"] as const;

/**
 * `approved` has yet to be carried out to its end. `stale` was approved, but the world had changed, so nothing was sent
 * and `next` took its place.
 */
export type PlanStatus = (typeof PLAN_STATUSES)[number];

export interface Plan extends PlanSummary {
  order: string;
  mission: string;
  missionKey: string;
  tenant?: string | undefined;
  subject: string;
  input: Data;
  secrets: string[];
  state: PlanStatus;
  createdAt: number;
  decision?:
    | {
        by: string;
        at: number;
        note?: string | undefined;
        asRecorded?: boolean | undefined;
        resume?: boolean | undefined;
      }
    | undefined;
  /** The plan that the mission stopped at after this one. */
  next?: string | undefined;
  /** What came of carrying out its decision. Applying it again gives this. */
  outcome?: Outcome | undefined;
}

/** The reason of a mission whose approved plan could not be checked. The plan can be applied again. */
export const REFRESH_FAILED = "refresh-failed";

export const plans: Collection<Plan> = {
  name: "plan",
  indexes: ({ state, missionKey, tenant }) => [
    "all",
    `state/${state}`,
    `mission/${missionKey}`,
    ...(tenant === undefined ? [] : [tenantIndex(tenant)]),
  ],
};
