import { type Collector, collectHere, type Poll } from "../../engine/voting/poll.ts";
import { type Loaded, nextOrder, Transaction } from "../../ledger/database.ts";
import { type MissionRecord, missions } from "../../ledger/missions.ts";
import { Stop } from "../../ledger/outcome.ts";
import { erasing, paceOf, polls, type Slip, slipLog } from "./record.ts";

/** Each candidate's even share of the model calls that the mission has left. */
const shareOf = ({ run, budget, assignments }: Poll): number =>
  Math.floor((run.limits.modelCalls - budget.usage.modelCalls) / assignments.length);

/** Candidates that might have to compete for a budget stay together, where one `Budget` can be exact about it. */
function canScatter(poll: Poll, record: MissionRecord): boolean {
  const { run, journal, assignments } = poll;
  const { tokens, cost, wallMs, turns } = run.limits;
  const isMetered =
    Math.min(tokens, cost, wallMs) < Infinity || record.queue?.batch?.budget || run.host.aliases.hasMaxCalls;
  // A resumed election goes back to the last round that had a vote, and would not find this one again.
  const isFoundAgain = journal.votes.at(-1)?.groups.length !== 0;
  return !isMetered && isFoundAgain && assignments.length > 1 && shareOf(poll) >= turns;
}

/**
 * Collects a round's ballots from candidates on any worker. The first time, it opens a poll and stops the mission.
 * When the mission is resumed it comes to the same round, and finds the ballots waiting.
 */
export function scatteringCollector(mission: Loaded<MissionRecord>): Collector {
  const { id } = mission.value;
  return async (poll, cast) => {
    if (!canScatter(poll, mission.value)) return collectHere(poll, cast);
    const { run, journal, assignments, budget, roster } = poll;
    const { database } = run.host;
    const round = `${journal.attempt.number}-${journal.votes.length}-${assignments[0].from}`;
    const stored = await database.get(polls, id);
    if (stored?.value.round === round && stored.value.isClosed) {
      const slips = await database.log<Slip>(slipLog(id));
      roster.follow(paceOf(stored.value));
      for (const slip of slips) if ("spent" in slip) budget.add(slip.spent);
      for (const slip of slips) if ("ballot" in slip) cast(slip.ballot);
      return undefined;
    }
    if (stored?.value.round !== round) {
      const fenced = (): Transaction => new Transaction().expect(missions, id, mission);
      if (stored) await database.commit(await erasing(database, stored, fenced()));
      const { now: openedAt } = (await database.get(missions, id)) ?? mission;
      const opened = {
        id,
        order: nextOrder(),
        round,
        assignments,
        modelCalls: shareOf(poll),
        cast: [],
        groups: [],
        openedAt,
        pace: roster.pace,
      };
      await database.save(polls, undefined, opened, fenced());
    }
    throw new Stop({ status: "waiting", voting: true });
  };
}
