import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { onTestFinished } from "vitest";
import { scratchFolder } from "../../support/runtime.ts";

export const CLI = resolve("dist/cli/main.js");
export const TOKEN = "a-token-for-these-tests";

const CONFIG = `import { appendFileSync } from "node:fs";
import { agent, tool } from ${JSON.stringify(resolve("dist/index.js"))};
process.stdout.write("loading\\n");
export default {
  tools: {
    user: tool({ description: "Fetch a customer", effect: "read", secret: ["ssn"], run: () => (console.log("read"), { name: "Ann", ssn: "078-05-1120" }) }),
    refund: tool({ description: "Refund an order", signature: "(order :string) -> {receipt :string}",
      run: ({ order }) => (appendFileSync("refunds.log", order + "\\n"), { receipt: "r-" + order }) }),
    wire: tool({ approval: { approvers: 2 }, run: ({ to }) => (appendFileSync("refunds.log", to + "\\n"), "wired") }),
  },
  agents: { clerk: agent({ description: "Settles an order", signature: "(order :string) -> :string", prompt: "Settle {{order}}", tools: ["refund"] }) },
  models: { main: () => "\`\`\`clojure\\n(return (:receipt (tool/refund {:order data/order})))\\n\`\`\`" },
};`;

/** A folder with a config, and ways to reach `onceover mcp` in it. */
export function project(config = CONFIG) {
  const cwd = scratchFolder();
  writeFileSync(join(cwd, "onceover.config.mjs"), config);
  const log = join(cwd, "refunds.log");
  return {
    cwd,
    refunds: () => (existsSync(log) ? readFileSync(log, "utf8").trim().split("\n") : []),
    cli: (...args) => promisify(execFile)(process.execPath, [CLI, ...args], { cwd }),
    stdio: (...flags) =>
      new StdioClientTransport({ command: process.execPath, args: [CLI, "mcp", ...flags], cwd, stderr: "ignore" }),
    async listen(tokens = { ONCEOVER_MCP_TOKEN: TOKEN }, ...flags) {
      const env = { ...process.env, ...tokens };
      const child = spawn(process.execPath, [CLI, "mcp", "--http", "0", ...flags], { cwd, env });
      const closed = once(child, "close");
      onTestFinished(async () => void (child.kill() && (await closed)));
      let said = "";
      for await (const line of createInterface(child.stderr)) {
        if (line.startsWith("Serving")) return new URL(line.split(" ").at(-1));
        said += line;
      }
      throw new Error(`The server did not start: ${said}`);
    },
  };
}

export const overHttp = (url, token = TOKEN, headers = {}) =>
  new StreamableHTTPClientTransport(url, {
    requestInit: { headers: { authorization: `Bearer ${token}`, ...headers } },
  });

/** The official client. With `answers`, it has a user who gives them in turn. */
export async function connect(transport, { answers = undefined, mode = "legacy" } = {}) {
  const capabilities = answers ? { elicitation: {} } : {};
  const client = new Client({ name: "test", version: "1" }, { capabilities, versionNegotiation: { mode } });
  const [questions, errors] = [[], []];
  if (answers)
    client.setRequestHandler("elicitation/create", ({ params }) => answers[questions.push(params.message) - 1]);
  client.onerror = (error) => errors.push(error);
  await client.connect(transport);
  onTestFinished(() => client.close());
  const text = async (name, args = {}) => (await client.callTool({ name, arguments: args })).content[0].text;
  const call = async (name, args = {}) => JSON.parse(await text(name, args));
  return { client, questions, errors, text, call, run: (program, session = "s") => call("eval", { program, session }) };
}
