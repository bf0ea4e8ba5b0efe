import { toData } from "../../data/convert.ts";
import type { Data } from "../../data/data.ts";
import { type Database, type Loaded, Transaction } from "../database.ts";
import { announce } from "../events.ts";
import { missions } from "../missions.ts";
import { isOwned } from "../owner.ts";
import { accountFor, adjust } from "./quotas.ts";
import { isFree, isUnsettled, type Row, rows } from "./rows.ts";

// Every transition that a write's row can make:
//
//   (none), declined, not-done, released, undone ──claim──► attempted
//   attempted ──settle──► done | declined | in-doubt        attempted ──lapse──► in-doubt
//   in-doubt ──late settle, reconcile, operator──► done | not-done        in-doubt ──re-send──► attempted
//   done ──release──► released        done ──an undo's claim──► attempted
//
// An undo moves the row as any sending does, but it leaves the row `undone` where a write would leave it `done`, and
// `done` where a write would leave it free.

type Done = { state: "done"; result: Data | undefined; message?: string };

/** What came of sending a write. */
export type WriteResult = Done | ({ state: "declined" | "in-doubt"; message: string } & Pick<Row, "outstanding">);

export type Ruling = Done | ({ state: "not-done" } & Pick<Row, "freshKey">);

/** A tool that returned has done its write, even if what it returned cannot be kept. */
export function doneWith(result: unknown, valueBytes?: number): Done {
  try {
    return { state: "done", result: toData(result, valueBytes) };
  } catch (error) {
    return { state: "done", result: undefined, message: error instanceof Error ? error.message : "It is not data." };
  }
}

const NOT_UNDONE = "not-undone";

/** What becomes of a row when `change` is what came of its undo. It keeps the write's own result. */
function byUndo(row: Row, change: Partial<Row>): Partial<Row> {
  // Whoever rules on it must not take the question for whether the write happened.
  if (change.state === "in-doubt")
    return { ...change, message: `The write was made, and this is about its undo. ${change.message}` };
  const kept = { ...change, result: row.result, message: undefined };
  if (change.state === "done") return { ...kept, state: "undone" };
  return { ...kept, state: "done", undo: undefined, idempotencyKey: row.undo?.writeKey ?? row.idempotencyKey };
}

/** `ruler` is given for a transition that is not the plain settling of a claim, which is then recorded and announced. */
function moved({ value: row, at }: Loaded<Row>, asked: Partial<Row>, transaction: Transaction, ruler?: string): Row {
  const change = row.undo ? byUndo(row, asked) : asked;
  const by = ruler ?? (change.state === "undone" ? row.undo?.by : undefined);
  const sentAt = row.state === "attempted" ? at : row.sentAt;
  const carried = { message: undefined, sentAt, firstSentAt: row.firstSentAt ?? sentAt };
  const next: Row = { ...row, ...carried, ...change };
  accountFor(row, next, transaction);
  if (by !== undefined || next.state === "in-doubt")
    announce(transaction, row, { type: "write", state: next.state, row: row.id });
  const what = row.undo && next.state === "done" ? NOT_UNDONE : next.state;
  return by === undefined ? next : { ...next, history: [...row.history, { at: Date.now(), by, what }] };
}

const CONTRADICTED = "contradicted";

/** The row once its tool has reported the opposite of a ruling. A row that was free takes the write as done. */
function contradicted(row: Row, sent: Row, outcome: WriteResult, transaction: Transaction): Row {
  announce(transaction, row, { type: "contradiction", row: row.id });
  const isAsRuled = sent.undo ? row.state === "done" && row.order === sent.order : isFree(row) && !row.undo;
  const takesIt = outcome.state === "done" && isAsRuled && row.argsDigest === sent.argsDigest;
  const taken = sent.undo
    ? { ...byUndo(row, outcome), undo: sent.undo, idempotencyKey: sent.idempotencyKey, notUndone: undefined }
    : outcome;
  const history = [...row.history, { at: Date.now(), by: `late settle as ${outcome.state}`, what: CONTRADICTED }];
  // The ruling gave its share of a quota back, and it has happened all the same.
  if (outcome.state === "done" && !sent.undo) adjust(transaction, sent.share, "");
  else if (takesIt) adjust(transaction, sent.share, "-");
  return { ...row, ...(takesIt && { message: undefined, share: sent.share, ...taken }), contradicted: true, history };
}

