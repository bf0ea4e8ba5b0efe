import { readFileSync } from "node:fs";
import type { Redis } from "ioredis";
import { packageFile } from "../../data/package-file.ts";
import type { Dialer } from "./redis-dial.ts";
import { acknowledge, infoField, onlineReplicas } from "./redis-durability.ts";
import { RedisLink } from "./redis-link.ts";
import { HASH_TAG } from "./redis-primary.ts";
import type { Change, Store } from "./store.ts";

/** One hash tag keeps every key in one slot, so that a change is atomic on Redis Cluster too. */
export const PREFIX = `${HASH_TAG}:`;

type Argument = string | number | Buffer;

interface Scripts {
  onceoverCommit(receipt: string, args: Argument[]): Promise<string>;
  onceoverReadBuffer(count: number, keys: string[]): Promise<(Buffer | null)[][]>;
}

const script = (name: string): string => readFileSync(packageFile(`dist/ledger/stores/lua/${name}.lua`), "utf8");

function flatten(changes: readonly Change[]): Argument[] {
  const args: Argument[] = [PREFIX];
  for (const { stamp, expect, put, touch, append, eraseLogs, index } of changes) {
    args.push(stamp, expect.length + put.length + touch.length + append.length + eraseLogs.length + index.length);
    for (const [key, expected] of expect) args.push("expect", `r:${key}`, expected ?? "");
    for (const [key, bytes] of put) args.push(bytes ? "put" : "delete", `r:${key}`, (bytes as Buffer | null) ?? "");
    for (const key of touch) args.push("touch", `r:${key}`, "");
    for (const log of eraseLogs) args.push("delete", `l:${log}`, "");
    for (const [log, bytes] of append) args.push("append", `l:${log}`, bytes as Buffer);
    for (const [name, member, present] of index) args.push(present ? "list" : "unlist", `i:${name}`, member);
  }
  return args;
}

function defineScripts(redis: Redis): void {
  redis.defineCommand("onceoverCommit", { numberOfKeys: 1, lua: script("commit") });
  redis.defineCommand("onceoverRead", { lua: script("read") });
}

/** A store in Redis. How the server is found is the dialer's business, and staying connected is the link's. */
export function openRedisStore(dialer: Dialer): Store {
  const link = new RedisLink(dialer, defineScripts);

  return {
    commit(changes) {
      const args = flatten(changes);
      return link.use(async ({ redis, sync }) => {
        const [receipt, replication] = await Promise.all([
          (redis as Redis & Scripts).onceoverCommit(`${PREFIX}receipt:${changes[0].stamp}`, args),
          redis.info("replication"),
        ]);
        await acknowledge(redis, sync, onlineReplicas(replication));
        await dialer.confirm?.(redis, onlineReplicas(replication));
        const [now, applied] = receipt.split(" ");
        return { now: Number(now), applied: [...applied].map((flag) => flag === "1") };
      });
    },
    async read(keys) {
      const names = keys.map((key) => `${PREFIX}r:${key}`);
      const [[seconds, micros], ...records] = await link.use(({ redis }) =>
        (redis as Redis & Scripts).onceoverReadBuffer(names.length, names),
      );
      return {
        now: Number(String(seconds)) * 1000 + Math.floor(Number(String(micros)) / 1000),
        records: records.map(([stamp, at, bytes]) =>
          bytes ? { stamp: String(stamp), at: Number(String(at)), bytes } : undefined,
        ),
      };
    },
    // A range that ends at -1 would be the whole list.
    log: async (name, from, limit) =>
      limit === 0 ? [] : link.use(({ redis }) => redis.lrangeBuffer(`${PREFIX}l:${name}`, from, from + limit - 1)),
    length: (log) => link.use(({ redis }) => redis.llen(`${PREFIX}l:${log}`)),
    scan: (index, { after, limit, reverse }) =>
      link.use(({ redis }) => {
        const key = `${PREFIX}i:${index}`;
        if (reverse) return redis.zrevrangebylex(key, after === undefined ? "+" : `(${after}`, "-", "LIMIT", 0, limit);
        return redis.zrangebylex(key, after === undefined ? "-" : `(${after}`, "+", "LIMIT", 0, limit);
      }),
    count: (index) => link.use(({ redis }) => redis.zcard(`${PREFIX}i:${index}`)),
    describe: () =>
      link.use(async ({ redis, sync }) => {
        const info = await redis.info();
        const synced = sync === "always" ? "appendfsync always" : "WAITAOF";
        return `Redis ${infoField(info, "redis_version")}, synced by ${synced}, no eviction, replicas awaited: ${onlineReplicas(info)}`;
      }),
    close: async () => link.close(),
  };
}
