import { type Data, type DataMap, isDataMap } from "../../data/data.ts";
import { toJson } from "../../data/json.ts";
import { topTurnOf } from "../../ledger/entries.ts";
import type { CallRequest, Reply } from "../../lisp/protocol.ts";
import { FUNCTION_KEY, holdsFunction, mapFunctions } from "../../lisp/signatures/functions.ts";
import { authoredAgent, queryAgent } from "../../tools/authored.ts";
import { messageOf, refusal } from "../../tools/call.ts";
import { refuseUnknownOptions } from "../../tools/descriptor.ts";
import { LLM_QUERY } from "../../tools/grants.ts";
import type { Frame, Served } from "../frame.ts";
import type { Gate, Services } from "../gate/gate.ts";
import { serveSaga } from "../undo/sagas.ts";
import { serveWait } from "../waits/waits.ts";
import { type AgentCall, callAgent } from "./agents.ts";
import { callWithRetry } from "./retried-call.ts";
import { isToldOf, writeData } from "./writes-note.ts";

/** What `agent.core/run-outcome` and its kin ask. `agent` is a registered name or a map that describes one. */
interface RunRequest {
  agent: string | DataMap;
  args: Data;
  options: Data;
  outcome: boolean;
  /** The policy of `agent.retry/run`. */
  retry?: Data;
}

/** The source for a `:fn` parameter. A keyword has become a string on its way here, and an agent value a map. */
function functionSource(written: Data): Data {
  if (typeof written === "string") return /^\s*#?\(/.test(written) ? written : `(keyword ${toJson(written)})`;
  if (!isDataMap(written)) return written;
  return written[FUNCTION_KEY] ?? (typeof written.prompt === "string" ? `(agent ${dataSource(written)})` : written);
}

function dataSource(value: Data): string {
  if (Array.isArray(value)) return `[${value.map(dataSource).join(" ")}]`;
  if (isDataMap(value)) return `{${Object.entries(value).flat().map(dataSource).join(" ")}}`;
  return value === null ? "nil" : toJson(value);
}

function withOptions(call: AgentCall, options: Data): AgentCall {
  const given = typeof options === "string" ? { model: options } : options;
  if (!isDataMap(given)) throw new TypeError('Its options are a map, such as {:model "alias"}.');
  refuseUnknownOptions("A run", given, ["model", "llm", "turns", "max-turns", "max_turns"]);
  const model = given.model ?? given.llm ?? undefined;
  const turns = given.turns ?? given["max-turns"] ?? given.max_turns ?? undefined;
  if (turns !== undefined && !(typeof turns === "number" && Number.isInteger(turns) && turns > 0))
    throw new TypeError("Its :turns must be a positive integer.");
  return { ...call, model: model === undefined ? call.model : String(model), turns };
}

function requestedCall({ agent, args, options }: RunRequest, { grants }: Frame): AgentCall | Reply {
  if (typeof agent !== "string") {
    const authored = authoredAgent(agent);
    return withOptions({ name: String(agent.name ?? "agent"), agent: authored, args, model: authored.model }, options);
  }
  const name = agent.replace(/^tool\//, "");
  const granted = grants.find(name);
  if (granted?.callable.kind === "agent")
    return withOptions({ name: granted.name, agent: granted.callable, args }, options);
  return refusal(
    "unknown-agent",
    granted ? `${name} is a tool, not an agent.` : grants.refusal(name).replace("no tool", "no agent"),
  );
}

function queryCall(query: Data): AgentCall {
  const { agent, args } = queryAgent(query as DataMap);
  return { name: LLM_QUERY, agent, args, model: agent.model };
}

async function serveAgent(
  gate: Gate,
  request: CallRequest,
  frame: Frame,
  make: () => AgentCall | Reply,
  { outcome = false, retry }: Partial<RunRequest> = {},
): Promise<Served> {
  let call: AgentCall | Reply;
  try {
    call = make();
  } catch (error) {
    call = refusal("invalid-agent", `The agent was not run. ${messageOf(error)}`);
  }
  if (!("agent" in call)) return { reply: call };
  const args = mapFunctions(call.agent.signature.input.type, call.args, functionSource) as Data;
  if (request.functions && holdsFunction(args))
    return {
      reply: refusal(
        "invalid-arguments",
        `${call.name} was not called: only a parameter of type :fn takes a function.`,
      ),
    };
  if (retry !== undefined) return callWithRetry(gate, request, frame, { ...call, args }, retry);
  return callAgent(gate, request, frame, { ...call, args }, outcome);
}

/** While a write is held, the list that the program will really be given is not known. */
function writesMade({ run, journal }: Gate, { depth, grants, address }: Frame): Reply {
  if (journal.holdsWithin(topTurnOf(address))) return { halted: true };
  const made = run.known?.all.filter(({ state, tool }) => state === "done" && isToldOf(tool, { depth, grants })) ?? [];
  return { value: made.map(writeData) };
}

/** The requests that are not calls of a tool. */
export const services: Services = {
  agent(gate, request, frame, named) {
    if (named) return serveAgent(gate, request, frame, () => ({ ...named, args: request.args }));
    const asked = request.args as unknown as RunRequest;
    return serveAgent(gate, request, frame, () => requestedCall(asked, frame), asked);
  },
  async other(gate, request, frame) {
    if (request.kind === "llm-query") return serveAgent(gate, request, frame, () => queryCall(request.args));
    if (request.kind === "saga") return { reply: await serveSaga(gate, request, frame) };
    if (request.kind === "wait") return serveWait(gate, request, frame);
    if (request.kind === "budget") return { reply: { value: gate.budget.remaining(frame) } };
    if (request.kind === "propose-skill") return { reply: { value: null } };
    if (request.kind !== "discover") return { reply: refusal("unsupported", `${request.kind} is not available here.`) };
    if (request.name === "writes") return { reply: writesMade(gate, frame) };
    return { reply: (await import("../../tools/discovery/answer.ts")).discover(request, frame.grants) };
  },
};
