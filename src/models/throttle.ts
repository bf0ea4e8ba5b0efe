import { setTimeout as sleep } from "node:timers/promises";
import { Semaphore } from "../supervisors/semaphore.ts";
import type { Model, Throttle } from "./model.ts";

/** One alias's share of this process. */
class Lane {
  readonly slots: Semaphore;
  private readonly door = new Semaphore(1);
  private nextStart = 0;

  constructor(concurrency: number) {
    this.slots = new Semaphore(concurrency);
  }

  /** Starts are spaced evenly, since providers enforce a minute's limit over shorter spans. */
  pace(gapMs: number, signal: AbortSignal): Promise<void> {
    return this.door.run(async () => {
      await sleep(Math.max(0, this.nextStart - performance.now()), undefined, { signal });
      this.nextStart = performance.now() + gapMs;
    });
  }
}

const lanes = new WeakMap<Model, Lane>();

export const localThrottle: Throttle = (model, signal, send) => {
  const { concurrency = Infinity, requestsPerMinute } = model;
  const lane = lanes.get(model) ?? new Lane(concurrency);
  lanes.set(model, lane);
  return lane.slots.run(async () => {
    if (requestsPerMinute) await lane.pace(60_000 / requestsPerMinute, signal);
    signal.throwIfAborted();
    return send();
  });
};
