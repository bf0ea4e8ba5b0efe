import { canonicalSpelling, digest } from "../../data/canonical.ts";
import type { Data } from "../../data/data.ts";
import type { Database } from "../../ledger/database.ts";
import type { Effect, Outcome, PlanSummary } from "../../ledger/outcome.ts";
import { plans } from "../../ledger/plans.ts";
import { isFree, rows } from "../../ledger/writes/rows.ts";
import { withoutKey } from "../../tools/arguments.ts";

// The ledger stops an identical write unless it carries a new key, and a model can make up a key. So whoever approves
// a write is told when it looks like an earlier one.

export type FlaggedEffect = Effect & { repeats?: string | undefined };

const likeness = ({ tool, args }: { tool: string; args: Data }): string =>
  tool + digest(canonicalSpelling(withoutKey(args)));

async function timesSent(database: Database, scope: string): Promise<Map<string, number>> {
  const counts = new Map<string, number>();
  for await (const { value: row } of database.scan(rows, `scope/${scope}`)) {
    const key = likeness(row);
    if (!isFree(row)) counts.set(key, (counts.get(key) ?? 0) + 1);
  }
  return counts;
}

const SENT = "a write that was already sent";

/** The outcome with its repeats marked. Its stored plan is marked too, for those who review it elsewhere. */
export async function flagRepeats(
  database: Database,
  scope: string,
  outcome: Outcome,
  waiting: readonly PlanSummary[],
): Promise<Outcome> {
  if (outcome.effects.length === 0) return outcome;
  const sent = await timesSent(database, scope);
  const effects = outcome.effects.map(
    (effect): FlaggedEffect => ((sent.get(likeness(effect)) ?? 0) > 1 ? { ...effect, repeats: SENT } : effect),
  );
  if (outcome.status !== "planned") return { ...outcome, effects };

  const earlier = new Map(
    waiting.flatMap(({ id, writes }) => writes.map((write) => [likeness(write), `a write that waits in ${id}`])),
  );
  const writes = outcome.plan.writes.map((write) => {
    const key = likeness(write);
    const repeats = sent.has(key) ? SENT : earlier.get(key);
    if (!repeats) earlier.set(key, "an earlier write of this plan");
    return repeats ? { ...write, repeats } : write;
  });
  if (writes.some(({ repeats }) => repeats)) {
    await database.update(plans, outcome.plan.id, async (current) =>
      current?.value.state === "pending" ? { ...current.value, writes } : undefined,
    );
  }
  return { ...outcome, effects, plan: { ...outcome.plan, writes } };
}
