import { appendFileSync, readFileSync } from "node:fs";
import { agent, Declined, tool } from "onceover";

/** Every request that the mock services have acted on, oldest first. They keep it in one file. */
export const requestsIn = (file) =>
  readFileSync(file, { encoding: "utf8", flag: "a+" })
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));

/** What is in force at the services: the reservations, charges, parcels and mails that nothing has reversed. */
export function standingIn(file) {
  const requests = requestsIn(file);
  return requests.filter(({ id, reverses }) => !reverses && !requests.some((other) => other.reverses === id));
}

/** The options of a runtime that fulfils orders. `onStep` is told just before and just after a service acts. */
export function shop(file, onStep = () => {}) {
  // Like a real payment service, each answers an idempotency key that it has seen, and does not act again.
  const request = (action, order, { idempotencyKey: key }, reverses) => {
    const requests = requestsIn(file);
    const seen = requests.find((one) => one.key === key);
    if (seen) return { id: seen.id };
    const id = `${action}-${requests.length + 1}`;
    onStep(`before ${action}`);
    appendFileSync(file, `${JSON.stringify({ id, action, order, key, reverses })}\n`);
    onStep(`after ${action}`);
    return { id };
  };
  const step = (action, signature, reversal, check = () => {}) =>
    tool({
      signature: `${signature} -> {id :string}`,
      once: { key: ({ order }) => order },
      idempotent: { forMs: 86_400_000 },
      run(args, call) {
        check(args);
        return request(action, args.order, call);
      },
      ...(reversal && { undo: ({ order }, { id }, call) => request(reversal, order, call, id) }),
    });

  return {
    tools: {
      reserve: step("reserve", "(order :string, item :string)", "release"),
      charge: step("charge", "(order :string, amount :decimal)", "void"),
      ship: step("ship", "(order :string)", "recall", ({ order }) => {
        if (order.startsWith("MOON")) throw new Declined("The carrier does not deliver there.");
      }),
      mail: step("mail", "(order :string, text :string)"),
    },
    agents: {
      fulfil: agent({
        signature: "(order :map, patience :string) -> :string",
        tools: ["reserve", "charge", "ship", "mail"],
        program: readFileSync(new URL("fulfil.clj", import.meta.url), "utf8"),
      }),
    },
  };
}
