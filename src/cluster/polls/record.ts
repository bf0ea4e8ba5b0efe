import { sameData } from "../../data/canonical.ts";
import type { StoredOptions } from "../../engine/admission.ts";
import { file } from "../../engine/voting/agreement.ts";
import type { Assignment } from "../../engine/voting/candidate.ts";
import { patienceAfter } from "../../engine/voting/poll.ts";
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
  /** These two are on the store's clock. */
  openedAt: number;
  closesAt?: number | undefined;
  isClosed?: true | undefined;
}

export const polls: Collection<StoredPoll> = { name: "poll", indexes: () => ["all"] };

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

export function closePoll(
  database: Database,
  mission: Loaded<MissionRecord>,
  poll: Loaded<StoredPoll>,
  final = poll.value,
  transaction = new Transaction(),
): Promise<Loaded<MissionRecord> | undefined> {
  return requeue(database, mission, {}, transaction.put(polls, poll, { ...final, isClosed: true }));
}

/** Files a ballot, unless its candidate has one or the poll is over. Gives the poll if the ballot was filed. */
export async function castBallot(
  database: Database,
  mission: Loaded<MissionRecord>,
  ballot: Ballot,
): Promise<StoredPoll | undefined> {
  const { id, options } = mission.value;
  const { quorum, compares, patienceMs } = (options as StoredOptions).candidates as VoteSettings;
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
    if (next.groups.length > 0 && next.cast.length * 2 >= asked)
      next.closesAt ??= poll.now + patienceAfter(poll.now - next.openedAt, patienceMs);
    if (await database.save(polls, poll, next, whileWaiting(mission).append(slipLog(id), slip))) return next;
  } while (await isWaiting(database, mission));
  return undefined;
}
