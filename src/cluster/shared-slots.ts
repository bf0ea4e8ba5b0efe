import type { Handler } from "./queue.ts";

/** After this a request goes back to its queue, where a worker that has room can take it. */
const LONGEST_WAIT_MS = 1000;

/** Keeps the consumers of several queues to one limit between them. Of the requests that wait, the lowest rank goes first. */
export function sharingSlots(handle: Handler, slots: number): { handler: Handler; close(): void } {
  const waiting: { rank: number; answer(hasSlot: boolean): void }[] = [];
  let free = slots;
  let isClosed = false;

  const wait = (rank: number): Promise<boolean> =>
    new Promise((resolve) => {
      const timer = setTimeout(() => waiter.answer(false), LONGEST_WAIT_MS);
      const waiter = {
        rank,
        answer(hasSlot: boolean): void {
          clearTimeout(timer);
          waiting.splice(waiting.indexOf(waiter), 1);
          resolve(hasSlot);
        },
      };
      waiting.splice(waiting.findLastIndex((other) => other.rank <= rank) + 1, 0, waiter);
    });

  return {
    async handler(request, history) {
      if (isClosed) return { retryMs: 0 };
      if (free > 0) free--;
      else if (!(await wait(request.rank))) return { retryMs: 0 };
      try {
        return await handle(request, history);
      } finally {
        if (waiting.length > 0) waiting[0].answer(true);
        else free++;
      }
    },
    close() {
      isClosed = true;
      while (waiting.length > 0) waiting[0].answer(false);
    },
  };
}
