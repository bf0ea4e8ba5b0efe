import type { Database } from "../ledger/database.ts";
import { EVENTS } from "../ledger/events.ts";
import { Cancellation } from "../supervisors/cancellation.ts";
import { refuseUnknownOptions } from "../tools/descriptor.ts";
import type { EventFeed, StreamedEvent } from "./event-feed.ts";
import { asMember } from "./event-groups.ts";

export interface EventOptions {
  /** The `cursor` of the last event that was dealt with, or `"now"`. Without it, the stream starts at the first. */
  after?: string | undefined;
  mission?: string | undefined;
  tenant?: string | undefined;
  /** Each event goes to one of the streams with this name, at least once. `after` says only where a new group starts. */
  group?: string | undefined;
  /** Ends the stream. */
  signal?: AbortSignal | undefined;
}

const RETRY_MS = 500;

const trimmed = (cursor: number): RangeError =>
  new RangeError(
    `Events after the cursor ${cursor} have been trimmed. Leave out after to start at the oldest that is kept.`,
  );

/** The events after `position` that pass the filter, in order, until `stopped` is cancelled. */
async function* follow(
  feed: EventFeed,
  position: number,
  { mission, tenant, group }: EventOptions,
  stopped: Cancellation,
): AsyncGenerator<StreamedEvent, void> {
  let hasNews = false;
  let wake: (() => void) | undefined;
  const listener = {
    events(): void {
      hasNews = true;
      wake?.();
    },
  };
  try {
    await feed.follow(listener);
    while (stopped.reason === undefined) {
      hasNews = false;
      const events = await feed.from(position).catch(() => undefined);
      if (!events) await stopped.sleep(RETRY_MS);
      else if (events.length === 0 && !hasNews) await stopped.race(new Promise<void>((resolve) => (wake = resolve)));
      for (const event of events ?? []) {
        if (stopped.reason !== undefined) return;
        // A group has nobody to tell, and a stream from the start is owed only what is there.
        if (position > 0 && group === undefined && Number(event.cursor) > position + 1) throw trimmed(position);
        position = Number(event.cursor);
        if ((mission ?? event.mission) === event.mission && (tenant ?? event.tenant) === event.tenant) yield event;
      }
    }
  } catch (error) {
    if (stopped.reason === undefined) throw error;
  } finally {
    feed.unfollow(listener);
  }
}

/** Every event in order. It waits for more until `signal` is aborted or `closing` is cancelled. */
export function streamEvents(
  { feed, closing, database }: { feed: EventFeed; closing: Cancellation; database: Database },
  leaseMs: number,
  options: EventOptions = {},
): AsyncGenerator<StreamedEvent, void> {
  refuseUnknownOptions("events", options, ["after", "mission", "tenant", "group", "signal"]);
  const { mission, tenant, group, signal } = options;
  const after = String(options.after ?? 0);
  if (after !== "now" && !/^\d{1,15}$/.test(after))
    throw new TypeError(`after must be the cursor of an event, or "now".`);
  if (group !== undefined && (typeof group !== "string" || group === "")) throw new TypeError("group must be a name.");
  // "now" is when the stream was asked for, which may be well before it is first read.
  const end = feed.end();
  end.catch(() => {});

  const stopped = new Cancellation(closing);
  const stop = (): void => stopped.cancel("stopped");

  async function* stream(): AsyncGenerator<StreamedEvent, void> {
    if (signal?.aborted) stop();
    signal?.addEventListener("abort", stop);
    try {
      const first = after === "now" ? await end : Number(after);
      if (first > (await end)) throw new RangeError(`This store has no event with the cursor ${after}.`);
      if (first > 0 && group === undefined && first < (await database.logStart(EVENTS))) throw trimmed(first);
      const read = (position: number, within: Cancellation) => follow(feed, position, options, within);
      if (group === undefined) yield* read(first, stopped);
      else yield* asMember({ database, name: [group, mission, tenant], leaseMs, first, read }, closing, stopped);
    } catch (error) {
      if (stopped.reason === undefined) throw error;
    } finally {
      signal?.removeEventListener("abort", stop);
      stopped.detach();
    }
  }

  // A generator that is waiting would otherwise not see `return` until the next event came.
  const generator = stream();
  const finish = generator.return.bind(generator);
  generator.return = (value) => {
    stop();
    // One that was never read does not come to its `finally`.
    stopped.detach();
    return finish(value);
  };
  return generator;
}
