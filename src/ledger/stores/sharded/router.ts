import { setTimeout as sleep } from "node:timers/promises";
import slotOf from "cluster-key-slot";
import type { Redis } from "ioredis";
import { dialerFor, primaryOf } from "../redis-dial.ts";
import { RedisLink } from "../redis-link.ts";
import { parseRedisUrl } from "../redis-url.ts";
import { StoreError } from "../store.ts";
import { PREFIXES } from "./placement.ts";

const SLOTS = PREFIXES.map((prefix) => slotOf(prefix));
const MIGRATION = { retryMs: 20, longestMs: 30_000 };

type Send<T> = (redis: Redis) => Promise<T>;
type Reply<T> = { value: T } | { redirect: string };

interface Primary {
  link: RedisLink;
  /** Scripts that will go out together, and share one sync and one wait for the replicas. */
  gathering?: { sends: Send<unknown>[]; replies: Promise<unknown[]> } | undefined;
}

const attempt = <T>(reply: Promise<T>): Promise<Reply<T>> =>
  reply.then(
    (value) => ({ value }),
    (error: Error) =>
      /^(MOVED|ASK|TRYAGAIN) /.test(error.message) ? { redirect: error.message } : Promise.reject(error),
  );

function gather<T>(primary: Primary, send: Send<T>): Promise<T> {
  const together = (sends: Send<unknown>[]): Promise<unknown[]> => {
    primary.gathering = undefined;
    return primary.link.write((redis) => {
      redis.stream.cork();
      process.nextTick(() => redis.stream.uncork());
      return Promise.all(sends.map((each) => each(redis)));
    });
  };
  const sends: Send<unknown>[] = [];
  primary.gathering ??= { sends, replies: Promise.resolve(sends).then(together) };
  const index = primary.gathering.sends.push(send) - 1;
  return primary.gathering.replies.then((replies) => replies[index] as T);
}

/** Takes each partition's commands to the primary that has its slot, through failovers and migrations. */
export class Router {
  private readonly location: string;
  /** By partition, the address of its primary as it was last heard of. */
  private readonly owners: string[];
  private readonly primaries = new Map<string, Primary>();
  private isClosed = false;

  static async survey(location: string): Promise<Router> {
    // Any guess will do while the nodes disagree, since a wrong one is redirected.
    const { ranges = [] } = await primaryOf(parseRedisUrl(location)).catch(() => ({ ranges: [] }));
    const ownerOf = (slot: number): string =>
      ranges.find(({ first, last }) => first <= slot && slot <= last)?.address ?? "";
    return new Router(location, SLOTS.map(ownerOf));
  }

  private constructor(location: string, owners: string[]) {
    this.location = location;
    this.owners = owners;
  }

  read<T>(partition: number, send: Send<T>): Promise<T> {
    return this.route(partition, ({ link }) => link.use(({ redis }) => attempt(send(redis))));
  }

  /** Resolves once the partition's disk and replicas have what was written. It may be sent more than once. */
  write<T>(partition: number, send: Send<T>): Promise<T> {
    return this.route(partition, (primary) => gather(primary, (redis) => attempt(send(redis))));
  }

  /** Describing a primary checks it. */
  describe(): Promise<string[]> {
    const owners = [...new Set(this.owners)];
    return Promise.all(owners.map((owner) => this.primaryFor(this.owners.indexOf(owner)).link.describe()));
  }

  close(): void {
    this.isClosed = true;
    for (const { link } of this.primaries.values()) link.close();
  }

  /**
   * While a slot migrates, its keys lie on two primaries. Every script names a key that the old one lacks, or else it
   * has them all, so none runs on half of the data. Following ASK would break that, so it is waited out.
   */
  private async route<T>(partition: number, ask: (primary: Primary) => Promise<Reply<T>>): Promise<T> {
    for (const began = performance.now(); performance.now() - began < MIGRATION.longestMs; ) {
      const [asked, primary] = [this.owners[partition], this.primaryFor(partition)];
      const reply = await ask(primary);
      if ("value" in reply) return reply.value;
      const [kind, , address] = reply.redirect.split(" ");
      if (kind === "MOVED") this.owners[partition] = address;
      // Its link has followed another slot to another primary.
      if (kind === "MOVED" && address === asked) primary.link.hangUp();
      await sleep(MIGRATION.retryMs);
    }
    throw new StoreError(
      `Slot ${SLOTS[partition]} of the Redis Cluster is still migrating after ${MIGRATION.longestMs} ms.`,
    );
  }

  /** A link dials whoever has one of its slots, and so finds a replica that has taken over. */
  private primaryFor(partition: number): Primary {
    if (this.isClosed) throw new StoreError("The store was closed.");
    const address = this.owners[partition];
    const slot = (): number => SLOTS[this.owners.indexOf(address)] ?? SLOTS[partition];
    const primary = this.primaries.get(address) ?? { link: new RedisLink(dialerFor(this.location, slot)) };
    this.primaries.set(address, primary);
    return primary;
  }
}
