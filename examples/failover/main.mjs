// A provider fails in the middle of a refund. Another finishes the job, and the refund is made once.
// Both models are scripted, so this needs no key. Run it with: node examples/failover/main.mjs
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { agent, createRuntime, ModelFailure, tool, withRetry } from "onceover";

const refunds = [];
const refund = tool({
  description: "Refund an order",
  signature: "(order :string) -> {receipt :string}",
  run: ({ order }) => ({ receipt: `receipt-${refunds.push(order)}` }),
});

const models = {
  // Makes the refund, and runs out of credit before it can return.
  main({ messages }) {
    if (messages.length > 1) throw new ModelFailure("billing");
    return "(tool/refund {:order data/order})";
  },
  // Starts from the beginning, and asks for the same refund.
  backup: () => "(return (tool/refund {:order data/order}))",
};

const clerk = agent({
  signature: "(order :string) -> {receipt :string}",
  prompt: "Refund the order {{order}}.",
  tools: ["refund"],
});

const store = mkdtempSync(join(tmpdir(), "onceover-failover-"));
const rt = await createRuntime({ tools: { refund }, agents: { clerk }, models, store });

const outcome = await withRetry((attempt) => rt.runOutcome("clerk", { order: "A" }, attempt), {
  models: ["main", "backup"],
  onRetry: ({ model, error }) => console.log(`${model} failed: ${error.kind}, ${error.reason}`),
});
console.log("From TypeScript:", outcome.value.receipt);

const { value } = await rt.eval('(:value (agent.retry/run :clerk {:order "B"} {:models [:main :backup]}))');
console.log("From Lisp:", value.receipt);
console.log("Refunds made:", refunds.join(", "));

await rt.close();
rmSync(store, { recursive: true });
