// A small shop for the console's tests, screenshots and benchmark. Its models are scripted.

export const CARD = "4111-2222-3333-4444";

const fenced = (program) => `\`\`\`clojure\n${program}\n\`\`\``;

/** A model that answers with these programs in turn, judging by the transcript, and reports the tokens it would use. */
export const playing = (...programs) => ({
  price: { input: 1, output: 5 },
  model: {
    specificationVersion: "v2",
    provider: "scripted",
    modelId: "scripted",
    async doGenerate({ prompt }) {
      const text = fenced(programs[Math.min(prompt.filter(({ role }) => role === "user").length, programs.length) - 1]);
      const usage = {
        inputTokens: Math.ceil(JSON.stringify(prompt).length / 4),
        outputTokens: Math.ceil(text.length / 4),
      };
      return { content: [{ type: "text", text }], finishReason: "stop", usage };
    },
  },
});

/** `onceover` is the package, from src/ or dist/. `sent` lists each write where it happens. */
export function shop(
  { tool, agent, Declined },
  { agents = {}, models = {}, tools: more = {}, pause = async () => {} } = {},
) {
  const sent = [];
  const orders = { "A-1042": 4200, "A-1043": 1850, "A-1051": 12900 };
  const write = (name, spec, run = () => ({ receipt: `r-${sent.length}` })) =>
    tool({
      ...spec,
      async run(args) {
        sent.push({ tool: name, ...args });
        await pause();
        return run(args);
      },
    });
  const read = (spec, run) => tool({ ...spec, effect: "read", run: (args) => pause().then(() => run(args)) });
  const tools = {
    order: read({ signature: "(id :string) -> :map" }, ({ id }) => ({ id, cents: orders[id], status: "damaged" })),
    echo: read({}, (args) => args),
    wallet: read({ secret: ["card", "pin", "address"] }, () => ({ card: CARD, pin: 482193 })),
    refund: write("refund", { approval: true }),
    payout: write(
      "payout",
      {
        signature: "(order :string, cents :int, currency :string?, account :int?) -> :map",
        approval: true,
        summary: ({ order, cents, currency = "USD" }) => ({
          text: `Pay back order ${order}`,
          amount: currency === "JPY" ? cents : cents / 100,
          currency,
        }),
        undo: (args) => void sent.push({ tool: "undo", ...args }),
      },
      ({ order }) => {
        if (order.startsWith("X")) throw new Declined("The card has expired.");
        return { receipt: `r-${sent.length}` };
      },
    ),
    email: write("email", {}),
    charge: write("charge", {}, () => {
      throw new Error("The bank did not answer within 30 s.");
    }),
    bill: write("bill", { signature: "(cents :int) -> {receipt :int}" }, () => {
      throw new Error("The connection was reset.");
    }),
    ...more,
  };
  const specs = Object.entries(agents).map(([name, spec]) => [
    name,
    agent({ signature: "(ticket :any?) -> :any", tools: Object.keys(tools), ...spec }),
  ]);
  return { options: { tools, agents: Object.fromEntries(specs), models }, sent, orders };
}
