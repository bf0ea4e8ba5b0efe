import type { RemoteScope } from "../../actors/remote-scope.ts";
import { canonical, digest } from "../../data/canonical.ts";
import type { Data, DataMap } from "../../data/data.ts";
import { foldedName } from "../../data/folded-name.ts";
import { Packed } from "../../data/pack.ts";
import { addressOf } from "../../ledger/entries.ts";
import { type Ending, Stop, subjectFailure } from "../../ledger/outcome.ts";
import { declaredBy } from "../../lisp/checks/declared.ts";
import type { CallRequest, Reply } from "../../lisp/protocol.ts";
import type { Setting } from "../../lisp/setting.ts";
import { check } from "../../lisp/signatures/contract.ts";
import { holdsDecimals } from "../../lisp/signatures/decimals.ts";
import { takesFunctions } from "../../lisp/signatures/functions.ts";
import { typeText } from "../../lisp/signatures/type.ts";
import { providerError } from "../../models/failure.ts";
import type { Agent } from "../../tools/agent.ts";
import { refusal, unquoted } from "../../tools/call.ts";
import type { Grants } from "../../tools/grants.ts";
import type { PreludeSet } from "../../tools/preludes/prelude.ts";
import type { Frame, LoopEnding, Paused, Served } from "../frame.ts";
import type { Gate } from "../gate/gate.ts";
import { secretsSoFar } from "../secrets.ts";
import { tracedAgent } from "../telemetry/conventions.ts";
import { Conversation } from "./conversation.ts";
import { runProgram } from "./loop.ts";

/** Where a chat's scope waits between messages, so that it need not be rebuilt. Only a loop that returns leaves one. */
export interface ScopeCache {
  scope?: RemoteScope | undefined;
}

export function clear(scopeCache: ScopeCache | undefined): void {
  scopeCache?.scope?.abandon();
  if (scopeCache) scopeCache.scope = undefined;
}

export interface AgentCall {
  name: string;
  agent: Agent;
  args: Data;
  /** Overrides the agent's own. */
  model?: string | undefined;
  /** Lowers the agent's own. */
  turns?: number | undefined;
  scopeCache?: ScopeCache | undefined;
}

/** Checks an agent's input, which costs no token. Parameters that were left out are nil. */
export async function checkInput({ name, agent, args }: AgentCall): Promise<{ args: DataMap } | Ending> {
  const { input } = agent.signature;
  const checked = await check(input, args, "input");
  if (!checked.ok) {
    const problems = agent.secrets.length > 0 ? unquoted(checked.message, args, input) : checked.message;
    return subjectFailure("invalid-input", `The input of ${name} is not valid: ${problems}.`);
  }
  return {
    args: { ...Object.fromEntries(input.type.fields.map((field) => [field.name, null])), ...(checked.data as DataMap) },
  };
}

/** What an agent's scope needs besides its inputs. */
function settingFor({ signature }: Agent, grants: Grants): Setting<PreludeSet> {
  return {
    library: grants.library,
    visible: grants.preludes,
    declared: declaredBy(signature.input.type),
    functions: takesFunctions(signature.input.type) ? signature.input.type : undefined,
    decimals: holdsDecimals(signature.input.type) ? signature.input.type : undefined,
  };
}

/** A child's turns are recalled by its input, which a parameter that it has gained and was not given must not change. */
function asBegun({ run }: Gate, { name, args: given }: AgentCall, args: DataMap): DataMap {
  const added = run.writes?.sender.lease.record.addedParams?.[`agent ${name}`];
  if (!added) return args;
  const stated = Object.keys(given ?? {}).map(foldedName);
  return Object.fromEntries(
    Object.entries(args).filter(([key]) => !added.includes(key) || stated.includes(foldedName(key))),
  );
}

/** Runs an agent's loop. `caller` has the loop's address and depth, and the grants that the agent may narrow. */
export async function runAgent(gate: Gate, call: AgentCall, caller: Frame): Promise<LoopEnding> {
  const { name, agent, scopeCache } = call;
  const { limits, host } = gate.run;
  const input = await checkInput(call);
  if ("status" in input) return input;
  // To be granted a registered agent is to be granted what it does. Any other has no more than its caller.
  const isRegistered = caller.grants.callables.get(name) === agent;
  const grants = (isRegistered ? caller.grants.runtime : caller.grants).narrow(agent);
  if ("missing" in grants)
    return subjectFailure(
      "not-granted",
      `${name} names a tool that its caller lacks. ${caller.grants.refusal(grants.missing)}`,
    );
  if (caller.depth > limits.depth)
    return subjectFailure("depth-limit", `Agents are nested past the depth limit of ${limits.depth}.`);
  const turnsLeft = Math.min(limits.turns, agent.turns ?? Infinity, call.turns ?? Infinity);
  // A passed function is its sender's code, and its calls cannot be told from those of the agent that runs it.
  const bound = takesFunctions(agent.signature.input.type) ? grants.withModelsOf(caller.grants) : grants;
  const frame: Frame = {
    ...caller,
    agent: caller.address === "" ? undefined : name,
    grants: bound,
    turnsLeft,
    model: call.model ?? agent.model ?? caller.model,
  };
  const text = [name, agent.prompt ?? agent.program ?? "", typeText(agent.signature.output.type)];
  const isTop = caller.address === "";
  const identifying = isRegistered ? asBegun(gate, call, input.args) : input.args;
  const identity = isTop ? "" : digest(canonical([...text, frame.model ?? null, identifying]));
  const task = isTop ? undefined : digest(canonical([...text, identifying]));
  if (scopeCache?.scope?.setting?.library !== grants.library) clear(scopeCache);
  const scope = scopeCache?.scope ?? host.sandboxes.open(new Packed(input.args));
  if (scopeCache) scopeCache.scope = undefined;
  scope.setting ??= settingFor(agent, grants);
  const loop = { name, identity, task, scope, frame, isAuthored: !isRegistered && caller.address !== "" };
  try {
    if (agent.program !== undefined) {
      const hasSecrets = secretsSoFar(gate.run, gate.journal, agent.secrets).isNeeded;
      return await runProgram(gate, loop, agent.program, { returns: agent.signature.output, hasSecrets, last: true });
    }
    const ending = await new Conversation(gate, loop, agent, input.args).run();
    if (scopeCache && ending.status === "returned") scopeCache.scope = scope;
    return ending;
  } finally {
    if (scopeCache?.scope !== scope) scope.abandon();
  }
}

/** A child's value that holds a pending result is itself pending. One that has more to do halts its caller's branch. */
function pausedReply({ complete, value = null, pending }: Paused): Reply {
  if (!complete) return { halted: true };
  return pending ? { held: -1 } : { value };
}

/** To a program, an alias that it may not name does not exist. */
async function refuseAlias({ grants, model: own }: Frame, { model }: AgentCall): Promise<void> {
  if (model === undefined || model === own || (grants.models?.includes(model) ?? true)) return;
  const message = `There is no model alias ${model.slice(0, 80)} here. You can name: ${grants.models?.join(", ") || "none"}.`;
  throw new Stop({ status: "provider-failure", error: providerError("unknown-alias", message), model, revision: null });
}

/** Runs an agent that a program called. With `asOutcome`, its failures and its providers' are values. */
export async function callAgent(
  gate: Gate,
  request: CallRequest,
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
    cutShort: turn.cutShort || request.cutShortBy !== undefined,
  };
  const ending = await refuseAlias(turn, call)
    .then(() => tracedAgent(turn.span, call.name, (span) => runAgent(gate, call, { ...frame, span })))
    .catch((error): LoopEnding => {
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
