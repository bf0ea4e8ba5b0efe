import { digest } from "../../data/canonical.ts";
import { type Collection, type Database, type Loaded, orderAt, Transaction } from "../database.ts";
import { type Row, rows } from "./rows.ts";

// A quota is a condition of the claim: the claim raises a counter in its own commit, or is not made. What a write gives
// back is appended to a log in the commit that frees it, so settling never contends for the counter. The next claim
// folds that log in.

/** What a write draws from a quota. */
export type Share = NonNullable<Row["share"]>;

interface Counter {
  id: string;
  used: string;
  /** How many of its adjustments `used` includes. */
  adjusted: number;
  /** When it can be removed, if its period ever ends. */
  order?: string | undefined;
}

const counters: Collection<Counter> = { name: "quota", indexes: ({ order }) => (order ? ["periodic"] : []) };
const adjustmentLog = (counter: string): string => `quota/${counter}`;

/** A hash, so that a counter holds nothing of whom it is for. */
export const counterId = (...parts: (string | null)[]): string => digest(JSON.stringify(parts));

/** Exact, since 0.1 and 0.2 must fit under 0.3. The library is loaded only where there is a quota. */
export async function sum(...amounts: string[]): Promise<string> {
  const { Big } = await import("bigdecimal.js");
  return amounts.reduce((total, amount) => total.add(amount), Big(0)).toPlainString();
}

export const exceeds = async (total: string, max: string): Promise<boolean> =>
  (await sum(max, `-${total}`)).startsWith("-");

async function read(database: Database, id: string): Promise<{ loaded: Loaded<Counter> | undefined; now: Counter }> {
  const loaded = await database.get(counters, id);
  const { used = "0", adjusted = 0 } = loaded?.value ?? {};
  const adjustments = await database.log<string>(adjustmentLog(id), adjusted);
  const total = await adjustments.reduce(async (so, one) => sum(await so, one), Promise.resolve(used));
  return { loaded, now: { id, used: total, adjusted: adjusted + adjustments.length } };
}

export const usedOf = async (database: Database, counter: string): Promise<string> =>
  (await read(database, counter)).now.used;

/** The terms on which a write may be claimed. */
export interface Allowance {
  /** Worked out at the claim, which may fall in a later period than the call did. */
  share(): Share;
  keepUntil(): number | undefined;
  /** Whether the counter may come to `total`. */
  admits(total: string, share: Share): Promise<boolean>;
  reserved(share: Share): void;
}

/** A share for which there is no room, and what it would bring its counter to. */
export interface Overdraft {
  share: Share;
  total: string;
}

export class OverQuota extends Error implements Overdraft {
  readonly share: Share;
  readonly total: string;

  constructor(share: Share, total: string) {
    super("The write is over its quota.");
    this.share = share;
    this.total = total;
  }
}

/** By counter, the last claim in line. A process's own claims take turns, so only processes contend for the record. */
const lines = new WeakMap<Database, Map<string, Promise<unknown>>>();

function inTurn<T>(database: Database, counter: string, work: () => Promise<T>): Promise<T> {
  const line = lines.get(database) ?? new Map<string, Promise<unknown>>();
  const turn = line.get(counter)?.then(work, work) ?? work();
  const forget = (): unknown => line.get(counter) === turn && line.delete(counter);
  lines.set(database, line.set(counter, turn));
  turn.then(forget, forget);
  return turn;
}

/**
 * Has `save` commit a claim together with its share of the quota. Gives undefined, as `save` does, if anything changed
 * meanwhile. Throws `OverQuota`, with nothing stored, if there is no room.
 */
export function reserving(
  database: Database,
  allowance: Allowance,
  { row, before, transaction }: { row: Row; before: Loaded<Row> | undefined; transaction: Transaction },
  save: () => Promise<Loaded<Row> | undefined>,
): Promise<Loaded<Row> | undefined> {
  const share = allowance.share();
  return inTurn(database, share.counter, async () => {
    const { loaded, now } = await read(database, share.counter);
    const used = await sum(now.used, share.amount);
    if (!(await allowance.admits(used, share))) {
      // What fills the quota may be this very write, made by another mission.
      if ((await database.get(rows, row.id))?.version !== before?.version) return undefined;
      throw new OverQuota(share, used);
    }
    row.share = share;
    const until = allowance.keepUntil();
    const order = loaded?.value.order ?? (until === undefined ? undefined : orderAt(until));
    transaction.put(counters, loaded, { ...now, used, order });
    const claimed = await save();
    if (claimed) allowance.reserved(share);
    return claimed;
  });
}

const COUNTERS_AT_ONCE = 500;

/** Removes the counters of periods that are over. */
export async function pruneQuotas(database: Database): Promise<void> {
  const remove = (counter: Loaded<Counter>): Promise<unknown> =>
    database.commit(
      new Transaction().remove(counters, counter.value.id, counter).eraseLog(adjustmentLog(counter.value.id)),
    );
  for (;;) {
    const past = await database.list(counters, "periodic", { until: Date.now(), limit: COUNTERS_AT_ONCE });
    await Promise.all(past.map(remove));
    if (past.length < COUNTERS_AT_ONCE) return;
  }
}

/** A write in doubt may have happened, and one that was released did. */
const COUNTED = new Set<Row["state"]>(["attempted", "in-doubt", "done", "released"]);

export function adjust(transaction: Transaction, share: Share | undefined, sign: "" | "-"): void {
  if (share) transaction.append(adjustmentLog(share.counter), sign + share.amount);
}

/** Gives a write's share back, or takes it again, in the transaction that moves its row. */
export function accountFor(before: Row, after: Row, transaction: Transaction): void {
  const counts = COUNTED.has(after.state);
  if (counts !== COUNTED.has(before.state)) adjust(transaction, before.share, counts ? "" : "-");
}
