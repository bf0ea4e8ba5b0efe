import type { Clock } from "../supervisors/clock.ts";
import { type Database, type Loaded, Transaction } from "./database.ts";
import type { Journal } from "./journal.ts";
import {
  appendEntries,
  cancellations,
  concluded,
  type JournalPart,
  type MissionRecord,
  type MissionState,
  missions,
} from "./missions.ts";
import { type Outcome, runtimeFailure, Stop } from "./outcome.ts";
import { mindingSignals } from "./signals.ts";
import { StoreError } from "./stores/store.ts";

/** More than a mission can have signals. */
const MOST_TRIES = 2000;
const WRITE_BEHIND_MS = 20;
const KEEP_FINISHING_MS = 600_000;
const LONGEST_RENEWAL_MS = 60_000;

/** The steady clock stands still while a machine sleeps, and the wall clock can be set back. */
type Instant = { steady: number; wall: number };
export const instant = (clock: Clock): Instant => ({ steady: clock.steady(), wall: clock.wall() });

export interface LeaseTerms {
  clock: Clock;
  /** How many of the journal's entries are stored already. */
  saved: number;
  /** When the commit that began the lease was asked for, if that is known. */
  renewed?: Instant | undefined;
  /** Told when the mission must stop. */
  onLost(reason: unknown): void;
}

export const takenOver = (): Stop =>
  new Stop(runtimeFailure("lease-lost", "This mission's lease lapsed, and another host took it over."));

/** Gives up a mission that this host took, or may have, and cannot run, so that nobody has to wait its lease out. */
export function disown(database: Database, record: MissionRecord, version: string): void {
  const free = (current: Loaded<MissionRecord> | undefined): MissionRecord | undefined =>
    current?.version === version ? { ...record, state: "interrupted", owner: undefined } : undefined;
  database.backlog.add(() => database.update(missions, record.id, free), record.owner?.leaseMs ?? 0);
}

/** Stores `record`, which names this host as its owner, if the mission is still as `before`. */
export function acquire(
  database: Database,
  before: Loaded<MissionRecord> | undefined,
  record: MissionRecord,
  transaction: Transaction,
): Promise<Loaded<MissionRecord> | undefined> {
  return database.save(missions, before, record, transaction).catch((error) => {
    disown(database, record, transaction.change.version);
    throw error;
  });
}

/** Each adds what must be stored in one commit with a mission's end. */
interface Alongside {
  outcome(transaction: Transaction): void;
  cancellation(transaction: Transaction): Promise<void>;
}

/** Ownership of a running mission. It renews itself, keeps the journal stored, and fences everything that it commits. */
export class Lease {
  readonly database: Database;
  readonly clock: Clock;
  readonly loaded: Loaded<MissionRecord>;
  /** When the latest commit that is known to have begun or renewed the lease was asked for. */
  private renewed: Instant | undefined;
  private readonly journal: Journal;
  private readonly leaseMs: number;
  private readonly onLost: (reason: unknown) => void;
  /** How many of the journal's entries have been sent to the store, and how many it has confirmed. */
  private saved: number;
  private confirmed: number;
  private saving: Promise<void> = Promise.resolve();
  private stopWriteBehind: (() => void) | undefined;
  private stopRenewal: (() => void) | undefined;

  constructor(database: Database, loaded: Loaded<MissionRecord>, journal: Journal, terms: LeaseTerms) {
    this.database = database;
    this.loaded = loaded;
    this.journal = journal;
    this.clock = terms.clock;
    this.saved = terms.saved;
    this.confirmed = terms.saved;
    this.renewed = terms.renewed;
    this.onLost = terms.onLost;
    this.leaseMs = loaded.value.owner?.leaseMs ?? 0;
    this.keepRenewing();
    database.owned.set(loaded.value.id, () => void this.tryRenewal());
  }

  get record(): MissionRecord {
    return this.loaded.value;
  }

  /** Applies only while this is the mission's latest owner. */
  private fenced(transaction = new Transaction()): Transaction {
    return transaction.expect(missions, this.record.id, this.loaded);
  }

  /** Applies only while this is the mission's latest owner and nobody has cancelled it. */
  private allowed(transaction?: Transaction): Transaction {
    return this.uncancelled(this.fenced(transaction));
  }

  /** A mission that is being undone has been cancelled, and its undos are what it still has to send. */
  private uncancelled(transaction: Transaction): Transaction {
    return this.record.undo ? transaction : transaction.expect(cancellations, this.record.id, undefined);
  }

  /** The same, and renews the lease. */
  permitted(transaction?: Transaction): Transaction {
    return this.allowed(transaction).touch(missions, this.record.id);
  }

  /**
   * A transaction for a claim, which renews the lease unless that was done lately. `mayHaveLapsed` tells whether that
   * renewal has since grown old enough that others may have given up on the claim.
   */
  forClaim(): { transaction: Transaction; mayHaveLapsed(): boolean } {
    const lately = this.renewed && this.msSince(this.renewed) < this.leaseMs / 3 ? this.renewed : undefined;
    const since = lately ?? instant(this.clock);
    return {
      transaction: lately ? this.allowed() : this.permitted(),
      mayHaveLapsed: () => this.msSince(since) > this.leaseMs / 2,
    };
  }

