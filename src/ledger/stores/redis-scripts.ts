import { readFileSync } from "node:fs";
import type { Redis } from "ioredis";
import { packageFile } from "../../package-file.ts";
import type { Change, Space, Store } from "./store.ts";

// How changes and questions are put to the scripts in lua/. A name is a key without its prefix.

const SCRIPTS = {
  commit: ["changes", "commit"],
  read: ["read"],
  fence: ["fence"],
  layout: ["layout"],
  partition: ["changes", "partition"],
  relay: ["relay"],
};
export const MARKS: Record<Space, string[]> = { records: ["r:"], logs: ["o:", "l:"], indexes: ["i:"] };

type Argument = string | number | Buffer;

export function defineScripts(redis: Redis): void {
  const source = (file: string): string => readFileSync(packageFile(`dist/ledger/stores/lua/${file}.lua`), "utf8");
  for (const [name, files] of Object.entries(SCRIPTS))
    redis.defineCommand(`onceover_${name}`, { lua: files.map(source).join("\n") });
}

export function runScript<T>(redis: Redis, name: keyof typeof SCRIPTS, keys: string[], args: Argument[]): Promise<T> {
  const commands = redis as unknown as Record<string, (...args: unknown[]) => Promise<T>>;
  return commands[`onceover_${name}Buffer`](keys.length, keys, args);
}

/** A log's items, and the position of the first. */
export const logNames = (log: string): string[] => [`l:${log}`, `o:${log}`];

/**
 * The arguments of changes.lua, and `names` followed by those that the changes touch. Two long arguments cost the
 * client and the server far less than thousands of short ones.
 */
export function encodeChanges(changes: readonly Change[], names: string[]): { names: string[]; args: Argument[] } {
  const operations: unknown[] = [];
  const values: Uint8Array[] = [];
  const numbers = new Map(names.map((name, index) => [name, index + 1]));
  const numberOf = (name: string): number => numbers.get(name) ?? numbers.set(name, numbers.size + 1).size;
  const add = (kind: string, name: string, value: unknown = 0): void =>
    void operations.push(kind, numberOf(name), value);
  const addBytes = (kind: string, name: string, bytes: Uint8Array): void => {
    add(kind, name, bytes.length);
    values.push(bytes);
  };
  for (const change of changes) {
    const first = operations.push(change.version, change.at ?? 0, 0);
    for (const [key, expected] of change.expect) add("expect", `r:${key}`, expected ?? "");
    for (const [key, bytes] of change.put) bytes ? addBytes("put", `r:${key}`, bytes) : add("delete", `r:${key}`);
    for (const key of change.touch) add("touch", `r:${key}`);
    for (const name of change.eraseLogs.flatMap(logNames)) add("delete", name);
    for (const [log, start] of change.trim ?? []) add("trim", `l:${log}`, [numberOf(`o:${log}`), start]);
    for (const [log, bytes] of change.append) addBytes("append", `l:${log}`, bytes);
    for (const [index, member, present] of change.index) add(present ? "list" : "unlist", `i:${index}`, member);
    operations[first - 1] = (operations.length - first) / 3;
  }
  return { names: [...numbers.keys()], args: [JSON.stringify(operations), Buffer.concat(values)] };
}

export type Reads = Pick<Store, "read" | "log" | "length" | "start" | "scan" | "count">;

/** Runs read.lua on these names, and gives its answer. */
export type Ask = <T>(names: string[], question: Argument[]) => Promise<T>;

export const readsBy = (ask: Ask): Reads => ({
  async read(keys) {
    const names = keys.map((key) => `r:${key}`);
    const [[seconds, micros], ...records] = await ask<(Buffer | null)[][]>(names, ["records"]);
    return {
      now: Number(String(seconds)) * 1000 + Math.floor(Number(String(micros)) / 1000),
      records: records.map(([version, at, bytes]) =>
        bytes ? { version: String(version), at: Number(String(at)), bytes } : undefined,
      ),
    };
  },
  // A range that ends at -1 would be the whole list.
  log: async (name, from, limit) => (limit === 0 ? [] : ask(logNames(name), ["items", from, limit])),
  length: (log) => ask<number[]>(logNames(log), ["bounds"]).then(([start, items]) => start + items),
  start: (log) => ask<number[]>(logNames(log), ["bounds"]).then(([start]) => start),
  async scan(index, { after, limit, reverse }) {
    const [command, first, last] = reverse ? ["ZREVRANGEBYLEX", "+", "-"] : ["ZRANGEBYLEX", "-", "+"];
    const question = [command, after === undefined ? first : `(${after}`, last, "LIMIT", 0, limit];
    return (await ask<Buffer[]>([`i:${index}`], question)).map(String);
  },
  count: (index) => ask([`i:${index}`], ["ZCARD"]),
});

/** Pages of the keys of one server that match a pattern. */
export async function* matching(
  use: <T>(work: (connection: { redis: Redis }) => Promise<T>) => Promise<T>,
  pattern: string,
): AsyncGenerator<string[]> {
  let cursor = "0";
  do {
    const [next, keys] = await use(({ redis }) => redis.scan(cursor, "MATCH", pattern, "COUNT", 1000));
    if (keys.length > 0) yield keys;
    cursor = next;
  } while (cursor !== "0");
}
