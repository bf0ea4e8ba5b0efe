import { compare } from "./compare.ts";
import { between, insert, type Node, type Order, remove, search, type Tree, weight } from "./tree.ts";
import { entry, type KeyValue, Keyword, LispMap, LispSet, look, type Sequence, type Value } from "./types.ts";

/** As a map's key, a keyword and its string are the same. */
export const compareKeys: Order = (a, b) => {
  if (typeof a === "string" && b instanceof Keyword) return compare(new Keyword(a), b);
  return compare(a, typeof b === "string" && a instanceof Keyword ? new Keyword(b) : b);
};

export class SortedMap extends LispMap {
  readonly order: Order;
  readonly tree: Tree;
  readonly size: number;

  constructor(order: Order, tree: Tree = null) {
    super();
    this.order = order;
    this.tree = tree;
    this.size = weight(tree);
  }

  view(node: Node): KeyValue {
    return entry(node.key, node.value);
  }

  get(key: Value): Value | undefined {
    return search(this.tree, key, this.order)?.value;
  }

  find(key: Value): KeyValue | undefined {
    const node = search(this.tree, key, this.order);
    return node === null ? undefined : this.view(node);
  }

  set(key: Value, value: Value): LispMap {
    return new SortedMap(this.order, insert(this.tree, look(key), value, this.order));
  }

  delete(key: Value): LispMap {
    return new SortedMap(this.order, remove(this.tree, key, this.order));
  }

  entries(): Sequence {
    return between(this.tree, 0, this.size, this.view);
  }

  empty(): LispMap {
    return new SortedMap(this.order);
  }
}

export class SortedSet extends LispSet {
  readonly order: Order;
  readonly tree: Tree;
  readonly size: number;

  constructor(order: Order, tree: Tree = null) {
    super();
    this.order = order;
    this.tree = tree;
    this.size = weight(tree);
  }

  view(node: Node): Value {
    return node.key;
  }

  get(item: Value): Value | undefined {
    return search(this.tree, item, this.order)?.key;
  }

  add(item: Value): LispSet {
    return new SortedSet(this.order, insert(this.tree, look(item), null, this.order));
  }

  delete(item: Value): LispSet {
    return new SortedSet(this.order, remove(this.tree, item, this.order));
  }

  members(): Sequence {
    return between(this.tree, 0, this.size, this.view);
  }

  empty(): LispSet {
    return new SortedSet(this.order);
  }
}
