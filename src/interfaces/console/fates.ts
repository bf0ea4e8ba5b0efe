import { canonical } from "../../data/canonical.ts";
import { type CallEntry, type Entry, meansMade, writeText } from "../../ledger/entries.ts";
import type { PlannedWrite } from "../../ledger/outcome.ts";
import type { Plan } from "../../ledger/plans.ts";
import type { Row } from "../../ledger/writes/rows.ts";
import { grouped } from "./totals.ts";

// What has become of each of a plan's writes. The plan records that only if its mission runs to an end, and never hears
// of a later ruling or an undo, so the ledger's rows come first.

export interface Fate {
  state: string;
  message?: string | undefined;
  row?: Row | undefined;
}

/** The latest answer that each write was given while the mission ran under this plan. */
function answersUnder({ id }: Plan, journal: Entry[]): Map<string, CallEntry> {
  const answers = new Map<string, CallEntry>();
  let current: string | undefined;
  for (const entry of journal) {
    if (entry.type === "rewind") current = entry.decision?.plan ?? current;
    if (current === id && entry.type === "call" && entry.write) answers.set(writeText(entry.write), entry);
  }
  return answers;
}

export function stateOf({ state, undo, contradicted }: Row): string {
  if (contradicted) return "contradicted";
  if (state === "attempted") return undo ? "being-undone" : "in-flight";
  if (state === "in-doubt" && undo) return "undo-in-doubt";
  return state === "released" ? "done" : state;
}

const callText = ({ tool, args }: Pick<Row, "tool" | "args">): string => canonical([tool, args]);

export function fatesOf(plan: Plan, journal: Entry[], missionRows: Row[]): Fate[] {
  const answers = answersUnder(plan, journal);
  const left = new Map(missionRows.filter((row) => row.plan === plan.id).map((row) => [row.id, row]));
  const take = (row: Row | undefined): Row | undefined => (row && left.delete(row.id) ? row : undefined);
  const answerTo = (write: PlannedWrite): CallEntry | undefined => answers.get(writeText(write));
  const answered = plan.writes.map((write) => take(left.get(answerTo(write)?.write?.row ?? "")));
  // A write in flight or in doubt has no answer yet. One that holds a reference was sent with other arguments.
  const byCall = grouped([...left.values()], callText);
  const exact = plan.writes.map((write, index) =>
    write.omitted ? undefined : (answered[index] ?? take(byCall.get(callText(write))?.shift())),
  );
  const byTool = grouped([...left.values()], ({ tool }) => tool);
  const waiting = plan.state === "pending" ? "held" : plan.state === "approved" ? "to-be-sent" : "unsent";
  return plan.writes.map((write, index): Fate => {
    if (write.omitted) return { state: "omitted" };
    const answer = answerTo(write);
    const row = exact[index] ?? (write.references && !answer ? take(byTool.get(write.tool)?.shift()) : undefined);
    if (row) return { state: stateOf(row), message: row.notUndone ?? row.message, row };
    if (answer && meansMade(answer.reply)) return { state: answer.how === "sent" ? "done" : "done-before" };
    if (answer && "error" in answer.reply)
      return { state: answer.how === "sent" ? "declined" : "unsent", message: answer.reply.error.message };
    return { state: write.state === "held" ? "in-next-plan" : waiting };
  });
}
