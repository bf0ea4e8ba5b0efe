import type { Data } from "../data/data.ts";
import type { CallEntry } from "../ledger/entries.ts";
import type { Ending } from "../ledger/outcome.ts";
import type { KnownRows } from "../ledger/writes/known-rows.ts";
import type { Writes } from "../ledger/writes/writes.ts";
import type { ProgramError } from "../lisp/protocol.ts";
import type { Model } from "../models/model.ts";
import type { Cancellation } from "../supervisors/cancellation.ts";
import type { Clock } from "../supervisors/clock.ts";
import type { Grants } from "../tools/grants.ts";
import type { Caller } from "../tools/tool.ts";
import type { Host } from "./host.ts";
import type { Limits } from "./limits.ts";
import type { Precedent } from "./precedent.ts";
import type { Progress } from "./progress.ts";
import type { Span } from "./telemetry/span.ts";

/** One run of one mission, as its gates see it. */
export interface Run {
  readonly host: Host;
  readonly caller: Caller;
  readonly limits: Limits;
  readonly cancellation: Cancellation;
  readonly clock: Clock;
  /** The key within which writes' identities hold. */
  readonly writeScope: string;
  /** Stands between the mission and each model that it asks, as a batch's budget does. */
  readonly meter?: ((model: Model) => Model) | undefined;
  /** The mission's rows. The first call stores a mission that has not needed the store so far. */
  ledger(): Promise<Writes>;
  /** The same, if the mission is stored. */
  readonly writes: Writes | undefined;
  /** The rows of its scope, if it has any. A session's program has them before it is stored. */
  readonly known: KnownRows | undefined;
  readonly missionKey: string;
  /** Present when the caller is listening. */
  readonly progress?: Progress | undefined;
  /** Present when the application traces. */
  readonly span?: Span | undefined;
}

/** Where in a mission some code is running: an agent's loop, or one of its turns. */
export interface Frame {
  /** A loop's address is empty or ends in a slash. */
  readonly address: string;
  /** How many agents are above it. */
  readonly depth: number;
  /** The name of the child agent, if it is in one. */
  readonly agent?: string | undefined;
  readonly grants: Grants;
  /** The alias that a model call here uses unless it names another. */
  readonly model: string | undefined;
  /** The loop's turns, counting the current one. */
  readonly turnsLeft: number;
  readonly cancellation: Cancellation;
  /** Whatever called this loop had already been given a held write. */
  readonly afterHeld: boolean;
  /** It was called for a step of a sequence that is read only in part, so it may not write. */
  readonly cutShort?: boolean;
  /** Throws if a check finds fault with the program that this call comes from, or with one above it. */
  readonly beforeWrite?: (() => Promise<void>) | undefined;
  /** The failed run that this turn, or one above it, resumes. */
  readonly precedent?: Precedent | undefined;
  readonly span?: Span | undefined;
}

/** The arguments of a request to wait. A signal with no timeout has neither `ms` nor `until`. */
export interface Wait {
  ms?: number | null;
  until?: number;
  signal?: string;
}

/** The gate's answer to a request, as it is journalled. */
export type Served = Pick<CallEntry, "reply" | "how" | "write" | "usage"> & { at?: number };

/** A loop stopped at the end of a turn, with its writes held. */
export interface Paused {
  status: "paused";
  /** The turn returned, so the loop will ask for nothing more. */
  complete: boolean;
  value?: Data;
  /** The value holds `{ $pending: n }` in place of a held write's result. */
  pending?: boolean | undefined;
  /** Why no policy can approve its plan. */
  caution?: string | undefined;
  /** How the turn failed, after it had held a write. */
  error?: ProgramError | undefined;
}

export type LoopEnding = (Ending | Paused) & { output?: string | undefined };
