import { recordedOutcome } from "../engine/admission.ts";
import type { Database, Loaded } from "../ledger/database.ts";
import { type MissionRecord, missionKey, missions, outcomes } from "../ledger/missions.ts";
import { noUsage, type Outcome, subjectFailure } from "../ledger/outcome.ts";
import { LONGEST_TIMER_MS } from "../supervisors/clock.ts";
import type { EventFeed, Listener } from "./event-feed.ts";
import { isParked, openDoubts, requeue } from "./scheduler.ts";

const RETRY_MS = 500;
const MOST_A_LOOK = 500;

interface Awaited {
  mission: string;
  callers: Set<(outcome: Outcome) => void>;
}

function isUnderWay(record: MissionRecord): boolean {
  const { state, queue } = record;
  if (state === "interrupted") return !!queue && !isParked(record);
  return state === "queued" || state === "running" || state === "waiting";
}

/** Everyone who waits for an outcome. They share one feed, and missions that end together are read together. */
export class Waiters {
  private readonly database: Database;
  private readonly feed: EventFeed;
  private readonly onQueued: (record: MissionRecord) => void;
  private readonly awaited = new Map<string, Awaited>();
  private readonly stale = new Set<string>();
  private isLooking = false;
  private readonly listener: Listener = {
    events: (events) => {
      for (const event of events) {
        const mayEnd = event.type === "referred" || (event.type === "mission" && event.state !== "queued");
        if (mayEnd) this.recheck(missionKey(event.mission, event.tenant));
      }
    },
    resumed: () => {
      for (const id of this.awaited.keys()) this.recheck(id);
    },
  };

  /** `onQueued` is told of a mission that was put back in line because its doubts had been resolved. */
  constructor(database: Database, feed: EventFeed, onQueued: (record: MissionRecord) => void) {
    this.database = database;
    this.feed = feed;
    this.onQueued = onQueued;
  }

  /** `outcome` rejects only if the store cannot be reached to begin with. Call `forget` when done with it. */
  add(mission: string, tenant: string | undefined): { outcome: Promise<Outcome>; forget(): void } {
    const id = missionKey(mission, tenant);
    const awaited = this.awaited.get(id) ?? { mission, callers: new Set() };
    this.awaited.set(id, awaited);
    let caller: (outcome: Outcome) => void;
    const outcome = new Promise<Outcome>((resolve, reject) => {
      caller = resolve;
      awaited.callers.add(caller);
      this.feed.follow(this.listener).then(() => this.recheck(id), reject);
    });
    const forget = (): void => {
      awaited.callers.delete(caller);
      if (awaited.callers.size === 0 && this.awaited.get(id) === awaited) this.awaited.delete(id);
      if (this.awaited.size === 0) this.feed.unfollow(this.listener);
    };
    return { outcome, forget };
  }

  private recheck(id: string): void {
    if (!this.awaited.has(id)) return;
    this.stale.add(id);
    if (this.isLooking) return;
    this.isLooking = true;
    setImmediate(() => void this.lookAtStale());
  }

  private async lookAtStale(): Promise<void> {
    while (this.stale.size > 0) {
      const ids: string[] = [];
      for (const id of this.stale) if (this.stale.delete(id) && ids.push(id) === MOST_A_LOOK) break;
      await this.look(ids).catch(() => {
        setTimeout(() => ids.forEach(this.recheck, this), RETRY_MS).unref();
      });
    }
    this.isLooking = false;
  }

  private async look(ids: string[]): Promise<void> {
    // A caller who comes later may have changed the mission first, and must not be given what it was before.
    const callers = new Map(ids.map((id) => [id, [...(this.awaited.get(id)?.callers ?? [])]]));
    const give = (id: string, outcome: Outcome): void => {
      for (const caller of callers.get(id) ?? []) caller(outcome);
    };
    const ended: Loaded<MissionRecord>[] = [];
    for (const [index, loaded] of (await this.database.getMany(missions, ids)).entries()) {
      if (!loaded) give(ids[index], unknown(this.awaited.get(ids[index])?.mission ?? ""));
      else if (!isUnderWay(loaded.value) && !this.isUnderReview(loaded) && !(await this.revived(loaded)))
        ended.push(loaded);
    }
    const stored = await this.database.getMany(
      outcomes,
      ended.map(({ value }) => value.id),
    );
    for (const [index, { value: record }] of ended.entries()) {
      const outcome = stored[index]?.value.outcome;
      if (!outcome) give(record.id, await recordedOutcome(this.database, record, this.awaited.get(record.id)?.mission));
      else if (outcome.status === record.state || record.state === "interrupted") give(record.id, outcome);
      // It has been run again between the two reads.
      else this.recheck(record.id);
    }
  }

  /** A plan that a policy is about to approve is not the outcome. The timer is for a worker that dies meanwhile. */
  private isUnderReview({ value: { id, state, queue }, at, now }: Loaded<MissionRecord>): boolean {
    const leftMs = state === "planned" && queue?.reviewMs ? at + queue.reviewMs - now : 0;
    if (leftMs > 0) setTimeout(() => this.recheck(id), Math.min(leftMs, LONGEST_TIMER_MS)).unref();
    return leftMs > 0;
  }

  /** Whoever resolves a doubt and then waits wants the outcome that follows, not the doubt again. */
  private async revived(loaded: Loaded<MissionRecord>): Promise<boolean> {
    const record = loaded.value;
    if (record.state !== "in-doubt" || !record.queue) return false;
    if ((await openDoubts(this.database, record)).length > 0) return false;
    const queued = await requeue(this.database, loaded);
    if (queued) this.onQueued(queued.value);
    else this.recheck(record.id);
    return true;
  }
}

function unknown(mission: string): Outcome {
  const message = `There is no mission ${mission}. If it was submitted for a tenant, name the tenant.`;
  return { ...subjectFailure("unknown-mission", message), mission, usage: noUsage(), effects: [] };
}
