import { spend } from "../machine.ts";
import { after, Cells, EMPTY, isEndless, Lazy, toSequence } from "./sequence.ts";
import { CHUNK } from "./trie.ts";
import { type Chunk, isArray, Sequence, type Value } from "./types.ts";

// Sequences made from several others.

/**
 * One sequence and then another. A join whose left side is a join is rotated before it is read, so a sequence built
 * by `concat` in a loop needs no stack, and an item does not pass through every join above it.
 */
class Joined extends Sequence {
  readonly size: number;
  private left: Sequence;
  private right: Sequence;
  private chunk: Chunk | null | undefined = undefined;

  constructor(left: Sequence, right: Sequence) {
    super();
    this.left = left;
    this.right = right;
    const total = left.size + right.size;
    this.size = total < Infinity && (left.size < 0 || right.size < 0) ? -1 : total;
  }

  force(): Chunk | null {
    if (this.chunk !== undefined) return this.chunk;
    let { left, right } = this;
    for (;;) {
      spend(2);
      if (left instanceof Joined && left.chunk === undefined) {
        right = join(left.right, right);
        left = left.left;
        continue;
      }
      const chunk = left.force();
      if (chunk === null && right !== EMPTY) {
        left = right;
        right = EMPTY;
        continue;
      }
      this.left = this.right = EMPTY;
      this.chunk = chunk && new Cells(chunk.items, chunk.start, join(chunk.next ?? EMPTY, right));
      return this.chunk;
    }
  }
}

export function join(left: Sequence, right: Sequence): Sequence {
  if (left.size === 0) return right;
  return right.size === 0 ? left : new Joined(left, right);
}

/** The items of each collection in `colls`, realised as they are needed. */
export function concatenate(colls: Value): Sequence {
  const outer = toSequence(colls);
  const produce = (): Value => {
    const chunk = outer.force();
    if (chunk === null) return null;
    // A run of short vectors, the usual case, becomes one chunk.
    const items: Value[] = [];
    let index = chunk.start;
    for (; index < chunk.items.length && items.length < CHUNK; index++) {
      const inner = chunk.items[index];
      if (isArray(inner) && inner.length <= CHUNK) for (const item of inner) items.push(item);
      else if (inner !== null) break;
    }
    const taken = index - chunk.start;
    spend(taken);
    const following = concatenate(after(chunk, taken || 1));
    if (taken === 0) {
      const inner = toSequence(chunk.items[index]);
      const head = inner.force();
      return head === null ? following : new Cells(head.items, head.start, join(head.next ?? EMPTY, following));
    }
    return items.length > 0 ? new Cells(items, 0, following) : following;
  };
  return outer.size === 0 ? EMPTY : new Lazy(produce, isEndless(outer) ? Infinity : -1);
}

function rowAt(chunks: readonly Chunk[], index: number): Value[] {
  if (chunks.length === 2) return [chunks[0].items[chunks[0].start + index], chunks[1].items[chunks[1].start + index]];
  const row: Value[] = [];
  for (const { items, start } of chunks) row.push(items[start + index]);
  return row;
}

/** Vectors of the collections' first items, second items and so on. It reads none further than it must. */
export function zipped(colls: readonly Value[]): Sequence {
  const sequences = colls.map(toSequence);
  const produce = (): Value => {
    const chunks: Chunk[] = [];
    let length = CHUNK;
    for (const sequence of sequences) {
      const chunk = sequence.force();
      if (chunk === null) return null;
      chunks.push(chunk);
      length = Math.min(length, chunk.items.length - chunk.start);
    }
    spend(length * chunks.length);
    const rows: Value[] = [];
    for (let index = 0; index < length; index++) rows.push(rowAt(chunks, index));
    const rests = chunks.map((chunk) => after(chunk, length));
    return new Cells(rows, 0, rests[0] === EMPTY ? null : zipped(rests));
  };
  return colls.length === 0 ? EMPTY : new Lazy(produce, sequences.every(isEndless) ? Infinity : -1);
}
