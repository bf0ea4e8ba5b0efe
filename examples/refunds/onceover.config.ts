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
    // This file is the bank. Like a real one, it pays as often as it is asked.
    await appendFile(new URL("bank.log", import.meta.url), `paid ${cents} cents for ${order}\n`);
    return { receipt: `R-${order}` };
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
