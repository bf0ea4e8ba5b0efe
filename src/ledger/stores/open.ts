import { resolve } from "node:path";
import { type Store, StoreError } from "./store.ts";

export const DEFAULT_STORE = ".onceover";

export const isRedisUrl = (location: string): boolean => /^rediss?:\/\//i.test(location);

export interface Opener {
  (): Promise<Store>;
  /** Where the store is, with no credentials. */
  location: string;
}

/** No message here quotes the location: a mistyped URL still has its password in it. */
function redisLocation(location: string): string {
  const url = URL.canParse(location) ? new URL(location) : undefined;
  const isSound =
    url?.host && !`${url.pathname}${url.search}${url.hash}`.includes("@") && !/%(?![\da-f]{2})/i.test(location);
  if (!url || !isSound)
    throw new StoreError("The Redis URL is not valid. Percent-encode any of / ? # % in its password.");
  return `${url.protocol}//${url.host}${url.pathname}`;
}

/** Gives a function that opens the store, so that a runtime which never needs one never loads one. */
export function storeOpener(location: string): Opener {
  if (typeof location === "string" && isRedisUrl(location)) {
    const open = async (): Promise<Store> => {
      const [{ openRedisStore }, { dialerFor }] = await Promise.all([import("./redis.ts"), import("./redis-dial.ts")]);
      return openRedisStore(dialerFor(location));
    };
    return Object.assign(open, { location: redisLocation(location) });
  }
  // Taking a mistyped address for a folder would give this host a ledger of its own, in silence.
  if (typeof location !== "string" || /^\s*$|:\/\/|^\s*rediss?:|^[\w.-]+:\d+$/i.test(location))
    throw new StoreError("A store is a folder or a redis:// URL.");
  const folder = resolve(location);
  return Object.assign(async () => (await import("./lmdb.ts")).openLmdbStore(folder), { location: folder });
}
