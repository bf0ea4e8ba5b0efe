import { readFileSync } from "node:fs";
import { Redis } from "ioredis";
import { type Change, type Store, StoreError } from "./store.ts";

/** One hash tag keeps every key in one slot, so that a change is atomic on Redis Cluster too. */
const PREFIX = "{onceover}:";
const COMMAND_TIMEOUT_MS = 10_000;

type Argument = string | number | Buffer;

interface Scripts {
  onceoverCommit(receipt: string, args: Argument[]): Promise<string>;
  onceoverReadBuffer(count: number, keys: string[]): Promise<(Buffer | null)[][]>;
}

const script = (name: string): string => readFileSync(new URL(`./lua/${name}.lua`, import.meta.url), "utf8");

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

export async function openRedisStore(url: string): Promise<Store> {
  const redis = new Redis(url, { lazyConnect: true, commandTimeout: COMMAND_TIMEOUT_MS }) as Redis & Scripts;
  let lastError: Error | undefined;
  redis.on("error", (error) => {
    lastError = error;
  });
  redis.defineCommand("onceoverCommit", { numberOfKeys: 1, lua: script("commit") });
  redis.defineCommand("onceoverRead", { lua: script("read") });
  await redis.connect().catch((error) => {
    redis.disconnect();
    throw new StoreError(`Cannot reach Redis at ${new URL(url).host}: ${(lastError ?? error).message}`);
  });

  return {
    async commit(changes) {
      const [now, applied] = (
        await redis.onceoverCommit(`${PREFIX}receipt:${changes[0].stamp}`, flatten(changes))
      ).split(" ");
      return { now: Number(now), applied: [...applied].map((flag) => flag === "1") };
    },
    async read(keys) {
      const [[seconds, micros], ...records] = await redis.onceoverReadBuffer(
        keys.length,
        keys.map((key) => `${PREFIX}r:${key}`),
      );
      return {
        now: Number(String(seconds)) * 1000 + Math.floor(Number(String(micros)) / 1000),
        records: records.map(([stamp, at, bytes]) =>
          bytes ? { stamp: String(stamp), at: Number(String(at)), bytes } : undefined,
        ),
      };
    },
    log: (name, from, limit) => redis.lrangeBuffer(`${PREFIX}l:${name}`, from, from + limit - 1),
    scan(index, { after, limit, reverse }) {
      const key = `${PREFIX}i:${index}`;
      if (reverse) return redis.zrevrangebylex(key, after === undefined ? "+" : `(${after}`, "-", "LIMIT", 0, limit);
      return redis.zrangebylex(key, after === undefined ? "-" : `(${after}`, "+", "LIMIT", 0, limit);
    },
    count: (index) => redis.zcard(`${PREFIX}i:${index}`),
    close: async () => redis.disconnect(),
  };
}
