import { toData } from "../data/convert.ts";
import type { Data } from "../data/data.ts";
import { type Collection, type Database, type Loaded, Transaction } from "./database.ts";
import { announce } from "./events.ts";
import { type MissionRecord, missions, tenantIndex } from "./missions.ts";
import type { Effect, WriteState } from "./outcome.ts";
import { isOwned } from "./owner.ts";

// A write's row, and every transition that it can make:
//
//   (none), declined, not-done, released ──claim──► attempted
//   attempted ──settle──► done | declined | in-doubt        attempted ──lapse──► in-doubt
//   in-doubt ──late settle, reconcile, operator──► done | not-done        in-doubt ──re-send──► attempted
//   done ──release──► released

export interface Row {
  /** The write's identity. */
  id: string;
  order: string;
  mission: string;
  tenant?: string | undefined;
  scope: string;
  tool: string;
  args: Data;
  /** What the program passed, where the tool's schema made something else of it. */
  given?: Data | undefined;
  argsDigest: string;
  identity: "business-key" | "key" | "arguments";
  key?: string | undefined;
  /** What the tool is given as `idempotencyKey`. */
  idempotencyKey: string;
  /** The call that made it, or that last had it replayed. */
  holder: { mission: string; attempt: number; address: string };
  state: WriteState;
  result?: Data | undefined;
  /** Why it was declined or is in doubt, or why it is done and has no result. */
  message?: string | undefined;
  /** The latest sending: who holds it, and for how long they wait. */
  claim: { token: string; mission: string; epoch: number; timeoutMs: number; resent: boolean };
  /** On the store's clock. While a row is attempted, the time of its latest sending is the record's own. */
  sentAt?: number | undefined;
  firstSentAt?: number | undefined;
  /** Every ending of a doubt, and every release. */
  history: { at: number; by: string; what: string }[];
  /** Its doubt was ruled on, and then its tool reported the opposite. It stays so until someone rules again. */
  contradicted?: true | undefined;
  prunedAt?: number | undefined;
}

export const rows: Collection<Row> = {
  name: "write",
  indexes: ({ state, scope, tenant, contradicted }) => [
    "all",
    `scope/${scope}`,
    ...(state === "done" ? [] : [`state/${state}`]),
    ...(contradicted ? ["contradicted"] : []),
    ...(tenant === undefined ? [] : [tenantIndex(tenant)]),
  ],
};

export const isFree = ({ state }: Row): boolean => state === "declined" || state === "not-done" || state === "released";
export const isUnsettled = ({ state }: Row): boolean => state === "attempted" || state === "in-doubt";

export const effectOf = ({ tool, args, state, contradicted }: Row): Effect => ({
  tool,
  args,
  state,
  ...(contradicted && { contradicted }),
});

/** The writes that a mission made, or had replayed to it after a failure. */
export const rowsOf = (database: Database, { id, scope }: MissionRecord): Promise<Loaded<Row>[]> =>
  database.list(rows, `scope/${scope}`, {}, ({ holder }) => holder.mission === id);

type Done = { state: "done"; result: Data | undefined; message?: string };

/** What came of sending a write. */
export type Fate = Done | { state: "declined" | "in-doubt"; message: string };

export type Ruling = Done | { state: "not-done" };

/** A tool that returned has done its write, even if what it returned cannot be kept. */
export function doneWith(result: unknown, valueBytes?: number): Done {
  try {
    return { state: "done", result: toData(result, valueBytes) };
  } catch (error) {
    return { state: "done", result: undefined, message: error instanceof Error ? error.message : "It is not data." };
  }
}

/** `by` is given for a transition that is not the plain settling of a claim, which is then recorded and announced. */
function moved({ value: row, at }: Loaded<Row>, change: Partial<Row>, transaction: Transaction, by?: string): Row {
  const sentAt = row.state === "attempted" ? at : row.sentAt;
  const carried = { message: undefined, sentAt, firstSentAt: row.firstSentAt ?? sentAt };
  const next: Row = Object.assign({}, row, carried, change);
  if (by !== undefined || next.state === "in-doubt")
    announce(transaction, row, { type: "write", state: next.state, row: row.id });
  return by === undefined ? next : { ...next, history: [...row.history, { at: Date.now(), by, what: next.state }] };
}

const CONTRADICTED = "contradicted";

