import { isParked, openDoubts } from "../cluster/scheduler.ts";
import type { Database } from "../ledger/database.ts";
import { type MissionRecord, missions } from "../ledger/missions.ts";
import { type Plan, plans } from "../ledger/plans.ts";

/** Why the mission of an approved plan will not go on unless someone acts. */
export type Stall = "failed" | "stranded" | "interrupted" | "ruled";

export type StalledPlan = Plan & { stall: Stall };

const INDEXES = ["state/runtime-failure", "stranded", "state/interrupted", "state/in-doubt"];

/** Workers go back to a mission that was submitted. Any other is left to its caller. */
export async function stallOf(database: Database, record: MissionRecord): Promise<Stall | undefined> {
  const { state, queue } = record;
  if (state === "runtime-failure") return "failed";
  if (state === "queued") return queue?.obstacle ? "stranded" : undefined;
  if (state === "interrupted") return !queue || isParked(record) ? "interrupted" : undefined;
  return state === "in-doubt" && !queue && (await openDoubts(database, record)).length === 0 ? "ruled" : undefined;
}

/** It starts from the missions, whose records are small, since every plan that waits in line is approved too. */
export async function stalledPlans(database: Database, tenant: string | undefined): Promise<StalledPlan[]> {
  if ((await database.count(plans, "state/approved")) === 0) return [];
  const found: StalledPlan[] = [];
  for (const index of INDEXES) {
    for await (const { value: record } of database.scan(missions, index)) {
      if (record.plan === undefined || (tenant ?? record.tenant) !== record.tenant) continue;
      const stall = await stallOf(database, record);
      const plan = stall && (await database.get(plans, record.plan))?.value;
      if (stall && plan?.state === "approved") found.push({ ...plan, stall });
    }
  }
  return found.sort((one, other) => (one.order < other.order ? -1 : 1));
}
