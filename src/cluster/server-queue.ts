import { hash } from "node:crypto";
import type { Server } from "../ledger/stores/server.ts";
import type { BullQueue } from "./bull-queue.ts";
import type { Consumer, Consumption, FlowQueue, Handler, QueuedRequest } from "./queue.ts";
import { sharingSlots } from "./shared-slots.ts";

/** The BullMQ queues of a store's server, as one. They load when first used, since BullMQ is slow to import. */
export class ServerQueue implements FlowQueue {
  private readonly server: Server;
  private loading: Promise<BullQueue[]> | undefined;
  private isClosed = false;

  constructor(server: Server) {
    this.server = server;
  }

  load(): Promise<BullQueue[]> {
    if (this.isClosed) return Promise.reject(new Error("The queue was closed."));
    this.loading ??= Promise.all([import("./bull-queue.ts"), this.server.queues()]).then(
      ([{ BullQueue }, backends]) => backends.map((backend) => new BullQueue(backend)),
      (error) => {
        this.loading = undefined;
        throw error;
      },
    );
    return this.loading;
  }

  add(request: QueuedRequest): void {
    this.queueFor(request).then(
      (queue) => queue.add(request),
      () => {},
    );
  }

  addFlow(parent: QueuedRequest, candidates: readonly number[]): Promise<void> {
    return this.queueFor(parent)
      .then((queue) => queue.addFlow(parent, candidates))
      .catch(() => {});
  }

  async release(parent: QueuedRequest): Promise<void> {
    await (await this.queueFor(parent)).release(parent);
  }

  async consume(handler: Handler, consumption: Consumption): Promise<Consumer> {
    const queues = await this.load();
    if (queues.length === 1) return queues[0].consume(handler, consumption);
    const shared = sharingSlots(handler, consumption.concurrency);
    // Twice a fair share, so that a worker stays busy when its missions lie unevenly.
    const concurrency = Math.ceil((2 * consumption.concurrency) / queues.length);
    const consumers = await Promise.all(
      queues.map((queue) => queue.consume(shared.handler, { ...consumption, concurrency })),
    );
    return {
      async stop() {
        shared.close();
        await Promise.all(consumers.map((consumer) => consumer.stop()));
      },
    };
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await Promise.all(((await this.loading?.catch(() => [])) ?? []).map((queue) => queue.close()));
  }

  private async queueFor({ mission }: QueuedRequest): Promise<BullQueue> {
    const queues = await this.load();
    return queues[queues.length === 1 ? 0 : hash("sha1", mission, "buffer").readUInt32BE() % queues.length];
  }
}
