import type { Ballot } from "../../ledger/entries.ts";
import type { Journal } from "../../ledger/journal.ts";
import { type Group, Stop } from "../../ledger/outcome.ts";
import type { Run } from "../frame.ts";
import type { PassMode } from "../gate/gate.ts";
import { SharedReads } from "../gate/reads.ts";
import { file } from "./agreement.ts";
import { type Assignment, type Commons, runCandidate } from "./candidate.ts";
import { afterBallot, afterPatience, openingPace, type Pace, type Standing } from "./pace.ts";
import type { Compare, VoteSettings } from "./settings.ts";

/** Holds each candidate back until it is wanted. */
class Roster {
  pace: Pace;
  private readonly waiting = new Map<number, () => void>();

  constructor(pace: Pace) {
    this.pace = pace;
  }

  /** Never settles for a candidate that the round does without. */
  async turnOf(position: number): Promise<void> {
    if (position >= this.pace.started) await new Promise<void>((start) => this.waiting.set(position, start));
  }

  follow(pace: Pace): void {
    for (let position = this.pace.started; position < pace.started; position++) this.waiting.get(position)?.();
    this.pace = pace;
  }
}

/** One round's candidates, to be run. */
export interface Poll extends Commons {
  run: Run;
  /** Stands still while the poll is open. */
  journal: Journal;
  assignments: Assignment[];
  roster: Roster;
}

/**
 * Runs a poll's candidates wherever it likes, and casts each one's ballot. It stops them when the poll's cancellation
 * is cancelled, and adds to the poll's budget whatever they spend outside it. Nobody waits for it after that.
 */
export type Collector = (poll: Poll, cast: (ballot: Ballot) => void) => Promise<unknown>;

export const collectHere: Collector = (poll, cast) =>
  Promise.all(
    poll.assignments.map(async (one, position) => {
      await poll.roster.turnOf(position);
      cast(await runCandidate(poll.run, poll.journal.entries, one, poll));
    }),
  );

/** Candidates that ask the same are told the same, so that they differ only where their programs do. */
export function sharedReads(): NonNullable<PassMode["read"]> {
  const reads = new SharedReads();
  return (call, live) => reads.join(call, live).reply;
}

export interface Rules extends Pick<VoteSettings, "quorum" | "start" | "patienceMs"> {
  compare: Compare | undefined;
}

export interface Count {
  /** One for each candidate that was started. */
  ballots: Ballot[];
  /** Largest first, so one that reached the quorum leads. */
  groups: Group[];
}

/** Counts ballots until a group has the quorum, all are in, the stragglers are out of time, or the mission stops. */
export async function count(round: Omit<Poll, "roster">, collect: Collector, rules: Rules): Promise<Count> {
  const { assignments, cancellation, run } = round;
  const { quorum, compare, patienceMs } = rules;
  const n = assignments.length;
  const roster = new Roster(openingPace(n, rules));
  const began = performance.now();
  const received = new Map<number, Ballot>();
  const groups: Group[] = [];
  let stopTimer: (() => void) | undefined;
  const close = (): void => cancellation.cancel(new Stop({ status: "cancelled" }));
  const goOn = (step: (pace: Pace, standing: Standing) => Pace | undefined): void => {
    const elapsedMs = performance.now() - began;
    const pace = step(roster.pace, { n, quorum, patienceMs, ended: received.size, groups, elapsedMs });
    if (!pace) close();
    if (!pace || pace === roster.pace) return;
    roster.follow(pace);
    stopTimer?.();
    if (pace.dueMs !== undefined) stopTimer = run.clock.after(pace.dueMs - elapsedMs, () => goOn(afterPatience));
  };
  const cast = (ballot: Ballot): void => {
    if (cancellation.reason !== undefined || received.has(ballot.candidate)) return;
    received.set(ballot.candidate, ballot);
    if (file(groups, ballot, compare)?.candidates.length === quorum) close();
    else goOn(afterBallot);
  };
  try {
    await cancellation.race(collect({ ...round, roster }, cast));
  } catch (error) {
    if (cancellation.reason === undefined) throw error;
  } finally {
    stopTimer?.();
    close();
    cancellation.detach();
  }
  const ballots = assignments
    .slice(0, roster.pace.started)
    .map(
      ({ candidate, model }) => received.get(candidate) ?? { candidate, model, entries: [], programs: [], usage: {} },
    );
  groups.sort(
    (a, b) => b.candidates.length - a.candidates.length || Math.min(...a.candidates) - Math.min(...b.candidates),
  );
  return { ballots, groups };
}
