import type { DateOrder } from "../../data/dates.ts";
import type { Collection, Database } from "../database.ts";
import { identify } from "./identity.ts";
import { type Row, rows } from "./rows.ts";

/** The tool names under which a store has filed business keys. */
export interface KeyedTools {
  id: string;
  names: string[];
  /** When the rows were last searched for names, which versions up to 0.2.0 do not register. */
  searchedAt: number;
}

export const keyedTools: Collection<KeyedTools> = { name: "keyed-tools" };
export const KEYED_TOOLS = "all";

/** Whether a tool had keys to respell when the store was searched, and the orders in which their dates may be read. */
export const keySearches: Collection<{ id: string; found: boolean; orders: DateOrder[] }> = { name: "key-search" };

export const searchId = (tool: string): string =>
  identify({ tool, args: null, businessKey: "", key: undefined }, { tenant: undefined, scope: "" }).id;

/** Rows are sorted by their hosts' clocks and dated by the store's, and those may differ. */
const CLOCK_SKEW_MS = 3_600_000;

/** A renamed tool's rows carry its present name, and are filed under its first. */
const isFiledUnderOwnTool = ({ id, tool, key, tenant, scope }: Row): boolean =>
  identify({ tool, args: null, businessKey: key, key: undefined }, { tenant, scope }).id === id;

/** The register with the names of the rows that were stored since it was last brought up to date. Stores nothing. */
export async function upToDate(database: Database, stored: KeyedTools | undefined): Promise<KeyedTools> {
  const names = new Set(stored?.names);
  const searchedAt = Date.now();
  const since = (stored?.searchedAt ?? 0) - CLOCK_SKEW_MS;
  for await (const { value: row, at } of database.scan(rows, "all", { newestFirst: true })) {
    if (at < since) break;
    if (row.identity === "business-key" && !names.has(row.tool) && isFiledUnderOwnTool(row)) names.add(row.tool);
  }
  return { id: KEYED_TOOLS, names: [...names], searchedAt };
}
