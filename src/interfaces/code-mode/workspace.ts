import { randomUUID } from "node:crypto";
import { RUN_OPTIONS, type RunOptions, requestFor } from "../../api/options.ts";
import { unbegun } from "../../api/resumption.ts";
import type { Runtime } from "../../api/runtime.ts";
import { Session, type SessionOptions } from "../../api/session.ts";
import { canonical, digest } from "../../data/canonical.ts";
import { toData } from "../../data/convert.ts";
import type { Data, DataMap } from "../../data/data.ts";
import type { MissionRequest } from "../../engine/admission.ts";
import { withLimits } from "../../engine/limits.ts";
import { PlanError } from "../../engine/plans/decide.ts";
import { runMission } from "../../engine/run-mission.ts";
import { nextOrder } from "../../ledger/database.ts";
import { withLock } from "../../ledger/locks.ts";
import { missionKey } from "../../ledger/missions.ts";
import type { Outcome } from "../../ledger/outcome.ts";
import { isOwned, thisMachine } from "../../ledger/owner.ts";
import type { KnownRows } from "../../ledger/writes/known-rows.ts";
import { isFree } from "../../ledger/writes/rows.ts";
import type { Cancellation } from "../../supervisors/cancellation.ts";
import type { Grants } from "../../tools/grants.ts";
import { Allowance, type ConversationBudget } from "./budget.ts";
import { type CallRecord, calls } from "./calls.ts";
import type { WriteMode } from "./description.ts";
import { type Case, isAwaited, PendingMissions, type Stored } from "./pending-missions.ts";
import { withRows } from "./repeats.ts";
import { DEFAULT_CHARACTERS } from "./report.ts";
import { Reporter } from "./reporter.ts";
import { mayMeanOther } from "./resends.ts";
import { Secrecy } from "./secrecy.ts";
import { WriteScope } from "./write-scope.ts";

export interface WorkspaceOptions
  extends Pick<SessionOptions, "data" | "model" | "limits" | "tenant" | "context" | "labels"> {
  /** Opens the conversation of this id, in any process, or begins it. */
  id?: string | undefined;
  writes?: WriteMode | undefined;
  /** The most characters of a value that the model is given. */
  maxCharacters?: number | undefined;
  budget?: ConversationBudget | undefined;
}

/** A session's name, or that of a connection, whose session ends with it. */
export type SessionName = string | { connection: string };

const MOST_SESSIONS = 32;
/** After this long, the same call is a new one. */
const RESEND_MS = 24 * 3_600_000;

/** One call of a calling model. */
interface Asked {
  /** What makes two calls the same. */
  text: Data;
  program?: { source: string; key: string; session: Session; isConnection: boolean };
  signal: AbortSignal | undefined;
  run(options: RunOptions, shared: Pick<MissionRequest, "session" | "alongside">): Promise<Outcome>;
}

/**
 * Where one calling model works. Its sessions have their own definitions, but the ledger treats all of its writes as
 * one mission's, so it cannot get a write repeated by naming a new session.
 */
export class Workspace {
  readonly runtime: Runtime;
  readonly writes: WriteMode;
  readonly maxCharacters: number;
  readonly pending: PendingMissions;
  readonly reporter: Reporter;
  readonly secrecy: Secrecy;
  readonly writeScope: WriteScope;
  /** Of the conversation. */
  private readonly key: string;
  private readonly isLasting: boolean;
  private hasStored = false;
  private readonly data: SessionOptions["data"];
  private readonly options: RunOptions;
  private readonly allowance: Allowance | undefined;
  /** By key. The least recently used comes first. */
  private readonly sessions = new Map<string, Session>();
  /** The latest call under each lock, which the next in this process waits for. */
  private readonly latest = new Map<string, Promise<unknown>>();

