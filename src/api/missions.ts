import type { Host } from "../engine/host.ts";
import { cancelMission } from "../engine/plans/cancel.ts";
import { type Database, type Loaded, timeOf } from "../ledger/database.ts";
import type { Erased } from "../ledger/erase.ts";
import { checkedLabels, hasLabels, type Labels } from "../ledger/labels.ts";
import {
  cancellations,
  type MissionDetail,
  type MissionRecord,
  type MissionState,
  type MissionSummary,
  missionKey,
  missions,
  missionsNamed,
  outcomes,
  readJournal,
  tenantIndex,
} from "../ledger/missions.ts";
import type { Effect } from "../ledger/outcome.ts";
import { isOwned } from "../ledger/owner.ts";
import { type Pruned, type PruneFilter, prune } from "../ledger/prune.ts";
import { missionsAbout } from "../ledger/search.ts";
import { mailboxes } from "../ledger/signals.ts";
import { effectOf, rowsOf } from "../ledger/writes/rows.ts";
import { refuseUnknownOptions } from "../tools/descriptor.ts";
import { type Erasure, eraseSubject, labelIndex } from "./erase.ts";
import { checkFilter, type Filter, LedgerError, matches } from "./ledger.ts";
import { type Between, periodOf } from "./period.ts";
import { type UndoOptions, undoAndEnd } from "./undo.ts";

export const MISSION_STATES: readonly MissionState[] = [
  "queued",
  "running",
  "interrupted",
  "waiting",
  "returned",
  "subject-failure",
  "provider-failure",
  "runtime-failure",
  "in-doubt",
  "planned",
  "diverged",
  "cancelled",
];

/** A write that still stands is `done`, and says why in `notUndone`. */
export type UndoneMission = MissionSummary & { effects: Effect[] };

const summaryOf = (loaded: Loaded<MissionRecord>): MissionSummary =>
  loaded.value.state === "running" && !isOwned(loaded) ? { ...loaded.value, abandoned: true } : loaded.value;

export interface MissionFilter extends Filter<MissionState>, Between {
  /** Only missions that have all of these. */
  labels?: Labels | undefined;
  /** A label's value, or a key or an id in one of its writes, in any case. */
  search?: string | undefined;
}

function indexFor({ tenant, state }: Filter<MissionState>, labels: Labels | undefined): string {
  if (labels) return labelIndex(labels);
  if (tenant !== undefined) return state ? `${tenantIndex(tenant)}/${state}` : tenantIndex(tenant);
  return state ? `state/${state}` : "all";
}

/** What an operator can see of missions and do to them. It needs no tools. */
export class MissionApi {
  private readonly database: Database;

  /** A runtime has the tools, so it undoes a mission itself. A client leaves that to a worker. */
  private readonly host: Host | undefined;

  constructor(database: Database, host?: Host) {
    this.database = database;
    this.host = host;
  }

  /** Oldest first. `after` is the `id` of the last of the page before, or its name. */
  async list(filter: MissionFilter = {}): Promise<MissionSummary[]> {
    checkFilter(filter, MISSION_STATES, ["labels", "search", "since", "until"]);
    const { database } = this;
    const [labels, period] = [checkedLabels(filter.labels), periodOf(filter)];
    const { since = 0, until = Infinity } = period;
    const named = filter.after && (await database.get(missions, missionKey(filter.after, filter.tenant)));
    const paging = { ...filter, ...period, after: named ? named.value.id : filter.after };
    const keep = (record: MissionRecord): boolean =>
      matches(filter)(record) && hasLabels(record.labels, labels) && since <= timeOf(record) && timeOf(record) < until;
    if (filter.search !== undefined) {
      const found = await missionsAbout(database, filter.search, paging);
      return found.map(summaryOf).filter(keep).slice(0, filter.limit);
    }
    const listing =
      filter.mission === undefined
        ? database.list(missions, indexFor(filter, labels), paging, keep)
        : missionsNamed(database, filter.mission, paging, keep);
    return (await listing).map(summaryOf);
  }

  async get(mission: string, { tenant }: { tenant?: string | undefined } = {}): Promise<MissionDetail | undefined> {
    const { database } = this;
    const id = missionKey(mission, tenant);
    const [loaded, stored, cancellation, mailbox, journal] = await Promise.all([
      database.get(missions, id),
      database.get(outcomes, id),
      database.get(cancellations, id),
      database.get(mailboxes, id),
      readJournal(database, id),
    ]);
    if (!loaded) return undefined;
    const outcome = stored?.value.outcome;
    return {
      ...summaryOf(loaded),
      // A tombstone has neither.
      mission,
      ...(tenant !== undefined && { tenant }),
      outcome: outcome?.status === loaded.value.state ? outcome : undefined,
      journal,
      signals: mailbox?.value.signals.map(({ name, at, by }) => ({ name, at, by })),
      cancellation: cancellation && { by: cancellation.value.by, at: cancellation.value.at },
    };
  }

  /**
   * Ends a mission for good, and rejects the plan that it waits on. From now on it can claim no write; one that is
   * running stays so until its writes in flight have settled. One that has returned is left as it is.
   */
  async cancel(mission: string, options: UndoOptions & { undo?: boolean | undefined } = {}): Promise<MissionSummary> {
    refuseUnknownOptions("missions.cancel", options, ["tenant", "by", "undo"]);
    const { tenant, by = "operator", undo } = options;
    if (undo) return this.undo(mission, { tenant, by });
    const loaded = await cancelMission(this.database, missionKey(mission, tenant), by);
    if (!loaded) throw new LedgerError(`There is no mission ${mission}${tenant ? ` of the tenant ${tenant}` : ""}.`);
    return summaryOf(loaded);
  }

  /** Ends a mission for good, even one that has returned, and undoes its writes, last first. */
  async undo(mission: string, options: UndoOptions = {}): Promise<UndoneMission> {
    refuseUnknownOptions("missions.undo", options, ["tenant", "by"]);
    const { database } = this;
    await undoAndEnd(database, this.host, mission, options);
    const loaded = (await database.get(missions, missionKey(mission, options.tenant))) as Loaded<MissionRecord>;
    const effects = (await rowsOf(database, loaded.value)).map(({ value }) => effectOf(value));
    return { ...summaryOf(loaded), effects };
  }

  /** Erases the payloads of finished missions. Their ids, their business keys and their doubts are kept. */
  prune(filter: PruneFilter = {}): Promise<Pruned> {
    return prune(this.database, filter);
  }

  /** Cancels and prunes the missions about one subject, and erases their labels and the text of their keys. */
  erase(erasure: Erasure): Promise<Erased> {
    return eraseSubject(this.database, erasure);
  }
}
