import type * as Otel from "@opentelemetry/api";
import type { Data } from "../../data/data.ts";
import { toJson } from "../../data/json.ts";
import type { Redactor } from "../../data/redactor.ts";
import type { Journal } from "../../ledger/journal.ts";
import type { Outcome } from "../../ledger/outcome.ts";
import type { Reply } from "../../lisp/protocol.ts";
import type { Completion, Failed, Model, ModelCall } from "../../models/model.ts";
import type { Caller } from "../../tools/tool.ts";
import { otel, remote, type StoredTrace } from "../../tools/trace-context.ts";
import { type Closing, type Opening, Span } from "./span.ts";

// What each span is called and carries, by OpenTelemetry's conventions for generative AI. With no parent, which is
// how it is when nobody traces, each function only does its work.

const PAYLOAD_CHARACTERS = 32_000;
const CLIENT_KIND: Otel.SpanKind = 2;

function payloads(make: () => Record<string, unknown>): Otel.Attributes {
  if (!/^(true|span_)/i.test(process.env.OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT ?? "")) return {};
  return Object.fromEntries(
    Object.entries(make()).map(([name, value]) => [name, toJson(value).slice(0, PAYLOAD_CHARACTERS)]),
  );
}

const invocation = (agent: string): { name: string; attributes: Otel.Attributes } => ({
  name: `invoke_agent ${agent}`,
  attributes: { "gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": agent },
});

/**
 * One host's run of a mission. It is a child of its caller's span, with a link to where the mission began. A worker has
 * no caller, so there it is a child of where the mission began.
 */
export function missionSpan(
  { mission, subject, trace: began }: Pick<Caller, "mission"> & { subject: string; trace?: StoredTrace | undefined },
  isWorker = false,
): Span | undefined {
  const api = otel();
  if (!api) return undefined;
  const own = isWorker ? api.ROOT_CONTEXT : api.context.active();
  const hasCaller = api.trace.getSpan(own) !== undefined;
  const { name, attributes } =
    subject === "eval"
      ? { name: "invoke_workflow eval", attributes: { "gen_ai.operation.name": "invoke_workflow" } }
      : invocation(subject);
  return new Span(began && !hasCaller ? api.trace.setSpanContext(own, remote(began)) : own, {
    name,
    attributes: { ...attributes, "gen_ai.conversation.id": mission },
    links: began && hasCaller ? [{ context: remote(began) }] : [],
  });
}

type Ended = { status: string; error?: { reason: string } | undefined } | undefined;

const failureOf = (ending: Ended): string | undefined =>
  ending?.status === "in-doubt" ? ending.status : ending?.status.endsWith("failure") ? ending.error?.reason : undefined;

export function endMission(span: Span, outcome: Outcome): void {
  const { status, usage, effects } = outcome;
  span.start();
  span.end({
    error: failureOf(outcome),
    attributes: {
      "onceover.status": status,
      "onceover.plan.id": status === "planned" ? outcome.plan.id : undefined,
      "onceover.writes.done": effects.filter(({ state }) => state === "done").length,
      "onceover.writes.held": effects.filter(({ state }) => state === "held").length,
      // Not under gen_ai.usage, or a sum over spans would count each token twice.
      "onceover.usage.input_tokens": usage.inputTokens,
      "onceover.usage.output_tokens": usage.outputTokens,
      "onceover.usage.cost": usage.cost,
    },
  });
}

type Work<T> = (span: Span | undefined) => Promise<T>;

function tracedLoop<T extends Ended>(parent: Span | undefined, opening: Opening, work: Work<T>): Promise<T> {
  if (!parent) return work(undefined);
  const span = new Span(parent, opening);
  return span.around(
    () => work(span),
    (ending) => ({ error: failureOf(ending) }),
  );
}

/** An agent that a program called. */
export const tracedAgent = <T extends Ended>(parent: Span | undefined, name: string, work: Work<T>): Promise<T> =>
  tracedLoop(parent, invocation(name), work);

export const tracedCandidate = <T extends Ended>(parent: Span | undefined, number: number, work: Work<T>): Promise<T> =>
  tracedLoop(parent, { name: "candidate", attributes: { "onceover.candidate": number } }, work);

