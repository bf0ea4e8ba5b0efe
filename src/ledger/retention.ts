import { DATE_ORDERS } from "../data/dates.ts";
import { respelled } from "../data/respelling.ts";
import { type Collection, type Database, type Loaded, Transaction } from "./database.ts";
import { firstEventSince } from "./event-times.ts";
import { EVENTS } from "./events.ts";
import { cancellations, isPrunable, type MissionRecord, missions } from "./missions.ts";
import { plans } from "./plans.ts";
import { pruneAll } from "./prune.ts";
import { keyTombstone, missionTombstone } from "./tombstones.ts";
import { KEYED_TOOLS, keyedTools, keySearches, searchId, upToDate } from "./writes/keyed-tools.ts";
import { type Row, rows } from "./writes/rows.ts";

/** Whose turn it is, is settled by who rewrites this first. */
const turns: Collection<{ id: string }> = { name: "retention" };
const MISSIONS_AT_ONCE = 256;
/** So that no commit is large. */
const EVENTS_A_COMMIT = 10_000;

const hasOtherSpelling = (key: string): boolean =>
  DATE_ORDERS.some((order) =>
    ([undefined, "point", "comma"] as const).some((mark) => respelled(key, { order, mark }) !== key),
  );

/** Version 0.2.0 spelled dates and amounts otherwise. Until a tool's keys have been filed anew, their text is needed. */
const needsItsText = async (database: Database, { tool, key = "" }: Row): Promise<boolean> =>
  hasOtherSpelling(key) && !(await database.get(keySearches, searchId(tool)));

/** A row with a history stays as it is: how often it was released decides the key that its service is given. */
function shrink(transaction: Transaction, loaded: Loaded<Row>): void {
  const { id, identity, state, argsDigest, history, prunedAt, undo } = loaded.value;
  if (identity !== "business-key" || !prunedAt || history.length > 0 || undo) return;
  if (state === "done") transaction.bury(rows, id, loaded, keyTombstone(argsDigest));
  else if (state === "declined") transaction.remove(rows, id, loaded);
}

/** Leaves only the tombstones of a mission that pruning has finished with. A conversation's rows stay with it. */
async function forget(database: Database, loaded: Loaded<MissionRecord>): Promise<void> {
  const { id, state, scope } = loaded.value;
  const [made, planned] = await Promise.all([
    scope === id ? database.list(rows, `scope/${id}`) : [],
    database.list(plans, `mission/${id}`),
  ]);
  const transaction = new Transaction().bury(missions, id, loaded, missionTombstone(state)).remove(cancellations, id);
  for (const row of made) if (!(await needsItsText(database, row.value))) shrink(transaction, row);
  for (const plan of planned) transaction.remove(plans, plan.value.id, plan);
  await database.commit(transaction);
}

/** Tombstones name no tool, so the names that version 0.2.0 filed keys under must be in the register first. */
const registerKeyedTools = (database: Database): Promise<unknown> =>
  database.update(keyedTools, KEYED_TOOLS, (stored) =>
    stored && stored.now - stored.value.searchedAt < 3_600_000 ? undefined : upToDate(database, stored?.value),
  );

/**
 * Prunes and forgets the missions that ended more than `retainMs` ago, and trims the events that are as old. It does
 * nothing if another host has begun to within `everyMs`, and stops early once `isWanted` says no.
 */
export async function enforceRetention(
  database: Database,
  { retainMs, everyMs, isWanted }: { retainMs: number; everyMs: number; isWanted(): boolean },
): Promise<void> {
  const last = await database.get(turns, "turn");
  if (last && last.now >= last.at && last.now - last.at < everyMs * 0.9) return;
  let turn = await database.save(turns, last, { id: "turn" });
  if (!turn) return;
  const until = Math.max(0, turn.now - retainMs);
  await registerKeyedTools(database);

  const expired: Loaded<MissionRecord>[] = [];
  const expire = async (): Promise<void> => {
    await pruneAll(database, expired);
    const pruned = await database.getMany(
      missions,
      expired.splice(0).map(({ value }) => value.id),
    );
    await Promise.all(pruned.map((loaded) => loaded?.value.erased && loaded.value.order && forget(database, loaded)));
    turn = await database.save(turns, turn, { id: "turn" });
  };
  for await (const loaded of database.scan(missions, "all", { until })) {
    const { value: record, at } = loaded;
    const endedAt = record.prunedAt ? record.updatedAt : at;
    if (endedAt <= until && (record.erased || isPrunable(record)) && expired.push(loaded) === MISSIONS_AT_ONCE)
      await expire();
    if (!turn || !isWanted()) return;
  }
  await expire();

  const first = await firstEventSince(database, until);
  for (let start = await database.logStart(EVENTS); start < first && isWanted(); start += EVENTS_A_COMMIT)
    await database.commit(new Transaction().trim(EVENTS, Math.min(first, start + EVENTS_A_COMMIT)));
}
