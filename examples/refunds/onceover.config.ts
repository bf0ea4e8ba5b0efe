import { appendFile, readFile } from "node:fs/promises";
import { agent, Declined, tool } from "onceover";
import { playback } from "./playback.ts";

interface Order {
  id: string;
  item: string;
  cents: number;
  age_days: number;
}

async function findOrder(id: string): Promise<Order | undefined> {
  const orders: Order[] = JSON.parse(await readFile(new URL("orders.json", import.meta.url), "utf8"));
  return orders.find((order) => order.id === id);
}

// This file is the bank. Like a real one, it pays as often as it is asked.
const BANK = new URL("bank.log", import.meta.url);

const get_order = tool({
  description: "Look an order up. Gives nil if there is none",
  signature: "(order :string) -> {id :string, item :string, cents :int, age_days :int}?",
  effect: "read",
  cache: true,
  run: ({ order }) => findOrder(order),
});

const refund = tool({
  description: "Pay an order back",
  signature: "(order :string, cents :int) -> {receipt :string}",
  effect: "write",
  // The order is the business key: no retry, second ticket or second run can refund it again.
  once: { key: ({ order }) => order },
  async run({ order, cents }) {
    const paid = (await findOrder(order))?.cents ?? 0;
    if (cents <= 0 || cents > paid) throw new Declined(`${paid} cents were paid for ${order}.`);
    await appendFile(BANK, `paid ${cents} cents for ${order}\n`);
    // For the tour: the worst moment to die, with the money gone and nothing recorded.
    if (process.env.CRASH_AFTER_PAYING === order) process.kill(process.pid, "SIGKILL");
    return { receipt: `R-${order}` };
  },
  // After a crash, the bank is asked what became of a payment before anything is sent again.
  async reconcile({ order }) {
    const statement = await readFile(BANK, { encoding: "utf8", flag: "a+" });
    return statement.includes(` for ${order}\n`) ? { done: { receipt: `R-${order}` } } : { notDone: true };
  },
});

const clerk = agent({
  signature: `(tickets [{ticket :int, order :string, reason :string, message :string}]) ->
    [{ticket :int, decision :enum["refunded" "already refunded" "duplicate" "too late" "no such order"]}]`,
  prompt: `Settle each support ticket. Refund the whole order if it came damaged or never arrived, or if the customer
changed their mind within 30 days. A later ticket about the same order is a duplicate.`,
  tools: ["get_order", "refund"],
});

export default {
  tools: { get_order, refund },
  agents: { clerk },
  models: { playback },
};
