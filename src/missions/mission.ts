import { randomUUID } from "node:crypto";
import { superviseMission } from "../actors/mission.ts";
import type { Caller } from "../callables/tool.ts";
import { DataError } from "../data/convert.ts";
import { type Loaded, Transaction } from "../ledger/database.ts";
import { announce } from "../ledger/events.ts";
import { type Entry, Journal, writeText } from "../ledger/journal.ts";
import { acquire, Lease } from "../ledger/lease.ts";
import { type MissionRecord, missionKey } from "../ledger/missions.ts";
import {
  type Effect,
  type Ending,
  noUsage,
  type Outcome,
  runtimeFailure,
  Stop,
  subjectFailure,
} from "../ledger/outcome.ts";
import { StoreError } from "../ledger/stores/store.ts";
import { enact, type Stale } from "../plans/apply.ts";
import { makePlan, type Plan, plans, summaryOf } from "../plans/plan.ts";
import { Escalation } from "../supervisors/supervisor.ts";
import { newMission, type Order, owned, type StoredOptions, scopeOf, type Taken, take } from "./admission.ts";
import { services } from "./agents.ts";
import { wallSpent } from "./budget.ts";
import { Cancellation, LONGEST_TIMER_MS } from "./cancellation.ts";
import { fingerprintOf } from "./fingerprint.ts";
import type { Host, LoopEnding, Run } from "./frame.ts";
import { Gate, type Policy } from "./gate.ts";
import { messageOf } from "./invoke.ts";
import { type Limits, withLimits } from "./limits.ts";
import { type PassOptions, runPass } from "./pass.ts";
import { Progress, type ProgressListener } from "./progress.ts";
import { Writes } from "./writes.ts";

/** What belongs to this caller and is not stored. */
export interface Attendance extends Pick<PassOptions, "agent" | "scope"> {
  signal?: AbortSignal | undefined;
  onProgress?: ProgressListener | undefined;
  /** The mission is stored only if it comes to write. Its id must be new. */
  lazy?: boolean | undefined;
  /** For a worker, which has already made itself the owner. */
  taken?: Taken | undefined;
  /** Runtime failures, besides a shutdown, after which the mission is `interrupted` and so goes back in line. */
  interruptions?: ReadonlySet<string> | undefined;
}

export const SHUTDOWN = "shutdown";
export const shuttingDown = (): Stop =>
  new Stop(runtimeFailure(SHUTDOWN, "The runtime was closed. Run the mission again to resume it."));

export function endingOf(error: unknown): Ending {
  if (error instanceof Stop) return error.ending;
  if (error instanceof DataError) return subjectFailure("invalid-input", error.message);
  const reason =
    error instanceof StoreError
      ? "store-unavailable"
      : error instanceof Escalation
        ? "sandbox-unavailable"
        : "internal-error";
  return runtimeFailure(reason, messageOf(error));
}

/** One host's run of one mission: from taking it, through its passes, to storing its outcome. */
export class Mission implements Run {
  readonly host: Host;
  readonly cancellation: Cancellation;
  readonly progress: Progress | undefined;
  caller: Caller;
  limits: Limits;
  writes: Writes | undefined;
  private readonly order: Order | undefined;
  private readonly attendance: Attendance;
  private options: StoredOptions;
  private journal = new Journal();
  private lease: Lease | undefined;
  private opening: Promise<Writes> | undefined;
  /** Of the latest pass, which knows what has been spent. */
  private gate: Gate | undefined;
  private plan: Loaded<Plan> | undefined;
  private knownScope: string | undefined;
  private finished!: Promise<Outcome>;

