const BITS = 5;
export const CHUNK = 1 << BITS;
const MASK = CHUNK - 1;

type Branch = unknown[];

const NO_LEAVES: Branch = [];

function withLeaf(branch: Branch, shift: number, index: number, leaf: Branch): Branch {
  const copy = branch.slice();
  const slot = (index >>> shift) & MASK;
  copy[slot] = shift === BITS ? leaf : withLeaf((branch[slot] as Branch) ?? [], shift - BITS, index, leaf);
  return copy;
}

/**
 * A persistent indexed sequence: a 32-way trie of full leaves, then a tail. Versions share the tail's array and each
 * reads only its own part of it, so the newest one appends in place. A slice is a window on the same leaves.
 */
export class Trie<T> {
  readonly length: number;
  private readonly start: number;
  private readonly end: number;
  private readonly shift: number;
  private readonly root: Branch;
  private readonly tail: T[];

  private constructor(start: number, end: number, shift: number, root: Branch, tail: T[]) {
    this.length = end - start;
    this.start = start;
    this.end = end;
    this.shift = shift;
    this.root = root;
    this.tail = tail;
  }

  static from<T>(items: readonly T[]): Trie<T> {
    const tailStart = items.length & ~MASK;
    // The spare slot makes the first push copy the tail: a literal's trie outlives the program that adds to it.
    const tail = new Array<T>(items.length - tailStart + 1);
    for (let index = tailStart; index < items.length; index++) tail[index - tailStart] = items[index];
    if (tailStart === 0) return new Trie(0, items.length, BITS, NO_LEAVES, tail);
    let level: Branch = items.slice(0, tailStart);
    let shift = 0;
    do {
      const parents: Branch = [];
      for (let index = 0; index < level.length; index += CHUNK) parents.push(level.slice(index, index + CHUNK));
      level = parents;
      shift += BITS;
    } while (level.length > CHUNK);
    return new Trie(0, items.length, shift, level, tail);
  }

  private leaf(slot: number): T[] {
    if (slot >= (this.end & ~MASK)) return this.tail;
    let branch = this.root;
    for (let shift = this.shift; shift > 0; shift -= BITS) branch = branch[(slot >>> shift) & MASK] as Branch;
    return branch as T[];
  }

  private leafFrom(slot: number): T[] {
    return this.leaf(slot).slice(slot & MASK, Math.min(CHUNK, this.end - (slot & ~MASK)));
  }

  get(index: number): T {
    const slot = this.start + index;
    return this.leaf(slot)[slot & MASK];
  }

  /** The items from `index` to the end of its leaf. */
  chunk(index: number): T[] {
    return this.leafFrom(this.start + index);
  }

  set(index: number, item: T): Trie<T> {
    const { start, end, shift, root } = this;
    const slot = start + index;
    const leaf = this.leaf(slot).slice();
    leaf[slot & MASK] = item;
    if (slot >= (end & ~MASK)) return new Trie(start, end, shift, root, leaf);
    return new Trie(start, end, shift, withLeaf(root, shift, slot, leaf), this.tail);
  }

  push(item: T): Trie<T> {
    const { start, end, root } = this;
    const used = end & MASK;
    const tail = this.tail.length === used ? this.tail : this.tail.slice(0, used);
    tail.push(item);
    if (used < MASK) return new Trie(start, end + 1, this.shift, root, tail);
    const full = end >>> BITS >= 2 ** this.shift;
    const shift = full ? this.shift + BITS : this.shift;
    return new Trie(start, end + 1, shift, withLeaf(full ? [root] : root, shift, end, tail), []);
  }

  slice(from: number, to = this.length): Trie<T> {
    const end = this.start + to;
    return new Trie(this.start + from, end, this.shift, this.root, this.leaf(end));
  }

  /** Whether most of what it keeps alive lies before its window. */
  get isSparse(): boolean {
    return this.start > 4 * this.length + 1024;
  }

  toArray(): T[] {
    const items = new Array<T>(this.length);
    for (let slot = this.start; slot < this.end; ) {
      const leaf = this.leaf(slot);
      for (const stop = Math.min(this.end, (slot | MASK) + 1); slot < stop; slot++) {
        items[slot - this.start] = leaf[slot & MASK];
      }
    }
    return items;
  }
}
