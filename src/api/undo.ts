import type { Host } from "../engine/host.ts";
import { runMission } from "../engine/run-mission.ts";
import { queueUndo, requestUndo } from "../engine/undo/mission.ts";
import type { Database } from "../ledger/database.ts";
import { missionKey, missions } from "../ledger/missions.ts";
import { LedgerError } from "./ledger.ts";

export interface UndoOptions {
  tenant?: string | undefined;
  by?: string | undefined;
}

/** Ends a mission for good and has its writes undone: here and now by a `host`, and otherwise by a worker. */
export async function undoAndEnd(
  database: Database,
  host: Host | undefined,
  mission: string,
  { tenant, by = "operator" }: UndoOptions,
): Promise<void> {
  if (typeof by !== "string" || by === "") throw new TypeError("by must be the name of whoever undoes the mission.");
  const record = (await database.get(missions, missionKey(mission, tenant)))?.value;
  if (!record) throw new LedgerError(`There is no mission ${mission}${tenant ? ` of the tenant ${tenant}` : ""}.`);
  if (record.prunedAt)
    throw new LedgerError(`The mission ${mission} has been pruned, so what its writes were is no longer known.`);
  await requestUndo(database, record, by);
  // Its owner has writes in flight to settle, and those are to be undone too.
  for (let looks = 0; !(await queueUndo(database, record.id)) && host; looks++) await host.cancellation.pause(looks);
  if (host) await runMission(host, { mission, tenant });
}
