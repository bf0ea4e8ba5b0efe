import { canonicalSpelling } from "../../data/canonical.ts";
import type { Data } from "../../data/data.ts";
import type { Journal } from "../../ledger/journal.ts";
import type { KnownRows } from "../../ledger/writes/known-rows.ts";
import { type Recorded, withAddedDefaults } from "../../tools/added-defaults.ts";
import type { Asked } from "./partial-calls.ts";

// Rows, plans and decisions know a write by its validated arguments. A deploy that gives its tool a new default adds to
// those, which would make another write of it: one to be paid again, or one that no approval covers. So a write that
// was recorded before keeps the arguments that it was recorded with. The tool is still given its default.

/** By the arguments that each has now, those that it was recorded with. */
type Former = Map<string, Data>;

const byPass = new WeakMap<Journal, Map<string, Promise<Former>>>();

function* recordedWrites(name: string, { entries }: Journal, known: KnownRows): Generator<Recorded> {
  for (const { write } of known.missions.reviewed.values())
    if (write.tool === name && !write.references) yield { args: write.edited?.from ?? write.args };
  for (const entry of entries) {
    if (entry.type !== "call" || entry.write?.tool !== name || entry.references) continue;
    yield { args: entry.write.edited?.from ?? entry.write.args, given: entry.args };
  }
  for (const row of known.all) if (row.tool === name && !row.prunedAt && row.editedBy === undefined) yield row;
}

async function formerOf(call: Asked, journal: Journal, known: KnownRows): Promise<Former> {
  const former: Former = new Map();
  for (const recorded of [...recordedWrites(call.name, journal, known)]) {
    const now = await withAddedDefaults(call, recorded);
    if (now !== undefined) former.set(canonicalSpelling(now), recorded.args);
  }
  return former;
}

/** The call with the arguments that it had when it was first held or made, if its tool has gained defaults since. */
export async function asRecorded(call: Asked, journal: Journal, known: KnownRows): Promise<Asked> {
  const byTool = byPass.get(journal) ?? new Map<string, Promise<Former>>();
  if (!byTool.has(call.name)) byPass.set(journal, byTool.set(call.name, formerOf(call, journal, known)));
  const former = await byTool.get(call.name);
  const { original, marks } = call;
  const args = former?.size && !call.unknowns ? former.get(canonicalSpelling((original ?? call).args)) : undefined;
  if (args === undefined) return call;
  if (!original || !marks?.edited) return { ...call, args };
  return { ...call, original: { ...original, args }, marks: { ...marks, edited: { ...marks.edited, from: args } } };
}
