import type { Consumer, Consumption, Handler, Queue, Ticket } from "./queue.ts";

/** One process's view of what is waiting in a folder store. It is rebuilt from the ledger, so nothing in it can be lost. */
export class MemoryQueue implements Queue {
  /** Each rank's tickets in order of arrival, and how many of them have been handed out. */
  private readonly lanes = new Map<number, { tickets: Ticket[]; next: number }>();
  /** How often each ticket that is waiting, delayed or in hand has been offered. */
  private readonly offers = new Map<string, number>();
  private pump: (() => void) | undefined;

  add(ticket: Ticket): void {
    if (this.offers.has(ticket.id)) return;
    this.offers.set(ticket.id, 0);
    this.line(ticket);
  }

  async consume(handler: Handler, { concurrency, onError }: Consumption): Promise<Consumer> {
    const inHand = new Set<Promise<void>>();
    const handle = async (ticket: Ticket): Promise<void> => {
      const offers = (this.offers.get(ticket.id) ?? 0) + 1;
      this.offers.set(ticket.id, offers);
      const again = await handler(ticket, { offers, stalls: 0 }).catch(onError);
      if (again) setTimeout(() => this.line(ticket), again.retryMs).unref();
      else this.offers.delete(ticket.id);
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

  private line(ticket: Ticket): void {
    const lane = this.lanes.get(ticket.rank);
    if (lane) lane.tickets.push(ticket);
    else this.lanes.set(ticket.rank, { tickets: [ticket], next: 0 });
    // Later, so that tickets which are added together are taken by rank.
    queueMicrotask(() => this.pump?.());
  }

  private shift(): Ticket {
    const rank = Math.min(...this.lanes.keys());
    const lane = this.lanes.get(rank) as { tickets: Ticket[]; next: number };
    const ticket = lane.tickets[lane.next++];
    if (lane.next === lane.tickets.length) this.lanes.delete(rank);
    else if (lane.next * 2 > lane.tickets.length) [lane.tickets, lane.next] = [lane.tickets.slice(lane.next), 0];
    return ticket;
  }
}
