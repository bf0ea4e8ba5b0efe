import type { Redis } from "ioredis";
import { CHANNEL } from "./redis.ts";
import { lastingConnection } from "./redis-dial.ts";
import type { Notifier, Ring } from "./server.ts";

export class RedisNotifier implements Notifier {
  isListening = false;
  private readonly connection: Redis;

  constructor(location: string, ring: Ring) {
    const connection = lastingConnection(location);
    let connections = 0;
    const listen = async (): Promise<void> => {
      // A user who may not subscribe is left polling.
      this.isListening = await connection.subscribe(CHANNEL).then(Boolean, () => false);
      ring(connections++ > 0);
    };
    connection.on("ready", listen).on("message", () => ring(false));
    connection.on("close", () => {
      this.isListening = false;
      ring(false);
    });
    this.connection = connection;
  }

  close(): void {
    this.connection.disconnect();
  }
}
