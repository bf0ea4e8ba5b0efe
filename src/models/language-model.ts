import { type Marking, promptOf, withCached } from "./cache.ts";
import { reportsFailure, reportsStop } from "./classify.ts";
import { wasCut } from "./context-window.ts";
import { dig, type Evidence, evidenceOf, Unanswered } from "./evidence.ts";
import { type Completion, estimateUsage, type ModelRequest } from "./model.ts";
import { isOnlyReasoning } from "./reply.ts";
import { type Tuning, tunedOptions } from "./tuning.ts";

/** An AI SDK model of specification v2, v3 or v4. They take one request shape, and none of them retries. */
export interface LanguageModel {
  readonly specificationVersion: string;
  readonly provider?: string;
  readonly modelId: string;
  doGenerate(options: never): PromiseLike<unknown>;
  doStream(options: never): PromiseLike<unknown>;
}

export const SPECIFICATIONS = ["v2", "v3", "v4"];

interface Part {
  type: string;
  text?: string;
  toolName?: string;
  input?: unknown;
  providerMetadata?: object;
}

interface Finish {
  /** A string in v2. */
  finishReason?: string | { unified: string; raw?: string | undefined } | undefined;
  /** Numbers in v2, and later `{ total }`. */
  usage?: unknown;
}

interface Result extends Finish {
  content: Part[];
  response?: Pick<Evidence, "headers" | "body"> | undefined;
}

type StreamPart = Part & Finish & { id?: string; delta?: string; rawValue?: unknown; error?: unknown };

const PROGRAM_TOOL = {
  type: "function",
  name: "run_program",
  description: "Runs one PTC-Lisp program.",
  inputSchema: {
    type: "object",
    properties: { program: { type: "string", description: "The source, with no fence." } },
    required: ["program"],
    additionalProperties: false,
  },
};

function callOptions(request: ModelRequest, offersTool: boolean, marking: Marking | undefined): object {
  const { system, messages, signal, maxOutputTokens } = request;
  const content = offersTool
    ? `${system}\n\nSend each program by calling ${PROGRAM_TOOL.name}, not in a fence.`
    : system;
  return {
    prompt: promptOf({ system: content, messages }, marking),
    abortSignal: signal,
    maxOutputTokens,
    ...(offersTool && { tools: [PROGRAM_TOOL], toolChoice: { type: "auto" } }),
  };
}

const unified = ({ finishReason }: Finish): unknown => dig(finishReason, "unified") ?? finishReason;

/** Some adapters make up a finish for a stream that just stopped. */
const hasFinished = (finish: Finish): boolean =>
  !["other", "unknown", undefined].includes(unified(finish) as string) || dig(finish.finishReason, "raw") !== undefined;

/** OpenAI's models may say what they are about to do before they answer. A draft may be in it. */
const isCommentary = ({ providerMetadata = {} }: Part): boolean =>
  Object.values(providerMetadata).some((metadata) => dig(metadata, "phase") === "commentary");

async function streamed(model: LanguageModel, options: object, onText: (delta: string) => void): Promise<Result> {
  const { stream, response } = (await model.doStream({ ...options, includeRawChunks: true } as never)) as {
    stream: AsyncIterable<StreamPart>;
    response?: Result["response"];
  };
  const headers = response?.headers;
  const content: Part[] = [];
  let finish: Finish = {};
  const commentary = new Set<string | undefined>();
  /** The chunk that stopped the reply. The stream is read on, since the usage comes after it. */
  let stop: unknown;
  try {
    for await (const part of stream) {
      if (part.type === "raw" && reportsStop(part.rawValue)) stop ??= part.rawValue;
      else if (part.type === "raw" && reportsFailure(part.rawValue))
        throw new Unanswered({ status: 200, headers, body: part.rawValue });
      if (part.type === "error") throw new Unanswered({ ...evidenceOf(part.error), status: 200, headers });
      if (part.type === "finish") finish = part;
      if (part.type === "tool-call") content.push(part);
      if (part.type === "text-start" && isCommentary(part)) commentary.add(part.id);
      if (part.type === "text-delta" && part.delta && !commentary.has(part.id)) {
        content.push({ type: "text", text: part.delta });
        if (stop === undefined) onText(part.delta);
      }
    }
  } catch (error) {
    if (stop === undefined) throw error;
  }
  if (stop === undefined && !hasFinished(finish))
    throw new Unanswered({ reason: "malformed-response", headers, body: "The stream ended early." });
  return { ...finish, content, response: { headers, body: stop } };
}

