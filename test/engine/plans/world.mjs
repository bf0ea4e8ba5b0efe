import { appendFileSync } from "node:fs";
import { agent, tool } from "../../../dist/index.js";

// A config for other processes. It has no model, and its one write is logged to the file that BANK names.

const pay = tool({
  secret: ["card"],
  run(args) {
    appendFileSync(process.env.BANK, `${JSON.stringify(args)}\n`);
    if (String(args.n) === process.env.DIE_AT) process.kill(process.pid, "SIGKILL");
    return "paid";
  },
  reconcile: () => ({ done: "paid" }),
});

export default {
  tools: { pay, balance: tool({ effect: "read", run: () => ({ id: 1, cents: Number(process.env.BALANCE ?? 10) }) }) },
  agents: { clerk: agent({ signature: "(text :string) -> :any", prompt: "Pay.", tools: ["pay"] }) },
};
