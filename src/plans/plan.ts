import { digest } from "../data/canonical.ts";
import type { Data } from "../data/data.ts";
import { type Collection, nextOrder } from "../ledger/database.ts";
import { addressOf, argsOf, type CallEntry, isHeld, isRead, type Journal } from "../ledger/journal.ts";
import { type MissionRecord, tenantIndex } from "../ledger/missions.ts";
import type { PlanChanges, PlannedWrite, PlanSummary } from "../ledger/outcome.ts";
import type { ProgramError } from "../lisp/protocol.ts";
import type { Paused } from "../missions/frame.ts";

/** `stale` was approved, but the world had changed, so `next` took its place and nothing was sent. */
export type PlanState = "pending" | "approved" | "applied" | "rejected" | "stale";

export interface Plan extends PlanSummary {
  order: string;
  mission: string;
  missionKey: string;
  tenant?: string | undefined;
  subject: string;
  input: Data;
  programs: string[];
  /** Reads made after a held write. They did not see it, and are not repeated once it is made. */
  readsAfterWrite: { tool: string; args: Data; line: number }[];
  /** How the program failed after holding these writes. Applying it makes the writes and then fails likewise. */
  error?: ProgramError | undefined;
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
}

export const plans: Collection<Plan> = {
  name: "plan",
  indexes: ({ state, missionKey, tenant }) => [
    "all",
    `state/${state}`,
    `mission/${missionKey}`,
    ...(tenant === undefined ? [] : [tenantIndex(tenant)]),
  ],
};

/** The held writes in the order of the program, whatever order its parallel branches reached them in. */
export function heldCalls(journal: Journal): CallEntry[] {
  const placed = journal.inForce
    .filter(isHeld)
    .map((call) => ({ call, place: addressOf(call).split(/[./]/).map(Number) }));
  const byPlace = (a: number[], b: number[]): number => {
    const index = a.findIndex((step, depth) => step !== b[depth]);
    return index < 0 ? 0 : a[index] - b[index];
  };
  return placed.sort((a, b) => byPlace(a.place, b.place)).map(({ call }) => call);
}

export function plannedWrites(journal: Journal): { writes: PlannedWrite[]; programs: string[] } {
  const programs = new Map<string, number>();
  const writes = heldCalls(journal).map(({ write, turn, line, column }) => {
    const source = journal.at(turn)?.turn?.program ?? "";
    if (!programs.has(source)) programs.set(source, programs.size);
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
    readsAfterWrite: journal.inForce.flatMap((entry) =>
      isRead(entry) && entry.afterHeld ? [{ tool: entry.name, args: entry.args, line: entry.line }] : [],
    ),
    error: paused.error,
    secrets,
    state: "pending",
    createdAt: Date.now(),
  };
}

export const summaryOf = ({ id, writes, complete, changes }: Plan): PlanSummary => ({
  id,
  writes,
  complete,
  ...(changes && { changes }),
});
