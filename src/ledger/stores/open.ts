import { resolve } from "node:path";
import { type Store, StoreError } from "./store.ts";

export const DEFAULT_STORE = ".onceover";

export const isRedisUrl = (location: string): boolean => /^rediss?:\/\//i.test(location);

/** Gives a function that opens the store, so that a runtime which never needs one never loads one. */
export function storeOpener(location: string): () => Promise<Store> {
  if (isRedisUrl(location)) return async () => (await import("./redis.ts")).openRedisStore(location);
  if (/^[a-z][a-z+]+:\/\//i.test(location)) throw new StoreError("A store is a folder or a redis:// URL.");
  const folder = resolve(location);
  return async () => (await import("./lmdb.ts")).openLmdbStore(folder);
}
