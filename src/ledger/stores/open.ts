import { resolve } from "node:path";
import type { Dialer } from "./redis-dial.ts";
import { isRedisUrl, parseRedisUrl } from "./redis-url.ts";
import { type Store, StoreError } from "./store.ts";

export const DEFAULT_STORE = ".onceover";

export { isRedisUrl };

export interface Opener {
  (): Promise<Store>;
  /** Where the store is, with no credentials. */
  location: string;
}

/** Gives a function that opens the store, so that a runtime which never needs one never loads one. */
export function storeOpener(location: string): Opener {
  if (typeof location === "string" && isRedisUrl(location)) {
    // One dialer serves every opening, since it remembers how many replicas a primary must have.
    let dialer: Dialer | undefined;
    const open = async (): Promise<Store> => {
      const [{ openRedisStore }, { dialerFor }] = await Promise.all([import("./redis.ts"), import("./redis-dial.ts")]);
      dialer ??= dialerFor(location);
      return openRedisStore(dialer);
    };
    return Object.assign(open, { location: parseRedisUrl(location).location });
  }
  // Taking a mistyped address for a folder would give this host a ledger of its own, in silence.
  if (typeof location !== "string" || /^\s*$|:\/\/|^\s*rediss?:|^[\w.-]+:\d+$/i.test(location))
    throw new StoreError("A store is a folder or a redis:// URL.");
  const folder = resolve(location);
  return Object.assign(async () => (await import("./lmdb.ts")).openLmdbStore(folder), { location: folder });
}
