/** Each is a secret field's value, named for where it enters a mission. */
export const SEEDS = {
  input: "seed-in-input-4111",
  result: "seed-in-result-0788",
  argument: "seed-in-argument-5150",
  context: "seed-in-context-9021",
};

export const INPUT = { order: "A-1", card: SEEDS.input, note: `Please use ${SEEDS.input}.` };
export const CONTEXT = { user: "ann", token: SEEDS.context };

/** The first turn shows and logs every secret under another name, and fails. The second hands them to a write. */
const TURNS = [
  `(let [{:keys [ssn]} (tool/customer {})]
     (println data/card ssn (tool/whoami {}))
     (tool/log {:line (str data/card " " ssn)})
     (tool/helper {:hint ssn})
     (tool/check {:card data/card :pin (str "seed-in-" "argument-5150")}))`,
  `(let [{:keys [ssn]} (tool/customer {})]
     (tool/charge {:card data/card :memo (str "for " ssn) :by {ssn (tool/whoami {})}})
     (return "charged"))`,
];

export const WORKFLOW = "(tool/check {:card data/card :pin (:ssn (tool/customer {}))})";

/** Tools that quote secrets in their results and their errors, as careless services do. */
export function world({ agent, tool }, { onRequest = () => {}, chargeFails = false } = {}) {
  const refuse = (args, { context }) => {
    throw new Error(`Refused ${JSON.stringify(Object.values(args))} for ${context?.token}`);
  };
  const signature = "(order :string, card :string, note :string) -> :any";
  const tools = {
    customer: tool({ effect: "read", secret: ["ssn"], run: () => ({ ssn: SEEDS.result, id: `c/${SEEDS.result}` }) }),
    whoami: tool({ effect: "read", secret: ["token"], run: (_, { context }) => `Bearer ${context?.token}` }),
    check: tool({ effect: "read", secret: ["card", "pin"], run: refuse }),
    log: tool({ run: ({ line }) => `logged ${line}` }),
    charge: tool({ approval: true, run: chargeFails ? refuse : ({ card }) => `paid by ${card}` }),
  };
  const agents = {
    clerk: agent({ signature, prompt: "Settle {{order}}. {{note}}", tools: [...Object.keys(tools), "helper"] }),
    helper: agent({ signature: "(hint :string) -> :int", prompt: "Help with {{hint}}" }),
    checker: agent({ signature, program: WORKFLOW, tools: ["check", "customer"] }),
  };
  const main = ({ system, messages }) => {
    onRequest({ system, said: messages.filter(({ role }) => role === "user") });
    const turns = messages[0].content.startsWith("Help") ? ["data/hint", "(return 1)"] : TURNS;
    return `\`\`\`clojure\n${turns[messages.length === 1 ? 0 : 1]}\n\`\`\``;
  };
  return { tools, agents, models: { main } };
}
