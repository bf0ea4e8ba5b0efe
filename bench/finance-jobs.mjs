import { strictEqual } from "node:assert";
import { join } from "node:path";
import { createRuntime } from "../dist/index.js";
import { workbookOf } from "../test/support/workbook.mjs";
import config from "./features.config.mjs";
import { ended, plan, repeat, rt } from "./library-jobs.mjs";
import { scratchFolder } from "./measure.mjs";
import { cli, evalOn, overMcp, overStdio } from "./way-in-jobs.mjs";

const by = "bench";

/** Each is a size, and a program of that size that starts from the number `first`, so that no write is a repeat. */
const PROGRAMS = {
  "a saga of N writes, undone": [
    100,
    (count, first) =>
      `(try (saga (dotimes [n ${count}] (tool/hold {:n (+ ${first} n)})) (throw (ex-info "No." {}))) (catch Exception e 1))`,
  ],
  "N parallel writes under one quota": [
    100,
    (count, first) => `(count (pmap #(tool/capped {:n (+ ${first} %)}) (range ${count})))`,
  ],
  "N parallel writes, each checked by `from`": [
    100,
    (count, first) => `(count (pmap #(tool/sourced {:id (:id %) :run ${first}}) (tool/orders {:count ${count}})))`,
  ],
  "summing N amounts as decimals": [
    10_000,
    (count) => `(reduce + (map #(/ (bigdec (:amount %)) 100) (tool/orders {:count ${count}})))`,
  ],
};

let next = 0;
const throughEachWay = ([name, [size, program]]) => {
  const fresh = (count) => {
    next += count;
    return program(count, next);
  };
  return [
    [name, [size, (count) => () => ended("returned", rt.eval(fresh(count)))]],
    [`CLI: ${name}`, [size, (count) => () => cli("eval", fresh(count))]],
    [`MCP on stdio: ${name}`, overMcp(overStdio, size, (server, count) => server.eval(fresh(count)))],
  ];
};

/** A job on a store of its own, which has N missions of one customer, each with a write. */
const onMissions = (work) => [
  200,
  async (count, afterwards) => {
    const store = scratchFolder();
    const own = await createRuntime({ ...config, store });
    afterwards(() => own.close());
    const pay = (_, n) => own.run("worker", { id: `order-${n}`, n }, { labels: { customer: "c-7" } });
    await Promise.all(Array.from({ length: count }, pay));
    return () => work({ own, store, count });
  },
];

const cells = (row) =>
  Object.values(row).map((cell) => (typeof cell === "number" ? ["", `<v>${cell}</v>`] : `${cell}`));

export const FINANCE_JOBS = {
  ...Object.fromEntries(Object.entries(PROGRAMS).flatMap(throughEachWay)),
  "applying N writes, with every other one omitted": [
    1000,
    async (count) => {
      const { id, writes } = await plan(count);
      const omit = [...writes.keys()].filter((index) => index % 2);
      return () => rt.plans.apply(id, { by, omit }).then(({ effects }) => strictEqual(effects.length, count));
    },
  ],
  "N missions that wait, are signalled and end": [
    50,
    (count) => () =>
      repeat(count, async () => {
        const { mission } = await ended("waiting", rt.eval('(wait/signal "bank")'));
        await rt.signal(mission, "bank", 1);
        await ended("returned", rt.eval('(wait/signal "bank")', { mission }));
      }),
  ],
  "N messages in a chat with an id": [
    50,
    (count) => () => {
      const chat = rt.chat("talker", {}, { id: crypto.randomUUID() });
      return repeat(count, (index) => ended("returned", chat.send(`Message ${index}`)));
    },
  ],
  "erasing N missions": onMissions(async ({ own, count }) =>
    strictEqual((await own.missions.erase({ labels: { customer: "c-7" }, by })).missions, count),
  ),
  "CLI: `ledger export` of N writes": onMissions(({ store }) => cli("ledger", "export", "--store", store)),
  "CLI: `store copy` of N missions to a backup": onMissions(({ store }) =>
    cli("store", "copy", store, join(scratchFolder(), "store.backup")),
  ),
  "CLI: `eval` on a workbook of N rows": evalOn("orders.xlsx", (rows) =>
    workbookOf({ Orders: [Object.keys(rows[0]), ...rows.map(cells)] }),
  ),
};
