import type { BullQueue } from "./bull-queue.ts";
import type { Consumer, Consumption, FlowQueue, Handler, QueuedRequest } from "./queue.ts";

/** Stands for the BullMQ queue until it is first used, since BullMQ takes a third of a second to import. */
export class RedisQueue implements FlowQueue {
  private readonly location: string;
  private loading: Promise<BullQueue> | undefined;
  private isClosed = false;

  constructor(location: string) {
    this.location = location;
  }

  load(): Promise<BullQueue> {
    if (this.isClosed) return Promise.reject(new Error("The queue was closed."));
    this.loading ??= import("./bull-queue.ts").then(({ BullQueue }) => new BullQueue(this.location));
    return this.loading;
  }

  add(request: QueuedRequest): void {
    this.load().then(
      (queue) => queue.add(request),
      () => {},
    );
  }

  addFlow(parent: QueuedRequest, candidates: readonly number[]): void {
    this.load()
      .then((queue) => queue.addFlow(parent, candidates))
      .catch(() => {});
  }

  async release(parent: QueuedRequest): Promise<void> {
    await (await this.load()).release(parent);
  }

  async consume(handler: Handler, consumption: Consumption): Promise<Consumer> {
    return (await this.load()).consume(handler, consumption);
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await (await this.loading)?.close();
  }
}
