import type { Dialer } from "./redis-dial.ts";
import { RedisLink } from "./redis-link.ts";
import { HASH_TAG } from "./redis-primary.ts";
import { encodeChanges, MARKS, matching, readsBy, runScript } from "./redis-scripts.ts";
import { EVENTS, type Fence, refuseIfFenced, type Store } from "./store.ts";

/** One hash tag keeps every key in one slot, so that a change is one script. */
export const PREFIX = `${HASH_TAG}:`;
export const CHANNEL = `${PREFIX}${EVENTS}`;
const FENCE = `${PREFIX}fence`;
export const FENCED_PREFIX = `${PREFIX}fenced:`;

/** Version 0.2.0 cannot start a mission, claim a write or list either without one of these. */
const TRAPS = ["l:events", "i:mission/all", "i:write/all", "i:write/state/attempted", "i:plan/all", "i:worker/all"];
export const FENCE_KEYS = [FENCE, ...TRAPS.map((name) => PREFIX + name)];

/** A store on one Redis primary. How that is found is the dialer's business, and staying connected is the link's. */
export function openRedisStore(dialer: Dialer): Store {
  const link = new RedisLink(dialer);
  /** As it was last seen. It decides what the keys are called, so each script checks that it still stands. */
  let known = "";
  const prefixFor = (seen: string): string => (seen ? FENCED_PREFIX : PREFIX);

  async function fence(): Promise<Fence | undefined> {
    known = (await link.use(({ redis }) => redis.get(FENCE))) ?? "";
    return known ? JSON.parse(known) : undefined;
  }

  async function ask<T>(names: string[], question: (string | number | Buffer)[]): Promise<T> {
    for (;;) {
      const prefix = prefixFor(known);
      const keys = [FENCE, ...names.map((name) => prefix + name)];
      const [seen, answer] = await link.use(({ redis }) =>
        runScript<[Buffer | null, T]>(redis, "read", keys, ["GET", ...question]),
      );
      known = String(seen ?? "");
      if (prefixFor(known) === prefix) return answer;
    }
  }

  return {
    ...readsBy(ask),
    async commit(changes, onSent) {
      const { names, args } = encodeChanges(changes, [`receipt:${changes[0].id ?? changes[0].version}`, "fence"]);
      const channel = changes.some(({ append }) => append.some(([log]) => log === EVENTS)) ? CHANNEL : "";
      for (let isStale = known !== ""; ; isStale = true) {
        const current = isStale ? await fence() : undefined;
        refuseIfFenced(current, changes);
        const seen = current ? JSON.stringify(current) : "";
        const keys = names.map((name, index) => (index < 2 ? PREFIX : prefixFor(seen)) + name);
        const receipt = await link.write(
          (redis) => runScript<Buffer | null>(redis, "commit", keys, [...args, seen, channel]),
          onSent,
        );
        if (!receipt) continue;
        const [now, applied] = String(receipt).split(" ");
        return { now: Number(now), applied: [...applied].map((flag) => flag === "1") };
      }
    },
    async *names(space) {
      await fence();
      const trimmed = new Set<string>();
      for (const mark of MARKS[space]) {
        const prefix = prefixFor(known) + mark;
        for await (const keys of matching(link.use.bind(link), `${prefix}*`)) {
          const names = keys.map((key) => key.slice(prefix.length)).filter((name) => !trimmed.has(name));
          if (mark === "o:") for (const name of names) trimmed.add(name);
          yield names;
        }
      }
    },
    fence,
    async setFence(next) {
      await link.write((redis) =>
        runScript(redis, "fence", FENCE_KEYS, [PREFIX, FENCED_PREFIX, JSON.stringify(next) ?? ""]),
      );
    },
    describe: () => link.describe(),
    close: async () => link.close(),
  };
}
