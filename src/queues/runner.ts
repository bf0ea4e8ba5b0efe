import { type Loaded, Transaction } from "../ledger/database.ts";
import { announce } from "../ledger/events.ts";
import { acquire, disown } from "../ledger/lease.ts";
import { concluded, type MissionRecord, missions, readJournal } from "../ledger/missions.ts";
import { type Ending, noUsage, type Outcome, runtimeFailure } from "../ledger/outcome.ts";
import type { Queueing } from "../ledger/queueing.ts";
import { effectOf, rowsOf } from "../ledger/rows.ts";
import { owned, type StoredOptions } from "../missions/admission.ts";
import { Cancellation } from "../missions/cancellation.ts";
import { fingerprintOf } from "../missions/fingerprint.ts";
import type { Host } from "../missions/frame.ts";
import { Mission, SHUTDOWN, shuttingDown } from "../missions/mission.ts";
import { BATCH_PAUSED, isDue, queueingOf } from "./agenda.ts";
import { misfits, rekeyedTools } from "./fitness.ts";
import { type Handler, type Queue, ticketFor } from "./queue.ts";

/** After this many deaths with no progress a mission is a suspect, and no worker starts two suspects together. */
const SUSPECT_DEATHS = 2;
/** After this many it is blamed. Those that only shared a worker with it have long since been parted from it. */
export const POISON_DEATHS = 8;
const RETRY_MS = { first: 100, most: 5000 };

/** Failures of this worker, not of the mission, which goes back in line. */
const HANDED_BACK = new Set([SHUTDOWN, BATCH_PAUSED, "store-unavailable", "sandbox-unavailable"]);

export type Happening =
  | { what: "ended"; record: MissionRecord; outcome: Outcome; ms: number }
  | { what: "handed-back"; record: MissionRecord; reason: string }
  | { what: "recovered"; record: MissionRecord }
  | { what: "stranded"; record: MissionRecord; obstacle: string };

export interface RunnerOptions {
  /** Runs missions whose fingerprint differs, under this host's. */
  adopt?: boolean | undefined;
  observe(happening: Happening): void;
}

type Again = Awaited<ReturnType<Handler>>;

const later = (offers: number): Again => ({ retryMs: Math.min(RETRY_MS.most, RETRY_MS.first * 2 ** (offers - 1)) });

/** Turns a ticket into a run of its mission, if the ledger says that the mission is due and this host fits it. */
export class Runner {
  /** How many missions it is running. */
  active = 0;
  private readonly host: Host;
  private readonly queue: Queue;
  private readonly options: RunnerOptions;
  /** Until when, by `performance.now()`, the suspect that was started last is on trial. */
  private trial: { until: number } | undefined;

  constructor(host: Host, queue: Queue, options: RunnerOptions) {
    this.host = { ...host, cancellation: new Cancellation() };
    this.queue = queue;
    this.options = options;
  }

  /** Its missions start no more writes, wait for those in flight, and go back in line. */
  handBack(): void {
    this.host.cancellation.cancel(shuttingDown());
  }

  readonly handle: Handler = async (ticket, offers) => {
    if (this.host.cancellation.reason !== undefined) return { retryMs: RETRY_MS.first };
    // What this host still owes the store may be the last results of this very mission.
    await this.host.database.backlog.catchUp();
    const current = await this.host.database.get(missions, ticket.mission);
    if (!current || !isDue(current)) return undefined;
    const obstacle = await this.obstacleTo(current.value);
    if (obstacle) return this.strand(current, obstacle).then(() => later(offers));
    const deaths = await this.deathsOf(current.value);
    if (deaths && deaths.count >= POISON_DEATHS) return this.blame(current, deaths.count);
    if (!deaths || deaths.count < SUSPECT_DEATHS) return this.run(current, deaths);
    if (this.trial && performance.now() < this.trial.until) return { retryMs: RETRY_MS.first };
    const trial = { until: performance.now() + this.host.limits.leaseMs };
    this.trial = trial;
    return this.run(current, deaths).finally(() => {
      trial.until = 0;
    });
  };

  private async obstacleTo(record: MissionRecord): Promise<string | undefined> {
    const { host, options } = this;
    const isAdoptable = options.adopt && misfits(host, { ...record, fingerprint: undefined }).length === 0;
    const rekeyed = (await rekeyedTools(host, record)).map((tool) => `the tool ${tool} would change a recorded key`);
    const problems = [...(isAdoptable ? [] : misfits(host, record)), ...rekeyed];
    return problems.length > 0
      ? `It waits for a worker that fits it: on the last one, ${problems.join(", ")}.`
      : undefined;
  }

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

  private async blame(current: Loaded<MissionRecord>, deaths: number): Promise<Again> {
    const message = `${deaths} workers in a row died while running this mission, and it got no further. Submit it again once the cause is mended.`;
    await this.endUnrun(current, runtimeFailure("poison-mission", message));
    return undefined;
  }

  private async endUnrun(current: Loaded<MissionRecord>, ending: Ending): Promise<void> {
    const { database } = this.host;
    const record = current.value;
    const effects = (await rowsOf(database, record)).map(({ value }) => effectOf(value));
    const outcome = { ...ending, mission: record.mission, usage: record.usage ?? noUsage(), effects };
    const transaction = new Transaction();
    if (await database.save(missions, current, concluded(record, outcome, transaction), transaction))
      this.options.observe({ what: "ended", record, outcome, ms: 0 });
  }

  private async take(
    current: Loaded<MissionRecord>,
    deaths: Queueing["deaths"],
  ): Promise<Loaded<MissionRecord> | undefined> {
    const { host, options } = this;
    const record = current.value;
    const isRenewed = !record.fingerprint || (options.adopt && misfits(host, record).length > 0);
    const taken: MissionRecord = {
      ...owned(record, (record.options as StoredOptions).limits?.leaseMs ?? host.limits.leaseMs),
      secrets: [...new Set([...record.secrets, ...host.secrets])],
      fingerprint: isRenewed ? fingerprintOf(host, { agent: record.subject }) : record.fingerprint,
      queue: { ...queueingOf(record), obstacle: undefined, deaths },
    };
    return acquire(host.database, current, taken, new Transaction());
  }

  private async run(current: Loaded<MissionRecord>, deaths: Queueing["deaths"]): Promise<Again> {
    const { observe } = this.options;
    const { database } = this.host;
    const began = performance.now();
    const loaded = await this.take(current, deaths);
    if (!loaded) return { retryMs: RETRY_MS.first };
    const record = loaded.value;
    if (deaths) observe({ what: "recovered", record });
    const entries = await readJournal(database, record.id).catch((error) => {
      disown(database, record, loaded.stamp);
      throw error;
    });
    const taken = { loaded, entries, restart: false };
    const mission = new Mission(this.host, record, { taken, interruptions: HANDED_BACK });
    this.active++;
    const outcome = await mission.run();
    this.active--;
    const reason = outcome.status === "runtime-failure" ? outcome.error.reason : "";
    if (HANDED_BACK.has(reason) || reason === "lease-lost") observe({ what: "handed-back", record, reason });
    else observe({ what: "ended", record, outcome, ms: performance.now() - began });
    // The sweep finds the others, which gives whatever failed a moment to recover.
    if (reason === SHUTDOWN) this.queue.add(ticketFor(record));
    return undefined;
  }
}
