import { userInfo } from "node:os";
import { type Command, Option } from "commander";
import { LedgerActor } from "../../actors/ledger.ts";
import type { Filter } from "../../api/ledger.ts";
import { toJson } from "../../data/json.ts";
import { Database } from "../../ledger/database.ts";
import { storeOpener } from "../../ledger/stores/open.ts";
import type { Change } from "../../ledger/stores/store.ts";
import { startRoot } from "../../supervisors/actor.ts";
import { loadConfig } from "./config.ts";
import { positiveInteger } from "./flags.ts";
import { exitWhenDone } from "./lifetime.ts";
import { checkedLocation, requireLedger, storeFlagOf } from "./location.ts";
import { emit, emitJson, table, tell } from "./terminal.ts";

// What the commands that need only the store have in common.

const PAGE = 50;
const CELL_CHARACTERS = 60;

export async function usingDatabase<T>(location: string, use: (database: Database) => Promise<T>): Promise<T> {
  const ledger = new LedgerActor(storeOpener(location));
  startRoot(ledger);
  try {
    // A restored store takes an operator's rulings, which send nothing.
    const commit = (change: Change): Promise<number | undefined> => ledger.commit({ ...change, pass: "restored" });
    return await use(new Database({ location: ledger.location, commit, query: (read) => ledger.query(read) }));
  } finally {
    await ledger.stop();
  }
}

/** With `--store` the config is not loaded, so an operator needs none of its tools or keys. */
export async function storeOf(command: Command): Promise<string> {
  const given = storeFlagOf(command);
  if (given !== undefined) return requireLedger(command, checkedLocation(given));
  const { store } = await loadConfig(command).catch((error) => {
    throw new Error(`${error.message.replace(/\.?$/, ".")} With --store, this command needs no config.`);
  });
  return requireLedger(command, store as string);
}

export async function withDatabase(command: Command, use: (database: Database) => Promise<void>): Promise<void> {
  exitWhenDone();
  await usingDatabase(await storeOf(command), use);
}

export interface ListFlags<State extends string> extends Filter<State> {
  json?: boolean;
}

export const addFilterFlags = (command: Command, states: readonly string[]): Command =>
  command
    .option("--mission <id>", "only of this mission")
    .option("--tenant <name>", "only of this tenant")
    .addOption(new Option("--state <state>", "only in this state").choices(states));

export const addPeriodFlags = (command: Command): Command =>
  command
    .option("--since <time>", "only from this ISO time or date on")
    .option("--until <time>", "only before this ISO time or date");

export const addListFlags = (command: Command, states: readonly string[]): Command =>
  addFilterFlags(command, states)
    .option("--limit <number>", `the most to list (default: ${PAGE} in a table, all as JSON)`, positiveInteger)
    .option("--after <id>", "go on from the last id of the page before")
    .option("--newest-first", "in place of oldest first")
    .option("--json", "print JSON");

/** Prints a page as a table or as JSON. A table that was cut short says how to go on. */
export async function printList<State extends string, Item extends { id: string }>(
  { json, ...filter }: ListFlags<State>,
  list: (filter: Filter<State>) => Promise<Item[]>,
  columns: Record<string, (item: Item) => string>,
): Promise<void> {
  if (json) return emitJson(await list(filter));
  const { limit = PAGE } = filter;
  const items = await list({ ...filter, limit: limit + 1 });
  if (items.length === 0) return tell("There are none.");
  const cells = items.slice(0, limit).map((item) => Object.values(columns).map((cell) => cell(item)));
  emit(table(Object.keys(columns), cells));
  if (items.length > limit) tell(`There are more: add --after ${items[limit - 1].id}`);
}

export function brief(value: unknown): string {
  const text = toJson(value);
  return text.length > CELL_CHARACTERS ? `${text.slice(0, CELL_CHARACTERS - 1).toWellFormed()}…` : text;
}

/** Prints each field that has a value, one to a line. */
export function printFields(fields: Record<string, string | undefined>): void {
  const [first, ...rest] = Object.entries(fields).filter((field): field is [string, string] => field[1] !== undefined);
  emit(table(first, rest));
}

/** Who is recorded as having made a ruling. A container's user may have no name. */
export function operator(by: string | undefined): string {
  try {
    return by || userInfo().username;
  } catch {
    return "operator";
  }
}
