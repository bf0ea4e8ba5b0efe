import { digest } from "../../data/canonical.ts";
import type { Journal } from "../../ledger/journal.ts";
import type { Caution } from "../../ledger/outcome.ts";
import type { Reviewers } from "../../ledger/reviews.ts";
import { Subjects } from "../../ledger/writes/subjects.ts";
import type { Run } from "../frame.ts";
import { type Referring, replacing } from "./references.ts";
import { isPolicy } from "./rereads.ts";

type Write = Referring & { tool: string };

/** Writes that reviewers omitted, edited or rejected, by what they were about, so that a write which is like one stands out. */
export class Amended {
  private readonly subjects: Subjects;
  private readonly omitted = new Map<string, string>();
  /** By tool, the latest caution, and the caution for each id. The empty id is that of a write with none. */
  private readonly byTool = new Map<string, { latest: Caution; ids: Map<string, Caution> }>();

  constructor(journal: Journal) {
    this.subjects = new Subjects(journal);
  }

  /** As digests, which is how a pruned plan keeps them. */
  idsOf(write: Referring): string[] {
    return this.subjects.of(replacing(write, () => null)).ids.map((id) => digest(id));
  }

  add(write: Write, reviewers: Reviewers): void {
    this.addByIds(write.tool, this.idsOf(write), reviewers);
  }

  addByIds(tool: string, ids: string[], { omittedBy, editedBy, rejectedBy }: Reviewers): void {
    const by = omittedBy ?? editedBy ?? rejectedBy;
    if (by === undefined) return;
    const latest: Caution =
      rejectedBy === undefined
        ? { reason: "was-amended", message: `It may be a write that ${by} omitted or edited.` }
        : { reason: "was-rejected", message: `It may be a write that ${rejectedBy} rejected.` };
    const ofTool = { latest, ids: this.byTool.get(tool)?.ids ?? new Map<string, Caution>() };
    this.byTool.set(tool, ofTool);
    for (const id of ids.length > 0 ? ids : [""]) ofTool.ids.set(id, latest);
    if (omittedBy !== undefined) for (const id of ids) this.omitted.set(id, by);
  }

  cautionFor(write: Write): Caution | undefined {
    if (this.byTool.size === 0) return undefined;
    const ids = this.idsOf(write);
    const among = <T>(known?: Map<string, T>) => [...ids, ""].map((id) => known?.get(id)).find(Boolean);
    const omitter = among(this.omitted);
    if (omitter) return { reason: "was-amended", message: `It shares an id with a write that ${omitter} omitted.` };
    const ofTool = this.byTool.get(write.tool);
    return ids.length === 0 ? ofTool?.latest : among(ofTool?.ids);
  }
}

/**
 * What people said in the plans of a session's or a chat's earlier programs. This one has had no plan, so nothing else
 * would hold the same write in other words. A policy can judge that for itself.
 */
export function amendedEarlier({ known, host }: Run, journal: Journal): Amended | undefined {
  if (!known?.missions.reviewed.size && !known?.missions.prunedReviews.length) return undefined;
  const amended = new Amended(journal);
  for (const review of known.missions.prunedReviews)
    if (!isPolicy(review.rejectedBy)) amended.addByIds(host.grants.currentName(review.tool), review.ids, review);
  for (const { write, reviewers } of known.missions.reviewed.values())
    if (!isPolicy(reviewers.rejectedBy))
      amended.add({ ...write, tool: host.grants.currentName(write.tool) }, reviewers);
  return amended;
}
