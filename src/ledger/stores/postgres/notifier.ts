import type { Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";
import type { Notifier, Ring } from "../server.ts";
import { configFor, findPrimary, hangUp } from "./primary.ts";
import { isDirect } from "./session.ts";
import type { PostgresUrl } from "./url.ts";

const RECONNECT_MS = 200;
const PING_MS = 5000;

/** Listens for what `onceover.commit` announces. Behind a pooler it gives up, and events are polled. */
export class PostgresNotifier implements Notifier {
  isListening = false;
  private client: pg.Client | undefined;
  private isOver = false;

  constructor(url: PostgresUrl, ring: Ring) {
    void this.keepListening(url, ring);
  }

  close(): void {
    this.isOver = true;
    if (this.client) hangUp(this.client);
  }

  private async keepListening(url: PostgresUrl, ring: Ring): Promise<void> {
    for (let tries = 0; !this.isOver; tries++) {
      await this.listen(url, ring, tries > 0).catch(() => {});
      if (this.client) hangUp(this.client);
      this.isListening = false;
      ring(false);
      await sleep(RECONNECT_MS, undefined, { ref: false });
    }
  }

  /** Lasts as long as one connection does. */
  private async listen(url: PostgresUrl, ring: Ring, wasAway: boolean): Promise<void> {
    const client = new pg.Client(configFor(await findPrimary(url)));
    if (this.isOver) return;
    this.client = client;
    let wake: (() => void) | undefined;
    client.on("error", () => wake?.()).on("notification", () => ring(false));
    await client.connect();
    (client.connection.stream as Socket).unref();
    if (!(await isDirect(client))) return this.close();
    await client.query("LISTEN onceover_events");
    this.isListening = true;
    ring(wasAway);
    while (!this.isOver) {
      await new Promise<void>((resolve) => {
        wake = resolve;
        setTimeout(resolve, PING_MS).unref();
      });
      await client.query("SELECT");
    }
  }
}
