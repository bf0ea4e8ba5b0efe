import { randomBytes } from "node:crypto";
import {
  type CallToolResult,
  CLIENT_CAPABILITIES_META_KEY,
  type ClientCapabilities,
  type InputRequiredResult,
  ProtocolError,
  ProtocolErrorCode,
  Server,
  type ServerContext,
} from "@modelcontextprotocol/server";
import { toJson } from "../../data/json.ts";
import { packageVersion } from "../../package-file.ts";
import { messageOf } from "../../tools/call.ts";
import type { Case } from "../code-mode/pending-missions.ts";
import { isFailure } from "../code-mode/report.ts";
import type { Workspace } from "../code-mode/workspace.ts";
import { Approvals, type Reviewer } from "./approval.ts";
import { type Served, toolsOf } from "./tools.ts";

/** `stateless` is for a server that lasts one request, and so cannot remember a session for its client. */
export type ServerMaker = (options?: { stateless?: boolean }) => Server;

const INSTRUCTIONS =
  "Find tools with search, read their signatures with describe, and call them from a program with eval. When writes are planned, a person decides, and status tells you what came of it.";

/** A program that looks at each write's result makes a plan for each. */
const MOST_QUESTIONS_A_CALL = 50;

const textResult = (text: string, isError = false): CallToolResult => ({ content: [{ type: "text", text }], isError });

function takesForms(server: Server, { mcpReq }: ServerContext): boolean {
  const stated = (mcpReq.envelope as Record<string, ClientCapabilities> | undefined)?.[CLIENT_CAPABILITIES_META_KEY];
  const { elicitation } = stated ?? server.getClientCapabilities() ?? {};
  return elicitation !== undefined && (elicitation.form !== undefined || elicitation.url === undefined);
}

/** Makes a server for each connection. They share the workspace. With no reviewer, nobody is asked about plans. */
export function serverMaker(workspace: Workspace, reviewer: Reviewer | undefined): ServerMaker {
  const approvals = reviewer && new Approvals(workspace, reviewer);
  const tools = toolsOf(workspace);

  return ({ stateless = false } = {}) => {
    const session = `s-${randomBytes(6).toString("hex")}`;
    const server = new Server(
      { name: "onceover", version: packageVersion() },
      { capabilities: { tools: {} }, instructions: INSTRUCTIONS, inputRequired: { maxRounds: MOST_QUESTIONS_A_CALL } },
    );

    function reported(item: Case): CallToolResult {
      const report = workspace.report(item);
      const named = stateless && item.session && { session: workspace.nameOf(item.session) };
      return textResult(toJson({ ...report, ...named }), isFailure(report));
    }

    async function call(tool: Served, args: unknown, context: ServerContext) {
      const { signal, inputResponses, requestState } = context.mcpReq;
      const ask = (item: Case): CallToolResult | InputRequiredResult =>
        (takesForms(server, context) ? approvals?.ask(item) : undefined) ?? reported(item);
      // An answer arrives as the same call again, whose program must not be run a second time.
      const ticket = requestState<string>();
      if (approvals && ticket !== undefined) {
        const { item, isDecided } = await approvals.hear(ticket, inputResponses);
        return isDecided ? ask(item) : reported(item);
      }
      const answer = await tool.call(args, { workspace, signal, session });
      if (typeof answer === "string") return textResult(answer);
      return "ran" in answer ? ask(answer.ran) : reported(answer.shown);
    }

    server.setRequestHandler("tools/list", () => ({
      tools: [...tools].map(([name, tool]) => ({ name, ...tool.listing() })),
    }));
    server.setRequestHandler("tools/call", ({ params }, context) => {
      const tool = tools.get(params.name);
      if (!tool)
        throw new ProtocolError(ProtocolErrorCode.InvalidParams, `There is no tool ${params.name.slice(0, 80)}.`);
      return call(tool, params.arguments ?? {}, context).catch((error) => textResult(messageOf(error), true));
    });
    if (!stateless) server.onclose = () => workspace.closeSession(session);
    return server;
  };
}
