import type { StoredOptions } from "../engine/admission.ts";
import type { Host } from "../engine/host.ts";
import { withLimits } from "../engine/limits.ts";
import { review } from "../engine/plans/policies.ts";
import { underCurrentName } from "../engine/renames.ts";
import type { Database, Loaded } from "../ledger/database.ts";
import { announce } from "../ledger/events.ts";
import { Journal } from "../ledger/journal.ts";
import { type MissionRecord, missions, readJournal } from "../ledger/missions.ts";
import { plans } from "../ledger/plans.ts";
import { KnownRows } from "../ledger/writes/known-rows.ts";
import { rows } from "../ledger/writes/rows.ts";
import { obstacleTo } from "./compatibility.ts";
import { queueingOf } from "./scheduler.ts";

/** Tells whoever waits that no policy decided the plan, so that it is now for a person. */
export async function refer(database: Database, mission: string, plan: string): Promise<void> {
  await database.update(missions, mission, (current, transaction) => {
    if (current?.value.state !== "planned" || current.value.plan !== plan) return undefined;
    if (!current.value.queue?.reviewMs) return undefined;
    announce(transaction, current.value, { type: "referred", plan });
    const queue = { ...queueingOf(current.value), reviewMs: undefined, isReviewRepeated: undefined };
    return { ...current.value, queue };
  });
}

async function askPolicies(host: Host, record: MissionRecord, id: string): Promise<void> {
  const { database } = host;
  const plan = (await database.get(plans, id))?.value;
  // Only the worker that made a plan knows how many stale ones came before it.
  if (plan?.state !== "pending" || plan.changes || (await obstacleTo(host, record, false))) return;
  const known = new KnownRows(record.scope);
  for (const row of await database.list(rows, `scope/${record.scope}`)) known.note(row);
  const { mission, tenant, context } = record;
  const limits = withLimits(host.limits, (record.options as StoredOptions).limits);
  const journal = new Journal(await readJournal(database, record.id));
  const writes = plan.writes.map((write) => underCurrentName(write, host.grants));
  const run = { host, caller: { mission, tenant, context }, limits, known, journal };
  await review(run, { ...plan, writes }, 0, host.cancellation);
}

/**
 * Finishes the review of a plan whose worker died before its policies had ruled. They are asked again only once, since
 * a policy may be what killed that worker.
 */
export async function finishReview(host: Host, loaded: Loaded<MissionRecord>): Promise<void> {
  const { value: record, at, now } = loaded;
  const { id, plan, queue } = record;
  if (plan === undefined || !queue?.reviewMs || now < at + queue.reviewMs) return;
  if (!queue.isReviewRepeated) {
    const taken: MissionRecord = { ...record, queue: { ...queue, isReviewRepeated: true } };
    if (!(await host.database.save(missions, loaded, taken))) return;
    await askPolicies(host, record, plan);
  }
  await refer(host.database, id, plan);
}
