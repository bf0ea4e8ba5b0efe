import { appendFile } from "node:fs/promises";
import { agent, tool } from "onceover";

const invoices = [
  { id: "INV-1", customer: "Acme", cents: 12000, days_late: 40 },
  { id: "INV-2", customer: "Globex", cents: 4500, days_late: 3 },
  { id: "INV-3", customer: "Initech", cents: 9900, days_late: 31 },
];

const list_invoices = tool({
  description: "The unpaid invoices",
  signature: "() -> [{id :string, customer :string, cents :int, days_late :int}]",
  effect: "read",
  run: () => invoices,
});

const send_reminder = tool({
  description: "Remind the customer of an invoice",
  signature: "(invoice :string, text :string) -> {sent :bool}",
  effect: "write",
  // One reminder an invoice, however often any agent asks.
  once: { key: ({ invoice }) => invoice },
  async run({ invoice, text }) {
    await appendFile(new URL("reminders.log", import.meta.url), `${invoice}: ${text}\n`);
    return { sent: true };
  },
});

const collector = agent({
  signature: "(days :int?) -> {reminded [:string]}",
  prompt: "Send a reminder for each invoice that is more than data/days late, or 30 days if that is not given.",
  tools: ["list_invoices", "send_reminder"],
});

/** Stands in for a model, so that the project runs with no key. */
function scripted(): string {
  console.log("This reply is scripted. For a live model, add --model anthropic:claude-haiku-4-5.");
  return `\`\`\`clojure
(def late (filter #(> (:days_late %) (or data/days 30)) (tool/list_invoices)))
(defn remind [{:keys [id customer]}]
  (try (tool/send_reminder {:invoice id :text (str "Dear " customer ", this invoice is overdue.")})
       id
       (catch Exception e
         (when-not (= :already-done (:reason (ex-data e))) (throw e)))))
(return {:reminded (keep remind late)})
\`\`\``;
}

export default {
  tools: { list_invoices, send_reminder },
  agents: { collector },
  // Or a live one: { main: "anthropic:claude-haiku-4-5" }
  models: { main: scripted },
};
