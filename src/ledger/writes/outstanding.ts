import { type Loaded, Transaction } from "../database.ts";
import type { Lease } from "../lease.ts";
import { mayBeAlive, thisMachine } from "../owner.ts";
import { type Row, rows } from "./rows.ts";

// A call that has timed out may still be running, and may yet make its write. While it is, `reconcile` cannot be right
// in saying that the write was not done.

const KEEP_TOUCHING_MS = 3_600_000;

/** By row, how many of this process's calls have timed out and not ended. */
const running = new Map<string, number>();

export const thisProcess = (leaseMs: number): Row["outstanding"] => ({
  machine: thisMachine(),
  pid: process.pid,
  leaseMs,
});

/** Counts the call as running until it ends, and touches its row meanwhile, so that other hosts know too. */
export async function whileOutstanding(
  lease: Lease,
  id: string,
  leaseMs: number,
  call: Promise<unknown>,
): Promise<void> {
  const { clock, database } = lease;
  const until = clock.steady() + KEEP_TOUCHING_MS;
  let stop: (() => void) | undefined;
  const touchSoon = (): void => {
    stop = clock.after(leaseMs / 3, touch, { background: true });
  };
  const touch = async (): Promise<void> => {
    if (clock.steady() < until) touchSoon();
    await database.commit(new Transaction().touch(rows, id)).catch(() => {});
  };
  running.set(id, (running.get(id) ?? 0) + 1);
  touchSoon();
  await Promise.allSettled([call]);
  stop?.();
  const left = (running.get(id) as number) - 1;
  if (left > 0) running.set(id, left);
  else running.delete(id);
}

export function mayStillBeRunning({ value: { id, outstanding }, at, now }: Loaded<Row>): boolean {
  if (running.has(id)) return true;
  if (!outstanding || (outstanding.pid === process.pid && outstanding.machine === thisMachine())) return false;
  return now < at + outstanding.leaseMs && mayBeAlive(outstanding);
}
