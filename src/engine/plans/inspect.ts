import type { DataMap } from "../../data/data.ts";
import type { Journal } from "../../ledger/journal.ts";
import type { PlannedWrite } from "../../ledger/outcome.ts";
import type { Grants } from "../../tools/grants.ts";
import { changesIn, editedCall } from "../gate/edits.ts";
import { type Asker, needsApproval, reviewOf } from "../gate/review.ts";
import { heldWrites } from "./references.ts";

/** Puts a plan's edited writes to their tools. Gives them as the tools take them, and by index why any is refused. */
export async function inspect(
  writes: PlannedWrite[],
  journal: Journal,
  grants: Grants,
  asker: Asker,
): Promise<{ writes: PlannedWrite[]; refused: Map<number, string> }> {
  const held = heldWrites(journal.inForce);
  const result = { writes: [...writes], refused: new Map<number, string>() };
  for (const [index, write] of writes.entries()) {
    const granted = grants.find(write.tool);
    if (!write.edited || write.omitted || granted?.callable.kind !== "tool") continue;
    const edit = { by: write.edited.by, changes: changesIn(write.edited.from, write.args) };
    const call = await editedCall(
      { name: granted.name, tool: granted.callable, caller: asker.caller },
      held[index],
      edit,
    );
    if (typeof call === "string") {
      result.refused.set(index, `Write ${index} cannot be edited: ${call}`);
      continue;
    }
    const others = () => structuredClone(writes.slice(0, index).filter(({ omitted }) => !omitted));
    const review = reviewOf(call, await needsApproval(call, others, asker));
    // Nobody can get round a second approver by editing a write down.
    const approvers = Math.max(write.approvers ?? 0, review.approvers ?? 0) || undefined;
    const expiresMs = write.expiresMs ?? review.expiresMs;
    result.writes[index] = { ...write, args: call.args as DataMap, summary: review.summary, approvers, expiresMs };
  }
  return result;
}
