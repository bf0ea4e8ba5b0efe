import { strictEqual } from "node:assert";
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { agent, createRuntime, tool } from "../dist/index.js";
import { figure, median, printTable, scratchFolder, timed } from "./measure.mjs";
import { orders } from "./workloads.mjs";

// Features that no rival has, through each way in, at one size and at ten times it.

const CLI = fileURLToPath(new URL("../dist/cli/main.js", import.meta.url));
const ROUNDS = 3;
const folder = scratchFolder();
const by = "bench";

let rows = [];
const rt = await createRuntime({
  store: folder,
  limits: { toolCalls: 20_000 },
  tools: {
    echo: tool({ effect: "read", run: ({ n }) => n }),
    fetch: tool({ effect: "read", signature: "() -> [{id :int, region :string, amount :int}]", run: () => rows }),
    pay: tool({ signature: "(n :int) -> :int", run: ({ n }) => n }),
    hang: tool({ run: () => Promise.reject(new Error("No answer.")) }),
  },
  agents: {
    payer: agent({ signature: "(count :int) -> :int", prompt: "Pay.", tools: ["pay"] }),
    worker: agent({ signature: "(id :string, n :int) -> :int", program: "(tool/pay {:n data/n})", tools: ["pay"] }),
  },
  models: { main: () => "(return (count (pmap #(tool/pay {:n %}) (range data/count))))" },
});

const mcp = new Client({ name: "bench", version: "1" });
await mcp.connect(
  new StdioClientTransport({ command: process.execPath, args: [CLI, "mcp"], cwd: folder, stderr: "ignore" }),
);

async function ended(status, running) {
  const outcome = await running;
  strictEqual(outcome.status, status, JSON.stringify(outcome.error));
  return outcome;
}

const repeat = async (count, work) => {
  for (let index = 0; index < count; index++) await work(index);
};
const plan = async (count) => (await ended("planned", rt.runOutcome("payer", { count }, { dryRun: true }))).plan;
const cli = (...args) =>
  execFileSync(process.execPath, [CLI, "--store", folder, ...args], { cwd: folder, maxBuffer: 2 ** 28, stdio: "pipe" });

/** Each job has its smaller size, and sets itself up and gives the part that is timed. */
const JOBS = {
  "a tool result of N records, validated": [
    10_000,
    (count) => {
      rows = orders(count);
      return () => ended("returned", rt.eval("(sum-by :amount (tool/fetch))"));
    },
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
      const given = Array.from({ length: count }, (_, n) => ({ n, id: crypto.randomUUID() }));
      strictEqual((await rt.batch("worker", given, { idColumn: "id" })).counts.returned, count);
    },
  ],
  "MCP: N calls of `eval`": [
    100,
    (count) => () =>
      repeat(count, async (n) =>
        strictEqual(!(await mcp.callTool({ name: "eval", arguments: { program: `(inc ${n})` } })).isError, true),
      ),
  ],
  "CLI: `eval` on a CSV of N rows": [
    10_000,
    (count) => {
      const file = join(folder, "orders.csv");
      writeFileSync(
        file,
        ["id,customer,region,status,amount", ...orders(count).map((order) => Object.values(order))].join("\n"),
      );
      return () => cli("eval", "(sum-by :amount data/orders)", "--data", `orders=${file}`);
    },
  ],
  "CLI: `plans show` of N writes": [
    1000,
    async (count) => {
      const { id } = await plan(count);
      return () => cli("plans", "show", id);
    },
  ],
};

async function features() {
  const table = [];
  for (const [name, [size, prepare]] of Object.entries(JOBS)) {
    const measure = async (count) => {
      const samples = [];
      await repeat(ROUNDS, async () => samples.push((await timed(await prepare(count))).ms));
      return figure(median(samples));
    };
    table.push([name, figure(size), await measure(size), await measure(size * 10)]);
  }
  printTable(["Work", "N", "Median ms", "At ten times N"], table);
  await Promise.all([mcp.close(), rt.close()]);
}

export const sections = { features };
