import { isRedisUrl, type Opener } from "../ledger/stores/open.ts";
import { type Change, type Store, StoreError } from "../ledger/stores/store.ts";
import { Actor, type Behaviour } from "../supervisors/actor.ts";

interface Asked<Request, Reply> {
  request: Request;
  resolve(reply: Reply): void;
  reject(error: unknown): void;
}

type Commit = Asked<Change, number | undefined>;
type Query = Asked<(store: Store) => Promise<unknown>, never>;

const MOST_CHANGES_A_COMMIT = 512;
/** Redis is sent a commit's bytes as one argument, and refuses a long one. A larger change goes alone. */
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

/**
 * Missions that share a commit come back together, and the host and the store would then take turns to idle. With
 * `overlaps`, what comes to an idle store is split in two halves, and each is answered once the store has the next.
 * A folder does without: tools would run while its lock is held, and a host stopped in one would block all the others.
 */
function serve(open: () => Promise<Store>, overlaps: boolean): Behaviour<Commit | Query> {
  let opening: Promise<Store> | undefined;
  const store = (): Promise<Store> => {
    opening ??= open().catch((error) => {
      opening = undefined;
      throw error;
    });
    return opening;
  };
  const queue: Commit[] = [];
  let committing: Promise<void> | undefined;

  // Changes that arrive during one sync to disk share the next. One commit at a time keeps them in the order sent.
  async function commitAll(): Promise<void> {
    let held: (() => void) | undefined;
    const release = (): void => {
      held?.();
      held = undefined;
    };
    for (let wasIdle = true; queue.length > 0; wasIdle = false) {
      const batch = queue.splice(0, batchSize(queue, overlaps && wasIdle));
      const changes = batch.map(({ request }) => request);
      const timer = held && setTimeout(release, LONGEST_HOLD_MS);
      const result = await store()
        .then((opened) => opened.commit(changes, release))
        .catch(asStoreError);
      clearTimeout(timer);
      release();
      if (result instanceof StoreError) for (const { reject } of [...batch, ...queue.splice(0)]) reject(result);
      else {
        held = () => {
          for (const [index, { resolve }] of batch.entries()) resolve(result.applied[index] ? result.now : undefined);
        };
      }
      if (!overlaps) release();
    }
    release();
    committing = undefined;
  }

  return {
    receive(messages) {
      for (const message of messages) {
        const { request, resolve, reject } = message as Query;
        if (typeof request !== "function") queue.push(message as Commit);
        else
          store()
            .then(request)
            .then(resolve as (reply: unknown) => void, (error) => reject(asStoreError(error)));
      }
      if (queue.length > 0) committing ??= commitAll();
    },
    async stop() {
      await committing;
      await opening?.then(
        (opened) => opened.close(),
        () => {},
      );
    },
  };
}

/** The one owner of a runtime's store. It opens the store when first asked, and groups commits. */
export class LedgerActor extends Actor<Commit | Query> {
  readonly location: string;
  private closed = false;

  constructor(open: Opener) {
    super("ledger", () => serve(open, isRedisUrl(open.location)));
    this.location = open.location;
    this.monitor((exit) => {
      this.closed = exit.kind === "stopped";
      if (this.closed) for (const { reject } of this.drain()) reject(new StoreError("The store was closed."));
    });
  }

  private ask<Reply>(request: Change | Query["request"]): Promise<Reply> {
    if (this.closed) return Promise.reject(new StoreError("The store was closed."));
    return new Promise((resolve, reject) => this.send({ request, resolve, reject } as Commit | Query));
  }

  commit(change: Change): Promise<number | undefined> {
    return this.ask(change);
  }

  query<T>(read: (store: Store) => Promise<T>): Promise<T> {
    return this.ask(read);
  }
}
