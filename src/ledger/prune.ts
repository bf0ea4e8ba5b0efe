import { refuseUnknownOptions } from "../tools/descriptor.ts";
import { type Database, type Loaded, Transaction } from "./database.ts";
import { type SegmentRef, segmentId, segments } from "./histories.ts";
import { isPrunable, journalLog, type MissionRecord, missions, missionsNamed, outcomes } from "./missions.ts";
import { lateDecisions, type Plan, plans } from "./plans.ts";
import { prunedReviews, reviewLog } from "./reviews.ts";
import { mailboxes, signalLog } from "./signals.ts";
import { pruneQuotas } from "./writes/quotas.ts";
import { isUnsettled, type Row, rows } from "./writes/rows.ts";
import { termsLeft } from "./writes/terms.ts";

export interface PruneFilter {
  /** Only missions that ended at least this long ago. It is needed unless a mission is named. */
  olderThanMs?: number | undefined;
  mission?: string | undefined;
  tenant?: string | undefined;
}

export interface Pruned {
  missions: number;
  writes: number;
  plans: number;
  /** Writes in doubt or contradicted, which are kept whole. A prune after they are resolved erases them. */
  doubtsKept: number;
}

export const MISSIONS_AT_ONCE = 256;

/** Names what is kept, so that a field added to plans is erased unless it is listed here. */
function planTombstone(plan: Plan): Plan {
  const { id, order, mission, missionKey, tenant, subject, secrets, state, createdAt, complete, next } = plan;
  const decision = plan.decision && { by: plan.decision.by, at: plan.decision.at };
  const erased = { writes: [], programs: [], readsAfterWrite: [], input: null };
  return {
    id,
    order,
    mission,
    missionKey,
    tenant,
    subject,
    secrets,
    state,
    createdAt,
    complete,
    next,
    decision,
    retries: plan.retries,
    approvals: plan.approvals?.map(({ by, at }) => ({ by, at })),
    ...erased,
  };
}

function prunePlan(
  database: Database,
  plan: Loaded<Plan>,
  { id, scope }: MissionRecord,
): Promise<Loaded<Plan> | undefined> {
  const transaction = new Transaction().remove(lateDecisions, plan.value.id);
  if (scope !== id) for (const review of prunedReviews(plan.value)) transaction.append(reviewLog(scope), review);
  return database.save(plans, plan, planTombstone(plan.value), transaction);
}

/** A row that another mission can still meet keeps its identity and state. Any other has no more use. */
function pruneRow(loaded: Loaded<Row>, record: MissionRecord): Transaction {
  const row = loaded.value;
  if (row.identity !== "business-key" && record.scope === record.id)
    return new Transaction().remove(rows, row.id, loaded);
  const erased = {
    args: null,
    given: undefined,
    returns: undefined,
    result: undefined,
    message: undefined,
    notUndone: undefined,
    terms: termsLeft(row, row.key),
  };
  return new Transaction().put(rows, loaded, { ...row, ...erased, prunedAt: Date.now() });
}

/**
 * A segment of a history is needed by its own mission and by every later one, so segments go from the end, as far
 * back as their missions are pruned. They go together: a prune that is cut short must find the end where it was.
 */
async function trimHistory(database: Database, { history, number: end }: SegmentRef): Promise<void> {
  const idOf = (number: number): string => segmentId({ history, number });
  while (!(await database.get(segments, idOf(end + 1)))) {
    const transaction = new Transaction().expect(segments, idOf(end + 1), undefined);
    for (let number = end; number > 0; number--) {
      const segment = await database.get(segments, idOf(number));
      const holder = segment && (await database.get(missions, segment.value.mission));
      if (!segment || !holder?.value.prunedAt) {
        if (number === end) return;
        // Whoever prunes that mission meanwhile will see the later segments, and leave its own to this trim.
        if (holder) transaction.expect(missions, holder.value.id, holder);
        break;
      }
      transaction.remove(segments, idOf(number), segment);
    }
    if ((await database.commit(transaction)) !== undefined) return;
  }
}

type RowsOf = (record: MissionRecord) => Promise<Loaded<Row>[]>;

