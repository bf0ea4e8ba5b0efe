import { Thrown } from "../errors.ts";
import { machine, spend } from "../machine.ts";
import { Cells, Container, drop, type Lazy, toArray } from "../values/sequence.ts";
import { CHUNK } from "../values/trie.ts";
import { type Fn, isMap, isVector, LispSet, Opaque, Reach, Sequence, type Value } from "../values/types.ts";

// Over an endless sequence, a callback that calls an unknown function has to stay lazy. If that function calls a tool,
// reading an item is an error. Were no item read, the calls would be dropped in silence, so that is an error too.

/** What each endless sequence was made from, which cannot be learned by reading it. */
const ingredients = new WeakMap<Sequence, Value>();

export function madeFrom(sequence: Sequence, parts: Value): Sequence {
  ingredients.set(sequence, parts);
  return sequence;
}

/** The values that can be got from this one. It runs none of the program. */
function partsOf(value: Value): readonly (Value | undefined)[] {
  if (typeof value === "function") {
    const { origin } = value as Fn;
    return origin && "values" in origin ? origin.values() : origin && "args" in origin ? origin.args : [];
  }
  if (value instanceof Sequence) return value instanceof Cells ? [value.items, value.next] : [ingredients.get(value)];
  if (value instanceof Opaque) return [value instanceof Container ? value.contents : value.held?.()];
  return isVector(value) || isMap(value) || value instanceof LispSet ? toArray(value) : [];
}

function holdsGate(root: Value, seen: Set<Value>): boolean {
  const waiting: (Value | undefined)[] = [root];
  while (waiting.length > 0) {
    const value = waiting.pop();
    spend(1);
    if ((typeof value !== "object" && typeof value !== "function") || seen.has(value)) continue;
    if (typeof value === "function" && (value as Fn).reach === Reach.gate) return true;
    seen.add(value);
    for (const part of partsOf(value)) waiting.push(part);
  }
  return false;
}

/**
 * A tool may only be within reach, as in a map of options. So the first items are read, as Clojure reads a chunk ahead:
 * that must call no tool and change nothing. Any other exception is kept for whoever asks for that item.
 */
function provesPure(sequence: Lazy, changes: () => number): boolean {
  const before = changes();
  try {
    drop(CHUNK, sequence);
  } catch (error) {
    if (!(error instanceof Thrown) || error.isA("IllegalStateException")) return false;
  }
  return changes() === before;
}

export function endlessCalls(): Thrown {
  return new Thrown(
    "IllegalStateException",
    "Tool calls in a sequence function all run at once, and this sequence is endless.",
    {
      hint: "Bound the sequence first, or page with loop/recur.",
    },
  );
}

/** The endless sequences of one turn whose callbacks might call a tool. */
export class Suspects {
  private readonly all: { sequence: Lazy; at: number }[] = [];

  add(sequence: Lazy): void {
    if (this.all.at(-1)?.sequence.realised) this.all.pop();
    this.all.push({ sequence, at: machine.at });
  }

  /** Throws if one was never read, and may have been meant to call a tool. `changes` counts the turn's effects. */
  refuseUnread(changes: () => number): void {
    const seen = new Set<Value>();
    const unread = this.all.splice(0).filter(({ sequence }) => !sequence.realised);
    for (const { sequence, at } of unread) {
      if (!holdsGate(sequence, seen)) continue;
      // That search stopped early, so what it saw may hold a tool.
      seen.clear();
      if (provesPure(sequence, changes)) continue;
      machine.at = at;
      throw endlessCalls();
    }
  }
}
