import { type ActorContext, type MissionExecutor, SHUTDOWN } from "../actors/mission.ts";
import type { Redactor } from "../data/redactor.ts";
import { type Loaded, Transaction } from "../ledger/database.ts";
import type { Entry, Spent } from "../ledger/entries.ts";
import { Journal } from "../ledger/journal.ts";
import { acquire, instant, Lease, type LeaseTerms } from "../ledger/lease.ts";
import { type MissionRecord, missionKey } from "../ledger/missions.ts";
import { type Ending, noUsage, type Outcome, Stop, subjectFailure } from "../ledger/outcome.ts";
import { keep } from "../ledger/preludes.ts";
import { talliesOf } from "../ledger/votes.ts";
import { KnownRows } from "../ledger/writes/known-rows.ts";
import { Writes } from "../ledger/writes/writes.ts";
import { Cancellation } from "../supervisors/cancellation.ts";
import { type Clock, LONGEST_TIMER_MS } from "../supervisors/clock.ts";
import { Grants } from "../tools/grants.ts";
import type { Caller } from "../tools/tool.ts";
import {
  type MissionRequest,
  newMission,
  owned,
  retake,
  type StoredOptions,
  subjectOf,
  type Taken,
  take,
  writeScopeOf,
} from "./admission.ts";
import { Budget, wallSpent } from "./budget.ts";
import { endingOf, isFault } from "./ending.ts";
import { fingerprintOf } from "./fingerprint.ts";
import type { LoopEnding, Run } from "./frame.ts";
import { Gate, type PassMode } from "./gate/gate.ts";
import type { Host } from "./host.ts";
import { type Limits, withLimits } from "./limits.ts";
import { services } from "./loop/services.ts";
import { type PassOptions, runPass } from "./pass.ts";
import type { Pass } from "./plans/apply.ts";
import { rejectPlanIfCancelled } from "./plans/cancel.ts";
import { PlanState } from "./plans/plan-state.ts";
import type { Stale } from "./plans/refresh.ts";
import { takeBaseline } from "./plans/rereads.ts";
import { Progress, type ProgressListener } from "./progress.ts";
import { underCurrentNames } from "./renames.ts";
import { secretsSoFar, withoutSecrets } from "./secrets.ts";
import { missionSpan } from "./telemetry/conventions.ts";
import type { Span } from "./telemetry/span.ts";
import { undoMission } from "./undo/mission.ts";
import { undoOpenSagas } from "./undo/sagas.ts";
import { Election, leadingModel } from "./voting/election.ts";
import type { Collector } from "./voting/poll.ts";
import type { Compare } from "./voting/settings.ts";

/** With only a name and a tenant, a stored mission is resumed as it stands and never restarted. */
export type MissionTarget = MissionRequest | Pick<MissionRequest, "mission" | "tenant">;

/** What belongs to this caller and is not stored. */
export interface ExecutorOptions extends Pick<PassOptions, "agent" | "scope" | "scopeCache">, Pick<Run, "meter"> {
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
  collectBallots?: Collector | undefined;
}

const currentNameIn = (host: Host) => (tool: string) => host.grants.currentName(tool);

/** One host's run of one mission. `run` is its table of contents. */
export class Executor implements Run, MissionExecutor<Outcome> {
  readonly host: Host;
  /** Outlasts `cancellation` only when `wallMs` runs out, so that sagas can still be undone. */
  private readonly lifetime = new Cancellation();
  readonly cancellation = new Cancellation(this.lifetime);
  readonly clock: Clock;
  readonly meter: Run["meter"];
  readonly progress: Progress | undefined;
  readonly planState = new PlanState();
  caller: Caller;
  limits: Limits;
  settings: StoredOptions;
  writes: Writes | undefined;
  span: Span | undefined;
  private readonly request: MissionRequest | undefined;
  private readonly options: ExecutorOptions;
  private readonly actor: ActorContext;
  /** The mission's record as an executor that crashed was holding it. */
  private readonly inherited: Loaded<MissionRecord> | undefined;
  journal = new Journal();
  private lease: Lease | undefined;
  private sessionRows: KnownRows | undefined;
  private opening: Promise<Writes> | undefined;
  /** Of the latest pass, which knows what has been spent. */
  private gate: Gate | undefined;

