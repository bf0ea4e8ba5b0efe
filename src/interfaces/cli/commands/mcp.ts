import { randomBytes } from "node:crypto";
import { once } from "node:events";
import type { Command } from "commander";
import { checkName } from "../../../api/options.ts";
import type { Runtime } from "../../../api/runtime.ts";
import { canonical, digest } from "../../../data/canonical.ts";
import { toData } from "../../../data/convert.ts";
import { storeOpener } from "../../../ledger/stores/open.ts";
import { type ConversationBudget, checkBudget } from "../../code-mode/budget.ts";
import { DEFAULT_CHARACTERS } from "../../code-mode/report.ts";
import { Workspace } from "../../code-mode/workspace.ts";
import type { Reviewer } from "../../mcp/approval.ts";
import type { Bearer, Opener } from "../../mcp/http.ts";
import { serverMaker } from "../../mcp/server.ts";
import { reserveStdout, serveOverStdio } from "../../mcp/stdio.ts";
import { withRuntime } from "../config.ts";
import { jsonOrFile, pair, portNumber, positiveInteger } from "../flags.ts";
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
  id?: string;
  budget?: ConversationBudget;
  tenant?: string;
  context?: string;
}

const TOKEN_VARIABLE = "ONCEOVER_MCP_TOKEN";
const TOKENS_VARIABLE = "ONCEOVER_MCP_TOKENS";
const SHORTEST_TOKEN = 16;

/** `caller` tells apart those who share a store and a tenant, and have given no id. */
async function openerFor(command: Command, runtime: Runtime, flags: Flags, caller: string): Promise<Opener> {
  const { allowWrites, maxCharacters, budget } = flags;
  if (flags.context === "-") throw new Error("Give --context as JSON or a file. Stdin may be the client's.");
  const context = flags.context === undefined ? undefined : await jsonOrFile("--context", flags.context);
  // Otherwise the first to hear of a store that is away would be the model.
  if (storeOpener(runtime.host.database.location).server) await runtime.host.database.describe();
  const usual = `mcp ${digest(canonical([caller, toData(context ?? null)]))}`;
  const writes = allowWrites ? "allow" : "hold";
  return async (tenant, conversation) => {
    const named = conversation ?? flags.id;
    // With no config there are no writes to remember, and the folder that it was started in may not be one to write to.
    const id = named ?? (configPathOf(command) === undefined ? undefined : usual);
    const workspace = new Workspace(runtime, { id, writes, maxCharacters, tenant, context, budget });
    if (id === usual) await workspace.writeScope.renew(workspace.pending, writes);
    if (id !== undefined) workspace.pending.watch();
    const reviewer: Reviewer = {
      name: tenant === undefined || tenant === flags.tenant ? operator(undefined) : tenant,
      show: (plan) => planLines(redactedPlan(plan, workspace.secrecy.redactor), { full: true }).join("\n"),
    };
    return serverMaker(workspace, flags.elicitation ? reviewer : undefined);
  };
}

async function overStdio(command: Command, flags: Flags): Promise<void> {
  const { output, release } = reserveStdout();
  await withRuntime(command, async (runtime, signal) => {
    const open = await openerFor(command, runtime, flags, `stdio ${operator(undefined)}`);
    await serveOverStdio(await open(flags.tenant, undefined), output, signal);
  }).finally(release);
}

function checkedToken(token: string, what: string): string {
  if (token.length >= SHORTEST_TOKEN && /^[!-~]+$/.test(token)) return token;
  throw new Error(`${what} must have at least ${SHORTEST_TOKEN} ASCII characters, and no spaces.`);
}

/** No message quotes an entry, since it may be a token. */
function bearersFrom({ tenant }: Flags): Bearer[] {
  const { [TOKEN_VARIABLE]: single, [TOKENS_VARIABLE]: list } = process.env;
  const entries = list?.split(/[,\n]/).filter((entry) => entry.trim() !== "");
  if (entries?.length === 0) throw new Error(`${TOKENS_VARIABLE} is set, but names no tenant.`);
  const bearers = (entries ?? []).map((entry, index): Bearer => {
    const [, name, token] = /^\s*([^=]*[^=\s])\s*=\s*(.*?)\s*$/.exec(entry) ?? [];
    if (!name) throw new Error(`Entry ${index + 1} of ${TOKENS_VARIABLE} is not of the form tenant=token.`);
    checkName("A tenant", name);
    return { tenant: name, token: checkedToken(token, `Token ${index + 1} of ${TOKENS_VARIABLE}`) };
  });
  if (single !== undefined) bearers.push({ tenant, token: checkedToken(single, TOKEN_VARIABLE) });
  else if (entries && tenant !== undefined) throw new Error(`--tenant is for ${TOKEN_VARIABLE}, which is not set.`);
  if (new Set(bearers.map(({ token }) => token)).size < bearers.length)
    throw new Error(`A token is given twice in ${TOKENS_VARIABLE}. Each tenant needs its own.`);
  return bearers;
}

async function overHttp(command: Command, flags: Flags, port: number): Promise<void> {
  const bearers = bearersFrom(flags);
  const made = bearers.length === 0 && randomBytes(24).toString("base64url");
  if (made) bearers.push({ tenant: flags.tenant, token: made });
  const { serveOverHttp } = await import("../../mcp/http.ts");
  await withRuntime(command, async (runtime, signal) => {
    const options = { port, host: flags.host, bearers, allowedHosts: flags.allowHost ?? [] };
    const server = await serveOverHttp(await openerFor(command, runtime, flags, "http"), options);
    if (made) tell(`Bearer token: ${made} (set ${TOKEN_VARIABLE} to keep one)`);
    tell(`Serving MCP at ${server.url}`);
    if (!signal.aborted) await once(signal, "abort");
    await server.close();
  });
}

function addBudget(text: string, earlier: ConversationBudget = {}): ConversationBudget {
  const [name, value] = pair(text, "--budget toolCalls=500");
  const budget = { ...earlier, [name]: Number(value) };
  checkBudget(budget);
  return budget;
}

export default function define(command: Command): void {
  command
    .option("--http <port>", `serve HTTP in place of stdio, with the bearer token in ${TOKEN_VARIABLE}`, portNumber)
    .option("--host <address>", "the address to serve HTTP on", "127.0.0.1")
    .option("--allow-host <names...>", "other names that a Host or Origin header may have")
    .option("--allow-writes", "hold only the writes that need approval, and make the rest at once")
    .option("--no-elicitation", "never ask about a plan through the client")
    .option("--max-characters <n>", "of a value that the model is given", positiveInteger, DEFAULT_CHARACTERS)
    .option("--id <name>", "of the conversation, in place of the one that a restarted server finds by itself")
    .option(
      "--budget <name=value>",
      "for a whole conversation: toolCalls, modelCalls, tokens or cost (repeatable)",
      addBudget,
    )
    .option("--tenant <name>", "scopes mission ids, keys and plans")
    .option("--context <json|file>", "given to tools and hidden from the model")
    .action((flags: Flags) => {
      checkName("--id", flags.id);
      if (configPathOf(command) === undefined) tell(`Programs will have no tools. ${NO_CONFIG}`);
      return flags.http === undefined ? overStdio(command, flags) : overHttp(command, flags, flags.http);
    });
}
