import type { Resolution } from "../callables/tool.ts";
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
  /** Why it was declined, or is in doubt. */
  message?: string | undefined;
  /** The latest sending: who holds it, and for how long they wait. */
  claim: { token: string; mission: string; epoch: number; timeoutMs: number; resent: boolean };
  /** On the store's clock. While a row is attempted, the time of its latest sending is the record's own. */
  sentAt?: number | undefined;
  firstSentAt?: number | undefined;
  /** Every ending of a doubt, and every release. */
  history: { at: number; by: string; what: string }[];
  /** It was ruled not done, and then its tool reported that it was. */
  contradicted?: true | undefined;
  prunedAt?: number | undefined;
}

export const rows: Collection<Row> = {
  name: "write",
  indexes: ({ state, scope, tenant }) => [
    "all",
    `scope/${scope}`,
    ...(state === "done" ? [] : [`state/${state}`]),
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

/** What came of sending a write. */
export type Fate = { state: "done"; result: Data } | { state: "declined" | "in-doubt"; message: string };

/** `by` is given for a transition that is not the plain settling of a claim, which is then recorded and announced. */
function moved({ value: row, at }: Loaded<Row>, change: Partial<Row>, transaction: Transaction, by?: string): Row {
  const sentAt = row.state === "attempted" ? at : row.sentAt;
  const next = { ...row, message: undefined, sentAt, firstSentAt: row.firstSentAt ?? sentAt, ...change };
  if (by !== undefined || next.state === "in-doubt")
    announce(transaction, row, { type: "write", state: next.state, row: row.id });
  return by === undefined ? next : { ...next, history: [...row.history, { at: Date.now(), by, what: next.state }] };
}

function settled(current: Loaded<Row>, sent: Row, fate: Fate, transaction: Transaction): Row | undefined {
  const row = current.value;
  const isOurs = row.claim.token === sent.claim.token;
  // A refusal of the second sending says nothing about the first.
  const ending: Fate = fate.state === "declined" && sent.claim.resent ? { ...fate, state: "in-doubt" } : fate;
  if (isOurs && row.state === "attempted")
    return moved(current, ending, transaction, sent.claim.resent && ending.state === "done" ? "re-send" : undefined);
  if (ending.state === "in-doubt") return undefined;
  if (isOurs && row.state === "in-doubt") return moved(current, ending, transaction, "late settle");
  if (ending.state === "declined") return undefined;
  const wasRuledOut = row.history.slice(sent.history.length).some(({ what }) => what === "not-done");
  if (!wasRuledOut)
    return isUnsettled(row) && row.claim.resent ? moved(current, ending, transaction, "late settle") : undefined;
  announce(transaction, row, { type: "contradiction", row: row.id });
  const by = "late settle, against the ruling that it was not done";
  return moved(
    current,
    { ...(isFree(row) && row.argsDigest === sent.argsDigest ? ending : {}), contradicted: true },
    transaction,
    by,
  );
}

/** Records what came of the sending that `claimed` stands for, however late. Gives the row as it then stands. */
export async function settle(database: Database, claimed: Loaded<Row>, fate: Fate): Promise<Loaded<Row>> {
  const transaction = new Transaction();
  const saved = await database.save(
    rows,
    claimed,
    settled(claimed, claimed.value, fate, transaction) as Row,
    transaction,
  );
  if (saved) return saved;
  const row = await database.update(
    rows,
    claimed.value.id,
    (current, retry) => current && settled(current, claimed.value, fate, retry),
  );
  if (row?.value.contradicted) {
    const { tool, id } = row.value;
    process.emitWarning(
      `The write ${id} (${tool}) was ruled not done, but it had been done. It may have happened twice.`,
      "OnceoverContradiction",
    );
  }
  return row ?? claimed;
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

/** Ends a doubt, if the row is still as it was loaded. */
export function resolve(
  database: Database,
  loaded: Loaded<Row>,
  resolution: Resolution,
  by: string,
): Promise<Loaded<Row> | undefined> {
  const change: Partial<Row> =
    "done" in resolution ? { state: "done", result: toData(resolution.done) } : { state: "not-done" };
  const transaction = new Transaction();
  return database.save(rows, loaded, moved(loaded, change, transaction, by), transaction);
}

/** Frees a finished write's key, if the row is still as it was loaded. */
export function release(database: Database, loaded: Loaded<Row>, by: string): Promise<Loaded<Row> | undefined> {
  const transaction = new Transaction();
  return database.save(rows, loaded, moved(loaded, { state: "released" }, transaction, by), transaction);
}
