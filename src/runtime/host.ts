import { availableParallelism } from "node:os";
import { LedgerActor } from "../actors/ledger.ts";
import { SandboxPool } from "../actors/sandbox-pool.ts";
import { refuseUnknownOptions } from "../callables/descriptor.ts";
import { type Callable, Grants } from "../callables/grants.ts";
import { Database } from "../ledger/database.ts";
import { DEFAULT_STORE, storeOpener } from "../ledger/stores/open.ts";
import { Cancellation } from "../missions/cancellation.ts";
import type { Host } from "../missions/frame.ts";
import { DEFAULT_LIMITS, withLimits } from "../missions/limits.ts";
import { Aliases } from "../models/aliases.ts";
import { checkPolicies } from "../plans/policies.ts";
import { startRoot } from "../supervisors/actor.ts";
import { type Policy, Supervisor } from "../supervisors/supervisor.ts";
import { RUNTIME_OPTIONS, type RuntimeOptions } from "./options.ts";

/** The root never gives up: when a branch escalates, its callers are told, and later callers get a fresh one. */
export const ROOT_POLICY: Policy = {
  strategy: "one-for-one",
  intensity: { restarts: Infinity, withinMs: 60_000 },
  backoff: { firstMs: 50, mostMs: 5000 },
};

const MOST_SANDBOXES = 8;

function grantsFor({ tools = {}, agents = {} }: RuntimeOptions): Grants {
  const callables = new Map<string, Callable>();
  for (const [kind, named] of [
    ["tool", tools],
    ["agent", agents],
  ] as const) {
    for (const [name, callable] of Object.entries<Callable>(named)) {
      if (callable?.kind !== kind) throw new TypeError(`${kind}s.${name} must be made with ${kind}({ … }).`);
      if (callables.has(name)) throw new TypeError(`${name} is the name of both a tool and an agent.`);
      callables.set(name, callable);
    }
  }
  const grants = new Grants(callables);
  for (const [name, wanted] of Object.entries(agents)) {
    const narrowed = grants.narrow(wanted);
    if ("missing" in narrowed)
      throw new TypeError(`The agent ${name} cannot be given its tools. ${grants.refusal(narrowed.missing)}`);
  }
  return grants;
}

/** Builds and starts the supervision tree. It stops in reverse: missions, then sandboxes, then the ledger. */
export function startHost(options: RuntimeOptions): { host: Host; root: Supervisor } {
  refuseUnknownOptions("createRuntime", options, RUNTIME_OPTIONS);
  const grants = grantsFor(options);
  const limits = withLimits(DEFAULT_LIMITS, options.limits);
  const aliases = new Aliases(options.models ?? {}, options.defaultModel);
  for (const { model } of Object.values(options.agents ?? {})) aliases.admit(model);
  const policies = checkPolicies(options.policies);
  const ledger = new LedgerActor(storeOpener(options.store ?? DEFAULT_STORE));
  const sandboxes = new SandboxPool(
    options.sandboxes ?? Math.min(MOST_SANDBOXES, availableParallelism()),
    limits.memoryMb,
  );
  const missions = new Supervisor("missions", { ...ROOT_POLICY, unordered: true });
  const root = new Supervisor("root", ROOT_POLICY, [
    [ledger, "permanent"],
    [sandboxes.supervisor, "permanent"],
    [missions, "permanent"],
  ]);
  startRoot(root);
  const secrets = [...new Set([...grants.callables.values()].flatMap((callable) => callable.secrets))];
  const host = {
    grants,
    aliases,
    limits,
    secrets,
    policies,
    sandboxes,
    missions,
    database: new Database(ledger),
    cancellation: new Cancellation(),
  };
  return { host, root };
}
