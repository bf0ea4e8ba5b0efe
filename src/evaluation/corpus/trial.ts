import { toJson } from "../../data/json.ts";
import type { Host } from "../../engine/host.ts";
import { sameValue } from "../../engine/voting/agreement.ts";
import { runtimeFailure, type Stance, Stop, type Usage } from "../../ledger/outcome.ts";
import type { Write } from "../../ledger/writes/writes.ts";
import type { Reply } from "../../lisp/protocol.ts";
import type { ToolCall } from "../../tools/call.ts";
import type { Answers } from "./answers.ts";
import { callText, errorText, sideBySide } from "./divergence.ts";
import { callerOf, OfflineRun } from "./offline.ts";
import type { Grade, Result } from "./options.ts";
import { madeCalls, writesOf } from "./project.ts";
import type { Recording } from "./recording.ts";
import { TrialJournal } from "./trial-journal.ts";
import { skippingWaits } from "./waits.ts";
import { World } from "./world.ts";

/** One new run of a recorded mission. */
export interface Trial {
  verdict: "passed" | "failed" | "inconclusive";
  /** Why it did not pass. */
  why?: string | undefined;
  /** Of each of its own turns. */
  programs: string[];
  usage: Usage;
  /** What it would stand for in a vote. It has none if it is inconclusive, or failed with no write. */
  stance?: Stance | undefined;
  /** It wrote, and its writes are not the recorded ones. */
  wrongWrites?: boolean | undefined;
}

const endingText = (ending: Result["ending"]): string =>
  ending.status === "returned" ? `returned ${toJson(ending.value)}` : errorText(ending.error);

/** By the equality of a vote. A failure equals another of the same reason. */
function differenceOf({ ending, writes }: Result, sameWrites: boolean, recording: Recording): string | undefined {
  const against = (now: string, before: string): string => sideBySide(now, before).join(", where the recording ");
  if (!sameWrites) return `It ${against(`wrote ${toJson(writes)}`, `wrote ${toJson(recording.writes)}`)}`;
  const before = recording.ending;
  const isSame =
    ending.status === "returned"
      ? before.status === "returned" && sameValue(ending.value, before.value)
      : before.status !== "returned" && before.error.reason === ending.error.reason;
  return isSame ? undefined : `It ${against(endingText(ending), endingText(before))}`;
}

/** Has a model write new programs for a recorded mission, on an `offlineHost`, and grades what they do. */
export async function runTrial(
  host: Host,
  recording: Recording,
  answers: Answers,
  { model, grade }: { model: string; grade: Grade | undefined },
): Promise<Trial> {
  const { limits } = recording;
  const world = new World(answers, limits?.valueBytes ?? host.limits.valueBytes);
  const journal = new TrialJournal(recording, world);
  let unanswered: { verdict: Trial["verdict"]; why: string; call: ToolCall } | undefined;
  const answered =
    (kind: "read" | "write") =>
    async (call: ToolCall): Promise<Reply> => {
      const reply = await (kind === "read" ? world.read(call) : world.write(call as Write));
      if (reply) return reply;
      // A write that the recording lacks already differs from it. Only a grade hook could think otherwise.
      const verdict = kind === "write" && !grade && answers.to(call).length === 0 ? "failed" : "inconclusive";
      const [asked] = sideBySide(callText({ ...call, kind: "tool" }), "");
      unanswered ??= {
        verdict,
        call,
        why: `It asked for a ${kind} that is not recorded${kind === "read" ? " between the same writes" : ""}, and that no fixture answers: ${asked}`,
      };
      throw new Stop(runtimeFailure("unrecorded", ""));
    };
  const caller = callerOf(recording, host);
  const run = new OfflineRun(host, { caller, limits, answerWrite: answered("write") });
  run.writes.onUndone = (row) => world.undo(row);
  const { ending, gate } = await run.pass(
    journal,
    { read: answered("read"), clock: journal.attempt.at, skipWait: skippingWaits(recording, journal.attempt.at) },
    model,
  );
  host.cancellation.throwIfCancelled();
  const programs = journal.inForce.flatMap((entry) =>
    entry.type === "turn" && !entry.address.includes("/") ? (entry.program ?? []) : [],
  );
  const spent = { programs, usage: gate.budget.usage };
  const made = madeCalls([journal]).filter(({ write }) => run.known.get(write.row)?.value.state === "done");
  const writes = writesOf(made);
  if (unanswered) {
    const { verdict, why, call } = unanswered;
    if (verdict === "inconclusive") return { verdict, why, ...spent };
    // What it would have done after that write is not known, so it agrees with any run that is the same up to there.
    const stance = { value: null, writes: [...writes, { tool: call.name, args: call.args }], complete: false };
    return { verdict, why, ...spent, stance, wrongWrites: true };
  }
  if (ending.status !== "returned" && ending.status !== "subject-failure") {
    const why = "error" in ending && ending.error ? errorText(ending.error) : ending.status;
    return { verdict: "inconclusive", why: `It could not be run to its end: ${why}`, ...spent };
  }
  if (!journal.inForce.some((entry) => entry.type === "turn" && entry.reply?.model === model))
    return { verdict: "inconclusive", why: `It never asked ${model}: its agents name models of their own.`, ...spent };
  const result = { ending, writes };
  const sameWrites = world.areTheRecordedWrites(made.map(({ write }) => write.row));
  const why = differenceOf(result, sameWrites, recording);
  const passed = grade
    ? (await grade({ ...result, agrees: !why, sameWrites }, structuredClone(recording))) === true
    : !why;
  const complete = ending.status === "returned";
  const stance =
    complete || writes.length > 0 ? { value: complete ? ending.value : null, writes, complete } : undefined;
  if (passed) return { verdict: "passed", ...spent, stance };
  const wrongWrites = writes.length > 0 && !sameWrites;
  return { verdict: "failed", why: why ?? "The grade hook failed it.", ...spent, stance, wrongWrites };
}
