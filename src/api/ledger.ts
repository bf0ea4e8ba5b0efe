import { toData } from "../data/convert.ts";
import type { Data } from "../data/data.ts";
import { shareIdentity } from "../data/error-identity.ts";
import { type AuditRecord, auditor, omissionsIn } from "../ledger/audit.ts";
import type { Database, Loaded, Paging } from "../ledger/database.ts";
import { missionsNamed, tenantIndex } from "../ledger/missions.ts";
import type { WriteState } from "../ledger/outcome.ts";
import { plans } from "../ledger/plans.ts";
import { catchUp, reindex } from "../ledger/search.ts";
import { termIndex, termOf, toolTerm } from "../ledger/terms.ts";
import { type Row, rows } from "../ledger/writes/rows.ts";
import { lapseIfAbandoned, type Ruling, release, resolve } from "../ledger/writes/transitions.ts";
import { check } from "../lisp/signatures/contract.ts";
import { typeText } from "../lisp/signatures/type.ts";
import { unquoted } from "../tools/call.ts";
import { refuseUnknownOptions } from "../tools/descriptor.ts";
import type { Resolution } from "../tools/tool.ts";
import { isNameList } from "../tools/tool.ts";
import { type Between, periodOf } from "./period.ts";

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

const JOINED_AT_ONCE = 100;
const TEXTS = ["tool", "key", "search"];

/** A misspelt filter must not look like an empty list, or like no filter. */
export function checkFilter<State extends string>(
  filter: Filter<State>,
  states: readonly State[],
  more: readonly string[] = [],
): void {
  refuseUnknownOptions("A list", filter, ["mission", "tenant", "state", "limit", "after", "newestFirst", ...more]);
  for (const [name, text] of Object.entries(filter))
    if (TEXTS.includes(name) && text !== undefined && typeof text !== "string")
      throw new TypeError(`${name} must be a string.`);
  const { state, limit } = filter;
  if (state !== undefined && !states.includes(state))
    throw new TypeError(`There is no state ${state}. The states are: ${states.join(", ")}.`);
  if (limit !== undefined && !(limit >= 0 && Math.floor(limit) === limit))
    throw new TypeError("limit must be a whole number, 0 or more.");
}

export class LedgerError extends Error {
  override readonly name = "LedgerError";
}
shareIdentity(LedgerError, "LedgerError");

export const WRITE_STATES = [
  "attempted",
  "done",
  "in-doubt",
  "declined",
  "not-done",
  "released",
  "undone",
  "contradicted",
] as const;

/** The state `contradicted` lists the rows whose tool has reported the opposite of a ruling. */
export interface WriteFilter extends Filter<WriteState | "contradicted">, Between {
  tool?: string | undefined;
  /** A business key, or an `:idempotency-key`. */
  key?: string | undefined;
  /** A key, or an id in the arguments, in any case. */
  search?: string | undefined;
}

/** The state `omitted` gives the writes that a reviewer left out of a plan, which never reach the ledger. */
export interface ExportFilter extends Omit<WriteFilter, "state"> {
  state?: WriteFilter["state"] | "omitted";
}

/** Those that a row must have, the rarest first. */
const termsFor = ({ key, search, tool }: WriteFilter): string[] =>
  [key, search]
    .flatMap((text) => (text === undefined ? [] : termOf(text)))
    .concat(tool === undefined ? [] : toolTerm(tool));

/** A result that does not fit would fail its mission, and a ruling cannot be taken back. An undo's result is not kept. */
export async function misfitIn({ tool, returns: type, undo }: Row, result: Data): Promise<string | undefined> {
  if (!type || undo) return undefined;
  const checked = await check({ type }, result, "result");
  if (checked.ok) return undefined;
  return `The result does not fit ${tool}, which returns ${typeText(type)}: ${unquoted(checked.message, result, { type })}.`;
}

/** What an operator can see and do in the ledger. It needs no tools. */
export class LedgerApi {
  private readonly database: Database;

  constructor(database: Database) {
    this.database = database;
  }

  /** Oldest first. */
  async list(filter: WriteFilter = {}): Promise<Row[]> {
    const found: Row[] = [];
    for await (const row of this.matching(filter)) found.push(row);
    return found;
  }

  /** The same writes, each with its mission, plan, approvers and rulings, and with its secrets hidden. */
  async *export({ state, ...rest }: ExportFilter = {}): AsyncGenerator<AuditRecord> {
    if (state === "omitted") return yield* this.omitted(rest);
    const filter = { ...rest, state };
    const audited = auditor(this.database);
    // A few are joined at once, since each takes several trips to the store.
    const joining: Promise<AuditRecord>[] = [];
    for await (const row of this.matching(filter)) {
      const record = audited(row);
      record.catch(() => {});
      if (joining.push(record) === JOINED_AT_ONCE) yield* joining.splice(0);
    }
    yield* joining;
  }

