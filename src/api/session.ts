import { randomUUID } from "node:crypto";
import type { RemoteScope } from "../actors/remote-scope.ts";
import { canonical, digest } from "../data/canonical.ts";
import { toData } from "../data/convert.ts";
import { Packed } from "../data/pack.ts";
import type { MissionRequest, StoredOptions } from "../engine/admission.ts";
import { endingOf } from "../engine/ending.ts";
import type { ExecutorOptions } from "../engine/executor.ts";
import type { LoopEnding, Run } from "../engine/frame.ts";
import { Gate } from "../engine/gate/gate.ts";
import type { Host } from "../engine/host.ts";
import { type Limits, withLimits } from "../engine/limits.ts";
import { services } from "../engine/loop/services.ts";
import { runPass } from "../engine/pass.ts";
import { underCurrentNames } from "../engine/renames.ts";
import { runMission } from "../engine/run-mission.ts";
import { CarriedSecrets } from "../engine/secrets.ts";
import type { Entry } from "../ledger/entries.ts";
import { HistoryWriter } from "../ledger/histories.ts";
import { Journal } from "../ledger/journal.ts";
import { type MissionRecord, missionKey, missions, readJournal } from "../ledger/missions.ts";
import { type Ending, type Outcome, Stop } from "../ledger/outcome.ts";
import { restore } from "../ledger/preludes.ts";
import { type Resumption, Thread } from "../ledger/threads.ts";
import { refuseUnknownOptions } from "../tools/descriptor.ts";
import type { Caller } from "../tools/tool.ts";
import { mayGoOn } from "./open-messages.ts";
import {
  type EvalOptions,
  overriding,
  RUN_OPTIONS,
  type RunOptions,
  requestFor,
  runOptionsBut,
  stated,
} from "./options.ts";
import { recallSecrets, unbegun } from "./resumption.ts";

export type SessionOptions = Omit<EvalOptions, "mission" | "signal">;

/** The pool holds on to a scope, and the sandbox to its definitions, even when a session is dropped without `close`. */
const dropped = new FinalizationRegistry<RemoteScope>((scope) => scope.abandon());

/** For the replay of a journal that has every answer, and so reaches no ledger. */
function unstoredRun(host: Host, caller: Caller, limits: Partial<Limits> | undefined): Run {
  const { cancellation, clock } = host;
  const ledger = (): Promise<never> => Promise.reject(new Error("The replay asked for a write that is not recorded."));
  const limited = withLimits(host.limits, limits);
  return {
    host,
    caller,
    limits: limited,
    cancellation,
    clock,
    writeScope: "",
    writes: undefined,
    known: undefined,
    missionKey: "",
    ledger,
  };
}

/** The keys of a session's missions. */
interface Keys {
  /** Those that may yet return, of the ones begun since the last that was kept. */
  open: string[];
  /** The latest that were kept, oldest first. */
  kept: string[];
}

const MOST_KEPT_KEYS = 32;

/** What code mode asks of its sessions. It is not part of the public contract. */
export interface SessionWiring extends Pick<ExecutorOptions, "onEntry"> {
  /** Under this key it is stored, and any process can go on with it. */
  thread?: string | undefined;
  /** Before each program it takes on the definitions of one that has returned elsewhere. */
  adopts?: boolean;
  /** A model writes its programs, so each is rehearsed. */
  byModel?: boolean;
  /** Told of the journals that it goes on from, secrets and all. */
  onRecall?(journal: readonly Entry[]): void;
}

/**
 * Programs that share their definitions and `*1 *2 *3`. Each is a mission of its own, but the ledger treats their
 * writes as one mission's, so a program that is sent again after a failure repeats none of them.
 */
export class Session {
  private readonly id = `session-${randomUUID()}`;
  private readonly host: Host;
  private readonly options: RunOptions;
  private readonly wiring: SessionWiring;
  private readonly thread: Thread<Keys> | undefined;
  private scope: RemoteScope;
  private history = new HistoryWriter();
  private secrets: CarriedSecrets;
  private keys: Keys = { open: [], kept: [] };
  private latest: Promise<unknown> = Promise.resolve();
  private isClosed = false;

  constructor(host: Host, options: SessionOptions, wiring: SessionWiring = {}) {
    refuseUnknownOptions("A session", stated(options), [...runOptionsBut("mission", "signal"), "data"]);
    const { data = {}, ...rest } = options;
    this.host = host;
    this.options = rest;
    this.wiring = wiring;
    this.secrets = new CarriedSecrets(host);
    const most = options.limits?.valueBytes ?? host.limits.valueBytes;
    this.scope = this.openScope(new Packed(data, most));
    if (wiring.thread !== undefined)
      this.thread = new Thread(host, wiring.thread, digest(canonical(toData(data, most))));
  }

  /** Programs run one after another. One that does not return leaves no definitions behind. */
  eval(program: string, options: Omit<RunOptions, "mission" | "tenant"> = {}): Promise<Outcome> {
    return this.run(program, options, {});
  }

