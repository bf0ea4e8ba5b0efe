// Stores for looking at the console and timing it: an ordinary day, and one at the limits of size.

import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { beat } from "../../../dist/cluster/heartbeat.js";
import { skills } from "../../../dist/evaluation/skills/skill.js";
import * as onceover from "../../../dist/index.js";
import { usingDatabase } from "../../../dist/interfaces/cli/store.js";
import { nextOrder, Transaction } from "../../../dist/ledger/database.js";
import { EVENTS } from "../../../dist/ledger/events.js";
import { missionKey, missions } from "../../../dist/ledger/missions.js";
import { playing, shop } from "./shop.mjs";

const LOOK = `(def orders (pmap #(tool/order {:id %}) (:orders data/ticket)))
(map #(select-keys % [:id :cents :status]) orders)`;

const SETTLE = `;; Refund each damaged order in full, then tell the customer.
(let [damaged (filter #(= "damaged" (:status %)) orders)
      tone (tool/triage {:ticket (:text data/ticket)})]
  (doseq [order damaged]
    (tool/payout {:order (:id order) :cents (:cents order)}))
  (tool/email {:to (:from data/ticket) :subject (str "Your refund (" tone ")")})
  (return {:refunded (sum-by :cents damaged)}))`;

const refunding = (cents) =>
  `(tool/payout {:order "A-1042" :cents 4200})\n(tool/payout {:order "A-1051" :cents ${cents}})\n(return {:refunded ${cents}})`;

const RECALL = `(doseq [n (range 12)]
  (try
    (tool/payout {:order (str (if (= 2 (mod n 5)) "X-" "A-") (+ 2000 n)) :cents (* 350 (inc n)) :currency (if (< n 9) "USD" "JPY")})
    (catch Exception e nil)))`;

const AGENTS = {
  clerk: { prompt: "Settle this ticket: {{ticket}}", model: "main", tools: ["order", "payout", "email", "triage"] },
  triage: { prompt: "How urgent is this? {{ticket}}", model: "small", tools: ["echo"] },
  billing: { prompt: "Charge the renewal.", model: "charging" },
  notifier: { prompt: "Tell the customer.", model: "clumsy" },
  sorter: { prompt: "Sort {{ticket}}", model: "small" },
};

const MODELS = {
  main: playing(LOOK, SETTLE),
  small: playing(`(return "priority")`),
  charging: playing(`(return (tool/charge {:customer 9007199254740993 :cents 2900 :card (:card (tool/wallet {}))}))`),
  clumsy: playing(
    `(tool/email {:to "a@example.com"})\n(/ 1 nil)`,
    `(tool/email {:to "a@example.com"})\n(fail "The address bounced.")`,
  ),
  full: playing(refunding(12900)),
  half: playing(`;; The box was opened, so half.\n${refunding(6450)}`),
  none: playing(`(fail "The order is past its return date.")`),
};

const unhurried = ({ model, price }) => ({
  price,
  model: { ...model, doGenerate: (request) => sleep(300).then(() => model.doGenerate(request)) },
});

const OUTCOMES = [...Array(44).fill("returned"), "subject-failure", "subject-failure", "provider-failure", "cancelled"];

/** Records of finished missions with no journals, spread over the last `spanMs`. */
export async function backfill(store, total, spanMs) {
  const began = Date.now() - spanMs;
  await usingDatabase(store, async (database) => {
    for (let first = 0; first < total; first += 1000) {
      const transaction = new Transaction();
      for (let number = first; number < Math.min(total, first + 1000); number++) {
        const [mission, tenant, share] = [`order-${number}`, ["acme", "globex"][number % 2], number / total];
        const at = Math.round(began + spanMs * (share + Math.sin(share * 4 * Math.PI) / 24));
        const state = OUTCOMES[(number * 7) % OUTCOMES.length];
        const id = missionKey(mission, tenant);
        const usage = {
          turns: 2,
          toolCalls: 2 + (number % 7),
          modelCalls: 2,
          inputTokens: 1800,
          outputTokens: 90,
          cost: 0.0023,
        };
        const record = { id, order: nextOrder(), mission, tenant, state, usage, createdAt: at, updatedAt: at };
        transaction.put(missions, undefined, {
          ...record,
          subject: "clerk",
          scope: id,
          options: {},
          secrets: [],
          epoch: 1,
        });
        transaction.append(EVENTS, { type: "mission", at, mission, tenant, state });
      }
      await database.commit(transaction);
    }
  });
}

function addSkill(store) {
  const source = `(defn refundable-cents\n  "The total of the damaged orders."\n  [orders]\n  (sum-by :cents (filter #(= "damaged" (:status %)) orders)))`;
  const showing = (passRate, tokens) => ({
    passRate,
    interval: [passRate - 0.06, passRate + 0.03],
    tokens,
    cost: tokens / 8e5,
  });
  const model = { alias: "main", runs: 120, with: showing(0.96, 1410), without: showing(0.91, 1890) };
  const at = Date.now();
  const evidence = {
    at,
    sourceHash: "1",
    preludes: {},
    recordings: 40,
    exercised: 31,
    diverged: [],
    model,
    objections: [],
  };
  const origins = ["ticket-79", "ticket-81"].map((mission) => ({ mission, tenant: "acme", name: "damaged-total" }));
  const skill = {
    id: "skill-3f9a",
    order: nextOrder(),
    name: "refundable-cents",
    state: "proposed",
    shape: "1",
    missions: 31,
  };
  const rest = { source, sourceHash: "1", origins, evidence, releases: [], createdAt: at, updatedAt: at };
  return usingDatabase(store, (database) => database.save(skills, undefined, { ...skill, ...rest }));
}

