import type { DataMap } from "../data/data.ts";
import type { Entry } from "./journal.ts";
import type { Ending, Group, Stance, Tally, Usage } from "./outcome.ts";

/** What came of one candidate. It is plain data, so that it can be cast from another process. */
export interface Ballot {
  candidate: number;
  /** The alias that it was told to use. */
  model?: string | undefined;
  /** Its entries in force past the fork. */
  entries: Entry[];
  /** The program of each of its turns. */
  programs: string[];
  /** The secret fields in its entries, by which its stance is concealed once those are dropped. */
  secrets?: DataMap[] | undefined;
  usage: Partial<Usage>;
  /** With neither a stance nor a failure, it was cancelled. */
  stance?: Stance | undefined;
  failure?: Ending | undefined;
}

/** A round of voting. One with no groups decided nothing, and is kept for what it spent. */
export interface VoteEntry {
  type: "vote";
  at: number;
  /** How many entries were in force when the candidates forked. */
  from: number;
  quorum: number;
  /** Only those that may yet be run on or picked keep their entries. */
  ballots: Ballot[];
  /** Largest first. */
  groups: Group[];
  /** How many of the mission's escalations had been used when it was held. */
  escalations: number;
  /** For a vote on what programs did with their writes' results: the candidate that the mission was following. */
  incumbent?: number | undefined;
  /** `leader` is the candidate that the mission follows. `sends` is false when its writes go to a plan. */
  won?: { group: number; leader: number; by: string; sends: boolean } | undefined;
  /** What was spent and is in no other entry. */
  usage: Partial<Usage>;
  /** All the calls of each alias that the attempt had made by then, those of losing candidates included. */
  aliasCalls?: [alias: string, calls: number][] | undefined;
}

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
