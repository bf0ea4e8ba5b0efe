// The kinds of work in the soak. Each is given a fresh id and how often it has run, and throws if it ends wrongly.
// Sandboxes are killed in a second runtime, since a fresh one would hide whatever the first one's had leaked.
import assert from "node:assert/strict";
import { fileURLToPath } from "node:url";
import { agent, Declined, ModelFailure, tool, withRetry } from "../../dist/index.js";

const MCP_SERVER = fileURLToPath(new URL("../../test/support/mcp-server.mjs", import.meta.url));
const signature = "(id :string) -> :any";
const PAY = "(tool/look {:id data/id}) (return (tool/pay {:id data/id}))";
const ops = { by: "ops" };

/** What to do when a program reaches `tool/hook`, by id. */
const hooks = new Map();
/** Missions whose next model call fails. */
const outages = new Set();

function model({ messages }) {
  const [, verb, id] = /(Pay|Fumble|Delegate|Count) "?([\w-]+)/.exec(messages[0].content);
  if (outages.delete(id)) throw new ModelFailure("overloaded");
  const programs = {
    Pay: PAY,
    Fumble: messages.length === 1 ? "(str (tool/pay {:id data/id})) (/ 1 0)" : PAY,
    Delegate: "(return (tool/clerk {:id data/id}))",
    Count: /def total/.test(JSON.stringify(messages))
      ? "(def total (inc total)) (return total)"
      : "(def total 1) (return total)",
  };
  return `\`\`\`clojure\n(def note-${id} "${id}") ${programs[verb]}\n\`\`\``;
}

export function optionsFor({ store, service, log }) {
  const call = async (path, args) =>
    (await fetch(`${service}/${path}`, { method: "POST", body: JSON.stringify(args) })).json();
  return {
    store,
    sandboxes: 1,
    models: { main: model },
    upstreams: { mcp: { command: process.execPath, args: [MCP_SERVER], env: { LOG: log }, approval: false } },
    tools: {
      pay: tool({ signature, run: (args) => call("pay", args), approval: ({ id }) => id.startsWith("plan") }),
      reserve: tool({
        signature,
        once: { key: ({ id }) => id },
        run: (args) => call("pay", args),
        undo: ({ id }) => call("pay", { id: `${id}-undone` }),
      }),
      decline: tool({ run: () => Promise.reject(new Declined("No.")) }),
      draw: tool({
        signature: "(id :string, account :string) -> :any",
        quota: { key: ({ account }) => account, max: 2, over: "decline" },
        concurrency: 2,
        run: (args) => call("pay", args),
      }),
      countersign: tool({ signature, approval: { approvers: 2 }, run: (args) => call("pay", args) }),
      look: tool({ signature, effect: "read", cache: true, run: (args) => call("look", args) }),
      hook: tool({
        signature,
        effect: "read",
        run: async ({ id }, { signal }) => (await hooks.get(id)(signal)) ?? null,
      }),
    },
    agents: {
      clerk: agent({ signature, prompt: "Pay {{id}}", tools: ["look", "pay"] }),
      fumbler: agent({ signature, prompt: "Fumble {{id}}", tools: ["look", "pay"] }),
      counter: agent({ signature, prompt: "Count {{id}}" }),
      manager: agent({ signature, prompt: "Delegate {{id}}", tools: ["clerk", "look", "pay"] }),
    },
  };
}

const gives = (outcome, value) => assert.deepEqual(outcome.value ?? outcome, value);
const pays = (outcome, id) => gives(outcome, { receipt: `paid ${id}` });

/** Checks how often the service was sent each id. */
async function served(rt, times) {
  const program = "(mapv #(:timesPaid (tool/look {:id %})) data/ids)";
  gives(await rt.eval(program, { data: { ids: Object.keys(times) } }), Object.values(times));
}

async function withHook(id, hook, run) {
  hooks.set(id, hook);
  try {
    return await run();
  } finally {
    hooks.delete(id);
  }
}

const RUNAWAYS = [
  ["(loop [i 0] (recur (inc i)))", { cpuMs: 20 }, "cpu-limit"],
  ["(vec (range 1e9))", { memoryMb: 8 }, "memory-limit"],
  ["(dotimes [i 9] (tool/look {:id (str data/id i)}))", { toolCalls: 3 }, "tool-call-limit"],
];

