import type { Data, DataMap } from "../data/data.ts";
import type { Collection } from "./database.ts";
import { Format } from "./format.ts";
import { tenantIndex } from "./missions.ts";
import type { Outcome, PlanSummary } from "./outcome.ts";

export const PLAN_STATUSES = ["pending", "approved", "applied", "rejected", "stale", "unsent"] as const;

/**
 * `approved` has yet to be carried out to its end. `stale` was approved, but the world had changed, so nothing was sent
 * and `next` took its place. `unsent` was carried out, and none of its writes was sent.
 */
export type PlanStatus = (typeof PLAN_STATUSES)[number];

/** What one person decided. The numbers are indexes of the plan's writes. */
export interface Signoff {
  by: string;
  at: number;
  note?: string | undefined;
  omit?: number[] | undefined;
  keep?: number[] | undefined;
  edit?: Record<number, DataMap> | undefined;
}

export interface LateDecision extends Signoff {
  state: "approved" | "rejected";
}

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
  /** The one that settled it. A plan that expired was rejected by `expiry`. */
  decision?: (Signoff & { asRecorded?: boolean | undefined; resume?: boolean | undefined }) | undefined;
  /** Of the plan as it now stands, oldest first. */
  approvals?: Signoff[] | undefined;
  /** Approvals that no longer count, since a write was omitted or edited after them. */
  superseded?: Signoff[] | undefined;
  /** How many times its writes have been omitted from or edited. */
  revision?: number | undefined;
  /** Decisions that came after it was settled, and changed nothing. They are stored apart: see `lateDecisions`. */
  late?: LateDecision[] | undefined;
  /** Who queued it again when it had stalled. */
  retries?: { by: string; at: number }[] | undefined;
  /** The plan that the mission stopped at after this one. */
  next?: string | undefined;
  /** What came of carrying out its decision. Applying it again gives this. */
  outcome?: Outcome | undefined;
}

/** The reason of a mission whose approved plan could not be checked. The plan can be applied again. */
export const REFRESH_FAILED = "refresh-failed";

/** Apart from their plan, whose record belongs to whoever is carrying it out. */
export const lateDecisions: Collection<{ id: string; late: LateDecision[] }> = { name: "late-decision" };

/** The plans that may expire, soonest first. */
export const expiries: Collection<{ id: string; order: string; at: number }> = {
  name: "expiry",
  indexes: () => ["all"],
};

export const plans: Collection<Plan> = {
  name: "plan",
  // An earlier version would take one approval for enough, and send what was omitted.
  format: ({ approvers, expiresAt, writes }) =>
    approvers || expiresAt || writes.some((write) => write.references ?? write.omitted ?? write.edited)
      ? Format.third
      : undefined,
  indexes: ({ state, missionKey, tenant }) => [
    "all",
    `state/${state}`,
    `mission/${missionKey}`,
    ...(tenant === undefined ? [] : [tenantIndex(tenant)]),
  ],
};
