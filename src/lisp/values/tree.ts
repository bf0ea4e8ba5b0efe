import { spend } from "../machine.ts";
import { Cells, EMPTY, Lazy } from "./sequence.ts";
import { CHUNK } from "./trie.ts";
import type { Sequence, Value } from "./types.ts";

// The persistent, weight-balanced search tree under sorted maps and sets.

export type Order = (a: Value, b: Value) => number;
export type Tree = Node | null;

export interface Node {
  readonly key: Value;
  readonly value: Value;
  readonly left: Tree;
  readonly right: Tree;
  readonly size: number;
}

export const weight = (tree: Tree): number => (tree === null ? 0 : tree.size);

type Item = Pick<Node, "key" | "value">;

const node = ({ key, value }: Item, left: Tree, right: Tree): Node => ({
  key,
  value,
  left,
  right,
  size: weight(left) + weight(right) + 1,
});

const outweighs = (heavy: Tree, light: Tree): heavy is Node => weight(heavy) + 1 > 3 * (weight(light) + 1);
const needsTwoTurns = (inner: Tree, outer: Tree): boolean => weight(inner) + 1 >= 2 * (weight(outer) + 1);

function balanced(item: Item, left: Tree, right: Tree): Node {
  spend(2);
  if (outweighs(right, left)) {
    const inner = right.left;
    if (inner === null || !needsTwoTurns(inner, right.right)) return node(right, node(item, left, inner), right.right);
    return node(inner, node(item, left, inner.left), node(right, inner.right, right.right));
  }
  if (!outweighs(left, right)) return node(item, left, right);
  const inner = left.right;
  if (inner === null || !needsTwoTurns(inner, left.left)) return node(left, left.left, node(item, inner, right));
  return node(inner, node(left, left.left, inner.left), node(item, inner.right, right));
}

export function search(tree: Tree, key: Value, order: Order): Tree {
  let at = tree;
  while (at !== null) {
    const sign = order(key, at.key);
    if (sign === 0) break;
    at = sign < 0 ? at.left : at.right;
  }
  return at;
}

export function insert(tree: Tree, key: Value, value: Value, order: Order): Node {
  if (tree === null) return node({ key, value }, null, null);
  const sign = order(key, tree.key);
  if (sign === 0) return node({ key: tree.key, value }, tree.left, tree.right);
  if (sign < 0) return balanced(tree, insert(tree.left, key, value, order), tree.right);
  return balanced(tree, tree.left, insert(tree.right, key, value, order));
}

const least = (tree: Node): Node => (tree.left === null ? tree : least(tree.left));

const withoutLeast = (tree: Node): Tree =>
  tree.left === null ? tree.right : balanced(tree, withoutLeast(tree.left), tree.right);

export function remove(tree: Tree, key: Value, order: Order): Tree {
  if (tree === null) return null;
  const sign = order(key, tree.key);
  if (sign < 0) return balanced(tree, remove(tree.left, key, order), tree.right);
  if (sign > 0) return balanced(tree, tree.left, remove(tree.right, key, order));
  return tree.right === null ? tree.left : balanced(least(tree.right), tree.left, withoutLeast(tree.right));
}

/** How many keys come before `key`, counting one equal to it if `inclusive`. */
export function rank(tree: Tree, key: Value, order: Order, inclusive: boolean): number {
  if (tree === null) return 0;
  const sign = order(tree.key, key);
  if (sign > 0 || (sign === 0 && !inclusive)) return rank(tree.left, key, order, inclusive);
  return weight(tree.left) + 1 + rank(tree.right, key, order, inclusive);
}

function gather(tree: Tree, from: number, to: number, found: Node[]): Node[] {
  if (tree === null || to <= 0 || from >= tree.size) return found;
  const own = weight(tree.left);
  gather(tree.left, from, to, found);
  if (from <= own && own < to) found.push(tree);
  return gather(tree.right, from - own - 1, to - own - 1, found);
}

/** The nodes whose ranks are from `from` up to `to`. The first chunk is small, since `first` is the commonest use. */
export function between(
  tree: Tree,
  from: number,
  to: number,
  view: (node: Node) => Value,
  descending = false,
  most = 1,
): Sequence {
  if (from >= to) return EMPTY;
  return new Lazy(() => {
    const length = Math.min(most, to - from);
    const [start, rest] = descending ? [to - length, from] : [from, from + length];
    const items = gather(tree, start, start + length, []).map(view);
    const following = between(tree, rest, rest + to - from - length, view, descending, CHUNK);
    return new Cells(descending ? items.reverse() : items, 0, following);
  }, to - from);
}
