import { readFileSync } from "node:fs";
import { connect, isIP, type Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { type ConnectionOptions, connect as connectTls } from "node:tls";
import { AbstractConnector, Redis, type RedisOptions } from "ioredis";
import type { Sync } from "./redis-durability.ts";
import { type Address, findPrimary, isSame } from "./redis-primary.ts";
import { parseRedisUrl, type RedisUrl } from "./redis-url.ts";
import { StoreError } from "./store.ts";

/** A way to reach the server that holds the ledger. It is asked again for each new connection. */
export interface Dialer {
  /** For messages, so without credentials. */
  where: string;
  /** Removed from whatever the server says, since it quotes the commands that it refuses. */
  passwords: string[];
  /** The operator states that the server runs with `appendfsync always`, or that its provider keeps every write. */
  vouched: Sync | undefined;
  /** One connection to one server, with `ONE_CONNECTION`'s options, not yet connected. */
  dial(): Redis | Promise<Redis>;
  /** Throws if a failover could lose what a server with `copies` replicas online takes. */
  admit?(copies: number): void;
  /**
   * Called after a commit that `copies` replicas have. One that has gone missing may have been promoted, and the old
   * primary goes on accepting writes for some seconds. This throws unless the server is still the primary.
   */
  confirm?(redis: Redis, copies: number): Promise<void>;
}

/** The client must not reconnect by itself: no command may run on a connection whose server has not been checked. */
const ONE_CONNECTION = {
  lazyConnect: true,
  retryStrategy: null,
  maintNotifications: "disabled",
  enableReadyCheck: false,
  enableOfflineQueue: false,
  autoResendUnfulfilledCommands: false,
  connectTimeout: 5000,
  commandTimeout: 10_000,
  disconnectTimeout: 0,
  keepAlive: 30_000,
} satisfies RedisOptions;

/** Longer than BullMQ ever blocks for, so that only a server which has stopped answering is given up. */
const SILENCE_MS = 15_000;
const SURVEY_MS = 1000;
const RECONNECT_MS = 200;

const ALONE =
  "None of its replicas is online, so a failover could lose a claim. Bring one back, or remove them all with " +
  "SENTINEL RESET or CLUSTER FORGET.";

function tlsFor({ isSecure, settings }: RedisUrl, { host }: Address): ConnectionOptions | undefined {
  if (!isSecure) return undefined;
  const file = (name: string): Buffer | undefined => {
    const path = settings.get(name);
    try {
      return path === null ? undefined : readFileSync(path);
    } catch (error) {
      throw new StoreError(`The ${name} file of the Redis URL cannot be read: ${(error as Error).message}`);
    }
  };
  const servername = settings.get("servername") ?? (isIP(host) ? undefined : host);
  return { ca: file("ca"), cert: file("cert"), key: file("key"), servername };
}

function optionsFor(url: RedisUrl, address: Address): RedisOptions {
  const { username, password, db, settings } = url;
  const { host, port } = address;
  return { host, port, username, password, db, family: Number(settings.get("family")), tls: tlsFor(url, address) };
}

export function primaryOf(url: RedisUrl, slot?: number): ReturnType<typeof findPrimary> {
  const sentinels = url.topology === "sentinel" && {
    username: url.settings.get("sentinelUsername") ?? undefined,
    password: url.settings.get("sentinelPassword") ?? undefined,
    db: 0,
  };
  // RESP2, in which a sentinel's answers are flat lists.
  const brief = { ...ONE_CONNECTION, protocol: 2, connectTimeout: SURVEY_MS, commandTimeout: SURVEY_MS } as const;
  return findPrimary(url, (address) => new Redis({ ...optionsFor(url, address), ...sentinels, ...brief }), slot);
}

function vouchedBy({ settings }: RedisUrl): Sync | undefined {
  if (settings.has("durability")) return "provider";
  return settings.get("appendfsync") === "always" ? "always" : undefined;
}

/** In a Cluster, `slot` says whose primary is wanted. */
export function dialerFor(location: string, slot?: () => number): Dialer {
  const url = parseRedisUrl(location);
  const passwords = [url.password ?? "", url.settings.get("sentinelPassword") ?? ""].filter(Boolean);
  const described = {
    where: url.hosts.map(({ host, port }) => `${isIP(host) === 6 ? `[${host}]` : host}:${port}`).join(),
    passwords: passwords.flatMap((password) => [password, encodeURIComponent(password)]),
    vouched: vouchedBy(url),
  };
  const dial = (address: Address): Redis => new Redis({ ...optionsFor(url, address), ...ONE_CONNECTION });
  if (url.topology === "server") return { ...described, dial: () => dial(url.hosts[0]) };

  let promotable = 0;
  let hasReplicas = false;
  const admit = (copies: number): void => {
    hasReplicas ||= copies > 0;
    if (copies === 0 && hasReplicas) throw new Error(ALONE);
  };
  return {
    ...described,
    async dial() {
      const primary = await primaryOf(url, slot?.());
      promotable = primary.replicas;
      hasReplicas = primary.knownReplicas > 0;
      return dial(primary);
    },
    admit,
    async confirm(redis, copies) {
      admit(copies);
      if (copies < promotable) {
        const primary = await primaryOf(url, slot?.());
        if (!isSame(primary, redis.options)) throw new Error("Another server has become the primary.");
        promotable = primary.replicas;
      }
      promotable = Math.max(promotable, copies);
    },
  };
}

/** Finds the primary afresh for each connection. It never gives up, since ioredis would then not try again. */
const primaryConnector = (url: RedisUrl, slot: number | undefined) =>
  class extends AbstractConnector {
    constructor() {
      super(0);
    }

    async connect(): Promise<Socket> {
      for (this.connecting = true; this.connecting; await sleep(RECONNECT_MS, undefined, { ref: false })) {
        const primary = await primaryOf(url, slot).catch(() => undefined);
        if (!primary || !this.connecting) continue;
        const address = { host: primary.host, port: primary.port, family: Number(url.settings.get("family")) };
        const tls = tlsFor(url, primary);
        this.stream = tls ? connectTls({ ...address, ...tls }) : connect(address);
        return this.stream.once("error", (error) => {
          this.firstError = error;
        });
      }
      throw new Error("Connection is closed.");
    }
  };

/** When SELECT is refused, ioredis only emits the error, and goes on in database 0. This hangs up and tries again. */
function keptToItsDatabase(redis: Redis): Redis {
  const duplicate = redis.duplicate.bind(redis);
  // BullMQ makes its blocking connection this way.
  redis.duplicate = ((options) => keptToItsDatabase(duplicate(options) as Redis)) as Redis["duplicate"];
  return redis.on("error", (error: Error & { command?: { name: string } }) => {
    if (error.command?.name === "select") redis.disconnect(true);
  });
}

/** A connection that reconnects for ever, for the queue and the event notifier. Neither holds anything that cannot be lost. */
export function lastingConnection(location: string, slot?: number): Redis {
  const url = parseRedisUrl(location);
  const redis = new Redis({
    ...optionsFor(url, url.hosts[0]),
    Connector: url.topology === "server" ? undefined : primaryConnector(url, slot),
    maxRetriesPerRequest: null,
    retryStrategy: () => RECONNECT_MS,
    // The server has been demoted, or its slot has moved. 2 sends the command again on the new connection.
    reconnectOnError: ({ message }) => /^(READONLY|MOVED|UNBLOCKED)/.test(message) && 2,
    socketTimeout: SILENCE_MS,
    disconnectTimeout: 0,
    keepAlive: ONE_CONNECTION.keepAlive,
  });
  // While idle it keeps no process alive. A command that is waiting holds the process with the socket's timeout.
  return keptToItsDatabase(redis).on("ready", () => redis.stream.unref());
}