  constructor(host: Host, target: MissionTarget, options: ExecutorOptions, actor: ActorContext, crashed?: Executor) {
    this.host = host;
    this.request = "job" in target ? target : undefined;
    this.options = options;
    this.actor = actor;
    this.clock = actor.clock;
    this.meter = options.meter;
    this.inherited = crashed?.lease?.loaded ?? crashed?.inherited;
    this.caller = { mission: target.mission, tenant: target.tenant, context: this.request?.context };
    this.settings = this.request?.options ?? {};
    this.limits = withLimits(host.limits, this.settings.limits);
    this.progress = options.onProgress && new Progress(options.onProgress, target.mission, () => this.secrets);
    this.span =
      crashed?.span ?? (this.request && missionSpan({ ...this.caller, subject: subjectOf(this.request.job) }));
  }

  async run(): Promise<Outcome> {
    let ending: LoopEnding | Stale;
    try {
      const recorded = await this.acquire();
      if (recorded) return recorded;
      if (this.lease) this.opening = this.load();
      await (this.opening ?? this.loadSession());
      const undo = this.lease?.record.undo;
      ending = await (undo ? undoMission(this, this.journal, undo) : this.execute());
      if (ending.status === "paused" || ending.status === "diverged") await takeBaseline(this, this.journal);
    } catch (error) {
      if (this.actor.mayCrash && isFault(error)) return this.crash(error);
      ending = endingOf(error);
    }
    if (ending.status === "subject-failure" || ending.status === "provider-failure") ending = await this.windUp(ending);
    return this.finish(ending).finally(() => this.sessionRows?.giveBack(this.host.database));
  }

  stop(reason: unknown): void {
    this.lifetime.cancel(reason);
  }

  ledger(): Promise<Writes> {
    this.opening ??= this.load();
    return this.opening;
  }

  get known(): KnownRows | undefined {
    return this.writes?.known ?? this.sessionRows;
  }

  get missionKey(): string {
    return this.lease?.record.id ?? missionKey(this.caller.mission, this.caller.tenant);
  }

  get writeScope(): string {
    return this.lease?.record.scope ?? writeScopeOf(this.request ?? this.caller);
  }

  /** Becomes the mission's owner. Gives the outcome of one that is not to be run again. */
  private async acquire(): Promise<Outcome | undefined> {
    const { host, request, options, cancellation } = this;
    if (this.inherited) return this.resume(await retake(host.database, this.inherited));
    if (options.taken) return this.resume(options.taken);
    cancellation.throwIfCancelled();
    if (request) {
      this.journal.onRecord = (entry) => this.recorded(entry);
      this.journal.record({ type: "job", job: request.job });
      this.startAttempt();
      if (options.lazy || (await this.create(request))) return undefined;
    }
    const taken = await take(host, this.missionKey, request, cancellation);
    return "status" in taken ? taken : this.resume(taken);
  }

  /** Reads the rows of the mission's earlier runs. A mission that has not needed the store so far is stored first. */
  private async load(): Promise<Writes> {
    if (!this.lease && !(await this.create(this.request as MissionRequest)))
      throw new Error("A mission id that was made to be new is already taken.");
    const writes = this.writes as Writes;
    const { epoch, id, scope, plan } = (this.lease as Lease).record;
    // Ending a doubt can mean sending its write again, which a dry run does only for a plan that was approved.
    const grants = this.settings.dryRun && plan === undefined ? new Grants(new Map()) : this.host.grants;
    if (epoch > 1 || scope !== id) await writes.load(grants);
    return writes;
  }

  /** A session's program that may never be stored still has to know what the programs before it wrote. */
  private async loadSession(): Promise<void> {
    const { database } = this.host;
    // A conversation that others can open has committed its lock by now. Any other has nothing stored before a commit.
    if (this.request?.session === undefined || !database.hasCommitted) return;
    this.sessionRows = KnownRows.borrow(database, this.writeScope, currentNameIn(this.host));
    await this.sessionRows.catchUp(database, this.missionKey);
  }

