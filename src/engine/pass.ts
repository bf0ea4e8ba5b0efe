import type { RemoteScope } from "../actors/remote-scope.ts";
import { sameData } from "../data/canonical.ts";
import { Packed } from "../data/pack.ts";
import { argsOf, type RequestBody } from "../ledger/entries.ts";
import { runtimeFailure, Stop } from "../ledger/outcome.ts";
import { keep, restore } from "../ledger/preludes.ts";
import type { Cancellation } from "../supervisors/cancellation.ts";
import type { Agent } from "../tools/agent.ts";
import type { Grants } from "../tools/grants.ts";
import type { PreludeSet } from "../tools/preludes/prelude.ts";
import type { Frame, LoopEnding } from "./frame.ts";
import type { Gate } from "./gate/gate.ts";
import type { Host } from "./host.ts";
import { runAgent, type ScopeCache } from "./loop/agents.ts";
import { runProgram } from "./loop/loop.ts";

export interface PassOptions {
  /** Overrides the agent's own. */
  model?: string | undefined;
  /** The agent as the caller passed it, with its schemas. */
  agent?: Agent | undefined;
  /** A session's scope, which outlives the mission. */
  scope?: RemoteScope | undefined;
  /** A chat's, which outlives the mission too. */
  scopeCache?: ScopeCache | undefined;
  /** In place of those that the mission began with, to see what other versions would do. */
  preludes?: PreludeSet | undefined;
  /** For a pass that can be cancelled apart from its mission. */
  cancellation?: Cancellation | undefined;
  /** For a pass that has a span of its own. */
  span?: Frame["span"];
}

function agentOf(job: Extract<RequestBody, { agent: string }>, host: Host): Agent {
  const found = job.definition ? (job.definition as unknown as Agent) : host.grants.callables.get(job.agent);
  if (found?.kind === "agent") return found;
  throw new Stop(
    runtimeFailure("unknown-agent", `This mission needs the agent ${job.agent}, which this runtime does not have.`),
  );
}

/** An attempt keeps the preludes that it began with, however long it waits and whatever replaces them. */
async function grantsOf({ journal, run }: Gate, { preludes, scope }: PassOptions): Promise<Grants> {
  const { database } = run.host;
  if (preludes) return run.host.grants.withLibrary(preludes);
  const grants = run.host.grants.forTenant(run.caller.tenant);
  const began = journal.inForce.find((entry) => entry.type === "preludes")?.versions;
  const current = scope?.setting?.library ?? grants.library;
  if (began && !sameData(began, current?.versions ?? {})) return grants.withLibrary(await restore(began, database));
  if (!current || began) return grants.withLibrary(current);
  if (run.writes) await keep(current, database);
  journal.record({ type: "preludes", versions: current.versions });
  return grants.withLibrary(current);
}

/** Runs a mission's job from the top. Whatever the gate's journal has recorded is replayed, and the rest is new. */
export async function runPass(gate: Gate, options: PassOptions): Promise<LoopEnding> {
  const grants = await grantsOf(gate, options);
  const { job } = gate.journal;
  const { host, limits } = gate.run;
  const { model, cancellation = gate.run.cancellation } = options;
  const frame: Frame = {
    address: "",
    depth: 0,
    grants,
    model,
    turnsLeft: 1,
    cancellation,
    afterHeld: false,
    span: options.span ?? gate.run.span,
  };
  host.aliases.admit(model);
  if ("agent" in job) {
    const agent = options.agent ?? agentOf(job, host);
    host.aliases.admit(agent.model);
    return runAgent(gate, { name: job.agent, agent, args: argsOf(job), model, scopeCache: options.scopeCache }, frame);
  }

  const scope =
    options.scope ??
    host.sandboxes.open(job.args instanceof Packed ? job.args : new Packed(job.args, limits.valueBytes));
  if (grants.library && scope.log.length === 0) scope.setting ??= { library: grants.library };
  if (!options.scope) for (const step of job.history ?? []) scope.log.push(step);
  return runProgram(gate, { name: "eval", identity: "", scope, frame }, job.program, {
    last: !options.scope,
    byModel: job.byModel,
  });
}
