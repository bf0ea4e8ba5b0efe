import type { Host } from "../engine/host.ts";
import { expireDue } from "../engine/plans/expiry.ts";
import { queueUndo, undoRequests } from "../engine/undo/mission.ts";
import { type Collection, type Loaded, Transaction } from "../ledger/database.ts";
import { type MissionRecord, missionKey, missions } from "../ledger/missions.ts";
import type { Row } from "../ledger/writes/rows.ts";
import type { StreamedEvent } from "./event-feed.ts";
import type { VoteCoordinator } from "./polls/coordinator.ts";
import { type Queue, queuedRequestFor, WAKE_AHEAD_MS, wakingRequestFor } from "./queue.ts";
import { finishReview } from "./reviews.ts";
import { isDue, isVoting, openDoubts, requeue } from "./scheduler.ts";

/** Whose turn it is to sweep is settled by who rewrites this first. It holds where each long index was left. */
const sweeps: Collection<{ id: string; after: Record<string, string | undefined> }> = { name: "sweep" };
const SWEEP = "missions";

/** These can be long, so a sweep reads their oldest page and one more. All that are running are read each time. */
const PAGED = ["queued", "interrupted", "in-doubt", "planned"];
const PAGE = 200;
/** After an outage all may be due. A look leaves the later ones for the next. */
const MOST_WOKEN = 5000;
const LONGEST_INQUIRY_WAIT_MS = 3_600_000;

/** Finds the missions that are due and may have no request, so that nothing is lost between the store and the queue. */
export class Sweeper {
  private readonly host: Host;
  private readonly queue: Queue;
  private readonly coordinator: VoteCoordinator | undefined;
  readonly everyMs: number;

  constructor(host: Host, queue: Queue, coordinator?: VoteCoordinator) {
    this.coordinator = coordinator;
    this.host = host;
    this.queue = queue;
    this.everyMs = Math.min(5000, Math.ceil(host.limits.leaseMs / 3));
  }

  /** Sweeps, unless another worker just has. */
  async takeTurn(): Promise<void> {
    const { database } = this.host;
    const last = await database.get(sweeps, SWEEP);
    if (last && last.now >= last.at && last.now - last.at < this.everyMs * 0.9) return;
    const turn = await database.save(sweeps, last, { id: SWEEP, after: last?.value.after ?? {} });
    if (!turn) return;
    await this.sweepAll("running");
    for await (const loaded of database.scan(missions, "voting")) await this.consider(loaded);
    await expireDue(database);
    const after: Record<string, string | undefined> = {};
    for (const state of PAGED) after[state] = await this.sweepPages(state, turn.value.after[state]);
    for (const { value } of await database.list(undoRequests, "all", { limit: PAGE }))
      await this.considerAll([await queueUndo(database, value.id)]);
    await this.coordinator?.tidyAll();
    await database.commit(new Transaction().put(sweeps, turn, { id: SWEEP, after }));
  }

  async sweepAll(state: string): Promise<void> {
    for await (const loaded of this.host.database.scan(missions, `state/${state}`)) await this.consider(loaded);
  }

  /** Gives a request to each waiting mission whose time is near. It reads no other, however many there are. */
  async wakeSoon(): Promise<void> {
    const near = { until: Date.now() + WAKE_AHEAD_MS, limit: MOST_WOKEN };
    await this.considerAll(await this.host.database.list(missions, "waking", near));
  }

  /** Looks at the missions that these events may have made due. */
  async notice(events: readonly StreamedEvent[]): Promise<void> {
    for (const { type, mission, tenant } of events)
      if (type === "undo-requested") await queueUndo(this.host.database, missionKey(mission, tenant));
    const ids = new Set(events.map(({ mission, tenant }) => missionKey(mission, tenant)));
    await this.considerAll(await this.host.database.getMany(missions, [...ids]));
  }

  async considerAll(found: readonly (Loaded<MissionRecord> | undefined)[]): Promise<void> {
    await Promise.all(found.map((loaded) => loaded && this.consider(loaded)));
  }

  /** Gives where the next sweep goes on from. */
  private async sweepPages(state: string, from: string | undefined): Promise<string | undefined> {
    const page = (after?: string) => this.host.database.list(missions, `state/${state}`, { limit: PAGE, after });
    const oldest = await page();
    // The mission that the last sweep stopped at may have been erased since.
    const further = oldest.length < PAGE ? [] : await page(from ?? oldest[PAGE - 1].value.id).catch(() => []);
    await this.considerAll([...oldest, ...further]);
    return further.at(PAGE - 1)?.value.id;
  }

  private async consider(loaded: Loaded<MissionRecord>): Promise<void> {
    if (isVoting(loaded.value)) return this.coordinator?.tend(loaded);
    if (loaded.value.state === "planned") return finishReview(this.host, loaded);
    const until = loaded.value.state === "waiting" ? loaded.value.wait?.until : undefined;
    if (until !== undefined && until < Date.now() + WAKE_AHEAD_MS)
      return this.queue.add(wakingRequestFor(loaded.value, until));
    const due = isDue(loaded) ? loaded : await this.reopen(loaded);
    if (due) this.queue.add(queuedRequestFor(due.value));
  }

  /** Queues a mission in doubt if its doubts have ended, or, ever less often, if its tools may be able to end them. */
  private async reopen(loaded: Loaded<MissionRecord>): Promise<Loaded<MissionRecord> | undefined> {
    const { database } = this.host;
    const { state, queue } = loaded.value;
    if (state !== "in-doubt" || !queue) return undefined;
    const doubts = await openDoubts(database, loaded.value);
    if (doubts.length === 0) return requeue(database, loaded, { queue: { ...queue, inquiries: undefined } });
    const { inquiries = 0 } = queue;
    const isTime = loaded.now - loaded.at >= Math.min(LONGEST_INQUIRY_WAIT_MS, this.everyMs * 2 ** inquiries);
    if (!isTime || !doubts.some((row) => this.canEnd(row))) return undefined;
    return requeue(database, loaded, { queue: { ...queue, inquiries: inquiries + 1 } });
  }

  private canEnd({ value: row, at, now }: Loaded<Row>): boolean {
    const tool = this.host.grants.find(row.tool)?.callable;
    if (tool?.kind !== "tool") return false;
    const { reconcile, idempotent } = tool.spec;
    const canResend = idempotent !== undefined && now < (row.firstSentAt ?? at) + idempotent.forMs;
    return canResend || (reconcile !== undefined && !row.undo);
  }
}
