import type { Database, RootDatabase } from "lmdb";
import type { Fence, Store } from "./store.ts";

const BINARY = { encoding: "binary" } as const;
const FENCE = "fence";
const HOME = "records";
const AWAY = "fenced-records";
/** As LMDB files a table. */
const HOME_KEY = Buffer.from(`${HOME}\0`);

type Records = Database<Buffer, string>;

interface FencedRecords extends Pick<Store, "setFence"> {
  currentFence(): Fence | undefined;
  /** Where the records are, as the transaction that is open sees it. */
  recordsNow(): Records;
}

/**
 * Version 0.2.0 looks for no fence, so a fence takes its table of records away: they move to another, and in the same
 * transaction a plain value takes the table's name. LMDB then refuses to open the table, or to use a handle on it.
 */
export function fencedRecords(root: RootDatabase): FencedRecords {
  const marks = root.openDB<Fence, string>("marks", { encoding: "json" });
  const away: Records = root.openDB(AWAY, BINARY);
  const currentFence = (): Fence | undefined => marks.get(FENCE);
  const openHome = (): Records => root.openDB(HOME, BINARY);
  let home = currentFence() ? undefined : openHome();
  const recordsNow = (): Records => {
    if (currentFence()) return away;
    home ??= openHome();
    return home;
  };
  const move = (from: Records, to: Records): void => {
    for (const { key, value } of from.getRange()) to.putSync(key, value);
  };

  const setFence = async (fence: Fence | undefined): Promise<void> => {
    await root.committed;
    root.transactionSync(() => {
      const was = currentFence();
      if (fence && !was) {
        move(recordsNow(), away);
        recordsNow().dropSync();
        home = undefined;
        root.putSync(HOME_KEY, true);
      } else if (was && !fence) {
        root.removeSync(HOME_KEY);
        home = openHome();
        move(away, home);
        away.clearSync();
      }
      if (fence) marks.putSync(FENCE, fence);
      else marks.removeSync(FENCE);
    });
  };
  return { currentFence, setFence, recordsNow };
}
