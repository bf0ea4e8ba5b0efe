import type { Redactor } from "../../data/redactor.ts";
import { Cancellation } from "../../supervisors/cancellation.ts";
import { argumentsFor, examinable, messageOf, retryDelay, type ToolCall } from "../../tools/call.ts";
import { Timeout, withDeadline } from "../../tools/deadline.ts";
import { type CallContext, type Caller, Declined } from "../../tools/tool.ts";
import { type Database, type Loaded, uniqueToken } from "../database.ts";
import type { Lease } from "../lease.ts";
import { Stop } from "../outcome.ts";
import { thisProcess, whileOutstanding } from "./outstanding.ts";
import { type Access, type Permit, permitFor } from "./permits.ts";
import { type Allowance, reserving } from "./quotas.ts";
import { type Row, rows } from "./rows.ts";
import { doneWith, settle, type WriteResult } from "./transitions.ts";
import { hookFor } from "./undo-call.ts";
import { watched } from "./watch.ts";

const KEEP_SETTLING_MS = 3_600_000;
const MOST_SENDINGS = 5;

export interface Sender {
  lease: Lease;
  caller: Caller;
  access?: Access | undefined;
  /** Knows the secrets that the mission has met, which are kept out of the indexes. */
  secrets?(): Redactor;
  limits: { toolTimeoutMs: number; valueBytes: number; leaseMs: number };
  /** The mission's own: a doubt or a cancellation anywhere in it. */
  cancellation: Cancellation;
  /** Told of a claim as soon as it is durable, so that no later failure can hide the write from the outcome. */
  onRow(row: Loaded<Row>): void;
  /** Told the moment that a write's outcome is unknown, before that is stored. */
  onDoubt(id: string): void;
}

/** What a write's first sending is subject to. A re-send has its share already, and goes on beside a doubt. */
interface SendOptions {
  /** Ends its wait for a rate limit. */
  within?: Cancellation | undefined;
  /** Asked after that wait. */
  isBarred?(): boolean;
  allowance?: Allowance | undefined;
  /**
   * Called if the tool returns, as soon as its settle is in line for the store: a claim made from then on can share
   * that sync to disk, and never precedes it.
   */
  onDone?(): void;
}

export interface Sent {
  row: Loaded<Row>;
  /** What the tool threw. */
  error?: unknown;
}

/**
 * How long to wait before sending a write or an undo again, or undefined to give up. One that was not declined has been
 * ruled not done, and is sent again at once, but not for ever.
 */
export function resendDelay(wasDeclined: boolean, { error }: Sent, sendings: number): number | undefined {
  if (wasDeclined) return retryDelay(error, sendings);
  return sendings < MOST_SENDINGS ? 0 : undefined;
}

const failureOf = (error: unknown): WriteResult => ({
  state: error instanceof Declined ? "declined" : "in-doubt",
  message: messageOf(error),
});

const neverSent = (why: string): WriteResult => ({ state: "declined", message: `It was never sent: ${why}.` });

/** A result is too valuable to drop because the store was away for a while. */
function keepSettling(database: Database, claimed: Loaded<Row>, outcome: WriteResult): void {
  database.backlog.add(() => settle(database, claimed, outcome), KEEP_SETTLING_MS);
}

async function conclude({ lease, onRow }: Sender, claimed: Loaded<Row>, outcome: WriteResult): Promise<Loaded<Row>> {
  try {
    const row = await settle(lease.database, claimed, outcome);
    onRow(row);
    return row;
  } catch (error) {
    keepSettling(lease.database, claimed, outcome);
    throw error;
  }
}

/** A doubt stops new writes. It does not stop the re-sends that may end the doubts of the writes beside it. */
function throwIfStopped({ cancellation }: Sender, { claim }: Row): void {
  const { reason } = cancellation;
  if (!(claim.resent && reason instanceof Stop && reason.ending.status === "in-doubt")) cancellation.throwIfCancelled();
}

