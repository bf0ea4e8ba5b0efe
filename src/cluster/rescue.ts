import type { Host } from "../engine/host.ts";
import { type MissionRecord, missions } from "../ledger/missions.ts";
import { Semaphore } from "../supervisors/semaphore.ts";
import { obstacleTo } from "./compatibility.ts";
import { DEFAULT_CONCURRENCY, type Handler, queuedRequestFor } from "./queue.ts";

/**
 * Lets a worker help itself to the stranded missions that it fits. The queue offers a request to any worker, so with one
 * old worker among many new ones, a mission would wait for its luck.
 */
export class Rescuer {
  /** For the queue's own requests, which share the worker's concurrency with those that are rescued. */
  readonly handle: Handler;
  private readonly host: Host;
  private readonly options: { concurrency: number; adopt?: boolean | undefined };
  private round: Promise<unknown> = Promise.resolve();
  private isStopped = false;

  constructor(host: Host, handle: Handler, options: Rescuer["options"]) {
    const slots = new Semaphore(options.concurrency);
    this.host = host;
    this.options = options;
    this.handle = (request, history) => slots.run(() => handle(request, history));
  }

  async rescueAll(): Promise<void> {
    const stranded = this.host.database.scan(missions, "stranded");
    const takeTurns = async (): Promise<void> => {
      for await (const { value } of stranded) {
        if (this.isStopped) return;
        await this.rescue(value);
      }
    };
    const round = Promise.allSettled(
      Array.from({ length: Math.min(this.options.concurrency, DEFAULT_CONCURRENCY) }, takeTurns),
    );
    this.round = round;
    for (const lane of await round) if (lane.status === "rejected") throw lane.reason;
  }

  /** Takes no more, and resolves once those in hand are dealt with. */
  async stop(): Promise<void> {
    this.isStopped = true;
    await this.round;
  }

  /** Its request stays in the queue, and does no harm when it comes round. */
  private async rescue(record: MissionRecord): Promise<void> {
    if (await obstacleTo(this.host, record, this.options.adopt)) return;
    await this.handle(queuedRequestFor(record), { offers: 1, stalls: 0 });
  }
}
