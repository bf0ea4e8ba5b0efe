import { SHUTDOWN, shuttingDown } from "../actors/mission.ts";
import { owned, type StoredOptions, withJournal, withSecrets } from "../engine/admission.ts";
import { fingerprintOf, withAddedArguments } from "../engine/fingerprint.ts";
import type { Host } from "../engine/host.ts";
import { runMission } from "../engine/run-mission.ts";
import { type Loaded, Transaction } from "../ledger/database.ts";
import type { Entry } from "../ledger/entries.ts";
import { announce } from "../ledger/events.ts";
import { acquire } from "../ledger/lease.ts";
import { type MissionRecord, missions, readJournal, VOTING } from "../ledger/missions.ts";
import type { Outcome } from "../ledger/outcome.ts";
import type { Queueing } from "../ledger/queueing.ts";
import { Cancellation } from "../supervisors/cancellation.ts";
import { BatchBudgets } from "./batches/budget.ts";
import { incompatibilities, obstacleTo } from "./compatibility.ts";
import { scatteringCollector } from "./polls/collector.ts";
import { VoteCoordinator } from "./polls/coordinator.ts";
import {
  type Again,
  type FlowQueue,
  type Handler,
  type Queue,
  queuedRequestFor,
  WAKE_AHEAD_MS,
  WAKING,
} from "./queue.ts";
import { refer } from "./reviews.ts";
import { endUnrun, INTERRUPTIONS, isDue, isVoting, queueingOf } from "./scheduler.ts";
import { POISON_DEATHS, poisoned, Suspects } from "./suspects.ts";

const RETRY_MS = { first: 100, most: 5000 };
/** A candidate that this many workers have had to pass over has no worker left that fits it. */
const PATIENT_OFFERS = 5;

export type Happening =
  | { what: "ended"; record: MissionRecord; outcome: Outcome; ms: number }
  | { what: "handed-back"; record: MissionRecord; reason: string }
  | { what: "recovered"; record: MissionRecord }
  | { what: "woken"; record: MissionRecord; lateMs: number }
  | { what: "stranded"; record: MissionRecord; obstacle: string };

export interface RunnerOptions {
  /** Runs missions whose fingerprint differs, under this host's. */
  adopt?: boolean | undefined;
  observe(happening: Happening): void;
}

const later = (offers: number): Again => ({ retryMs: Math.min(RETRY_MS.most, RETRY_MS.first * 2 ** (offers - 1)) });

/** Turns a request into a run of its mission, if the ledger says that the mission is due and this host fits it. */
export class Runner {
  /** How many requests it has in hand. */
  active = 0;
  /** With a queue that has no flows, a mission runs its own candidates. */
  readonly coordinator: VoteCoordinator | undefined;
  private readonly host: Host;
  private readonly queue: Queue;
  private readonly options: RunnerOptions;
  private readonly suspects: Suspects;
  private readonly budgets: BatchBudgets;
  private readonly shutdown = new Cancellation();
  private lenientUntil = 0;

  constructor(host: Host, queue: Queue | FlowQueue, options: RunnerOptions) {
    this.host = host;
    this.queue = queue;
    this.options = options;
    this.coordinator = "addFlow" in queue ? new VoteCoordinator(host, queue, this.shutdown) : undefined;
    this.suspects = new Suspects(host.limits.leaseMs);
    this.budgets = new BatchBudgets(host);
  }

  /** Its missions start no more writes, wait for those in flight, and go back in line. */
  handBack(): void {
    this.shutdown.cancel(shuttingDown());
  }

  /**
   * After an outage of the store every lease looks lapsed, though its owner may be alive and about to renew it or to
   * settle a write. Taking its mission now would make a doubt of that write.
   */
  allowForOutage(): void {
    this.lenientUntil = performance.now() + this.host.limits.leaseMs / 2;
  }

  readonly handle: Handler = async ({ mission, id, candidate }, { offers, stalls }) => {
    const { host, suspects, coordinator } = this;
    if (this.shutdown.reason !== undefined) return later(1);
    this.active++;
    try {
      // What this host still owes the store may be the last results of this very mission.
      await host.database.backlog.catchUp();
      const current = await host.database.get(missions, mission);
      // A timer can fire a moment early, and so can a request that another machine's clock timed.
      const earlyMs = current?.value.state === "waiting" ? (current.value.wait?.until ?? 0) - Date.now() : 0;
      if (earlyMs > 0 && earlyMs <= WAKE_AHEAD_MS && id.endsWith(WAKING)) return { retryMs: earlyMs };
      if (!current || !(candidate === undefined ? isDue(current) : isVoting(current.value))) return undefined;
      const leniencyMs = current.value.state === "running" ? Math.ceil(this.lenientUntil - performance.now()) : 0;
      if (leniencyMs > 0) return { retryMs: leniencyMs };
      const obstacle = await obstacleTo(host, current.value, this.options.adopt);
      if (obstacle && (candidate === undefined || offers >= PATIENT_OFFERS)) await this.strand(current, obstacle);
      if (obstacle) return later(offers);
      if (candidate !== undefined)
        return await suspects.admit(stalls, async () => coordinator?.run(current, candidate, stalls));
      const deaths = await this.deathsOf(current.value);
      if (deaths && deaths.count >= POISON_DEATHS) return await this.blame(current, deaths.count);
      return await suspects.admit(deaths?.count ?? 0, () => this.run(current, deaths));
    } finally {
      this.active--;
    }
  };

