import { Redis, type RedisOptions } from "ioredis";

/** A way to reach the server that holds the ledger. It is asked again for each new connection. */
export interface Dialer {
  /** For messages, so without credentials. */
  where: string;
  /** Removed from whatever the server says, since it quotes the commands that it refuses. */
  passwords: string[];
  /** The operator states that the server runs with `appendfsync always`. */
  vouched: boolean;
  /** One connection to one server, with `ONE_CONNECTION`'s options, not yet connected. */
  dial(): Redis | Promise<Redis>;
}

/** The client must not reconnect by itself: no command may run on a connection whose server has not been checked. */
export const ONE_CONNECTION = {
  lazyConnect: true,
  retryStrategy: null,
  enableReadyCheck: false,
  enableOfflineQueue: false,
  autoResendUnfulfilledCommands: false,
  connectTimeout: 5000,
  commandTimeout: 10_000,
  disconnectTimeout: 0,
  keepAlive: 30_000,
} satisfies RedisOptions;

export function dialerFor(location: string): Dialer {
  const url = new URL(location);
  const passwords = [url.password, decodeURIComponent(url.password), url.searchParams.get("password") ?? ""];
  return {
    where: url.host,
    passwords: passwords.filter((password) => password !== ""),
    vouched: url.searchParams.get("appendfsync") === "always",
    dial: () => new Redis(location, ONE_CONNECTION),
  };
}

/** A connection that reconnects for ever, for the queue and the event bell. Neither holds anything that cannot be lost. */
export function lastingConnection(location: string): Redis {
  return new Redis(location, { maxRetriesPerRequest: null }).on("error", () => {});
}
