import { strictEqual } from "node:assert";
import { z } from "zod";
import { createRuntime, tool } from "../dist/index.js";
import config from "./features.config.mjs";
import { scratchFolder } from "./measure.mjs";
import { orders } from "./workloads.mjs";

const by = "bench";

let rows = [];
const fetching = (contract) => tool({ effect: "read", ...contract, run: () => rows });
const order = z.object({ id: z.int(), region: z.string(), amount: z.int() });

export const store = scratchFolder();
export const rt = await createRuntime({
  ...config,
  store,
  tools: {
    ...config.tools,
    by_signature: fetching({ signature: "() -> [{id :int, region :string, amount :int}]" }),
    by_zod: fetching({ output: z.array(order) }),
    with_dates: fetching({ output: z.array(order.extend({ at: z.date() })) }),
  },
});

export async function ended(status, running) {
  const outcome = await running;
  strictEqual(outcome.status, status, JSON.stringify(outcome.error));
  return outcome;
}

export async function repeat(count, work) {
  for (let index = 0; index < count; index++) await work(index);
}

export const plan = async (count) => (await ended("planned", rt.runOutcome("payer", { count }, { dryRun: true }))).plan;

export const batchRows = (count) => Array.from({ length: count }, (_, n) => ({ n, id: crypto.randomUUID() }));

const validated = (name, rowsOf = orders) => [
  10_000,
  (count) => {
    rows = rowsOf(count);
    return () => ended("returned", rt.eval(`(sum-by :amount (tool/${name}))`));
  },
];

export const LIBRARY_JOBS = {
  "a tool result of N records, validated by a signature": validated("by_signature"),
  "the same, by zod": validated("by_zod"),
  "the same, by zod, with a date in each": validated("with_dates", (count) =>
    orders(count).map((row) => ({ ...row, at: new Date(row.id * 1e7) })),
  ),
  "an agent's run on an input of N records": [
    10_000,
    (count) => {
      const given = orders(count);
      return () => ended("returned", rt.runOutcome("payer", { count: 0, orders: given }));
    },
  ],
  "N parallel reads": [
    1000,
    (count) => () => ended("returned", rt.eval(`(count (pmap #(tool/echo {:n %}) (range ${count})))`)),
  ],
  "planning N writes": [1000, (count) => () => plan(count)],
  "applying N parallel writes": [
    1000,
    async (count) => {
      const { id } = await plan(count);
      return () => ended("returned", rt.plans.apply(id, { by }));
    },
  ],
  "N writes, one after another": [
    100,
    (count) => () => ended("returned", rt.eval(`(dotimes [n ${count}] (tool/pay {:n n}))`)),
  ],
  "a vote of five on N writes, applied": [
    100,
    (count) => () => ended("returned", rt.runOutcome("payer", { count }, { candidates: 5 })),
  ],
  "resuming a journal of N calls": [
    1000,
    async (count) => {
      const program = `(dotimes [n ${count}] (tool/echo {:n n})) (tool/hang)`;
      const {
        mission,
        rows: [{ id }],
      } = await ended("in-doubt", rt.eval(program));
      await rt.ledger.resolve(id, { done: 1 });
      return () => ended("returned", rt.eval(program, { mission }));
    },
  ],
  "N programs in one session": [
    200,
    (count) => async () => {
      const session = rt.session();
      await repeat(count, (index) => ended("returned", session.eval(`(def x ${index})`)));
      await session.close();
    },
  ],
  "a batch of N rows, one write each": [
    200,
    (count) => async () => {
      strictEqual((await rt.batch("worker", batchRows(count), { idColumn: "id" })).counts.returned, count);
    },
  ],
};
