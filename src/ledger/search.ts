import { type Collection, type Database, type Loaded, memberOf, type Paging, Transaction, timeOf } from "./database.ts";
import { type MissionRecord, missionKey, missions } from "./missions.ts";
import { perMission, storedSecrets } from "./stored-secrets.ts";
import { termIndex, termOf } from "./terms.ts";
import { type Row, rows } from "./writes/rows.ts";
import { termsOf } from "./writes/terms.ts";

// A write is indexed by its claim. Versions up to 0.2.0 indexed none, so a search first catches up with theirs.

/** How far the rows of an earlier version have been indexed. A store that began with this one has no such record. */
interface Backfill {
  id: string;
  /** The `order` of the last row that was looked at. */
  through?: string | undefined;
  /** When the latest row that lacked its terms was claimed. */
  lastOldAt: number;
  isDone?: boolean;
}

const backfills: Collection<Backfill> = { name: "search-backfill" };
const BACKFILL = "writes";

/** An upgrade is taken to be over once the store has this long a run of writes with none of the earlier version's. */
const UPGRADE_MS = 86_400_000;
/** Hosts' clocks differ, and a claim is stored a little after it is dated, so a look goes back over this much. */
const OVERLAP_MS = 10_000;
const ROWS_AT_ONCE = 500;

/** Gives a function that stores a row's terms, and tells whether they had changed. */
function indexer(database: Database, more: readonly string[] = []): (row: Loaded<Row>) => Promise<boolean> {
  const secretsOf = perMission((owner) => storedSecrets(database, owner, more));
  return async (first) => {
    for (let row: Loaded<Row> | undefined = first; row; row = await database.get(rows, first.value.id)) {
      const { value, at } = row;
      const terms = termsOf(value, await secretsOf(value));
      // Without its journal nobody can tell whether a pruned write's key quotes a secret, so it gains no new term.
      if (value.terms && (value.prunedAt || String(terms) === String(value.terms))) return false;
      // While a row is attempted, the time of its sending is the record's own, which this would move.
      const firstSentAt = value.firstSentAt ?? (value.state === "attempted" ? at : undefined);
      if (await database.save(rows, row, { ...value, terms, firstSentAt })) return true;
    }
    return false;
  };
}

async function* inBatches<T>(items: AsyncIterable<T>): AsyncGenerator<T[]> {
  let batch: T[] = [];
  for await (const item of items) {
    if (batch.push(item) < ROWS_AT_ONCE) continue;
    yield batch;
    batch = [];
  }
  if (batch.length > 0) yield batch;
}

/** Indexes the writes that an earlier version stored. One that is cut short is taken up by the next. */
export async function catchUp({ whole: database }: Database): Promise<void> {
  const [stored, [oldest]] = await Promise.all([
    database.get(backfills, BACKFILL),
    database.list(rows, "all", { limit: 1 }),
  ]);
  if (stored ? stored.value.isDone : !oldest || oldest.value.terms) return;
  const progress: Backfill = stored?.value ?? { id: BACKFILL, lastOldAt: timeOf(oldest.value) };
  const save = (): Promise<unknown> => database.commit(new Transaction().overwrite(backfills, progress));
  // Before the oldest row has its terms, after which only this record says that there is work to do.
  if (!stored) await save();
  const index = indexer(database);
  const since = progress.through === undefined ? undefined : timeOf({ order: progress.through }) - OVERLAP_MS;
  for await (const batch of inBatches(database.scan(rows, "all", { since }))) {
    const old = batch.filter(({ value }) => !value.terms);
    await Promise.all(old.map(index));
    const { value: last } = batch[batch.length - 1];
    if (old.length === 0 && last.order <= (progress.through ?? "")) continue;
    progress.through = last.order;
    progress.lastOldAt = Math.max(progress.lastOldAt, ...old.map(({ value }) => timeOf(value)));
    progress.isDone = timeOf(last) > progress.lastOldAt + UPGRADE_MS;
    await save();
    if (progress.isDone) return;
  }
}

/** Works every write's terms out afresh, with `secret` hidden too. Gives how many writes had theirs changed. */
export async function reindex(database: Database, secret: readonly string[]): Promise<number> {
  const index = indexer(database, secret);
  let changed = 0;
  for await (const batch of inBatches(database.scan(rows, "all")))
    changed += (await Promise.all(batch.map(index))).filter(Boolean).length;
  return changed;
}

/** The missions that have `text` as a label, or as a key or an id in one of their writes, in the order of a list. */
export async function missionsAbout(
  database: Database,
  text: string,
  { after, newestFirst }: Paging,
): Promise<Loaded<MissionRecord>[]> {
  await catchUp(database);
  const term = termOf(text);
  const ids = new Set<string>();
  for await (const { value } of database.scan(missions, termIndex(term))) ids.add(value.id);
  for await (const { value: row } of database.scan(rows, termIndex(term)))
    if (row.terms?.includes(term)) ids.add(missionKey(row.mission, row.tenant)).add(row.holder.mission);
  const [all, found] = [[...ids], [] as Loaded<MissionRecord>[]];
  for (let from = 0; from < all.length; from += ROWS_AT_ONCE)
    for (const one of await database.getMany(missions, all.slice(from, from + ROWS_AT_ONCE))) if (one) found.push(one);
  const follows = (one: Loaded<MissionRecord>, other: Loaded<MissionRecord>): boolean =>
    newestFirst ? memberOf(one.value) < memberOf(other.value) : memberOf(one.value) > memberOf(other.value);
  const start = await database.pageStart(missions, after);
  return found.filter((one) => !start || follows(one, start)).sort((one, other) => (follows(one, other) ? 1 : -1));
}
