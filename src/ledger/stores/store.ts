import { shareIdentity } from "../../data/error-identity.ts";

// A store knows nothing of ledgers. It keeps versioned records, append-only logs and sorted indexes, and applies a
// conditional change to them atomically. Every rule is in TypeScript above it, written once for all stores.

/** What a folder store keeps in its folder, beside a lock file. */
export const LEDGER_FILE = "ledger.mdb";

export interface StoredRecord {
  /** Of the change that wrote it. */
  version: string;
  /** When it was last written or touched, on the store's clock. */
  at: number;
  bytes: Uint8Array;
}

export interface Change {
  /** What its records are marked with. It is unique to this change, unless the change has an `id` that is. */
  version: string;
  id?: string;
  /** Nothing happens unless each key has this version, or is absent where the version is null. */
  expect: [key: string, version: string | null][];
  /** Null deletes. */
  put: [key: string, bytes: Uint8Array | null][];
  /** Moves a record's `at` to now and keeps its version, which is how a lease is renewed. */
  touch: string[];
  append: [log: string, bytes: Uint8Array][];
  eraseLogs: string[];
  index: [index: string, member: string, present: boolean][];
  /** Drops a log's items before this position, ahead of the appends. A log that ends sooner goes on from there. */
  trim?: [log: string, start: number][];
  /** What its records are dated with, in place of now. A copy keeps their times with it. */
  at?: number | undefined;
  /** The kind of fence that it may pass. The first change of a commit speaks for them all. */
  pass?: Fence["kind"];
}

export const newChange = (version: string, parts?: Partial<Change>): Change => ({
  version,
  expect: [],
  put: [],
  touch: [],
  append: [],
  eraseLogs: [],
  index: [],
  ...parts,
});

/** Why a store takes no commits. It can still be read. */
export interface Fence {
  kind: "moved" | "filling" | "restored" | "paused";
  /** For whoever is refused. */
  message: string;
  /** The other end of the copy, so that only the same copy goes on with it. */
  other?: string | undefined;
}

export type Space = "records" | "logs" | "indexes";

/** The log that says what has happened. A store on a server tells its listeners when this grows. */
export const EVENTS = "events";

export interface Page {
  /** Exclusive. */
  after?: string | undefined;
  limit: number;
  reverse?: boolean | undefined;
}

/** Keys, names and members are short ASCII strings. */
export interface Store {
  /**
   * Applies each change in order, wholly or not at all, and resolves once they would survive a power cut. If it
   * rejects, they may or may not have been applied, but never twice. A store on a server calls `onSent` once it has
   * sent them.
   */
  commit(changes: readonly Change[], onSent?: () => void): Promise<{ now: number; applied: boolean[] }>;
  /** No older than any commit that has resolved in any process, nor than any part of one that has been read. */
  read(keys: readonly string[]): Promise<{ now: number; records: (StoredRecord | undefined)[] }>;
  /** Items from position `from`, counting from 0. There are none if that position has been trimmed. */
  log(name: string, from: number, limit: number): Promise<Uint8Array[]>;
  /** The position after the last item. */
  length(log: string): Promise<number>;
  /** The position of the first item that has not been trimmed. */
  start(log: string): Promise<number>;
  scan(index: string, page: Page): Promise<string[]>;
  count(index: string): Promise<number>;
  /** Every name, a page at a time, in no order. A name may come twice. */
  names(space: Space): AsyncIterable<string[]>;
  fence(): Promise<Fence | undefined>;
  /** Once this resolves, no commit is applied unless it has a pass, by this version or an earlier one. */
  setFence(fence: Fence | undefined): Promise<void>;
  /** The store as it is now, to be read while commits go on, and then closed. Not every store can do this. */
  snapshot?(): Promise<Store>;
  /** What it is, and how it keeps a commit safe. */
  describe(): Promise<string>;
  close(): Promise<void>;
}

/** The store cannot be reached, cannot be written, or is not safe to use. Never the program's fault. */
export class StoreError extends Error {
  override readonly name = "StoreError";
}
shareIdentity(StoreError, "StoreError");

export function refuseIfFenced(fence: Fence | undefined, changes: readonly Change[]): void {
  if (fence && changes[0].pass !== fence.kind) throw new StoreError(fence.message);
}

/** Pages of names, from a store that can give those after any one in order. */
export async function* pagesOf(after: (name: string) => Promise<string[]>): AsyncGenerator<string[]> {
  for (let page = await after(""); page.length > 0; page = await after(page.at(-1) as string)) yield page;
}
