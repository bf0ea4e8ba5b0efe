import { refuseUnknownOptions } from "../callables/descriptor.ts";
import type { Resolution } from "../callables/tool.ts";
import type { Database, Loaded, Paging } from "../ledger/database.ts";
import { missionKey, missions, tenantIndex } from "../ledger/missions.ts";
import type { WriteState } from "../ledger/outcome.ts";
import { lapseIfAbandoned, type Row, release, resolve, rows } from "../ledger/rows.ts";

export interface Filter<State extends string> extends Paging {
  mission?: string | undefined;
  tenant?: string | undefined;
  state?: State | undefined;
}

export const matches =
  <State extends string>({ mission, tenant, state }: Filter<State>) =>
  (item: { mission: string; tenant?: string | undefined; state: State }): boolean =>
    (mission ?? item.mission) === item.mission &&
    (tenant ?? item.tenant) === item.tenant &&
    (state ?? item.state) === item.state;

/** A misspelt filter must not look like an empty list, or like no filter. */
export function checkFilter<State extends string>(filter: Filter<State>, states: readonly State[]): void {
  refuseUnknownOptions("A list", filter, ["mission", "tenant", "state", "limit", "after", "newestFirst"]);
  const { state, limit } = filter;
  if (state !== undefined && !states.includes(state))
    throw new TypeError(`There is no state ${state}. The states are: ${states.join(", ")}.`);
  if (limit !== undefined && !(limit >= 0 && Math.floor(limit) === limit))
    throw new TypeError("limit must be a whole number, 0 or more.");
}

export class LedgerError extends Error {
  override readonly name = "LedgerError";
}

/** What an operator can see and do in the ledger. It needs no tools. */
export class LedgerDesk {
  private readonly database: Database;

  constructor(database: Database) {
    this.database = database;
  }

  async list(filter: Filter<WriteState> = {}): Promise<Row[]> {
    const { database } = this;
    const { mission, tenant, state } = filter;
    // A write whose host has died is a doubt, whether or not anyone has resumed its mission yet.
    await Promise.all((await database.list(rows, "state/attempted")).map((row) => lapseIfAbandoned(database, row)));
    const scope =
      mission === undefined ? undefined : (await database.get(missions, missionKey(mission, tenant)))?.value.scope;
    const index = scope
      ? `scope/${scope}`
      : state && state !== "done"
        ? `state/${state}`
        : tenant === undefined
          ? "all"
          : tenantIndex(tenant);
    return (await database.list(rows, index, filter, matches(filter))).map(({ value }) => value);
  }

  private async load(id: string): Promise<Loaded<Row> | undefined> {
    const row = await this.database.get(rows, id);
    return row && lapseIfAbandoned(this.database, row);
  }

  async get(id: string): Promise<Row | undefined> {
    return (await this.load(id))?.value;
  }

  private async change(
    id: string,
    from: WriteState,
    move: (row: Loaded<Row>) => Promise<Loaded<Row> | undefined>,
  ): Promise<Row> {
    for (;;) {
      const row = await this.load(id);
      if (!row) throw new LedgerError(`There is no write ${id} in the ledger.`);
      if (row.value.state !== from) throw new LedgerError(`The write ${id} is ${row.value.state}, not ${from}.`);
      const moved = await move(row);
      if (moved) return moved.value;
    }
  }

  /** Ends a doubt. Running its mission again then resumes it. */
  async resolve(
    id: string,
    resolution: Resolution & { by?: string },
    { by = resolution.by ?? "operator" } = {},
  ): Promise<Row> {
    if ("done" in resolution === ("notDone" in resolution && resolution.notDone === true)) {
      throw new LedgerError("Resolve a doubt with either { done: result } or { notDone: true }.");
    }
    return this.change(id, "in-doubt", (row) => resolve(this.database, row, resolution, by));
  }

  /** Frees the key of a write that is done, so that it can be made once more. */
  release(id: string, { by = "operator" } = {}): Promise<Row> {
    return this.change(id, "done", (row) => release(this.database, row, by));
  }
}
