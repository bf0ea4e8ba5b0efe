import { sameData } from "../../data/canonical.ts";
import type { StoredOptions } from "../../engine/admission.ts";
import { file } from "../../engine/voting/agreement.ts";
import type { Assignment } from "../../engine/voting/candidate.ts";
import { afterBallot, afterPatience, type Pace, type Standing } from "../../engine/voting/pace.ts";
import type { VoteSettings } from "../../engine/voting/settings.ts";
import { type Collection, type Database, type Loaded, Transaction } from "../../ledger/database.ts";
import type { Ballot } from "../../ledger/entries.ts";
import { type MissionRecord, missions } from "../../ledger/missions.ts";
import type { Group, Usage } from "../../ledger/outcome.ts";
import type { Reply } from "../../lisp/protocol.ts";
import { requeue } from "../scheduler.ts";

// A round of voting whose candidates are jobs of their own. Its mission waits as `interrupted`, holding no worker, and
// every change here expects the mission to be just as it was left. Closing the poll is putting the mission back in line.

export interface StoredPoll {
  /** The key of its mission, which has one poll at a time. */
  id: string;
  order: string;
  /** Tells it from the mission's other rounds. */
  round: string;
  assignments: Assignment[];
  /** The most model calls that each candidate may make. */
  modelCalls: number;
  cast: number[];
  groups: Group[];
  /** On the store's clock. */
  openedAt: number;
  /** A poll that 0.2.0 opened has none. */
  pace?: Pace | undefined;
  isClosed?: true | undefined;
}

export const polls: Collection<StoredPoll> = { name: "poll", indexes: () => ["all"] };

export const paceOf = ({ pace, assignments }: StoredPoll): Pace =>
  pace ?? { started: assignments.length, lastStartMs: 0 };

/** When its patience runs out, on the store's clock. */
export const dueAt = (poll: StoredPoll): number => poll.openedAt + (poll.pace?.dueMs ?? Infinity);

/** The candidates that have been started, and have no ballot yet. */
export const awaitedIn = (poll: StoredPoll): number[] =>
  poll.assignments
    .slice(0, paceOf(poll).started)
    .map(({ candidate }) => candidate)
    .filter((candidate) => !poll.cast.includes(candidate));

const settingsOf = ({ value }: Loaded<MissionRecord>): VoteSettings =>
  (value.options as StoredOptions).candidates as VoteSettings;

function standingOf(mission: Loaded<MissionRecord>, poll: StoredPoll, now: number): Standing {
  const { assignments, cast, groups, openedAt } = poll;
  return { ...settingsOf(mission), n: assignments.length, ended: cast.length, groups, elapsedMs: now - openedAt };
}

/** A read that a poll's candidates share. With no reply, one of them is making it. */
export const pollReads: Collection<{ id: string; order: string; poll: string; reply?: Reply }> = {
  name: "poll-read",
  indexes: ({ poll }) => [poll],
};

/** Spending is noted apart from ballots, so that it counts for a candidate that is cancelled or dies. */
export type Slip = { ballot: Ballot } | { spent: Partial<Usage> };

export const slipLog = (id: string): string => `slips/${id}`;

/** Applies only while the mission waits as it did when it was loaded. */
export const whileWaiting = (mission: Loaded<MissionRecord>): Transaction =>
  new Transaction().expect(missions, mission.value.id, mission);

export async function isWaiting(database: Database, mission: Loaded<MissionRecord>): Promise<boolean> {
  return (await database.get(missions, mission.value.id))?.version === mission.version;
}

/** Adds the removal of a poll and all that it holds to `transaction`. */
export async function erasing(
  database: Database,
  poll: Loaded<StoredPoll>,
  transaction: Transaction,
): Promise<Transaction> {
  const { id } = poll.value;
  for await (const read of database.scan(pollReads, id)) transaction.remove(pollReads, read.value.id, read);
  return transaction.remove(polls, id, poll).eraseLog(slipLog(id));
}

function closePoll(
  database: Database,
  mission: Loaded<MissionRecord>,
  poll: Loaded<StoredPoll>,
  final = poll.value,
  transaction = new Transaction(),
): Promise<Loaded<MissionRecord> | undefined> {
  return requeue(database, mission, {}, transaction.put(polls, poll, { ...final, isClosed: true }));
}

/** Starts the rest of a poll's candidates, or closes it if there are none. Gives the poll, unless it had changed. */
export async function losePatience(
  database: Database,
  mission: Loaded<MissionRecord>,
  poll: Loaded<StoredPoll>,
): Promise<StoredPoll | undefined> {
  const pace = afterPatience(paceOf(poll.value), standingOf(mission, poll.value, poll.now));
  if (!pace) return (await closePoll(database, mission, poll)) && { ...poll.value, isClosed: true };
  return (await database.save(polls, poll, { ...poll.value, pace }, whileWaiting(mission)))?.value;
}

/** Files a ballot, unless its candidate has one or the poll is over. Gives the poll if the ballot was filed. */
export async function castBallot(
  database: Database,
  mission: Loaded<MissionRecord>,
  ballot: Ballot,
): Promise<StoredPoll | undefined> {
  const { id } = mission.value;
  const { quorum, compares } = settingsOf(mission);
  do {
    const poll = await database.get(polls, id);
    if (!poll || poll.value.cast.includes(ballot.candidate)) return undefined;
    const next = { ...poll.value, cast: [...poll.value.cast, ballot.candidate] };
    const [votes, asked] = [
      file(next.groups, ballot, compares ? sameData : undefined)?.candidates.length,
      next.assignments.length,
    ];
    const slip: Slip = { ballot };
    if (votes === quorum || next.cast.length === asked) {
      if (await closePoll(database, mission, poll, next, new Transaction().append(slipLog(id), slip)))
        return { ...next, isClosed: true };
      continue;
    }
    next.pace = afterBallot(paceOf(next), standingOf(mission, next, poll.now));
    if (await database.save(polls, poll, next, whileWaiting(mission).append(slipLog(id), slip))) return next;
  } while (await isWaiting(database, mission));
  return undefined;
}
