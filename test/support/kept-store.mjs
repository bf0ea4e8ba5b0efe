// The config that the kept stores in test/fixtures/stores were written under. A change here can strand their missions.
import { agent, tool } from "../../dist/index.js";

export const KEPT_STORES = new URL("../fixtures/stores/", import.meta.url);

const signature = "(id :string) -> :any";

/** `send` is the outside world, and `fee` is what the prelude takes off. */
export const keptOptions = ({ store, send, model, fee }) => ({
  store,
  models: { main: model },
  preludes: [{ source: `(ns fees) (defn net [cents] (- cents ${fee}))` }],
  tools: {
    pay: tool({ signature: "(id :string, cents :int) -> :string", run: send }),
    refund: tool({ signature: "(id :string) -> :string", once: { key: ({ id }) => id }, run: send }),
  },
  agents: {
    clerk: agent({ signature, prompt: "Settle {{id}}", tools: ["pay", "refund"] }),
    payer: agent({ signature, program: "(tool/pay {:id data/id :cents 1})", tools: ["pay"], preludes: [] }),
  },
});

/** A model that runs whatever the user says. */
export const obedient = ({ messages }) =>
  `\`\`\`clojure\n${messages.at(-1).content.split("The user says: ").at(-1).split("\n")[0]}\n\`\`\``;

/** The config of the kept stores named finance.mdb. `send` is told the name of each write, and its order. */
export const financeOptions = ({ store, send }) => ({
  store,
  models: { main: obedient },
  tools: {
    charge: tool({
      signature: "(order :string, amount :decimal) -> :any",
      once: { key: ({ order }) => order },
      quota: { amount: ({ amount }) => amount, max: 1000, over: "decline" },
      approval: { when: ({ amount }) => Number(amount) > 100, approvers: 2 },
      run: ({ order, amount }) => send(`charge ${order} ${amount}`),
      undo: ({ order }) => send(`void ${order}`),
    }),
  },
  agents: {
    talker: agent({ prompt: "Talk.", tools: ["charge"] }),
    charger: agent({ program: "(tool/charge {:order data/order :amount data/amount})", tools: ["charge"] }),
    fulfil: agent({
      program: '(saga (tool/charge {:order data/order :amount 10}) (wait/signal "a") (fail (wait/signal "b")))',
      tools: ["charge"],
    }),
  },
});
