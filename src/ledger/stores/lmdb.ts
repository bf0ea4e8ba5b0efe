import { mkdirSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { type Database, open, type RootDatabaseOptionsWithPath } from "lmdb";
import { fencedRecords } from "./lmdb-fence.ts";
import { holdPid, PidInUse } from "./lmdb-pid.ts";
import { openThroughChild } from "./lmdb-proxy.ts";
import {
  type Change,
  LEDGER_FILE,
  pagesOf,
  refuseIfFenced,
  type Space,
  type Store,
  type StoredRecord,
} from "./store.ts";

const TIME_BYTES = 8;
const NOTHING = Buffer.alloc(0);
/** Sorts after every member, since members are ASCII. */
const LAST = "\x7f";
const REMEMBERED_LOGS = 10_000;
const NAMES_A_PAGE = 500;
/** Where a log that has been trimmed keeps the position of its first item. */
const START = -1;

/** One transaction, with the versions of records and the lengths of logs that it has found. */
interface Commit {
  records: Database<Buffer, string>;
  at: number;
  versions: Map<string, string | null>;
  lengths: Map<string, number>;
}

/** The time, the version's length, the version, and then the record. */
function encode({ version, at, bytes }: StoredRecord): Buffer {
  const stored = Buffer.allocUnsafe(TIME_BYTES + 1 + version.length + bytes.length);
  stored.writeDoubleBE(at);
  stored[TIME_BYTES] = stored.write(version, TIME_BYTES + 1, "latin1");
  stored.set(bytes, TIME_BYTES + 1 + version.length);
  return stored;
}

/** Whatever its types say, `getBinaryFast` gives a record of 16 MiB or more as a bare `Uint8Array`. */
const versionOf = (stored: Uint8Array): string =>
  (Buffer.isBuffer(stored) ? stored : Buffer.from(stored.buffer, stored.byteOffset, stored.length)).toString(
    "latin1",
    TIME_BYTES + 1,
    TIME_BYTES + 1 + stored[TIME_BYTES],
  );

function decode(stored: Buffer | undefined): StoredRecord | undefined {
  if (!stored) return undefined;
  const start = TIME_BYTES + 1 + stored[TIME_BYTES];
  return {
    at: stored.readDoubleBE(),
    version: versionOf(stored),
    bytes: stored.subarray(start),
  };
}

function openEnvironment(folder: string): Store {
  // With overlapping sync, a commit would resolve before it had reached the disk.
  const options = {
    path: join(folder, LEDGER_FILE),
    overlappingSync: false,
    // Its batch has a promise that nobody holds, whose rejection on a full disk would end the process.
    eventTurnBatching: false,
    permissionsMode: 0o600,
    // For a new file. A page costs about as much to sync whatever its size, and a commit touches fewer large ones.
    pageSize: 8192,
    maxReaders: 1024,
  };
  const root = open(options as RootDatabaseOptionsWithPath);
  const { currentFence, setFence, recordsNow } = fencedRecords(root);
  const logs = root.openDB<Buffer, [string, number]>("logs", { encoding: "binary" });
  const indexes = root.openDB<Buffer, [string, string]>("indexes", { encoding: "binary" });

  /** How long the logs that this process has lately appended to were afterwards. Others may have changed them since. */
  const lastLengths = new Map<string, number>();

  const startOf = (log: string): number => Number(logs.get([log, START])?.toString() ?? 0);

  function removeItems(log: string, before: number): void {
    const start = startOf(log);
    for (let position = Math.min(before, lengthOf(log)) - 1; position >= start; position--)
      logs.removeSync([log, position]);
  }

  /** Positions have no gaps, so a few lookups find the end, and they cost less than opening a cursor does. */
  function lengthOf(log: string): number {
    const has = (length: number): boolean => logs.getBinaryFast([log, length - 1]) !== undefined;
    const last = lastLengths.get(log);
    let least = last !== undefined && has(last) ? last : startOf(log);
    let over = least + 1;
    while (has(over)) [least, over] = [over, over + (over - least) * 2];
    while (over - least > 1) {
      const middle = Math.floor((least + over) / 2);
      if (has(middle)) least = middle;
      else over = middle;
    }
    return least;
  }

  function apply(change: Change, { records, at: now, versions, lengths }: Commit): boolean {
    const { at = now } = change;
    for (const [key, expected] of change.expect) {
      let version = versions.get(key);
      if (version === undefined) {
        const stored = records.getBinaryFast(key);
        version = stored ? versionOf(stored) : null;
        versions.set(key, version);
      }
      if (version !== expected) return false;
    }
    for (const [key, bytes] of change.put) {
      if (bytes) records.putSync(key, encode({ version: change.version, at, bytes }));
      else records.removeSync(key);
      versions.set(key, bytes && change.version);
    }
    for (const key of change.touch) {
      const record = decode(records.get(key));
      if (record) records.putSync(key, encode({ ...record, at }));
    }
    for (const log of change.eraseLogs) {
      removeItems(log, Infinity);
      logs.removeSync([log, START]);
      lengths.delete(log);
    }
    for (const [log, start] of change.trim ?? []) {
      if (start <= startOf(log)) continue;
      removeItems(log, start);
      logs.putSync([log, START], Buffer.from(String(start)));
      lengths.delete(log);
    }
    for (const [log, bytes] of change.append) {
      const position = lengths.get(log) ?? lengthOf(log);
      logs.putSync([log, position], bytes as Buffer);
      lengths.set(log, position + 1);
      lastLengths.set(log, position + 1);
    }
    for (const [index, member, present] of change.index) {
      if (present) indexes.putSync([index, member], NOTHING);
      else indexes.removeSync([index, member]);
    }
    return true;
  }

  /**
   * A read transaction is otherwise kept for a while. It would miss another process's commit, and no page can be reused
   * while it is open, so a process that was suspended with one would make the file grow with every commit.
   */
  async function fresh<T>(read: () => T): Promise<T> {
    root.resetReadTxn();
    try {
      return read();
    } finally {
      root.resetReadTxn();
    }
  }

  function namesAfter(space: Space, after: string): string[] {
    if (space === "records")
      return [...recordsNow().getKeys({ start: after, exclusiveStart: true, limit: NAMES_A_PAGE })];
    const names: string[] = [];
    while (names.length < NAMES_A_PAGE) {
      const [key] = (space === "logs" ? logs : indexes).getKeys({ start: [names.at(-1) ?? after, LAST], limit: 1 });
      if (!key) break;
      names.push(key[0]);
    }
    return names;
  }

  return {
    // A child transaction is rolled back if anything in it throws.
    commit: (changes) =>
      root
        .childTransaction(() => {
          // A process that was killed in a read holds pages in the same way, and LMDB looks only every ten minutes.
          root.readerCheck();
          if (lastLengths.size > REMEMBERED_LOGS) lastLengths.clear();
          const fence = currentFence();
          refuseIfFenced(fence, changes);
          const commit: Commit = { records: recordsNow(), at: Date.now(), versions: new Map(), lengths: new Map() };
          const applied = changes.map((change) => apply(change, commit));
          return { now: commit.at, applied };
        })
        .catch(async (error: Error & { commitError?: Promise<never> }) => {
          // The reason, such as a full disk, is a second rejection, which must be handled too.
          await Promise.race([error.commitError, setImmediate()]);
          throw error;
        }),
    read: (keys) =>
      fresh(() => {
        const records = recordsNow();
        return { now: Date.now(), records: keys.map((key) => decode(records.get(key))) };
      }),
    log: (name, from, limit) =>
      fresh(() => {
        const items = [...logs.getRange({ start: [name, from], end: [name, from + limit] })];
        return items[0]?.key[1] === from ? items.map(({ value }) => value) : [];
      }),
    start: (log) => fresh(() => startOf(log)),
    length: (log) => fresh(() => lengthOf(log)),
    scan: (index, { after, limit, reverse }) =>
      fresh(() => {
        const [start, end] = reverse ? [after ?? LAST, ""] : [after ?? "", LAST];
        const keys = indexes.getKeys({
          start: [index, start],
          end: [index, end],
          exclusiveStart: true,
          reverse,
          limit,
        });
        return [...keys].map(([, member]) => member);
      }),
    count: (index) => fresh(() => indexes.getKeysCount({ start: [index, ""], end: [index, LAST] })),
    names: (space) => pagesOf((after) => fresh(() => namesAfter(space, after))),
    fence: () => fresh(currentFence),
    setFence,
    async snapshot() {
      const copy = mkdtempSync(join(folder, "snapshot-"));
      await root.backup(join(copy, LEDGER_FILE), false);
      const store = openEnvironment(copy);
      return { ...store, close: () => store.close().finally(() => rmSync(copy, { recursive: true })) };
    },
    describe: async () => "LMDB, synced on every commit",
    close: () => root.close(),
  };
}

/** LMDB allows a process one handle on a file: closing a second would drop the locks of the first. */
const environments = new Map<string, { opening: Promise<Store>; users: number; closing?: Promise<unknown> }>();

/** Throws `PidInUse` if a process in another container has this one's id, and has the folder open. */
export async function openHere(folder: string): Promise<Store> {
  const letGo = await holdPid(folder);
  try {
    const store = openEnvironment(folder);
    return { ...store, close: () => store.close().finally(letGo) };
  } catch (error) {
    letGo();
    throw error;
  }
}

async function openAnywhere(folder: string): Promise<Store> {
  try {
    return await openHere(folder).catch((error) =>
      error instanceof PidInUse ? openThroughChild(folder) : Promise.reject(error),
    );
  } catch (error) {
    environments.delete(folder);
    throw error;
  }
}

/** A store in a folder, which several runtimes and several processes on one machine can share. */
export async function openLmdbStore(location: string): Promise<Store> {
  mkdirSync(location, { recursive: true, mode: 0o700 });
  const folder = realpathSync(location);
  while (environments.get(folder)?.closing) await environments.get(folder)?.closing;
  const shared = environments.get(folder) ?? { opening: openAnywhere(folder), users: 0 };
  environments.set(folder, shared);
  shared.users++;
  const store = await shared.opening;
  return {
    ...store,
    async close() {
      if (--shared.users > 0) return;
      shared.closing = store.close().finally(() => environments.delete(folder));
      await shared.closing;
    },
  };
}
