import { availableParallelism } from "node:os";
import { LedgerActor } from "../actors/ledger.ts";
import { SandboxPool } from "../actors/sandbox-pool.ts";
import type { Schedule } from "../cluster/schedules/ticker.ts";
import { sharedToolThrottle } from "../cluster/shared-throttle.ts";
import { durationMs } from "../data/time.ts";
import type { Host } from "../engine/host.ts";
import { DEFAULT_LIMITS, withLimits } from "../engine/limits.ts";
import { checkPolicies } from "../engine/plans/policies.ts";
import { Renames } from "../engine/renames.ts";
import { Database } from "../ledger/database.ts";
import { newSeed } from "../ledger/journal.ts";
import { DEFAULT_STORE, storeOpener } from "../ledger/stores/open.ts";
import { Aliases } from "../models/aliases.ts";
import { checkLaunchable } from "../sandbox/launch.ts";
import { startRoot } from "../supervisors/actor.ts";
import { Cancellation } from "../supervisors/cancellation.ts";
import { systemClock } from "../supervisors/clock.ts";
import { type Supervision, Supervisor } from "../supervisors/supervisor.ts";
import { refuseUnknownOptions } from "../tools/descriptor.ts";
import { type Callable, Grants, LLM_QUERY } from "../tools/grants.ts";
import { isNameList, type Tool } from "../tools/tool.ts";
import type { AiSdkTool } from "../tools/upstreams/ai-sdk.ts";
import type { Upstreams } from "../tools/upstreams/start.ts";
import { checkCorpusOptions } from "./corpus.ts";
import { RUNTIME_OPTIONS, type RuntimeOptions } from "./options.ts";
import { preludesOf, usePreludes } from "./preludes.ts";
import { checkedSchedules } from "./schedules.ts";

/** The root never gives up: when a branch escalates, its callers are told, and later callers get a fresh one. */
export const ROOT_SUPERVISION: Supervision = {
  intensity: { restarts: Infinity, withinMs: 60_000 },
  backoff: { firstMs: 20, mostMs: 1000 },
};

/** Each mission bounds its own restarts, so that one which keeps crashing costs its neighbours nothing. */
const MISSION_SUPERVISION: Supervision = {
  intensity: { restarts: Infinity, withinMs: 1000 },
  backoff: { firstMs: 1, mostMs: 10 },
  unordered: true,
};

const MOST_SANDBOXES = 8;

export function grantsFor(
  tools: Record<string, Tool>,
  agents: RuntimeOptions["agents"] = {},
  upstreams?: Grants["upstreams"],
): Grants {
  const callables = new Map<string, Callable>();
  for (const [kind, named] of [
    ["tool", tools],
    ["agent", agents],
  ] as const) {
    for (const [name, callable] of Object.entries<Callable>(named)) {
      if (callable?.kind !== kind) throw new TypeError(`${kind}s.${name} must be made with ${kind}({ … }).`);
      if (name === LLM_QUERY) throw new TypeError(`tool/${LLM_QUERY} is built in. Give this ${kind} another name.`);
      if (callables.has(name)) throw new TypeError(`${name} is the name of both a tool and an agent.`);
      callables.set(name, callable);
    }
  }
  return new Grants(callables, { upstreams });
}

/** The config's tools, with those of the AI SDK made into ours. */
export async function ownTools({ tools = {} }: RuntimeOptions): Promise<Record<string, Tool>> {
  const own = Object.entries(tools).map(async ([name, given]) => {
    const isAiSdk = "inputSchema" in Object(given);
    return [
      name,
      isAiSdk ? await (await import("../tools/upstreams/ai-sdk.ts")).fromAiSdk(name, given as AiSdkTool) : given,
    ];
  });
  return Object.fromEntries(await Promise.all(own));
}

/** Gives the host its tools, and new ones whenever an upstream's list changes. */
async function equip(host: Host, options: RuntimeOptions, supervisor: Supervisor): Promise<void> {
  const tools = await ownTools(options);
  const grant = ({ tools: upstreamTools, outages }: Upstreams): void => {
    const clash = Object.keys(tools).find((name) => Object.hasOwn(upstreamTools, name));
    if (clash) throw new TypeError(`${clash} is the name of both a tool and an upstream's tool.`);
    host.grants = grantsFor({ ...tools, ...upstreamTools }, options.agents, outages).withLibrary(host.grants.library);
    host.secrets = [...new Set([...host.grants.callables.values()].flatMap((callable) => callable.secrets))];
  };
  if (options.upstreams) {
    const { startUpstreams } = await import("../tools/upstreams/start.ts");
    await startUpstreams(options.upstreams, { supervisor, hasOtherTools: Object.keys(tools).length > 0 }, grant);
  } else grant({ tools: {}, outages: new Map() });
  for (const [name, wanted] of Object.entries(options.agents ?? {})) {
    const narrowed = host.grants.narrow(wanted);
    if ("missing" in narrowed) {
      throw new TypeError(`The agent ${name} cannot be given its tools. ${host.grants.refusal(narrowed.missing)}`);
    }
    host.aliases.admit(wanted.model);
  }
}

export interface Started {
  host: Host;
  root: Supervisor;
  schedules: ReadonlyMap<string, Schedule>;
}

/** Builds and starts the supervision tree. It stops in reverse: missions, sandboxes, upstreams, then the ledger. */
export async function startHost(options: RuntimeOptions): Promise<Started> {
  refuseUnknownOptions("createRuntime", options, RUNTIME_OPTIONS);
  checkLaunchable();
  checkCorpusOptions(options.corpus);
  if (options.retired !== undefined && !isNameList(options.retired))
    throw new TypeError('retired must be a list of names of tools, such as ["refund"].');
  if (options.credentials !== undefined && typeof options.credentials !== "function")
    throw new TypeError("credentials must be a function, which is asked before each call of a tool.");
  const retainMs = options.retain === undefined ? undefined : durationMs(String(options.retain));
  if (options.retain !== undefined && !retainMs)
    throw new TypeError('retain must be a duration, such as "30d" or "12h", and more than none.');
  const limits = withLimits(DEFAULT_LIMITS, options.limits);
  const ledger = new LedgerActor(storeOpener(options.store ?? DEFAULT_STORE));
  const database = new Database(ledger);
  const host: Host = {
    grants: new Grants(new Map()),
    aliases: new Aliases(options.models ?? {}, options.defaultModel),
    limits,
    secrets: [],
    retainMs,
    policies: checkPolicies(options.policies),
    sandboxes: new SandboxPool(options.sandboxes ?? Math.min(MOST_SANDBOXES, availableParallelism()), limits.memoryMb),
    missions: new Supervisor("missions", MISSION_SUPERVISION),
    database,
    access: {
      credentials: options.credentials,
      throttle: sharedToolThrottle(database, limits.leaseMs),
      watchers: new Set(),
    },
    renames: new Renames(database, options.retired),
    cancellation: new Cancellation(),
    clock: systemClock,
    newSeed,
  };
  const connections = new Supervisor("upstreams", { ...ROOT_SUPERVISION, unordered: true });
  const root = new Supervisor("root", ROOT_SUPERVISION, [
    [ledger, "permanent"],
    [connections, "permanent"],
    [host.sandboxes.supervisor, "permanent"],
    [host.missions, "permanent"],
  ]);
  startRoot(root);
  try {
    await equip(host, options, connections);
    await usePreludes(host, await preludesOf(options));
    return { host, root, schedules: await checkedSchedules(host, options.schedules) };
  } catch (error) {
    await root.stop();
    throw error;
  }
}
