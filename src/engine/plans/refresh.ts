import { sameData } from "../../data/canonical.ts";
import type { Data } from "../../data/data.ts";
import { type CallEntry, type Entry, isHeld, isRead, lineage, writeText } from "../../ledger/entries.ts";
import { Journal } from "../../ledger/journal.ts";
import { type PlanChanges, type PlannedWrite, runtimeFailure, Stop } from "../../ledger/outcome.ts";
import { type Plan, REFRESH_FAILED } from "../../ledger/plans.ts";
import { readsAfterWrites } from "../../ledger/program-order.ts";
import type { Reply } from "../../lisp/protocol.ts";
import { Semaphore } from "../../supervisors/semaphore.ts";
import { validate } from "../../tools/arguments.ts";
import { argumentsFor } from "../../tools/call.ts";
import type { LoopEnding, Paused, Run } from "../frame.ts";
import { read, SharedReads } from "../gate/reads.ts";
import { plannedWrites } from "./plan.ts";

/** `entries` are the mission as it is now. They are to be stored only together with the plan that they give. */
export type Stale = Paused & { changes: PlanChanges; entries: Entry[] };

const replyData = (reply: Reply): Data =>
  "value" in reply ? reply.value : "error" in reply ? { error: reply.error.message } : null;

/** The plan stays approved and its mission can be resumed, since nothing has been learnt about the world. */
const unchecked = (why: string): Stop =>
  new Stop(
    runtimeFailure(
      REFRESH_FAILED,
      `The plan could not be checked against the world, so nothing was sent. ${why} Apply it again, or apply it as recorded.`,
    ),
  );

const gaveNoAnswer = (reply: Reply): reply is Reply & { error: { message: string } } =>
  "error" in reply && (reply.error.reason === "tool-error" || reply.error.reason === "tool-timeout");

/** Repeats the reads made since the last write that was sent, and gives those whose answer has changed. */
async function changedReads(run: Run, { inForce }: Journal): Promise<Map<Entry, CallEntry>> {
  const since = inForce.findLastIndex((entry) => entry.type === "call" && entry.how === "sent") + 1;
  const madeAfresh = new Set(readsAfterWrites(inForce).live);
  const reads = inForce
    .slice(since)
    .filter(isRead)
    .filter((entry) => !madeAfresh.has(entry));
  const [slots, cache] = [new Semaphore(run.limits.parallel), new SharedReads()];
  let failure: Stop | undefined;

  const repeat = async (entry: CallEntry): Promise<Reply> => {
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
  const replies = await Promise.all(reads.map(repeat));
  return new Map(
    reads.flatMap((entry, index): [Entry, CallEntry][] =>
      sameData(replyData(replies[index]), replyData(entry.reply)) ? [] : [[entry, { ...entry, reply: replies[index] }]],
    ),
  );
}

function lacking(writes: PlannedWrite[], others: PlannedWrite[]): PlannedWrite[] {
  const texts = new Set(others.map(writeText));
  return writes.filter((write) => !texts.has(writeText(write)));
}

/**
 * Checks an approved plan against the world as it is now. Where a read has changed, the mission is rehearsed with the
 * new answers. Gives the entries that bring the journal up to date, or how the plan is stale. Records nothing.
 */
export async function refresh(
  run: Run,
  journal: Journal,
  plan: Plan,
  rehearse: (fork: Journal) => Promise<LoopEnding>,
): Promise<{ entries?: Entry[]; stale?: Stale }> {
  const changed = await changedReads(run, journal);
  if (changed.size === 0) return {};
  const rewind: Entry = {
    type: "rewind",
    to: journal.inForce.findIndex((entry) => changed.has(entry) || isHeld(entry)),
  };
  const fork = new Journal([...journal.entries.map((entry) => changed.get(entry) ?? entry), rewind]);
  const ending = await rehearse(fork).catch((error) => {
    run.cancellation.throwIfCancelled();
    if (!(error instanceof Stop && "error" in error.ending)) throw error;
    throw unchecked(
      `Its reads have changed, and rehearsing it with the new answers failed: ${error.ending.error.message}`,
    );
  });
  const entries = fork.entries.slice(journal.entries.length);

  const { writes } = plannedWrites(fork);
  const wasShown = [...changed.values()].some(({ turn }) => lineage(turn).some((above) => journal.at(above)?.verdict));
  if (!wasShown && sameData(writes.map(writeText), plan.writes.map(writeText))) return { entries };
  const reads = [...changed].map(([before, after]) => ({
    tool: after.name,
    args: after.args,
    before: replyData((before as CallEntry).reply),
    after: replyData(after.reply),
  }));
  const error = ending.status === "subject-failure" ? ending.error : undefined;
  const paused: Paused = ending.status === "paused" ? ending : { status: "paused", complete: !error, error };
  const changes = { reads, added: lacking(writes, plan.writes), removed: lacking(plan.writes, writes) };
  return { stale: { ...paused, changes, entries } };
}
