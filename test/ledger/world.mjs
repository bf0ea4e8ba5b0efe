// A payment service and a model that keep their own records in files, so that what they saw outlives a killed host.
import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { agent, tool } from "../../dist/index.js";

export const ORDERS = ["a", "b", "c", "d", "e"];

const PAYMENTS = '(PAY {:order "a"}) (pmap (fn [order] (PAY {:order order})) ["b" "c" "d"])';
/** The first turn fails after its writes, so the second asks for them all again. */
const TURNS = [`${PAYMENTS} (inc nil)`, `${PAYMENTS} (return (:paid (PAY {:order "e"})))`];

const isIdempotent = (mission) => mission.startsWith("idempotent");

export function recordsOf(folder, mission) {
  const file = join(folder, `${mission}.log`);
  const lines = existsSync(file) ? readFileSync(file, "utf8").split("\n") : [];
  const of = (kind) => lines.map((line) => line.split(" ")).filter(([first]) => first === kind);
  return {
    paid: of("paid").map(([, order]) => order),
    keys: of("paid").map(([, , key]) => key),
    asked: of("asked").map(([, turn]) => turn),
  };
}

/** Runtime options. `step` is told of each moment around an effect. */
export function world(folder, store, step = () => {}) {
  const record = (mission, line) => appendFileSync(join(folder, `${mission}.log`), `${line}\n`);
  async function run({ order }, { mission, idempotencyKey }) {
    await new Promise(setImmediate);
    const isKnown = isIdempotent(mission) && recordsOf(folder, mission).keys.includes(idempotencyKey);
    if (!isKnown) record(mission, `paid ${order} ${idempotencyKey}`);
    step("after the effect", order);
    await new Promise(setImmediate);
    return { paid: order };
  }
  function main({ messages }) {
    const [, mission] = /for (\S+) now/.exec(messages[0].content);
    const turn = (messages.length + 1) / 2;
    record(mission, `asked ${turn}`);
    return `\`\`\`clojure\n${TURNS[turn - 1].replaceAll("PAY", isIdempotent(mission) ? "tool/safe-pay" : "tool/pay")}\n\`\`\``;
  }
  const tools = { pay: tool({ run }), "safe-pay": tool({ run, idempotent: { forMs: 3_600_000 } }) };
  const clerk = agent({
    signature: "(name :string) -> :string",
    prompt: "Pay for {{name}} now.",
    tools: Object.keys(tools),
  });
  return { tools, agents: { clerk }, models: { main }, store, sandboxes: 1 };
}

export const runMission = (rt, mission, limits) => rt.runOutcome("clerk", { name: mission }, { mission, limits });

/** Does what an operator would: asks the service about each doubt, and rules. Gives the orders that were in doubt. */
export async function ruleOnDoubts(rt, folder, mission) {
  const doubts = await rt.ledger.list({ mission, state: "in-doubt" });
  for (const { id, args } of doubts) {
    const wasPaid = recordsOf(folder, mission).paid.includes(args.order);
    await rt.ledger.resolve(id, wasPaid ? { done: { paid: args.order } } : { notDone: true });
  }
  return doubts.map(({ args }) => args.order);
}

/** The turns whose replies the store has. */
export async function journalledTurns(rt, mission) {
  const journal = (await rt.missions.get(mission))?.journal ?? [];
  return journal.filter(({ type }) => type === "turn").map(({ address }) => address);
}
