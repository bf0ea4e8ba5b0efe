// One program counts the urgent tickets: all of them under a large budget, and from a sample under a small one.
// The model is scripted, so this needs no key. Run it with: node examples/budgets/main.mjs
import { createRuntime, estimatePrelude } from "onceover";

const tickets = Array.from({ length: 120 }, (_, n) => (n % 4 === 0 ? "The site is down." : "How do I change my name?"));

const program = `
(defn urgent? [text]
  (llm-query {:prompt "Is this urgent? {{text}}" :text text :signature ":bool"}))

(if (>= (:model-calls (budget/remaining)) (count data/tickets))
  {:branch :full :urgent (count (filter true? (pmap urgent? data/tickets)))}
  {:branch :cheap :urgent (Math/round (:value (estimate/total {:model-calls 1} urgent? data/tickets)))})`;

const rt = await createRuntime({
  models: { main: ({ messages }) => String(messages[0].content.includes("down")) },
  preludes: [estimatePrelude],
});

for (const modelCalls of [200, 50]) {
  const { value, usage } = await rt.eval(program, { data: { tickets }, limits: { modelCalls } });
  console.log(`Limit ${modelCalls}: ${value.branch} branch, ${usage.modelCalls} model calls, ${value.urgent} urgent`);
}

await rt.close();
