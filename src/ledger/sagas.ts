import type { DataMap } from "../data/data.ts";
import { addressOf, type CallEntry, isHeld, isMade, isWithin } from "./entries.ts";
import type { Journal } from "./journal.ts";

/** Whether an address lies within some stretch of a program. */
export type Span = (address: string) => boolean;

/**
 * The body of a saga, given the request that ended it, or the one that began it if it never ended. A branch numbers its
 * requests and forks in order, and whatever a fork or a child agent does has an address that starts with theirs.
 */
export function bodyOf({ turn, id, args }: Pick<CallEntry, "turn" | "id" | "args">): Span {
  const cut = id.lastIndexOf(".") + 1;
  const [branch, own] = [`${turn}/${id.slice(0, cut)}`, Number(id.slice(cut))];
  const began = (args as DataMap).began as number | undefined;
  const [from, to] = began === undefined ? [own, Infinity] : [began, own];
  return (address) => {
    const place = address.startsWith(branch) ? Number.parseInt(address.slice(branch.length), 10) : -1;
    return place > from && place < to;
  };
}

/**
 * The bodies of the sagas that have not ended well, in one turn and the agents that it called, or else in all. A body
 * that ran to its end with a write held has not ended, since that write is yet to be made.
 */
export function unfinishedBodies({ inForce }: Journal, turn?: string): Span[] {
  const held = inForce.filter(isHeld).map(addressOf);
  const open = new Map<string, CallEntry>();
  for (const entry of inForce) {
    if (entry.type !== "call" || entry.kind !== "saga" || !isWithin(entry.turn, turn ?? entry.turn)) continue;
    const began = entry.id.replace(/\d+$/, (own) => String((entry.args as DataMap).began ?? own));
    const address = addressOf({ turn: entry.turn, id: began });
    if (entry.name === "commit" && !held.some(bodyOf(entry))) open.delete(address);
    else open.set(address, entry);
  }
  return [...open.values()].map(bodyOf);
}

/** Whether this call of a failed turn came after a write of its saga, which the failure has undone. */
export function followsUndoneWrite(journal: Journal, call: CallEntry): boolean {
  const bodies = unfinishedBodies(journal).filter((body) => body(addressOf(call)));
  const before = journal.inForce.slice(0, journal.inForce.indexOf(call)).filter(isMade);
  return before.some((made) => made.write.undoable && bodies.some((body) => body(addressOf(made))));
}
