import type { Data } from "../data/data.ts";
import { Redactor } from "../data/redactor.ts";
import type { Reply } from "../lisp/protocol.ts";
import { argsOf, type ChatMemory, type Entry } from "./entries.ts";
import type { MissionRecord } from "./missions.ts";
import type { Outcome, Stance } from "./outcome.ts";

// Where a mission holds users' data. Only that is searched for secret fields, since a secret may well be called
// `address`, `text` or `value`, as fields of the journal itself are.

const inReply = (reply: Reply): Data =>
  "value" in reply ? reply.value : "error" in reply && (reply.error.data ?? null);

const inSteps = (steps: ChatMemory["steps"] = []): Data =>
  steps.map((step) => "answers" in step && step.answers.map(({ reply }) => inReply(reply)));

const inStance = ({ value, writes }: Stance): Data => [value, writes.map(({ args }) => args)];

export function payloadsOf(entry: Entry): Data {
  switch (entry.type) {
    case "job": {
      const { job } = entry;
      return [argsOf(job), inSteps("agent" in job ? job.chat?.steps : job.history), job.secrets ?? null];
    }
    case "call":
      return [entry.args, entry.write?.args ?? null, inReply(entry.reply)];
    case "vote":
      return entry.ballots.map(({ entries, stance, secrets = null }) => [
        entries.map(payloadsOf),
        stance ? inStance(stance) : null,
        secrets,
      ]);
    default:
      return null;
  }
}

/** Hides every secret that has passed through a stored mission. */
export function secretsIn({
  secrets,
  context = null,
  journal,
  outcome,
}: Pick<MissionRecord, "secrets" | "context"> & {
  journal: readonly Entry[];
  outcome?: Outcome | undefined;
}): Redactor {
  const redactor = new Redactor(secrets);
  if (!redactor.isNeeded) return redactor;
  const ending = [outcome?.status === "returned" && outcome.value, outcome?.effects.map(({ args }) => args) ?? null];
  return redactor.learn([journal.map(payloadsOf), ending, context]);
}

/** A client that submits a mission has no tools, so which fields are secret is not known until a host takes it. */
export const knowsItsSecrets = ({ epoch, fingerprint }: MissionRecord): boolean =>
  epoch > 0 || fingerprint !== undefined;
