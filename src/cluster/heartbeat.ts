import { type Collection, type Database, type Loaded, Transaction } from "../ledger/database.ts";
import { mayBeAlive } from "../ledger/owner.ts";
import type { TreeNode } from "../supervisors/supervisor.ts";

/** What a worker last said of itself. */
export interface WorkerStatus {
  id: string;
  order: string;
  host: string;
  machine: string;
  pid: number;
  state: "running" | "stopping" | "stopped";
  startedAt: number;
  concurrency: number;
  /** The missions that it is running. */
  active: number;
  /** The missions that it has ended, by status. */
  ended: Record<string, number>;
  rssBytes: number;
  tree: TreeNode[];
  /** It is taken for dead this long after its last beat. */
  leaseMs: number;
}

export type WorkerReport = WorkerStatus & { alive: boolean; seenAt: number };

const heartbeats: Collection<WorkerStatus> = { name: "worker", indexes: () => ["all"] };

/** A worker stays listed for a while, so that an operator can see that it died or was stopped. */
const FORGET_AFTER_MS = 600_000;

const isBeating = ({ value, at, now }: Loaded<WorkerStatus>): boolean => now < at + value.leaseMs && mayBeAlive(value);

export async function listWorkers(database: Database, withStopped = false): Promise<WorkerReport[]> {
  const beats = await database.list(heartbeats, "all", {}, ({ state }) => withStopped || state !== "stopped");
  return beats.map((beat) => ({ ...beat.value, alive: isBeating(beat), seenAt: beat.at }));
}

export async function beat(database: Database, status: WorkerStatus): Promise<void> {
  await database.update(heartbeats, status.id, () => status);
}

/** With no lease left, no version takes it for alive. */
export const signOff = (database: Database, status: WorkerStatus): Promise<void> =>
  beat(database, { ...status, state: "stopped", active: 0, tree: [], leaseMs: 0 });

export async function forgetDeadWorkers(database: Database): Promise<void> {
  for (const old of await database.list(heartbeats, "all")) {
    if (old.now > old.at + old.value.leaseMs + FORGET_AFTER_MS)
      await database.commit(new Transaction().remove(heartbeats, old.value.id, old));
  }
}
