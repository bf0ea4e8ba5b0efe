import slotOf from "cluster-key-slot";
import type { Redis } from "ioredis";
import type { RedisUrl } from "./redis-url.ts";

// Finds the one primary under Sentinel, or in a Cluster the one that has a slot.

export const HASH_TAG = "{onceover}";

export type Address = RedisUrl["hosts"][number];

/** What one sentinel, or one node of a cluster, believes. */
interface View extends Address {
  /** Those that could be promoted. */
  replicas: number;
  /** Those too that are down, and could be promoted when they come back. */
  knownReplicas: number;
  /** Higher is newer. */
  epoch: number;
  isFailingOver: boolean;
  /** In a Cluster, who has which slots. */
  ranges?: { first: number; last: number; address: string }[];
}

const fieldsOf = (flat: string[]): Record<string, string> =>
  Object.fromEntries(flat.flatMap((name, index) => (index % 2 === 0 ? [[name, flat[index + 1]]] : [])));

async function askSentinel(sentinel: Redis, name: string): Promise<View> {
  const [primary, replicas] = await Promise.all([
    (sentinel.call("SENTINEL", "MASTER", name) as Promise<string[]>).then(fieldsOf),
    sentinel.call("SENTINEL", "REPLICAS", name) as Promise<string[][]>,
  ]);
  return {
    host: primary.ip,
    port: Number(primary.port),
    replicas: replicas.filter((replica) => !/down|disconnected/.test(fieldsOf(replica).flags)).length,
    knownReplicas: replicas.length,
    epoch: Number(primary["config-epoch"]),
    isFailingOver: primary.flags.includes("failover_in_progress"),
  };
}

async function askNode(node: Redis, asked: Address, slot: number): Promise<View> {
  const [ranges, info, nodes] = await Promise.all([
    node.cluster("SLOTS"),
    node.cluster("INFO"),
    node.cluster("NODES") as Promise<string>,
  ]);
  const [, , primary, ...replicas] = ranges.find(([first, last]) => first <= slot && slot <= last) ?? [];
  if (!primary) throw new Error(`No node of the cluster serves slot ${slot}.`);
  const epoch = Number(/cluster_current_epoch:(\d+)/.exec(info)?.[1]);
  // The fourth field of a node's line is the id of its primary.
  const knownReplicas = nodes.split("\n").filter((line) => line.split(" ")[3] === primary[2]).length;
  const [host, port] = primary;
  return {
    host: host || asked.host,
    port,
    replicas: replicas.length,
    knownReplicas,
    epoch,
    isFailingOver: false,
    ranges: ranges.map(([first, last, owner]) => ({ first, last, address: `${owner[0]}:${owner[1]}` })),
  };
}

/**
 * Asks all of the URL's hosts at once, and gives the newest answer. Throws while a failover is under way, since the
 * primary that it would give is about to be replaced.
 */
export async function findPrimary(
  url: RedisUrl,
  open: (address: Address) => Redis,
  slot = slotOf(HASH_TAG),
): Promise<View> {
  const answers = await Promise.allSettled(
    url.hosts.map(async (address) => {
      const redis = open(address);
      let reason: Error | undefined;
      redis.on("error", (error) => {
        reason ??= error;
      });
      try {
        await redis.connect();
        return await (url.topology === "sentinel" ? askSentinel(redis, url.primary) : askNode(redis, address, slot));
      } catch (error) {
        throw reason ?? error;
      } finally {
        redis.disconnect();
      }
    }),
  );
  const views = answers.flatMap((answer) => (answer.status === "fulfilled" ? [answer.value] : []));
  if (views.length === 0) throw (answers[0] as PromiseRejectedResult).reason;
  const newest = views.filter(({ epoch }) => views.every((other) => other.epoch <= epoch));
  const [view] = newest;
  if (views.some(({ isFailingOver }) => isFailingOver) || newest.some((other) => !isSame(other, view)))
    throw new Error("A failover is under way.");
  return view;
}

export const isSame = (a: Address, b: Partial<Address>): boolean => a.host === b.host && a.port === b.port;
