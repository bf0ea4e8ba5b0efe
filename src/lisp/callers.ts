import { findBuiltin, macrosByName } from "./analyser/names.ts";
import type { Cell } from "./compiler/compile.ts";
import { type Form, list, literal, mentions, symbol } from "./forms.ts";
import { spend } from "./machine.ts";
import { read } from "./reader.ts";
import type { Fn } from "./values/types.ts";

/** An offset before this turn's source, which errors report as being in an earlier turn. */
const EARLIER = -1;

const placedEarlier = (form: Form): Form =>
  "items" in form ? { ...form, at: EARLIER, items: form.items.map(placedEarlier) } : { ...form, at: EARLIER };

/**
 * A `def` for each function of `scope` that refers to one of `names`, or to such a function. One that closes over
 * locals is left out, and so is one whose source would now mean something else.
 */
export function callersOf(names: string[], cells: readonly Cell[], scope: object): Form[] {
  const shadowing = cells.map(({ name }) => name).filter((name) => findBuiltin(name) || macrosByName.has(name));
  const changed = new Set(names);
  const found = new Map<Cell, Form>();
  for (const callee of changed) {
    spend(cells.length);
    for (const cell of cells) {
      const origin = typeof cell.value === "function" ? (cell.value as Fn).origin : undefined;
      if (!origin || !("source" in origin) || origin.scope !== scope || origin.captured > 0) continue;
      if (found.has(cell) || cell.name === callee || !origin.names.includes(callee)) continue;
      const fn = placedEarlier(read(origin.source())[0]);
      if (shadowing.some((name) => !origin.names.includes(name) && mentions(fn, name))) continue;
      const doc = cell.doc === undefined ? [] : [literal(cell.doc, EARLIER)];
      found.set(cell, list([symbol("def", EARLIER), symbol(cell.name, EARLIER), ...doc, fn], EARLIER));
      changed.add(cell.name);
    }
  }
  return [...found.values()];
}
