import { canonical, digest } from "../../data/canonical.ts";
import type { Data } from "../../data/data.ts";
import { type CallEntry, type Entry, isMade, isRead, isUndo, questionText } from "../../ledger/entries.ts";
import type { Journal } from "../../ledger/journal.ts";
import { runtimeFailure, Stop } from "../../ledger/outcome.ts";
import { REFRESH_FAILED } from "../../ledger/plans.ts";
import { readsAfterWrites } from "../../ledger/program-order.ts";
import type { Reply } from "../../lisp/protocol.ts";
import { Semaphore } from "../../supervisors/semaphore.ts";
import { validate } from "../../tools/arguments.ts";
import { argumentsFor } from "../../tools/call.ts";
import type { Run } from "../frame.ts";
import { read, SharedReads } from "../gate/reads.ts";

export const replyData = (reply: Reply): Data =>
  "value" in reply ? reply.value : "error" in reply ? { error: reply.error.message } : null;

/** The plan stays approved and its mission can be resumed, since nothing has been learnt about the world. */
export const unchecked = (why: string): Stop =>
  new Stop(
    runtimeFailure(
      REFRESH_FAILED,
      `The plan could not be checked against the world, so nothing was sent. ${why} Apply it again, or apply it as recorded.`,
    ),
  );

const gaveNoAnswer = (reply: Reply): reply is Reply & { error: { message: string } } =>
  "error" in reply && (reply.error.reason === "tool-error" || reply.error.reason === "tool-timeout");

/** Gives a function that makes a recorded read again. Once one gets no answer where it had one, all of them throw. */
function rereader(run: Run): (entry: CallEntry) => Promise<Reply> {
  const [slots, cache] = [new Semaphore(run.limits.parallel), new SharedReads()];
  let failure: Stop | undefined;
  return async (entry) => {
    const granted = run.host.grants.find(entry.name);
    if (granted?.callable.kind !== "tool") throw unchecked(`It read from ${entry.name}, which this runtime lacks.`);
    const call = await validate(granted.name, granted.callable, entry.args);
    if (!("tool" in call)) return call;
    const { effect, cache: isCached } = call.tool.spec;
    if ((typeof effect === "function" ? effect(argumentsFor(call)) : effect) !== "read")
      throw unchecked(`It read from ${entry.name}, which in this runtime is a write.`);
    const perform = (): Promise<Reply> =>
      slots.run(async () => {
        run.cancellation.throwIfCancelled();
        if (failure) throw failure;
        const reply = await read(call, run, run.cancellation);
        if (!gaveNoAnswer(reply) || gaveNoAnswer(entry.reply)) return reply;
        failure = unchecked(`${reply.error.message.replace(/\.$/, "")}.`);
        throw failure;
      });
    return isCached ? cache.join(call, perform).reply : perform();
  };
}

/** A recorded read, and what it gives now. */
export type Reread = [before: CallEntry, now: CallEntry];

export function reread(run: Run, reads: readonly CallEntry[]): Promise<Reread[]> {
  const again = rereader(run);
  return Promise.all(reads.map(async (entry): Promise<Reread> => [entry, { ...entry, reply: await again(entry) }]));
}

/** What no rehearsal with other answers could take back: a write, an undo, or time that has passed in a wait. */
const isPastRecall = (entry: Entry): boolean =>
  isMade(entry) ||
  (entry.type === "call" &&
    "value" in entry.reply &&
    (entry.kind === "wait" || (isUndo(entry) && !!entry.reply.value)));

/**
 * A read that is `recent` came after the last write that was made, so the mission can be rehearsed with a new answer to
 * it. An `earlier` one cannot, and the mission's own writes may have changed it. Reads that follow the last held
 * write are neither, since no write rests on them.
 */
export function readsToCheck({ entries, inForce }: Journal): { recent: CallEntry[]; earlier: CallEntry[] } {
  // A rewind can take back the entry of a write that a parallel branch made, and the write stands all the same.
  const later = new Set(
    entries.slice(entries.findLastIndex((entry) => entry.type === "attempt" || isPastRecall(entry)) + 1),
  );
  const since = inForce.findLastIndex((entry) => !later.has(entry)) + 1;
  const afresh = new Set(readsAfterWrites(inForce).after);
  const answered = inForce
    .slice(0, since)
    .filter(isRead)
    .filter(({ reply }) => !gaveNoAnswer(reply));
  return {
    recent: inForce
      .slice(since)
      .filter(isRead)
      .filter((entry) => !afresh.has(entry)),
    earlier: [...new Map(answered.map((entry) => [questionText(entry), entry])).values()],
  };
}

const keyOf = (entry: CallEntry): string => digest(questionText(entry));
const digestOf = ({ reply }: CallEntry): string => digest(canonical(replyData(reply)));

export const baselineOf = (rereads: readonly Reread[]): Entry => ({
  type: "baseline",
  reads: Object.fromEntries(rereads.map(([, now]) => [keyOf(now), digestOf(now)])),
});

/** With no baseline, a change that the mission's own writes made cannot be told from another, and so counts too. */
export const differsFromBaseline = ({ baseline }: Journal, [before, now]: Reread): boolean =>
  digestOf(now) !== (baseline?.[keyOf(before)] ?? digestOf(before));

/** A policy decides at once, so the world has had no more time to change than it has in a run with no plan. */
export const isPolicy = (by: string | undefined): boolean => by?.startsWith("policy:") ?? false;

/**
 * Whether the mission has come straight from its own writes or waits, and has waited for no person since. Only then is
 * a change in its earlier reads taken to be its own doing.
 */
export function followsOwnWrites({ entries, decisions }: Journal): boolean {
  // A person's rejection goes on with no look at the world, so their time counts until a later plan has had one.
  if (decisions.findLast(({ by, refusal }) => refusal === undefined || !isPolicy(by))?.refusal !== undefined)
    return false;
  // A vote's group joins the journal after it has won, so the writes that it only replayed are not new.
  const hasVoted = entries.some(({ type }) => type === "vote");
  let [follows, isUndecided] = [false, false];
  for (const entry of entries) {
    if (entry.type === "attempt") isUndecided = false;
    if (entry.type === "attempt" || entry.type === "baseline") follows = false;
    else if (entry.type === "vote") isUndecided = !entry.won && (isUndecided || entry.groups.length > 0);
    // Nothing happens while a vote is undecided. A group that is picked brings only copies of earlier writes and waits.
    else if (!isUndecided && isPastRecall(entry)) follows ||= !(hasVoted && isMade(entry) && entry.how === "replayed");
  }
  return follows;
}

/** For a mission that stops to wait for a person: notes what its earlier reads give, now that its writes are made. */
export async function takeBaseline(run: Run, journal: Journal): Promise<void> {
  // Stages that policies approve would otherwise each repeat the reads of all before them.
  if (!followsOwnWrites(journal) || isPolicy(journal.decided?.decision.by)) return;
  const { earlier } = readsToCheck(journal);
  if (earlier.length === 0) return;
  const rereads = await reread(run, earlier).catch((error) => {
    run.cancellation.throwIfCancelled();
    if (error instanceof Stop) return [];
    throw error;
  });
  journal.record(baselineOf(rereads));
}
