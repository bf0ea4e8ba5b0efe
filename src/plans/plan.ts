import { digest } from "../data/canonical.ts";
import type { Data } from "../data/data.ts";
import { type Collection, nextOrder } from "../ledger/database.ts";
import { argsOf, type CallEntry, type Journal, lineage } from "../ledger/journal.ts";
import { type MissionRecord, tenantIndex } from "../ledger/missions.ts";
import { heldCalls, readsAfterWrites } from "../ledger/order.ts";
import type { Outcome, PlanChanges, PlannedWrite, PlanSummary } from "../ledger/outcome.ts";
import type { Paused } from "../missions/frame.ts";

export const PLAN_STATES = ["pending", "approved", "applied", "rejected", "stale"] as const;

/**
 * `approved` has yet to be carried out to its end. `stale` was approved, but the world had changed, so nothing was sent
 * and `next` took its place.
 */
export type PlanState = (typeof PLAN_STATES)[number];

export interface Plan extends PlanSummary {
  order: string;
  mission: string;
  missionKey: string;
  tenant?: string | undefined;
  subject: string;
  input: Data;
  secrets: string[];
  state: PlanState;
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

/** The programs that led to these calls: of their own loops, of the loops above, and of the top one in any case. */
function programsBehind(calls: CallEntry[], journal: Journal): string[] {
  const loopOf = (turn: string): string => turn.slice(0, turn.lastIndexOf("/") + 1);
  const turns = new Set(calls.map(({ turn }) => turn));
  const loops = new Set(["", ...[...turns].flatMap(lineage).map(loopOf)]);
  const programs = journal.inForce.flatMap((entry) =>
    entry.type === "turn" && loops.has(loopOf(entry.address)) && !journal.at(entry.address)?.verdict?.failed
      ? (entry.program ?? [])
      : [],
  );
  return [...new Set([...programs, ...[...turns].map((turn) => journal.at(turn)?.turn?.program ?? "")])];
}

export function plannedWrites(journal: Journal): { writes: PlannedWrite[]; programs: string[] } {
  const held = heldCalls(journal.inForce);
  const programs = new Map(programsBehind(held, journal).map((source, index) => [source, index]));
  const writes = held.map(({ write, turn, line, column }) => {
    const source = journal.at(turn)?.turn?.program ?? "";
    const { tool, args, key } = write as NonNullable<CallEntry["write"]>;
    return { tool, args, ...(key !== undefined && { key }), program: programs.get(source) as number, line, column };
  });
  return { writes, programs: [...programs.keys()] };
}

export function makePlan(
  record: MissionRecord,
  journal: Journal,
  paused: Paused & { changes?: PlanChanges | undefined },
): Plan {
  const { mission, tenant, subject, secrets } = record;
  const order = nextOrder();
  return {
    id: `plan-${digest(`${record.id} ${record.epoch} ${order}`).slice(0, 16)}`,
    ...plannedWrites(journal),
    complete: paused.complete,
    changes: paused.changes,
    order,
    mission,
    missionKey: record.id,
    tenant,
    subject,
    input: argsOf(journal.job),
    readsAfterWrite: readsAfterWrites(journal.inForce).pinned.map(({ name, args, line }) => ({
      tool: name,
      args,
      line,
    })),
    error: paused.error,
    secrets,
    state: "pending",
    createdAt: Date.now(),
  };
}

export const summaryOf = ({ id, writes, programs, readsAfterWrite, complete, changes, error }: Plan): PlanSummary => ({
  id,
  writes,
  programs,
  readsAfterWrite,
  complete,
  ...(changes && { changes }),
  ...(error && { error }),
});
