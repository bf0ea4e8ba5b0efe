import { canonicalSpelling, digest } from "../../data/canonical.ts";
import type { Data } from "../../data/data.ts";
import type { Host } from "../../engine/host.ts";
import type { Effect, Outcome, PlannedWrite, PlanSummary } from "../../ledger/outcome.ts";
import { plans } from "../../ledger/plans.ts";
import { KnownRows } from "../../ledger/writes/known-rows.ts";
import { isFree } from "../../ledger/writes/rows.ts";
import { withoutKey } from "../../tools/arguments.ts";

// The ledger stops an identical write unless it carries a new key, and a model can make up a key. So whoever approves
// a write is told when it looks like an earlier one.

export type FlaggedEffect = Effect & { repeats?: string | undefined };

type Call = { tool: string; args: Data };

const digestOf = ({ args }: Call): string => digest(canonicalSpelling(withoutKey(args)));
const likeness = (call: Call): string => call.tool + digestOf(call);

const SENT = "a write that was already sent";

/** Lends `look` the rows of a scope as they now stand. */
export async function withRows<T>(
  { database, grants }: Host,
  scope: string,
  look: (known: KnownRows) => T,
): Promise<T> {
  const known = KnownRows.borrow(database, scope, (tool) => grants.currentName(tool));
  await known.catchUp(database, "");
  const seen = look(known);
  known.giveBack(database);
  return seen;
}

/** The outcome with its repeats marked. Its stored plan is marked too, for those who review it elsewhere. */
export async function flagRepeats(
  host: Host,
  scopes: readonly string[],
  outcome: Outcome,
  waiting: readonly PlanSummary[],
): Promise<Outcome> {
  if (outcome.effects.length === 0) return outcome;
  const sent = new Map<string, number>();
  const distinct = new Map(outcome.effects.map((effect) => [likeness(effect), effect]));
  const count = (known: KnownRows): void => {
    for (const [key, call] of distinct) {
      const made = known.withArguments(digestOf(call)).filter((row) => row.tool === call.tool && !isFree(row));
      sent.set(key, (sent.get(key) ?? 0) + made.length);
    }
  };
  for (const scope of new Set(scopes)) await withRows(host, scope, count);
  const effects = outcome.effects.map(
    (effect): FlaggedEffect => ((sent.get(likeness(effect)) ?? 0) > 1 ? { ...effect, repeats: SENT } : effect),
  );
  if (outcome.status !== "planned") return { ...outcome, effects };

  const flagged = (writes: PlannedWrite[]): PlannedWrite[] => {
    const earlier = new Map<string, string>();
    for (const plan of waiting)
      for (const write of plan.writes)
        if (!write.repeats) earlier.set(likeness(write), `a write that waits in ${plan.id}`);
    return writes.map((write) => {
      const key = likeness(write);
      const repeats = sent.get(key) ? SENT : earlier.get(key);
      if (!repeats) earlier.set(key, "an earlier write of this plan");
      return repeats ? { ...write, repeats } : write;
    });
  };
  // A reviewer may have edited the stored plan, and it is that which a person is asked about.
  const stored = await host.database.update(plans, outcome.plan.id, (current) => {
    if (current?.value.state !== "pending") return undefined;
    const writes = flagged(current.value.writes);
    const isSame = writes.every(({ repeats }, index) => repeats === current.value.writes[index].repeats);
    return isSame ? undefined : { ...current.value, writes };
  });
  return { ...outcome, effects, plan: { ...outcome.plan, writes: stored?.value.writes ?? outcome.plan.writes } };
}