function programOf({ input }: Part): unknown {
  try {
    return dig(typeof input === "string" ? JSON.parse(input) : input, "program");
  } catch {
    return undefined;
  }
}

/** A reply that calls the tool is its calls alone, so that a draft in its prose is never run in their place. */
function replyOf(content: Part[]): Pick<Completion, "text" | "program"> {
  const calls = content.filter(({ type, toolName }) => type === "tool-call" && toolName === PROGRAM_TOOL.name);
  const answer = content.filter((part) => part.type === "text" && !isCommentary(part));
  if (calls.length === 0) return { text: answer.map(({ text }) => text).join("") };
  const programs = calls.map(programOf);
  if (!programs.every((program) => typeof program === "string")) return { text: "" };
  const text = programs.map((program) => `\`\`\`clojure\n${program}\n\`\`\``).join("\n");
  return { text, program: programs.length === 1 ? programs[0] : undefined };
}

const MOSTLY = 0.9;

/** Whether a reply that was cut off had gone on reasoning, which asking for a shorter answer would not mend. */
function wasAllReasoning({ content, usage }: Result, text: string, outputTokens: number): boolean {
  const reasoning = Number(dig(usage, "outputTokens", "reasoning") ?? dig(usage, "reasoningTokens"));
  const isBlank = content.every(({ type }) => type !== "tool-call") && isOnlyReasoning(text);
  return isBlank || reasoning >= MOSTLY * outputTokens;
}

/** Makes one request, as a stream if anyone is listening. Throws if it fails, even inside a 200. */
export async function generate(
  model: LanguageModel,
  request: ModelRequest,
  offersTool: boolean,
  tuning: Tuning,
  marking?: Marking,
): Promise<Completion> {
  const options = { ...callOptions(request, offersTool, marking), ...tunedOptions(model, tuning) };
  const result =
    request.onText && typeof model.doStream === "function"
      ? await streamed(model, options, request.onText)
      : ((await model.doGenerate(options as never)) as Result);
  if (!Array.isArray(result?.content)) throw new Unanswered({ reason: "malformed-response" });
  const reply = replyOf(result.content);
  const counts = estimateUsage(request, reply.text);
  for (const name of ["inputTokens", "outputTokens"] as const) {
    const reported = dig(result.usage, name, "total") ?? dig(result.usage, name);
    if (typeof reported === "number" && reported > 0) counts[name] = reported;
  }
  const tokens = withCached(counts, result.usage);
  const { headers, body } = result.response ?? {};
  const finish = unified(result);
  if (reportsFailure(body)) throw new Unanswered({ status: 200, headers, body, tokens });
  if (finish === "content-filter") throw new Unanswered({ reason: "content-refusal", body, tokens });
  if (finish === "error" || (result.content.length === 0 && !hasFinished(result)))
    throw new Unanswered({ reason: "malformed-response", body, tokens });
  if (wasCut(model.provider ?? "", request, tokens.inputTokens)) {
    const body = `It counted only ${tokens.inputTokens} tokens, so it cut the prompt short.`;
    throw new Unanswered({ reason: "context-overflow", body, tokens });
  }
  if (finish === "length" && wasAllReasoning(result, reply.text, tokens.outputTokens))
    throw new Unanswered({ reason: "output-limit", tokens });
  return { ...reply, ...tokens, cutOff: finish === "length" };
}
