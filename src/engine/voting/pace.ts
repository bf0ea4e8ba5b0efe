import type { Group } from "../../ledger/outcome.ts";
import type { VoteSettings } from "./settings.ts";

// When a round's candidates start, and when it stops waiting for them. It is plain data, since a round that is spread
// over workers keeps it in the store. Times count from the round's opening.

export interface Pace {
  /** How many candidates have been started. They start in order. */
  started: number;
  lastStartMs: number;
  /** When patience runs out. Then the rest are started or, if there are none, the round closes. */
  dueMs?: number | undefined;
}

/** Where a round stands. */
export interface Standing extends Pick<VoteSettings, "n" | "quorum" | "patienceMs"> {
  /** How many candidates have voted or failed. */
  ended: number;
  groups: readonly Group[];
  elapsedMs: number;
}

const LEAST_PATIENCE_MS = 10_000;
/** By default the slower half may take this many times as long again as the faster half did. */
const PATIENCE_FACTOR = 3;

export const openingPace = (n: number, { quorum, start }: Pick<VoteSettings, "quorum" | "start">): Pace => ({
  started: start === "quorum" ? Math.min(n, quorum) : n,
  lastStartMs: 0,
});

function starting(wanted: number, pace: Pace, { n, ended, groups, patienceMs, elapsedMs }: Standing): Pace {
  const next = wanted > pace.started ? { started: wanted, lastStartMs: elapsedMs } : pace;
  // Failures can be instant, so until someone has voted there is no telling how long a candidate needs.
  if (next.dueMs !== undefined || groups.length === 0 || (next.started === n && ended * 2 < n)) return next;
  const patience = patienceMs ?? Math.max(LEAST_PATIENCE_MS, PATIENCE_FACTOR * elapsedMs);
  // A candidate that started late is given as long as the first were.
  return { ...next, dueMs: elapsedMs + patience + next.lastStartMs };
}

/** Keeps as many candidates running as the largest group lacks. So all have started before the quorum is out of reach. */
export function afterBallot(pace: Pace, standing: Standing): Pace {
  const { n, quorum, ended, groups } = standing;
  const lacking = quorum - Math.max(0, ...groups.map(({ candidates }) => candidates.length));
  return starting(Math.min(n, ended + lacking), pace, standing);
}

/** Gives nothing if the round is to close. A straggler does not close one in which others could yet decide. */
export const afterPatience = (pace: Pace, standing: Standing): Pace | undefined =>
  pace.started < standing.n ? starting(standing.n, pace, standing) : undefined;
