import { type Database, nextOrder } from "../../ledger/database.ts";
import { addUsage, noUsage, type Usage } from "../../ledger/outcome.ts";
import type { BatchSettings, RowResult } from "./options.ts";
import { type BatchProgress, batches, batchKey } from "./record.ts";

const TICK_MS = 250;
const TICKS_A_SAVE = 4;
const RECENT_MS = 10_000;

/** Counts a batch's rows, and tells its caller and the store how it stands. */
export class Scoreboard {
  readonly progress: BatchProgress;
  private readonly database: Database;
  private readonly listener: ((progress: BatchProgress) => void) | undefined;
  private timer: NodeJS.Timeout | undefined;
  /** When the last skipped row was counted. Skipping is quick, and must not flatter the rate. */
  private workBegan = performance.now();
  /** How many rows had been worked at each recent tick. */
  private recent: { at: number; worked: number }[] = [];

  constructor(
    database: Database,
    batch: Pick<BatchProgress, "name" | "tenant" | "agent" | "idColumn" | "total">,
    listener: BatchSettings["onProgress"],
  ) {
    this.database = database;
    this.listener = listener;
    const born = { id: batchKey(batch.name, batch.tenant), order: nextOrder(), startedAt: Date.now() };
    this.progress = {
      ...born,
      ...batch,
      state: "running",
      done: 0,
      counts: {},
      skipped: 0,
      usage: noUsage(),
      rowsPerSecond: 0,
    };
  }

  /** Rejects if the store cannot be used. */
  async open(): Promise<void> {
    await this.save();
    let ticks = 0;
    this.timer = setInterval(() => {
      this.report();
      if (++ticks % TICKS_A_SAVE === 0) this.save().catch(() => {});
    }, TICK_MS).unref();
  }

  count({ status, skipped }: RowResult): void {
    const { progress } = this;
    if (skipped && progress.skipped++ === progress.done) this.workBegan = performance.now();
    progress.done++;
    progress.counts[status] = (progress.counts[status] ?? 0) + 1;
  }

  spend(usage: Usage): void {
    addUsage(this.progress.usage, usage);
  }

  async close(state: BatchProgress["state"]): Promise<BatchProgress> {
    clearInterval(this.timer);
    this.progress.state = state;
    this.report();
    // The rows' own records are what a later run goes by.
    await this.save().catch(() => {});
    return this.progress;
  }

  private rate(): number {
    const { state, done, skipped, counts } = this.progress;
    const now = { at: performance.now(), worked: done - skipped - (counts.paused ?? 0) };
    const start = this.recent.findLast(({ at }) => at <= now.at - RECENT_MS && at >= this.workBegan);
    this.recent = [...this.recent.filter(({ at }) => at >= (start?.at ?? this.workBegan)), now];
    const from = (state === "running" && start) || { at: this.workBegan, worked: 0 };
    return ((now.worked - from.worked) * 1000) / Math.max(1, now.at - from.at);
  }

  private report(): void {
    const { progress } = this;
    const { total, done } = progress;
    const rate = this.rate();
    progress.rowsPerSecond = rate;
    progress.secondsLeft = total !== undefined && rate > 0 ? Math.max(0, total - done) / rate : undefined;
    try {
      this.listener?.(structuredClone(progress));
    } catch {
      // Showing progress is never a reason to stop the work.
    }
  }

  private async save(): Promise<void> {
    await this.database.update(batches, this.progress.id, () => this.progress);
  }
}
