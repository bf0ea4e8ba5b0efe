import type { Host } from "../engine/host.ts";
import { enforceRetention } from "../ledger/retention.ts";
import type { Actor } from "../supervisors/actor.ts";
import { periodic } from "./periodic.ts";

const EVERY_MS = { least: 1000, most: 600_000 };

/** The actor by which a worker takes its turns at `retain`, if its runtime has that. */
export function retention(
  { database, retainMs, cancellation }: Host,
  onError: (error: unknown) => void,
): Actor<never>[] {
  if (retainMs === undefined) return [];
  const everyMs = Math.min(EVERY_MS.most, Math.max(EVERY_MS.least, retainMs / 10));
  const isWanted = (): boolean => cancellation.reason === undefined;
  return [periodic("retention", everyMs, () => enforceRetention(database, { retainMs, everyMs, isWanted }), onError)];
}