  /** Throws the reason if a `permitted` transaction would be refused. */
  async verify(): Promise<void> {
    const { id } = this.record;
    const [current, cancellation] = await Promise.all([
      this.database.get(missions, id),
      this.database.get(cancellations, id),
    ]);
    if (current?.version !== this.loaded.version) throw takenOver();
    if (cancellation && !this.record.undo) throw new Stop({ status: "cancelled" });
  }

  private msSince({ steady, wall }: Instant): number {
    return Math.max(this.clock.steady() - steady, this.clock.wall() - wall);
  }

  private keepRenewing(): void {
    const again = (): Promise<void> => {
      this.keepRenewing();
      return this.tryRenewal();
    };
    this.stopRenewal = this.clock.after(Math.min(this.leaseMs / 3, LONGEST_RENEWAL_MS), again, { background: true });
  }

  private stopRenewing(): void {
    this.stopRenewal?.();
    this.database.owned.delete(this.record.id);
  }

  /** A renewal that cannot reach the store is not fatal by itself: the next claim is fenced in any case. */
  private async tryRenewal(): Promise<void> {
    try {
      await this.renew();
    } catch (error) {
      if (!(error instanceof StoreError)) this.onLost(error);
    }
  }

  private async renew(): Promise<void> {
    const asked = instant(this.clock);
    if ((await this.database.commit(this.permitted())) !== undefined) {
      this.renewed = asked;
      return;
    }
    await this.database.commit(this.fenced().touch(missions, this.record.id));
    await this.verify();
  }

  private withUnsaved(transaction: Transaction): Transaction {
    this.stopWriteBehind?.();
    this.stopWriteBehind = undefined;
    const part: JournalPart = { from: this.saved, entries: this.journal.entries.slice(this.saved) };
    this.saved += part.entries.length;
    return part.entries.length > 0 ? appendEntries(transaction, this.record.id, part) : transaction;
  }

  /** Resolves once the whole journal so far is stored. Whatever is committed after this call is applied after it. */
  flush(): Promise<void> {
    if (this.saved === this.journal.entries.length) return this.saving;
    const committed = this.database.commit(this.withUnsaved(this.fenced()));
    const { saved } = this;
    this.saving = Promise.all([this.saving, committed]).then(([, now]) => {
      if (now === undefined) throw takenOver();
      this.confirmed = saved;
    });
    this.saving.catch(this.onLost);
    return this.saving;
  }

  flushSoon(): void {
    this.stopWriteBehind ??= this.clock.after(WRITE_BEHIND_MS, () => this.flush().catch(() => {}));
  }

  /** For an executor that has crashed. The mission stays this host's, for the next executor to take on. */
  async handOver(): Promise<void> {
    this.stopRenewing();
    this.stopWriteBehind?.();
    // What is not stored led to no write, since a claim waits for the journal, and so can be done again.
    await this.flush().catch(() => {});
  }

  /**
   * Stores the outcome and gives the mission up. Gives the outcome that was stored, which is `cancelled` where the
   * mission would otherwise wait for something after its cancellation.
   */
  async finish(outcome: Outcome, state: MissionState | undefined, alongside: Alongside): Promise<Outcome> {
    const { database } = this;
    this.stopRenewing();
    const store = async (
      ending: Outcome,
      transaction: Transaction,
      as?: MissionState,
    ): Promise<Outcome | undefined> => {
      if (ending.status === "cancelled") await alongside.cancellation(transaction);
      this.saved = this.confirmed;
      const record = concluded(this.record, ending, this.withUnsaved(transaction), as);
      return (await database.save(missions, this.loaded, record, transaction)) && ending;
    };
    let tries = 0;
    const conclude = async (): Promise<Outcome | undefined> => {
      const transaction = new Transaction();
      alongside.outcome(transaction);
      const { status } = outcome;
      const { id } = this.record;
      if (status !== "planned" && status !== "waiting" && state === undefined) return store(outcome, transaction);
      const ending = await mindingSignals(database, id, this.journal, outcome, transaction);
      const stored = await store(ending, this.uncancelled(transaction), state);
      if (stored) return stored;
      if (!(await database.get(cancellations, id))) {
        const hasSignalCome =
          "signal" in outcome &&
          (await database.get(missions, id))?.version === this.loaded.version &&
          ++tries < MOST_TRIES;
        return hasSignalCome ? conclude() : undefined;
      }
      const { mission, usage } = outcome;
      const effects = outcome.effects.filter((effect) => effect.state !== "held");
      return store({ status: "cancelled", mission, usage, effects }, new Transaction());
    };
    const stored = await conclude().catch((error) => {
      // Until this is stored the lease looks live, and whoever runs the mission again would have to wait it out.
      database.backlog.add(conclude, KEEP_FINISHING_MS);
      throw error;
    });
    if (!stored) throw takenOver();
    return stored;
  }
}
