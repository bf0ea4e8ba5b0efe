import type { Collection, Database } from "../../ledger/database.ts";

/** Where a schedule has got to. Whichever worker moves `next` on starts that tick, in the same commit. */
export interface ScheduleRecord {
  /** Its name. */
  id: string;
  order: string;
  cron: string;
  timezone: string;
  agent: string;
  tenant?: string | undefined;
  /** The time of its next tick. */
  next: number;
  /** The latest tick that was started. */
  last?: { tick: number; mission: string; tenant?: string | undefined } | undefined;
}

export const schedules: Collection<ScheduleRecord> = { name: "schedule", indexes: () => ["all"] };

export const listSchedules = async (database: Database): Promise<ScheduleRecord[]> =>
  (await database.list(schedules, "all")).map(({ value }) => value);
