import { addressOf, type CallEntry, type Entry, isHeld, isRead } from "./entries.ts";

// The order of calls as the program has it, whatever order its parallel branches happened to reach them in.

/** The held writes among these entries, in the order of the program. */
export const heldCalls = (entries: readonly Entry[]): CallEntry[] => inProgramOrder(entries.filter(isHeld));

const stepsOf = (address: string): number[] => address.split(/[./~]/).map(Number);

function bySteps(a: number[], b: number[]): number {
  const index = a.findIndex((step, depth) => step !== b[depth]);
  return index < 0 ? 0 : a[index] - b[index];
}

export const byProgramOrder = (one: string, other: string): number => bySteps(stepsOf(one), stepsOf(other));

export function inProgramOrder<Call extends CallEntry>(calls: readonly Call[]): Call[] {
  const placed = calls.map((call) => ({ call, steps: stepsOf(addressOf(call)) }));
  return placed.sort((a, b) => bySteps(a.steps, b.steps)).map(({ call }) => call);
}

/** Each sequence that an address is part of (turns, a branch's requests, a retry's attempts), and its place there. */
function placesOf(address: string): [sequence: string, place: number][] {
  const places: [string, number][] = [];
  let sequence = "";
  for (const part of address.split(/[/~]/)) {
    for (const [index, step] of part.split(".").entries()) {
      // Every other step of a request's id names a parallel branch, and those have no order.
      if (index % 2 === 0) places.push([sequence, Number(step)]);
      sequence += `${step}.`;
    }
    sequence += "/";
  }
  return places;
}

/** Says whether a call must come before or after any of a set of calls, across branches and child agents. */
export class Precedence {
  private readonly spans = new Map<string, { first: number; last: number }>();

  constructor(calls: readonly CallEntry[] = []) {
    for (const call of calls) this.add(addressOf(call));
  }

  add(address: string): void {
    for (const [sequence, place] of placesOf(address)) {
      const { first = place, last = place } = this.spans.get(sequence) ?? {};
      this.spans.set(sequence, { first: Math.min(first, place), last: Math.max(last, place) });
    }
  }

  followsAny(address: string): boolean {
    return placesOf(address).some(([sequence, place]) => (this.spans.get(sequence)?.first ?? place) < place);
  }

  precedesAny(address: string): boolean {
    return placesOf(address).some(([sequence, place]) => (this.spans.get(sequence)?.last ?? place) > place);
  }
}

/** Whether two calls of one attempt are in parallel branches, so that the program gives them no order. */
export function areParallel(one: string, other: string): boolean {
  const order = new Precedence();
  order.add(one);
  return one !== other && !order.followsAny(other) && !order.precedesAny(other);
}

/**
 * The reads that follow a held write, and so did not see it: `between` it and another, or `after` the last. All are made
 * afresh once the writes before them are.
 */
export function readsAfterWrites(entries: readonly Entry[]): { between: CallEntry[]; after: CallEntry[] } {
  const held = new Precedence(entries.filter(isHeld));
  const reads = { between: [] as CallEntry[], after: [] as CallEntry[] };
  for (const read of entries.filter(isRead)) {
    const address = addressOf(read);
    if (held.followsAny(address)) reads[held.precedesAny(address) ? "between" : "after"].push(read);
  }
  return reads;
}
