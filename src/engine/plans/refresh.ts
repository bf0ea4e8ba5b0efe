import { sameData } from "../../data/canonical.ts";
import { type CallEntry, type Entry, isHeld, lineage, writeText } from "../../ledger/entries.ts";
import { Journal } from "../../ledger/journal.ts";
import { type PlanChanges, type PlannedWrite, Stop } from "../../ledger/outcome.ts";
import type { LoopEnding, Paused, Run } from "../frame.ts";
import { plannedWrites } from "./plan.ts";
import {
  baselineOf,
  differsFromBaseline,
  followsOwnWrites,
  isPolicy,
  readsToCheck,
  replyData,
  reread,
  unchecked,
} from "./rereads.ts";

/** `entries` are the mission as it is now. They are to be stored only together with the plan that they give. */
export type Stale = Paused & {
  changes: PlanChanges;
  entries: Entry[];
  /** The indexes of the writes whose edits their tools refused. */
  refused?: ReadonlySet<number>;
};

function lacking(writes: PlannedWrite[], others: PlannedWrite[]): PlannedWrite[] {
  const texts = new Set(others.map(writeText));
  return writes.filter((write) => !texts.has(writeText(write)));
}

/** Runs the mission on a fork of its journal, in which these reads gave their new answers. */
async function rehearseWith(
  run: Run,
  journal: Journal,
  changed: Map<Entry, CallEntry>,
  rehearse: (fork: Journal) => Promise<LoopEnding>,
): Promise<{ fork: Journal; ending: LoopEnding }> {
  const first = journal.inForce.findIndex((entry) => changed.has(entry) || isHeld(entry));
  const rewind: Entry = { type: "rewind", to: first < 0 ? journal.inForce.length : first };
  const fork = new Journal([...journal.entries.map((entry) => changed.get(entry) ?? entry), rewind]);
  const ending = await rehearse(fork).catch((error) => {
    run.cancellation.throwIfCancelled();
    if (!(error instanceof Stop && "error" in error.ending)) throw error;
    throw unchecked(
      `Its reads have changed, and rehearsing it with the new answers failed: ${error.ending.error.message}`,
    );
  });
  return { fork, ending };
}

const OUT_OF_DATE = "Its writes rest on answers that have changed since, and could not be worked out again.";

/**
 * Checks held writes against the world as it is now. Where a read has changed, the mission is rehearsed with the new
 * answers. Gives the entries that bring the journal up to date, or how the writes are stale. Records nothing.
 */
export async function refresh(
  run: Run,
  journal: Journal,
  rehearse: (fork: Journal) => Promise<LoopEnding>,
  by: string,
): Promise<{ entries?: Entry[]; stale?: Stale }> {
  const reads = readsToCheck(journal);
  const isPrompt = isPolicy(by) && followsOwnWrites(journal);
  const rereads = await reread(run, [...reads.recent, ...(isPrompt ? [] : reads.earlier)]);
  const [recent, earlier] = [rereads.slice(0, reads.recent.length), rereads.slice(reads.recent.length)];
  const changed = recent.filter(([before, now]) => !sameData(replyData(before.reply), replyData(now.reply)));
  const outdated = earlier.filter((pair) => differsFromBaseline(journal, pair));
  if (changed.length + outdated.length === 0) return {};
  const { fork, ending } = await rehearseWith(run, journal, new Map(changed), rehearse);
  const entries = fork.entries.slice(journal.entries.length);

  const [planned, { writes }] = [plannedWrites(journal).writes, plannedWrites(fork)];
  const wasShown = changed.some(([{ turn }]) => lineage(turn).some((above) => journal.at(above)?.verdict));
  const caution = wasShown || outdated.length > 0 ? OUT_OF_DATE : undefined;
  if (!caution && sameData(writes.map(writeText), planned.map(writeText))) return { entries };
  if (earlier.length > 0) entries.push(baselineOf(earlier));
  const changes = {
    reads: [...outdated, ...changed].map(([before, now]) => ({
      tool: now.name,
      args: now.args,
      before: replyData(before.reply),
      after: replyData(now.reply),
    })),
    added: lacking(writes, planned),
    removed: lacking(planned, writes),
  };
  const error = ending.status === "subject-failure" ? ending.error : undefined;
  const paused: Paused = ending.status === "paused" ? ending : { status: "paused", complete: !error, error };
  return { stale: { ...paused, caution, changes, entries } };
}
