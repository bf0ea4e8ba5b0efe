import { randomBytes } from "node:crypto";
import { once } from "node:events";
import type { Command } from "commander";
import type { Runtime } from "../../../api/runtime.ts";
import { storeOpener } from "../../../ledger/stores/open.ts";
import { DEFAULT_CHARACTERS } from "../../code-mode/report.ts";
import { Workspace } from "../../code-mode/workspace.ts";
import type { Reviewer } from "../../mcp/approval.ts";
import { type ServerMaker, serverMaker } from "../../mcp/server.ts";
import { reserveStdout, serveOverStdio } from "../../mcp/stdio.ts";
import { withRuntime } from "../config.ts";
import { jsonOrFile, portNumber, positiveInteger } from "../flags.ts";
import { configPathOf, NO_CONFIG } from "../location.ts";
import { planLines } from "../plan-text.ts";
import { redactedPlan } from "../redacted.ts";
import { operator } from "../store.ts";
import { tell } from "../terminal.ts";

interface Flags {
  http?: number;
  host: string;
  allowHost?: string[];
  allowWrites?: boolean;
  elicitation: boolean;
  maxCharacters: number;
  tenant?: string;
  context?: string;
}

const TOKEN_VARIABLE = "ONCEOVER_MCP_TOKEN";
const SHORTEST_TOKEN = 16;

async function makerFor(runtime: Runtime, flags: Flags): Promise<ServerMaker> {
  const { allowWrites, maxCharacters, tenant } = flags;
  if (flags.context === "-") throw new Error("Give --context as JSON or a file. Stdin may be the client's.");
  const context = flags.context === undefined ? undefined : await jsonOrFile("--context", flags.context);
  // Otherwise the first to hear of a server that is away would be the model, at its first write.
  if (storeOpener(runtime.host.database.location).server) await runtime.host.database.describe();
  const workspace = new Workspace(runtime, { writes: allowWrites ? "allow" : "hold", maxCharacters, tenant, context });
  const reviewer: Reviewer = {
    name: `${operator(undefined)} (by MCP elicitation)`,
    show: (plan) => planLines(redactedPlan(plan, workspace.secrecy.redactor), { full: true }).join("\n"),
  };
  return serverMaker(workspace, flags.elicitation ? reviewer : undefined);
}

async function overStdio(command: Command, flags: Flags): Promise<void> {
  const { output, release } = reserveStdout();
  await withRuntime(command, async (runtime, signal) =>
    serveOverStdio(await makerFor(runtime, flags), output, signal),
  ).finally(release);
}

async function overHttp(command: Command, flags: Flags, port: number): Promise<void> {
  const given = process.env[TOKEN_VARIABLE];
  if (given !== undefined && !(given.length >= SHORTEST_TOKEN && /^[!-~]+$/.test(given)))
    throw new Error(`${TOKEN_VARIABLE} must have at least ${SHORTEST_TOKEN} ASCII characters, and no spaces.`);
  const token = given ?? randomBytes(24).toString("base64url");
  const { serveOverHttp } = await import("../../mcp/http.ts");
  await withRuntime(command, async (runtime, signal) => {
    const options = { port, host: flags.host, token, allowedHosts: flags.allowHost ?? [] };
    const server = await serveOverHttp(await makerFor(runtime, flags), options);
    if (!given) tell(`Bearer token: ${token} (set ${TOKEN_VARIABLE} to keep one)`);
    tell(`Serving MCP at ${server.url}`);
    if (!signal.aborted) await once(signal, "abort");
    await server.close();
  });
}

export default function define(command: Command): void {
  command
    .option("--http <port>", `serve HTTP in place of stdio, with the bearer token in ${TOKEN_VARIABLE}`, portNumber)
    .option("--host <address>", "the address to serve HTTP on", "127.0.0.1")
    .option("--allow-host <names...>", "other names that a Host or Origin header may have")
    .option("--allow-writes", "hold only the writes that need approval, and make the rest at once")
    .option("--no-elicitation", "never ask about a plan through the client")
    .option("--max-characters <n>", "of a value that the model is given", positiveInteger, DEFAULT_CHARACTERS)
    .option("--tenant <name>", "scopes mission ids, keys and plans")
    .option("--context <json|file>", "given to tools and hidden from the model")
    .action((flags: Flags) => {
      if (configPathOf(command) === undefined) tell(`Programs will have no tools. ${NO_CONFIG}`);
      return flags.http === undefined ? overStdio(command, flags) : overHttp(command, flags, flags.http);
    });
}