/** The missions of a chat or a session share one index of rows, which is read once for all that are pruned together. */
function sharedReader(database: Database): RowsOf {
  const scopes = new Map<string, Promise<Map<string, Loaded<Row>[]>>>();
  const byHolder = async (scope: string): Promise<Map<string, Loaded<Row>[]>> => {
    const held = new Map<string, Loaded<Row>[]>();
    for await (const row of database.scan(rows, `scope/${scope}`))
      if (!held.get(row.value.holder.mission)?.push(row)) held.set(row.value.holder.mission, [row]);
    return held;
  };
  return async ({ id, scope }) => {
    const reading = scopes.get(scope) ?? byHolder(scope);
    scopes.set(scope, reading);
    return (await reading).get(id) ?? [];
  };
}

/** The tombstone comes first, so that nothing restarts the mission. A prune that is cut short is finished by the next. */
async function pruneMission(
  database: Database,
  loaded: Loaded<MissionRecord>,
  rowsOf: RowsOf,
  total: Pruned,
): Promise<void> {
  const { id, prunedAt } = loaded.value;
  const record: MissionRecord = { ...loaded.value, context: undefined, options: {}, prunedAt: prunedAt ?? Date.now() };
  const erasure = new Transaction().eraseLog(journalLog(id)).remove(outcomes, id);
  erasure.remove(mailboxes, id).eraseLog(signalLog(id));
  const tombstone = prunedAt ? loaded : await database.save(missions, loaded, record, erasure);
  if (!tombstone) return;
  if (!prunedAt) total.missions++;
  if (record.segment) await trimHistory(database, record.segment);

  const [made, planned] = await Promise.all([rowsOf(record), database.list(plans, `mission/${id}`)]);
  const whole = made.filter(({ value }) => !value.prunedAt);
  const settled = whole.filter(({ value }) => !isUnsettled(value) && !value.contradicted);
  const [rowsErased, plansErased] = await Promise.all([
    Promise.all(settled.map((row) => database.commit(pruneRow(row, record)))),
    Promise.all(planned.map((plan) => prunePlan(database, plan, record))),
  ]);
  total.writes += rowsErased.filter(Boolean).length;
  total.plans += prunedAt ? 0 : plansErased.filter(Boolean).length;
  total.doubtsKept += whole.length - settled.length;
  if (whole.length === settled.length && [...rowsErased, ...plansErased].every(Boolean))
    await database.save(missions, tombstone, { ...record, erased: true });
}

export async function prune(database: Database, filter: PruneFilter): Promise<Pruned> {
  refuseUnknownOptions("prune", filter, ["olderThanMs", "mission", "tenant"]);
  if (filter.olderThanMs === undefined && filter.mission === undefined)
    throw new TypeError("prune needs olderThanMs or a mission. olderThanMs: 0 erases even what has only just ended.");
  const { olderThanMs = 0, mission, tenant } = filter;
  if (typeof olderThanMs !== "number" || !(olderThanMs >= 0)) throw new TypeError("olderThanMs must be 0 or more.");
  await pruneQuotas(database);
  const found = mission === undefined ? database.scan(missions, "prunable") : await missionsNamed(database, mission);
  return pruneAll(database, found, ({ value: record, at, now }) => {
    // A name without a tenant is the mission that has none, not every tenant's of that name.
    const isChosen = tenant === record.tenant || (tenant === undefined && mission === undefined);
    return isChosen && (record.prunedAt !== undefined || Math.max(0, now - at) >= olderThanMs);
  });
}

/** Prunes those of these missions that have finished. */
export async function pruneAll(
  database: Database,
  found: AsyncIterable<Loaded<MissionRecord>> | Iterable<Loaded<MissionRecord>>,
  isChosen: (loaded: Loaded<MissionRecord>) => boolean = () => true,
): Promise<Pruned> {
  const total: Pruned = { missions: 0, writes: 0, plans: 0, doubtsKept: 0 };
  let batch: Loaded<MissionRecord>[] = [];
  const pruneBatch = async (): Promise<void> => {
    const rowsOf = sharedReader(database);
    await Promise.all(batch.map((loaded) => pruneMission(database, loaded, rowsOf, total)));
    batch = [];
  };
  for await (const loaded of found)
    if (isChosen(loaded) && isPrunable(loaded.value) && batch.push(loaded) === MISSIONS_AT_ONCE) await pruneBatch();
  await pruneBatch();
  return total;
}
