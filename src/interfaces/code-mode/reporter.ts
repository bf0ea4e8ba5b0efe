import type { Session } from "../../api/session.ts";
import type { DataMap } from "../../data/data.ts";
import type { Host } from "../../engine/host.ts";
import { missionKey } from "../../ledger/missions.ts";
import { isOwned, mayBeAlive, thisMachine } from "../../ledger/owner.ts";
import { StoreError } from "../../ledger/stores/store.ts";
import type { Allowance } from "./budget.ts";
import type { CallRecord } from "./calls.ts";
import { Pages, parseCursor } from "./pages.ts";
import type { Case, PendingMissions } from "./pending-missions.ts";
import { type Report, reportOf } from "./report.ts";
import type { Secrecy } from "./secrecy.ts";

const MOST_NEWS = 5;
const NEWS_CHARACTERS = 1000;
const MOST_PAGED = 8;

interface Parts {
  host: Host;
  tenant: string | undefined;
  pending: PendingMissions;
  secrecy: Secrecy;
  allowance: Allowance | undefined;
  /** Those that this process has open, by key. */
  sessions: ReadonlyMap<string, Session>;
  maxCharacters: number;
  mayHaveNews(): boolean;
}

/** Tells a calling model of its missions, and keeps track of what it has been told. */
export class Reporter {
  private readonly parts: Parts;
  /** The keys of the missions whose own calls are about to report them. */
  private readonly expected = new Set<string>();
  /** By mission, the latest values that were cut. A program that only read has its value nowhere else. */
  private readonly cut = new Map<string, { item: Case; pages: Pages | undefined }>();

  constructor(parts: Parts) {
    this.parts = parts;
  }

  expect(id: string): void {
    this.expected.add(id);
  }

  arrived(id: string): void {
    this.expected.delete(id);
  }

  /** With news of earlier missions. A caller who has gone hears nothing, so it is all still news to the next. */
  async report(item: Case, signal?: AbortSignal): Promise<Report> {
    const { pending, allowance, maxCharacters } = this.parts;
    const report = this.reportOf(item, maxCharacters, item.session);
    try {
      const news = this.parts.mayHaveNews() ? await this.newsFor(item) : [];
      const meanwhile = news.map((other) => this.reportOf(other, NEWS_CHARACTERS, item.session));
      if (news.length > 0) report.meanwhile = meanwhile;
      if (allowance) report.budget = (await allowance.left()) as DataMap;
      if (signal?.aborted) return report;
      const reports = [report, ...meanwhile];
      await Promise.all([item, ...news].map((told, index) => pending.markTold(told, "cursor" in reports[index])));
    } catch (error) {
      if (!(error instanceof StoreError)) throw error;
    }
    return report;
  }

  async page(cursor: string): Promise<DataMap> {
    const { pending, secrecy, maxCharacters } = this.parts;
    const { mission, from } = parseCursor(cursor);
    const held = this.cut.get(mission);
    // One that was stored may have been pruned since, or run by another process.
    const stored = held && !held.item.stored ? undefined : await pending.find(mission);
    const item = stored?.mission.value.prunedAt ? undefined : (held?.item ?? (stored && (await pending.load(stored))));
    if (item?.outcome.status !== "returned") throw new Error("That cursor's value is no longer kept.");
    const pages = held?.pages ?? new Pages(mission, secrecy.hide(item.outcome.value), maxCharacters);
    this.remember(item, pages);
    return pages.at(from);
  }

  private remember(item: Case, pages?: Pages): void {
    const { cut } = this;
    cut.delete(item.outcome.mission);
    cut.set(item.outcome.mission, { item, pages });
    if (cut.size > MOST_PAGED) cut.delete([...cut.keys()][0]);
  }

  /** `session` is the one that the model is in. What another session kept is not its to use. */
  private reportOf(item: Case, most: number, session: string | undefined): Report {
    const { host, tenant, secrecy, sessions } = this.parts;
    const { mission } = item.outcome;
    const kept = session !== undefined && item.session === session ? (sessions.get(session)?.kept ?? []) : undefined;
    const age = kept?.toReversed().indexOf(missionKey(mission, tenant));
    const report = reportOf(item, { secrecy, most, store: host.database.location, age });
    if ("cursor" in report) this.remember(item);
    return report;
  }

  private async newsFor({ stored, session }: Case): Promise<Case[]> {
    const { pending } = this.parts;
    const untold = (await pending.list("open")).filter(
      ({ call, mission }) =>
        call.id !== stored?.call.id &&
        call.told !== mission.version &&
        !this.expected.has(call.id) &&
        !isOwned(mission) &&
        mission.value.state !== "queued" &&
        (call.session?.key === session || !this.hasOwnListener(call)),
    );
    return Promise.all(untold.slice(0, MOST_NEWS).map((other) => pending.load(other)));
  }

  /** A connection that is still open is the one to hear of its own programs. */
  private hasOwnListener({ host, session }: CallRecord): boolean {
    if (!host || !session || host.machine !== thisMachine()) return false;
    return host.pid === process.pid ? this.parts.sessions.has(session.key) : mayBeAlive(host);
  }
}