export function tracedTurn<T extends Ended>(
  parent: Span | undefined,
  { journal, number, address }: { journal: Journal; number: number; address: string },
  work: Work<T>,
): Promise<T> {
  if (!parent) return work(undefined);
  const attributes = { "onceover.turn.number": number, "onceover.turn.address": address };
  const span = new Span(parent, { name: "turn", attributes });
  if (!journal.at(address)?.turn) span.start();
  return span.around(
    () => work(span),
    (ending) => ({ error: failureOf(ending) ?? journal.at(address)?.verdict?.error?.reason }),
  );
}

/** The conventions' names for the providers that the AI SDK names otherwise. */
const PROVIDER_NAMES: [ours: RegExp, theirs: string][] = [
  [/^(amazon-)?bedrock/, "aws.bedrock"],
  [/^(google\.)?vertex|^googleVertex/, "gcp.vertex_ai"],
  [/^google\b/, "gcp.gen_ai"],
  [/^azure\b/, "azure.ai.openai"],
  [/^mistral\b/, "mistral_ai"],
  [/^xai\b/, "x_ai"],
];

/** The AI SDK writes `openai.chat` and `google.generative-ai`. */
export const providerName = ({ provider = "custom" }: Pick<Model, "provider">): string =>
  PROVIDER_NAMES.find(([ours]) => ours.test(provider))?.[1] ?? provider.split(".")[0];

const parts = (content: string): object[] => [{ type: "text", content }];

function completed(answer: Completion | Failed): Closing {
  if ("error" in answer) return { error: answer.error.reason };
  const finish_reason = answer.cutOff ? "length" : "stop";
  return {
    attributes: {
      "gen_ai.response.finish_reasons": [finish_reason],
      "gen_ai.usage.input_tokens": answer.inputTokens,
      "gen_ai.usage.output_tokens": answer.outputTokens,
      "gen_ai.usage.cache_read.input_tokens": answer.cacheReadTokens,
      "gen_ai.usage.cache_creation.input_tokens": answer.cacheWriteTokens,
      ...payloads(() => ({
        "gen_ai.output.messages": [{ role: "assistant", parts: parts(answer.text), finish_reason }],
      })),
    },
  };
}

export function tracedModelCall(
  parent: Span | undefined,
  model: Model,
  { system, messages, maxOutputTokens }: ModelCall,
  work: () => Promise<Completion | Failed>,
): Promise<Completion | Failed> {
  if (!parent) return work();
  const attributes = {
    "gen_ai.operation.name": "chat",
    "gen_ai.provider.name": providerName(model),
    "gen_ai.request.model": model.revision,
    "gen_ai.request.max_tokens": maxOutputTokens,
    "onceover.model.alias": model.alias,
    ...payloads(() => ({
      "gen_ai.system_instructions": parts(system),
      "gen_ai.input.messages": messages.map(({ role, content }) => ({ role, parts: parts(content) })),
    })),
  };
  const span = new Span(parent, { name: `chat ${model.revision}`, kind: CLIENT_KIND, attributes });
  span.start();
  return span.around(work, completed);
}

/** A write has the `id` of its row in the ledger. */
export function tracedToolCall<T extends Reply | { reply: Reply }>(
  parent: Span | undefined,
  { name, args, id }: { name: string; args: Data; id?: string },
  secrets: () => Redactor,
  work: () => Promise<T>,
): Promise<T> {
  if (!parent) return work();
  const shown = (value: Data): Data => secrets().learn(value).data(value);
  const attributes = {
    "gen_ai.operation.name": "execute_tool",
    "gen_ai.tool.name": name,
    "gen_ai.tool.type": "function",
    "gen_ai.tool.call.id": id,
    "onceover.tool.effect": id === undefined ? "read" : "write",
    ...payloads(() => ({ "gen_ai.tool.call.arguments": shown(args) })),
  };
  const span = new Span(parent, { name: `execute_tool ${name}`, attributes });
  span.start();
  return span.around(work, (result) => {
    const reply = ("reply" in result ? result.reply : result) as Reply;
    if (!("value" in reply)) return { error: "error" in reply ? reply.error.reason : undefined };
    return { attributes: payloads(() => ({ "gen_ai.tool.call.result": shown(reply.value) })) };
  });
}
