import { type Data, type DataMap, isDataMap } from "../../data/data.ts";
import { jobDigest } from "../../engine/admission.ts";
import { type Database, Transaction } from "../../ledger/database.ts";
import { type MissionState, missionKey, missions } from "../../ledger/missions.ts";
import { isFree, rowsOf } from "../../ledger/writes/rows.ts";
import { butForNumbers, butForOneCell } from "./likeness.ts";
import type { BatchProgress } from "./record.ts";
import { hasUnknownColumn, type ListedRow, listedRows, mayHaveNewId, rowLog } from "./row-log.ts";
import type { Interpreted } from "./rows.ts";

/** What more rows than this have in common, such as a flat fee, is no sign that a row is one of them. */
const MOST_ALIKE = 10;
/** A mission in one of these states goes no further unless its row is run again. */
const STOPPED = new Set<MissionState>([
  "subject-failure",
  "provider-failure",
  "runtime-failure",
  "interrupted",
  "cancelled",
]);

/**
 * With no id column a row is known by what it holds, so a corrected row looks new, and so does every row once the id column
 * changes. This finds the new rows that are like one which an earlier run took and this input lacks.
 */
export class Corrections {
  private readonly database: Database;
  private readonly batch: BatchProgress;
  private readonly context: Data | undefined;
  private readonly listed = new Set<string>();
  /** The listed rows that may have taken effect, and that are not known to be in this input. */
  private readonly missing = new Set<string>();
  /** The ids of rows that were missing at the start, by their input and by each likeness. */
  private readonly alike = new Map<string | number, string[]>();
  /** By id, the input of each row that ran under an id column whose name was not stored. */
  private readonly unnamed = new Map<string, string>();

  constructor(database: Database, batch: BatchProgress, context: Data | undefined) {
    this.database = database;
    this.batch = batch;
    this.context = context;
  }

  /** `ahead` gives this input's ids, where it can be read twice. It is asked only if the batch has run before. */
  async load(ahead: () => Promise<ReadonlySet<string>>): Promise<void> {
    let present: ReadonlySet<string> | undefined;
    for await (const row of listedRows(this.database, this.batch)) {
      const { id, input, likenesses } = row;
      this.listed.add(id);
      if (hasUnknownColumn(row)) this.unnamed.set(id, input);
      if (!mayHaveNewId(row, this.batch)) continue;
      present ??= await ahead();
      if (present.has(id)) continue;
      this.missing.add(id);
      for (const mark of [input, ...likenesses]) if (!this.alike.get(mark)?.push(id)) this.alike.set(mark, [id]);
    }
  }

  /** Gives why the row must not run. Otherwise it is listed, before it can take effect. */
  async admit({ id, row, args, formerly }: Interpreted): Promise<string | undefined> {
    this.missing.delete(id);
    const isListed = this.listed.has(id);
    if (isListed && this.missing.size === 0) return undefined;
    const input = this.inputOf(args);
    const likenesses = [...butForOneCell(row), ...butForNumbers(args)];
    // Of a row that was listed from its mission, only the arguments are known.
    let original = this.missing.size > 0 && (await this.original(input, [...likenesses, ...butForOneCell(args)]));
    if (!original && formerly && this.missing.size > 0) {
      const marks = [...butForOneCell(formerly.row), ...butForNumbers(formerly.args), ...butForOneCell(formerly.args)];
      original = await this.original(this.inputOf(formerly.args), marks);
    }
    original ||= await this.underAnotherColumn(id, row, input);
    if (formerly) original ||= await this.underAnotherColumn(id, formerly.row, this.inputOf(formerly.args));
    if (original && !(await this.mayHaveTakenEffect(id))) {
      return (
        `It may be a correction of the row that ran as ${this.batch.name}/${original}, so it was not run. ` +
        "If it is, put that row back as it was, with the id column that it had, and mend what it did by hand. " +
        "If it is new work, keep that row above it in the input, or run it in a batch with a new name."
      );
    }
    const listed: ListedRow = { id, input, likenesses, idColumn: this.batch.idColumn };
    if (!isListed) await this.database.commit(new Transaction().append(rowLog(this.batch), listed));
    return undefined;
  }

  private inputOf(args: Data): string {
    return jobDigest({ job: { agent: this.batch.agent, args: args as DataMap }, context: this.context });
  }

  /** Such a row shows itself by having the same arguments, and its old id in one of its cells. */
  private async underAnotherColumn(id: string, row: Data, input: string): Promise<string | undefined> {
    for (const cell of this.unnamed.size > 0 && isDataMap(row) ? Object.values(row) : []) {
      const earlier = String(cell).trim();
      if (earlier !== id && this.unnamed.get(earlier) === input && (await this.mayHaveTakenEffect(earlier)))
        return earlier;
    }
    return undefined;
  }

  private async original(input: string, likenesses: number[]): Promise<string | undefined> {
    for (let same = this.missingWith(input); same.length > 0; same = this.missingWith(input)) {
      const found = await this.firstWithEffect(same);
      if (found) return found;
    }
    const similar = likenesses.map((likeness) => this.missingWith(likeness));
    return this.firstWithEffect(similar.filter((ids) => ids.length <= MOST_ALIKE).flat());
  }

  /** No more than it takes to tell that there are too many. Those that are no longer missing are dropped for good. */
  private missingWith(mark: string | number): string[] {
    const ids = this.alike.get(mark) ?? [];
    const found: string[] = [];
    while (ids.length > 0 && found.length <= MOST_ALIKE) {
      const id = ids.pop() as string;
      if (this.missing.has(id)) found.push(id);
    }
    ids.push(...found);
    return found;
  }

  private async firstWithEffect(ids: string[]): Promise<string | undefined> {
    for (const id of ids) {
      if (this.missing.has(id) && (await this.mayHaveTakenEffect(id))) return id;
      this.missing.delete(id);
    }
    return undefined;
  }

  /** A row that was refused, or that stopped before it wrote, is there to be corrected. */
  private async mayHaveTakenEffect(id: string): Promise<boolean> {
    const { database, batch } = this;
    const record = (await database.get(missions, missionKey(`${batch.name}/${id}`, batch.tenant)))?.value;
    if (!record) return false;
    if (record.prunedAt || !STOPPED.has(record.state)) return true;
    return (await rowsOf(database, record)).some(({ value }) => !isFree(value));
  }
}
