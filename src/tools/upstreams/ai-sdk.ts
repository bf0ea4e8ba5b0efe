import { randomUUID } from "node:crypto";
import type { FlexibleSchema } from "@ai-sdk/provider-utils";
import { didYouMean } from "../../data/suggest.ts";
import { schemaOf } from "../../lisp/signatures/from-json-schema.ts";
import type { JsonSchema } from "../../lisp/signatures/json-schema.ts";
import { type Schema, typeOfSchema } from "../../lisp/signatures/schema.ts";
import { messageOf } from "../call.ts";
import { type Caller, type Tool, type ToolSpec, tool, type Untyped } from "../tool.ts";

const RULES = [
  "effect",
  "once",
  "formerly",
  "idempotent",
  "reconcile",
  "approval",
  "cache",
  "secret",
  "timeoutMs",
] as const;

/** A tool of the AI SDK. Our own rules go beside its fields: `{ ...weather, effect: "read" }`. */
export interface AiSdkTool extends Pick<ToolSpec<Untyped>, (typeof RULES)[number]> {
  description?: string | undefined;
  inputSchema: unknown;
  outputSchema?: unknown;
  needsApproval?: boolean | ((input: Untyped, options: Untyped) => boolean | PromiseLike<boolean>) | undefined;
  execute?: ((input: Untyped, options: Untyped) => unknown) | undefined;
}

/** Zod 4 is used as it is. The AI SDK's own helper knows the rest: `jsonSchema()`, zod 3 and lazy schemas. */
async function schemaFrom(given: unknown): Promise<Schema> {
  if ((given as Schema | undefined)?.["~standard"]?.jsonSchema) return given as Schema;
  const source = (await import("@ai-sdk/provider-utils")).asSchema(given as FlexibleSchema);
  const standard = schemaOf((await source.jsonSchema) as JsonSchema)["~standard"];
  const { validate: own } = source;
  if (!own) return { "~standard": standard };
  async function validate(value: unknown) {
    const result = await (own as NonNullable<typeof own>)(value);
    return result.success ? { value: result.value } : { issues: [{ message: messageOf(result.error) }] };
  }
  return { "~standard": { ...standard, validate } };
}

/** A tool may stream its progress. Its last value is its result. */
async function finalValue(returned: unknown): Promise<unknown> {
  if (!(Symbol.asyncIterator in Object(returned))) return returned;
  let last: unknown;
  for await (last of returned as AsyncIterable<unknown>);
  return last;
}

const callOptions = ({ context }: Caller, id = ""): object => ({
  toolCallId: id || randomUUID(),
  messages: [],
  experimental_context: context,
});

async function adapt(source: AiSdkTool): Promise<Tool> {
  const { description, inputSchema, outputSchema, needsApproval, execute } = source;
  if (typeof execute !== "function") throw new Error("it has no execute, so there is nothing to run.");
  // The AI SDK gains fields, so an unknown one is let be, unless it looks like a rule of ours that would be lost.
  for (const field of Object.keys(source)) {
    const hint = RULES.some((rule) => rule === field) ? "" : didYouMean(field, RULES);
    if (hint) throw new Error(`it has no option ${field}.${hint}`);
  }
  const made = tool<unknown>({
    description,
    input: await schemaFrom(inputSchema),
    approval:
      typeof needsApproval === "function"
        ? async (args, caller) => needsApproval.call(source, args, callOptions(caller))
        : needsApproval,
    ...Object.fromEntries(RULES.filter((rule) => source[rule] !== undefined).map((rule) => [rule, source[rule]])),
    run: (args, call) =>
      finalValue(execute.call(source, args, { ...callOptions(call, call.idempotencyKey), abortSignal: call.signal })),
  });
  if (outputSchema === undefined) return made;
  // The AI SDK does not hold a result to its schema, so a tool that works there must not be refused here.
  const type = typeOfSchema(await schemaFrom(outputSchema));
  return { ...made, signature: { ...made.signature, output: { type, advisory: true } } };
}

export function fromAiSdk(name: string, source: AiSdkTool): Promise<Tool> {
  return adapt(source).catch((cause) => {
    throw new TypeError(`The AI SDK tool ${name} cannot be used: ${messageOf(cause)}`, { cause });
  });
}
