import { randomUUID } from "node:crypto";
import { RUN_OPTIONS, type RunOptions, requestFor } from "../../api/options.ts";
import type { Runtime } from "../../api/runtime.ts";
import { Session, type SessionOptions } from "../../api/session.ts";
import { toData } from "../../data/convert.ts";
import type { DataMap } from "../../data/data.ts";
import { PlanError } from "../../engine/plans/decide.ts";
import { runMission } from "../../engine/run-mission.ts";
import type { Grants } from "../../tools/grants.ts";
import type { WriteMode } from "./description.ts";
import { type Case, PendingMissions } from "./pending-missions.ts";
import { DEFAULT_CHARACTERS, type Report, reportOf } from "./report.ts";
import { Secrecy } from "./secrecy.ts";

export interface WorkspaceOptions extends Pick<SessionOptions, "data" | "model" | "limits" | "tenant" | "context"> {
  writes?: WriteMode | undefined;
  /** The most characters of a value that the model is given. */
  maxCharacters?: number | undefined;
}

const MOST_SESSIONS = 32;
const MOST_NEWS = 5;
const NEWS_CHARACTERS = 1000;

/**
 * Where one calling model works. Its sessions have their own definitions, but the ledger treats all of its writes as
 * one mission's, so it cannot get a write repeated by naming a new session.
 */
export class Workspace {
  readonly runtime: Runtime;
  readonly writes: WriteMode;
  readonly maxCharacters: number;
  readonly pending: PendingMissions;
  private readonly id = `session-${randomUUID()}`;
  private readonly data: SessionOptions["data"];
  private readonly options: RunOptions;
  readonly secrecy: Secrecy;
  /** The least recently used comes first. */
  private readonly sessions = new Map<string, Session>();

  constructor(runtime: Runtime, options: WorkspaceOptions = {}) {
    const { writes = "hold", maxCharacters = DEFAULT_CHARACTERS, data, ...run } = options;
    this.runtime = runtime;
    this.writes = writes;
    this.maxCharacters = maxCharacters;
    this.data = data;
    this.options = { ...run, dryRun: writes !== "allow" };
    this.secrecy = new Secrecy(runtime.host);
    this.pending = new PendingMissions(runtime, { id: this.id, tenant: run.tenant }, this.secrecy);
    if (this.secrecy.isNeeded) this.secrecy.redactor.learn(toData([data ?? null, run.context ?? null]));
  }

  /** What its programs may use now. */
  get grants(): Grants {
    return this.runtime.host.grants.forTenant(this.options.tenant);
  }

  async eval(program: string, name: string, signal?: AbortSignal): Promise<Case> {
    const session = this.session(name);
    // A person may have approved a plan a moment ago, and this program may count on its definitions.
    await Promise.allSettled(this.casesOf(session).map((item) => this.pending.advance(item)));
    return this.pending.open({ subject: "eval", session, outcome: await session.eval(program, { signal }) });
  }

  async runAgent(name: string, args: DataMap, signal?: AbortSignal): Promise<Case> {
    const request = { ...requestFor({ agent: name, args }, this.options, RUN_OPTIONS), session: this.id };
    const outcome = await runMission(this.runtime.host, request, { signal, onEntry: this.secrecy.observe });
    return this.pending.open({ subject: name, outcome });
  }

  /** Records a person's answer and carries it out. If another has decided the plan first, their decision stands. */
  async decide(item: Case, plan: string, isApproved: boolean, by: string): Promise<void> {
    const { plans } = this.runtime;
    await (isApproved ? plans.approve(plan, { by }) : plans.reject(plan, { by })).catch((error) => {
      if (!(error instanceof PlanError)) throw error;
    });
    // A look that began before the decision would not see it.
    await this.pending.advance(item);
    await this.pending.advance(item);
  }

  /** It also brings news of the session's earlier plans. */
  report(item: Case): Report {
    const { location } = this.runtime.host.database;
    item.isNews = false;
    const news = item.session ? this.casesOf(item.session).filter(({ isNews }) => isNews) : [];
    const meanwhile = news.slice(0, MOST_NEWS).map((other) => {
      other.isNews = false;
      return reportOf(other, this.secrecy, NEWS_CHARACTERS, location);
    });
    return { ...reportOf(item, this.secrecy, this.maxCharacters, location), ...(news.length > 0 && { meanwhile }) };
  }

  /** Frees a session's memory. Its plans can still be applied. */
  closeSession(name: string): void {
    void this.sessions.get(name)?.close();
    this.sessions.delete(name);
  }

  nameOf(session: Session): string | undefined {
    return [...this.sessions].find(([, other]) => other === session)?.[0];
  }

  private casesOf(session: Session): Case[] {
    return [...this.pending.cases.values()].filter((item) => item.session === session);
  }

  private session(name: string): Session {
    const { sessions, id, data, options } = this;
    const session =
      sessions.get(name) ?? new Session(this.runtime.host, { ...options, data }, { id, onEntry: this.secrecy.observe });
    sessions.delete(name);
    sessions.set(name, session);
    if (sessions.size > MOST_SESSIONS) this.closeSession([...sessions.keys()][0]);
    return session;
  }
}