  /** Carries out the decision on the mission's plan, if it has one, and runs it: once, or by vote. */
  private async execute(): Promise<LoopEnding | Stale> {
    const { journal, options } = this;
    const { dryRun: dry, candidates: settings, model } = this.settings;
    const pass: Pass = (through, mode) => this.pass(through, mode);
    const stopTimer = this.limitWallTime();
    try {
      const plan = this.lease?.record.plan;
      const stale = plan && (await this.planState.resume(this, journal, plan, pass));
      if (stale) return stale;
      if (!settings) return await pass(journal, { dry });
      await this.ledger();
      const { agent, compare, collectBallots: collect } = options;
      return await new Election(this, journal, { settings, pass, dry, model, agent, compare, collect }).decide();
    } finally {
      stopTimer?.();
    }
  }

  /** Undoes the sagas that a failure left open, as when time ran out. A dry run undoes nothing, and a doubt must be ended first. */
  private async windUp(ending: Ending): Promise<Ending> {
    const { writes, journal } = this;
    if (!writes || writes.doubt || (this.settings.dryRun && journal.decisions.length === 0)) return ending;
    this.writes = new Writes({ ...writes.sender, cancellation: this.lifetime }, writes.known);
    return undoOpenSagas(this, journal, ending).then(() => ending, endingOf);
  }

  /** Stores the outcome, with the plan that the mission stops at, and gives the mission up. */
  private async finish(ending: LoopEnding | Stale): Promise<Outcome> {
    const { journal, planState, lease } = this;
    journal.onRecord = undefined;
    if (!lease) return this.outcomeOf(ending as Ending);
    const outcome = this.outcomeOf(
      ending.status === "paused"
        ? planState.pause(lease.record, journal, ending, this.clock.wall())
        : this.withDoubts(ending),
    );
    const reason = outcome.status === "runtime-failure" ? outcome.error.reason : "";
    const isInterrupted = reason === SHUTDOWN || this.options.interruptions?.has(reason);
    // The lease may store the outcome later, when the store is back, and the plan must still go with it.
    const { next } = planState;
    const storePlans = (transaction: Transaction): void => {
      planState.store(transaction, journal, outcome, next);
      this.sessionRows?.missions.store(transaction);
    };
    try {
      return await lease.finish(outcome, isInterrupted ? "interrupted" : undefined, {
        outcome: storePlans,
        cancellation: (transaction) => rejectPlanIfCancelled(this.host.database, lease.record, transaction),
      });
    } catch (error) {
      planState.next = undefined;
      return outcome.status === "runtime-failure" ? outcome : this.outcomeOf(endingOf(error));
    }
  }

  private async crash(fault: unknown): Promise<never> {
    this.stop(fault);
    this.journal.onRecord = undefined;
    await this.lease?.handOver();
    throw fault;
  }

  /** Stores the mission as new, and owns it. False if its id is taken. */
  private async create(request: MissionRequest): Promise<boolean> {
    const { host, journal } = this;
    await keep(host.grants.library, host.database);
    const entries = [...journal.entries];
    const transaction = new Transaction();
    const secrets = [...host.secrets, ...(this.options.agent?.secrets ?? [])];
    const record = owned(newMission(request, secrets, entries, transaction), this.limits.leaseMs);
    record.trace = this.span?.stored;
    record.fingerprint = fingerprintOf(host, journal.job);
    const asked = instant(this.clock);
    const loaded = await acquire(host.database, undefined, record, transaction);
    if (loaded) this.own(loaded, { saved: entries.length, renewed: asked });
    else if (await request.history?.catchUp(host.database)) return this.create(request);
    return loaded !== undefined;
  }

