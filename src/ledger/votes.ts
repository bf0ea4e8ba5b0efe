import type { VoteEntry } from "./entries.ts";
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

/** The latest round in which any candidate voted. */
export const latestVote = (votes: readonly VoteEntry[]): VoteEntry | undefined =>
  votes.findLast(({ groups }) => groups.length > 0);