/** The row once its tool has reported the opposite of a ruling. A row that was free takes the write as done. */
function contradicted(row: Row, sent: Row, fate: Fate, transaction: Transaction): Row {
  announce(transaction, row, { type: "contradiction", row: row.id });
  const takesIt = fate.state === "done" && isFree(row) && row.argsDigest === sent.argsDigest;
  const history = [...row.history, { at: Date.now(), by: `late settle as ${fate.state}`, what: CONTRADICTED }];
  return { ...row, ...(takesIt && { message: undefined, ...fate }), contradicted: true, history };
}

/** The row after the sending `sent` has met `fate`, or undefined if that tells nothing new. */
function settled(current: Loaded<Row>, sent: Row, fate: Fate, transaction: Transaction): Row | undefined {
  const row = current.value;
  const isOurs = row.claim.token === sent.claim.token;
  const { resent } = sent.claim;
  const ending: Fate =
    fate.state === "declined" && resent
      ? {
          state: "in-doubt",
          message: `A re-send was declined, which says nothing of the first sending: ${fate.message}`,
        }
      : fate;
  if (isOurs && row.state === "attempted")
    return moved(current, ending, transaction, resent && ending.state === "done" ? "re-send" : undefined);
  if (ending.state === "in-doubt") return undefined;
  if (isOurs && row.state === "in-doubt") return moved(current, ending, transaction, "late settle");

  const since = row.history.slice(sent.history.length).map(({ what }) => what);
  if (since.includes(CONTRADICTED)) return undefined;
  if (ending.state === "declined")
    return isOurs && row.state === "done" ? contradicted(row, sent, ending, transaction) : undefined;
  if (since[0] === "not-done") return contradicted(row, sent, ending, transaction);
  // The first sending has answered while a re-send of it is still out.
  const isSameWrite = since.length === 0 && isUnsettled(row) && row.claim.resent;
  return isSameWrite ? moved(current, ending, transaction, "late settle") : undefined;
}

function warnOfContradiction({ id, tool, mission }: Row, { state }: Fate): void {
  const what =
    state === "done"
      ? "was ruled not done, but its tool now reports that it was. It may have happened twice"
      : "was ruled done, but its tool now reports that it was not. The mission went on without it";
  process.emitWarning(
    `The write ${id} (${tool}, mission ${mission}) ${what}. See \`onceover ledger show ${id}\`.`,
    "OnceoverContradiction",
  );
}

/** Records what came of the sending that `claimed` stands for, however late. Gives the row as it then stands. */
export async function settle(database: Database, claimed: Loaded<Row>, fate: Fate): Promise<Loaded<Row>> {
  // Nearly always the row is as it was claimed, so it is not read first.
  for (let current: Loaded<Row> | undefined = claimed; current; current = await database.get(rows, claimed.value.id)) {
    const transaction = new Transaction();
    const next = settled(current, claimed.value, fate, transaction);
    if (!next) return current;
    const saved = await database.save(rows, current, next, transaction);
    if (!saved) continue;
    if (next.history.length > current.value.history.length && next.history.at(-1)?.what === CONTRADICTED)
      warnOfContradiction(claimed.value, fate);
    return saved;
  }
  return claimed;
}

/** An attempt whose owner is gone, or has overstayed its deadline by a whole lease, becomes a doubt. */
export async function lapseIfAbandoned(database: Database, loaded: Loaded<Row>): Promise<Loaded<Row>> {
  const { state, claim, id } = loaded.value;
  if (state !== "attempted") return loaded;
  const owner = await database.get(missions, claim.mission);
  const deadline = loaded.at + claim.timeoutMs + (owner?.value.owner?.leaseMs ?? 0);
  if (owner && isOwned(owner) && owner.value.epoch === claim.epoch && owner.now < deadline) return loaded;
  const doubt = { state: "in-doubt", message: "Its host stopped before it recorded a result." } as const;
  const row = await database.update(rows, id, (current, transaction) =>
    current?.stamp === loaded.stamp ? moved(current, doubt, transaction) : undefined,
  );
  return row ?? loaded;
}

/** Ends a doubt or a contradiction, if the row is still as it was loaded. */
export function resolve(
  database: Database,
  loaded: Loaded<Row>,
  ruling: Ruling,
  by: string,
): Promise<Loaded<Row> | undefined> {
  const transaction = new Transaction();
  const row = moved(loaded, { result: undefined, contradicted: undefined, ...ruling }, transaction, by);
  return database.save(rows, loaded, row, transaction);
}

/** Frees a finished write's key, if the row is still as it was loaded. */
export function release(database: Database, loaded: Loaded<Row>, by: string): Promise<Loaded<Row> | undefined> {
  const transaction = new Transaction();
  return database.save(rows, loaded, moved(loaded, { state: "released" }, transaction, by), transaction);
}
