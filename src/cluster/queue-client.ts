import { shareIdentity } from "../data/error-identity.ts";
import type { Database } from "../ledger/database.ts";
import { type MissionRecord, missionKey, missions } from "../ledger/missions.ts";
import type { Outcome } from "../ledger/outcome.ts";
import { storeOpener } from "../ledger/stores/open.ts";
import { Cancellation } from "../supervisors/cancellation.ts";
import { LONGEST_TIMER_MS } from "../supervisors/clock.ts";
import { refuseUnknownOptions } from "../tools/descriptor.ts";
import { EventFeed } from "./event-feed.ts";
import { queuedRequestFor } from "./queue.ts";
import { isDue } from "./scheduler.ts";
import { ServerQueue } from "./server-queue.ts";
import { type Submission, type Submitted, storeSubmission } from "./submit.ts";
import { Waiters } from "./waiters.ts";

export interface WaitOptions {
  tenant?: string | undefined;
  /** These two end the wait, with an error. The mission goes on. */
  signal?: AbortSignal | undefined;
  timeoutMs?: number | undefined;
}

export class WaitError extends Error {
  override readonly name = "WaitError";
}
shareIdentity(WaitError, "WaitError");

/** Where those who ask for missions meet those who run them: one for each runtime or client. */
export class QueueClient {
  readonly database: Database;
  readonly feed: EventFeed;
  /** With no server there is none, and workers learn of missions from the feed. */
  readonly queue: ServerQueue | undefined;
  readonly closing = new Cancellation();
  private readonly waiters: Waiters;

  constructor(database: Database, location: string) {
    this.database = database;
    const { server } = storeOpener(location);
    this.feed = new EventFeed(database, server);
    this.queue = server && new ServerQueue(server);
    this.waiters = new Waiters(database, this.feed, (record) => this.offer(record));
  }

  async submit(submission: Submission): Promise<Submitted> {
    const submitted = await storeSubmission(this.database, submission);
    if (submitted.record.state === "queued") this.offer(submitted.record);
    return submitted;
  }

  async wait(mission: string, options: WaitOptions = {}): Promise<Outcome> {
    refuseUnknownOptions("wait", options, ["tenant", "signal", "timeoutMs"]);
    const { tenant, signal, timeoutMs = Infinity } = options;
    signal?.throwIfAborted();
    this.closing.throwIfCancelled();
    const stopped = new Cancellation(this.closing);
    const abort = (): void => stopped.cancel(signal?.reason);
    const giveUp = async (): Promise<void> => stopped.cancel(await this.overdue(mission, tenant, timeoutMs));
    const timer = timeoutMs <= LONGEST_TIMER_MS ? setTimeout(giveUp, timeoutMs) : undefined;
    const { outcome, forget } = this.waiters.add(mission, tenant);
    signal?.addEventListener("abort", abort);
    try {
      return await stopped.race(outcome);
    } finally {
      forget();
      clearTimeout(timer);
      signal?.removeEventListener("abort", abort);
      stopped.detach();
    }
  }

  /** Ends every wait and every stream. */
  hangUp(): void {
    this.closing.cancel(
      new WaitError("It was closed while waiting. The mission goes on, and can be waited for again."),
    );
  }

  async close(): Promise<void> {
    this.hangUp();
    this.feed.close();
    await this.queue?.close();
  }

  offer(record: MissionRecord): void {
    if (this.queue) this.queue.add(queuedRequestFor(record));
    else this.feed.nudge();
  }

  private async overdue(mission: string, tenant: string | undefined, timeoutMs: number): Promise<WaitError> {
    const looking = this.database.get(missions, missionKey(mission, tenant)).catch(() => undefined);
    const loaded = await Promise.race([looking, this.closing.sleep(250).catch(() => undefined)]);
    const why = loaded && isDue(loaded) ? ` ${loaded.value.queue?.obstacle ?? "No worker has taken it."}` : "";
    return new WaitError(
      `The mission ${mission} is still ${loaded?.value.state ?? "unfinished"} after ${timeoutMs} ms.${why}`,
    );
  }
}
