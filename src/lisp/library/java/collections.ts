import { define } from "../../builtin.ts";
import { assoc, conj, dissoc, get, lookup, nth } from "../../values/access.ts";
import { compare } from "../../values/compare.ts";
import { HashSet } from "../../values/hashed.ts";
import { isNumber } from "../../values/numbers.ts";
import { toDisplay } from "../../values/print.ts";
import { Container, count, first, toArray, toSequence } from "../../values/sequence.ts";
import { compareKeys, SortedMap, SortedSet } from "../../values/sorted.ts";
import { isMap, isVector, type KeyValue, LispSet, type Value } from "../../values/types.ts";
import { empty, into } from "../collections/building.ts";
import { entryArray } from "../collections/maps.ts";
import { pop } from "../collections/positions.ts";
import { disj } from "../collections/sets.ts";
import { Slot } from "../collections/state.ts";
import { asIndex, joinText } from "../operands.ts";
import { collectionMethods, mapMethods } from "./classes.ts";
import { type Method, type MethodTable, methodsOf } from "./methods.ts";

/** One of java.util's collections: a persistent one in a variable, so that a failed turn can put it back. */
export class JavaCollection extends Container {
  readonly typeName: string;
  override readonly equalsContents = true;
  private readonly slot: Slot<Value>;

  constructor(typeName: string, contents: Value) {
    super();
    this.typeName = typeName;
    this.slot = new Slot(contents);
  }

  get contents(): Value {
    return this.slot.value;
  }

  /** Gives whether its size changed, as most of Java's methods do. */
  become(contents: Value): boolean {
    return count(this.contents) !== count(this.slot.set(contents));
  }

  toText(): string {
    return javaText(this.contents);
  }
}

/** As Java prints a collection. */
export function javaText(contents: Value): string {
  const show = (x: Value): string => (x === null ? "null" : x instanceof Container ? x.toText() : toDisplay(x));
  if (!isMap(contents)) return `[${joinText(toArray(contents).map(show), ", ")}]`;
  const entries = entryArray(contents).map(([key, item]) => `${show(key)}=${show(item)}`);
  return `{${joinText(entries, ", ")}}`;
}

const KINDS: Record<string, () => Value> = {
  ArrayList: () => [],
  HashMap: () => ({}),
  LinkedHashMap: () => ({}),
  TreeMap: () => new SortedMap(compareKeys),
  HashSet: () => HashSet.of([]),
  LinkedHashSet: () => HashSet.of([]),
  TreeSet: () => new SortedSet(compare),
};

export const javaCollections = Object.entries(KINDS).map(([name, make]) =>
  define(
    `${name}.`,
    "[] [coll]",
    "As in java.util.",
    (source: Value = null) => new JavaCollection(name, isNumber(source) ? make() : into(make(), source)),
  ),
);

/** A method that changes what is at a key or an index, and gives what was there. */
const replacing = (arity: number, change: (coll: Value, key: Value, value: Value) => Value): Method<JavaCollection> => [
  arity,
  (self, key, value) => {
    const old = isVector(self.contents) ? nth(self.contents, asIndex(key)) : get(self.contents, key);
    self.become(change(self.contents, key, value));
    return old;
  },
];

const add: Method<JavaCollection> = [1, (self, x) => self.become(conj(self.contents, x))];
const addAll: Method<JavaCollection> = [1, (self, xs) => self.become(into(self.contents, xs))];
const column = (side: 0 | 1) => (self: JavaCollection) =>
  entryArray(self.contents).map((entry: KeyValue) => entry[side]);

/** The methods of a persistent collection, for what holds one. */
export const readingMethods = ({ methods }: MethodTable): Record<string, Method<Container>> =>
  Object.fromEntries(
    Object.entries(methods).map(([name, [arity, run]]): [string, Method<Container>] => [
      name,
      [arity, (self, ...args) => run(self.contents as never, ...args)],
    ]),
  );

function methodsOver(
  label: string,
  holds: (contents: Value) => boolean,
  reading: MethodTable,
  own: Record<string, Method<JavaCollection>>,
) {
  return methodsOf<JavaCollection>(label, (value) => value instanceof JavaCollection && holds(value.contents), {
    ...readingMethods(reading),
    clear: [
      0,
      (self) => {
        self.become(empty(self.contents));
        return null;
      },
    ],
    ...own,
  });
}

export const javaCollectionMethods = [
  methodsOver("an ArrayList", isVector, collectionMethods, {
    add,
    addAll,
    set: replacing(2, assoc),
    remove: replacing(1, (list, index) =>
      index === count(list) - 1 ? pop(list) : toArray(list).toSpliced(asIndex(index), 1),
    ),
  }),
  methodsOver("a HashSet", (contents) => contents instanceof LispSet, collectionMethods, {
    add,
    addAll,
    remove: [1, (self, x) => self.become(disj(self.contents, [x]))],
  }),
  methodsOver("a HashMap", isMap, mapMethods, {
    put: replacing(2, assoc),
    putIfAbsent: replacing(2, (map, key, value) =>
      (lookup(map, key) ?? null) === null ? assoc(map, key, value) : map,
    ),
    remove: replacing(1, dissoc),
    firstKey: [0, (self) => first(nth(toSequence(self.contents), 0))],
    lastKey: [0, (self) => first(nth(toSequence(self.contents), count(self) - 1))],
    keySet: [0, (self) => HashSet.of(column(0)(self))],
    values: [0, column(1)],
    entrySet: [0, (self) => entryArray(self.contents)],
  }),
];
