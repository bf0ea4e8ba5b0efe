import type { CallToolResult, Client, Tool as McpTool } from "@modelcontextprotocol/client";
import type { Data, DataMap } from "../../../data/data.ts";
import { parseJson, toJson } from "../../../data/json.ts";
import type { JsonSchema } from "../../../lisp/signatures/json-schema.ts";
import { LONGEST_TIMER_MS } from "../../../supervisors/clock.ts";
import { type CallContext, Declined } from "../../tool.ts";
import { traceHeaders } from "../../trace-context.ts";
import { withoutCredentials } from "../headers.ts";
import type { ToolRules } from "../options.ts";
import { isSchema } from "../schemas/references.ts";
import { selfContained } from "../schemas/standalone.ts";
import { type Offer, ReportedFailure, saysNo } from "../tools.ts";
import { AFTER_RUNNING, failureOf, isSessionLost } from "./failures.ts";
import { type McpOptions, type Sending, sendings } from "./transport.ts";

interface Connection {
  use<T>(use: (client: Client, renew: () => void) => Promise<T>): Promise<T>;
}

type Definition = Pick<McpTool, "name" | "inputSchema">;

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

/** Gives undefined, if it `mayRetry`, when the server no longer knows the session and so has run nothing. */
function send(connection: Connection, toolDefinition: Definition, args: DataMap, sending: Sending, mayRetry: boolean) {
  const { signal, idempotencyKey } = sending.context;
  return connection.use(async (client, renew): Promise<CallToolResult | undefined> => {
    if (signal.aborted) throw new Declined("It was not sent: the upstream was not connected in time.");
    const _meta = { ...traceHeaders(), ...(idempotencyKey && { "onceover/idempotency-key": idempotencyKey }) };
    sending.response = undefined;
    sendings.set(args, sending);
    try {
      // Given no output schema, the SDK checks no result. It reports one that strays as it would a refused request.
      const params = { name: toolDefinition.name, arguments: args, _meta };
      return await client.callTool(params, { signal, timeout: LONGEST_TIMER_MS, toolDefinition });
    } catch (error) {
      const isLost = isSessionLost(error, sending);
      if ((isLost && mayRetry) || error instanceof TypeError) renew();
      if (isLost && mayRetry) return undefined;
      throw failureOf(error, sending);
    }
  });
}

async function call(connection: Connection, tool: Definition, args: DataMap, sending: Sending): Promise<unknown> {
  if (some(args, (leaf) => typeof leaf === "bigint"))
    throw new Declined("MCP cannot carry an integer past 2^53 exactly. Pass it as a string.");
  const result = ((await send(connection, tool, args, sending, true)) ??
    (await send(connection, tool, args, sending, false))) as CallToolResult;
  const isRead = sending.context.idempotencyKey === "";
  const data = result.isError ? undefined : (dataOf(result) as Data);
  if (data !== undefined && (isRead || !saysNo(data))) return data;
  const { content = [], structuredContent } = result;
  const texts = content.flatMap((block) => (block.type === "text" ? [block.text] : []));
  // A server may repeat its structured content as text, or give the reason only there.
  const isRepeated = texts.some((text) => typeof fromText(text) === "object");
  if (structuredContent !== undefined && !isRepeated) texts.push(toJson(structuredContent));
  const said = withoutCredentials(texts.join("\n"), sending.configured ?? new Headers()) || "It failed.";
  if (AFTER_RUNNING.test(said)) throw new Error(said);
  // A server reports an error in the same way before and after its effect, so only a read's is a plain refusal.
  throw new ReportedFailure(said, { isRefusal: isRead });
}

export function offersOf(connection: Connection, options: McpOptions, tools: McpTool[]): Offer[] {
  return tools.map(({ name, description, inputSchema: given, outputSchema, annotations }) => {
    const inputSchema = { ...(isSchema(given) && given), type: "object" as const };
    return {
      name,
      description: String(description ?? ""),
      input: () => selfContained(inputSchema as JsonSchema),
      output: () => outputSchema && selfContained(outputSchema as JsonSchema),
      defaults: { effect: options.trustHints && annotations?.readOnlyHint === true ? "read" : "write", approval: true },
      call: (args: DataMap, context: CallContext, { idempotencyHeader }: ToolRules) =>
        call(connection, { name, inputSchema }, args, { context, idempotencyHeader }),
    };
  });
}