  /** With only a name and a tenant, a stored mission is resumed as it stands and never restarted. */
  constructor(host: Host, order: Order | Pick<Order, "mission" | "tenant">, attendance: Attendance = {}) {
    this.host = host;
    this.order = "job" in order ? order : undefined;
    this.attendance = attendance;
    this.caller = { mission: order.mission, tenant: order.tenant, context: this.order?.context };
    this.options = this.order?.options ?? {};
    this.limits = withLimits(host.limits, this.options.limits);
    this.cancellation = new Cancellation(host.cancellation);
    const { onProgress, agent } = attendance;
    this.progress = onProgress && new Progress(onProgress, order.mission, [...host.secrets, ...(agent?.secrets ?? [])]);
    if (onProgress) this.journal.onRecord = (entry) => this.progress?.recorded(entry);
  }

  get scope(): string {
    this.knownScope ??= scopeOf(this.order ?? this.caller);
    return this.knownScope;
  }

  /** Never rejects: whatever goes wrong is an outcome. */
  run(): Promise<Outcome> {
    this.finished = this.attend();
    return this.finished;
  }

  ledger(): Promise<Writes> {
    this.opening ??= this.create().then(async (created) => {
      if (!created) throw new Error("A mission id that was made to be new is already taken.");
      return this.loadWrites();
    });
    return this.opening;
  }

