import { sameData } from "../../data/canonical.ts";
import { type Entry, meansMade, writeText } from "../../ledger/entries.ts";
import type { Journal } from "../../ledger/journal.ts";
import type { Effect, PlannedWrite } from "../../ledger/outcome.ts";
import type { Plan } from "../../ledger/plans.ts";
import { combined } from "../gate/review.ts";
import { withDependentsOmitted } from "./amend.ts";
import { Amended } from "./amended.ts";
import { wasEnacted } from "./decision.ts";
import { demandsOf } from "./plan.ts";

// What came of a plan's writes, and what the next plan takes over from it.

/** The plan's writes, each with its state now that the mission has run on from the decision. */
export function withStates({ id, writes }: Plan, { entries }: Journal, next: Plan | undefined): PlannedWrite[] {
  const released = entries.findLastIndex((entry) => entry.type === "rewind" && entry.decision?.plan === id);
  const states = new Map<string, Effect["state"]>();
  const since: Entry[] = released < 0 ? [] : entries.slice(released);
  for (const entry of since) {
    if (entry.type !== "call" || !entry.write || (entry.how !== "sent" && entry.how !== "replayed")) continue;
    states.set(writeText(entry.write), meansMade(entry.reply) ? "done" : "declined");
  }
  const waiting = new Set(next?.writes.map(writeText));
  return writes.map((write) => {
    const text = writeText(write);
    return {
      ...write,
      state: write.omitted ? "omitted" : (states.get(text) ?? (waiting.has(text) ? "held" : "unsent")),
    };
  });
}

/** A stale plan's omissions and edits never reached the journal, so the plan that takes its place starts with them. */
function inherited(next: Plan, stale: Plan, journal: Journal, refused: ReadonlySet<number>): Plan {
  const amended = new Amended(journal);
  for (const write of stale.writes) amended.add(write, { omittedBy: write.omitted?.by, editedBy: write.edited?.by });
  const before = new Map(stale.writes.map((write, index) => [writeText(write), index]));
  const writes = withDependentsOmitted(
    next.writes.map((write) => {
      const index = before.get(writeText(write));
      if (index === undefined || refused.has(index)) {
        const caution = combined(write.caution, amended.cautionFor(write));
        return caution ? { ...write, caution } : write;
      }
      const { omitted, edited, args, summary, approvers, expiresMs } = stale.writes[index];
      if (omitted) return omitted.because === undefined ? { ...write, omitted } : write;
      return edited && !sameData(args, write.args) ? { ...write, edited, args, summary, approvers, expiresMs } : write;
    }),
  );
  return { ...next, writes, ...demandsOf(writes, next.createdAt) };
}

/** `next`, with how it differs from the plan before it. `refused` are the edits of that one that could not be made. */
export function following(next: Plan, earlier: Plan, journal: Journal, refused: ReadonlySet<number> = new Set()): Plan {
  if (!earlier.decision) return next;
  const isStale = !wasEnacted(journal, earlier.id);
  const plan = isStale ? inherited(next, earlier, journal, refused) : next;
  const before = withStates(earlier, journal, plan);
  const waiting = new Set(before.filter(({ state }) => state !== "done").map(writeText));
  const added = plan.writes.flatMap((write, index) => (waiting.has(writeText(write)) ? [] : [index]));
  const removed = before.filter(({ state }) => state === "unsent" || (state === "omitted" && !isStale));
  const { by, note } = earlier.decision;
  return { ...plan, follows: { plan: earlier.id, by, note, added, removed } };
}
