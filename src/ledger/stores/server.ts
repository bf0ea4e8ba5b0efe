import type { BackendFactory, IQueueBackend } from "bullmq";

// What a store on a server offers besides its data. Neither holds anything that cannot be lost.

/** Rings when a commit has added events. It carries nothing, so a ring that is missed loses nothing. */
export interface Notifier {
  /** While this is false, events must be polled for. */
  readonly isListening: boolean;
  close(): void;
}

/** It is also called when listening starts or stops, and told whether the connection had been lost. */
export type Ring = (wasAway: boolean) => void;

/** How BullMQ reaches one queue. */
export interface JobBackend {
  name: string;
  prefix?: string;
  /** Redis, unless given. */
  factory?: BackendFactory<IQueueBackend, never>;
  /** Nothing wakes an idle worker, so it must look this often. */
  pollMs?: number | undefined;
  /** A connection that outlasts any outage. */
  connect(): { connection: unknown; close(): void };
}

export interface Server {
  listen(ring: Ring): Promise<Notifier>;
  /** The queues that missions are spread over. */
  queues(): Promise<JobBackend[]>;
}
