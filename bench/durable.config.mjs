import { agent, tool } from "../dist/index.js";

const PROGRAM = `(return (+ 1 (count (mapv #(tool/pay {:invoice (str data/job "-" %) :cents 100}) (range 3)))))`;

/** One model call and three keyed writes: four durable steps. */
export default {
  tools: {
    pay: tool({
      signature: "(invoice :string, cents :int) -> {receipt :string}",
      once: { key: ({ invoice }) => invoice },
      run: ({ invoice }) => ({ receipt: invoice }),
    }),
  },
  agents: { clerk: agent({ signature: "(job :string) -> :int", prompt: "Pay for {{job}}.", tools: ["pay"] }) },
  models: { main: () => `\`\`\`clojure\n${PROGRAM}\n\`\`\`` },
};