  /** For code mode, whose sessions share their writes. It is not part of the public contract. */
  run(program: string, options: RunOptions, shared: Pick<MissionRequest, "session" | "alongside">): Promise<Outcome> {
    const evaluate = async (): Promise<Outcome> => {
      if (typeof program !== "string") throw new TypeError("A program is a string of PTC-Lisp.");
      const { scope, thread, keys, onEntry } = this;
      const merged = overriding(this.options, options);
      const history = [...scope.log];
      const job = { program, args: scope.inputs, history, ...(this.wiring.byModel && { byModel: true as const }) };
      const request = requestFor(this.secrets.into(job), merged, RUN_OPTIONS);
      const id = missionKey(request.mission, request.tenant);
      await thread?.begin(id, keys.kept.at(-1), { ...keys, open: [...keys.open, id] });
      const executing = { scope, signal: merged.signal, onProgress: merged.onProgress, onEntry, lazy: !thread };
      const target = { ...request, session: this.id, history: this.history, ...shared };
      const outcome = await runMission(this.host, target, executing);
      this.keepIf(outcome.status === "returned", id, history.length);
      if (mayGoOn(outcome.status)) keys.open.push(id);
      await this.save();
      return outcome;
    };
    return this.inOrder(evaluate, options?.signal).catch(unbegun);
  }

  /**
   * Takes on the definitions of a program that ended as a plan and has since returned, wherever it was applied, by
   * replaying its journal. False if another program has been kept meanwhile: it may have changed what this one used.
   */
  adopt(mission: string): Promise<boolean> {
    return this.inOrder(() => this.takeOn([missionKey(mission, this.options.tenant)]));
  }

  /** Brings `programs` and `kept` up to date. This and those are for code mode, and not part of the public contract. */
  catchUp(): Promise<void> {
    return this.inOrder(async () => {});
  }

  /** Those whose definitions it holds, oldest first. */
  get programs(): string[] {
    return this.scope.log.flatMap((step) => ("turn" in step ? [step.turn.source] : []));
  }

  /** The keys of the missions of the latest of those. */
  get kept(): readonly string[] {
    return this.keys.kept;
  }

  /** Frees its memory in the sandbox. */
  async close(): Promise<void> {
    this.isClosed = true;
    await this.latest;
    this.scope.abandon();
  }

  private readonly onEntry = (entry: Entry): void => {
    this.secrets.observe(entry);
    this.wiring.onEntry?.(entry);
  };

  private openScope(inputs: Packed): RemoteScope {
    const scope = this.host.sandboxes.open(inputs);
    dropped.unregister(this);
    dropped.register(this, scope, this);
    return scope;
  }

  private inOrder<T>(work: () => Promise<T>, signal?: AbortSignal): Promise<T> {
    const caughtUp = async (): Promise<T> => {
      if (this.wiring.adopts) await this.takeOn(this.keys.open);
      return work();
    };
    const result = this.latest.then(
      () => this.thread?.take(signal, (from) => this.resume(from), caughtUp) ?? caughtUp(),
    );
    this.latest = result.catch(() => {});
    return result;
  }

  private async save(): Promise<void> {
    await this.thread?.save(this.keys.kept.at(-1), this.keys);
  }

  private async resume({ history, state, last, base, newest }: Resumption<Keys>): Promise<void> {
    this.scope.abandon();
    this.scope = this.openScope(this.scope.inputs);
    this.history = history;
    this.secrets = new CarriedSecrets(this.host);
    recallSecrets(this.secrets, newest, base);
    for (const mission of new Set([newest, base])) if (mission) this.wiring.onRecall?.(mission.journal);
    // The order of what is left is not known once the end has been pruned.
    const isWhole = state !== undefined && state.kept.at(-1) === last;
    this.keys = isWhole ? structuredClone(state) : { open: [], kept: last === undefined ? [] : [last] };
    if (!base || !("program" in base.job)) return;
    const versions = base.journal.find((entry) => entry.type === "preludes")?.versions;
    if (versions) this.scope.setting = { library: await restore(versions, this.host.database) };
    this.scope.log = [...(base.job.history ?? [])];
    const ending = base.record.state === "returned" ? await this.replay(base.record, base.journal) : undefined;
    if (ending && "error" in ending && ending.error) throw new Stop(ending as Ending);
  }

  /** Keeps the first of these missions that has returned. */
  private async takeOn(ids: readonly string[]): Promise<boolean> {
    const { database } = this.host;
    const open = this.isClosed ? [] : ids.filter((id) => this.keys.open.includes(id));
    const records = (await database.getMany(missions, open)).map((loaded) => loaded?.value);
    const record = records.find((found) => found?.state === "returned" && !found.prunedAt);
    if (!record) return false;
    const steps = this.scope.log.length;
    const ending = await this.replay(record, await readJournal(database, record.id));
    if (!this.keepIf(ending.status === "returned", record.id, steps)) return false;
    await this.save();
    return true;
  }

  private replay({ mission, tenant, context, options }: MissionRecord, entries: Entry[]): Promise<LoopEnding> {
    const { host, scope } = this;
    for (const entry of entries) this.onEntry(entry);
    const run = unstoredRun(host, { mission, tenant, context }, (options as StoredOptions).limits);
    const journal = new Journal(underCurrentNames(entries, host.grants));
    return runPass(new Gate(run, journal, { rehearsal: true }, services), { scope }).catch(endingOf);
  }

  private keepIf(hasReturned: boolean, id: string, stepsBefore: number): boolean {
    if (hasReturned) this.keys = { open: [], kept: [...this.keys.kept, id].slice(-MOST_KEPT_KEYS) };
    else this.scope.undoSince(stepsBefore);
    return hasReturned;
  }
}
