import { v7 as uuidV7 } from "uuid";
import { digest } from "../data/canonical.ts";
import type { Data, DataMap } from "../data/data.ts";
import type { StoredTrace } from "../tools/trace-context.ts";
import { type Collection, type Database, type Loaded, memberOf, type Paging, type Transaction } from "./database.ts";
import type { Entry } from "./entries.ts";
import { announce } from "./events.ts";
import { Format } from "./format.ts";
import { type SegmentRef, withHistory } from "./histories.ts";
import { formatOf } from "./journal-format.ts";
import type { Labels } from "./labels.ts";
import type { Outcome, Status, Usage } from "./outcome.ts";
import type { Queueing } from "./queueing.ts";
import { termIndex, termOf } from "./terms.ts";
import { forgottenMission } from "./tombstones.ts";

/** `interrupted` was stopped by its host, and is resumed as it stands. */
export type MissionState = "queued" | "running" | "interrupted" | Status;

export interface MissionRecord {
  /** Of its tenant and its name; see `missionKey`. */
  id: string;
  order: string;
  mission: string;
  tenant?: string | undefined;
  context?: Data | undefined;
  labels?: Labels | undefined;
  /** An agent's name, or `eval`. */
  subject: string;
  /** Of the job, so that the id cannot be used for another. */
  jobDigest: string;
  /** Of an agent that was passed as a value, and so has no name to tell it from another. */
  agentDigest?: string | undefined;
  /** The key of the mission or session within which its writes' identities hold. */
  scope: string;
  /** The options that it runs with: `model`, `dryRun`, `candidates` and `limits`. */
  options: DataMap;
  secrets: string[];
  state: MissionState;
  /** Counts its owners. A claim is accepted only from the latest. */
  epoch: number;
  /** The lease lasts `leaseMs` from when this record was last touched. */
  owner?: { machine: string; pid: number; leaseMs: number } | undefined;
  /** Hashes of the signatures and preludes that it uses. A worker that differs leaves it queued. */
  fingerprint?: Record<string, string> | undefined;
  /** By an agent's part of the fingerprint, the optional parameters that it has gained since the mission began. */
  addedParams?: Record<string, string[]> | undefined;
  queue?: Queueing | undefined;
  /** Where in a trace it was asked for. */
  trace?: StoredTrace | undefined;
  /** In a session or a chat: the segment of their history that was stored with it. */
  segment?: SegmentRef | undefined;
  /** It has been ended for good. From then on, running it undoes its writes, or only those of its unfinished sagas. */
  undo?: { by: string; at: number; sagasOnly?: true } | undefined;
  /** What it waits for, while its state is `waiting`. */
  wait?: { until?: number | undefined; signals?: string[] | undefined } | undefined;
  /** Its latest plan. */
  plan?: string | undefined;
  createdAt: number;
  updatedAt: number;
  usage?: Usage | undefined;
  /** The reason of a failure. */
  reason?: string | undefined;
  prunedAt?: number | undefined;
  /** Pruning has nothing left to erase from it, its writes or its plans. */
  erased?: true | undefined;
  /** Who had its labels and its writes' keys erased too, and when. */
  erasure?: { by: string; at: number } | undefined;
}

export const tenantIndex = (tenant: string): string => `tenant/${digest(tenant)}`;

/** Of the missions that have a tenant. It also has those without one that version 0.1.0 stored. */
const nameIndex = (mission: string): string => `name/${digest(mission)}`;

/** The other states wait for a person or a host to take the mission further. */
const FINISHED = new Set<MissionState>(["returned", "subject-failure", "provider-failure", "diverged", "cancelled"]);

export const isPrunable = ({ state, erased }: MissionRecord): boolean => FINISHED.has(state) && !erased;

/** Of a session or a chat, whose missions would otherwise each read the records of all those before. */
export const scopeChanges = (scope: string): string => `missions/${scope}`;

/** The reason of a mission that waits while its candidates run as jobs of their own. */
export const VOTING = "voting";

/** Whether there is nothing to be gained from running a mission yet. A signal that it waits for puts it back in line. */
export const isStillWaiting = ({ state, reason, wait }: MissionRecord, now: number): boolean =>
  state === "waiting" && reason !== VOTING && now < (wait?.until ?? Infinity);

export const missions: Collection<MissionRecord> = {
  name: "mission",
  fromTombstone: forgottenMission,
  changeLog: ({ id, scope }) => (scope === id ? undefined : scopeChanges(scope)),
  format: ({ undo, state }) => (undo || state === "waiting" ? Format.third : undefined),
  timed: ({ state, wait }) => (state === "waiting" && wait?.until !== undefined ? [["waking", wait.until]] : []),
  indexes(record) {
    const { mission, state, tenant } = record;
    const indexes = ["all", `state/${state}`];
    if (tenant !== undefined) indexes.push(nameIndex(mission), tenantIndex(tenant), `${tenantIndex(tenant)}/${state}`);
    if (record.labels) indexes.push(...new Set(Object.values(record.labels).map(termOf).map(termIndex)));
    if (isPrunable(record)) indexes.push("prunable");
    if (state === "queued" && record.queue?.obstacle) indexes.push("stranded");
    if (state === "waiting" && record.reason === VOTING) indexes.push("voting");
    return indexes;
  },
};

