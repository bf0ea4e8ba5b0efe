import type { Consumer, Consumption, Handler, Queue, QueuedRequest } from "./queue.ts";

/** One process's view of what is waiting in a folder store. It is rebuilt from the ledger, so nothing in it can be lost. */
export class MemoryQueue implements Queue {
  /** Each rank's requests in order of arrival, and how many of them have been handed out. */
  private readonly lanes = new Map<number, { requests: QueuedRequest[]; next: number }>();
  /** How often each request that is waiting, delayed or in hand has been offered. */
  private readonly offers = new Map<string, number>();
  private pump: (() => void) | undefined;

  add(request: QueuedRequest): void {
    if (this.offers.has(request.id)) return;
    this.offers.set(request.id, 0);
    const delayMs = (request.at ?? 0) - Date.now();
    if (delayMs > 0) setTimeout(() => this.line(request), delayMs).unref();
    else this.line(request);
  }

  async consume(handler: Handler, { concurrency, onError }: Consumption): Promise<Consumer> {
    const inHand = new Set<Promise<void>>();
    const handle = async (request: QueuedRequest): Promise<void> => {
      const offers = (this.offers.get(request.id) ?? 0) + 1;
      this.offers.set(request.id, offers);
      const again = await handler(request, { offers, stalls: 0 }).catch(onError);
      if (again) setTimeout(() => this.line(request), again.retryMs).unref();
      else this.offers.delete(request.id);
    };
    this.pump = () => {
      while (inHand.size < concurrency && this.lanes.size > 0) {
        const handling = handle(this.shift()).then(() => {
          inHand.delete(handling);
          this.pump?.();
        });
        inHand.add(handling);
      }
    };
    this.pump();
    return {
      stop: async () => {
        this.pump = undefined;
        await Promise.all(inHand);
      },
    };
  }

  private line(request: QueuedRequest): void {
    const lane = this.lanes.get(request.rank);
    if (lane) lane.requests.push(request);
    else this.lanes.set(request.rank, { requests: [request], next: 0 });
    // Later, so that requests which are added together are taken by rank.
    queueMicrotask(() => this.pump?.());
  }

  private shift(): QueuedRequest {
    const rank = Math.min(...this.lanes.keys());
    const lane = this.lanes.get(rank) as { requests: QueuedRequest[]; next: number };
    const request = lane.requests[lane.next++];
    if (lane.next === lane.requests.length) this.lanes.delete(rank);
    else if (lane.next * 2 > lane.requests.length) [lane.requests, lane.next] = [lane.requests.slice(lane.next), 0];
    return request;
  }
}
