import type { CallEntry, Entry, RewindEntry, TurnEntry, VoteEntry } from "../../ledger/entries.ts";
import type { Usage } from "../../ledger/outcome.ts";
import { STOPPED } from "../../lisp/protocol.ts";
import { stateOf } from "./fates.ts";
import type { Line } from "./history.ts";
import type { Presenter } from "./presenter.ts";
import type { Part, Step, StepFilter } from "./views.ts";

const SUMMARY_CHARACTERS = 160;

const isModelCall = (entry: Entry): boolean => entry.type === "call" && entry.kind === "llm-query";

const hasFailed = ({ entry, verdict, ended }: Line): boolean =>
  ended !== undefined ||
  entry.type === "failure" ||
  verdict?.failed === true ||
  (entry.type === "call" && "error" in entry.reply);

function kindOf({ entry, isAgent }: Line): Step["kind"] {
  if (isAgent) return "agent";
  if (entry.type === "failure" || isModelCall(entry)) return "model";
  if (entry.type === "turn") return entry.reply ? "model" : "program";
  if (entry.type === "timer" || (entry.type === "call" && entry.kind === "wait")) return "wait";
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

function turnStep({ address, program, reply }: TurnEntry, { verdict, ended }: Line, show: Presenter): Description {
  // A reply that is nothing but its program would only repeat it.
  const saysMore =
    program === undefined || /[^\s`]/.test(reply?.text.replace(program, "").replace(/```\w*/g, "") ?? "");
  const source: Part[] =
    program === undefined
      ? []
      : [
          {
            title: "Program",
            format: "program",
            content: show.program(program),
            errorLine: (verdict?.error ?? ended)?.line,
          },
        ];
  return {
    name: reply ? `Turn ${address.split("/").at(-1)}` : "Program",
    summary: reply ? [...new Set([reply.model, reply.revision])].join(" · ") + (reply.cutOff ? " · cut off" : "") : "",
    parts: [
      ...source,
      ...prose(show, "The model's reply", saysMore ? reply?.text : undefined),
      ...prose(show, "What the model was told", verdict?.feedback ?? verdict?.error?.message),
      ...prose(show, "What ended the mission", ended?.message),
    ],
  };
}

function callStep({ name, kind, args, write, reply }: CallEntry, { row }: Line, show: Presenter): Description {
  const parts: Part[] = [{ title: "Arguments", format: "value", content: show.value(write?.args ?? args) }];
  if ("value" in reply) parts.push({ title: "Result", format: "value", content: show.value(reply.value) });
  if ("error" in reply) parts.push(...prose(show, "Error", `${reply.error.reason}: ${reply.error.message}`));
  else parts.push(...prose(show, "What went wrong", row?.message));
  parts.push(
    ...prose(show, "Why it was not undone", row?.notUndone),
    ...prose(show, "Why it was held", write?.caution?.message),
  );
  const answer = "value" in reply ? reply.value : "error" in reply ? reply.error.reason : undefined;
  const summary = show.brief(write?.args ?? args) + (answer === undefined ? "" : `  →  ${show.brief(answer)}`);
  return { name: show.brief(name || kind), summary, parts };
}

function rewindStep({ decision }: RewindEntry): Description {
  if (!decision) return { name: "Run again", summary: "to check that its reads still hold", parts: [] };
  const name = `${decision.refusal === undefined ? "Approved" : "Rejected"} by ${decision.by}`;
  return { name, summary: "", parts: [] };
}

function voteStep({ ballots, groups, quorum, won, usage }: VoteEntry): Description {
  const votes = groups.map(({ candidates }) => candidates.length).join(" to ") || "no votes";
  const result = won ? `decided by ${won.by}` : `short of a quorum of ${quorum}`;
  return {
    name: `Vote of ${ballots.length}`,
    summary: `${votes}, ${result}${usage.turns ? `; candidates' turns: ${usage.turns}` : ""}`,
    parts: [],
  };
}

function describe(line: Line, show: Presenter): Description {
  const { entry } = line;
  if (entry.type === "call" && (!line.isAgent || line.children[0]?.entry !== entry)) return callStep(entry, line, show);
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
    case "timer": {
      const until = entry.until === undefined ? "for a signal" : `until ${new Date(entry.until).toISOString()}`;
      return { name: "Began to wait", summary: until, parts: [] };
    }
    case "lost":
      return { name: "Its saga failed", summary: "so its writes are undone", parts: [] };
    case "rewind":
      return rewindStep(entry);
    default:
      return { name: entry.type === "attempt" ? `Attempt ${entry.number}` : entry.type, summary: "", parts: [] };
  }
}

/** An attempt's entry only carries over what those before it spent. */
export const usageOf = ({ entry, isAgent }: Line): Partial<Usage> | undefined =>
  "usage" in entry && entry.type !== "attempt" && !isAgent ? entry.usage : undefined;

function marksOf(line: Line): string[] {
  const { entry, row, recalled, ended, wasFollowed } = line;
  const how = entry.type === "call" ? entry.how : undefined;
  const marks = ["held", "omitted", "replayed", "cached"].filter((mark) => mark === how);
  if (recalled) marks.push("recalled");
  if (row && (stateOf(row) !== "done" || row.history.length > 0)) marks.push(stateOf(row));
  else if (entry.type === "call" && "error" in entry.reply && entry.reply.error.reason === STOPPED)
    marks.push("unsent");
  else if (hasFailed(line)) marks.push(ended ? "ended-it" : wasFollowed ? "recovered" : "failed");
  if (row?.notUndone !== undefined) marks.push("not-undone");
  return marks;
}

function linkOf({ entry, row }: Line): Step["link"] {
  if (row && (row.state === "in-doubt" || row.history.length > 0))
    return { label: row.state === "in-doubt" ? "Resolve it" : "See the write", path: `doubts/${row.id}` };
  const plan = entry.type === "rewind" ? entry.decision?.plan : undefined;
  return plan === undefined ? undefined : { label: plan, path: `plans/${plan}` };
}

export function stepOf(line: Line, show: Presenter): Step {
  const { position, depth, superseded, bar, row } = line;
  const usage = usageOf(line);
  return {
    id: position,
    kind: kindOf(line),
    depth,
    marks: marksOf(line),
    rulings: row?.history,
    link: linkOf(line),
    superseded,
    bar,
    tokens: (usage?.inputTokens ?? 0) + (usage?.outputTokens ?? 0) || undefined,
    cost: usage?.cost || undefined,
    ...describe(line, show),
  };
}
