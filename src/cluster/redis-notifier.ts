import type { Redis } from "ioredis";
import { PREFIX } from "../ledger/stores/redis.ts";
import { lastingConnection } from "../ledger/stores/redis-dial.ts";

/** Rings when a commit has added events. It carries nothing, so a ring that is missed loses nothing. */
export class Notifier {
  isListening = false;
  private readonly connection: Redis;

  /** `ring` is also called when listening starts or stops, and told whether the connection had been lost. */
  constructor(location: string, ring: (wasAway: boolean) => void) {
    const connection = lastingConnection(location);
    let connections = 0;
    const listen = async (): Promise<void> => {
      // A user who may not subscribe is left polling.
      this.isListening = await connection.subscribe(`${PREFIX}events`).then(Boolean, () => false);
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
