import { ok, strictEqual } from "node:assert";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { stringify } from "csv-stringify/sync";
import { runConsole } from "../test/browser/chromium.mjs";
import { batchRows, ended, plan, repeat, rt, store } from "./library-jobs.mjs";
import { freePort, scratchFolder } from "./measure.mjs";
import { orders } from "./workloads.mjs";

const path = (relative) => fileURLToPath(new URL(relative, import.meta.url));
const CLI = [path("../dist/cli/main.js"), "--config", path("features.config.mjs"), "--store", store];

export const cli = (...args) =>
  execFileSync(process.execPath, [...CLI, ...args], { maxBuffer: 2 ** 28, stdio: "pipe" });

function file(name, text) {
  const written = join(store, name);
  writeFileSync(written, text);
  return written;
}

const csv = (rows, options) => stringify(rows, { header: true, ...options });

export const evalOn = (name, write, size = 10_000) => [
  size,
  (count) => {
    const rows = orders(count);
    const total = rows.reduce((sum, { amount }) => sum + amount, 0);
    const data = `orders=${file(name, write(rows))}`;
    return () => strictEqual(Number(cli("eval", "(sum-by :amount data/orders)", "--data", data)), total);
  },
];

async function connected(transport, stop) {
  const client = new Client({ name: "bench", version: "1" });
  await client.connect(transport);
  return {
    eval: async (program) => ok(!(await client.callTool({ name: "eval", arguments: { program } })).isError),
    close: () => client.close().then(stop),
  };
}

export const overStdio = () =>
  connected(
    new StdioClientTransport({ command: process.execPath, args: [...CLI, "mcp", "--allow-writes"], stderr: "ignore" }),
  );

async function overHttp() {
  const [port, token] = [await freePort(), crypto.randomUUID()];
  const server = spawn(process.execPath, [...CLI, "mcp", "--http", port], { env: { ONCEOVER_MCP_TOKEN: token } });
  await once(server.stderr, "data");
  const requestInit = { headers: { authorization: `Bearer ${token}` } };
  const transport = new StreamableHTTPClientTransport(new URL(`http://127.0.0.1:${port}/mcp`), { requestInit });
  return connected(transport, () => server.kill());
}

export const overMcp = (connect, size, work) => [
  size,
  async (count, afterwards) => {
    const server = await connect();
    afterwards(server.close);
    await server.eval("1");
    return () => work(server, count);
  },
];

const manyCalls = (server, count) => repeat(count, (n) => server.eval(`(inc ${n})`));

const onPlan = (...command) => [
  1000,
  async (count) => {
    const { id } = await plan(count);
    return () => cli("plans", ...command, id);
  },
];

const manyReads = async (count) =>
  (
    await ended(
      "returned",
      rt.eval(`(count (pmap #(tool/echo {:n %}) (range ${count})))`, { mission: crypto.randomUUID() }),
    )
  ).mission;

const inConsole = (pathOf) => [
  1000,
  async (count, afterwards) => {
    const address = await pathOf(count);
    const { origin, token, stop } = await runConsole(store);
    afterwards(stop);
    const get = async (page) => {
      const response = await fetch(`${origin}/api/${page}`, { headers: { authorization: `Bearer ${token}` } });
      ok(response.ok, await response.text());
    };
    await get("missions?limit=1");
    return () => get(address);
  },
];

/** A command is timed as a whole process. A server is a new one each time, and has answered once. */
export const WAY_IN_JOBS = {
  "CLI: `eval` on a CSV of N rows": evalOn("orders.csv", csv),
  "CLI: the same, larger and all in quotes": evalOn("orders.csv", (rows) => csv(rows, { quoted: true }), 100_000),
  "CLI: `eval` on JSON of N rows": evalOn("orders.json", JSON.stringify),
  "CLI: `eval` on JSON Lines of N rows": evalOn("orders.jsonl", (rows) =>
    rows.map((row) => JSON.stringify(row)).join("\n"),
  ),
  "CLI: `eval` printing N records": [10_000, (count) => () => cli("eval", `(tool/orders {:count ${count}})`)],
  "CLI: `run` of an agent that makes N writes": [
    10,
    (count) => () => cli("run", "payer", "--input", JSON.stringify({ count })),
  ],
  "CLI: `batch` of N rows, one write each": [
    200,
    (count) => {
      const rows = file("rows.csv", csv(batchRows(count)));
      return () => cli("batch", "worker", rows, "--id-column", "id");
    },
  ],
  "CLI: `plans show` of N writes": onPlan("show"),
  "CLI: `plans show --full` of N writes": onPlan("show", "--full"),
  "CLI: `missions show` of N calls": [
    1000,
    async (count) => {
      const mission = await manyReads(count);
      return () => cli("missions", "show", mission);
    },
  ],
  "CLI: `corpus replay` of N missions": [
    20,
    async (count) => {
      const [corpus, tenant] = [scratchFolder(), crypto.randomUUID()];
      await repeat(count, () => ended("returned", rt.runOutcome("payer", { count: 3 }, { tenant })));
      strictEqual((await rt.corpus.add(corpus, { tenant })).added.length, count);
      return () => cli("corpus", "replay", corpus);
    },
  ],
  "MCP on stdio: N calls of `eval`": overMcp(overStdio, 200, manyCalls),
  "MCP on HTTP: N calls of `eval`": overMcp(overHttp, 100, manyCalls),
  "MCP on stdio: an `eval` whose value has N records": overMcp(overStdio, 10_000, (server, count) =>
    server.eval(`(tool/orders {:count ${count}})`),
  ),
  "Console: a plan of N writes": inConsole(async (count) => `plans/${(await plan(count)).id}`),
  "Console: a mission of N calls": inConsole(async (count) => `missions/${await manyReads(count)}`),
};
