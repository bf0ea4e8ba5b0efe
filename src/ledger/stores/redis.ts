import { readFileSync } from "node:fs";
import type { Redis } from "ioredis";
import { packageFile } from "../../package-file.ts";
import type { Dialer } from "./redis-dial.ts";
import { acknowledge, infoField, onlineReplicas } from "./redis-durability.ts";
import { RedisLink } from "./redis-link.ts";
import { HASH_TAG } from "./redis-primary.ts";
import type { Change, Store } from "./store.ts";

/** One hash tag keeps every key in one slot, so that a change is atomic on Redis Cluster too. */
export const PREFIX = `${HASH_TAG}:`;

interface Scripts {
  onceoverCommit(receipt: string, prefix: string, operations: string, values: Buffer): Promise<string>;
  onceoverReadBuffer(count: number, keys: string[]): Promise<(Buffer | null)[][]>;
}

const script = (name: string): string => readFileSync(packageFile(`dist/ledger/stores/lua/${name}.lua`), "utf8");

/** The arguments of commit.lua. Two long ones cost the client and the server far less than thousands of short ones. */
function scriptArguments(changes: readonly Change[]): [operations: string, values: Buffer] {
  const operations: (string | number)[] = [];
  const values: Uint8Array[] = [];
  const add = (kind: string, key: string, bytes: Uint8Array): void => {
    operations.push(kind, key, bytes.length);
    values.push(bytes);
  };
  for (const { version, expect, put, touch, append, eraseLogs, index } of changes) {
    operations.push(
      version,
      expect.length + put.length + touch.length + append.length + eraseLogs.length + index.length,
    );
    for (const [key, expected] of expect) operations.push("expect", key, expected ?? "");
    for (const [key, bytes] of put) bytes ? add("put", key, bytes) : operations.push("delete", key, 0);
    for (const key of touch) operations.push("touch", key, 0);
    for (const log of eraseLogs) operations.push("erase", log, 0);
    for (const [log, bytes] of append) add("append", log, bytes);
    for (const [name, member, present] of index) operations.push(present ? "list" : "unlist", name, member);
  }
  return [JSON.stringify(operations), Buffer.concat(values)];
}

function defineScripts(redis: Redis): void {
  redis.defineCommand("onceoverCommit", { numberOfKeys: 1, lua: script("commit") });
  redis.defineCommand("onceoverRead", { lua: script("read") });
}

/** A store in Redis. How the server is found is the dialer's business, and staying connected is the link's. */
export function openRedisStore(dialer: Dialer): Store {
  const link = new RedisLink(dialer, defineScripts);

  return {
    commit(changes, onSent) {
      const args = scriptArguments(changes);
      return link.use(async ({ redis, sync }) => {
        const replies = Promise.all([
          (redis as Redis & Scripts).onceoverCommit(`${PREFIX}receipt:${changes[0].version}`, PREFIX, ...args),
          redis.info("replication"),
        ]);
        onSent?.();
        const [receipt, replication] = await replies;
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
        records: records.map(([version, at, bytes]) =>
          bytes ? { version: String(version), at: Number(String(at)), bytes } : undefined,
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
