import type { Redis } from "ioredis";
import { Patience, RECHECK_MS, withoutPasswords } from "./patience.ts";
import type { Dialer } from "./redis-dial.ts";
import { acknowledge, checkDurability, infoField, onlineReplicas, type Sync } from "./redis-durability.ts";
import { defineScripts } from "./redis-scripts.ts";
import { StoreError } from "./store.ts";

export interface Checked {
  redis: Redis;
  sync: Sync;
  at: number;
}

/** The server may be itself again, or another may have taken its place, on a new connection. */
const isPassing = (error: Error): boolean =>
  !(error instanceof StoreError) &&
  (error.name !== "ReplyError" ||
    /^(LOADING|BUSY|READONLY|MOVED|CLUSTERDOWN|UNBLOCKED|NOREPLICAS)/.test(error.message));

/** A connection that is made on demand and checked before use. While idle it does not keep the process alive. */
export class RedisLink {
  private readonly dialer: Dialer;
  private current: Promise<Checked> | undefined;
  private readonly patience = new Patience();
  private closed = false;

  constructor(dialer: Dialer) {
    this.dialer = dialer;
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
        this.patience.answered();
        return result;
      } catch (thrown) {
        const error = thrown as Error;
        if (!connection || isPassing(error)) this.drop(connecting);
        if (!isPassing(error)) throw this.described("Redis at %s refused", error);
        if (!(await this.patience.allowsRetry())) throw this.described("Cannot reach Redis at %s", error);
      }
    }
  }

  /** The same for a script that writes. It resolves once the disk and the replicas have what it wrote. */
  write<T>(send: (redis: Redis) => Promise<T>, onSent?: () => void): Promise<T> {
    return this.use(async (connection) => {
      const replies = Promise.all([send(connection.redis), connection.redis.info("replication")]);
      onSent?.();
      const [reply, replication] = await replies;
      await acknowledge(connection.redis, connection.sync, onlineReplicas(replication));
      await this.dialer.confirm?.(connection.redis, onlineReplicas(replication));
      return reply;
    });
  }

  describe(): Promise<string> {
    return this.use(async ({ redis, sync }) => {
      const info = await redis.info();
      const synced = { always: "appendfsync always", waitaof: "WAITAOF", provider: "its provider" }[sync];
      return `Redis ${infoField(info, "redis_version")}, synced by ${synced}, no eviction, replicas awaited: ${onlineReplicas(info)}`;
    });
  }

  close(): void {
    this.closed = true;
    this.hangUp();
  }

  /** The next use dials afresh. */
  hangUp(): void {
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
      defineScripts(redis);
      await redis.connect();
      // When SELECT is refused, ioredis only emits the error, and goes on in database 0.
      if (reason) throw reason;
      // A command that is waiting holds the process with its timeout.
      redis.stream.unref();
      const checked = await this.check(redis);
      this.patience.answered();
      return checked;
    } catch (error) {
      redis.disconnect();
      throw reason ?? error;
    }
  }

  /** Has no `cause`, since the client's errors carry their command, and that may be AUTH. */
  private described(what: string, error: Error): StoreError {
    if (error instanceof StoreError) return error;
    const { where, passwords } = this.dialer;
    const said = withoutPasswords(error, passwords);
    const advice = said.startsWith("MOVED") ? ". It is a node of a Redis Cluster, whose URL is redis+cluster://." : "";
    return new StoreError(`${what.replace("%s", where)}: ${said}${advice}`);
  }
}
