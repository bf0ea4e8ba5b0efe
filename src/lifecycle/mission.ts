import { superviseMission } from "../actors/mission.ts";
import { Grants } from "../callables/grants.ts";
import type { Caller } from "../callables/tool.ts";
import type { Concealer } from "../data/conceal.ts";
import { merged } from "../data/merged.ts";
import { type Loaded, Transaction } from "../ledger/database.ts";
import { type Entry, Journal, newSeed, type Spent } from "../ledger/journal.ts";
import { acquire, instant, Lease } from "../ledger/lease.ts";
import { type MissionRecord, missionKey } from "../ledger/missions.ts";
import { type Ending, noUsage, type Outcome, runtimeFailure, Stop, subjectFailure } from "../ledger/outcome.ts";
import { talliesOf } from "../ledger/votes.ts";
import { newMission, type Order, owned, type StoredOptions, scopeOf, type Taken, take } from "../missions/admission.ts";
import { Budget, wallSpent } from "../missions/budget.ts";
import { endingOf } from "../missions/ending.ts";
import { andThen, type Eventually, tried } from "../missions/eventually.ts";
import type { Host, LoopEnding, Run } from "../missions/frame.ts";
import { Gate, type Policy } from "../missions/gate.ts";
import { type Limits, withLimits } from "../missions/limits.ts";
import { type PassOptions, runPass } from "../missions/pass.ts";
import { Progress, type ProgressListener } from "../missions/progress.ts";
import { secretsSoFar, withoutSecrets } from "../missions/secrets.ts";
import { services } from "../missions/services.ts";
import { Writes } from "../missions/writes.ts";
import type { Plan } from "../plans/plan.ts";
import { review } from "../plans/policies.ts";
import { Proceedings } from "../plans/proceedings.ts";
import type { Stale } from "../plans/refresh.ts";
import { keep } from "../preludes/store.ts";
import { Cancellation, LONGEST_TIMER_MS } from "../supervisors/cancellation.ts";
import { endMission, missionSpan } from "../telemetry/conventions.ts";
import type { Span } from "../telemetry/span.ts";
import { Election, leadingModel } from "../voting/election.ts";
import type { Compare } from "../voting/settings.ts";
import { fingerprintOf } from "./fingerprint.ts";

/** What belongs to this caller and is not stored. */
export interface Attendance extends Pick<PassOptions, "agent" | "scope" | "shelf"> {
  signal?: AbortSignal | undefined;
  onProgress?: ProgressListener | undefined;
  /** Told of each entry as it is journalled, secrets and all. */
  onEntry?: ((entry: Entry) => void) | undefined;
  /** The mission is stored only if it comes to write. Its id must be new. */
  lazy?: boolean | undefined;
  /** For a worker, which has already made itself the owner. */
  taken?: Taken | undefined;
  /** Runtime failures, besides a shutdown, after which the mission is `interrupted` and so goes back in line. */
  interruptions?: ReadonlySet<string> | undefined;
  compare?: Compare | undefined;
  /** How many plans in a row a policy has approved, only for them to turn out stale. */
  stalePlans?: number | undefined;
}

/** How a run ended, or the outcome of a mission that was not to be run again. */
type Ended = LoopEnding | Stale | Outcome;

export const SHUTDOWN = "shutdown";
export const shuttingDown = (): Stop =>
  new Stop(runtimeFailure(SHUTDOWN, "The runtime was closed. Run the mission again to resume it."));

/** One host's run of one mission: from taking it, through its passes, to storing its outcome. */
export class Mission implements Run {
  readonly host: Host;
  readonly cancellation: Cancellation;
  readonly progress: Progress | undefined;
  caller: Caller;
  limits: Limits;
  writes: Writes | undefined;
  span: Span | undefined;
  private readonly order: Order | undefined;
  private readonly attendance: Attendance;
  private options: StoredOptions;
  private journal = new Journal();
  private lease: Lease | undefined;
  private opening: Promise<Writes> | undefined;
  /** Of the latest pass, which knows what has been spent. */
  private gate: Gate | undefined;
  private proceedings: Proceedings | undefined;
  private knownScope: string | undefined;
  private wallTimer: NodeJS.Timeout | undefined;
  private forgetSignal: (() => void) | undefined;
  private endActor: ((concluding: unknown) => void) | undefined;

  /** With only a name and a tenant, a stored mission is resumed as it stands and never restarted. */
  constructor(host: Host, order: Order | Pick<Order, "mission" | "tenant">, attendance: Attendance = {}) {
    this.host = host;
    this.order = "job" in order ? order : undefined;
    this.attendance = this.order?.compare ? { compare: this.order.compare, ...attendance } : attendance;
    this.caller = { mission: order.mission, tenant: order.tenant, context: this.order?.context };
    this.options = this.order?.options ?? {};
    this.limits = withLimits(host.limits, this.options.limits);
    this.cancellation = new Cancellation(host.cancellation);
    const { onProgress } = attendance;
    this.progress = onProgress && new Progress(onProgress, order.mission, () => this.secrets);
    if (onProgress || attendance.onEntry) this.journal.onRecord = (entry) => this.tell(entry);
  }