  constructor(runtime: Runtime, options: WorkspaceOptions = {}) {
    const { id, writes = "hold", maxCharacters = DEFAULT_CHARACTERS, data, budget, ...run } = options;
    const { host } = runtime;
    const name = `code-${id ?? randomUUID()}`;
    this.runtime = runtime;
    this.writes = writes;
    this.maxCharacters = maxCharacters;
    this.key = missionKey(name, run.tenant);
    this.isLasting = id !== undefined;
    this.data = data;
    this.options = { ...run, dryRun: writes !== "allow" };
    this.secrecy = new Secrecy(host);
    this.allowance = budget && new Allowance(host.database, this.key, budget);
    this.writeScope = new WriteScope(host, name, run.tenant);
    const conversation = { key: this.key, tenant: run.tenant, scopes: () => this.writeScope.recent() };
    this.pending = new PendingMissions(host, conversation, this.secrecy, this.allowance);
    const { pending, secrecy, allowance, sessions } = this;
    const mayHaveNews = (): boolean => this.isLasting || this.hasStored;
    this.reporter = new Reporter({
      mayHaveNews,
      host,
      tenant: run.tenant,
      pending,
      secrecy,
      allowance,
      sessions,
      maxCharacters,
    });
    if (this.secrecy.isNeeded) this.secrecy.redactor.learn(toData([data ?? null, run.context ?? null]));
  }

  /** What its programs may use now. */
  get grants(): Grants {
    return this.runtime.host.grants.forTenant(this.options.tenant);
  }

  async eval(source: string, name: SessionName, signal?: AbortSignal): Promise<Case> {
    const key = this.keyOf(name);
    const isConnection = typeof name !== "string";
    const session = this.session(key, this.isLasting && !isConnection);
    return this.call({
      text: source.trim(),
      program: { source, key, session, isConnection },
      signal,
      run: (options, shared) => session.run(source, { ...options, signal }, shared),
    });
  }

  runAgent(agent: string, args: DataMap, signal?: AbortSignal): Promise<Case> {
    const run: Asked["run"] = (options, shared) => {
      const request = requestFor({ agent, args }, { ...this.options, ...options }, RUN_OPTIONS);
      return runMission(this.runtime.host, { ...request, ...shared }, { signal, onEntry: this.secrecy.observe });
    };
    return this.call({ text: [agent, args], signal, run });
  }

  /** A mission by its id or that of one of its plans, taken as far as it can go. */
  async look(id: string): Promise<Case | undefined> {
    const stored = await this.pending.find(id);
    if (!stored) return undefined;
    const item = await this.pending.load(await this.pending.advance(stored));
    await this.sessions.get(item.session ?? "")?.catchUp();
    return item;
  }

  /** Records a person's answer and carries it out. It changes nothing if another has decided the plan, or edited it since. */
  async decide({ plan, revision }: { plan: string; revision: number }, isApproved: boolean, by: string): Promise<Case> {
    const { plans } = this.runtime;
    await (isApproved ? plans.approve(plan, { by, revision }) : plans.reject(plan, { by })).catch((error) => {
      if (!(error instanceof PlanError)) throw error;
    });
    const item = await this.look(plan);
    if (!item) throw new Error(`There is no plan ${plan}.`);
    return item;
  }

  /** Frees a session's memory. Its plans can still be applied. */
  closeSession(name: SessionName): Promise<void> {
    return this.evict(this.keyOf(name));
  }

  /** Calls that are the same take turns, so that the second finds what the first did. Under a budget, all do. */
  private call(asked: Asked): Promise<Case> {
    const { host } = this.runtime;
    const text = digest(canonical([this.key, asked.text]));
    const lock = this.allowance ? this.key : text;
    const work = (within?: Cancellation): Promise<Case> => this.answer(asked, text, within);
    const take = (): Promise<Case> => (this.isLasting ? withLock(host, lock, asked.signal, work) : work());
    const result = this.latest.get(lock)?.then(take, take) ?? take();
    const forget = (): unknown => this.latest.get(lock) === result && this.latest.delete(lock);
    this.latest.set(lock, result);
    result.then(forget, forget);
    return result.catch((error) => ({ outcome: unbegun(error) }));
  }

