import { type Ending, runtimeFailure } from "../ledger/outcome.ts";
import type { Again } from "./queue.ts";

/** Work that has been under this many dying workers in a row is a suspect. */
const SUSPECT_DEATHS = 2;
/** After this many it is blamed. Whatever only shared a worker with the culprit has long since been parted from it. */
export const POISON_DEATHS = 8;
const RETRY_MS = 100;

export const poisoned = (deaths: number): Ending =>
  runtimeFailure(
    "poison-mission",
    `${deaths} workers in a row died while running this mission, and it got no further. Submit it again once the cause is mended.`,
  );

/** Keeps a worker from starting two suspects together, so that one cannot add to the count of the other. */
export class Suspects {
  private readonly trialMs: number;
  private trial = { until: 0 };

  /** A suspect that has run for `trialMs` no longer holds the others up. */
  constructor(trialMs: number) {
    this.trialMs = trialMs;
  }

  async admit(deaths: number, run: () => Promise<Again>): Promise<Again> {
    if (deaths < SUSPECT_DEATHS) return run();
    if (performance.now() < this.trial.until) return { retryMs: RETRY_MS };
    const trial = { until: performance.now() + this.trialMs };
    this.trial = trial;
    return run().finally(() => {
      trial.until = 0;
    });
  }
}
