import { sameData } from "../data/canonical.ts";
import type { Data } from "../data/data.ts";
import { type CallEntry, type Decision, type Entry, isHeld, isRead, Journal, writeText } from "../ledger/journal.ts";
import type { PlanChanges, PlannedWrite } from "../ledger/outcome.ts";
import type { Reply } from "../lisp/protocol.ts";
import { validate } from "../missions/arguments.ts";
import type { LoopEnding, Paused, Run } from "../missions/frame.ts";
import type { Policy } from "../missions/gate.ts";
import { read, SharedReads } from "../missions/reads.ts";
import { Slots } from "../missions/slots.ts";
import { type Plan, plannedWrites } from "./plan.ts";

/** Runs the mission's job from the top, through this journal and under this policy. */
export type Pass = (journal: Journal, policy: Policy) => Promise<LoopEnding>;

export type Stale = Paused & { changes: PlanChanges };

const replyData = (reply: Reply): Data =>
  "value" in reply ? reply.value : "error" in reply ? { error: reply.error.message } : null;

/** Takes the journal back to just before its first held write, from where the mission goes on under `decision`. */
export function release(journal: Journal, decision: Decision): void {
  const { inForce } = journal;
  const first = inForce.findIndex(isHeld);
  // Reads up to the last write come from the record, so that the program asks for the same writes. Later ones are live.
  const liveFrom = decision.refusal === undefined ? inForce.findLastIndex(isHeld) + 1 : undefined;
  journal.record({
    type: "rewind",
    to: first < 0 ? inForce.length : first,
    liveFrom: first < 0 ? undefined : liveFrom,
    decision,
  });
}

/** Repeats the reads made since the last write that was sent, and gives those whose answer has changed. */
async function changedReads(run: Run, journal: Journal): Promise<Map<Entry, CallEntry>> {
  const { inForce } = journal;
  const since = inForce.findLastIndex((entry) => entry.type === "call" && entry.how === "sent") + 1;
  const [slots, cache] = [new Slots(run.limits.parallel), new SharedReads()];
  const changed = new Map<Entry, CallEntry>();
  const repeat = async (entry: CallEntry): Promise<void> => {
    const granted = run.host.grants.find(entry.name);
    if (granted?.callable.kind !== "tool")
      throw new Error(`The plan read from ${entry.name}, which this runtime does not have.`);
    const call = await validate(granted.name, granted.callable, entry.args);
    const perform = (): Promise<Reply> =>
      "tool" in call ? slots.run(() => read(call, run, run.cancellation)) : Promise.resolve(call);
    const reply = await ("tool" in call && call.tool.spec.cache ? cache.join(call, perform).reply : perform());
    if (!sameData(replyData(reply), replyData(entry.reply))) changed.set(entry, { ...entry, reply });
  };
  await Promise.all(inForce.slice(since).filter(isRead).map(repeat));
  return changed;
}

function lacking(writes: PlannedWrite[], others: PlannedWrite[]): PlannedWrite[] {
  const texts = new Set(others.map(writeText));
  return writes.filter((write) => !texts.has(writeText(write)));
}

/**
 * Checks an approved plan against the world as it is now. Where a read has changed, the mission is rehearsed with the
 * new answers, and the journal takes that rehearsal as its own. Gives how the plan is stale, if it is.
 */
async function refresh(run: Run, journal: Journal, plan: Plan, pass: Pass): Promise<Stale | undefined> {
  const changed = await changedReads(run, journal);
  if (changed.size === 0) return undefined;
  const { inForce } = journal;
  const wasShown = [...changed.values()].some(({ turn }) => journal.at(turn)?.verdict !== undefined);
  const turn = inForce.findLast((entry) => entry.type === "turn" && !entry.address.includes("/"));
  const rewind: Entry = { type: "rewind", to: inForce.findIndex((entry) => changed.has(entry) || isHeld(entry)) };
  const rehearsal = new Journal([...journal.entries.map((entry) => changed.get(entry) ?? entry), rewind]);
  const from = rehearsal.entries.length - 1;
  const ending = await pass(rehearsal, {
    rehearsal: true,
    pauseAfterTurn: Number(turn?.type === "turn" && turn.address),
  });
  for (const entry of rehearsal.entries.slice(from)) journal.record(entry);

  const { writes } = plannedWrites(journal);
  if (!wasShown && sameData(writes.map(writeText), plan.writes.map(writeText))) return undefined;
  const reads = [...changed].map(([before, after]) => ({
    tool: after.name,
    args: after.args,
    before: replyData((before as CallEntry).reply),
    after: replyData(after.reply),
  }));
  const paused: Paused = ending.status === "paused" ? ending : { status: "paused", complete: true };
  return { ...paused, changes: { reads, added: lacking(writes, plan.writes), removed: lacking(plan.writes, writes) } };
}

/** Readies the journal for the mission to go on under a decided plan, unless the plan turns out to be stale. */
export async function enact(run: Run, journal: Journal, plan: Plan, pass: Pass): Promise<Stale | undefined> {
  if (!plan.decision || journal.decided?.decision.plan === plan.id) return undefined;
  const { by, note, asRecorded } = plan.decision;
  const refusal = plan.state === "rejected" ? `${by} rejected this write${note ? `: ${note}` : "."}` : undefined;
  const stale = refusal !== undefined || asRecorded ? undefined : await refresh(run, journal, plan, pass);
  if (!stale) release(journal, { plan: plan.id, by, writes: plan.writes.map(writeText), refusal });
  return stale;
}
