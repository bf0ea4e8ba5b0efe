import { openRedisStore, PREFIX } from "./redis.ts";
import { dialerFor, lastingConnection } from "./redis-dial.ts";
import { RedisNotifier } from "./redis-notifier.ts";
import type { JobBackend, Server } from "./server.ts";
import type { Store } from "./store.ts";

export function redisDriver(location: string): Server & { open(): Promise<Store> } {
  const dialer = dialerFor(location);
  // A flow needs all its keys in one slot of a Redis Cluster.
  const queue: JobBackend = {
    name: "missions",
    prefix: `${PREFIX}q`,
    connect() {
      const connection = lastingConnection(location);
      return { connection, close: () => connection.disconnect() };
    },
  };
  return {
    open: async () => openRedisStore(dialer),
    listen: async (ring) => new RedisNotifier(location, ring),
    queues: async () => [queue],
  };
}
