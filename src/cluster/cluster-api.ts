import type { Database, Paging } from "../ledger/database.ts";
import { missions } from "../ledger/missions.ts";
import { type BatchProgress, getBatch, listBatches } from "./batches/record.ts";
import { listWorkers, type WorkerReport } from "./heartbeat.ts";
import { listSchedules, type ScheduleRecord } from "./schedules/record.ts";

/** How many missions there are in each state that someone has yet to act on. `stranded` are among the `queued`. */
export type Depth = Record<
  "queued" | "stranded" | "running" | "interrupted" | "waiting" | "planned" | "inDoubt",
  number
>;

export interface Stranded {
  mission: string;
  tenant?: string | undefined;
  subject: string;
  obstacle: string;
}

const INDEXES: Record<keyof Depth, string> = {
  queued: "state/queued",
  stranded: "stranded",
  running: "state/running",
  interrupted: "state/interrupted",
  waiting: "state/waiting",
  planned: "state/planned",
  inDoubt: "state/in-doubt",
};

/** What an operator can see of workers, the queue and batches. It needs no tools. */
export class ClusterApi {
  private readonly database: Database;

  constructor(database: Database) {
    this.database = database;
  }

  /** Those that died in the last ten minutes are listed too, with `alive: false`, and if asked, those that were `stopped`. */
  workers({ stopped = false } = {}): Promise<WorkerReport[]> {
    return listWorkers(this.database, stopped);
  }

  async depth(): Promise<Depth> {
    const counted = Object.entries(INDEXES).map(async ([name, index]) => [
      name,
      await this.database.count(missions, index),
    ]);
    return Object.fromEntries(await Promise.all(counted));
  }

  /** The queued missions that a worker has had to leave, and why. */
  async stranded({ limit }: Pick<Paging, "limit"> = {}): Promise<Stranded[]> {
    return (await this.database.list(missions, INDEXES.stranded, { limit })).map(
      ({ value: { mission, tenant, subject, queue } }) => ({
        mission,
        tenant,
        subject,
        obstacle: queue?.obstacle ?? "",
      }),
    );
  }

  /** Those that a worker has started with, whether or not any still has them. */
  schedules(): Promise<ScheduleRecord[]> {
    return listSchedules(this.database);
  }

  batches(paging: Paging = {}): Promise<BatchProgress[]> {
    return listBatches(this.database, paging);
  }

  batch(name: string, { tenant }: { tenant?: string | undefined } = {}): Promise<BatchProgress | undefined> {
    return getBatch(this.database, name, tenant);
  }
}
