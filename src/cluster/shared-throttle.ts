import { digest } from "../data/canonical.ts";
import type { Database } from "../ledger/database.ts";
import type { Model, Throttle } from "../models/model.ts";
import { type Rule, SharedSemaphore, WAIT_FOR_ROOM } from "./shared-semaphore.ts";

/** Starts that are closer together than this are let through in bunches, since each commit takes time. */
const BUNCH_MS = 50;

function ruleFor({ concurrency = Infinity, requestsPerMinute }: Model): Rule {
  return (tally, inside, now) => {
    if (inside + 1 > concurrency) return WAIT_FOR_ROOM;
    if (requestsPerMinute === undefined) return "enter";
    const [gapMs, { nextStart = 0 }] = [60_000 / requestsPerMinute, tally];
    if (now < nextStart) return { wait: nextStart - now };
    tally.nextStart = Math.max(nextStart, now - Math.max(0, BUNCH_MS - gapMs)) + gapMs;
    return "enter";
  };
}

/** Holds each alias's `concurrency` and `requestsPerMinute` across all the workers of a store. */
export function sharedThrottle(database: Database, leaseMs: number): Throttle {
  const semaphores = new Map<string, SharedSemaphore>();
  return async (model, signal, send) => {
    const semaphore =
      semaphores.get(model.alias) ??
      new SharedSemaphore(database, `alias-${digest(model.alias)}`, ruleFor(model), leaseMs);
    semaphores.set(model.alias, semaphore);
    const leave = await semaphore.enter(signal);
    try {
      signal.throwIfAborted();
      return await send();
    } finally {
      leave();
    }
  };
}
