import type { Data } from "../data/data.ts";
import { argsOf, type ChatMemory, type Entry } from "../ledger/journal.ts";
import type { Stance } from "../ledger/outcome.ts";
import type { Reply } from "../lisp/protocol.ts";
import type { MissionDetail } from "../runtime/mission-desk.ts";
import { type Clipper, Presenter } from "./presenter.ts";

// Where a mission holds users' data. Only that is searched for secret fields, since a secret may well be called
// `address`, `text` or `value`, as fields of the journal itself are.

const inReply = (reply: Reply): Data =>
  "value" in reply ? reply.value : "error" in reply && (reply.error.data ?? null);

const inSteps = (steps: ChatMemory["steps"] = []): Data =>
  steps.map((step) => "answers" in step && step.answers.map(({ reply }) => inReply(reply)));

const inStance = ({ value, writes }: Stance): Data => [value, writes.map(({ args }) => args)];

function inEntry(entry: Entry): Data {
  switch (entry.type) {
    case "job":
      return [argsOf(entry.job), inSteps("agent" in entry.job ? entry.job.chat?.steps : entry.job.history)];
    case "call":
      return [entry.args, entry.write?.args ?? null, inReply(entry.reply)];
    case "vote":
      return entry.ballots.map(({ entries, stance }) => [entries.map(inEntry), stance ? inStance(stance) : null]);
    default:
      return null;
  }
}

/** Hides every secret that has passed through this mission, and those in `more`. */
export function presenterFor(clipper: Clipper, mission: MissionDetail, more: Data = null): Presenter {
  const { secrets, journal, outcome, context = null } = mission;
  if (secrets.length === 0) return new Presenter(clipper, secrets, null);
  const ending = [outcome?.status === "returned" && outcome.value, outcome?.effects.map(({ args }) => args) ?? null];
  return new Presenter(clipper, secrets, [journal.map(inEntry), ending, context, more]);
}
