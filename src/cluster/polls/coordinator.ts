import { Budget } from "../../engine/budget.ts";
import type { Host } from "../../engine/host.ts";
import type { Limits } from "../../engine/limits.ts";
import { onlooker, runCandidate } from "../../engine/voting/candidate.ts";
import { type Database, type Loaded, Transaction } from "../../ledger/database.ts";
import type { Ballot } from "../../ledger/entries.ts";
import { Journal } from "../../ledger/journal.ts";
import { type MissionRecord, missionKey, missions, readJournal } from "../../ledger/missions.ts";
import { addUsage, Stop, type Usage } from "../../ledger/outcome.ts";
import { Cancellation } from "../../supervisors/cancellation.ts";
import { LONGEST_TIMER_MS } from "../../supervisors/clock.ts";
import type { StreamedEvent } from "../event-feed.ts";
import { type Again, type FlowQueue, queuedRequestFor } from "../queue.ts";
import { INTERRUPTIONS, isVoting } from "../scheduler.ts";
import { POISON_DEATHS, poisoned } from "../suspects.ts";
import { scatteredReads } from "./reads.ts";
import {
  awaitedIn,
  castBallot,
  dueAt,
  erasing,
  isWaiting,
  losePatience,
  paceOf,
  polls,
  type StoredPoll,
  slipLog,
  whileWaiting,
} from "./record.ts";

const RETRY_MS = 100;
const OVER = new Stop({ status: "cancelled" });
const UNDER_WAY = new Set(["queued", "running", "interrupted"]);

/** One candidate's share of the mission's budget, which reports each model call to the poll as it is made. */
class ReportedBudget extends Budget {
  private readonly report: (spent: Partial<Usage>) => void;

  constructor(limits: Limits, report: (spent: Partial<Usage>) => void) {
    super(limits, new Journal());
    this.report = report;
  }

  override add(spent: Partial<Usage> = {}): void {
    super.add(spent);
    if (spent.turns) this.report({ turns: spent.turns });
  }

  /** A closed poll takes no report, so a call is charged as given up when it leaves, and put right when it is answered. */
  override async reserve(...call: Parameters<Budget["reserve"]>): ReturnType<Budget["reserve"]> {
    const reservation = await super.reserve(...call);
    if ("kind" in reservation) return reservation;
    const reported: Partial<Usage> = {};
    const reportAs = (usage: Partial<Usage>): Partial<Usage> => {
      const more = addUsage({ ...usage }, reported, -1);
      addUsage(reported, more);
      this.report(more);
      return usage;
    };
    reportAs({ modelCalls: 1 });
    return {
      ...reservation,
      onSend: () => reportAs({ modelCalls: 1, ...reservation.onSend() }),
      settle: (answer) => reportAs(reservation.settle(answer)),
    };
  }
}

/** A worker's part in polls: it runs candidates, casts their ballots, and sees that each poll closes. */
export class VoteCoordinator {
  private readonly host: Host;
  private readonly database: Database;
  private readonly queue: FlowQueue;
  private readonly shutdown: Cancellation;
  private readonly running = new Map<Cancellation, Loaded<MissionRecord>>();

  constructor(host: Host, queue: FlowQueue, shutdown: Cancellation) {
    this.shutdown = shutdown;
    this.host = host;
    this.database = host.database;
    this.queue = queue;
  }

  /** A poll's closing, and its mission's cancellation, are broadcast as that mission's change of state. */
  hear(events: readonly StreamedEvent[]): void {
    if (this.running.size === 0) return;
    const moved = new Set(events.map(({ mission, tenant }) => missionKey(mission, tenant)));
    for (const [cancellation, mission] of this.running) {
      if (moved.has(mission.value.id)) this.cancelIfOver(mission, cancellation);
    }
  }

  /** For a mission that is voting: sees that its candidates have jobs, and acts if patience has run out. */
  async tend(mission: Loaded<MissionRecord>): Promise<void> {
    const poll = await this.database.get(polls, mission.value.id);
    if (!poll) return;
    if (poll.now < dueAt(poll.value)) return this.queue.addFlow(queuedRequestFor(mission.value), awaitedIn(poll.value));
    const changed = await losePatience(this.database, mission, poll);
    if (changed) await this.follow(mission, poll.value, changed);
  }

