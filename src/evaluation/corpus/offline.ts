import { canonical, digest } from "../../data/canonical.ts";
import type { Data } from "../../data/data.ts";
import { endingOf } from "../../engine/ending.ts";
import type { LoopEnding, Run } from "../../engine/frame.ts";
import { Gate, type PassMode } from "../../engine/gate/gate.ts";
import type { Host } from "../../engine/host.ts";
import { type Limits, withLimits } from "../../engine/limits.ts";
import { services } from "../../engine/loop/services.ts";
import { runPass } from "../../engine/pass.ts";
import { Database } from "../../ledger/database.ts";
import type { Journal } from "../../ledger/journal.ts";
import type { KnownRows } from "../../ledger/writes/known-rows.ts";
import type { Schema } from "../../lisp/signatures/schema.ts";
import { Cancellation } from "../../supervisors/cancellation.ts";
import type { Clock } from "../../supervisors/clock.ts";
import { type Callable, Grants } from "../../tools/grants.ts";
import type { Caller, Tool } from "../../tools/tool.ts";
import { type AnswerWrite, MemoryLedger } from "./memory-ledger.ts";
import type { Recording } from "./recording.ts";
import { holdsStandIn } from "./secrets.ts";

export function unreachable(): never {
  throw new Error("A mission that runs from a recording reaches no tool and no store.");
}

const NO_STORE = new Database({ location: "nowhere", commit: unreachable, query: unreachable });

/** A secret's stand-in need not have the secret's format, and what it stands for had passed the schema. */
function takingStandIns(schema: Schema): Schema {
  const standard = schema["~standard"];
  const validate = async (given: unknown) => {
    const result = await standard.validate(given);
    const valueAt = (path: readonly (PropertyKey | { key: PropertyKey })[] = []): unknown =>
      path.reduce<unknown>((value, step) => Object(value)[typeof step === "object" ? step.key : step], given);
    return result.issues?.every(({ path }) => holdsStandIn(valueAt(path))) ? { value: given } : result;
  };
  return { "~standard": { ...standard, validate } };
}

/** The tool as a program and a prompt see it, with no way to act and nobody to ask for approval. */
function disarmed(tool: Tool): Tool {
  const { input } = tool.signature;
  const { effect, cache, fixture, once, formerly } = tool.spec;
  const undo = tool.spec.undo && unreachable;
  // A recording has no context, so a key that is made from one falls back on the arguments.
  const key = (args: unknown, caller: Caller) => {
    try {
      return (once as Exclude<typeof once, boolean | undefined>).key(args, caller);
    } catch {
      return digest(canonical(args as Data));
    }
  };
  return {
    ...tool,
    signature: { ...tool.signature, input: { ...input, schema: input.schema && takingStandIns(input.schema) } },
    spec: { effect, cache, fixture, formerly, undo, once: typeof once === "object" ? { key } : once, run: unreachable },
  };
}

/** The same agents, preludes and sandboxes, with no store and no tool's `run`. `extra` are added where they are missing. */
export function offlineHost(host: Host, extra: Iterable<[string, Tool]> = []): Host {
  const callables = new Map<string, Callable>();
  for (const [name, callable] of host.grants.callables)
    callables.set(name, callable.kind === "tool" ? disarmed(callable) : callable);
  for (const [name, tool] of extra) if (!host.grants.find(name)) callables.set(name, tool);
  return {
    ...host,
    database: NO_STORE,
    renames: undefined,
    grants: new Grants(callables, { library: host.grants.library }),
  };
}

/** A recording's tenant may have been hidden. It is still known by any skill of its own that the mission ran with. */
export function callerOf({ mission, tenant, preludes }: Recording, { grants }: Host): Caller {
  const own = grants.library?.preludes.find((one) => one.tenant !== undefined && one.hash === preludes[one.name]);
  return { mission, tenant: own?.tenant ?? tenant, context: undefined };
}

export interface OfflineOptions {
  caller: Caller;
  limits?: Partial<Limits> | undefined;
  scope?: string | undefined;
  answerWrite?: AnswerWrite | undefined;
}

/** A run that owns no mission and stores nothing. */
export class OfflineRun implements Run {
  readonly host: Host;
  readonly caller: Caller;
  readonly limits: Limits;
  readonly cancellation: Cancellation;
  readonly clock: Clock;
  readonly writeScope: string;
  readonly writes: MemoryLedger;

  constructor(host: Host, { caller, limits, scope = "offline", answerWrite = unreachable }: OfflineOptions) {
    this.host = host;
    this.caller = caller;
    this.limits = withLimits(host.limits, limits);
    this.cancellation = new Cancellation(host.cancellation);
    this.clock = host.clock;
    this.writeScope = scope;
    this.writes = new MemoryLedger(this, answerWrite);
  }

  get known(): KnownRows {
    return this.writes.known;
  }

  get missionKey(): string {
    return this.writeScope;
  }

  async ledger(): Promise<MemoryLedger> {
    return this.writes;
  }

  /** One pass through the gate, with those of the host's preludes that its tenant sees. It never rejects. */
  async pass(journal: Journal, mode: PassMode, model?: string): Promise<{ ending: LoopEnding; gate: Gate }> {
    const gate = new Gate(this, journal, mode, services);
    const preludes = this.host.grants.forTenant(this.caller.tenant).library;
    const ending = await runPass(gate, { model, preludes }).catch(endingOf);
    this.cancellation.detach();
    return { ending, gate };
  }
}

/** Runs a job for each item, `width` at a time, and gives the results in order. */
export async function inLanes<T, R>(items: readonly T[], width: number, job: (item: T) => Promise<R>): Promise<R[]> {
  const results = new Array<R>(items.length);
  let next = 0;
  const lane = async (): Promise<void> => {
    try {
      for (let index = next++; index < items.length; index = next++) results[index] = await job(items[index]);
    } finally {
      next = items.length;
    }
  };
  await Promise.all(Array.from({ length: Math.min(width, items.length) }, lane));
  return results;
}