  get scope(): string {
    this.knownScope ??= scopeOf(this.order ?? this.caller);
    return this.knownScope;
  }

  private get secrets(): Concealer {
    return secretsSoFar(this, this.journal, this.attendance.agent?.secrets);
  }

  /** Never rejects: whatever goes wrong is an outcome. */
  run(): Promise<Outcome> {
    const { mission, job } = this.order ?? {};
    if (mission && job) this.span = missionSpan({ mission, subject: "agent" in job ? job.agent : "eval" });
    return tried(() => this.attend()).then(
      (ending) => this.end(ending),
      (error) => this.end(endingOf(error)),
    );
  }

  private end(ending: Ended): Eventually<Outcome> {
    clearTimeout(this.wallTimer);
    this.forgetSignal?.();
    this.cancellation.detach();
    let concluding: Eventually<Outcome>;
    if ("effects" in ending) concluding = ending;
    else concluding = this.lease ? this.conclude(ending, this.lease) : this.outcomeOf(ending as Ending);
    this.endActor?.(concluding);
    return andThen(concluding, (outcome) => {
      if (this.span) endMission(this.span, outcome);
      return this.proceedings?.next ? this.afterPolicies(outcome, this.proceedings.next) : outcome;
    });
  }

  /** A plan that a policy decides is carried out at once. No policy is asked in a dry run, which must send nothing. */
  private async afterPolicies(outcome: Outcome, next: Plan): Promise<Outcome> {
    const stalePlans = next.changes ? (this.attendance.stalePlans ?? 0) + 1 : 0;
    if (outcome.status !== "planned" || this.options.dryRun || !(await review(this, next, stalePlans))) return outcome;
    this.attendance.scope?.undo();
    return new Mission(this.host, this.caller, { ...this.attendance, lazy: false, taken: undefined, stalePlans }).run();
  }

  ledger(): Promise<Writes> {
    this.opening ??= this.create().then(async (created) => {
      if (!created) throw new Error("A mission id that was made to be new is already taken.");
      return this.loadWrites();
    });
    return this.opening;
  }

  private attend(): Promise<Ended> {
    const { signal, lazy, taken } = this.attendance;
    if (signal) this.heed(signal);
    if (!taken) this.cancellation.throwIfCancelled();
    if (this.order) this.startJournal(this.order);
    return lazy ? this.conduct() : this.open().then<Ended>((recorded) => recorded ?? this.conduct());
  }

  private heed(signal: AbortSignal): void {
    const abort = (): void => this.cancellation.cancel(new Stop({ status: "cancelled" }));
    if (signal.aborted) abort();
    signal.addEventListener("abort", abort);
    this.forgetSignal = () => signal.removeEventListener("abort", abort);
  }

  private tell(entry: Entry): void {
    this.progress?.recorded(entry);
    this.attendance.onEntry?.(entry);
  }

  private limitWallTime(): NodeJS.Timeout | undefined {
    const { wallMs } = this.limits;
    if (wallMs > LONGEST_TIMER_MS) return undefined;
    const stop = (): Stop =>
      new Stop(subjectFailure("wall-limit", `The mission ran past its wallMs limit of ${wallMs} ms.`));
    return setTimeout(() => this.cancellation.cancel(stop()), Math.max(0, wallMs - wallSpent(this.journal)));
  }

  private startJournal({ job }: Order): void {
    this.journal.record({ type: "job", job });
    this.startAttempt();
  }

  private startAttempt(spent?: Spent): void {
    this.journal.record({
      type: "attempt",
      number: this.journal.attempt.number + 1,
      seed: newSeed(),
      at: Date.now(),
      ...spent,
    });
  }

  /** Stores the mission as new, and owns it. False if its id is taken. */
  private async create(): Promise<boolean> {
    const { database, secrets } = this.host;
    await keep(this.host.grants.library, database);
    const entries = [...this.journal.entries];
    const transaction = new Transaction();
    const ownSecrets = [...secrets, ...(this.attendance.agent?.secrets ?? [])];
    const record = owned(newMission(this.order as Order, ownSecrets, entries, transaction), this.limits.leaseMs);
    record.trace = this.span?.stored;
    record.fingerprint = fingerprintOf(this.host, this.journal.job);
    const asked = instant();
    const loaded = await acquire(database, undefined, record, transaction);
    if (loaded) this.own(loaded, entries.length).renewed = asked;
    else if (await this.order?.history?.catchUp(database)) return this.create();
    return loaded !== undefined;
  }

