// The config of every worker process in the cluster tests, scripts and benchmarks. Its tools call a separate service.
import { setTimeout as sleep } from "node:timers/promises";
import { agent, tool } from "../../../dist/index.js";

const { service, store, leaseMs, idempotent, modelMs = 0, alias = {} } = JSON.parse(process.env.CLUSTER_SETTINGS);

async function call(path, body) {
  const response = await fetch(`${service}/${path}`, {
    method: "POST",
    body: JSON.stringify({ ...body, pid: process.pid }),
  });
  return response.json();
}

const pay = tool({
  signature: "(id :string) -> {receipt :string}",
  ...(idempotent && { idempotent: { forMs: 3_600_000 } }),
  run: ({ id }, { idempotencyKey }) => call("pay", { id, key: idempotent ? idempotencyKey : undefined }),
});
const grant = tool({ ...pay.spec, approval: true });
const look = tool({ effect: "read", signature: "(id :string) -> :map", run: (args) => call("look", args) });
const crash = tool({ effect: "read", run: () => process.kill(process.pid, "SIGKILL") });
const note = tool({ signature: "(id :string) -> :string", run: ({ id }) => id });

const fenced = (program) => `\`\`\`clojure\n${program}\n\`\`\``;
const PAY = "(tool/look {:id data/id}) (return (tool/pay {:id data/id}))";
const DELEGATE = '(return [(tool/asker {:id data/id}) (tool/grant {:id (str data/id "-grant")})])';

async function model({ system, messages, signal }) {
  const task = messages[0].content;
  if (task.includes("Delegate")) return fenced(DELEGATE);
  const [, id] = /Ask the service about "?([\w-]+)/.exec(task) ?? [];
  if (id) await call("model", { id, advice: /advice-\w+/.exec(JSON.stringify([system, messages]))?.[0] });
  else if (modelMs > 0) await sleep(modelMs, undefined, { signal });
  if (messages.at(-1).content.includes("advice-fail")) throw new Error("It was advised to fail.");
  return fenced(task.includes("Note it") ? "(return (tool/note {:id data/id}))" : PAY);
}

const signature = "(id :string) -> :any";
const workflow = (program, tools) => agent({ signature, program, tools });

export default {
  store,
  sandboxes: 1,
  limits: { cpuMs: 60_000, ...(leaseMs && { leaseMs }) },
  models: { main: Object.keys(alias).length > 0 ? { model, ...alias } : model },
  tools: { pay, grant, look, crash, note },
  agents: {
    clerk: agent({ signature, prompt: "Pay {{id}}", tools: ["look", "pay"] }),
    asker: agent({ signature, prompt: "Ask the service about {{id}}", tools: ["look", "pay"] }),
    manager: agent({ signature, prompt: "Delegate {{id}}", tools: ["asker", "grant"] }),
    noter: agent({ signature, prompt: "Note it: {{id}}", tools: ["note"] }),
    writer: workflow("(tool/note {:id data/id})", ["note"]),
    poison: workflow("(tool/crash {})", ["crash"]),
    steps: workflow("(mapv #(do (tool/look {:id (str data/id %)}) (tool/pay {:id (str data/id %)})) (range 10))", [
      "look",
      "pay",
    ]),
    heavy: workflow(
      "(loop [rounds 0] (when (:again (tool/look {:id data/id})) (loop [i 0 x 0] (if (< i 3e7) (recur (inc i) (mod (+ x i) 7)) x)) (recur (inc rounds)))) (tool/pay {:id data/id})",
      ["look", "pay"],
    ),
  },
};
