import { type Collection, type Database, type Loaded, uniqueToken } from "../ledger/database.ts";

export type Tally = Record<string, number>;

/** One process's part in a semaphore. Its places are free again once it has been silent for `leaseMs`. */
interface Holder {
  inside: number;
  seenAt: number;
  leaseMs: number;
  waitingSince?: number | undefined;
}

interface Shared {
  id: string;
  holders: Record<string, Holder>;
  tally: Tally;
}

const semaphores: Collection<Shared> = { name: "semaphore" };

/**
 * Decides on one caller, given how many are inside in all processes, and the store's time. It may change `tally`.
 * `wait` is how many milliseconds to leave it at most.
 */
export type Rule = (tally: Tally, inside: number, now: number) => "enter" | { wait: number } | { refuse: unknown };

/** Call it once. `charge` changes the tally in the same commit that frees the place. */
export type Leave = (charge?: Charge) => void;

type Charge = (tally: Tally, now: number) => void;

type Waiter = { resolve(leave: Leave): void; reject(reason: unknown): void };

const LOOK_MS = 20;
/** A process keeps its place in line only while it keeps saying so, so one that is frozen holds nobody up for long. */
const IN_LINE_MS = 1000;

/**
 * A limit that holds across processes. Each process has one of these for it, and settles all of its own comings and
 * goings in one commit, so the record is contended by processes and not by calls.
 */
export class SharedSemaphore {
  private readonly database: Database;
  private readonly id: string;
  private readonly rule: Rule;
  private readonly leaseMs: number;
  private readonly me = uniqueToken();
  private readonly waiters = new Set<Waiter>();
  private readonly charges: Charge[] = [];
  private inside = 0;
  private hasNews = false;
  private isTurning = false;
  private wake: (() => void) | undefined;
  private settling: Promise<unknown> = Promise.resolve();

  constructor(database: Database, id: string, rule: Rule, leaseMs: number) {
    this.database = database;
    this.id = id;
    this.rule = rule;
    this.leaseMs = leaseMs;
  }

  /** Rejects with the rule's refusal, the signal's reason, or the store's failure. */
  async enter(signal: AbortSignal): Promise<Leave> {
    signal.throwIfAborted();
    const listening = new AbortController();
    return new Promise<Leave>((resolve, reject) => {
      const waiter = { resolve, reject };
      const abort = (): unknown => this.waiters.delete(waiter) && reject(signal.reason);
      signal.addEventListener("abort", abort, { signal: listening.signal });
      this.waiters.add(waiter);
      this.stir();
    }).finally(() => listening.abort());
  }

  private readonly leave: Leave = (charge) => {
    this.inside--;
    if (charge) this.charges.push(charge);
    // A runtime that closes now must still free the place, or the next would have to wait its lease out.
    if (this.inside === 0) this.database.backlog.add(this.settleInTurn, this.leaseMs);
    this.stir();
  };

  private readonly settleInTurn = (): Promise<number> => {
    const settled = this.settling.then(() => this.settle());
    this.settling = settled.catch(() => {});
    return settled;
  };

  private stir(): void {
    this.hasNews = true;
    this.wake?.();
    if (!this.isTurning) void this.turn();
  }

  private async turn(): Promise<void> {
    this.isTurning = true;
    while (this.hasNews || this.waiters.size > 0 || this.inside > 0) {
      this.hasNews = false;
      const restMs = await this.settleInTurn().catch((error) => {
        for (const waiter of this.waiters) waiter.reject(error);
        this.waiters.clear();
        return this.leaseMs / 3;
      });
      if (this.hasNews || this.waiters.size + this.inside === 0) continue;
      await new Promise<void>((resolve) => {
        const timer = setTimeout(resolve, restMs);
        if (this.waiters.size === 0) timer.unref();
        this.wake = () => resolve(clearTimeout(timer));
      });
    }
    this.isTurning = false;
  }

  /** Gives how long to rest before the next look. */
  private async settle(): Promise<number> {
    let draft!: ReturnType<SharedSemaphore["draft"]>;
    await this.database.update(semaphores, this.id, (current) => {
      draft = this.draft(current);
      return draft.record;
    });
    this.charges.splice(0, draft.charged);
    for (const [waiter, verdict] of draft.verdicts) {
      // One that gave up meanwhile has a place in the record, which the next commit frees.
      if (!this.waiters.delete(waiter)) this.hasNews = true;
      else if (verdict !== "enter") waiter.reject(verdict.refuse);
      else {
        this.inside++;
        waiter.resolve(this.leave);
      }
    }
    return draft.restMs;
  }

  private draft(current: Loaded<Shared> | undefined) {
    const { id, me, leaseMs } = this;
    const verdicts = new Map<Waiter, "enter" | { refuse: unknown }>();
    // Only a record that exists comes with the store's time.
    if (!current) return { record: { id, holders: {}, tally: {} }, verdicts, charged: 0, restMs: 0 };
    const { now, value } = current;
    const tally = { ...value.tally };
    for (const charge of this.charges) charge(tally, now);
    const before: Holder | undefined = value.holders[me];
    const others = Object.entries(value.holders).filter(([name, one]) => name !== me && now < one.seenAt + one.leaseMs);
    const elsewhere = others.reduce((total, [, holder]) => total + holder.inside, 0);
    const since = before?.waitingSince ?? now;
    const isOurTurn = others.every(
      ([, { waitingSince = since, seenAt }]) => waitingSince >= since || now > seenAt + IN_LINE_MS,
    );
    let { inside } = this;
    let restMs = this.waiters.size > 0 ? LOOK_MS : leaseMs / 3;
    for (const waiter of isOurTurn ? this.waiters : []) {
      const verdict = this.rule(tally, elsewhere + inside, now);
      if (verdict !== "enter" && "wait" in verdict) {
        restMs = Math.min(verdict.wait, IN_LINE_MS / 3);
        break;
      }
      verdicts.set(waiter, verdict);
      if (verdict === "enter") inside++;
    }
    // Whoever has had a turn goes to the back of the line.
    const waitingSince = this.waiters.size === verdicts.size ? undefined : verdicts.size > 0 ? now : since;
    const holders = Object.fromEntries(others);
    if (inside > 0 || waitingSince !== undefined) holders[me] = { inside, seenAt: now, leaseMs, waitingSince };
    const renewAfter = (waitingSince === undefined ? leaseMs : Math.min(leaseMs, IN_LINE_MS)) / 4;
    const isSame =
      before?.inside === inside && before.waitingSince === waitingSince && now < before.seenAt + renewAfter;
    const charged = this.charges.length;
    return {
      record: isSame && verdicts.size + charged === 0 ? undefined : { id, holders, tally },
      verdicts,
      charged,
      restMs,
    };
  }
}

/** For a rule whose caller waits for someone else to leave. */
export const WAIT_FOR_ROOM = { wait: LOOK_MS };