  /** Brings the queue into line with a change that this worker has made to a poll. */
  private async follow(mission: Loaded<MissionRecord>, before: StoredPoll, poll: StoredPoll): Promise<void> {
    const [parent, awaited] = [queuedRequestFor(mission.value), awaitedIn(poll)];
    if (poll.isClosed) return awaited.length > 0 ? this.queue.release(parent) : undefined;
    if (paceOf(poll).started > paceOf(before).started) await this.queue.addFlow(parent, awaited);
    if (dueAt(poll) < Infinity) void this.tendAt(mission, dueAt(poll));
  }

  /** Erases a poll once its mission's journal has the vote, or has no more use for it. */
  async tidy(id: string): Promise<void> {
    const [poll, mission] = await Promise.all([this.database.get(polls, id), this.database.get(missions, id)]);
    if (!poll || (mission && (UNDER_WAY.has(mission.value.state) || isVoting(mission.value)))) return;
    await this.database.commit(await erasing(this.database, poll, new Transaction().expect(missions, id, mission)));
  }

  async tidyAll(): Promise<void> {
    await Promise.all((await this.database.list(polls, "all", { limit: 200 })).map(({ value }) => this.tidy(value.id)));
  }

  /** `deaths` is how many workers have died with this candidate's job in hand. */
  async run(mission: Loaded<MissionRecord>, candidate: number, deaths: number): Promise<Again> {
    const poll = await this.database.get(polls, mission.value.id);
    if (!poll || !isVoting(mission.value) || poll.value.cast.includes(candidate)) return undefined;
    const ballot: Ballot | "over" =
      deaths < POISON_DEATHS
        ? await this.rehearse(mission, poll.value, candidate)
        : { candidate, entries: [], programs: [], usage: {}, failure: poisoned(deaths) };
    if (ballot === "over") return undefined;
    // This worker's own trouble is no reason for a candidate to abstain.
    const { failure } = ballot;
    if (failure?.status === "runtime-failure" && INTERRUPTIONS.has(failure.error.reason)) return { retryMs: RETRY_MS };
    const filed = await castBallot(this.database, mission, ballot);
    // The jobs of further candidates are added while this one's still holds the mission's back.
    if (filed) await this.follow(mission, poll.value, filed);
    return undefined;
  }

  private async rehearse(
    mission: Loaded<MissionRecord>,
    poll: StoredPoll,
    candidate: number,
  ): Promise<Ballot | "over"> {
    const { host, database } = this;
    const cancellation = new Cancellation(this.shutdown);
    this.running.set(cancellation, mission);
    try {
      // The poll may have closed before this began to listen.
      const [isOpen, entries, run] = await Promise.all([
        isWaiting(database, mission),
        readJournal(database, poll.id),
        onlooker(host, mission.value, cancellation),
      ]);
      if (!isOpen) return "over";
      const report = (spent: Partial<Usage>): void =>
        void database.commit(whileWaiting(mission).append(slipLog(poll.id), { spent })).catch(() => {});
      const budget = new ReportedBudget({ ...run.limits, modelCalls: poll.modelCalls }, report);
      const commons = { budget, cancellation, read: scatteredReads(run, mission) };
      const ballot = await runCandidate(run, entries, poll.assignments[candidate], commons);
      return cancellation.reason === OVER ? "over" : ballot;
    } finally {
      this.running.delete(cancellation);
      cancellation.detach();
    }
  }

  private cancelIfOver(mission: Loaded<MissionRecord>, cancellation: Cancellation): void {
    isWaiting(this.database, mission).then(
      (isOpen) => isOpen || cancellation.cancel(OVER),
      (error) => cancellation.cancel(error),
    );
  }

  /** The sweep would do this too, only later. */
  private async tendAt(mission: Loaded<MissionRecord>, at: number): Promise<void> {
    const now = await this.database.commit(whileWaiting(mission)).catch(() => undefined);
    if (now === undefined) return;
    const tend = async (): Promise<unknown> => (await isWaiting(this.database, mission)) && this.tend(mission);
    setTimeout(() => tend().catch(() => {}), Math.min(Math.ceil(at - now) + 1, LONGEST_TIMER_MS)).unref();
  }
}
