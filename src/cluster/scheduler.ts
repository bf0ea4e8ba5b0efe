import { SHUTDOWN } from "../actors/mission.ts";
import { UPSTREAM_UNAVAILABLE } from "../engine/outages.ts";
import { type Database, type Loaded, Transaction } from "../ledger/database.ts";
import { announce } from "../ledger/events.ts";
import { concluded, type MissionRecord, type MissionState, missions, outcomes, VOTING } from "../ledger/missions.ts";
import { type Ending, noUsage, type Outcome } from "../ledger/outcome.ts";
import { isOwned } from "../ledger/owner.ts";
import type { Queueing } from "../ledger/queueing.ts";
import { effectOf, isUnsettled, type Row, rows, rowsOf } from "../ledger/writes/rows.ts";

// Which missions are the workers' to run. The ledger alone decides this; a job only suggests where to look.

/** The reason of a mission that was set aside until its batch is run again. */
export const BATCH_PAUSED = "batch-paused";

/** Endings that are not the mission's own. It is left `interrupted`, and goes on later. */
export const INTERRUPTIONS: ReadonlySet<string> = new Set([
  SHUTDOWN,
  BATCH_PAUSED,
  "store-unavailable",
  "sandbox-unavailable",
  UPSTREAM_UNAVAILABLE,
]);

/** Version 0.2.0 left such a mission `interrupted`. */
export const isVoting = ({ state, reason }: MissionRecord): boolean =>
  (state === "waiting" || state === "interrupted") && reason === VOTING;

export const isParked = ({ state, reason }: MissionRecord): boolean =>
  state === "interrupted" && reason === BATCH_PAUSED;

/**
 * Whether a worker should run this mission now. One that a caller ran itself is left to that caller, unless it waits: the
 * caller was told that it stopped, and may already have done the work another way.
 */
export function isDue(loaded: Loaded<MissionRecord>): boolean {
  const { state, queue } = loaded.value;
  if (state === "queued") return true;
  if (state === "waiting") return (loaded.value.wait?.until ?? Infinity) <= Date.now();
  if (!queue) return false;
  if (state === "interrupted") return !isParked(loaded.value) && !isVoting(loaded.value);
  return state === "running" && !isOwned(loaded);
}

export const queueingOf = ({ queue }: MissionRecord): Queueing => queue ?? { priority: 0 };

/** Puts a mission back in line, unless it has changed since it was loaded. */
export function requeue(
  database: Database,
  loaded: Loaded<MissionRecord>,
  change: Partial<MissionRecord> = {},
  transaction = new Transaction(),
): Promise<Loaded<MissionRecord> | undefined> {
  announce(transaction, loaded.value, { type: "mission", state: "queued" });
  const record = {
    ...loaded.value,
    reason: undefined,
    owner: undefined,
    wait: undefined,
    ...change,
    updatedAt: Date.now(),
  };
  return database.save<MissionRecord>(missions, loaded, { ...record, state: "queued" }, transaction);
}

/** Ends a mission that nobody is running. Gives its outcome, unless it has changed since it was loaded. */
export async function endUnrun(
  database: Database,
  loaded: Loaded<MissionRecord>,
  ending: Ending,
  state?: MissionState,
): Promise<Outcome | undefined> {
  const record = loaded.value;
  const effects = (await rowsOf(database, record)).map(({ value }) => effectOf(value));
  const outcome = { ...ending, mission: record.mission, usage: record.usage ?? noUsage(), effects };
  const transaction = new Transaction();
  return (
    (await database.save(missions, loaded, concluded(record, outcome, transaction, state), transaction)) && outcome
  );
}

/** Those of the writes that stopped this mission whose outcome is still unknown. */
export async function openDoubts(database: Database, { id }: MissionRecord): Promise<Loaded<Row>[]> {
  const outcome = (await database.get(outcomes, id))?.value.outcome;
  const ids = outcome?.status === "in-doubt" ? outcome.rows.map((row) => row.id) : [];
  return (await database.getMany(rows, ids)).filter((row): row is Loaded<Row> => !!row && isUnsettled(row.value));
}
