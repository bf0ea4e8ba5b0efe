import slotOf from "cluster-key-slot";
import { FENCE_KEYS, FENCED_PREFIX, openRedisStore, PREFIX } from "./redis.ts";
import { type Dialer, dialerFor, lastingConnection } from "./redis-dial.ts";
import { RedisLink } from "./redis-link.ts";
import { RedisNotifier } from "./redis-notifier.ts";
import { matching, runScript } from "./redis-scripts.ts";
import { parseRedisUrl } from "./redis-url.ts";
import type { JobBackend, Server } from "./server.ts";
import type { Fence, Store } from "./store.ts";

const LAYOUT = `${PREFIX}sharded`;
/** It divides evenly among 2, 3, 4, 6 or 12 primaries. Each costs a worker three connections. */
const DEFAULT_QUEUES = 12;

const SHARDED: Fence = {
  kind: "moved",
  message: "This Cluster's store is sharded. Start again, with no layout in the URL.",
};

async function withLink<T>(dialer: Dialer, use: (link: RedisLink) => Promise<T>): Promise<T> {
  const link = new RedisLink(dialer);
  return use(link).finally(() => link.close());
}

/** A flow needs all its keys in one slot, so each queue has one hash tag. */
const queueUnder = (location: string, prefix: string): JobBackend => ({
  name: "missions",
  prefix: `${prefix}q`,
  connect() {
    const connection = lastingConnection(location, slotOf(prefix));
    return { connection, close: () => connection.disconnect() };
  },
});

const openSharded = async (location: string): Promise<Store> =>
  (await import("./sharded/store.ts")).openShardedStore(location);

export function redisDriver(location: string): Server & { open(): Promise<Store> } {
  const dialer = dialerFor(location);
  const { topology, settings } = parseRedisUrl(location);
  const mayBeSharded = topology === "cluster" && !settings.has("layout");
  const askLayout = (link: RedisLink): Promise<number> =>
    link.write((redis) => runScript(redis, "layout", [LAYOUT, ...FENCE_KEYS], [JSON.stringify(SHARDED)]));
  let isKnownSharded = false;
  const isSharded = async (): Promise<boolean> => {
    isKnownSharded ||= mayBeSharded && (await withLink(dialer, askLayout)) === 1;
    return isKnownSharded;
  };
  return {
    open: async () => ((await isSharded()) ? openSharded(location) : openRedisStore(dialer)),
    listen: async (ring) => new RedisNotifier(location, ring),
    async queues() {
      if (!(await isSharded())) return [queueUnder(location, PREFIX)];
      const { PARTITIONS, PREFIXES } = await import("./sharded/placement.ts");
      const length = Number(settings.get("queues") ?? DEFAULT_QUEUES);
      return Array.from({ length }, (_, queue) =>
        queueUnder(location, PREFIXES[Math.floor(((queue + 0.5) * PARTITIONS) / length)]),
      );
    },
  };
}

type Open = () => Promise<Store>;

/** Spreads a Cluster's store from its one slot over them all. `move` is given the store in each layout. */
export function shardInPlace<T>(
  location: string,
  move: (single: Open, sharded: Open) => Promise<T>,
): Promise<T | undefined> {
  if (parseRedisUrl(location).topology !== "cluster")
    throw new Error("Only a store at a redis+cluster:// URL can be sharded.");
  const dialer = dialerFor(location);
  return withLink(dialer, async (link) => {
    const isDone = await link.use(({ redis }) => redis.exists(LAYOUT));
    // The mark goes before the new store opens, so that no crash leaves an open store which nobody would find.
    const sharded = async (): Promise<Store> => {
      const store = await openSharded(location);
      const setFence: Store["setFence"] = async (fence) => {
        if (!fence) await link.write((redis) => redis.set(LAYOUT, "moving"));
        await store.setFence(fence);
      };
      return { ...store, setFence };
    };
    const isFilling = async (): Promise<boolean> => {
      const store = await openSharded(location);
      return (await store.fence().finally(() => store.close()))?.kind === "filling";
    };
    const moved = isDone && !(await isFilling()) ? undefined : await move(async () => openRedisStore(dialer), sharded);
    await link.write((redis) => redis.mset([LAYOUT, ...FENCE_KEYS].flatMap((key) => [key, JSON.stringify(SHARDED)])));
    for (const prefix of [FENCED_PREFIX, `${PREFIX}q:`])
      for await (const keys of matching(link.use.bind(link), `${prefix}*`))
        await link.write((redis) => redis.unlink(keys));
    return moved;
  });
}
