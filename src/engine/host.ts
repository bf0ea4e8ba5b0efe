import type { SandboxPool } from "../actors/sandbox-pool.ts";
import type { Database } from "../ledger/database.ts";
import type { Plan } from "../ledger/plans.ts";
import type { Access } from "../ledger/writes/permits.ts";
import type { Aliases } from "../models/aliases.ts";
import type { Cancellation } from "../supervisors/cancellation.ts";
import type { Clock } from "../supervisors/clock.ts";
import type { Supervisor } from "../supervisors/supervisor.ts";
import type { Grants } from "../tools/grants.ts";
import type { Caller } from "../tools/tool.ts";
import type { Limits } from "./limits.ts";
import type { Renames } from "./renames.ts";

export type PolicyDecision = "approve" | "reject" | { reject: string; resume?: boolean | undefined };

/** Rules on a new plan, or gives nothing to leave it to the next policy, and in the end to a person. */
export type PlanPolicy = (
  plan: Plan,
  caller: Caller,
) => PolicyDecision | undefined | null | Promise<PolicyDecision | undefined | null>;

/** What a runtime gives to every mission. */
export interface Host {
  /** Every tool and agent. */
  grants: Grants;
  aliases: Aliases;
  limits: Limits;
  secrets: string[];
  /** How long its workers keep what has ended. For ever, unless given. */
  retainMs?: number | undefined;
  sandboxes: SandboxPool;
  database: Database;
  access: Access;
  /** A run from a recording has no store, and so no earlier names to find. */
  renames: Renames | undefined;
  missions: Supervisor;
  policies: Record<string, PlanPolicy>;
  /** Cancelled when the runtime closes. */
  cancellation: Cancellation;
  clock: Clock;
  /** Gives the seed of a new attempt, from which all of its programs' randomness comes. */
  newSeed(): string;
}