/** Makes the claim durable, after the journal that led to it. Gives undefined if the write is not to be sent now. */
async function claim(
  sender: Sender,
  before: Loaded<Row> | undefined,
  row: Row,
  { allowance }: SendOptions,
): Promise<Loaded<Row> | undefined> {
  const { lease } = sender;
  const { database } = lease;
  throwIfStopped(sender, row);
  const journalled = lease.flush();
  const { transaction, mayHaveLapsed } = lease.forClaim();
  const save = (): Promise<Loaded<Row> | undefined> =>
    database.save(rows, before, row, transaction).catch((error) => {
      // The store may have the claim all the same, and only this host knows that nothing came of it.
      const unconfirmed = { value: row, version: transaction.change.version, at: Date.now(), now: Date.now() };
      keepSettling(database, unconfirmed, neverSent("the store did not confirm its claim"));
      throw error;
    });
  const claimed = await (allowance ? reserving(database, allowance, { row, before, transaction }, save) : save());
  if (!claimed) return lease.verify().then(() => undefined);
  sender.onRow(claimed);

  let stands = true;
  try {
    await journalled;
    // A host that was frozen here must not wake and send a write that others have since ruled on.
    if (mayHaveLapsed()) {
      const now = await database.commit(lease.permitted().expect(rows, row.id, claimed).touch(rows, row.id));
      stands = now !== undefined;
      if (now === undefined) await lease.verify();
      else claimed.at = now;
    }
    throwIfStopped(sender, row);
  } catch (error) {
    await conclude(sender, claimed, neverSent("its mission had stopped"));
    throw error;
  }
  return stands ? claimed : conclude(sender, claimed, neverSent("its claim had lapsed")).then(() => undefined);
}

type Draft = Omit<Row, "claim" | "state">;

/** Makes a write, once its tool's rate limits allow. Gives undefined, with nothing sent, if it is not to be sent now. */
export async function send(
  sender: Sender,
  call: ToolCall,
  before: Loaded<Row> | undefined,
  draft: Draft,
  options: SendOptions = {},
): Promise<Sent | undefined> {
  const permit = await permitFor(call, sender, sender.lease.clock, options.within ?? new Cancellation());
  let sent: Sent | undefined;
  try {
    if (!options.isBarred?.()) sent = await claimAndCall(sender, call, before, draft, { ...options, permit });
    return sent;
  } finally {
    permit.leave(sent?.error);
  }
}

/**
 * Claims `draft` durably, and only then calls the tool. This is the only place that dispatches a write. Gives
 * undefined, with nothing sent, if the stored row is no longer `before`.
 */
async function claimAndCall(
  sender: Sender,
  call: ToolCall,
  before: Loaded<Row> | undefined,
  draft: Draft,
  options: SendOptions & { permit: Permit },
): Promise<Sent | undefined> {
  const { lease, limits, caller } = sender;
  const { database, record } = lease;
  const timeoutMs = call.tool.spec.timeoutMs ?? limits.toolTimeoutMs;
  const resent = before?.value.state === "in-doubt";
  const claimed = await claim(
    sender,
    before,
    {
      ...draft,
      state: "attempted",
      claim: { token: uniqueToken(), mission: record.id, epoch: record.epoch, timeoutMs, resent },
    },
    options,
  );
  if (!claimed) return undefined;

  // Some clients give a thenable that sends again each time it is awaited, so what is kept is a promise of it.
  let work!: Promise<unknown>;
  const dispatch = (context: CallContext): Promise<unknown> => {
    work = (async () => options.permit.run((given) => hookFor(call, draft)(argumentsFor(call), given), context))();
    return work;
  };
  const result = watched(sender.access?.watchers, call.name, draft.undo ? "undo" : "write", () =>
    withDeadline(dispatch, { caller, clock: lease.clock, idempotencyKey: draft.idempotencyKey, timeoutMs }),
  );
  const returned = (value: unknown): WriteResult => doneWith(value, limits.valueBytes);
  const { outcome, error } = await result.then(
    (value) => ({ outcome: returned(value), error: undefined }),
    (error: unknown) => ({ outcome: failureOf(error), error }),
  );
  if (outcome.state === "in-doubt") sender.onDoubt(draft.id);
  const outstanding = error instanceof Timeout && { outstanding: thisProcess(limits.leaseMs) };
  const settled = conclude(sender, claimed, { ...outcome, ...outstanding });
  if (outcome.state === "done") options.onDone?.();
  if (error instanceof Timeout) {
    const late = work.then(returned, (thrown) => failureOf(examinable(thrown)));
    const ended = Promise.allSettled([late, settled]).then(async () => {
      const lateOutcome = await late;
      await settle(database, claimed, lateOutcome).catch(() => keepSettling(database, claimed, lateOutcome));
    });
    void whileOutstanding(lease, draft.id, limits.leaseMs, ended);
  }
  return { row: await settled, error };
}
