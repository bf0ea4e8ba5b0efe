import { setTimeout as sleep } from "node:timers/promises";
import type { Redis } from "ioredis";
import type { Dialer } from "./redis-dial.ts";
import { checkDurability, infoField, onlineReplicas, type Sync } from "./redis-durability.ts";
import { StoreError } from "./store.ts";

/** How long an outage is ridden out. After that each call tries once, so that all fail promptly until it ends. */
const PATIENCE_MS = 3000;
const RETRY_MS = 50;
/** Settings can also be changed on a running server. */
const RECHECK_MS = 10_000;

export interface Checked {
  redis: Redis;
  sync: Sync;
  at: number;
}

/** The server may be itself again, or another may have taken its place, on a new connection. */
const isPassing = (error: Error): boolean =>
  !(error instanceof StoreError) &&
  (error.name !== "ReplyError" || /^(LOADING|READONLY|MOVED|CLUSTERDOWN|UNBLOCKED|NOREPLICAS)/.test(error.message));

/** A connection that is made on demand and checked before use. While idle it does not keep the process alive. */
export class RedisLink {
  private readonly dialer: Dialer;
  private readonly prepare: (redis: Redis) => void;
  private current: Promise<Checked> | undefined;
  /** A server that has never answered is not waited for. */
  private downSince: number | undefined = -Infinity;
  private closed = false;

  constructor(dialer: Dialer, prepare: (redis: Redis) => void) {
    this.dialer = dialer;
    this.prepare = prepare;
  }

  /** Runs `work`, and again on a new connection if that one is lost, so it must be safe to repeat. */
  async use<T>(work: (connection: Checked) => Promise<T>): Promise<T> {
    for (;;) {
      if (this.closed) throw new StoreError("The store was closed.");
      this.current ??= this.connect();
      const connecting = this.current;
      let connection: Checked | undefined;
      try {
        connection = await connecting;
        if (connection.redis.status !== "ready") {
          this.drop(connecting);
          continue;
        }
        if (performance.now() - connection.at > RECHECK_MS)
          Object.assign(connection, await this.check(connection.redis));
        const result = await work(connection);
        this.downSince = undefined;
        return result;
      } catch (thrown) {
        const error = thrown as Error;
        if (!connection || isPassing(error)) this.drop(connecting);
        if (!isPassing(error)) throw this.described("Redis at %s refused", error);
        this.downSince ??= performance.now();
        if (performance.now() - this.downSince > PATIENCE_MS) throw this.described("Cannot reach Redis at %s", error);
        await sleep(RETRY_MS);
      }
    }
  }

  close(): void {
    this.closed = true;
    if (this.current) this.drop(this.current);
  }

  private drop(connecting: Promise<Checked>): void {
    if (this.current !== connecting) return;
    this.current = undefined;
    connecting.then(
      ({ redis }) => redis.disconnect(),
      () => {},
    );
  }

  private async check(redis: Redis): Promise<Checked> {
    const { where, vouched } = this.dialer;
    const info = await redis.info();
    if (infoField(info, "loading") === "1") throw new Error("It is still loading its data.");
    if (infoField(info, "role") === "slave") throw new Error("It is a replica. Give the URL of its primary.");
    this.dialer.admit?.(onlineReplicas(info));
    return { redis, sync: await checkDurability(redis, info, where, vouched), at: performance.now() };
  }

  private async connect(): Promise<Checked> {
    const redis = await this.dialer.dial();
    // `connect` only says that the connection closed. The reason comes as an event.
    let reason: Error | undefined;
    redis.on("error", (error) => {
      reason ??= error;
    });
    try {
      this.prepare(redis);
      await redis.connect();
      // When SELECT is refused, ioredis only emits the error, and goes on in database 0.
      if (reason) throw reason;
      // A command that is waiting holds the process with its timeout.
      redis.stream.unref();
      const checked = await this.check(redis);
      this.downSince = undefined;
      return checked;
    } catch (error) {
      redis.disconnect();
      throw reason ?? error;
    }
  }

  /** Has no `cause`, since the client's errors carry their command, and that may be AUTH. */
  private described(what: string, error: Error & { code?: string }): StoreError {
    if (error instanceof StoreError) return error;
    const { where, passwords } = this.dialer;
    const said = passwords.reduce((text, word) => text.replaceAll(word, "***"), error.message || `${error.code}`);
    const advice = said.startsWith("MOVED") ? ". It is a node of a Redis Cluster, whose URL is redis+cluster://." : "";
    return new StoreError(`${what.replace("%s", where)}: ${said}${advice}`);
  }
}
