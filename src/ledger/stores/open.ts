import { resolve } from "node:path";
import { memoryStore } from "./memory.ts";
import { isPostgresUrl, parsePostgresUrl } from "./postgres/url.ts";
import { isRedisUrl, parseRedisUrl } from "./redis-url.ts";
import type { Server } from "./server.ts";
import { type Store, StoreError } from "./store.ts";

export const DEFAULT_STORE = ".onceover";
export const STORE_KINDS = 'a folder, a redis:// or postgres:// URL, or ":memory:"';

const MEMORY = ":memory:";

/** Opens a store, and declares what it can do. Nothing above this folder asks which kind of store it has. */
export interface Opener {
  (): Promise<Store>;
  /** Where the store is, with no credentials. */
  location: string;
  /** The folder on this machine that holds it, if one does. */
  folder?: string;
  /** A store on a server has queues and notifications. Any other is polled, and its workers keep their own line. */
  server?: Server;
}

/** A driver is loaded when it is first needed, and serves every opening, since it remembers what it learned. */
function onServer(location: string, load: () => Promise<Server & { open(): Promise<Store> }>): Opener {
  let loading: ReturnType<typeof load> | undefined;
  const driver = (): ReturnType<typeof load> => {
    loading ??= load();
    return loading;
  };
  const server: Server = {
    listen: async (ring) => (await driver()).listen(ring),
    queues: async () => (await driver()).queues(),
  };
  return Object.assign(async () => (await driver()).open(), { location, server });
}

const namedInMemory = new Map<string, Store>();

function inMemory(location: string): Opener {
  const store = namedInMemory.get(location) ?? memoryStore();
  if (location !== MEMORY) namedInMemory.set(location, store);
  return Object.assign(async () => store, { location });
}

/** Opens nothing yet, so that a runtime which never needs a store never loads one. */
export function storeOpener(location: string): Opener {
  if (typeof location !== "string") throw new StoreError(`A store is ${STORE_KINDS}.`);
  if (isRedisUrl(location))
    return onServer(parseRedisUrl(location).location, async () =>
      (await import("./redis-driver.ts")).redisDriver(location),
    );
  if (isPostgresUrl(location)) {
    const url = parsePostgresUrl(location);
    return onServer(url.location, async () => (await import("./postgres/driver.ts")).postgresDriver(url));
  }
  if (location.startsWith(MEMORY)) return inMemory(location);
  // Taking a mistyped address for a folder would give this host a ledger of its own, in silence.
  if (
    /^\s*$|:\/\/|^\s*(rediss?|postgres(ql)?):|^[\w.-]+:\d+$|^\s*(:memory|memory:)|\b(host|dbname)=\S+ \w+=/i.test(
      location,
    )
  )
    throw new StoreError(`A store is ${STORE_KINDS}.`);
  const folder = resolve(location);
  return Object.assign(async () => (await import("./lmdb.ts")).openLmdbStore(folder), { location: folder, folder });
}
