import { define } from "../../builtin.ts";
import { raise } from "../../errors.ts";
import { immediately } from "../../suspension.ts";
import { compare } from "../../values/compare.ts";
import { isNumber } from "../../values/numbers.ts";
import { Container, first, listOf, toArray } from "../../values/sequence.ts";
import { between, insert, type Order, remove, type Tree, weight } from "../../values/tree.ts";
import { type Fn, type KeyValue, look, type Value } from "../../values/types.ts";
import { orderBy } from "../collections/sorting.ts";
import { Slot } from "../collections/state.ts";
import { collectionMethods } from "./classes.ts";
import { javaText, readingMethods } from "./collections.ts";
import { type Method, methodsOf } from "./methods.ts";

/**
 * A deque or a priority queue. Each item is kept in a tree under a ticket, which orders a deque and breaks a priority
 * queue's ties.
 */
class JavaQueue extends Container {
  readonly typeName: string;
  private readonly order: Order;
  private readonly tree = new Slot<Tree>(null);
  private tickets = 0;

  constructor(typeName: string, byItem: Order = () => 0) {
    super();
    this.typeName = typeName;
    this.order = (a, b) =>
      byItem((a as KeyValue)[0], (b as KeyValue)[0]) || compare((a as KeyValue)[1], (b as KeyValue)[1]);
  }

  get contents(): Value {
    return between(this.tree.value, 0, weight(this.tree.value), ({ key }) => (key as KeyValue)[0]);
  }

  add(item: Value, atFront = false): true {
    this.tickets++;
    this.tree.set(insert(this.tree.value, [look(item), atFront ? -this.tickets : this.tickets], null, this.order));
    return true;
  }

  /** Undefined if there is nothing. */
  end(atFront: boolean, removes: boolean): Value | undefined {
    const { value: tree } = this.tree;
    if (tree === null) return undefined;
    const position = atFront ? 0 : weight(tree) - 1;
    const key = first(between(tree, position, position + 1, (node) => node.key));
    if (removes) this.tree.set(remove(tree, key, this.order));
    return (key as KeyValue)[0];
  }

  toText(): string {
    return javaText(this.contents);
  }
}

function create(name: string, args: Value[]): JavaQueue {
  const cmp = args.find((arg): arg is Fn => typeof arg === "function");
  const byItem: Order = cmp
    ? (a, b) => immediately(orderBy(cmp, a, b), "from a queue's comparator") as number
    : compare;
  const queue = new JavaQueue(name, name === "PriorityQueue" ? byItem : undefined);
  for (const item of toArray(args.find((arg) => arg !== cmp && !isNumber(arg)) ?? listOf([]))) queue.add(item);
  return queue;
}

export const javaQueues = ["ArrayDeque", "LinkedList", "PriorityQueue"].map((name) =>
  define(`${name}.`, "[] [coll] [capacity comparator]", "As in java.util.", (...args: Value[]) => create(name, args)),
);

const named = (names: string, method: Method<JavaQueue>) => names.split(" ").map((name) => [name, method] as const);

const taking = (atFront: boolean, removes: boolean, insists = false): Method<JavaQueue> => [
  0,
  (queue) => {
    const item = queue.end(atFront, removes);
    return item === undefined && insists ? raise("NoSuchElementException", "The queue is empty.") : (item ?? null);
  },
];

export const queueMethods = methodsOf<JavaQueue>("a queue", (value) => value instanceof JavaQueue, {
  ...readingMethods(collectionMethods),
  ...Object.fromEntries([
    ...named("add addLast offer offerLast", [1, (queue, x) => queue.add(x)]),
    ...named("push addFirst offerFirst", [1, (queue, x) => queue.add(x, true)]),
    ...named("peek peekFirst", taking(true, false)),
    ...named("poll pollFirst", taking(true, true)),
    ...named("pop remove removeFirst", taking(true, true, true)),
  ]),
  addAll: [1, (queue, xs) => toArray(xs).map((x) => queue.add(x)).length > 0],
  peekLast: taking(false, false),
  pollLast: taking(false, true),
  removeLast: taking(false, true, true),
});