export const WORK = {
  async shapes(rt, _id, n) {
    const rows = Array.from({ length: 200 }, (_, i) => ({ [`field_${n}`]: i, [`other${n}_${i % 7}`]: `text ${n}` }));
    const program = `(defn f${n} [r] (:field-${n} r))
      [(reduce + (map f${n} data/rows)) (re-find #"x${n}+" "x${n}") (name (keyword (str "k" ${n})))]`;
    gives(await rt.eval(program, { data: { rows } }), [19_900, `x${n}`, `k${n}`]);
  },

  async session(rt, id, n) {
    const session = rt.session({ data: { id } });
    await session.eval(`(def total${n} (vec (range 500)))`);
    await session.eval("(tool/pay {:id data/id}) (/ 1 0)");
    pays(await session.eval(`(count total${n}) (tool/pay {:id data/id})`), id);
    // An app may well forget to close one.
    if (n % 2 === 0) await session.close();
  },

  async retry(rt, id) {
    outages.add(id);
    const run = (attempt) => rt.runOutcome("fumbler", { id }, attempt);
    pays(await withRetry(run, { mission: id, baseDelayMs: 1 }), id);
  },

  async plan(rt, id) {
    const { plan } = await rt.runOutcome("clerk", { id }, { tenant: id });
    pays(await rt.plans.apply(plan.id, ops), id);
  },

  async "plan-queued"(rt, id) {
    await rt.submit("manager", { id }, { mission: id });
    await rt.plans.approve((await rt.wait(id)).plan.id, ops);
    pays(await rt.wait(id), id);
  },

  async vote(rt, id) {
    pays(await rt.runOutcome("clerk", { id }, { candidates: 3 }), id);
  },

  async "vote-queued"(rt, id) {
    await rt.submit("clerk", { id }, { mission: id, candidates: 3 });
    pays(await rt.wait(id), id);
  },

  async child(rt, id) {
    pays(await rt.runOutcome("manager", { id }), id);
  },

  async cancel(rt, id) {
    const controller = new AbortController();
    const run = () =>
      rt.eval(`(tool/pay {:id "${id}"}) (tool/hook {:id "${id}"}) (tool/pay {:id "${id}" :idempotency-key "again"})`, {
        mission: id,
        signal: controller.signal,
      });
    assert.equal((await withHook(id, () => controller.abort(), run)).status, "cancelled");
  },

  async runaway(rt, id, n) {
    const [program, limits, reason] = RUNAWAYS[n % RUNAWAYS.length];
    assert.equal((await rt.eval(program, { data: { id }, limits })).error?.reason, reason);
  },

  async kill(_rt, id, n, rt) {
    // Starting a sandbox costs as much as a hundred other jobs.
    const kill = () => void (n % 8 === 0 && process.kill(rt.host.sandboxes.pids[0], "SIGKILL"));
    const program = "(let [paid (tool/pay {:id data/id})] (tool/hook {:id data/id}) paid)";
    pays(await withHook(id, kill, () => rt.eval(program, { data: { id } })), id);
  },

  async upstream(rt, _id, n) {
    gives(await rt.eval(`(tool/mcp.write {:n ${n}})`), { name: "write" });
  },

  async events(rt, id) {
    const events = rt.events({ mission: id, after: "now" });
    await rt.submit("clerk", { id }, { mission: id });
    for await (const event of events) if (event.state === "returned") break;
  },

  async batch(rt, id) {
    const results = [];
    const rows = [0, 1, 2].map((row) => ({ id: `${id}-${row}` }));
    await rt.batch("clerk", rows, { name: id, onResult: (result) => void results.push(result) });
    assert.equal(results.length, rows.length);
  },

  async chat(rt, id) {
    const chat = rt.chat("clerk", { id });
    pays(await chat.send("Go on."), id);
  },

  async "chat-by-id"(rt, id) {
    for (const total of [1, 2, 3]) gives(await rt.chat("counter", { id }, { id }).send("One more."), total);
  },

  async saga(rt, id) {
    const program = '(saga (tool/reserve {:id data/id}) (wait/sleep "200ms") (tool/decline {:id data/id}))';
    await rt.eval(program, { mission: id, data: { id } });
    assert.equal((await rt.wait(id)).status, "subject-failure");
    await served(rt, { [id]: 1, [`${id}-undone`]: 1 });
  },

  async signal(rt, id) {
    const program = '(tool/pay {:id (wait/signal "bank" {:timeout "1h"})})';
    assert.equal((await rt.eval(program, { mission: id })).status, "waiting");
    for (const data of [id, `${id}-late`]) await rt.signal(id, "bank", data, { id: "event" });
    pays(await rt.wait(id), id);
    await served(rt, { [id]: 1, [`${id}-late`]: 0 });
  },

  async quota(rt, account) {
    const ids = [0, 1, 2].map((draw) => `${account}-${draw}`);
    const outcomes = await Promise.all(
      ids.map((id) => rt.eval("(tool/draw data/args)", { data: { args: { id, account } } })),
    );
    const times = outcomes.map(({ status }) => Number(status === "returned"));
    assert.deepEqual(times.toSorted(), [0, 1, 1]);
    await served(rt, Object.fromEntries(ids.map((id, draw) => [id, times[draw]])));
  },

  async "plan-in-part"(rt, id) {
    const [kept, omitted, replaced, edited] = ["kept", "omitted", "replaced", "edited"].map((part) => `${id}-${part}`);
    const data = { ids: [kept, omitted, replaced] };
    const { plan } = await rt.eval("(count (mapv #(tool/countersign {:id %}) data/ids))", { mission: id, data });
    await rt.plans.approve(plan.id, { by: "ann", omit: [1], edit: { 2: { id: edited } } });
    await rt.plans.approve(plan.id, { by: "bob" });
    gives(await rt.wait(id), 3);
    await served(rt, { [kept]: 1, [omitted]: 0, [replaced]: 0, [edited]: 1 });
  },

  async erase(rt, id) {
    const labels = { customer: id };
    const reserve = () => rt.eval("(tool/reserve {:id data/id})", { data: { id }, labels });
    pays(await reserve(), id);
    await rt.eval('(wait/signal "never")', { labels });
    const { missions, remaining } = await rt.missions.erase({ labels, ...ops });
    assert.deepEqual({ missions, remaining }, { missions: 2, remaining: [] });
    assert.equal((await reserve()).error?.reason, "already-done");
  },
};
