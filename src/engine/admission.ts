import { canonical, digest } from "../data/canonical.ts";
import type { Data, DataMap } from "../data/data.ts";
import { foldedName } from "../data/folded-name.ts";
import { type Database, type Loaded, nextOrder, Transaction } from "../ledger/database.ts";
import { argsOf, type Entry, type RequestBody } from "../ledger/entries.ts";
import type { HistoryWriter } from "../ledger/histories.ts";
import type { Labels } from "../ledger/labels.ts";
import { acquire, disown, takenOver } from "../ledger/lease.ts";
import {
  appendEntries,
  cancellations,
  isStillWaiting,
  type JournalPart,
  type MissionRecord,
  missionKey,
  missions,
  outcomes,
  readJournal,
} from "../ledger/missions.ts";
import { noUsage, type Outcome, Stop, subjectFailure } from "../ledger/outcome.ts";
import { isOwned, thisMachine } from "../ledger/owner.ts";
import { FORGOTTEN } from "../ledger/tombstones.ts";
import type { Cancellation } from "../supervisors/cancellation.ts";
import { activeTrace } from "../tools/trace-context.ts";
import { withAddedArguments } from "./fingerprint.ts";
import type { Host } from "./host.ts";
import type { Limits } from "./limits.ts";
import type { Compare, VoteSettings } from "./voting/settings.ts";

/** The options that are stored with a mission, so that whoever resumes it runs it the same way. */
export interface StoredOptions {
  model?: string | undefined;
  dryRun?: boolean | undefined;
  candidates?: VoteSettings | undefined;
  limits?: Partial<Limits> | undefined;
  sharedBudget?: boolean | undefined;
}

/** A mission as a caller asks for it. */
export interface MissionRequest {
  mission: string;
  tenant?: string | undefined;
  context?: Data | undefined;
  labels?: Labels | undefined;
  /** The session that it is part of. */
  session?: string | undefined;
  /** Stores what its job has from the earlier ones of its session. */
  history?: HistoryWriter | undefined;
  /** Adds what must be stored with it, or not at all. It is given the mission's key. */
  alongside?: ((transaction: Transaction, id: string) => void) | undefined;
  job: RequestBody;
  options: StoredOptions;
  /** Of its `candidates` option. A function cannot be stored. */
  compare?: Compare | undefined;
}

export const writeScopeOf = ({
  mission,
  tenant,
  session,
}: Pick<MissionRequest, "mission" | "tenant" | "session">): string => missionKey(session ?? mission, tenant);

export const subjectOf = (job: RequestBody): string => ("agent" in job ? job.agent : "eval");

export const jobDigest = ({ job, context = null }: Pick<MissionRequest, "job" | "context">): string =>
  digest(canonical(["agent" in job ? job.agent : job.program, argsOf(job), context]));

const agentDigest = ({ job }: MissionRequest): string | undefined =>
  "agent" in job && job.definition !== undefined ? digest(canonical(job.definition)) : undefined;

/** A new mission's record, with the first entries of its journal added to `transaction`. */
export function newMission(
  request: MissionRequest,
  secrets: string[],
  entries: Entry[],
  transaction: Transaction,
): MissionRecord {
  const { mission, tenant, context, labels, job } = request;
  const secret = Object.keys(labels ?? {}).find((label) => secrets.map(foldedName).includes(foldedName(label)));
  if (secret) throw new Stop(subjectFailure("invalid-input", `${secret} is a secret field, so it cannot be a label.`));
  const id = missionKey(mission, tenant);
  const now = Date.now();
  const apart = request.history?.store(id, job, transaction);
  const part: JournalPart = apart
    ? { from: 0, entries: entries.with(0, { type: "job", job: apart.job }), history: apart.place }
    : { from: 0, entries };
  appendEntries(transaction, id, part);
  request.alongside?.(transaction, id);
  return {
    id,
    order: nextOrder(),
    mission,
    tenant,
    context,
    labels,
    subject: subjectOf(job),
    jobDigest: jobDigest(request),
    agentDigest: agentDigest(request),
    scope: request.session === undefined ? id : writeScopeOf(request),
    segment: apart?.place,
    options: request.options as DataMap,
    secrets,
    trace: activeTrace(),
    state: "queued",
    epoch: 0,
    createdAt: now,
    updatedAt: now,
  };
}

export function owned(record: MissionRecord, leaseMs: number): MissionRecord {
  const owner = { machine: thisMachine(), pid: process.pid, leaseMs };
  return {
    ...record,
    state: "running",
    reason: undefined,
    wait: undefined,
    epoch: record.epoch + 1,
    owner,
    updatedAt: Date.now(),
  };
}

/** Whoever takes a mission may know of secret fields that a client, or an older config, did not. */
export const withSecrets = (record: MissionRecord, names: readonly string[]): MissionRecord => ({
  ...record,
  secrets: [...new Set([...record.secrets, ...names])],
});

export function refuseOtherJob(record: MissionRecord, request: MissionRequest): void {
  // A tombstone does not know its job, and refuses every one.
  if (record.jobDigest === FORGOTTEN) return;
  // An agent with no name may be mended and run again, but it is never given what another agent returned.
  const isOtherAgent = record.state === "returned" && record.agentDigest !== agentDigest(request);
  if (record.jobDigest === jobDigest(request) && !isOtherAgent) return;
  const message = `The mission ${request.mission} already exists with another agent, input or context. Use a new id for new work.`;
  throw new Stop(subjectFailure("mission-conflict", message));
}

