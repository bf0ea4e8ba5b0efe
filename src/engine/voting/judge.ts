import { type Data, type DataMap, isDataMap } from "../../data/data.ts";
import { type Redactor, SHORTEST_CERTAIN } from "../../data/redactor.ts";
import type { VoteEntry } from "../../ledger/entries.ts";
import { argsOf, type Entry } from "../../ledger/entries.ts";
import type { Journal } from "../../ledger/journal.ts";
import { preview } from "../../lisp/values/print.ts";
import { type Agent, agent } from "../../tools/agent.ts";
import type { Run } from "../frame.ts";
import { type Commons, runCandidate } from "./candidate.ts";

const SHOWN_GROUPS = 8;
const SHOWN_CHARACTERS = 1000;

/** How a round's candidates differed, for a model to read. */
export function differences({ groups }: VoteEntry, secrets: Redactor): string {
  const shown = (value: Data): string => preview(secrets.data(value, SHORTEST_CERTAIN), SHOWN_CHARACTERS);
  const lines = groups.slice(0, SHOWN_GROUPS).map(({ candidates, value, writes, complete }, index) => {
    const result = complete ? `returned ${shown(value)}` : "had not returned yet";
    const asked = writes.length > 0 ? `asked for the writes ${shown(writes)}` : "asked for no writes";
    return `Group ${index} (${candidates.length} of them) ${result}, and ${asked}.`;
  });
  return `Several programs were written for this step, and they disagreed. None of the writes below was made.\n${lines.join("\n")}`;
}

export const builtInJudge = (): Agent =>
  agent({
    signature: "(task :string, input :map, groups [:map]) -> {group :int?}",
    prompt:
      "You are judging answers to this task:\n{{task}}\n\nEach of data/groups has the :programs that gave it. " +
      "Check them against data/input, and return the number of the group that is right, or nil if none is.",
  });

/** A judge is given whichever of `task`, `input` and `groups` its signature names. */
function caseFor(judge: Agent, journal: Journal, vote: VoteEntry, secrets: Redactor): DataMap {
  const entries = [...journal.inForce, ...vote.ballots.flatMap((ballot) => ballot.entries)];
  const groups = vote.groups.map(({ candidates, ...stance }, group) => ({
    group,
    votes: candidates.length,
    ...stance,
    programs: vote.ballots.find(({ candidate }) => candidate === candidates[0])?.programs ?? [],
  }));
  const task = entries.find((entry) => entry.type === "loop")?.task ?? "";
  const known = secrets.data({ task, input: argsOf(journal.job), groups }, SHORTEST_CERTAIN);
  const { open, fields } = judge.signature.input.type;
  return Object.fromEntries(
    Object.entries(known).filter(([name]) => open || fields.some((field) => field.name === name)),
  );
}

/** Gives the group that a judge picks, if it picks one. It runs as a candidate does, so it can read but not write. */
export async function askJudge(
  run: Run,
  journal: Journal,
  vote: VoteEntry,
  { name, model, secrets }: { name: string; model: string | undefined; secrets: Redactor },
  commons: Commons & { agent: Agent },
): Promise<number | undefined> {
  const job = { agent: name, args: caseFor(commons.agent, journal, vote, secrets) };
  const entries: Entry[] = [{ type: "job", job }, journal.attempt as Entry];
  const assignment = { candidate: 0, from: 0, clock: Date.now(), model, advice: differences(vote, secrets) };
  const { stance } = await runCandidate(run, entries, assignment, commons);
  const picked = isDataMap(stance?.value) ? stance.value.group : stance?.value;
  return stance?.writes.length === 0 && typeof picked === "number" && vote.groups[picked] ? picked : undefined;
}
