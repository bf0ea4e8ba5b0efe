import { runtimeFailure, Stop } from "../ledger/outcome.ts";
import type { Grants } from "../tools/grants.ts";

export const UPSTREAM_UNAVAILABLE = "upstream-unavailable";

/**
 * Stops a mission that needs a tool of an upstream which has not listed its tools. To answer that there is no such tool
 * would go in the journal, and the program would take another course for good.
 */
export function stopIfUnavailable(grants: Grants, tool: string): void {
  const outage = grants.outageOf(tool);
  if (outage !== undefined)
    throw new Stop(runtimeFailure(UPSTREAM_UNAVAILABLE, `${outage}\nRun the mission again when it is back.`));
}

/** A model that has none of its tools could only make up an answer. */
export function stopIfDisarmed(grants: Grants): void {
  if (grants.callables.size > 0) return;
  for (const server of grants.upstreams.keys()) stopIfUnavailable(grants, `${server}.`);
}
