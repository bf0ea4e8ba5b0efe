import type { Ballot, VoteEntry } from "../../ledger/entries.ts";
import { type Entry, isHeld, isWithheld } from "../../ledger/entries.ts";
import type { Journal } from "../../ledger/journal.ts";
import type { Usage } from "../../ledger/outcome.ts";
import { compacted } from "../../ledger/votes.ts";
import { release } from "../plans/apply.ts";
import { covering } from "../plans/decision.ts";
import { plannedWrites } from "../plans/plan.ts";
import { spentIn } from "./candidate.ts";

/** The vote's own entry accounts for what a stored ballot spent, so adopting it later must not count that again. */
const stored = (ballot: Ballot, keepsEntries: boolean): Ballot => ({
  ...ballot,
  entries: keepsEntries
    ? ballot.entries.map((entry) => ("usage" in entry && entry.usage ? ({ ...entry, usage: {} } as Entry) : entry))
    : [],
});

export function less(total: Partial<Usage>, part: Partial<Usage>): Partial<Usage> {
  return Object.fromEntries(
    Object.entries(total).map(([name, amount]) => [name, Math.max(0, amount - (part[name as keyof Usage] ?? 0))]),
  );
}

/** Records a round that nobody won, with all that is needed to pick one of its groups later. */
export function recordUndecided(journal: Journal, vote: VoteEntry): VoteEntry {
  const entry = { ...vote, ballots: vote.ballots.map((ballot) => stored(ballot, ballot.stance !== undefined)) };
  journal.record(compacted(journal.votes, entry));
  return entry;
}

export function releaseWinner(journal: Journal): void {
  release(journal, { by: "vote", ...covering(plannedWrites(journal).writes, journal) });
}

/**
 * Makes a group's first candidate the mission's own history, and releases its writes unless they must go to a plan.
 * It never waits, so the journal stores all of this or none of it, and a crash cannot lead to a second vote.
 */
export function elect(
  journal: Journal,
  vote: VoteEntry,
  { group, by, dry, unchecked }: { group: number; by: string; dry: boolean | undefined; unchecked?: true },
): VoteEntry {
  const { candidates } = vote.groups[group];
  const leader = candidates.find((candidate) => candidate === vote.incumbent) ?? candidates[0];
  const adopted = vote.ballots.flatMap((ballot) =>
    ballot.candidate === leader && leader !== vote.incumbent ? ballot.entries : [],
  );
  if (vote.incumbent !== undefined && leader !== vote.incumbent) journal.record({ type: "rewind", to: vote.from });
  for (const entry of adopted) journal.record(entry);

  const held = journal.inForce.filter(isHeld);
  // A vote is not an approval, and once a mission has had a plan, nothing is sent without one.
  const needsPlan = dry || held.some(({ write }) => journal.decisions.length > 0 || write?.approval);
  const sends = journal.inForce.some(isWithheld) && !needsPlan;
  const entry: VoteEntry = {
    ...vote,
    won: { group, leader, by, sends, ...(sends && unchecked && { unchecked }) },
    ballots: vote.ballots.map((ballot) => stored(ballot, sends && candidates.includes(ballot.candidate))),
    usage: less(vote.usage, spentIn(adopted)),
  };
  journal.record(compacted(journal.votes, entry));
  if (sends && !unchecked) releaseWinner(journal);
  return entry;
}
