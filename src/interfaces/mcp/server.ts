import { randomBytes } from "node:crypto";
import {
  type CallToolResult,
  CLIENT_CAPABILITIES_META_KEY,
  type ClientCapabilities,
  type InputRequiredResult,
  inputRequired,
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
import { Approvals, type Question, type Reviewer } from "./approval.ts";
import { type Answer, type Served, toolsOf } from "./tools.ts";

/** `stateless` is for a server that lasts one request, and so cannot remember a session for its client. */
export type ServerMaker = (options?: { stateless?: boolean }) => Server;

const INSTRUCTIONS =
  "Find tools with search, read their signatures with describe, and call them from a program with eval. When writes are planned, a person decides, and status tells you what came of it.";

/** A program that looks at each write's result makes a plan for each. */
const MOST_QUESTIONS_A_CALL = 50;

/** A person may answer long after the call that asked them has timed out. */
const ANSWER_WITHIN_MS = 7 * 24 * 3_600_000;
const KEY = "approval";

const textResult = (text: string, isError = false): CallToolResult => ({ content: [{ type: "text", text }], isError });

function takesForms(server: Server, { mcpReq }: ServerContext): boolean {
  const stated = (mcpReq.envelope as Record<string, ClientCapabilities> | undefined)?.[CLIENT_CAPABILITIES_META_KEY];
  const { elicitation } = stated ?? server.getClientCapabilities() ?? {};
  return elicitation !== undefined && (elicitation.form !== undefined || elicitation.url === undefined);
}

/**
 * The protocol's 2025 revisions ask with a request of the server's own. The SDK would withdraw that when the client
 * gives up on its call, and so drop the answer of a person who is still reading.
 */
function askDirectly(server: Server, { params }: Question, { mcpReq }: ServerContext): Promise<unknown> {
  const options = { relatedRequestId: mcpReq.id, timeout: ANSWER_WITHIN_MS };
  return server.request({ method: "elicitation/create", params: { ...params, mode: "form" } }, options).catch(() => {});
}

/** Makes a server for each connection. They share the workspace. With no reviewer, nobody is asked about plans. */
export function serverMaker(workspace: Workspace, reviewer: Reviewer | undefined): ServerMaker {
  const approvals = reviewer && new Approvals(workspace, reviewer);
  const tools = toolsOf(workspace);

  return ({ stateless = false } = {}) => {
    const fresh = `s-${randomBytes(6).toString("hex")}`;
    const session = stateless ? fresh : { connection: fresh };
    const server = new Server(
      { name: "onceover", version: packageVersion() },
      { capabilities: { tools: {} }, instructions: INSTRUCTIONS },
    );

    async function reported(item: Case, named: string | undefined, signal: AbortSignal): Promise<CallToolResult> {
      const report = await workspace.reporter.report(item, signal);
      return textResult(toJson({ ...report, ...(stateless && named && { session: named }) }), isFailure(report));
    }

    async function call(
      tool: Served,
      args: unknown,
      context: ServerContext,
    ): Promise<CallToolResult | InputRequiredResult> {
      const { signal, inputResponses, requestState, envelope } = context.mcpReq;
      // An answer arrives as the same call again, whose program must not be run a second time.
      const state = requestState<string>();
      let answer: Answer;
      if (approvals && state !== undefined) {
        const [ticket, ...named] = state.split("\n");
        const { item, hasMoved } = await approvals.hear(ticket, inputResponses?.[KEY]);
        answer = { item, mayAsk: hasMoved, session: named.join("\n") };
      } else answer = await tool.call(args, { workspace, signal, session });
      if (typeof answer === "string") return textResult(answer);
      let { item, mayAsk } = answer;
      for (let asked = 0; approvals && mayAsk && asked < MOST_QUESTIONS_A_CALL && !signal.aborted; asked++) {
        const question = takesForms(server, context) ? await approvals.ask(item) : undefined;
        if (!question) break;
        if (envelope) {
          const inputRequests = { [KEY]: inputRequired.elicit(question.params) };
          return inputRequired({ requestState: `${question.ticket}\n${answer.session ?? ""}`, inputRequests });
        }
        ({ item, hasMoved: mayAsk } = await approvals.hear(
          question.ticket,
          await askDirectly(server, question, context),
        ));
      }
      return reported(item, answer.session, signal);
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
    if (!stateless) server.onclose = () => void workspace.closeSession(session);
    return server;
  };
}
