import type { Database } from "../ledger/database.ts";
import { EVENTS, type LedgerEvent } from "../ledger/events.ts";
import { missionKey } from "../ledger/missions.ts";
import type { Notifier, Server } from "../ledger/stores/server.ts";

/** Pass an event's `cursor` as `after` to go on from the event after it, in this process or another. */
export type StreamedEvent = LedgerEvent & { cursor: string };

export interface Listener {
  events(events: readonly StreamedEvent[]): void;
  /** The feed lost touch with the store for a while, so whatever was waited for is worth another look. */
  resumed?(): void;
}

const PAGE = 1000;
/** Where there is no notifier. A look at a folder costs microseconds. */
const POLL_MS = { least: 2, most: 50 };
/** Where there is one, in case its connection has died without a word. */
const SAFETY_MS = 5000;
const RETRY_MS = 500;

/** The one reader of new events in a runtime or a client, however many wait on them. It reads only while any do. */
export class EventFeed {
  private readonly database: Database;
  private readonly listeners = new Set<Listener>();
  /** Settles once `position` is at the end of the log. */
  private started: Promise<void> | undefined;
  private position = 0;
  /** The page that ends at `position`, which spares those who keep up a read of their own. */
  private latest: StreamedEvent[] = [];
  private readonly server: Server | undefined;
  private notifier: Notifier | undefined;
  private checkedStartAt = 0;
  private wasAway = false;
  private isClosed = false;
  private isNudged = false;
  private wake: (() => void) | undefined;

  constructor(database: Database, server: Server | undefined) {
    this.database = database;
    this.server = server;
  }

  /** Every event that is committed after this resolves reaches the listener. */
  async follow(listener: Listener): Promise<void> {
    this.listeners.add(listener);
    this.started ??= this.start();
    await this.started.catch((error) => {
      this.listeners.delete(listener);
      throw error;
    });
  }

  unfollow(listener: Listener): void {
    if (this.listeners.delete(listener) && this.listeners.size === 0) this.nudge();
  }

  close(): void {
    this.isClosed = true;
    this.listeners.clear();
    this.notifier?.close();
    this.nudge();
  }

  /** Says that there may be new events. */
  nudge(): void {
    this.isNudged = true;
    this.wake?.();
  }

  /** The position after the last event. */
  end(): Promise<number> {
    return this.database.logLength(EVENTS);
  }

  /** A page of the events from `position` on. For a follower: it gives none that the feed is yet to deliver. */
  async from(position: number): Promise<StreamedEvent[]> {
    const behind = this.position - position;
    if (behind <= 0) return [];
    return behind <= this.latest.length ? this.latest.slice(-behind) : this.read(position);
  }

  /** Where `position` has been trimmed, it reads from the first event that is left, if `mayBeTrimmed`. */
  private async read(position: number, mayBeTrimmed = true): Promise<StreamedEvent[]> {
    const events = await this.database.log<LedgerEvent>(EVENTS, position, PAGE);
    const start = events.length === 0 && mayBeTrimmed ? await this.database.logStart(EVENTS) : 0;
    if (start > position) return this.read(start);
    return events.map((event, index) => Object.assign(event, { cursor: String(position + index + 1) }));
  }

  private async start(): Promise<void> {
    try {
      if (this.server && !this.notifier) await this.listen(this.server);
      [this.position, this.latest] = [await this.end(), []];
    } catch (error) {
      this.started = undefined;
      throw error;
    }
    void this.tail();
  }

  private async listen(server: Server): Promise<void> {
    this.notifier = await server.listen((wasAway) => {
      this.wasAway ||= wasAway;
      this.nudge();
    });
    if (this.isClosed) this.notifier.close();
  }

  private deliver(events: StreamedEvent[]): void {
    [this.position, this.latest] = [Number(events[events.length - 1].cursor), events];
    // Otherwise a mission that runs in this process would learn of its cancellation only when it renewed its lease.
    for (const { type, mission, tenant } of events)
      if (type === "cancel-requested") this.database.owned.get(missionKey(mission, tenant))?.();
    for (const listener of [...this.listeners]) listener.events(events);
  }

  private async tail(): Promise<void> {
    for (let quietLooks = 0; this.listeners.size > 0; quietLooks++) {
      this.isNudged = false;
      try {
        if (this.wasAway) await this.regain();
        const isDue = performance.now() - this.checkedStartAt > RETRY_MS;
        if (isDue) this.checkedStartAt = performance.now();
        const events = await this.read(this.position, isDue);
        if (events.length > 0) {
          quietLooks = 0;
          this.deliver(events);
        }
        const pollMs = Math.min(POLL_MS.most, POLL_MS.least * 1.5 ** quietLooks);
        if (events.length < PAGE) await this.rest(this.notifier?.isListening ? SAFETY_MS : pollMs);
      } catch {
        this.wasAway = true;
        await this.rest(RETRY_MS);
      }
    }
    this.started = undefined;
  }

  /** A replica that took over may lack the last events that were read from its primary. */
  private async regain(): Promise<void> {
    this.wasAway = false;
    const end = await this.end();
    if (end < this.position) [this.position, this.latest] = [end, []];
    for (const listener of [...this.listeners]) listener.resumed?.();
  }

  private async rest(ms: number): Promise<void> {
    if (this.isNudged) return;
    await new Promise<void>((resolve) => {
      const timer = setTimeout(resolve, ms);
      this.wake = () => resolve(clearTimeout(timer));
    });
  }
}