export async function recordedOutcome(
  database: Database,
  record: MissionRecord,
  mission = record.mission,
): Promise<Outcome> {
  const stored = await database.get(outcomes, record.id);
  if (stored) return stored.value.outcome;
  const message = `The mission ${mission} ended as ${record.state} and has been pruned. It is not run again.`;
  return {
    ...subjectFailure("mission-pruned", message),
    mission,
    usage: record.usage ?? noUsage(),
    effects: [],
  };
}

type Next = "give-outcome" | "resume" | "restart";

/** `restarts` is true only for a caller who asks afresh: not for a redelivered job, nor for one who only waited. */
export async function nextFor(
  database: Database,
  record: MissionRecord,
  { isCaller, restarts, now = Date.now() }: { isCaller: boolean; restarts: boolean; now?: number },
): Promise<Next> {
  if (record.prunedAt) return "give-outcome";
  switch (record.state) {
    case "returned":
    case "planned":
    case "diverged":
      return "give-outcome";
    case "waiting":
      return isStillWaiting(record, now) ? "give-outcome" : "resume";
    case "cancelled":
      // An aborted signal speaks only for the caller who gave it. A person's cancellation is final.
      return isCaller && !(await database.get(cancellations, record.id)) ? "resume" : "give-outcome";
    case "subject-failure":
    case "provider-failure":
      return restarts ? "restart" : "give-outcome";
    case "runtime-failure":
      return record.reason !== "replay-diverged" ? "resume" : restarts ? "restart" : "give-outcome";
    default:
      return "resume";
  }
}

/**
 * A caller can make a resumed mission dry, or change its limits, its model or how it votes. None can make a dry one
 * live, or start voting on programs that are halfway through.
 */
export function resumedOptions(stored: StoredOptions, asked: StoredOptions = {}): StoredOptions {
  const candidates = stored.candidates && (asked.candidates ?? stored.candidates);
  return { ...stored, ...asked, dryRun: stored.dryRun || asked.dryRun, candidates };
}

/**
 * Resuming this mission would send the writes of a decided plan, or its undos, which is not for a dry run to do. Only a mission that
 * was dry from the start, and whose plan someone has begun to apply, is resumed by the call that started it.
 */
const wouldApplyPlan = ({ plan, state, options, undo }: MissionRecord): boolean =>
  undo !== undefined || (plan !== undefined && (state === "queued" || !options.dryRun));

export interface Taken {
  loaded: Loaded<MissionRecord>;
  entries: Entry[];
  restart: boolean;
}

/** Becomes the owner of a stored mission, waiting while another is, or gives the outcome that it already has. */
export async function take(
  { database, limits, secrets, clock, grants }: Pick<Host, "database" | "limits" | "secrets" | "clock" | "grants">,
  id: string,
  request: MissionRequest | undefined,
  cancellation: Cancellation,
): Promise<Taken | Outcome> {
  const isCaller = request !== undefined;
  // What this host still owes the store may be this very mission's last results.
  await database.backlog.catchUp();
  for (let looks = 0; ; looks++) {
    const current = await database.get(missions, id);
    if (!current) throw new Stop(subjectFailure("unknown-mission", "There is no such mission."));
    if (request && (looks === 0 || !isOwned(current))) refuseOtherJob(current.value, request);
    if (isOwned(current)) {
      await cancellation.pause(looks);
      continue;
    }
    const next = await nextFor(database, current.value, {
      isCaller,
      restarts: isCaller && looks === 0,
      now: clock.wall(),
    });
    const restart = next === "restart";
    if (next === "give-outcome" || (!restart && request?.options.dryRun && wouldApplyPlan(current.value)))
      return recordedOutcome(database, current.value, request?.mission);
    const stored = current.value.options as StoredOptions;
    const options = restart && request ? request.options : resumedOptions(stored, request?.options);
    const record = {
      ...withSecrets(withAddedArguments(current.value, { grants }), secrets),
      options: options as DataMap,
      plan: restart ? undefined : current.value.plan,
    };
    const transaction = new Transaction();
    if (request && restart && agentDigest(request) !== record.agentDigest) {
      // Whoever resumes this attempt, or applies its plan, must run the agent as it is now.
      const from = (await readJournal(database, id)).length;
      appendEntries(transaction, id, { from, entries: [{ type: "job", job: request.job }] });
      record.agentDigest = agentDigest(request);
    }
    const loaded = await acquire(
      database,
      current,
      owned(record, options.limits?.leaseMs ?? limits.leaseMs),
      transaction,
    );
    if (!loaded) continue;
    return withJournal(database, loaded, restart);
  }
}

/** A mission whose journal cannot be read cannot be run, and is given up at once. */
export async function withJournal(
  database: Database,
  loaded: Loaded<MissionRecord>,
  restart = false,
  reading = readJournal(database, loaded.value.id),
): Promise<Taken> {
  try {
    return { loaded, entries: await reading, restart };
  } catch (error) {
    disown(database, loaded.value, loaded.version);
    throw error;
  }
}

/** Takes a mission on from an executor of this host that crashed. The new epoch fences whatever is left of that one. */
export async function retake(database: Database, held: Loaded<MissionRecord>): Promise<Taken> {
  const loaded = await acquire(database, held, { ...held.value, epoch: held.value.epoch + 1 }, new Transaction());
  if (!loaded) throw takenOver();
  return withJournal(database, loaded);
}
