import { sameData } from "../data/canonical.ts";
import { toData } from "../data/convert.ts";
import type { Ballot, Entry, VoteEntry } from "./entries.ts";
import type { Tally } from "./outcome.ts";

export const BY_QUORUM = "quorum";

function tallyOf({ quorum, groups, ballots, won }: VoteEntry): Tally {
  const candidates = ballots.map(({ candidate, model, programs, stance, failure }): Tally["candidates"][number] => ({
    candidate,
    ...(model !== undefined && { model }),
    state: stance ? "voted" : failure ? "failed" : "cancelled",
    programs,
    ...(failure && "error" in failure && { error: failure.error }),
  }));
  return { quorum, groups, ...(won && { winner: won.group, by: won.by }), candidates };
}

export const talliesOf = (votes: readonly VoteEntry[]): Tally[] =>
  votes.filter(({ ballots }) => ballots.length > 0).map(tallyOf);

const decidedRounds = (votes: readonly VoteEntry[]): VoteEntry[] => votes.filter(({ groups }) => groups.length > 0);

/** The latest round in which any candidate voted, with all of its ballots' entries. */
export function latestVote(votes: readonly VoteEntry[]): VoteEntry | undefined {
  const rounds = decidedRounds(votes);
  const whole = new Map<number, Entry[]>();
  for (const { candidate, shared = 0, entries } of rounds.flatMap(({ ballots }) => ballots)) {
    const own = whole.get(candidate) ?? [];
    own.length = shared;
    for (const entry of entries) own.push(entry);
    whole.set(candidate, own);
  }
  const vote = rounds.at(-1);
  const filled = (ballot: Ballot): Ballot => ({
    ...ballot,
    shared: undefined,
    entries: whole.get(ballot.candidate) ?? [],
  });
  return vote && { ...vote, ballots: vote.ballots.map(filled) };
}

/**
 * The round as it is stored after `votes`. A program that looks at each write's result is voted on once for each write,
 * and every one of its ballots begins as the one before did.
 */
export function compacted(votes: readonly VoteEntry[], vote: VoteEntry): VoteEntry {
  const before = vote.incumbent === undefined || vote.groups.length === 0 ? undefined : latestVote(votes);
  const isSame = (one: Entry, other: Entry | undefined): boolean =>
    one === other || sameData(toData(one), toData(other));
  const compact = (ballot: Ballot): Ballot => {
    const earlier = before?.ballots.find(({ candidate }) => candidate === ballot.candidate)?.entries ?? [];
    const differsAt = ballot.entries.findIndex((entry, index) => !isSame(entry, earlier[index]));
    const shared = differsAt < 0 ? ballot.entries.length : differsAt;
    return shared > 0 ? { ...ballot, shared, entries: ballot.entries.slice(shared) } : ballot;
  };
  return { ...vote, ballots: vote.ballots.map(compact) };
}
