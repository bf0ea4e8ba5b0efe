import type { Database } from "../ledger/database.ts";
import { plans } from "../ledger/plans.ts";
import { rows } from "../ledger/writes/rows.ts";

/** In seconds, how long the oldest of each has waited for a person. 0 where there is none. */
export interface Oldest {
  plan: number;
  doubt: number;
}

/** Rows are in the order of their writes, and the doubt of an old write's undo may be newer than the next. */
const DOUBTS_READ = 50;

export async function oldestWaiting(database: Database): Promise<Oldest> {
  const [pending, doubts] = await Promise.all([
    database.list(plans, "state/pending", { limit: 1 }),
    database.list(rows, "state/in-doubt", { limit: DOUBTS_READ }),
  ]);
  return {
    plan: Math.max(0, ...pending.map(({ value, now }) => now - value.createdAt)) / 1000,
    // From its first sending, since each re-send stores it afresh.
    doubt: Math.max(0, ...doubts.map(({ value, at, now }) => now - (value.firstSentAt ?? at))) / 1000,
  };
}
