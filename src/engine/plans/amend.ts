import { type DataMap, isDataMap } from "../../data/data.ts";
import type { Journal } from "../../ledger/journal.ts";
import type { PlannedWrite } from "../../ledger/outcome.ts";
import type { Plan, Signoff } from "../../ledger/plans.ts";
import { isKeyArgument } from "../../tools/tool.ts";
import { changesIn, withChanges } from "../gate/edits.ts";
import { spelled } from "../gate/partial-calls.ts";
import { Amended } from "./amended.ts";
import { PlanError } from "./plan-error.ts";
import { sourcesOf } from "./references.ts";

// Deciding a plan in part.

export type Amendments = Pick<Signoff, "by" | "omit" | "keep" | "edit">;

export const amends = ({ omit, keep, edit }: Amendments): boolean => (omit ?? keep ?? edit) !== undefined;

export function checkAmendments({ id, writes }: Plan, { omit = [], keep = [], edit = {} }: Amendments): void {
  if (!Array.isArray(omit) || !Array.isArray(keep))
    throw new PlanError("omit and keep are lists of indexes, such as [3].");
  if (!isDataMap(edit) || !Object.values(edit).every(isDataMap))
    throw new PlanError("edit gives arguments by index, as in { 3: { cents: 500 } }.");
  const edited = Object.keys(edit).map((index) => (/^(0|[1-9]\d*)$/.test(index) ? Number(index) : index));
  for (const index of [...omit, ...keep, ...edited]) {
    if (typeof index !== "number" || !writes[index])
      throw new PlanError(`${id} has no write ${JSON.stringify(index)}. Its ${writes.length} are counted from 0.`);
  }
}

/** Omits each write that refers to an omitted one. */
export function withDependentsOmitted(writes: PlannedWrite[]): PlannedWrite[] {
  const result = [...writes];
  // A parallel branch can be handed a result through an atom, so a source does not always come first.
  for (let isSettled = false; !isSettled; ) {
    isSettled = true;
    for (const [index, write] of result.entries()) {
      const because = write.omitted ? undefined : sourcesOf(write).find((source) => result[source]?.omitted);
      if (because === undefined) continue;
      result[index] = { ...write, omitted: { by: result[because].omitted?.by as string, because } };
      isSettled = false;
    }
  }
  return result;
}

/** The writes that are still to be sent, and come after a newly omitted one with which they share an id. */
export function affectedBy(before: PlannedWrite[], after: PlannedWrite[], journal: Journal): number[] {
  const amended = new Amended(journal);
  const omitted = new Set<string>();
  return after.flatMap((write, index) => {
    if (write.omitted && !before[index].omitted) for (const id of amended.idsOf(write)) omitted.add(id);
    return !write.omitted && omitted.size > 0 && amended.idsOf(write).some((id) => omitted.has(id)) ? [index] : [];
  });
}

function edited(write: PlannedWrite, index: number, given: DataMap, by: string): PlannedWrite {
  const names = new Map(Object.keys(write.args as DataMap).map((name) => [spelled(name), name]));
  const asShown = Object.entries(given).map(([name, value]) => [names.get(spelled(name)) ?? name, value]);
  const changes = changesIn(write.args, withChanges(write.args, Object.fromEntries(asShown)));
  if (Object.keys(changes).length === 0) return write;
  for (const name of Object.keys(changes)) {
    if (isKeyArgument(name)) throw new PlanError(`Write ${index} cannot be edited: an edit cannot change a key.`);
    if (write.references?.some(([first]) => first === name))
      throw new PlanError(`Write ${index} cannot be edited: its ${name} comes from an earlier write.`);
  }
  const args = withChanges(write.args, changes);
  // The summary is of the old arguments, and only a runtime has the tool that could write another.
  return { ...write, args, summary: undefined, edited: { by, from: write.edited?.from ?? write.args } };
}

/** The plan's writes with these changes. Those that have not changed are the same objects. */
export function amendedWrites(
  { writes }: Plan,
  { by, omit = [], keep = [], edit = {} }: Amendments,
  journal: Journal,
): PlannedWrite[] {
  const omitted = new Set(omit);
  const after = withDependentsOmitted(
    writes.map((write, index) => (omitted.has(index) && !write.omitted ? { ...write, omitted: { by } } : write)),
  );
  const kept = new Set([...keep, ...Object.keys(edit).map(Number)]);
  for (const index of kept) {
    const { because } = after[index].omitted ?? {};
    const why = because === undefined ? "" : `, since it refers to write ${because}`;
    if (after[index].omitted) throw new PlanError(`Write ${index} cannot be kept or edited: it is omitted${why}.`);
  }
  const undecided = affectedBy(writes, after, journal).filter((index) => !kept.has(index));
  if (undecided.length > 0) {
    const listed = undecided.slice(0, 20).map((index) => `${index} (${writes[index].tool})`);
    const more = undecided.length > listed.length ? ` and ${undecided.length - listed.length} more` : "";
    const message = `Later writes share an id with one that is omitted: ${listed.join(", ")}${more}. Keep or omit each.`;
    throw new PlanError(message, undecided);
  }
  return after.map((write, index) => (edit[index] ? edited(write, index, edit[index], by) : write));
}
