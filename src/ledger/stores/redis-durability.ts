import type { Redis } from "ioredis";
import { StoreError } from "./store.ts";

/** How a server comes to have a write on its disk: before it replies, when asked by `WAITAOF`, or in a provider's own log. */
export type Sync = "always" | "waitaof" | "provider";

const ACKNOWLEDGE_MS = 5000;

const MANAGED =
  "It has no append-only file, and hides CONFIG as a managed service does. Turn on its persistence for every write, " +
  "or `appendonly yes`. If it has a durable log of its own, as MemoryDB does, say so by adding ?durability=provider " +
  "to the URL. If it has neither, it is a cache: use a postgres:// store.";

export const infoField = (info: string, name: string): string | undefined =>
  new RegExp(`^${name}:(.*?)\\r?$`, "m").exec(info)?.[1];

/** Those that are still copying the data cannot be promoted, and cannot acknowledge. */
export const onlineReplicas = (info: string): number => info.match(/^slave\d+:.*state=online/gm)?.length ?? 0;

/** Undefined where the server refuses the command, as managed servers do. */
const ifAllowed = <T>(reply: Promise<T>): Promise<T | undefined> =>
  reply.catch((error: Error) => (error.name === "ReplyError" ? undefined : Promise.reject(error)));

/**
 * Throws, with the fix, if this server could lose a write that it has acknowledged. `info` is its answer to INFO.
 * `vouched` is the operator's word for how it keeps every write, which counts only where the server will not say.
 */
export async function checkDurability(
  redis: Redis,
  info: string,
  where: string,
  vouched: Sync | undefined,
): Promise<Sync> {
  const [settings, waited] = await Promise.all([
    ifAllowed(redis.config("GET", "*appendfsync*") as Promise<string[]>),
    ifAllowed(redis.call("WAITAOF", 0, 0, 1)),
  ]);
  const setting = (name: string): string | undefined =>
    settings?.includes(name) ? settings[settings.indexOf(name) + 1] : undefined;
  const [fsync, pausesSync] = [setting("appendfsync"), setting("no-appendfsync-on-rewrite") === "yes"];
  const syncsAlways = fsync === undefined ? vouched === "always" : fsync === "always" && !pausesSync;
  const policy = infoField(info, "maxmemory_policy");

  const faults: string[] = [];
  const isProvided = vouched === "provider" && fsync === undefined;
  if (infoField(info, "aof_enabled") !== "1" && !isProvided)
    faults.push(fsync === undefined ? MANAGED : "It has no append-only file: set `appendonly yes`.");
  if (policy !== "noeviction") faults.push(`It may evict keys (${policy}): set \`maxmemory-policy noeviction\`.`);
  if (pausesSync) faults.push("It stops syncing during a rewrite: set `no-appendfsync-on-rewrite no`.");
  // With `appendfsync no`, the server never syncs of its own accord, so WAITAOF has nothing to wait for.
  if (fsync === "no" || (fsync === "everysec" && !waited))
    faults.push(`It replies before a write is on disk (${fsync}): set \`appendfsync always\`.`);
  if (fsync === undefined && !waited && !vouched && !faults.includes(MANAGED))
    faults.push(
      "It hides CONFIG and has no WAITAOF: use Redis 7.2 or later, or set `appendfsync always` and say so by " +
        "adding ?appendfsync=always to the URL.",
    );
  if (faults.length > 0) throw new StoreError(`Redis at ${where} could lose a claim. ${faults.join(" ")}`);
  return isProvided ? "provider" : syncsAlways ? "always" : "waitaof";
}

/** Resolves once this connection's writes so far are on the server's disk and on its replicas. */
export async function acknowledge(redis: Redis, sync: Sync, replicas: number): Promise<void> {
  if (sync === "provider" || (sync === "always" && replicas === 0)) return;
  const [synced, copies] = await Promise.all([
    sync === "always" ? [1] : (redis.call("WAITAOF", 1, 0, ACKNOWLEDGE_MS) as Promise<number[]>),
    replicas === 0 ? 0 : redis.wait(replicas, ACKNOWLEDGE_MS),
  ]);
  if (synced[0] < 1) throw new StoreError(`Redis did not sync a write to its disk within ${ACKNOWLEDGE_MS} ms.`);
  if (copies < replicas)
    throw new StoreError(`Only ${copies} of Redis's ${replicas} replicas had a write after ${ACKNOWLEDGE_MS} ms.`);
}
