import type { Database } from "./database.ts";
import { EVENTS, type LedgerEvent } from "./events.ts";

/** The position of the first event from this time on. The log is in order of time, give or take its writers' clocks. */
export async function firstEventSince(database: Database, since: number): Promise<number> {
  let [low, high] = await Promise.all([database.logStart(EVENTS), database.logLength(EVENTS)]);
  while (low < high) {
    const middle = Math.floor((low + high) / 2);
    const [event] = await database.log<LedgerEvent>(EVENTS, middle, 1);
    // There is none if it has been trimmed meanwhile.
    if (!event || event.at < since) low = middle + 1;
    else high = middle;
  }
  return low;
}
