import type { Database, Transaction } from "../database.ts";
import { writeText } from "../entries.ts";
import { type MissionState, missions, scopeChanges } from "../missions.ts";
import type { PlannedWrite } from "../outcome.ts";
import { isOwned } from "../owner.ts";
import { plans } from "../plans.ts";
import { type PrunedReview, type Reviewers, reviewersOf, reviewLog } from "../reviews.ts";

/** The id of a failed turn's write, and the turn that was first refused another like it. */
type Refusal = [write: string, turn: string];

/** A mission in any other state has succeeded or is going to go on, so its writes are still its own. */
const FAILED = new Set<MissionState>([
  "subject-failure",
  "provider-failure",
  "runtime-failure",
  "in-doubt",
  "diverged",
  "cancelled",
  "interrupted",
]);

/** What became of the missions of a session or a chat, in whatever process. Each is read again only when it changes. */
export class ScopeMissions {
  /** The epoch of each mission that has failed, or whose host has died. */
  readonly failed = new Map<string, number>();
  /** By the id of a failed turn's write, the turn that was first refused another like it. */
  readonly refusals = new Map<string, string>();
  /** By the text of each write that was rejected, or its digest once pruned, who rejected it. A session's later programs must not send it. */
  readonly rejected = new Map<string, string>();
  /** By its text, each write that was rejected, omitted or edited, so that one which is like it can be told. */
  readonly reviewed = new Map<string, { write: PlannedWrite; reviewers: Reviewers }>();
  /** The same for plans that have been pruned. */
  readonly prunedReviews: PrunedReview[] = [];
  private readonly scope: string;
  private readonly log: string;
  private position = 0;
  private readonly seen = new Set<string>();
  /** Those to read at the next look. One that is running stays here, since a lease lapses without a change. */
  private readonly unsure = new Set<string>();
  private unstored: Refusal[] = [];

  constructor(scope: string) {
    this.scope = scope;
    this.log = scopeChanges(scope);
  }

  /** For a mission that holds a row. The log lacks those that earlier versions stored. */
  meet(mission: string): void {
    if (!this.seen.has(mission)) this.unsure.add(mission);
    this.seen.add(mission);
  }

  refuse(write: string, turn: string): void {
    if (this.refusals.has(write)) return;
    this.refusals.set(write, turn);
    this.unstored.push([write, turn]);
  }

  /** Adds the new refusals to the transaction that stores a mission's outcome. */
  store(transaction: Transaction): void {
    for (const refusal of this.unstored) transaction.append(this.log, refusal);
    this.unstored = [];
  }

  /** Reads what has changed, as `mission` is about to run. */
  async catchUp(database: Database, mission: string): Promise<void> {
    const changes = await database.log<string | Refusal>(this.log, this.position);
    this.position += changes.length;
    for (const change of changes) {
      if (typeof change === "string") this.unsure.add(change);
      else if (!this.refusals.has(change[0])) this.refusals.set(...change);
    }
    this.failed.delete(mission);
    const ids = [...this.unsure].filter((other) => other !== mission);
    const found = (await database.getMany(missions, ids)).filter((loaded) => loaded !== undefined);
    await Promise.all(found.map(({ value }) => value.plan && this.readRejections(database, value.id)));
    // After the plans, since a prune may move a review from one to the other meanwhile.
    if (found.some(({ value }) => value.plan || value.prunedAt)) await this.readPrunedReviews(database);
    for (const id of ids) this.unsure.delete(id);
    for (const loaded of found) {
      const { id, state, epoch } = loaded.value;
      if (state === "running") this.unsure.add(id);
      if (state === "running" ? !isOwned(loaded) : FAILED.has(state)) this.failed.set(id, epoch);
      else this.failed.delete(id);
    }
  }

  private async readRejections(database: Database, mission: string): Promise<void> {
    for await (const { value: plan } of database.scan(plans, `mission/${mission}`)) {
      for (const write of plan.writes) {
        const reviewers = reviewersOf(plan, write);
        if (!reviewers) continue;
        this.reviewed.set(writeText(write), { write, reviewers });
        this.noteRejection(writeText(write), reviewers);
      }
    }
  }

  private async readPrunedReviews(database: Database): Promise<void> {
    for (const review of await database.log<PrunedReview>(reviewLog(this.scope), this.prunedReviews.length)) {
      this.prunedReviews.push(review);
      this.noteRejection(review.text, review);
    }
  }

  private noteRejection(text: string, { rejectedBy, omittedBy }: Reviewers): void {
    const by = rejectedBy ?? omittedBy;
    if (by !== undefined) this.rejected.set(text, by);
  }
}