/** Apart from the mission, so that listing missions does not read their values. */
export const outcomes: Collection<{ id: string; outcome: Outcome }> = {
  name: "outcome",
  format: ({ outcome }) => (outcome.status === "waiting" ? Format.third : undefined),
};

/** Apart from the mission, so that its owner can still settle and finish while every new claim is refused. */
export const cancellations: Collection<{ id: string; by: string; at: number }> = { name: "cancellation" };

/** It starts as the name does, so that missions made together share the store's pages and a commit writes fewer. */
export const missionKey = (mission: string, tenant: string | undefined): string =>
  `m${mission.slice(0, 11).replace(/[^a-zA-Z\d]/g, "_")}${digest(JSON.stringify([tenant ?? null, mission]))}`;

/** The missions of this name, one at most for each tenant, paged as any list is. */
export async function missionsNamed(
  database: Database,
  name: string,
  paging: Paging = {},
  keep: (record: MissionRecord) => boolean = () => true,
): Promise<Loaded<MissionRecord>[]> {
  const [ofTenants, ofNone, start] = await Promise.all([
    database.list(missions, nameIndex(name), paging, (record) => record.tenant !== undefined && keep(record)),
    database.get(missions, missionKey(name, undefined)),
    paging.after === undefined ? undefined : database.get(missions, paging.after),
  ]);
  const follows = (one: Loaded<MissionRecord>, other: Loaded<MissionRecord>): boolean =>
    paging.newestFirst ? memberOf(one.value) < memberOf(other.value) : memberOf(one.value) > memberOf(other.value);
  if (!ofNone || !keep(ofNone.value) || (start && !follows(ofNone, start))) return ofTenants;
  return [...ofTenants, ofNone].sort((one, other) => (follows(one, other) ? 1 : -1)).slice(0, paging.limit);
}

/** A version 7 UUID, which starts with the time. */
export const newMissionId = (): string => uuidV7();

export const journalLog = (id: string): string => `journal/${id}`;

/** A run of entries. It may overlap the one before. One that leaves a gap follows a lost write, and is ignored. */
export interface JournalPart {
  from: number;
  entries: Entry[];
  /** Where the history of the job that it starts with is stored. */
  history?: SegmentRef | undefined;
}

export const appendEntries = (transaction: Transaction, id: string, part: JournalPart): Transaction =>
  transaction.append(journalLog(id), part, Math.max(formatOf(part.entries), part.history ? Format.sharedHistory : 0));

export async function readJournal(database: Database, id: string): Promise<Entry[]> {
  const entries: Entry[] = [];
  const parts = await database.log<JournalPart>(journalLog(id));
  for (const part of parts) {
    if (part.from > entries.length) continue;
    for (const entry of part.entries.slice(entries.length - part.from)) entries.push(entry);
  }
  const place = parts[0]?.history;
  if (!place || entries[0].type !== "job") return entries;
  const job = await withHistory(database, id, entries[0].job, place);
  return job ? entries.with(0, { type: "job", job }) : [];
}

/** The record as it stands with this outcome, which is added to `transaction` with its event. */
export function concluded(
  record: MissionRecord,
  outcome: Outcome,
  transaction: Transaction,
  state: MissionState = outcome.status,
): MissionRecord {
  const plan = outcome.status === "planned" ? outcome.plan.id : undefined;
  const waiting = outcome.status === "waiting" ? outcome : undefined;
  const { until, signal, signals = signal === undefined ? undefined : [signal] } = waiting ?? {};
  const event = { type: "mission", state, plan, ...(until !== undefined && { until }) } as const;
  announce(transaction.overwrite(outcomes, { id: record.id, outcome }), record, event);
  const reason = "error" in outcome ? outcome.error.reason : waiting?.voting && VOTING;
  return {
    ...record,
    state,
    reason,
    wait: waiting && { until, signals },
    queue: record.queue && waiting && !waiting.voting ? { ...record.queue, hasWaited: true } : record.queue,
    owner: undefined,
    plan: plan ?? record.plan,
    usage: outcome.usage,
    updatedAt: Date.now(),
  };
}

export interface MissionSummary extends MissionRecord {
  /** It is `running`, but its host has died or lost its lease. Running it again resumes it. */
  abandoned?: true;
}

export interface MissionDetail extends MissionSummary {
  /** Absent until it has ended, while it runs again, and once it is pruned. */
  outcome?: Outcome | undefined;
  journal: Entry[];
  /** In the order stored, whether or not it has heard them. */
  signals?: { name: string; at: number; by?: string | undefined }[] | undefined;
  cancellation?: { by: string; at: number } | undefined;
}
