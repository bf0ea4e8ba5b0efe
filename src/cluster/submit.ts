import type { DataMap } from "../data/data.ts";
import {
  type MissionRequest,
  newMission,
  nextFor,
  refuseOtherJob,
  resumedOptions,
  type StoredOptions,
} from "../engine/admission.ts";
import type { Fingerprint } from "../engine/fingerprint.ts";
import { type Database, type Loaded, Transaction } from "../ledger/database.ts";
import type { Entry } from "../ledger/entries.ts";
import { announce } from "../ledger/events.ts";
import { Journal, newSeed } from "../ledger/journal.ts";
import {
  concluded,
  type JournalPart,
  journalLog,
  type MissionRecord,
  missions,
  readJournal,
} from "../ledger/missions.ts";
import { noUsage } from "../ledger/outcome.ts";
import { isOwned } from "../ledger/owner.ts";
import type { Queueing } from "../ledger/queueing.ts";

export interface Submission {
  request: MissionRequest;
  queue: Queueing;
  runAt?: number | undefined;
  /** As far as the submitter knows them. The first worker to run the mission supplies the rest. */
  secrets?: string[] | undefined;
  fingerprint?: Fingerprint | undefined;
}

export interface Submitted {
  record: MissionRecord;
  /** The mission as it stood, if its id was not new. */
  before?: MissionRecord | undefined;
  /** The line of another row of the same batch that has this id. Nothing was changed. */
  twin?: number | undefined;
}

const attempt = (number: number): Entry => ({ type: "attempt", number, seed: newSeed(), at: Date.now() });

/** The record of a mission that is to run: in line, or waiting for its time. Its event is added to `transaction`. */
function inLine(record: MissionRecord, runAt: number | undefined, transaction: Transaction): MissionRecord {
  if (runAt !== undefined && runAt > Date.now()) {
    const { mission, usage = noUsage() } = record;
    return concluded(record, { status: "waiting", until: runAt, mission, usage, effects: [] }, transaction);
  }
  announce(transaction, record, { type: "mission", state: "queued" });
  return { ...record, state: "queued", reason: undefined, owner: undefined, updatedAt: Date.now() };
}

/** A new mission's record, with all else that is stored with it added to `transaction`. */
export function submitted(submission: Submission, transaction: Transaction): MissionRecord {
  const { request, queue, secrets = [], fingerprint, runAt } = submission;
  const made = newMission(request, secrets, [{ type: "job", job: request.job }], transaction);
  return inLine(Object.assign(made, { queue, fingerprint }), runAt, transaction);
}

/** Asking for a stored mission again means what running it again does. Gives undefined if it changed meanwhile. */
async function again(
  database: Database,
  current: Loaded<MissionRecord>,
  { request, queue, fingerprint, runAt }: Submission,
): Promise<Loaded<MissionRecord> | undefined> {
  const record = current.value;
  refuseOtherJob(record, request);
  const next = isOwned(current) ? "give-outcome" : await nextFor(database, record, { isCaller: true, restarts: true });
  if (next === "give-outcome") return current;
  const stored = record.options as StoredOptions;
  const requeue = (change: Partial<MissionRecord>, transaction = new Transaction()) =>
    database.save(missions, current, inLine({ ...record, ...change }, runAt, transaction), transaction);
  if (next === "resume") {
    const options = resumedOptions(stored, request.options);
    return requeue({ queue, options: options as DataMap });
  }
  // The new attempt is stored with the submission, so that the job which follows has only to resume.
  const { entries, attempt: last } = new Journal(await readJournal(database, record.id));
  const part: JournalPart = { from: entries.length, entries: [attempt(last.number + 1)] };
  const fresh = { queue, fingerprint, options: request.options as DataMap, plan: undefined };
  return requeue(fresh, new Transaction().append(journalLog(record.id), part));
}

/** Stores a mission as queued. Once this resolves it will be run, whatever becomes of its job. */
export async function storeSubmission(database: Database, submission: Submission): Promise<Submitted> {
  const { queue } = submission;
  const transaction = new Transaction();
  const record = submitted(submission, transaction);
  if (await database.save<MissionRecord>(missions, undefined, record, transaction)) return { record };
  for (;;) {
    const current = await database.get(missions, record.id);
    if (!current) return storeSubmission(database, submission);
    const earlier = current.value.queue?.batch;
    if (earlier && earlier.run === queue.batch?.run && earlier.line !== queue.batch.line)
      return { record: current.value, twin: earlier.line };
    const saved = await again(database, current, submission);
    if (saved) return { record: saved.value, before: current.value };
  }
}
