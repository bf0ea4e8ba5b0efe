import { canonical, digest } from "../data/canonical.ts";
import { type MissionRequest, recordedOutcome, refuseOtherJob } from "../engine/admission.ts";
import type { Host } from "../engine/host.ts";
import { type MissionOptions, runMission } from "../engine/run-mission.ts";
import type { Loaded } from "../ledger/database.ts";
import { type MissionRecord, readJournal } from "../ledger/missions.ts";
import { noUsage, type Outcome, Stop, subjectFailure } from "../ledger/outcome.ts";
import { isOwned } from "../ledger/owner.ts";
import { unbegun } from "./resumption.ts";

/** A message's id often comes from a browser, so it must not be able to name a mission outside its chat. */
export const missionOfMessage = (session: string, id: string): string => `message-${digest(canonical([session, id]))}`;

const CUT_SHORT = new Set<MissionRecord["state"]>(["running", "interrupted", "runtime-failure"]);

interface Resent {
  stored: Loaded<MissionRecord>;
  text: string;
  /** Its job has no `chat`, since a message goes on from the history that it was first sent with. */
  request: MissionRequest;
  /** The chat still follows it, and so will learn what comes of it. */
  isOpen: boolean;
}

/** Answers a message whose id its chat has seen before, as running a mission's id again does. */
export function answerAgain(host: Host, resent: Resent, options: MissionOptions): Promise<Outcome> {
  const { mission } = resent.request;
  return outcomeOf(host, resent, options).catch((error) => ({ ...unbegun(error), mission }));
}

async function outcomeOf(host: Host, { stored, text, request, isOpen }: Resent, options: MissionOptions) {
  const { mission, tenant } = request;
  const record = stored.value;
  refuseOtherJob(record, request);
  const [first] = await readJournal(host.database, record.id);
  const chat = first?.type === "job" && "agent" in first.job ? first.job.chat : undefined;
  if (first?.type !== "job" || !chat) return recordedOutcome(host.database, record, mission);
  if (chat.message !== text) {
    const message = "That id is taken by a message with other text. Use a new id for a new message.";
    throw new Stop(subjectFailure("mission-conflict", message));
  }
  if (isOpen) return runMission(host, { ...request, job: { ...first.job, ...request.job } }, options);
  if (isOwned(stored) || record.state === "queued") return runMission(host, { mission, tenant }, options);
  if (!CUT_SHORT.has(record.state)) return recordedOutcome(host.database, record);
  // A later message may have withdrawn its request, or done its work in another way.
  const message = "This message was cut short, and the chat has gone on without it. Send it under a new id if need be.";
  const outcome: Outcome = { ...subjectFailure("superseded", message), mission, usage: noUsage(), effects: [] };
  return outcome;
}
