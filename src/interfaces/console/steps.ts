import type { CallEntry, Entry, RewindEntry, TurnEntry, VoteEntry } from "../../ledger/entries.ts";
import type { Line } from "./history.ts";
import type { Presenter } from "./presenter.ts";
import type { Part, Step, StepFilter } from "./views.ts";

const SUMMARY_CHARACTERS = 160;

const isModelCall = (entry: Entry): boolean => entry.type === "call" && entry.kind === "llm-query";

const hasFailed = ({ entry, verdict }: Line): boolean =>
  entry.type === "failure" || verdict?.failed === true || (entry.type === "call" && "error" in entry.reply);

function kindOf({ entry, isAgent }: Line): Step["kind"] {
  if (isAgent) return "agent";
  if (entry.type === "failure" || isModelCall(entry)) return "model";
  if (entry.type === "turn") return entry.reply ? "model" : "program";
  if (entry.type === "call") return entry.write ? "write" : entry.how ? "read" : "call";
  return entry.type === "loop" ? "prompt" : entry.type === "vote" ? "vote" : "note";
}

export const STEP_TESTS: Record<StepFilter, (line: Line) => boolean> = {
  all: () => true,
  model: (line) => ["prompt", "model", "agent", "vote"].includes(kindOf(line)),
  reads: (line) => kindOf(line) === "read",
  writes: (line) => kindOf(line) === "write",
  failed: hasFailed,
};

type Description = Pick<Step, "name" | "summary" | "parts">;

const prose = (show: Presenter, title: string, text: string | undefined): Part[] =>
  text ? [{ title, format: "text", content: show.text(text) }] : [];

function turnStep({ address, program, reply }: TurnEntry, { verdict }: Line, show: Presenter): Description {
  // A reply that is nothing but its program would only repeat it.
  const saysMore =
    program === undefined || /[^\s`]/.test(reply?.text.replace(program, "").replace(/```\w*/g, "") ?? "");
  const source: Part[] =
    program === undefined
      ? []
      : [{ title: "Program", format: "program", content: show.program(program), errorLine: verdict?.error?.line }];
  return {
    name: `Turn ${address.split("/").at(-1)}`,
    summary: reply ? [...new Set([reply.model, reply.revision])].join(" · ") + (reply.cutOff ? " · cut off" : "") : "",
    parts: [
      ...source,
      ...prose(show, "The model's reply", saysMore ? reply?.text : undefined),
      ...prose(show, "What the model was told", verdict?.feedback ?? verdict?.error?.message),
    ],
  };
}

function callStep({ name, kind, args, write, reply }: CallEntry, show: Presenter): Description {
  const parts: Part[] = [{ title: "Arguments", format: "value", content: show.value(write?.args ?? args) }];
  if ("value" in reply) parts.push({ title: "Result", format: "value", content: show.value(reply.value) });
  if ("error" in reply) parts.push(...prose(show, "Error", `${reply.error.reason}: ${reply.error.message}`));
  const answer = "value" in reply ? reply.value : "error" in reply ? reply.error.reason : undefined;
  const summary = show.brief(write?.args ?? args) + (answer === undefined ? "" : `  →  ${show.brief(answer)}`);
  return { name: show.brief(name || kind), summary, parts };
}

function rewindStep({ decision }: RewindEntry): Description {
  if (!decision) return { name: "Run again", summary: "to check that its reads still hold", parts: [] };
  const name = `${decision.refusal === undefined ? "Approved" : "Declined"} by ${decision.by}`;
  return { name, summary: decision.plan ?? "", parts: [] };
}

function voteStep({ ballots, groups, quorum, won }: VoteEntry): Description {
  const votes = groups.map(({ candidates }) => candidates.length).join(" to ") || "no votes";
  const result = won ? `decided by ${won.by}` : `short of a quorum of ${quorum}`;
  return { name: `Vote of ${ballots.length}`, summary: `${votes}, ${result}`, parts: [] };
}

function describe(line: Line, show: Presenter): Description {
  const { entry } = line;
  if (entry.type === "call" && (!line.isAgent || line.children[0]?.entry !== entry)) return callStep(entry, show);
  if (line.isAgent) return { name: entry.type === "loop" ? show.brief(entry.agent) : "Agent", summary: "", parts: [] };
  switch (entry.type) {
    case "turn":
      return turnStep(entry, line, show);
    case "loop": {
      const parts = [...prose(show, "Task", entry.task), ...prose(show, "Briefing", entry.briefing)];
      return {
        name: show.brief(entry.agent),
        summary: parts[0]?.content.text.split("\n")[0].slice(0, SUMMARY_CHARACTERS) ?? "",
        parts,
      };
    }
    case "failure": {
      const { kind, reason, message } = entry.error;
      return { name: show.brief(entry.model), summary: `${kind}: ${reason}`, parts: prose(show, "Error", message) };
    }
    case "vote":
      return voteStep(entry);
    case "rewind":
      return rewindStep(entry);
    default:
      return { name: entry.type === "attempt" ? `Attempt ${entry.number}` : entry.type, summary: "", parts: [] };
  }
}

export function stepOf(line: Line, show: Presenter): Step {
  const { entry, position, depth, superseded, bar } = line;
  const how = entry.type === "call" ? entry.how : undefined;
  const marks: Step["marks"] = how === "held" || how === "replayed" || how === "cached" ? [how] : [];
  if (line.recalled) marks.push("recalled");
  if (hasFailed(line)) marks.push("failed");
  const usage = "usage" in entry && !line.isAgent ? entry.usage : undefined;
  const tokens = (usage?.inputTokens ?? 0) + (usage?.outputTokens ?? 0) || undefined;
  const cost = usage?.cost || undefined;
  return { id: position, kind: kindOf(line), depth, marks, superseded, bar, tokens, cost, ...describe(line, show) };
}