  /** Gives the outcome of a mission that is not to be run again. */
  private async open(): Promise<Outcome | undefined> {
    if (!this.order || !(await this.create())) {
      const taken = await (this.attendance.taken ??
        take(this.host, missionKey(this.caller.mission, this.caller.tenant), this.order, this.cancellation));
      if ("status" in taken) return taken;
      const record = taken.loaded.value;
      this.span?.link(record.trace);
      this.span ??= missionSpan(record, this.attendance.taken !== undefined);
      this.journal = new Journal(taken.entries);
      this.options = record.options as StoredOptions;
      this.limits = withLimits(this.host.limits, this.options.limits);
      this.caller = { ...this.caller, context: record.context };
      const lease = this.own(taken.loaded, taken.entries.length);
      if (taken.restart && this.options.sharedBudget) this.startAttempt(new Budget(this.limits, this.journal).spent);
      else if (taken.restart || this.journal.attempt.number === 0) this.startAttempt();
      // A queued mission that is cancelled before its first owner is ended there and then, so it is never taken.
      if (!this.attendance.taken || record.epoch > 1) await lease.verify();
    }
    this.opening = this.loadWrites();
    await this.opening;
    return undefined;
  }

  private own(loaded: Loaded<MissionRecord>, saved: number): Lease {
    const { host, cancellation, caller, limits } = this;
    const lease = new Lease(host.database, loaded, this.journal, saved, (reason) => cancellation.cancel(reason));
    this.lease = lease;
    this.knownScope = loaded.value.scope;
    this.writes = new Writes({ lease, caller, limits, cancellation });
    this.journal.onRecord = (entry: Entry) => {
      lease.flushSoon();
      this.tell(entry);
    };
    if (host.missions.alive)
      this.endActor = superviseMission(host.missions, caller.mission, () => cancellation.cancel(shuttingDown()));
    return lease;
  }

  private async loadWrites(): Promise<Writes> {
    const writes = this.writes as Writes;
    const { epoch, id, scope, plan } = (this.lease as Lease).record;
    // Ending a doubt can mean sending its write again, which a dry run does only for a plan that was approved.
    const grants = this.options.dryRun && plan === undefined ? new Grants(new Map()) : this.host.grants;
    if (epoch > 1 || scope !== id) await writes.load(grants);
    return writes;
  }

  private pass(journal: Journal, policy: Policy): Promise<LoopEnding> {
    const gate = new Gate(this, journal, policy, services);
    if (!policy.rehearsal) this.gate = gate;
    const { agent } = this.attendance;
    const { scope, shelf }: Attendance = policy.rehearsal ? {} : this.attendance;
    return runPass(gate, { agent, scope, shelf, model: leadingModel(journal) ?? this.options.model });
  }

  private conduct(): Promise<LoopEnding | Stale> {
    this.wallTimer = this.limitWallTime();
    const plan = this.lease?.record.plan;
    if (plan === undefined) return this.proceed();
    this.proceedings = new Proceedings();
    const resuming = this.proceedings.resume(this, this.journal, plan, this.pass.bind(this));
    return resuming.then<LoopEnding | Stale>((stale) => stale ?? this.proceed());
  }

  private proceed(): Promise<LoopEnding> {
    const { dryRun: dry, candidates: settings, model } = this.options;
    if (!settings) return this.pass(this.journal, { dry });
    const { agent, compare } = this.attendance;
    const terms = { settings, pass: this.pass.bind(this), dry, model, agent, compare };
    return this.ledger().then(() => new Election(this, this.journal, terms).conduct());
  }

  private outcomeOf(ending: Ending & { output?: string | undefined }): Outcome {
    const { journal, gate, writes, lease } = this;
    const effects = writes ? [...writes.effects, ...(this.proceedings?.effects(journal) ?? [])] : [];
    // What rehearsals spent is in the journal, and in no pass's budget.
    const budget = journal.votes.length > 0 || (lease && !gate) ? new Budget(this.limits, journal) : gate?.budget;
    const secrets = (): Concealer => this.secrets.learn(effects.map(({ args }) => args));
    const outcome: Outcome = merged(withoutSecrets(ending, secrets), {
      mission: this.caller.mission,
      usage: budget?.usage ?? noUsage(),
      effects,
    }) as Outcome;
    if (journal.votes.length > 0) outcome.votes = talliesOf(journal.votes);
    return outcome;
  }

  /** A doubt outranks whatever else ended the mission, since it is what someone must act on. */
  private withDoubts(ending: Ending): Ending {
    if (ending.status === "runtime-failure" && ending.error.reason !== SHUTDOWN) return ending;
    return this.writes?.doubt?.ending ?? ending;
  }

  private async conclude(last: LoopEnding | Stale, lease: Lease): Promise<Outcome> {
    this.journal.onRecord = undefined;
    this.proceedings ??= new Proceedings();
    const { journal, proceedings } = this;
    const outcome = this.outcomeOf(
      last.status === "paused" ? proceedings.pause(lease.record, journal, last) : this.withDoubts(last),
    );
    const reason = outcome.status === "runtime-failure" ? outcome.error.reason : "";
    const isInterrupted = reason === SHUTDOWN || this.attendance.interruptions?.has(reason);
    const storePlans = (transaction: Transaction): void => proceedings.store(transaction, journal, outcome);
    try {
      return await lease.finish(outcome, isInterrupted ? "interrupted" : undefined, storePlans);
    } catch (error) {
      proceedings.next = undefined;
      return outcome.status === "runtime-failure" ? outcome : this.outcomeOf(endingOf(error));
    }
  }
}
