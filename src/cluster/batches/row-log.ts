import { type Collection, type Database, Transaction } from "../../ledger/database.ts";
import { argsOf } from "../../ledger/entries.ts";
import { missions, readJournal } from "../../ledger/missions.ts";
import { butForNumbers, butForOneCell } from "./likeness.ts";
import { type BatchProgress, batches } from "./record.ts";
import { foldedName } from "./rows.ts";

/** What is kept of a row that may come again under another id. It holds only hashes, so it outlasts pruning. */
export interface ListedRow {
  id: string;
  /** The digest of its mission's job. */
  input: string;
  likenesses: number[];
  /** That its id came from. */
  idColumn?: string | undefined;
}

const PAGE = 500;

/** The latest run of a batch that listed its rows, by its `order`. */
const listings: Collection<{ id: string; run: string }> = { name: "batch-listing" };

export const rowLog = ({ id }: BatchProgress): string => `batch-rows/${id}`;

const isSameColumn = (one: string | undefined, other: string): boolean =>
  one !== undefined && foldedName(one) === foldedName(other);

/** Version 0.2.0 did not store its id column, but a row that had none has a hash for its id. */
const HASH = /^[\da-f]{32}$/;

export const hasUnknownColumn = (row: ListedRow): boolean => row.idColumn === undefined && !HASH.test(row.id);

/** Whether the row, if it came again in this run, could have another id. */
export const mayHaveNewId = (row: ListedRow, { idColumn }: BatchProgress): boolean =>
  idColumn === undefined || (row.idColumn === undefined ? HASH.test(row.id) : !isSameColumn(row.idColumn, idColumn));

/** False for a batch whose every run has had this id column, since its ids tell all. */
export async function needsListing(database: Database, { id, idColumn }: BatchProgress): Promise<boolean> {
  if (idColumn === undefined) return true;
  const [latest, listing] = await Promise.all([database.get(batches, id), database.get(listings, id)]);
  return listing !== undefined || (latest !== undefined && !isSameColumn(latest.value.idColumn, idColumn));
}

async function* logged(database: Database, batch: BatchProgress): AsyncGenerator<ListedRow> {
  for (let from = 0; ; from += PAGE) {
    const page = await database.log<ListedRow>(rowLog(batch), from, PAGE);
    yield* page;
    if (page.length < PAGE) return;
  }
}

/** Lists the rows that are known only by their missions. No index has those, so every mission is looked at. */
async function listFromMissions(database: Database, batch: BatchProgress): Promise<void> {
  const known = new Set<string>();
  for await (const { id } of logged(database, batch)) known.add(id);
  let transaction = new Transaction();
  for await (const { value: record } of database.scan(missions, "all")) {
    const id = record.mission.slice(batch.name.length + 1);
    const isRow = record.tenant === batch.tenant && record.mission === `${batch.name}/${id}`;
    if (!isRow || known.has(id)) continue;
    const [first] = await readJournal(database, record.id);
    const args = first?.type === "job" ? argsOf(first.job) : null;
    const row: ListedRow = {
      id,
      input: record.jobDigest,
      idColumn: batch.idColumn,
      likenesses: [...butForOneCell(args), ...butForNumbers(args)],
    };
    if (transaction.append(rowLog(batch), row).change.append.length < PAGE) continue;
    await database.commit(transaction);
    transaction = new Transaction();
  }
  await database.commit(transaction);
}

/**
 * Every row that the batch's earlier runs took, to be read before this run is stored. A batch that has kept one id column
 * lists none, nor does version 0.2.0, so after such a run they are found first.
 */
export async function* listedRows(database: Database, batch: BatchProgress): AsyncGenerator<ListedRow> {
  const [latest, listing] = await Promise.all([database.get(batches, batch.id), database.get(listings, batch.id)]);
  if (latest && latest.value.order !== listing?.value.run) await listFromMissions(database, latest.value);
  await database.commit(new Transaction().overwrite(listings, { id: batch.id, run: batch.order }));
  yield* logged(database, batch);
}