  private async *omitted(filter: Omit<ExportFilter, "state">): AsyncGenerator<AuditRecord> {
    checkFilter(filter, [], [...TEXTS, "since", "until"]);
    const { mission, tenant, tool, limit = Infinity, newestFirst } = filter;
    const unfit = (["key", "search", "after"] as const).find((name) => filter[name] !== undefined);
    if (unfit) throw new TypeError(`Omitted writes are not indexed, so ${unfit} cannot be used with that state.`);
    const { since = 0, until = Infinity } = periodOf(filter);
    const index = tenant === undefined ? "all" : tenantIndex(tenant);
    let count = 0;
    for await (const { value: plan } of this.database.scan(plans, index, { newestFirst })) {
      if ((mission ?? plan.mission) !== plan.mission) continue;
      for (const record of await omissionsIn(this.database, plan)) {
        const at = Date.parse(record.at);
        if ((tool ?? record.tool) !== record.tool || at < since || at >= until) continue;
        if (count++ === limit) return;
        yield record;
      }
    }
  }

  /** Indexes every write afresh, leaving out the `secret` fields too. Gives how many had changed. */
  async reindex(options: { secret?: string[] | undefined } = {}): Promise<number> {
    refuseUnknownOptions("reindex", options, ["secret"]);
    const { secret = [] } = options;
    if (!isNameList(secret)) throw new TypeError('secret must be a list of names of fields, such as ["pin"].');
    return reindex(this.database, secret);
  }

  private async *matching(filter: WriteFilter): AsyncGenerator<Row> {
    checkFilter(filter, WRITE_STATES, [...TEXTS, "since", "until"]);
    const { database } = this;
    const { state, key, limit = Infinity } = filter;
    const [terms, paging] = [termsFor(filter), { ...filter, ...periodOf(filter) }];
    // A write whose host has died is a doubt, whether or not anyone has resumed its mission yet.
    await Promise.all((await database.list(rows, "state/attempted")).map((row) => lapseIfAbandoned(database, row)));
    if (terms.length > 0) await catchUp(database);
    const index = await this.indexFor(filter);
    if (index === undefined || limit === 0) return;
    let count = 0;
    for await (const { value: row } of database.scan(rows, index, paging)) {
      const isMatch = matches(filter)(row.contradicted && state === "contradicted" ? { ...row, state } : row);
      if (!isMatch || (key ?? row.key) !== row.key || !terms.every((term) => row.terms?.includes(term))) continue;
      yield row;
      if (++count === limit) return;
    }
  }

  /** The smallest index that holds every match, or undefined if there can be none. */
  private async indexFor(filter: WriteFilter): Promise<string | undefined> {
    const { mission, tenant, state, key, search, tool } = filter;
    const text = key ?? search;
    if (text !== undefined) return termIndex(termOf(text));
    if (mission !== undefined) {
      const named = await missionsNamed(this.database, mission, { limit: 2 }, matches({ tenant }));
      if (named.length < 2) return named[0] && `scope/${named[0].value.scope}`;
    }
    if (state === "contradicted") return state;
    if (state !== undefined && state !== "done") return `state/${state}`;
    if (tool !== undefined) return termIndex(toolTerm(tool));
    return tenant === undefined ? "all" : tenantIndex(tenant);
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
      const { state, contradicted } = row.value;
      const isOpenToRuling = from === "in-doubt" && contradicted && state !== "attempted";
      if (state !== from && !isOpenToRuling) throw new LedgerError(`The write ${id} is ${state}, not ${from}.`);
      const moved = await move(row);
      if (moved) return moved.value;
    }
  }

  /** Ends a doubt, or rules again on a contradicted write. Running its mission again then resumes it. */
  async resolve(
    id: string,
    resolution: Resolution & { by?: string; freshKey?: boolean | undefined },
    { by = resolution?.by ?? "operator" } = {},
  ): Promise<Row> {
    if (
      Object(resolution) !== resolution ||
      "done" in resolution === ("notDone" in resolution && resolution.notDone === true)
    ) {
      throw new LedgerError("Resolve a doubt with either { done: result } or { notDone: true }.");
    }
    const { freshKey } = resolution;
    if (freshKey && "done" in resolution) throw new LedgerError("freshKey goes only with { notDone: true }.");
    const ruling: Ruling =
      "done" in resolution
        ? { state: "done", result: toData(resolution.done) }
        : { state: "not-done", freshKey: Boolean(freshKey) || undefined };
    return this.change(id, "in-doubt", async (row) => {
      const misfit = ruling.state === "done" && (await misfitIn(row.value, ruling.result ?? null));
      if (misfit) throw new LedgerError(misfit);
      return resolve(this.database, row, ruling, by);
    });
  }

  /** Frees the key of a write that is done, so that it can be made once more. */
  release(id: string, { by = "operator" } = {}): Promise<Row> {
    return this.change(id, "done", (row) => release(this.database, row, by));
  }
}
