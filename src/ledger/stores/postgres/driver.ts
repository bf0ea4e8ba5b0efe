import type { Server } from "../server.ts";
import type { Store } from "../store.ts";
import { PostgresNotifier } from "./notifier.ts";
import { openPostgresStore } from "./store.ts";
import type { PostgresUrl } from "./url.ts";

export const postgresDriver = (url: PostgresUrl): Server & { open(): Promise<Store> } => ({
  open: async () => openPostgresStore(url),
  listen: async (ring) => new PostgresNotifier(url, ring),
  queues: async () => [await (await import("./jobs.ts")).postgresQueue(url)],
});
