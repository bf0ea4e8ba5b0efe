import { digest } from "../../data/canonical.ts";
import { Semaphore } from "../../supervisors/semaphore.ts";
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

/** With `ahead`, the counter is taken to be what a claim that is on its way to the store will leave. */
async function read(
  database: Database,
  id: string,
  ahead?: Loaded<Counter>,
): Promise<{ loaded: Loaded<Counter> | undefined; now: Counter }> {
  const loaded = ahead ?? (await database.get(counters, id));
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

/** A process's own claims on one counter take turns, so only processes contend for the record. */
interface Line {
  turns: Semaphore;
  members: number;
  /**
   * The latest claim, until the store has answered. The next builds on it without waiting, and so shares its sync to
   * disk. That is safe, since it expects the counter which this one puts, and is refused with it. Nothing builds on a
   * chain in which one was refused, or the retries would all be refused too.
   */
  ahead?: { counter: Loaded<Counter>; answered: Promise<unknown>; chain: { isBroken: boolean } } | undefined;
}

const lines = new WeakMap<Database, Map<string, Line>>();

async function inLine<T>(
  database: Database,
  counter: string,
  work: (line: Line, leave: () => void) => Promise<T>,
): Promise<T> {
  const byCounter = lines.get(database) ?? new Map<string, Line>();
  const line = byCounter.get(counter) ?? { turns: new Semaphore(1), members: 0 };
  lines.set(database, byCounter.set(counter, line));
  line.members++;
  try {
    return await line.turns.run((leave) => work(line, leave));
  } finally {
    if (--line.members === 0) byCounter.delete(counter);
  }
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

  async function claim(line: Line, leave: () => void): Promise<Loaded<Row> | undefined> {
    const ahead = line.ahead?.chain.isBroken ? undefined : line.ahead;
    const { loaded, now } = await read(database, share.counter, ahead?.counter);
    const used = await sum(now.used, share.amount);
    if (!(await allowance.admits(used, share))) {
      // No write is refused on account of a claim that may yet fail.
      if (ahead) return ahead.answered.then(() => claim(line, leave));
      // What fills the quota may be this very write, made by another mission.
      if ((await database.get(rows, row.id))?.version !== before?.version) return undefined;
      throw new OverQuota(share, used);
    }
    row.share = share;
    const until = allowance.keepUntil();
    const order = loaded?.value.order ?? (until === undefined ? undefined : orderAt(until));
    const counter = { value: { ...now, used, order }, version: transaction.change.version, at: 0, now: 0 };
    transaction.put(counters, loaded, counter.value);
    const saving = save().then((claimed) => {
      if (claimed) allowance.reserved(share);
      return claimed;
    });
    const chain = ahead?.chain ?? { isBroken: false };
    const hear = (claimed?: Loaded<Row>): void => {
      chain.isBroken ||= !claimed;
      if (line.ahead?.counter === counter) line.ahead = undefined;
    };
    line.ahead = { counter, chain, answered: saving.then(hear, () => hear()) };
    leave();
    return saving;
  }

  return inLine(database, share.counter, claim);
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
