import { type Decision, type Term, writeText } from "../../ledger/entries.ts";
import type { Journal } from "../../ledger/journal.ts";
import type { PlannedWrite } from "../../ledger/outcome.ts";
import { changesIn } from "../gate/edits.ts";
import { heldWrites, sourcesOf } from "./references.ts";

/** What the gate needs in order to know these writes again. They are the journal's held writes, as they were decided. */
export function covering(writes: PlannedWrite[], { inForce }: Journal): Pick<Decision, "writes" | "terms"> {
  const held = heldWrites(inForce);
  const sources = new Set(writes.flatMap(sourcesOf));
  const terms = writes.flatMap(({ tool, args, references, omitted, edited, caution }, index): Term[] => {
    if (!references && !omitted && !edited && !sources.has(index)) return [];
    const edit = edited && {
      by: edited.by,
      changes: changesIn(edited.from, args),
      wasCautioned: caution !== undefined,
    };
    const { args: asked, references: paths } = held[index];
    return [{ index, tool, asked, references: paths, args: args, omittedBy: omitted?.by, edit }];
  });
  return { writes: writes.map(writeText), ...(terms.length > 0 && { terms }) };
}

/** Whether the mission has gone on from this plan. A vote may have released other writes since. */
export const wasEnacted = ({ decided, decisions }: Journal, plan: string): boolean =>
  decided !== undefined && decisions.at(-1)?.plan === plan;