  private async attend(): Promise<Outcome> {
    const { signal, lazy } = this.attendance;
    const abort = (): void => this.cancellation.cancel(new Stop({ status: "cancelled" }));
    if (signal?.aborted) abort();
    signal?.addEventListener("abort", abort);
    let timer: NodeJS.Timeout | undefined;
    let ending: LoopEnding | Stale;
    try {
      if (!this.attendance.taken) this.cancellation.throwIfCancelled();
      if (this.order) this.startJournal(this.order);
      const recorded = lazy ? undefined : await this.open();
      if (recorded) return recorded;
      timer = this.limitWallTime();
      ending = await this.conduct();
    } catch (error) {
      ending = endingOf(error);
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener("abort", abort);
      this.cancellation.detach();
    }
    return this.lease ? this.conclude(ending, this.lease) : this.outcomeOf(ending as Ending);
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

  private startAttempt(): void {
    this.journal.record({
      type: "attempt",
      number: this.journal.attempt.number + 1,
      seed: randomUUID(),
      at: Date.now(),
    });
  }

  /** Stores the mission as new, and owns it. False if its id is taken. */
  private async create(): Promise<boolean> {
    const { database, secrets } = this.host;
    const entries = [...this.journal.entries];
    const transaction = new Transaction();
    const ownSecrets = [...secrets, ...(this.attendance.agent?.secrets ?? [])];
    const record = owned(newMission(this.order as Order, ownSecrets, entries, transaction), this.limits.leaseMs);
    record.fingerprint = fingerprintOf(this.host, this.journal.job);
    const loaded = await acquire(database, undefined, record, transaction);
    if (loaded) this.own(loaded, entries.length);
    return loaded !== undefined;
  }

  /** Gives the outcome of a mission that is not to be run again. */
  private async open(): Promise<Outcome | undefined> {
    if (!this.order || !(await this.create())) {
      const taken = await (this.attendance.taken ??
        take(this.host, missionKey(this.caller.mission, this.caller.tenant), this.order, this.cancellation));
      if ("status" in taken) return taken;
      const record = taken.loaded.value;
      this.journal = new Journal(taken.entries);
      this.options = record.options as StoredOptions;
      this.limits = withLimits(this.host.limits, this.options.limits);
      this.caller = { ...this.caller, context: record.context };
      this.knownScope = record.scope;
      const lease = this.own(taken.loaded, taken.entries.length);
      if (taken.restart || this.journal.attempt.number === 0) this.startAttempt();
      await lease.verify();
    }
    this.opening = this.loadWrites();
    await this.opening;
    return undefined;
  }

  private own(loaded: Loaded<MissionRecord>, saved: number): Lease {
    const { host, cancellation, caller, limits } = this;
    const lease = new Lease(host.database, loaded, this.journal, saved, (reason) => cancellation.cancel(reason));
    this.lease = lease;
    this.writes = new Writes({ lease, caller, limits, cancellation });
    this.journal.onRecord = (entry: Entry) => {
      lease.flushSoon();
      this.progress?.recorded(entry);
    };
    if (host.missions.alive)
      superviseMission(host.missions, caller.mission, this.finished, () => cancellation.cancel(shuttingDown()));
    return lease;
  }

  private async loadWrites(): Promise<Writes> {
    const writes = this.writes as Writes;
    const { epoch, id, scope } = (this.lease as Lease).record;
    if (epoch > 1 || scope !== id) await writes.load(this.host.grants);
    return writes;
  }

  private readonly pass = (journal: Journal, policy: Policy): Promise<LoopEnding> => {
    this.gate = new Gate(this, journal, policy, services);
    const { agent, scope } = this.attendance;
    return runPass(this.gate, { agent, scope, model: this.options.model });
  };

  private async conduct(): Promise<LoopEnding | Stale> {
    const planId = this.lease?.record.plan;
    if (planId !== undefined) {
      this.plan = await this.host.database.get(plans, planId);
      const stale = this.plan && (await enact(this, this.journal, this.plan.value, this.pass));
      if (stale) return stale;
    }
    return this.pass(this.journal, { dry: this.options.dryRun });
  }

  /** Approved writes that the program did not ask for when it ran again. */
  private unsent(): Effect[] {
    const { decided } = this.journal;
    if (!decided || decided.decision.refusal !== undefined || decided.decision.plan !== this.plan?.value.id) return [];
    const left = this.plan?.value.writes.filter((write) => decided.left.get(writeText(write))) ?? [];
    return left.map(({ tool, args }) => ({ tool, args, state: "unsent" }));
  }

  private outcomeOf({ output, ...ending }: Ending & { output?: string | undefined }): Outcome {
    const held: Effect[] =
      ending.status === "planned" ? ending.plan.writes.map(({ tool, args }) => ({ tool, args, state: "held" })) : [];
    const effects = this.writes ? [...this.writes.effects, ...this.unsent(), ...held] : [];
    const usage = this.gate?.budget.usage ?? this.lease?.record.usage ?? noUsage();
    return { ...ending, mission: this.caller.mission, usage, effects, ...(output !== undefined && { output }) };
  }

  /** A doubt outranks whatever else ended the mission, since it is what someone must act on. */
  private withDoubts(ending: Ending): Ending {
    if (ending.status === "runtime-failure" && ending.error.reason !== SHUTDOWN) return ending;
    return this.writes?.doubt?.ending ?? ending;
  }

  private async conclude(last: LoopEnding | Stale, lease: Lease): Promise<Outcome> {
    this.journal.onRecord = undefined;
    const next = last.status === "paused" ? makePlan(lease.record, this.journal, last) : undefined;
    const outcome = this.outcomeOf(
      next ? { status: "planned", plan: summaryOf(next) } : this.withDoubts(last as Ending),
    );
    const reason = outcome.status === "runtime-failure" ? outcome.error.reason : "";
    const isInterrupted = reason === SHUTDOWN || this.attendance.interruptions?.has(reason);
    const storePlans = (transaction: Transaction): void => {
      if (next)
        announce(transaction.put(plans, undefined, next), next, { type: "plan", state: "pending", plan: next.id });
      const { plan } = this;
      const isEnacted = plan && this.journal.decided?.decision.plan === plan.value.id;
      if (!plan || !(next || isEnacted) || isInterrupted) return;
      const state = plan.value.state === "rejected" ? "rejected" : isEnacted ? "applied" : "stale";
      transaction.put(plans, plan, { ...plan.value, state, next: next?.id });
    };
    try {
      return await lease.finish(outcome, isInterrupted ? "interrupted" : undefined, storePlans);
    } catch (error) {
      return outcome.status === "runtime-failure" ? outcome : this.outcomeOf(endingOf(error));
    }
  }
}