  /** Takes on the journal and the settings of a stored mission. */
  private async resume({ loaded, entries, restart }: Taken): Promise<undefined> {
    const record = loaded.value;
    const isWorker = this.options.taken !== undefined;
    if (!this.inherited) this.span?.link(record.trace);
    this.span ??= missionSpan(record, isWorker);
    this.journal = new Journal(underCurrentNames(entries, this.host.grants));
    this.journal.onRecord = (entry) => this.recorded(entry);
    this.settings = record.options as StoredOptions;
    this.limits = withLimits(this.host.limits, this.settings.limits);
    this.caller = { ...this.caller, context: record.context };
    const lease = this.own(loaded, { saved: entries.length });
    if (restart && this.settings.sharedBudget) this.startAttempt(new Budget(this.limits, this.journal).spent);
    else if (restart || this.journal.attempt.number === 0) this.startAttempt();
    // A queued mission that is cancelled before its first owner is ended there and then, so it is never taken.
    if (!isWorker || record.epoch > 1) await lease.verify();
  }

  private own(loaded: Loaded<MissionRecord>, terms: Pick<LeaseTerms, "saved" | "renewed">): Lease {
    const { host, cancellation, caller, limits, clock } = this;
    const onLost = (reason: unknown): void => this.actor.send({ type: "lease-lost", reason });
    this.lease = new Lease(host.database, loaded, this.journal, { ...terms, clock, onLost });
    const { id, scope } = loaded.value;
    if (scope !== id) this.sessionRows ??= KnownRows.borrow(host.database, scope, currentNameIn(host));
    const known = this.sessionRows ?? new KnownRows(scope, currentNameIn(host));
    this.writes = new Writes(
      { lease: this.lease, caller, limits, cancellation, access: host.access, secrets: () => this.secrets },
      known,
    );
    return this.lease;
  }

  private startAttempt(spent?: Spent): void {
    const number = this.journal.attempt.number + 1;
    this.journal.record({ type: "attempt", number, seed: this.host.newSeed(), at: Date.now(), ...spent });
  }

  private recorded(entry: Entry): void {
    this.lease?.flushSoon();
    this.progress?.recorded(entry);
    this.options.onEntry?.(entry);
  }

  private limitWallTime(): (() => void) | undefined {
    const { wallMs } = this.limits;
    if (wallMs > LONGEST_TIMER_MS) return undefined;
    const message = `The mission ran past its wallMs limit of ${wallMs} ms.`;
    const left = Math.max(0, wallMs - wallSpent(this.journal));
    return this.clock.after(left, () => this.cancellation.cancel(new Stop(subjectFailure("wall-limit", message))));
  }

  private pass(journal: Journal, mode: PassMode): Promise<LoopEnding> {
    const gate = new Gate(this, journal, mode, services);
    if (!mode.rehearsal) this.gate = gate;
    const { scope, scopeCache }: ExecutorOptions = mode.rehearsal ? {} : this.options;
    const model = leadingModel(journal) ?? this.settings.model;
    return runPass(gate, { agent: this.options.agent, scope, scopeCache, model });
  }

  private get secrets(): Redactor {
    return secretsSoFar(this, this.journal, this.options.agent?.secrets);
  }

  private outcomeOf(ending: Ending & { output?: string | undefined }): Outcome {
    const { journal, gate, writes, lease } = this;
    const effects = writes ? [...writes.effects, ...this.planState.effects(journal)] : [];
    // What rehearsals spent is in the journal, and in no pass's budget.
    const budget = journal.votes.length > 0 || (lease && !gate) ? new Budget(this.limits, journal) : gate?.budget;
    const shown = withoutSecrets(ending, () => this.secrets.learn(effects.map(({ args }) => args)));
    const outcome = { ...shown, mission: this.caller.mission, usage: budget?.usage ?? noUsage(), effects } as Outcome;
    if (journal.votes.length > 0) outcome.votes = talliesOf(journal.votes);
    return outcome;
  }

  /** A doubt outranks whatever else ended the mission, since it is what someone must act on. */
  private withDoubts(ending: Ending): Ending {
    if (ending.status === "runtime-failure" && ending.error.reason !== SHUTDOWN) return ending;
    return this.writes?.doubt?.ending ?? ending;
  }
}
