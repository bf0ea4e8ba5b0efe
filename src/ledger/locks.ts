import { Cancellation } from "../supervisors/cancellation.ts";
import { type Collection, type Database, type Loaded, Transaction } from "./database.ts";
import { Stop } from "./outcome.ts";
import { mayBeAlive, thisMachine } from "./owner.ts";

// A lock puts callers in order, in whatever process they are. It can lapse, so no write's safety rests on it.

interface Lock {
  id: string;
  machine: string;
  pid: number;
  /** From when the record was last touched. */
  leaseMs: number;
}

const locks: Collection<Lock> = { name: "lock" };

const LONGEST_RENEWAL_MS = 60_000;

export interface LockHost {
  database: Database;
  /** Cancelled when the host closes. */
  cancellation: Cancellation;
  limits: { leaseMs: number };
}

const isHeld = ({ value, at, now }: Loaded<Lock>): boolean => now < at + value.leaseMs && mayBeAlive(value);

/** Runs `work` while nobody else has the lock. It is given what ends a wait: the caller's signal, or the host closing. */
export async function withLock<T>(
  { database, cancellation, limits: { leaseMs } }: LockHost,
  id: string,
  signal: AbortSignal | undefined,
  work: (within: Cancellation) => Promise<T>,
): Promise<T> {
  const within = new Cancellation(cancellation);
  const abort = (): void => within.cancel(new Stop({ status: "cancelled" }));
  if (signal?.aborted) abort();
  signal?.addEventListener("abort", abort);
  /** Of the latest claim, which may have been stored even if the store did not say so. */
  let claimed: { version: string } | undefined;
  const ifOurs = (): Transaction => new Transaction().expect(locks, id, claimed);
  const free = async (): Promise<unknown> => claimed && database.commit(ifOurs().remove(locks, id));
  // A host that closes gives up its store before it has told its callers.
  const closing = new Cancellation(cancellation, () => database.backlog.add(free, leaseMs));
  let renewal: NodeJS.Timeout | undefined;
  try {
    let current: Loaded<Lock> | undefined;
    for (let looks = 0; ; looks++) {
      within.throwIfCancelled();
      if (current && isHeld(current)) await within.pause(looks);
      else {
        const transaction = new Transaction();
        claimed = transaction.change;
        const lock = { id, machine: thisMachine(), pid: process.pid, leaseMs };
        if (await database.save(locks, current, lock, transaction)) break;
        claimed = undefined;
      }
      current = await database.get(locks, id);
    }
    const renew = (): unknown => database.commit(ifOurs().touch(locks, id)).catch(() => {});
    renewal = setInterval(renew, Math.min(leaseMs / 3, LONGEST_RENEWAL_MS)).unref();
    return await work(within);
  } finally {
    clearInterval(renewal);
    signal?.removeEventListener("abort", abort);
    within.detach();
    closing.detach();
    if (cancellation.reason === undefined) await free().catch(() => database.backlog.add(free, leaseMs));
  }
}
