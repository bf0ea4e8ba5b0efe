import type { Host } from "../engine/host.ts";
import { missions } from "../ledger/missions.ts";
import type { EventFeed, Listener } from "./event-feed.ts";
import { listWorkers } from "./heartbeat.ts";
import { MemoryQueue } from "./memory-queue.ts";
import { type Consumer, DEFAULT_CONCURRENCY } from "./queue.ts";
import { Runner } from "./runner.ts";
import { Sweeper } from "./sweep.ts";

const ROUND_MS = 500;
const MOST_REMEMBERED = 100_000;
const UNFINISHED = new Set(["queued", "running", "interrupted", "waiting"]);

/**
 * With a folder store and no worker, whoever waits does the work. While anyone waits, this runs the missions that its
 * runtime has submitted or waits for, and no others. It leaves them to a worker as soon as there is one.
 */
export class InlineWorker {
  private readonly host: Host;
  private readonly feed: EventFeed;
  private readonly queue = new MemoryQueue();
  private readonly runner: Runner;
  private readonly sweeper: Sweeper;
  private readonly consumer: Promise<Consumer>;
  private readonly ours = new Set<string>();
  /** Those of `ours` that have not been looked at since they were asked for. */
  private fresh = new Set<string>();
  private waits = 0;
  private rounds: NodeJS.Timeout | undefined;
  private isLooking = false;
  /** Following the feed is what brings a cancellation to a running mission. */
  private readonly listener: Listener = { events() {} };

  constructor(host: Host, feed: EventFeed) {
    this.host = host;
    this.feed = feed;
    this.runner = new Runner(host, this.queue, { observe: () => feed.nudge() });
    this.sweeper = new Sweeper(host, this.queue);
    const consumption = { concurrency: DEFAULT_CONCURRENCY, leaseMs: host.limits.leaseMs, onError() {} };
    this.consumer = this.queue.consume(this.runner.handle, consumption);
  }

  submitted(id: string): void {
    // An app may submit for ever and never wait. One that is forgotten here is still run when it is waited for.
    if (this.waits === 0 && this.ours.size >= MOST_REMEMBERED) return;
    this.ours.add(id);
    this.fresh.add(id);
    if (this.waits > 0) this.lookSoon();
  }

  async during<T>(id: string, wait: () => Promise<T>): Promise<T> {
    if (this.waits++ === 0) {
      this.rounds = setInterval(() => this.nextRound(), ROUND_MS);
      this.feed.follow(this.listener).catch(() => {});
    }
    this.submitted(id);
    try {
      const result = await wait();
      this.ours.delete(id);
      return result;
    } finally {
      if (--this.waits === 0) {
        clearInterval(this.rounds);
        this.feed.unfollow(this.listener);
      }
    }
  }

  async stop(): Promise<void> {
    this.runner.handBack();
    await (await this.consumer).stop();
  }

  /** Finds those that a dead process has left, and those that a worker was meant to take. The oldest come first. */
  private nextRound(): void {
    for (const id of this.ours) if (this.fresh.add(id).size >= 1000) break;
    this.lookSoon();
  }

  private lookSoon(): void {
    if (this.isLooking) return;
    this.isLooking = true;
    setImmediate(async () => {
      // The next round makes up for a look that failed.
      while (this.fresh.size > 0) await this.look().catch(() => {});
      this.isLooking = false;
    });
  }

  private async look(): Promise<void> {
    const { database } = this.host;
    const ids = [...this.fresh];
    this.fresh = new Set();
    const [workers, found] = await Promise.all([listWorkers(database), database.getMany(missions, ids)]);
    for (const [index, loaded] of found.entries()) {
      const state = loaded?.value.state ?? "";
      if (!UNFINISHED.has(state) && state !== "in-doubt" && !this.fresh.has(ids[index])) this.ours.delete(ids[index]);
    }
    if (!workers.some(({ alive, state }) => alive && state === "running")) await this.sweeper.considerAll(found);
  }
}
