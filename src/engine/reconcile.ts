import { type Database, Transaction } from "../ledger/database.ts";
import { type MissionRecord, missionKey, missions } from "../ledger/missions.ts";
import { keyTombstone, missionTombstone } from "../ledger/tombstones.ts";
import { identify } from "../ledger/writes/identity.ts";
import { isFree, rows } from "../ledger/writes/rows.ts";
import { cancelMission } from "./plans/cancel.ts";

// A store that was restored from a backup has forgotten what happened since. This tells it, as far as anyone knows.

/** Missions that may have gone on after the backup, and would make those writes again. */
export async function* unfinishedMissions(database: Database): AsyncGenerator<MissionRecord> {
  for await (const { value } of database.scan(missions, "all"))
    if (!value.prunedAt && value.state !== "returned" && value.state !== "cancelled") yield value;
}

/** A mission whose lease has not run out yet stays `running`, but can claim no write. */
export async function cancelUnfinished(database: Database, by: string): Promise<number> {
  let count = 0;
  for await (const { id } of unfinishedMissions(database)) if (await cancelMission(database, id, by)) count++;
  return count;
}

/** Makes the store refuse a business key that was used after the backup. Gives whether it did not already. */
export async function recordKey(
  database: Database,
  tool: string,
  key: string,
  tenant: string | undefined,
): Promise<boolean> {
  const { id } = identify({ tool, args: null, businessKey: key, key: undefined }, { tenant, scope: "" });
  const row = await database.get(rows, id);
  if (row && !isFree(row.value)) return false;
  return (await database.commit(new Transaction().bury(rows, id, row, keyTombstone("")))) !== undefined;
}

/** The same for the id of a mission that ran after the backup. One that the store has is cancelled, unless it returned. */
export async function recordMission(
  database: Database,
  mission: string,
  tenant: string | undefined,
  by: string,
): Promise<boolean> {
  const id = missionKey(mission, tenant);
  const before = await database.get(missions, id);
  if (before) return (await cancelMission(database, id, by))?.version !== before.version;
  return (
    (await database.commit(new Transaction().bury(missions, id, undefined, missionTombstone("returned")))) !== undefined
  );
}
