import { setTimeout as sleep } from "node:timers/promises";
import type { Tool as McpTool } from "@modelcontextprotocol/server";
import { z } from "zod";
import type { DataMap } from "../../data/data.ts";
import { toJson } from "../../data/json.ts";
import { isOwned } from "../../ledger/owner.ts";
import { toJsonSchema } from "../../lisp/signatures/json-schema.ts";
import { typeText } from "../../lisp/signatures/type.ts";
import type { Agent } from "../../tools/agent.ts";
import { documentationOf, summaryOf } from "../../tools/discovery/entry.ts";
import { CURSOR_DOC, evalDescription, PROGRAM_DOC } from "../code-mode/description.ts";
import { type Case, isAwaited } from "../code-mode/pending-missions.ts";
import { cutText } from "../code-mode/report.ts";
import type { SessionName, Workspace } from "../code-mode/workspace.ts";

export interface Call {
  workspace: Workspace;
  signal: AbortSignal;
  /** For a program that names no session. */
  session: SessionName;
}

/** Text, or a mission to report on. A person may be asked about the plan of one that has just run. */
export type Answer = string | { item: Case; mayAsk: boolean; session?: string | undefined };

export interface Served {
  listing(): Omit<McpTool, "name">;
  call(args: unknown, call: Call): Promise<Answer>;
}

const LISTED_MISSIONS = 20;
const LONGEST_WAIT_SECONDS = 50;
const READ_ONLY = { readOnlyHint: true, openWorldHint: false };

function served<Input extends z.ZodType>(
  describe: () => Pick<McpTool, "description" | "annotations">,
  input: Input,
  run: (args: z.output<Input>, call: Call) => Promise<Answer>,
): Served {
  return {
    listing: () => ({ ...describe(), inputSchema: z.toJSONSchema(input, { io: "input" }) as McpTool["inputSchema"] }),
    async call(args, call) {
      const parsed = input.safeParse(args);
      if (!parsed.success) throw new Error(z.prettifyError(parsed.error));
      return run(parsed.data, call);
    },
  };
}

async function catalogOf({ grants }: Workspace) {
  return new (await import("../../tools/discovery/catalog.ts")).Catalog(grants);
}

const CURSOR = z.string().max(600).optional().describe(CURSOR_DOC);

const EVAL_INPUT = z.strictObject({
  program: z.string().describe(PROGRAM_DOC),
  session: z.string().min(1).max(100).optional().describe("Programs with the same session share their definitions."),
  cursor: CURSOR,
});

const search = served(
  () => ({ description: "Finds tools and functions that eval's programs can call.", annotations: READ_ONLY }),
  z.strictObject({
    query: z.string().max(1000).describe('Plain words, such as "create an issue".'),
    limit: z.int().min(1).max(50).default(8),
  }),
  async ({ query, limit }, { workspace }) => {
    const found = (await catalogOf(workspace)).search(query, limit).map(summaryOf);
    return cutText(found.join("\n"), workspace.maxCharacters) || "Nothing matches. Try other words.";
  },
);

const describe = served(
  () => ({ description: "Gives the whole signature and docs of a tool or a function.", annotations: READ_ONLY }),
  z.strictObject({ name: z.string().max(1000).describe("As search gives it, such as tool/fs.read_file.") }),
  async ({ name }, { workspace }) => {
    const catalog = await catalogOf(workspace);
    const entry = catalog.find(name);
    if (!entry) throw new Error(catalog.miss(name));
    return cutText(documentationOf(entry), workspace.maxCharacters);
  },
);

async function overview({ pending }: Workspace): Promise<string> {
  const paging = { newestFirst: true, limit: LISTED_MISSIONS };
  const [open, latest, count] = await Promise.all([pending.list("open"), pending.list("all", paging), pending.count()]);
  const awaited = open.filter(({ mission }) => isAwaited(mission.value)).reverse();
  const records = new Map([...awaited, ...latest].map(({ call, mission }) => [call.id, mission]));
  const missions = [...records.values()].slice(0, LISTED_MISSIONS).map((loaded) => {
    const { mission, subject, state, plan } = loaded.value;
    const status = state === "running" && !isOwned(loaded) ? "interrupted" : state;
    return { mission, subject, status, plan: isAwaited(loaded.value) ? plan : undefined };
  });
  const more = count - missions.length;
  return toJson({ missions, ...(more > 0 && { cut: `${more} older missions are left out.` }) });
}

const status = served(
  () => ({
    description:
      "Says what has become of a mission of yours, such as one whose plan waits for a person. With no mission, lists those that wrote or wanted to.",
    annotations: READ_ONLY,
  }),
  z.strictObject({
    mission: z.string().max(500).optional().describe("The id of a mission, or of its waiting plan."),
    wait: z.number().min(0).max(LONGEST_WAIT_SECONDS).default(0).describe("Seconds to wait for a decision."),
    cursor: CURSOR,
  }),
  async ({ mission, wait, cursor }, { workspace, signal }) => {
    if (cursor) return toJson(await workspace.reporter.page(cursor));
    if (mission === undefined) return overview(workspace);
    const { pending } = workspace;
    const before = await pending.find(mission);
    const isAsBefore = async () => (await pending.find(mission))?.mission.version === before?.mission.version;
    const until = before && isAwaited(before.mission.value) ? Date.now() + wait * 1000 : 0;
    while (Date.now() < until && before?.mission.value.state !== "queued" && (await isAsBefore()))
      await sleep(100, undefined, { signal });
    const item = await workspace.look(mission);
    if (!item) throw new Error("This conversation has no such mission. Call status with none for a list.");
    return { item, mayAsk: false };
  },
);

function agentTool(name: string, { description, signature }: Agent): Served {
  return {
    listing: () => ({
      description: `${description || `Runs the agent ${name}.`}\nIts value is ${cutText(typeText(signature.output.type), 600)}`,
      inputSchema: toJsonSchema(signature.input.type) as McpTool["inputSchema"],
    }),
    call: async (args, { workspace, signal }) => ({
      item: await workspace.runAgent(name, args as DataMap, signal),
      mayAsk: true,
    }),
  };
}

/** By the names that clients see. None of them can approve, reject or resolve. */
export function toolsOf(shared: Workspace): Map<string, Served> {
  const evaluate = served(
    () => ({ description: evalDescription(shared.grants, shared.writes) }),
    EVAL_INPUT,
    async ({ program, session: named, cursor }, { workspace, signal, session: own }) => {
      if (cursor) return toJson(await workspace.reporter.page(cursor));
      const session = named ?? own;
      const item = await workspace.eval(program, session, signal);
      return { item, mayAsk: true, session: typeof session === "string" ? session : undefined };
    },
  );
  const tools = new Map(Object.entries({ eval: evaluate, search, describe, status }));
  for (const [name, callable] of shared.grants.callables) {
    if (callable.kind !== "agent") continue;
    // Model providers accept only these characters in a tool's name.
    let listed = name.replace(/[^\w-]/g, "_");
    while (tools.has(listed)) listed = `agent_${listed}`;
    tools.set(listed, agentTool(name, callable));
  }
  return tools;
}
