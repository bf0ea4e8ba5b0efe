import {
  type CallToolResult,
  type Tool as McpTool,
  ProtocolError,
  ProtocolErrorCode,
} from "@modelcontextprotocol/client";
import type { Data, DataMap } from "../../../data/data.ts";
import { parseJson, toJson } from "../../../data/json.ts";
import type { JsonSchema } from "../../../lisp/signatures/json-schema.ts";
import { LONGEST_TIMER_MS } from "../../../supervisors/clock.ts";
import { type CallContext, Declined } from "../../tool.ts";
import { traceHeaders } from "../../trace-context.ts";
import { neverSent } from "../network.ts";
import { selfContained } from "../schemas/standalone.ts";
import { type Offer, ReportedFailure } from "../tools.ts";
import type { McpConnection, McpOptions } from "./connection.ts";

const REFUSALS = new Set<number>([
  ProtocolErrorCode.InvalidParams,
  ProtocolErrorCode.MethodNotFound,
  ProtocolErrorCode.InvalidRequest,
]);

/** How a server on the official SDK refuses its own tool's result, once that tool has done its work. */
const AFTER_RUNNING = /Output validation error|Invalid tools\/call result/;

function fromText(text: string): Data {
  try {
    return /^\s*[[{]/.test(text) ? parseJson(text) : text;
  } catch {
    return text;
  }
}

function some(value: unknown, test: (leaf: unknown) => boolean): boolean {
  return typeof value === "object" && value !== null
    ? Object.values(value).some((item) => some(item, test))
    : test(value);
}

const isRounded = (leaf: unknown): boolean => Number.isInteger(leaf) && !Number.isSafeInteger(leaf);

/** The result without its envelope. */
function dataOf({ structuredContent, content = [] }: CallToolResult): unknown {
  const blocks = content.map((block) => (block.type === "text" ? fromText(block.text) : block));
  const plain = blocks.length > 1 ? blocks : (blocks[0] ?? null);
  if (structuredContent === undefined) return plain;
  // The SDK rounds 64-bit ids as it parses. Servers repeat structured content as text, where they are whole.
  return some(structuredContent, isRounded) && some(plain, (leaf) => typeof leaf === "bigint")
    ? plain
    : structuredContent;
}

async function call(
  connection: McpConnection,
  toolDefinition: Pick<McpTool, "name" | "inputSchema">,
  args: DataMap,
  { signal, idempotencyKey }: CallContext,
): Promise<unknown> {
  if (some(args, (leaf) => typeof leaf === "bigint"))
    throw new Declined("MCP cannot carry an integer past 2^53 exactly. Pass it as a string.");
  const client = await connection.client();
  if (signal.aborted) throw new Declined("It was not sent: the upstream was not connected in time.");
  const params = {
    name: toolDefinition.name,
    arguments: args,
    _meta: { ...traceHeaders(), ...(idempotencyKey && { "onceover/idempotency-key": idempotencyKey }) },
  };
  // Given no output schema, the SDK checks no result. It reports one that strays as it would a refused request.
  const result = await client.callTool(params, { signal, timeout: LONGEST_TIMER_MS, toolDefinition }).catch((error) => {
    if (error instanceof ProtocolError)
      throw REFUSALS.has(error.code) && !AFTER_RUNNING.test(error.message) ? new Declined(error.message) : error;
    const status = error?.status ?? error?.data?.status;
    // 400 and 404 are how a restarted server says that it does not know the session.
    const isStale = status === 400 || status === 404;
    if (isStale || error instanceof TypeError) connection.lost(client, error);
    if (isStale || neverSent(error)) throw new Declined("The upstream could not be reached.", { retryAfterMs: 100 });
    if (status >= 400 && status < 500) throw new Declined(`The upstream refused the call with HTTP ${status}.`);
    // The SDK's message quotes the body, which may quote a credential.
    throw status ? new Error(`The upstream answered HTTP ${status}.`) : error;
  });
  if (!result.isError) return dataOf(result);
  const said = result.content.flatMap((block) => (block.type === "text" ? [block.text] : [])).join("\n");
  if (AFTER_RUNNING.test(said)) throw new Error(said);
  // A server reports an error in the same way before and after its effect, so only a read's is a plain refusal.
  const reason = said || (result.structuredContent === undefined ? "It failed." : toJson(result.structuredContent));
  throw new ReportedFailure(reason, { isRefusal: idempotencyKey === "" });
}

export function offersOf(connection: McpConnection, options: McpOptions, tools: McpTool[]): Offer[] {
  return tools.map(({ name, description = "", inputSchema, outputSchema, annotations }) => ({
    name,
    description,
    input: () => selfContained(inputSchema as JsonSchema),
    output: () => outputSchema && selfContained(outputSchema as JsonSchema),
    defaults: { effect: options.trustHints && annotations?.readOnlyHint === true ? "read" : "write", approval: true },
    call: (args, context) => call(connection, { name, inputSchema }, args, context),
  }));
}
