import { type Caller, Declined } from "../callables/tool.ts";
import { toData } from "../data/convert.ts";
import { type Database, type Loaded, uniqueToken } from "../ledger/database.ts";
import type { Lease } from "../ledger/lease.ts";
import { type Fate, type Row, resolve, rows, settle } from "../ledger/rows.ts";
import type { Cancellation } from "./cancellation.ts";
import { argumentsFor, messageOf, Timeout, type ToolCall, withDeadline } from "./invoke.ts";
import type { Limits } from "./limits.ts";

const RESENDS = 3;
const RESEND_BACKOFF_MS = 50;
const SETTLE_RETRY_MS = 1000;
const SETTLE_RETRIES = 600;

export interface Sender {
  lease: Lease;
  caller: Caller;
  limits: Limits;
  /** The mission's own: a doubt or a cancellation anywhere in it. */
  cancellation: Cancellation;
}

export interface Sent {
  row: Loaded<Row>;
  /** What the tool threw. */
  error?: unknown;
}

/** A tool that returned has done its write, even if what it returned cannot be kept. */
function doneWith(result: unknown, valueBytes: number): Fate {
  try {
    return { state: "done", result: toData(result, valueBytes) };
  } catch (error) {
    return { state: "done", result: `(not recorded: ${messageOf(error)})` };
  }
}

const fateOf = (error: unknown): Fate => ({
  state: error instanceof Declined ? "declined" : "in-doubt",
  message: messageOf(error),
});

/** A result is too valuable to drop because the store was away for a while. */
function keepSettling(database: Database, claimed: Loaded<Row>, fate: Fate, triesLeft = SETTLE_RETRIES): void {
  settle(database, claimed, fate).catch(() => {
    if (triesLeft > 0) setTimeout(() => keepSettling(database, claimed, fate, triesLeft - 1), SETTLE_RETRY_MS).unref();
  });
}

/**
 * Claims `row` durably, with the journal that led to it, and only then calls the tool. This is the only place that
 * dispatches a write. Gives undefined if the stored row is no longer `before`.
 */
export async function send(
  sender: Sender,
  call: ToolCall,
  before: Loaded<Row> | undefined,
  row: Omit<Row, "claim" | "state">,
): Promise<Sent | undefined> {
  const { lease, limits, cancellation } = sender;
  const { database, record } = lease;
  const timeoutMs = call.tool.spec.timeoutMs ?? limits.toolTimeoutMs;
  const claim = {
    token: uniqueToken(),
    mission: record.id,
    epoch: record.epoch,
    timeoutMs,
    resent: before?.value.state === "in-doubt",
  };
  cancellation.throwIfCancelled();
  const askedAt = performance.now();
  const journalled = lease.flush();
  const claimed = await database.save<Row>(rows, before, { ...row, claim, state: "attempted" }, lease.permitted());
  if (!claimed) return lease.verify().then(() => undefined);
  const conclude = (fate: Fate): Promise<Loaded<Row>> =>
    settle(database, claimed, fate).catch((error) => {
      keepSettling(database, claimed, fate);
      throw error;
    });

  try {
    await journalled;
    // A host that was frozen here must not wake and send a write that others have since ruled on.
    if (
      lease.mayHaveLapsed(askedAt) &&
      (await database.commit(lease.permitted().expect(rows, row.id, claimed))) === undefined
    ) {
      await lease.verify();
      await conclude({ state: "declined", message: "It was never sent: its claim had lapsed." });
      return undefined;
    }
    cancellation.throwIfCancelled();
  } catch (error) {
    await conclude({ state: "declined", message: "It was never sent: its mission had stopped." });
    throw error;
  }

  const { idempotencyKey } = row;
  const { work, result } = withDeadline((context) => call.tool.spec.run(argumentsFor(call), context), {
    caller: sender.caller,
    idempotencyKey,
    timeoutMs,
  });
  const ended = await result.then(
    (value) => ({ fate: doneWith(value, limits.valueBytes), error: undefined }),
    (error: unknown) => ({ fate: fateOf(error), error }),
  );
  const settled = conclude(ended.fate);
  if (ended.error instanceof Timeout) {
    const late = work.then((value) => doneWith(value, limits.valueBytes), fateOf);
    void Promise.allSettled([late, settled]).then(async () => keepSettling(database, claimed, await late));
  }
  return { row: await settled, error: ended.error };
}

async function reconcile(
  { lease, caller }: Sender,
  call: ToolCall,
  doubted: Loaded<Row>,
): Promise<Loaded<Row> | undefined> {
  const { idempotencyKey, claim, sentAt = doubted.at } = doubted.value;
  const ask = withDeadline((context) => call.tool.spec.reconcile?.(argumentsFor(call), context), {
    caller,
    idempotencyKey,
    timeoutMs: claim.timeoutMs,
  });
  const finding = await ask.result.catch(() => undefined);
  if (typeof finding !== "object" || finding === null) return undefined;
  // Until its deadline has passed, a write that has not happened yet still may. `now` is from before the hook looked.
  const counts = "done" in finding || (finding.notDone === true && doubted.now >= sentAt + claim.timeoutMs);
  return counts ? resolve(lease.database, doubted, finding, "reconcile") : undefined;
}

/** Tries what the tool offers to end a doubt, and gives the row as it then stands. */
export async function endDoubt(sender: Sender, call: ToolCall, doubted: Loaded<Row>): Promise<Loaded<Row>> {
  const { idempotent } = call.tool.spec;
  const reload = async (): Promise<Loaded<Row>> => (await sender.lease.database.get(rows, doubted.value.id)) ?? doubted;
  let row = await reload();
  for (let resends = 0; idempotent && resends < RESENDS && row.value.state === "in-doubt"; resends++) {
    if (row.now >= (row.value.firstSentAt ?? row.at) + idempotent.forMs) break;
    const sent = await send(sender, call, row, row.value);
    if (sent?.row.value.state === "in-doubt" && resends < RESENDS - 1)
      await sender.cancellation.sleep(RESEND_BACKOFF_MS * 4 ** resends);
    row = sent?.row.value.state === "done" ? sent.row : await reload();
  }
  if (row.value.state !== "in-doubt" || !call.tool.spec.reconcile) return row;
  return (await reconcile(sender, call, row)) ?? reload();
}
