import type { Ballot } from "../../ledger/entries.ts";
import type { Journal } from "../../ledger/journal.ts";
import { type Group, Stop } from "../../ledger/outcome.ts";
import type { Run } from "../frame.ts";
import type { PassMode } from "../gate/gate.ts";
import { SharedReads } from "../gate/reads.ts";
import { file } from "./agreement.ts";
import { type Assignment, type Commons, runCandidate } from "./candidate.ts";
import type { Compare } from "./settings.ts";

/** One round's candidates, to be run. */
export interface Poll extends Commons {
  run: Run;
  /** Stands still while the poll is open. */
  journal: Journal;
  assignments: Assignment[];
}

/**
 * Runs a poll's candidates wherever it likes, and casts each one's ballot. It stops them when the poll's cancellation
 * is cancelled, and adds to the poll's budget whatever they spend outside it. Nobody waits for it after that.
 */
export type Collector = (poll: Poll, cast: (ballot: Ballot) => void) => Promise<unknown>;

export const collectHere: Collector = (poll, cast) =>
  Promise.all(poll.assignments.map(async (one) => cast(await runCandidate(poll.run, poll.journal.entries, one, poll))));

/** Candidates that ask the same are told the same, so that they differ only where their programs do. */
export function sharedReads(): NonNullable<PassMode["read"]> {
  const reads = new SharedReads();
  return (call, live) => reads.join(call, live).reply;
}

export interface Rules {
  quorum: number;
  compare: Compare | undefined;
  patienceMs: number | null;
}

export interface Count {
  /** One for each assignment. */
  ballots: Ballot[];
  /** Largest first, so one that reached the quorum leads. */
  groups: Group[];
}

const LEAST_PATIENCE_MS = 10_000;
/** By default the slower half may take this many times as long again as the faster half did. */
const PATIENCE_FACTOR = 3;

/** How long the slower half of a round may take, once the faster half has taken `elapsedMs`. */
export const patienceAfter = (elapsedMs: number, patienceMs: number | null): number =>
  patienceMs ?? Math.max(LEAST_PATIENCE_MS, PATIENCE_FACTOR * elapsedMs);

/** Counts ballots until a group has the quorum, all are in, the stragglers are out of time, or the mission stops. */
export async function count(poll: Poll, collect: Collector, { quorum, compare, patienceMs }: Rules): Promise<Count> {
  const { assignments, cancellation } = poll;
  const began = performance.now();
  const received = new Map<number, Ballot>();
  const groups: Group[] = [];
  let stopTimer: (() => void) | undefined;
  const close = (): void => cancellation.cancel(new Stop({ status: "cancelled" }));
  const cast = (ballot: Ballot): void => {
    if (cancellation.reason !== undefined || received.has(ballot.candidate)) return;
    received.set(ballot.candidate, ballot);
    if (file(groups, ballot, compare)?.candidates.length === quorum) close();
    // Failures can be instant, so until someone has voted there is no telling how long a candidate needs.
    if (groups.length === 0 || received.size * 2 < assignments.length) return;
    const patience = patienceAfter(performance.now() - began, patienceMs);
    stopTimer ??= poll.run.clock.after(patience, close);
  };
  try {
    await cancellation.race(collect(poll, cast));
  } catch (error) {
    if (cancellation.reason === undefined) throw error;
  } finally {
    stopTimer?.();
    close();
    cancellation.detach();
  }
  const ballots = assignments.map(
    ({ candidate, model }) => received.get(candidate) ?? { candidate, model, entries: [], programs: [], usage: {} },
  );
  groups.sort(
    (a, b) => b.candidates.length - a.candidates.length || Math.min(...a.candidates) - Math.min(...b.candidates),
  );
  return { ballots, groups };
}
