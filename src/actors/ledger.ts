import type { Opener } from "../ledger/stores/open.ts";
import { type Change, type Store, StoreError } from "../ledger/stores/store.ts";
import { Actor, type Behaviour, type Self } from "../supervisors/actor.ts";

interface Asked<Request, Reply> {
  request: Request;
  resolve(reply: Reply): void;
  reject(error: unknown): void;
}

type Commit = Asked<Change, number | undefined>;
type Query = Asked<(store: Store) => Promise<unknown>, unknown>;

const MOST_CHANGES_A_COMMIT = 512;
/** A server is sent a commit's bytes as one argument, and refuses a long one. A larger change goes alone. */
const MOST_BYTES_A_COMMIT = 8 * 2 ** 20;
const LEAST_CHANGES_TO_SPLIT = 32;
/** A store that is away must not hold up those whom it has already served. */
const LONGEST_HOLD_MS = 2;

function batchSize(queue: readonly Commit[], maySplit: boolean): number {
  const { length } = queue;
  const most = Math.min(
    MOST_CHANGES_A_COMMIT,
    maySplit && length >= LEAST_CHANGES_TO_SPLIT ? Math.ceil(length / 2) : length,
  );
  for (let size = 0, bytes = 0; size < most; size++) {
    const { put, append } = queue[size].request;
    for (const record of put) bytes += record[1]?.length ?? 0;
    for (const item of append) bytes += item[1].length;
    if (bytes > MOST_BYTES_A_COMMIT) return Math.max(size, 1);
  }
  return most;
}

function asStoreError(error: unknown): StoreError {
  if (error instanceof StoreError) return error;
  return new StoreError(`The store failed: ${error instanceof Error ? error.message : error}`, { cause: error });
}

/** One incarnation, with one opening of the store. Whoever meets a failure is told of it, and then the actor crashes. */
function serve(self: Self, open: Opener): Behaviour<Commit | Query> {
  let opening: Promise<Store> | undefined;
  const queue: Commit[] = [];
  const queries = new Set<Promise<void>>();
  let committing: Promise<void> | undefined;

  function store(): Promise<Store> {
    opening ??= open();
    return opening;
  }

  function crash(cause: unknown, askers: Pick<Commit, "reject">[]): void {
    const error = asStoreError(cause);
    for (const { reject } of askers) reject(error);
    self.exit({ kind: "crashed", error });
  }

  /**
   * Changes that arrive during one sync to disk share the next. One commit at a time keeps them in the order sent.
   *
   * Missions that share a commit come back together, and the host and a server would then take turns to idle. So what
   * comes to an idle server is split in two, and each half is answered once the server has the next. That buys 13% to
   * 25% with 64 missions in flight. A folder does without, since tools would run while its lock is held.
   */
  async function commitAll(): Promise<void> {
    const overlaps = open.server !== undefined;
    const held: (() => void)[] = [];
    const release = (): void => {
      for (const tell of held.splice(0)) tell();
    };
    for (let wasIdle = true; queue.length > 0; wasIdle = false) {
      const batch = queue.splice(0, batchSize(queue, overlaps && wasIdle));
      const changes = batch.map(({ request }) => request);
      const timer = held.length > 0 ? setTimeout(release, LONGEST_HOLD_MS) : undefined;
      try {
        const { now, applied } = await (await store()).commit(changes, release);
        for (const [index, { resolve }] of batch.entries()) held.push(() => resolve(applied[index] ? now : undefined));
      } catch (error) {
        crash(error, [...batch, ...queue.splice(0)]);
      }
      clearTimeout(timer);
      if (!overlaps) release();
    }
    release();
    committing = undefined;
  }

  function answer(query: Query): void {
    const answering = store()
      .then(query.request)
      .then(query.resolve, (error) => crash(error, [query]))
      .finally(() => queries.delete(answering));
    queries.add(answering);
  }

  return {
    receive(messages) {
      for (const message of messages) {
        if (typeof message.request === "function") answer(message as Query);
        else queue.push(message as Commit);
      }
      if (queue.length > 0) committing ??= commitAll();
    },
    async stop(exit) {
      await committing;
      // Their askers are owed the store's own answer. At a shutdown nobody waits for that.
      if (exit.kind === "crashed") await Promise.all(queries);
      await (await opening?.catch(() => undefined))?.close();
    },
  };
}

/**
 * The one owner of a runtime's store. It opens the store when first asked, and groups commits. While its supervisor
 * backs off after a failure, requests wait in its mailbox for the store to be opened afresh.
 */
export class LedgerActor extends Actor<Commit | Query> {
  readonly location: string;
  private closed = false;

  constructor(open: Opener) {
    super("ledger", (self) => serve(self, open));
    this.location = open.location;
  }

  override async stop(): Promise<void> {
    await super.stop();
    this.closed = true;
    for (const { reject } of this.drain()) reject(new StoreError("The store was closed."));
  }

  commit(change: Change): Promise<number | undefined> {
    return this.ask(change);
  }

  query<T>(read: (store: Store) => Promise<T>): Promise<T> {
    return this.ask(read);
  }

  private ask<Reply>(request: Change | Query["request"]): Promise<Reply> {
    if (this.closed) return Promise.reject(new StoreError("The store was closed."));
    return new Promise((resolve, reject) => this.send({ request, resolve, reject } as Commit | Query));
  }
}
