import { agent, tool } from "../dist/index.js";
import { orders } from "./workloads.mjs";

// The tools and agents that the library, the commands and the servers are all timed on.

export default {
  limits: { toolCalls: 20_000 },
  tools: {
    echo: tool({ effect: "read", run: ({ n }) => n }),
    orders: tool({ effect: "read", run: ({ count }) => orders(count) }),
    pay: tool({ signature: "(n :int) -> :int", run: ({ n }) => n }),
    hold: tool({ signature: "(n :int) -> :int", run: ({ n }) => n, undo: () => {} }),
    capped: tool({ quota: { amount: ({ n }) => n, max: 1e15, per: "day" }, run: ({ n }) => n }),
    sourced: tool({ from: { id: "orders" }, run: ({ id }) => id }),
    hang: tool({ run: () => Promise.reject(new Error("No answer.")) }),
  },
  agents: {
    payer: agent({ signature: "(count :int, orders :any?) -> :int", prompt: "Pay.", tools: ["pay"] }),
    worker: agent({ signature: "(id :string, n :int) -> :int", program: "(tool/pay {:n data/n})", tools: ["pay"] }),
    talker: agent({ signature: "() -> :int", prompt: "Talk.", model: "brief" }),
  },
  defaultModel: "main",
  models: { main: () => "(return (count (pmap #(tool/pay {:n %}) (range data/count))))", brief: () => "(return 1)" },
};
