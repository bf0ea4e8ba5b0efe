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
  /** Unique to this change. */
  version: string;
  /** Nothing happens unless each key has this version, or is absent where the version is null. */
  expect: [key: string, version: string | null][];
  /** Null deletes. */
  put: [key: string, bytes: Uint8Array | null][];
  /** Moves a record's `at` to now and keeps its version, which is how a lease is renewed. */
  touch: string[];
  append: [log: string, bytes: Uint8Array][];
  eraseLogs: string[];
  index: [index: string, member: string, present: boolean][];
}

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
  /** One consistent view, no older than any commit that has resolved in any process. */
  read(keys: readonly string[]): Promise<{ now: number; records: (StoredRecord | undefined)[] }>;
  /** Items from position `from`, counting from 0. */
  log(name: string, from: number, limit: number): Promise<Uint8Array[]>;
  length(log: string): Promise<number>;
  scan(index: string, page: Page): Promise<string[]>;
  count(index: string): Promise<number>;
  /** What it is, and how it keeps a commit safe. */
  describe(): Promise<string>;
  close(): Promise<void>;
}

/** The store cannot be reached, cannot be written, or is not safe to use. Never the program's fault. */
export class StoreError extends Error {
  override readonly name = "StoreError";
}
