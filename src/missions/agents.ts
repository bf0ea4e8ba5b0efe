import type { Agent } from "../callables/agent.ts";
import { canonical, digest } from "../data/canonical.ts";
import type { Data, DataMap } from "../data/data.ts";
import { Packed } from "../data/pack.ts";
import { addressOf } from "../ledger/journal.ts";
import { type Ending, Stop, subjectFailure } from "../ledger/outcome.ts";
import type { Reply, Request } from "../lisp/protocol.ts";
import { check } from "../signatures/contract.ts";
import type { Frame, LoopEnding, Paused, Served } from "./frame.ts";
import type { Gate, Services } from "./gate.ts";
import { refusal } from "./invoke.ts";
import { Conversation, runProgram } from "./loop.ts";

export interface AgentCall {
  name: string;
  agent: Agent;
  args: Data;
  /** Overrides the agent's own. */
  model?: string | undefined;
}

/** Checks an agent's input, which costs no token. Parameters that were left out are nil. */
export async function checkInput({ name, agent, args }: AgentCall): Promise<{ args: DataMap } | Ending> {
  const { input } = agent.signature;
  const checked = await check(input, args, "arguments");
  if (!checked.ok) return subjectFailure("invalid-input", `The input of ${name} is not valid: ${checked.message}.`);
  return {
    args: { ...Object.fromEntries(input.type.fields.map((field) => [field.name, null])), ...(checked.data as DataMap) },
  };
}

/** Runs an agent's loop. `caller` has the loop's address and depth, and the grants that the agent may narrow. */
export async function runAgent(gate: Gate, call: AgentCall, caller: Frame): Promise<LoopEnding> {
  const { name, agent } = call;
  const { limits, host } = gate.run;
  const input = await checkInput(call);
  if ("status" in input) return input;
  const grants = caller.grants.narrow(agent.tools);
  if ("missing" in grants)
    return subjectFailure(
      "not-granted",
      `${name} names a tool that its caller lacks. ${caller.grants.refusal(grants.missing)}`,
    );
  if (caller.depth > limits.depth)
    return subjectFailure("depth-limit", `Agents are nested past the depth limit of ${limits.depth}.`);
  const turnsLeft = Math.min(limits.turns, agent.turns ?? Infinity);
  const frame: Frame = { ...caller, grants, turnsLeft, model: call.model ?? agent.model ?? caller.model };
  const identity =
    caller.address === ""
      ? ""
      : digest(canonical([name, agent.prompt ?? agent.program ?? "", frame.model ?? null, input.args]));
  const scope = host.sandboxes.open(new Packed(input.args));
  const loop = { name, identity, scope, frame };
  try {
    if (agent.program === undefined) return await new Conversation(gate, loop, agent, input.args).run();
    return await runProgram(gate, loop, agent.program, { returns: agent.signature.output, last: true });
  } finally {
    scope.abandon();
  }
}

/** A child's value that holds a pending result is itself pending. One that has more to do halts its caller's branch. */
function pausedReply({ complete, value = null, pending }: Paused): Reply {
  if (!complete) return { halted: true };
  return pending ? { held: -1 } : { value };
}

/** Runs an agent that a program called. With `asOutcome`, its failures and its providers' are values. */
export async function callAgent(
  gate: Gate,
  request: Request,
  turn: Frame,
  call: AgentCall,
  asOutcome = false,
): Promise<Served> {
  const address = addressOf({ turn: turn.address, id: request.id });
  const frame = {
    ...turn,
    address: `${address}/`,
    depth: turn.depth + 1,
    afterHeld: turn.afterHeld || request.afterHeld === true,
  };
  const ending = await runAgent(gate, call, frame).catch((error): LoopEnding => {
    turn.cancellation.throwIfCancelled();
    if (asOutcome && error instanceof Stop && error.ending.status === "provider-failure") return error.ending;
    throw error;
  });
  if (ending.status === "returned" || ending.status === "paused") {
    const reply = ending.status === "paused" ? pausedReply(ending) : { value: ending.value };
    return { reply: asOutcome && "value" in reply ? { value: { status: "returned", value: reply.value } } : reply };
  }
  if (!gate.journal.at(address)?.verdict) gate.journal.record({ type: "verdict", address, failed: true });
  const { output: _printed, ...failure } = ending;
  if (asOutcome) return { reply: { value: failure as unknown as Data } };
  if (ending.status !== "subject-failure") throw new Stop(ending);
  return { reply: refusal(ending.error.reason, `${call.name} failed: ${ending.error.message}`) };
}

export const services: Services = {
  async agent(gate, request, frame, named) {
    if (!named) return { reply: refusal("unknown-agent", `There is no agent ${request.name}.`) };
    return callAgent(gate, request, frame, { ...named, args: request.args });
  },
  async other(gate, request, frame) {
    if (request.kind === "budget") return { reply: { value: gate.budget.remaining(frame) } };
    return { reply: refusal("unsupported", `${request.kind} is not available here.`) };
  },
};
