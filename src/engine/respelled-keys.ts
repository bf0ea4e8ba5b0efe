import { sameData } from "../data/canonical.ts";
import { type Data, isDataMap } from "../data/data.ts";
import { DATE_ORDERS, type DateOrder, isoDate } from "../data/dates.ts";
import { datesIn, type Reading, respelled } from "../data/respelling.ts";
import { type Collection, type Database, Transaction } from "../ledger/database.ts";
import { type Identified, identify } from "../ledger/writes/identity.ts";
import { keySearches, searchId } from "../ledger/writes/keyed-tools.ts";
import { isFree, type Row, rows } from "../ledger/writes/rows.ts";
import { keyText, type Validated } from "../tools/arguments.ts";
import type { Grants } from "../tools/grants.ts";
import type { Caller } from "../tools/tool.ts";

/** By the identity that a write would have now, the row that it has. It holds only hashes. */
const aliases: Collection<{ id: string; row: string }> = { name: "key-alias" };

const PAGE = 500;
const LONGEST_CELL = 1000;

const readingsIn = (orders: readonly DateOrder[]): Reading[] =>
  [undefined, ...orders].flatMap((order) => ([undefined, "point", "comma"] as const).map((mark) => ({ order, mark })));

/** With each number as its text, since a cell that was text may now be either. */
function reread(value: Data, reading: Reading): Data {
  if (Array.isArray(value)) return value.map((item) => reread(item, reading));
  if (isDataMap(value))
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, reread(item, reading)]));
  if (typeof value === "string") return value.length > LONGEST_CELL ? value : respelled(value, reading);
  return typeof value === "number" || typeof value === "bigint" ? String(value) : value;
}

/** A keyed tool, under the first of its names. */
interface Keyed {
  name: string;
  call: Validated;
  caller: Caller;
}

/** The identities that a write may have once its cells are read anew: by the text of its key, and by its arguments. */
function identitiesOf(
  { name, call, caller }: Keyed,
  row: Pick<Row, "key" | "args" | "tenant">,
  orders: DateOrder[],
): string[] {
  const { key = "", args, tenant } = row;
  const { once } = call.tool.spec;
  const keyOf = (given: Data): string | undefined => {
    try {
      return typeof once === "object" ? keyText(once.key(given, { ...caller, tenant })) : undefined;
    } catch {
      // The arguments have been pruned, or the key needs what only a live call has.
      return undefined;
    }
  };
  // A key such as a hash is computed again, if the stored arguments still give it.
  const isComputed = keyOf(reread(args, {})) === key;
  const keys = new Set(
    readingsIn(orders).flatMap((reading) => [
      respelled(key, reading),
      (isComputed && keyOf(reread(args, reading))) || key,
    ]),
  );
  keys.delete(key);
  return [...keys].map(
    (businessKey) => identify({ tool: name, args: null, businessKey, key: undefined }, { tenant, scope: "" }).id,
  );
}

/**
 * Up to version 0.2.0, a file's `01/02/2026` and `$12.50` reached a program as text, and business keys were built from
 * that. The same cells now give other keys, so each tool's stored keys are filed once under those too. A store with no
 * such key pays nothing after that search.
 */
export class RespelledKeys {
  private readonly database: Database;
  /** By a tool's first name, the orders of its dates if it has respelled keys. */
  private readonly searched = new Map<string, Promise<DateOrder[] | undefined>>();

  constructor(database: Database) {
    this.database = database;
  }

  /** The identity of the write that was made under an older spelling of this one's key, or else its own. */
  async identify(own: Identified, call: Validated, caller: Caller, grants: Grants): Promise<Identified> {
    const { database } = this;
    const keyed = { name: grants.formerNames(call.name)[0] ?? call.name, call, caller };
    const orders = await this.search(keyed, grants);
    if (!orders) return own;
    const alias = (await database.get(aliases, own.id))?.value;
    const found = alias ? await database.getMany(rows, [own.id, alias.row]) : [];
    const earlier = found.find((row) => row && !isFree(row.value))?.value;
    if (earlier && earlier.id !== own.id) {
      const now = reread(call.args, {});
      const isSame = readingsIn(orders).some((reading) => sameData(reread(earlier.args, reading), now));
      return { ...own, id: earlier.id, key: earlier.key, argsDigest: isSame ? earlier.argsDigest : own.argsDigest };
    }
    // A plan or a queued row from before the upgrade still writes under the old spelling.
    const ids = identitiesOf(keyed, { key: own.key, args: call.args, tenant: caller.tenant }, orders);
    await this.file(ids.map((id) => ({ id, row: own.id })));
    return own;
  }

  private async file(found: { id: string; row: string }[]): Promise<void> {
    const transaction = new Transaction();
    for (const alias of found) transaction.overwrite(aliases, alias);
    if (found.length > 0) await this.database.commit(transaction);
  }

  private search(keyed: Keyed, grants: Grants): Promise<DateOrder[] | undefined> {
    const { database, searched } = this;
    const known = searched.get(keyed.name);
    if (known) return known;
    const id = searchId(keyed.name);
    const searching = database
      .update(keySearches, id, async (stored) =>
        stored ? undefined : { id, ...(await this.fileStored(keyed, grants)) },
      )
      .then((search) => (search?.value.found ? search.value.orders : undefined));
    searched.set(keyed.name, searching);
    searching.catch(() => searched.delete(keyed.name));
    return searching;
  }

  private async fileStored(keyed: Keyed, grants: Grants): Promise<{ found: boolean; orders: DateOrder[] }> {
    const { database } = this;
    async function* stored(): AsyncGenerator<Row> {
      for await (const { value: row } of database.scan(rows, "all"))
        if (row.identity === "business-key" && grants.currentName(row.tool) === keyed.call.name) yield row;
    }
    // One key with 13/02/2026 in it shows that 01/02/2026 is not the second of January.
    let fitting: DateOrder[] = [...DATE_ORDERS];
    for await (const { key = "" } of stored())
      for (const date of datesIn(key)) fitting = fitting.filter((order) => isoDate(date, order));
    const orders = fitting.length > 0 ? fitting : [...DATE_ORDERS];
    const page: { id: string; row: string }[] = [];
    let found = false;
    for await (const row of stored()) {
      page.push(...identitiesOf(keyed, row, orders).map((id) => ({ id, row: row.id })));
      found ||= page.length > 0;
      if (page.length >= PAGE) await this.file(page.splice(0));
    }
    await this.file(page);
    return { found, orders };
  }
}