/** The row after the sending `sent` has met `outcome`, or undefined if that tells nothing new. */
function settled(current: Loaded<Row>, sent: Row, outcome: WriteResult, transaction: Transaction): Row | undefined {
  const row = current.value;
  const isOurs = row.claim.token === sent.claim.token;
  const { resent } = sent.claim;
  const ending: WriteResult =
    outcome.state === "declined" && resent
      ? {
          state: "in-doubt",
          message: `A re-send was declined, which says nothing of the first sending: ${outcome.message}`,
        }
      : outcome;
  if (isOurs && row.state === "attempted")
    return moved(current, ending, transaction, resent && ending.state === "done" ? "re-send" : undefined);
  if (ending.state === "in-doubt") return undefined;
  if (isOurs && row.state === "in-doubt") return moved(current, ending, transaction, "late settle");

  const since = row.history.slice(sent.history.length).map(({ what }) => what);
  if (since.includes(CONTRADICTED)) return undefined;
  if (ending.state === "declined")
    return isOurs && row.state === (sent.undo ? "undone" : "done")
      ? contradicted(row, sent, ending, transaction)
      : undefined;
  if (since[0] === (sent.undo ? NOT_UNDONE : "not-done")) return contradicted(row, sent, ending, transaction);
  // The first sending has answered while a re-send of it is still out.
  const isSameWrite = since.length === 0 && isUnsettled(row) && row.claim.resent;
  return isSameWrite ? moved(current, ending, transaction, "late settle") : undefined;
}

function warnOfContradiction({ id, tool, mission, undo }: Row, { state }: WriteResult): void {
  const what =
    state === "done"
      ? "was ruled not done, but its tool now reports that it was. It may have happened twice"
      : "was ruled done, but its tool now reports that it was not. The mission went on without it";
  process.emitWarning(
    `The ${undo ? "undo of the " : ""}write ${id} (${tool}, mission ${mission}) ${what}. See \`onceover ledger show ${id}\`.`,
    "OnceoverContradiction",
  );
}

/** Records what came of the sending that `claimed` stands for, however late. Gives the row as it then stands. */
export async function settle(database: Database, claimed: Loaded<Row>, outcome: WriteResult): Promise<Loaded<Row>> {
  // Nearly always the row is as it was claimed, so it is not read first.
  for (let current: Loaded<Row> | undefined = claimed; current; current = await database.get(rows, claimed.value.id)) {
    const transaction = new Transaction();
    const next = settled(current, claimed.value, outcome, transaction);
    if (!next) return current;
    const saved = await database.save(rows, current, next, transaction);
    if (!saved) continue;
    if (next.history.length > current.value.history.length && next.history.at(-1)?.what === CONTRADICTED)
      warnOfContradiction(claimed.value, outcome);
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
    current?.version === loaded.version ? moved(current, doubt, transaction) : undefined,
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
  const row = moved(
    loaded,
    { result: undefined, contradicted: undefined, freshKey: undefined, ...ruling },
    transaction,
    by,
  );
  return database.save(rows, loaded, row, transaction);
}

/** Frees a finished write's key, if the row is still as it was loaded. */
export function release(database: Database, loaded: Loaded<Row>, by: string): Promise<Loaded<Row> | undefined> {
  const transaction = new Transaction();
  return database.save(rows, loaded, moved(loaded, { state: "released" }, transaction, by), transaction);
}
