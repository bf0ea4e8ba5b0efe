import { sameData } from "../../data/canonical.ts";
import { toData } from "../../data/convert.ts";
import { type Data, isDataMap } from "../../data/data.ts";
import type { Ballot } from "../../ledger/entries.ts";
import type { Journal } from "../../ledger/journal.ts";
import type { Group, Stance } from "../../ledger/outcome.ts";
import type { Reference } from "../../lisp/values/references.ts";
import { withoutKey } from "../../tools/arguments.ts";
import type { Paused } from "../frame.ts";
import { heldWrites, indexesOf, renumbered } from "../plans/references.ts";
import type { Compare } from "./settings.ts";

const NOISE = 1e-12;
/** However large an amount is, a hundredth of a cent is a difference, as long as a double can hold it. */
const MOST_NOISE = 1e-4;

function sameNumber(a: number, b: number): boolean {
  if (Number.isSafeInteger(a) && Number.isSafeInteger(b)) return a === b;
  if (!Number.isFinite(a) || !Number.isFinite(b)) return Object.is(a, b);
  // What should have cancelled to zero has no size of its own to be measured against.
  const size = a === 0 || b === 0 ? 1 : Math.max(Math.abs(a), Math.abs(b));
  return Math.abs(a - b) <= Math.max(Math.min(NOISE * size, MOST_NOISE), 4 * Number.EPSILON * size);
}

/** Equal but for the order of maps and the rounding of floats. Whole numbers are compared exactly. */
export function sameValue(a: Data, b: Data): boolean {
  if (typeof a === "number" && typeof b === "number") return sameNumber(a, b);
  if (Array.isArray(a))
    return Array.isArray(b) && a.length === b.length && a.every((item, index) => sameValue(item, b[index]));
  if (!isDataMap(a) || !isDataMap(b)) return a === b;
  const keys = Object.keys(a);
  return (
    keys.length === Object.keys(b).length && keys.every((key) => Object.hasOwn(b, key) && sameValue(a[key], b[key]))
  );
}

/** The same writes in the same order, exactly, but for how their idempotency keys are spelled. */
export function sameWrites(a: Stance["writes"], b: Stance["writes"]): boolean {
  return (
    a.length === b.length &&
    a.every(({ tool, args }, index) => tool === b[index].tool && sameData(withoutKey(args), withoutKey(b[index].args)))
  );
}

/** A `compare` that throws has not said that they agree. It gets copies, so that it cannot change the result. */
export function agree(a: Stance, b: Stance, compare?: Compare): boolean {
  if (a.complete !== b.complete || !sameWrites(a.writes, b.writes)) return false;
  if (!a.complete || !compare) return sameValue(a.value, b.value);
  try {
    return compare(toData(a.value), toData(b.value)) === true;
  } catch {
    return false;
  }
}

function withIndexes(value: Data, indexes: Map<number, number>): Data {
  if (Array.isArray(value)) return value.map((item) => withIndexes(item, indexes));
  if (!isDataMap(value)) return value;
  if (indexes.has(value.$pending as number)) return renumbered(value as Reference, indexes);
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, withIndexes(item, indexes)]));
}

/** Two programs can take the same value from a result in different ways, so that is compared once it is known. */
function isDerived(value: Data): boolean {
  if (typeof value !== "object" || value === null) return false;
  return "$str" in value || ("$pending" in value && "path" in value) || Object.values(value).some(isDerived);
}

/** What a pass through this journal stands for, given how it ended. */
export function stanceOf(journal: Journal, ending: Paused | { status: "returned"; value: Data }): Stance {
  if (ending.status === "returned") return { value: ending.value, writes: [], complete: true };
  const held = heldWrites(journal.inForce);
  const writes = held.map(({ write: { tool, args } }) => ({ tool, args }));
  const { value = null, pending, complete } = ending;
  if (pending && isDerived(value)) return { value: null, writes, complete: false };
  return { value: pending ? withIndexes(value, indexesOf(held)) : value, writes, complete };
}

/** Puts a ballot in the first group that it agrees with, or in a new one, and gives that group. */
export function file(
  groups: Group[],
  { candidate, stance }: Pick<Ballot, "candidate" | "stance">,
  compare?: Compare,
): Group | undefined {
  if (!stance) return undefined;
  const group = groups.find((other) => agree(other, stance, compare));
  if (group) group.candidates.push(candidate);
  else groups.push({ ...stance, candidates: [candidate] });
  return group ?? groups.at(-1);
}
