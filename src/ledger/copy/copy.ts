import { existsSync, renameSync, rmSync } from "node:fs";
import { uniqueToken } from "../database.ts";
import type { Opener } from "../stores/open.ts";
import type { Fence, Store } from "../stores/store.ts";
import { checkBackup, readBackup, writeBackup } from "./backup-file.ts";
import { type Counts, fill, type Piece, piecesOf, verify } from "./pieces.ts";

// At every moment of a copy at most one of its two stores takes commits, and running it again goes on from there.

/** `onceover doctor` leaves this, and may well be run on a store before anything is moved to it. */
const PROBE = "doctor/probe";

export async function usingStore<T>(open: () => Promise<Store>, use: (store: Store) => Promise<T>): Promise<T> {
  const store = await open();
  try {
    return await use(store);
  } finally {
    await store.close();
  }
}

async function isEmpty(store: Store): Promise<boolean> {
  for (const space of ["records", "logs", "indexes"] as const)
    for await (const names of store.names(space)) if (names.some((name) => name !== PROBE)) return false;
  return true;
}

/** Fences a store for the copy `id` to fill. It must be empty, or be one that the same copy has begun. */
async function reserve(target: Store, location: string, id: string): Promise<void> {
  const fence = await target.fence();
  if (fence?.kind === "filling" && fence.other === id) return;
  const occupied = new Error(
    `${location} is not empty. A copy goes only into a new store, since two ledgers cannot be merged.`,
  );
  if (!(await isEmpty(target))) throw occupied;
  if (fence && fence.kind !== "filling") throw new Error(`${location} cannot be copied into. ${fence.message}`);
  const message = "This store is being filled by `onceover store copy`. If that was cut short, run it again.";
  await target.setFence({ kind: "filling", message, other: id });
  if (await isEmpty(target)) return;
  // Someone began to use it between the look and the fence.
  await target.setFence(undefined);
  throw occupied;
}

async function fillAndOpen(target: Store, pieces: () => AsyncIterable<Piece>, fence?: Fence): Promise<Counts> {
  await fill(target, pieces());
  const counts = await verify(target, pieces());
  await target.setFence(fence);
  return counts;
}

/** Fences `from` for good, and opens `to` once it is known to hold the same. */
export const move = (from: Opener, to: Opener): Promise<Counts> =>
  usingStore(from, (source) =>
    usingStore(to, async (target) => {
      const fence = await source.fence();
      if (fence && !(fence.kind === "moved" && fence.other?.endsWith(` ${to.location}`)))
        throw new Error(`${from.location} cannot be moved. ${fence.message}`);
      if (fence && !(await target.fence()) && !(await isEmpty(target)))
        throw new Error(`${from.location} has already been moved to ${to.location}, which is in use.`);
      if (!fence && (await isEmpty(source))) throw new Error(`There is no ledger in ${from.location}.`);
      const other = fence?.other ?? `${uniqueToken()} ${to.location}`;
      await reserve(target, to.location, other);
      await source.setFence({ kind: "moved", message: `This store was moved to ${to.location}. Use that one.`, other });
      return fillAndOpen(target, () => piecesOf(source));
    }),
  );

const PAUSED: Fence = {
  kind: "paused",
  message: "This store is paused for a backup. If that was cut short, run `onceover store release`.",
};

/** Runs `use` on the store as it is at one moment. One that has no snapshots is paused meanwhile. */
async function atRest<T>(store: Store, use: (still: Store) => Promise<T>): Promise<T> {
  const fence = await store.fence();
  if (fence?.kind === "filling" || fence?.kind === "paused") throw new Error(fence.message);
  if (store.snapshot) return usingStore(store.snapshot, use);
  if (fence) return use(store);
  await store.setFence(PAUSED);
  try {
    return await use(store);
  } finally {
    await store.setFence(undefined);
  }
}

/** The file appears under its name only once it has been read back and compared. */
export async function backUp(from: Opener, path: string): Promise<Counts> {
  if (existsSync(path)) throw new Error(`${path} exists. A backup does not replace a file.`);
  const partial = `${path}.partial`;
  try {
    const counts = await usingStore(from, (store) =>
      atRest(store, async (still) => {
        await writeBackup(partial, { id: uniqueToken(), takenAt: new Date().toISOString() }, piecesOf(still));
        return verify(still, readBackup(partial));
      }),
    );
    renameSync(partial, path);
    return counts;
  } finally {
    rmSync(partial, { force: true });
  }
}

export const restoredFence = (when: string): Fence => ({
  kind: "restored",
  message:
    `This store was restored from a backup ${when}, so it has forgotten later writes and could send them again. ` +
    "Run `onceover store reconcile`, and then `onceover store release`.",
});

export async function restore(path: string, to: Opener): Promise<Counts> {
  const { id, takenAt } = await checkBackup(path);
  return usingStore(to, async (target) => {
    await reserve(target, to.location, id);
    return fillAndOpen(target, () => readBackup(path), restoredFence(`taken at ${takenAt}`));
  });
}