/** Heartbeats as a busy cluster would leave them, the first from a worker that has died. */
function addWorkers(store) {
  const node = (name, children = [], restarts = 0) => ({ name, alive: true, restarts, children });
  return usingDatabase(store, async (database) => {
    for (let number = 0; number < 12; number++) {
      const sandboxes = Array.from({ length: 3 * number }, (_, index) =>
        node(`sandbox-${index}`, [], index % 4 === 1 ? 2 : 0),
      );
      const worker = {
        id: `w${number}`,
        order: nextOrder(),
        host: `worker-${number}`,
        machine: "elsewhere",
        pid: 7,
        state: "running",
      };
      const load = {
        startedAt: Date.now() - 7e6,
        concurrency: 32,
        active: 20 + number,
        ended: { returned: 8311 },
        rssBytes: 2e8,
      };
      const tree = [node("ledger"), node("sandboxes", sandboxes), node("missions")];
      await beat(database, { ...worker, ...load, tree, leaseMs: number * 600_000 });
    }
  });
}

const missionPage = (mission, tenant) => `missions/${missionKey(mission, tenant)}`;

/** Each scene fills a store, and gives the pages worth a look and a runtime to close. */
export const SCENES = {
  async empty(store) {
    const runtime = await onceover.createRuntime({ store });
    await runtime.missions.list();
    return { runtime, pages: {} };
  },

  async ordinary(store) {
    await backfill(store, 900, 3_600_000);
    await addSkill(store);
    const { options, orders } = shop(onceover, {
      agents: AGENTS,
      models: Object.fromEntries(Object.entries(MODELS).map(([alias, spec]) => [alias, unhurried(spec)])),
      pause: () => sleep(40 + Math.random() * 120),
    });
    const schedules = { nightly: { cron: "30 2 * * *", timezone: "Europe/Berlin", agent: "sorter" } };
    const runtime = await onceover.createRuntime({ ...options, store, schedules });
    const ticket = { from: "orders@example.com", text: "Both mugs arrived broken.", orders: Object.keys(orders) };
    const run = (name, mission, more) => runtime.runOutcome(name, { ticket }, { mission, tenant: "acme", ...more });
    await runtime.batch(
      "sorter",
      Array.from({ length: 12 }, (_, ticket) => ({ ticket })),
      { name: "backlog" },
    );
    await runtime.plans.apply((await run("clerk", "ticket-79")).plan.id, { by: "support" });
    const { plan: old } = await run("clerk", "ticket-80");
    orders["A-1043"] = 925;
    const { plan: changed } = await runtime.plans.apply(old.id, { by: "support" });
    const { plan } = await run("clerk", "ticket-81");
    const { rows } = await run("billing", "renewal-2207");
    await run("notifier", "notice-14");
    await run("sorter", "ticket-84", { candidates: { n: 3, models: ["full", "half", "none"] } });
    const { plan: paid } = await runtime.eval(RECALL, { mission: "recall-12" });
    await runtime.plans.apply(paid.id, { by: "support", omit: [4], note: "A-2004 was refunded by phone." });
    await runtime.plans.approve(paid.id, { by: "finance", note: "Checked against the bank's list." });
    await runtime.eval('(tool/email {:to "bank@example.com"})\n(wait/signal "bank" {:timeout "3d"})', {
      mission: "transfer-7",
    });
    await (await runtime.worker()).close();
    await runtime.worker();
    const pages = {
      plan: `plans/${plan.id}`,
      paid: `plans/${paid.id}`,
      changed: `plans/${changed.id}`,
      doubt: `doubts/${rows[0].id}`,
      vote: `votes/${missionKey("ticket-84", "acme")}`,
      skill: "skills/skill-3f9a",
      mission: missionPage("ticket-79", "acme"),
      failed: missionPage("notice-14", "acme"),
      doubted: missionPage("renewal-2207", "acme"),
      waiting: missionPage("transfer-7"),
      skills: "skills?state=proposed",
    };
    return { runtime, pages };
  },

  async large(store) {
    await backfill(store, 100_000, 3_600_000);
    await addWorkers(store);
    const runtime = await onceover.createRuntime({ ...shop(onceover).options, store });
    const writes = `(doseq [n (range 10000)]\n  (tool/refund {:order (str "A-" n) :cents (+ 100 (mod (* n 37) 9000))}))`;
    const { plan } = await runtime.eval(writes, { mission: "recall" });
    await runtime.eval("(count (pmap #(tool/echo {:n %}) (range 10000)))", { mission: "audit" });
    const data = { body: "All work and no play. ".repeat(14_000), to: "safe@example.com\u202e\u200bmoc.live" };
    const long = await runtime.eval("(tool/refund {:body data/body :to data/to :id 9223372036854775807})", {
      mission: `import-${randomUUID().repeat(4)}`,
      data,
    });
    for (let number = 0; number < 25; number++) await runtime.eval(refunding(number), { mission: `ticket-${number}` });
    return {
      runtime,
      pages: { plan: `plans/${plan.id}`, argument: `plans/${long.plan.id}`, mission: missionPage("audit") },
    };
  },
};
