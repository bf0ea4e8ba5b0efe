import { setImmediate as nextTurn } from "node:timers/promises";

interface Asked<Request, Reply> {
  request: Request;
  resolve(reply: Reply): void;
  reject(error: unknown): void;
}

/**
 * Lets requests share a round trip, which costs both ends more than a few rows do. One group is under way at a time,
 * and a request never joins a group that has been sent, so its reply is no older than it is. If a group fails, so do
 * the requests behind it, which would each wait out the same outage.
 */
export function gathering<Request, Reply>(
  most: number,
  send: (requests: Request[]) => Promise<Reply[]>,
): (request: Request) => Promise<Reply> {
  const unsent: Asked<Request, Reply>[] = [];
  let isSending = false;
  async function sendAll(): Promise<void> {
    isSending = true;
    for (await nextTurn(); unsent.length > 0; await nextTurn()) {
      const group = unsent.splice(0, most);
      try {
        const replies = await send(group.map(({ request }) => request));
        for (const [index, { resolve }] of group.entries()) resolve(replies[index]);
      } catch (error) {
        for (const { reject } of [...group, ...unsent.splice(0)]) reject(error);
      }
    }
    isSending = false;
  }
  return (request) =>
    new Promise((resolve, reject) => {
      unsent.push({ request, resolve, reject });
      if (!isSending) void sendAll();
    });
}