  private async answer(asked: Asked, text: string, within: Cancellation | undefined): Promise<Case> {
    const { pending, allowance, options } = this;
    const { host } = this.runtime;
    const { program } = asked;
    // A conversation that has stored nothing needs no store, for as long as its programs only read.
    const isNew = !this.isLasting && !this.hasStored;
    if (!isNew) await this.catchUp(program?.key);
    const earlier = isNew ? undefined : await this.earlierCall(text, within);
    const answered = earlier && (await this.resent(asked, earlier));
    if (answered) return answered;
    // A retry belongs with the writes of the run that failed.
    const isRetry = earlier && earlier.mission.value.state !== "returned";
    const generation = isRetry ? earlier.call.generation : isNew ? 0 : await this.writeScope.generation();
    const lowered = await allowance?.lowered(withLimits(host.limits, options.limits));
    let isStored = false;
    const alongside: MissionRequest["alongside"] = (transaction, id) => {
      const call: CallRecord = {
        id,
        order: nextOrder(),
        conversation: this.key,
        digest: text,
        generation,
        isOpen: true,
      };
      if (program) call.session = { key: program.key, programs: program.session.programs.length };
      if (program?.isConnection) call.host = { machine: thisMachine(), pid: process.pid };
      transaction.put(calls, undefined, call);
      this.reporter.expect(id);
      this.secrecy.observes(id);
      isStored = this.hasStored = true;
    };
    const limits = lowered && { limits: { ...options.limits, ...lowered } };
    const outcome = await asked.run({ ...limits }, { session: this.writeScope.nameOf(generation), alongside });
    const bare = { outcome, session: program?.key };
    try {
      const stored = isStored ? await pending.find(outcome.mission) : undefined;
      if (stored) return await pending.load(stored, outcome);
      await pending.charge(outcome);
    } catch (error) {
      // What the program did must be told even if the store has gone since. Its call stays open for a later look.
      unbegun(error);
    } finally {
      this.reporter.arrived(missionKey(outcome.mission, options.tenant));
    }
    return bare;
  }

  /** A person may have approved a plan a moment ago, and the next program may count on what that did. */
  private async catchUp(session: string | undefined): Promise<void> {
    const { pending } = this;
    await this.secrecy.catchUp(this.runtime.host.database, this.key);
    const open = (await pending.list("open")).filter(
      ({ call, mission }) => !isOwned(mission) || (mission.value.plan && call.session?.key === session),
    );
    await Promise.all(
      open.map(async (stored) => {
        const moved = await pending.advance(stored);
        if (isAwaited(moved.mission.value)) pending.watch();
        if (this.allowance && moved.call.told !== moved.mission.version) await pending.load(moved);
      }),
    );
  }

  /** The latest call like this one, unless that is over and done with. */
  private async earlierCall(text: string, within: Cancellation | undefined): Promise<Stored | undefined> {
    for (let looks = 0; ; looks++) {
      const stored = await this.pending.latestLike(text);
      if (!stored) return undefined;
      const { value: record, now } = stored.mission;
      const isOpen = isAwaited(record) || record.state === "in-doubt" || record.state === "running";
      if (!isOwned(stored.mission)) return isOpen || now - record.updatedAt < RESEND_MS ? stored : undefined;
      // It may outlast its lock, or be carried out by a worker.
      await (within ?? this.runtime.host.cancellation).pause(looks);
    }
  }

  /** What came of that call, if it wrote or waits. One that failed is run again, under the rules for retries. */
  private async resent({ program }: Asked, stored: Stored): Promise<Case | undefined> {
    const { pending } = this;
    const record = stored.mission.value;
    // Its rows say so even once it is pruned, or a write of it is released.
    const hasWritten = (known: KnownRows): boolean => !known.heldBy(record.id).every(isFree);
    const stands = record.state === "returned" && (await withRows(this.runtime.host, record.scope, hasWritten));
    if (!stands && !isAwaited(record)) return undefined;
    if (program) {
      await program.session.catchUp();
      const { session } = stored.call;
      const before = session?.key === program.key ? session.programs : 0;
      if (mayMeanOther(program.source, program.session.programs, before)) return undefined;
    }
    return { ...(await pending.load(await pending.advance(stored))), session: program?.key, isResent: true };
  }

  private keyOf(name: SessionName): string {
    return digest(canonical([this.key, name]));
  }

  private async evict(key: string): Promise<void> {
    const session = this.sessions.get(key);
    this.sessions.delete(key);
    await session?.close();
  }

  private session(key: string, isLasting: boolean): Session {
    const { sessions, data, options } = this;
    const { observe: onEntry, recall: onRecall } = this.secrecy;
    const wiring = { thread: isLasting ? key : undefined, adopts: true, byModel: true, onEntry, onRecall };
    const session = sessions.get(key) ?? new Session(this.runtime.host, { ...options, data }, wiring);
    sessions.delete(key);
    sessions.set(key, session);
    if (sessions.size > MOST_SESSIONS) void this.evict([...sessions.keys()][0]);
    return session;
  }
}
