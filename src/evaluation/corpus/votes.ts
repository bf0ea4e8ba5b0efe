import { file } from "../../engine/voting/agreement.ts";
import type { Group } from "../../ledger/outcome.ts";
import type { Trial } from "./trial.ts";

// What votes would have made of runs that are already graded. It asks no model.

/** The mean of one vote. */
export interface VoteCost {
  modelCalls: number;
  tokens: number;
  cost: number;
}

/** How the votes of `n` candidates with one quorum end. The five counts add up to the number of runs. */
export interface VoteScore {
  n: number;
  quorum: number;
  right: number;
  wrongWrites: number;
  /** Not right, and yet with no write but the recorded ones. */
  failed: number;
  escalated: number;
  /** No quorum among the others, where a run was inconclusive. */
  inconclusive: number;
  /** By the vote's `start`. With `all`, every candidate is paid for to its end. */
  spent: { all: VoteCost; quorum: VoteCost };
}

type Result = Exclude<keyof VoteScore, "n" | "quorum" | "spent">;

/** A trial, with the number of the group that it votes with. */
interface Voter {
  trial: Trial;
  group: number | undefined;
}

/** Past this the table has hundreds of rows. */
export const MOST_CANDIDATES = 20;

function votersOf(trials: readonly Trial[]): Voter[] {
  const groups: Group[] = [];
  return trials.map((trial, candidate) => {
    const group = file(groups, { candidate, stance: trial.stance });
    return { trial, group: group && groups.indexOf(group) };
  });
}

const resultOf = ({ verdict, wrongWrites }: Trial): Result =>
  verdict === "passed" ? "right" : verdict === "inconclusive" ? verdict : wrongWrites ? "wrongWrites" : "failed";

/** Counts the panel in order. `asked` is how many of it `start: "quorum"` would have started. */
function hold(panel: readonly Voter[], quorum: number): { result: Result; asked: number } {
  const members = new Map<number, Trial[]>();
  for (const [seat, { trial, group }] of panel.entries()) {
    if (group === undefined) continue;
    const agreed = [...(members.get(group) ?? []), trial];
    if (agreed.length === quorum) return { result: resultOf(agreed[0]), asked: seat + 1 };
    members.set(group, agreed);
  }
  const asked = panel.length;
  if (panel.some(({ trial }) => trial.verdict === "inconclusive")) return { result: "inconclusive", asked };
  // When every candidate fails, so does the mission. That is right if the recording failed in the same way.
  return { result: members.size > 0 ? "escalated" : resultOf(panel[0].trial), asked };
}

function scoreOf(missions: readonly Voter[][], n: number, quorum: number): VoteScore {
  const nothing = (): VoteCost => ({ modelCalls: 0, tokens: 0, cost: 0 });
  const spent = { all: nothing(), quorum: nothing() };
  const score = { n, quorum, right: 0, wrongWrites: 0, failed: 0, escalated: 0, inconclusive: 0, spent };
  for (const voters of missions) {
    // Each run leads one panel and sits on `n`, so that all weigh the same.
    for (const first of voters.keys()) {
      const panel = Array.from({ length: n }, (_, seat) => voters[(first + seat) % voters.length]);
      const { result, asked } = hold(panel, quorum);
      score[result]++;
      for (const [seat, { trial }] of panel.entries()) {
        for (const total of seat < asked ? [spent.all, spent.quorum] : [spent.all]) {
          total.modelCalls += trial.usage.modelCalls;
          total.tokens += trial.usage.inputTokens + trial.usage.outputTokens;
          total.cost += trial.usage.cost;
        }
      }
    }
  }
  const votes = missions.reduce((sum, { length }) => sum + length, 0);
  for (const total of [spent.all, spent.quorum])
    for (const name of ["modelCalls", "tokens", "cost"] as const) total[name] /= votes;
  return score;
}

/** One run alone, and then each `n` up to `most` with each quorum from two up. No mission has fewer runs than `most`. */
export function voteScores(byMission: readonly Trial[][], most: number): VoteScore[] {
  const missions = byMission.map(votersOf);
  const scores = [scoreOf(missions, 1, 1)];
  for (let n = 2; n <= most; n++) for (let quorum = 2; quorum <= n; quorum++) scores.push(scoreOf(missions, n, quorum));
  return scores;
}
