import type { Collection, Database, Loaded, Paging } from "../../ledger/database.ts";
import { missionKey } from "../../ledger/missions.ts";
import type { Status, Usage } from "../../ledger/outcome.ts";

/** `invalid` never became a mission. `paused` was set aside, and goes on when the batch is run again. */
export type RowStatus = Status | "invalid" | "paused";

/** How a batch's latest run stands. */
export interface BatchProgress {
  id: string;
  order: string;
  name: string;
  tenant?: string | undefined;
  agent: string;
  idColumn?: string | undefined;
  /** `abandoned` is a run whose process went away without a word. Its queued rows are still run. */
  state: "running" | "finished" | "paused" | "cancelled" | "abandoned";
  /** Why it is paused. */
  pause?: { reason: string; message: string } | undefined;
  /** Where it was given, or once the input has ended. */
  total?: number | undefined;
  /** The rows that have been reported, and the same by status. */
  done: number;
  counts: Partial<Record<RowStatus, number>>;
  /** Those of `done` that an earlier run had finished. */
  skipped: number;
  /** Of every row reported, whichever run it was spent in. */
  usage: Usage;
  /** Of the rows that were not skipped or paused: in the last ten seconds while it runs, and then over the whole run. */
  rowsPerSecond: number;
  secondsLeft?: number | undefined;
  startedAt: number;
}

/** Written only by the process that runs the batch. */
export const batches: Collection<BatchProgress> = { name: "batch", indexes: () => ["all"] };

export const batchKey = (name: string, tenant: string | undefined): string => missionKey(name, tenant);

const SILENCE_MS = 30_000;

const asItStands = ({ value, at, now }: Loaded<BatchProgress>): BatchProgress =>
  value.state === "running" && now > at + SILENCE_MS ? { ...value, state: "abandoned" } : value;

export async function listBatches(database: Database, paging: Paging): Promise<BatchProgress[]> {
  return (await database.list(batches, "all", paging)).map(asItStands);
}

export async function getBatch(
  database: Database,
  name: string,
  tenant: string | undefined,
): Promise<BatchProgress | undefined> {
  const loaded = await database.get(batches, batchKey(name, tenant));
  return loaded && asItStands(loaded);
}
