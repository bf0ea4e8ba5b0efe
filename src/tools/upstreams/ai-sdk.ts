import { randomUUID } from "node:crypto";
import type { FlexibleSchema } from "@ai-sdk/provider-utils";
import { didYouMean } from "../../data/suggest.ts";
import { schemaOf } from "../../lisp/signatures/from-json-schema.ts";
import type { JsonSchema } from "../../lisp/signatures/json-schema.ts";
import { parseWith, type Schema, typeOfSchema } from "../../lisp/signatures/schema.ts";
import { messageOf } from "../call.ts";
import type { Untyped } from "../register.ts";
import { type Caller, Declined, type Tool, tool } from "../tool.ts";
import { picked, RULES, type Rules } from "./rules.ts";

/** A tool of the AI SDK. Our own rules go beside its fields: `{ ...weather, effect: "read" }`. */
export interface AiSdkTool extends Rules<Untyped> {
  description?: string | ((options: Untyped) => string) | undefined;
  inputSchema: unknown;
  contextSchema?: unknown;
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

/** The mission's context as the tool's schema makes it. A hook must not decide on one that lacks what it reads. */
async function contextFor({ context }: Caller, schema: Schema | undefined): Promise<unknown> {
  if (!schema) return context;
  const parsed = await parseWith(schema, context ?? {});
  if ("problems" in parsed) {
    // The context is hidden from the model, so only the places are named.
    const places = parsed.problems.map(({ path }) => ["context", ...path].join("."));
    throw new Declined(`The mission's context does not fit the tool's contextSchema, at ${places.join(", ")}.`);
  }
  return parsed.value;
}

/** A description is shown to the model, from which the context is hidden, so a function is given an empty one. */
function descriptionOf({ description }: AiSdkTool): string | undefined {
  try {
    return typeof description === "function" ? description({ context: {} }) : description;
  } catch (cause) {
    throw new Error(`its description needs a context (${messageOf(cause)}). Give it a description that is a string.`);
  }
}

async function adapt(source: AiSdkTool): Promise<Tool> {
  const { inputSchema, contextSchema, outputSchema, needsApproval, execute } = source;
  if (typeof execute !== "function") throw new Error("it has no execute, so there is nothing to run.");
  if ("toolApproval" in source) throw new Error("toolApproval belongs to generateText. Give this tool approval.");
  // The AI SDK gains fields, so an unknown one is let be, unless it looks like a rule of ours that would be lost.
  for (const field of Object.keys(source)) {
    const hint = RULES.includes(field) ? "" : didYouMean(field, RULES);
    if (hint) throw new Error(`it has no option ${field}.${hint}`);
  }
  const contextShape = contextSchema === undefined ? undefined : await schemaFrom(contextSchema);
  async function callOptions(caller: Caller, id = ""): Promise<object> {
    const context = await contextFor(caller, contextShape);
    // Version 7 reads the first name, and version 6 the second.
    return { toolCallId: id || randomUUID(), messages: [], context, experimental_context: context };
  }
  const made = tool<unknown>({
    description: descriptionOf(source),
    input: await schemaFrom(inputSchema),
    approval:
      typeof needsApproval === "function"
        ? async (args, caller) => needsApproval.call(source, args, await callOptions(caller))
        : needsApproval,
    ...picked<Rules<unknown>>(source, (name) => RULES.includes(name)),
    async run(args, call) {
      const options = { ...call, ...(await callOptions(call, call.idempotencyKey)), abortSignal: call.signal };
      return finalValue(execute.call(source, args, options));
    },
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
