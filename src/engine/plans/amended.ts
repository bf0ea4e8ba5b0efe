import type { Journal } from "../../ledger/journal.ts";
import type { Caution } from "../../ledger/outcome.ts";
import { Subjects } from "../../ledger/writes/subjects.ts";
import { type Referring, replacing } from "./references.ts";

type Write = Referring & { tool: string };

/** Writes that reviewers omitted or edited, by what they were about, so that a write which is like one stands out. */
export class Amended {
  private readonly subjects: Subjects;
  private readonly omitted = new Map<string, string>();
  /** By tool, the latest reviewer, and the reviewer for each id. The empty id is that of a write with none. */
  private readonly byTool = new Map<string, { by: string; ids: Map<string, string> }>();

  constructor(journal: Journal) {
    this.subjects = new Subjects(journal);
  }

  idsOf(write: Referring): string[] {
    return this.subjects.of(replacing(write, () => null)).ids;
  }

  add(write: Write, { omittedBy, editedBy }: { omittedBy?: string | undefined; editedBy?: string | undefined }): void {
    const by = omittedBy ?? editedBy;
    if (by === undefined) return;
    const ids = this.idsOf(write);
    const ofTool = { by, ids: this.byTool.get(write.tool)?.ids ?? new Map<string, string>() };
    this.byTool.set(write.tool, ofTool);
    for (const id of ids.length > 0 ? ids : [""]) ofTool.ids.set(id, by);
    if (omittedBy !== undefined) for (const id of ids) this.omitted.set(id, by);
  }

  cautionFor(write: Write): Caution | undefined {
    if (this.byTool.size === 0) return undefined;
    const ids = this.idsOf(write);
    const among = (known?: Map<string, string>) => [...ids, ""].map((id) => known?.get(id)).find(Boolean);
    const omitter = among(this.omitted);
    if (omitter) return { reason: "was-amended", message: `It shares an id with a write that ${omitter} omitted.` };
    const ofTool = this.byTool.get(write.tool);
    const by = ids.length === 0 ? ofTool?.by : among(ofTool?.ids);
    return by ? { reason: "was-amended", message: `It may be a write that ${by} omitted or edited.` } : undefined;
  }
}
