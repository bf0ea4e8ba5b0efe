import { type Data, type DataMap, isDataMap } from "../data/data.ts";
import { type Agent, type AgentSpec, agent } from "./agent.ts";
import { refuseUnknownOptions } from "./descriptor.ts";

// Agents that programs write down as maps. They hold only names, so they carry no authority of their own.

const KEYS = [
  "name",
  "description",
  "doc",
  "params",
  "returns",
  "signature",
  "prompt",
  "tools",
  "llm",
  "model",
  "mode",
  "turns",
  "max-turns",
  "max_turns",
  "preludes",
];

function text(value: Data | undefined, key: string): string | undefined {
  if (value === undefined || value === null) return undefined;
  if (typeof value !== "string") throw new TypeError(`Its :${key} must be a string or a keyword.`);
  return value;
}

function names(value: Data | undefined, key: string): string[] | undefined {
  if (value === undefined || value === null) return undefined;
  if (!Array.isArray(value)) throw new TypeError(`Its :${key} must be a vector of names.`);
  return value.map((name) => (text(name, key) ?? "").replace(/^tool\//, ""));
}

/** A type may also be written as data, where a keyword has lost its colon: `{:total :int, :ids [:string]}`. */
function typeSource(type: Data): string {
  if (Array.isArray(type)) return `[${type.map(typeSource).join(" ")}]`;
  if (isDataMap(type)) return `{${Object.entries(type).map(([name, field]) => `${name} ${typeSource(field)}`)}}`;
  return /^[a-z]+\??$/.test(String(type)) ? `:${type}` : String(type);
}

/** Undefined when the agent declares neither side. */
function signatureSource({ signature = null, params = null, returns = null }: DataMap): string | undefined {
  if (signature !== null) return typeSource(signature);
  if (params === null && returns === null) return undefined;
  const fields = params === null ? "" : typeSource(params).replace(/^\s*[({](.*)[)}]\s*$/s, "$1");
  return `(${fields}) -> ${typeSource(returns ?? "any")}`;
}

/** Throws a TypeError or a SignatureError that says what is wrong with the map. */
export function authoredAgent(map: DataMap): Agent {
  refuseUnknownOptions("An agent", map, KEYS);
  const prompt = text(map.prompt, "prompt");
  if (prompt === undefined) throw new TypeError("It needs a :prompt.");
  const signature = signatureSource(map);
  const mode = text(map.mode, "mode");
  const spec = {
    description: text(map.description ?? map.doc, "description"),
    tools: names(map.tools, "tools"),
    preludes: names(map.preludes, "preludes"),
    model: text(map.llm ?? map.model, "llm"),
    turns: map.turns ?? map["max-turns"] ?? map.max_turns ?? undefined,
    ...(mode && { mode }),
    signature,
  } as AgentSpec;
  const declaresParams = (map.params ?? null) !== null || (map.signature && signature?.includes("->"));
  if (declaresParams || signature === undefined) return agent({ ...spec, prompt });
  // With only a result declared, any arguments are welcome.
  const open = agent({ prompt }).signature.input;
  const typed = agent({ ...spec, prompt: "" });
  return { ...typed, prompt, signature: { input: open, output: typed.signature.output } };
}

/** `llm-query` is an agent of one turn and no tools. Every key that does not describe it is an argument. */
export function queryAgent(query: DataMap): { agent: Agent; args: DataMap } {
  const { prompt = null, signature, returns, llm, model, ...args } = query;
  const result = signature ?? returns ?? "string";
  const typed: DataMap =
    typeof result === "string" && result.includes("->") ? { signature: result } : { returns: result };
  return { agent: authoredAgent({ prompt, ...typed, llm: llm ?? model ?? null, mode: "text", turns: 1 }), args };
}
