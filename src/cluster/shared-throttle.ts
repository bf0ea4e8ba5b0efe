import { digest } from "../data/canonical.ts";
import type { Database } from "../ledger/database.ts";
import type { ToolThrottle } from "../ledger/writes/permits.ts";
import type { Throttle } from "../models/model.ts";
import { retryDelay } from "../tools/call.ts";
import type { RateLimits } from "../tools/tool.ts";
import { type Leave, type Rule, SharedSemaphore, type Tally, WAIT_FOR_ROOM } from "./shared-semaphore.ts";

/** Starts that are closer together than this are let through in bunches, since each commit takes time. */
const BUNCH_MS = 50;

/** A write is claimed between its start here and its arrival, so calls arrive less evenly than they start. */
const TOOL_PACE = 0.96;

function ruleFor({ concurrency = Infinity, requestsPerMinute = Infinity }: RateLimits, pace: number): Rule {
  const gapMs = 60_000 / (requestsPerMinute * pace);
  return (tally, inside, now) => {
    if (inside + 1 > concurrency) return WAIT_FOR_ROOM;
    const { nextStart = 0 } = tally;
    if (now < nextStart) return { wait: nextStart - now };
    if (gapMs > 0) tally.nextStart = Math.max(nextStart, now - Math.max(0, BUNCH_MS - gapMs)) + gapMs;
    return "enter";
  };
}

const pausing =
  (ms: number) =>
  (tally: Tally, now: number): void => {
    tally.nextStart = Math.max(tally.nextStart ?? 0, now + ms);
  };

type Enter = (kind: string, name: string, limits: RateLimits, signal: AbortSignal) => Promise<Leave>;

function lanes(database: Database, leaseMs: number, pace: number): Enter {
  const semaphores = new Map<string, SharedSemaphore>();
  return (kind, name, limits, signal) => {
    const id = `${kind}-${digest(name)}`;
    const semaphore = semaphores.get(id) ?? new SharedSemaphore(database, id, ruleFor(limits, pace), leaseMs);
    semaphores.set(id, semaphore);
    return semaphore.enter(signal);
  };
}

/** Holds each alias's `concurrency` and `requestsPerMinute` across all the workers of a store. */
export function sharedThrottle(database: Database, leaseMs: number): Throttle {
  const enter = lanes(database, leaseMs, 1);
  return async (model, signal, send) => {
    const leave = await enter("alias", model.alias, model, signal);
    try {
      signal.throwIfAborted();
      return await send();
    } finally {
      leave();
    }
  };
}

/** The same for a tool, and then for its upstream. A service that asks one call to wait holds up all of them. */
export function sharedToolThrottle(database: Database, leaseMs: number): ToolThrottle {
  const enter = lanes(database, leaseMs, TOOL_PACE);
  return async ({ name, tool: { spec, upstreamLimits } }, signal) => {
    const entered: Leave[] = [];
    const leaveAll = (thrown?: unknown): void => {
      const pauseMs = retryDelay(thrown, 1);
      for (const leave of entered.splice(0)) leave(pauseMs ? pausing(pauseMs) : undefined);
    };
    try {
      if (spec.concurrency ?? spec.requestsPerMinute)
        entered.push(await enter("tool", spec.formerly?.[0] ?? name, spec, signal));
      if (upstreamLimits) entered.push(await enter("upstream", upstreamLimits.name, upstreamLimits, signal));
      return leaveAll;
    } catch (error) {
      leaveAll();
      throw error;
    }
  };
}
