import { canonical } from "../../data/canonical.ts";
import { differences } from "../../data/differences.ts";
import { toJson } from "../../data/json.ts";
import type { Entry } from "../../ledger/entries.ts";
import { Journal } from "../../ledger/journal.ts";
import type { MissionDetail } from "../../ledger/missions.ts";
import type { Group, Tally } from "../../ledger/outcome.ts";
import { secretsIn } from "../../ledger/secrets.ts";
import { talliesOf } from "../../ledger/votes.ts";
import type { Summary } from "../../tools/review.ts";
import { missionRow } from "./lookup.ts";
import { type Clipper, Presenter, SAMPLE_ITEMS, sample } from "./presenter.ts";
import { grouped, totalsOf } from "./totals.ts";
import type { Candidate, Round, VoteView } from "./views.ts";

type Call = Group["writes"][number];

const callText = ({ tool, args }: Call): string => canonical([tool, args]);

/** A group's writes have no summaries, but the calls that its candidates made have. */
function summariesIn(entries: Entry[], found = new Map<string, Summary>()): Map<string, Summary> {
  for (const entry of entries) {
    if (entry.type === "vote") for (const ballot of entry.ballots) summariesIn(ballot.entries, found);
    if (entry.type === "call" && entry.write?.summary) found.set(callText(entry.write), entry.write.summary);
  }
  return found;
}

/** For each group, the indexes of its writes that another lacks. Where all have the same, those in another place. */
function differingIn(groups: Group[]): number[][] {
  const texts = groups.map(({ writes }) => writes.map(callText));
  const copies = texts.map((ofGroup) => grouped(ofGroup, String));
  const lacked = texts.map((ofGroup) => {
    const seen = new Map<string, number>();
    return ofGroup.flatMap((text, index) => {
      const nth = (seen.get(text) ?? 0) + 1;
      seen.set(text, nth);
      return copies.some((other) => (other.get(text)?.length ?? 0) < nth) ? index : [];
    });
  });
  if (lacked.some(({ length }) => length > 0)) return lacked;
  return texts.map((own) => own.flatMap((text, index) => (texts.some((other) => other[index] !== text) ? index : [])));
}

function roundView(tally: Tally, summaries: Map<string, Summary>, show: Presenter): Round {
  const { quorum, groups, winner, by, candidates } = tally;
  const shown = candidates.map(
    ({ candidate, model, state, programs, error }): Candidate => ({
      candidate,
      model,
      state,
      programs: programs.map((program) => show.program(program)),
      error: error && show.failure(error),
    }),
  );
  const differing = differingIn(groups);
  const argument = (call: Call | undefined, name: string): string => toJson(Object(call?.args)[name] ?? null);
  const groupView = (
    { value, complete, writes, candidates: members }: Group,
    group: number,
  ): Round["groups"][number] => {
    const others = [...groups.keys()].filter((other) => other !== group);
    const isDifferent = new Set(differing[group]);
    const places = others.flatMap((other) => differences(show.redacted(value), show.redacted(groups[other].value)));
    return {
      value: complete ? show.value(value) : undefined,
      valueDiffersAt: sample([...new Set(places.map(({ path }) => path))], (path) => show.brief(path)),
      totals: totalsOf(
        writes.map((write) => ({ tool: write.tool, summary: summaries.get(callText(write)) })),
        show,
      ),
      differing: sample([...differing[group].entries()], ([nth, index]) => {
        const call = show.call(writes[index]);
        const counterparts = others.map((other) => groups[other].writes[differing[other][nth]]);
        const differs = (name: string): boolean =>
          counterparts.some((other) => argument(other, name) !== argument(writes[index], name));
        return { ...call, number: index + 1, marked: call.fields.map(({ name }) => name).filter(differs) };
      }),
      shared: show.calls(writes.filter((_, index) => !isDifferent.has(index))),
      allWrites: writes.length > SAMPLE_ITEMS ? show.value(writes.map(({ tool, args }) => [tool, args])) : undefined,
      candidates: shown.filter(({ candidate }) => members.includes(candidate)),
    };
  };
  return {
    quorum,
    winner,
    by,
    size: candidates.length,
    groups: groups.map(groupView),
    abstained: shown.filter(({ state }) => state !== "voted"),
  };
}

export function voteView(mission: MissionDetail, clipper: Clipper): VoteView {
  const show = new Presenter(clipper, secretsIn(mission));
  const summaries = summariesIn(mission.journal);
  const rounds = talliesOf(new Journal(mission.journal).votes).map((tally) => roundView(tally, summaries, show));
  return { mission: missionRow(mission), epoch: mission.epoch, rounds };
}
