const BITS = 5;
export const CHUNK = 1 << BITS;
const MASK = CHUNK - 1;

type Branch = unknown[];

function withLeaf(branch: Branch, shift: number, index: number, leaf: Branch): Branch {
  const copy = branch.slice();
  const slot = (index >>> shift) & MASK;
  copy[slot] = shift === BITS ? leaf : withLeaf((branch[slot] as Branch) ?? [], shift - BITS, index, leaf);
  return copy;
}

/**
 * A persistent indexed sequence: a 32-way trie of full leaves, then a tail. Versions share the tail's array and each
 * reads only its own part of it, so the newest one appends in place.
 */
export class Trie<T> {
  readonly length: number;
  private readonly shift: number;
  private readonly root: Branch;
  private readonly tail: T[];

  private constructor(length: number, shift: number, root: Branch, tail: T[]) {
    this.length = length;
    this.shift = shift;
    this.root = root;
    this.tail = tail;
  }

  static from<T>(items: readonly T[]): Trie<T> {
    const tailStart = items.length & ~MASK;
    let level: Branch = items.slice(0, tailStart);
    let shift = 0;
    do {
      const parents: Branch = [];
      for (let index = 0; index < level.length; index += CHUNK) parents.push(level.slice(index, index + CHUNK));
      level = parents;
      shift += BITS;
    } while (level.length > CHUNK);
    return new Trie(items.length, shift, level, items.slice(tailStart));
  }

  private leaf(index: number): T[] {
    if (index >= (this.length & ~MASK)) return this.tail;
    let branch = this.root;
    for (let shift = this.shift; shift > 0; shift -= BITS) branch = branch[(index >>> shift) & MASK] as Branch;
    return branch as T[];
  }

  get(index: number): T {
    return this.leaf(index)[index & MASK];
  }

  /** The items from `index` to the end of its leaf. */
  chunk(index: number): T[] {
    return this.leaf(index).slice(index & MASK, Math.min(CHUNK, this.length - (index & ~MASK)));
  }

  set(index: number, item: T): Trie<T> {
    const leaf = this.chunk(index & ~MASK);
    leaf[index & MASK] = item;
    if (index >= (this.length & ~MASK)) return new Trie(this.length, this.shift, this.root, leaf);
    return new Trie(this.length, this.shift, withLeaf(this.root, this.shift, index, leaf), this.tail);
  }

  push(item: T): Trie<T> {
    const used = this.length & MASK;
    const tail = this.tail.length === used ? this.tail : this.tail.slice(0, used);
    tail.push(item);
    if (used < MASK) return new Trie(this.length + 1, this.shift, this.root, tail);
    const full = this.length >>> BITS >= 2 ** this.shift;
    const shift = full ? this.shift + BITS : this.shift;
    return new Trie(this.length + 1, shift, withLeaf(full ? [this.root] : this.root, shift, this.length, tail), []);
  }

  pop(): Trie<T> {
    return new Trie(this.length - 1, this.shift, this.root, this.leaf(this.length - 1));
  }

  toArray(): T[] {
    const items = new Array<T>(this.length);
    for (let start = 0; start < this.length; start += CHUNK) {
      const leaf = this.leaf(start);
      for (let index = Math.min(CHUNK, this.length - start) - 1; index >= 0; index--)
        items[start + index] = leaf[index];
    }
    return items;
  }
}