  /** Says why once. Workers that differ in different ways would otherwise rewrite it at every offer. */
  private async strand(current: Loaded<MissionRecord>, obstacle: string): Promise<void> {
    const record = current.value;
    if (record.state === "queued" && record.queue?.obstacle) return;
    const queue = { ...queueingOf(record), obstacle };
    const stranded: MissionRecord = {
      ...record,
      state: "queued",
      reason: "no-fitting-worker",
      owner: undefined,
      queue,
    };
    const transaction = announce(new Transaction(), record, { type: "stranded" });
    if (await this.host.database.save(missions, current, stranded, transaction))
      this.options.observe({ what: "stranded", record, obstacle });
  }

  /** A mission that is due while it is still marked as running has lost a worker. */
  private async deathsOf(record: MissionRecord): Promise<Queueing["deaths"]> {
    if (record.state !== "running") return undefined;
    const { length: entries } = await readJournal(this.host.database, record.id);
    const earlier = record.queue?.deaths;
    return { entries, count: earlier?.entries === entries ? earlier.count + 1 : 1 };
  }

  private async blame(current: Loaded<MissionRecord>, deaths: number): Promise<undefined> {
    const outcome = await endUnrun(this.host.database, current, poisoned(deaths));
    if (outcome) this.options.observe({ what: "ended", record: current.value, outcome, ms: 0 });
  }

  private take(current: Loaded<MissionRecord>, deaths: Queueing["deaths"]): Promise<Loaded<MissionRecord> | undefined> {
    const { host, options } = this;
    const record = withAddedArguments(current.value, host);
    const { limits, dryRun } = record.options as StoredOptions;
    const isRenewed = !record.fingerprint || (options.adopt && incompatibilities(host, record).length > 0);
    const hasPolicies = !dryRun && Object.keys(host.policies).length > 0;
    const taken: MissionRecord = {
      ...owned(withSecrets(record, host.secrets), limits?.leaseMs ?? host.limits.leaseMs),
      fingerprint: isRenewed ? fingerprintOf(host, { agent: record.subject }) : record.fingerprint,
      queue: {
        ...queueingOf(record),
        obstacle: undefined,
        deaths,
        reviewMs: hasPolicies ? host.limits.toolTimeoutMs : undefined,
        isReviewRepeated: undefined,
      },
    };
    return acquire(host.database, current, taken, new Transaction());
  }

  private async execute(loaded: Loaded<MissionRecord>, journal: Promise<Entry[]>): Promise<Outcome> {
    const { host, coordinator, budgets } = this;
    const taken = await withJournal(host.database, loaded, false, journal);
    const shutdown = new Cancellation(this.shutdown);
    return runMission(host, loaded.value, {
      taken,
      shutdown,
      interruptions: INTERRUPTIONS,
      meter: budgets.meterFor(loaded.value.queue?.batch, (stop) => shutdown.cancel(stop)),
      collectBallots: coordinator && scatteringCollector(loaded),
    }).finally(() => shutdown.detach());
  }

  private async run(current: Loaded<MissionRecord>, deaths: Queueing["deaths"]): Promise<Again> {
    const { observe } = this.options;
    const began = performance.now();
    const read = (): Promise<Entry[]> => readJournal(this.host.database, current.value.id);
    // A mission that has had no owner has a journal that stands still, so reading it need not wait for the taking.
    const early = current.value.epoch === 0 ? read() : undefined;
    early?.catch(() => {});
    const loaded = await this.take(current, deaths);
    if (!loaded) return later(1);
    const record = loaded.value;
    const until = current.value.state === "waiting" ? current.value.wait?.until : undefined;
    if (until !== undefined) observe({ what: "woken", record, lateMs: Date.now() - until });
    if (deaths) observe({ what: "recovered", record });
    const outcome = await this.execute(loaded, early ?? read());
    const reason = outcome.status === "runtime-failure" ? outcome.error.reason : "voting" in outcome ? VOTING : "";
    if (INTERRUPTIONS.has(reason) || reason === VOTING || reason === "lease-lost")
      observe({ what: "handed-back", record, reason });
    else observe({ what: "ended", record, outcome, ms: performance.now() - began });
    // The sweep finds those that were interrupted otherwise, which gives whatever failed a moment to recover.
    if (reason === SHUTDOWN) this.queue.add(queuedRequestFor(record));
    else if (reason === VOTING) await this.openPoll(record);
    else if (outcome.votes) await this.coordinator?.tidy(record.id);
    if (outcome.status === "planned" && record.queue?.reviewMs)
      await refer(this.host.database, record.id, outcome.plan.id);
    return undefined;
  }

  private async openPoll({ id }: MissionRecord): Promise<void> {
    const waiting = await this.host.database.get(missions, id);
    if (waiting && isVoting(waiting.value)) await this.coordinator?.tend(waiting);
  }
}
