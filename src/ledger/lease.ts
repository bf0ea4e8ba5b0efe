import { type Database, type Loaded, Transaction } from "./database.ts";
import type { Journal } from "./journal.ts";
import {
  cancellations,
  concluded,
  type JournalPart,
  journalLog,
  type MissionRecord,
  type MissionState,
  missions,
} from "./missions.ts";
import { type Outcome, runtimeFailure, Stop } from "./outcome.ts";

const WRITE_BEHIND_MS = 20;

const takenOver = (): Stop =>
  new Stop(runtimeFailure("lease-lost", "This mission's lease lapsed, and another host took it over."));

/** Ownership of a running mission. It renews itself, keeps the journal stored, and fences everything that it commits. */
export class Lease {
  readonly database: Database;
  private readonly loaded: Loaded<MissionRecord>;
  private readonly journal: Journal;
  private readonly leaseMs: number;
  private readonly onLost: (reason: unknown) => void;
  private saved: number;
  private saving: Promise<void> = Promise.resolve();
  private writeBehind: NodeJS.Timeout | undefined;
  private readonly renewal: NodeJS.Timeout;

  /** The journal's first `saved` entries are stored. `onLost` is told when the mission must stop. */
  constructor(
    database: Database,
    loaded: Loaded<MissionRecord>,
    journal: Journal,
    saved: number,
    onLost: (reason: unknown) => void,
  ) {
    this.database = database;
    this.loaded = loaded;
    this.journal = journal;
    this.saved = saved;
    this.onLost = onLost;
    this.leaseMs = loaded.value.owner?.leaseMs ?? 0;
    // A renewal that cannot reach the store is not fatal by itself: the next claim is fenced in any case.
    this.renewal = setInterval(
      () => this.renew().catch((error) => error instanceof Stop && onLost(error)),
      this.leaseMs / 3,
    ).unref();
  }

  get record(): MissionRecord {
    return this.loaded.value;
  }

  /** Applies only while this is the mission's latest owner. */
  private fenced(): Transaction {
    return new Transaction().expect(missions, this.record.id, this.loaded);
  }

  /** Applies only while this is the mission's latest owner and nobody has cancelled it. Renews the lease. */
  permitted(): Transaction {
    return this.fenced().expect(cancellations, this.record.id, undefined).touch(missions, this.record.id);
  }

  /** Throws the reason if a `permitted` transaction would be refused. */
  async verify(): Promise<void> {
    const { id } = this.record;
    const [current, cancellation] = await Promise.all([
      this.database.get(missions, id),
      this.database.get(cancellations, id),
    ]);
    if (current?.stamp !== this.loaded.stamp) throw takenOver();
    if (cancellation) throw new Stop({ status: "cancelled" });
  }

  async renew(): Promise<void> {
    if ((await this.database.commit(this.permitted())) !== undefined) return;
    await this.database.commit(this.fenced().touch(missions, this.record.id));
    await this.verify();
  }

  /** Whether a claim sent at `sentAt`, by `performance.now()`, is old enough that others may have given up on it. */
  mayHaveLapsed(sentAt: number): boolean {
    return performance.now() - sentAt > this.leaseMs / 2;
  }

  private withUnsaved(transaction: Transaction): Transaction {
    clearTimeout(this.writeBehind);
    this.writeBehind = undefined;
    const part: JournalPart = { from: this.saved, entries: this.journal.entries.slice(this.saved) };
    this.saved += part.entries.length;
    return part.entries.length > 0 ? transaction.append(journalLog(this.record.id), part) : transaction;
  }

  /** Resolves once the whole journal so far is stored. Whatever is committed after this call is applied after it. */
  flush(): Promise<void> {
    if (this.saved === this.journal.entries.length) return this.saving;
    const committed = this.database.commit(this.withUnsaved(this.fenced()));
    this.saving = Promise.all([this.saving, committed]).then(([, now]) => {
      if (now === undefined) throw takenOver();
    });
    this.saving.catch(this.onLost);
    return this.saving;
  }

  flushSoon(): void {
    this.writeBehind ??= setTimeout(() => this.flush().catch(() => {}), WRITE_BEHIND_MS);
  }

  /** Stores the outcome and gives the mission up. `prepare` adds whatever must be stored with it. */
  async finish(outcome: Outcome, state?: MissionState, prepare?: (transaction: Transaction) => void): Promise<void> {
    clearInterval(this.renewal);
    const transaction = this.withUnsaved(new Transaction());
    prepare?.(transaction);
    const record = concluded(this.record, outcome, transaction, state);
    if (!(await this.database.save(missions, this.loaded, record, transaction))) throw takenOver();
  }
}
