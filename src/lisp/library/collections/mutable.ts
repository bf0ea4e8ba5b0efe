import { constant, define } from "../../builtin.ts";
import { raise, wrongType } from "../../errors.ts";
import { allocate, machine } from "../../machine.ts";
import { dissoc, nth } from "../../values/access.ts";
import { float, isNumber, toNumber } from "../../values/numbers.ts";
import { toSource } from "../../values/print.ts";
import { Container, count, toArray } from "../../values/sequence.ts";
import { Char, isMap, isVector, LispSet, Sym, type Value } from "../../values/types.ts";
import { conjAll } from "./building.ts";
import { assocAll } from "./maps.ts";
import { pop, toIndex } from "./positions.ts";
import { disj } from "./sets.ts";
import { take } from "./slicing.ts";
import { Slot } from "./state.ts";

/** A persistent collection in a variable: updates are already cheap, and programs may ignore what `conj!` gives. */
class Transient extends Container {
  readonly typeName = "transient";
  readonly slot: Slot<Value>;

  constructor(coll: Value) {
    super();
    if (!isVector(coll) && !isMap(coll) && !(coll instanceof LispSet)) wrongType("a vector, map or set", coll);
    this.slot = new Slot(coll);
  }

  get contents(): Value {
    return this.slot.value;
  }

  toText(): string {
    return toSource(this.contents);
  }
}

const transientOf = (value: Value): Transient => (value instanceof Transient ? value : wrongType("a transient", value));

function changing(name: string, usage: string, change: (coll: Value, ...args: Value[]) => Value) {
  const run = (target: Value = new Transient([]), ...args: Value[]): Value => {
    const { slot } = transientOf(target);
    slot.set(change(slot.value, ...args));
    return target;
  };
  return define(`${name}!`, usage, `Like ${name}, changing a transient.`, run, { carries: "after-first" });
}

type Coerce = (value: Value) => Value;

class FixedArray extends Container {
  readonly typeName = "array";
  contents: Value[];
  readonly coerce: Coerce;

  constructor(contents: Value[], coerce: Coerce) {
    super();
    this.contents = contents;
    this.coerce = coerce;
  }

  set(index: number, value: Value): Value {
    if (index < 0 || index >= this.contents.length) outOfBounds(index, this);
    let before = this.contents;
    const isFirstChange = machine.running.onRollback(this, () => {
      this.contents = before;
    });
    if (isFirstChange) before = toArray(before).slice();
    this.contents[index] = this.coerce(value);
    return this.contents[index];
  }

  toText(): string {
    return toSource(this.contents);
  }
}

function outOfBounds(index: number, { contents }: FixedArray): never {
  return raise("ArrayIndexOutOfBoundsException", `Index ${index} out of bounds for length ${contents.length}`);
}

export const arrayOf = (value: Value): FixedArray =>
  value instanceof FixedArray ? value : wrongType("an array", value);

const same: Coerce = (value) => value;
const whole: Coerce = (value) => (typeof value === "bigint" ? value : toIndex(value));
const fractional: Coerce = (value) => float(toNumber(value));

const ELEMENTS: readonly [name: string, zero: Value, coerce: Coerce][] = [
  ...["int", "long", "short", "byte"].map((name): [string, Value, Coerce] => [name, 0, whole]),
  ...["double", "float"].map((name): [string, Value, Coerce] => [name, float(0), fractional]),
  ["boolean", false, same],
  ["char", Char.of("\0"), same],
  ["object", null, same],
];

function filled(size: Value, item: Value): Value[] {
  const length = toIndex(size);
  if (length < 0) raise("IllegalArgumentException", `An array cannot have ${length} items.`);
  allocate(length * 8);
  return new Array<Value>(length).fill(item);
}

function arrayMaker([name, zero, coerce]: (typeof ELEMENTS)[number]) {
  const make = (source: Value, initial: Value = zero): Value => {
    if (!isNumber(source)) return new FixedArray(toArray(source).map(coerce), coerce);
    const isOne = initial === zero || isNumber(initial) || typeof initial === "boolean" || initial instanceof Char;
    if (isOne) return new FixedArray(filled(source, coerce(initial)), coerce);
    return new FixedArray(
      Object.assign(filled(source, zero), toArray(take(source, initial) as Value).map(coerce)),
      coerce,
    );
  };
  return define(`${name}-array`, "[size-or-coll] [size item-or-coll]", `A mutable array of ${name} items.`, make);
}

function aget(array: Value, ...indexes: Value[]): Value {
  let value = array;
  for (const position of indexes) {
    const index = toIndex(position);
    const found: Value | undefined = value instanceof FixedArray ? value.contents[index] : nth(value, index);
    value = found === undefined ? outOfBounds(index, arrayOf(value)) : found;
  }
  return value;
}

function aset(array: Value, ...args: Value[]): Value {
  const [value, index] = [args.pop() as Value, args.pop() as Value];
  return arrayOf(aget(array, ...args)).set(toIndex(index), value);
}

function makeArray(type: Value, size: Value, ...sizes: Value[]): Value {
  const [, zero, coerce] = ELEMENTS.find(([name]) => type instanceof Sym && type.name === name) ?? ["", null, same];
  if (sizes.length === 0) return new FixedArray(filled(size, zero), coerce);
  return new FixedArray(
    filled(size, null).map(() => makeArray(type, sizes[0], ...sizes.slice(1))),
    same,
  );
}

const copied = (...args: Value[]): Value => new FixedArray(toArray(args[args.length - 1]).slice(), same);

export const mutable = [
  define("transient", "[coll]", "A changeable copy of a vector, map or set.", (coll: Value) => new Transient(coll)),
  define(
    "persistent!",
    "[transient]",
    "The collection that a transient holds.",
    (target: Value) => transientOf(target).contents,
  ),
  changing("conj", "[] [transient & xs]", conjAll),
  changing("assoc", "[transient key value & more]", assocAll),
  changing("dissoc", "[transient & keys]", (coll, ...keys) => keys.reduce((map: Value, key) => dissoc(map, key), coll)),
  changing("disj", "[transient & xs]", (coll, ...items) => disj(coll, items)),
  changing("pop", "[transient]", pop),
  ...ELEMENTS.map(arrayMaker),
  ...Object.entries({ Long: "long", Integer: "int", Double: "double", Boolean: "boolean", Character: "char" }).map(
    ([boxed, name]) => constant(`${boxed}/TYPE`, "A type of item, for make-array.", () => new Sym(name)),
  ),
  define("longs", "[array]", "Gives the array. In Clojure it is a type hint.", arrayOf, {
    aliases: ["ints", "doubles", "floats", "booleans", "chars", "bytes", "shorts"],
  }),
  define("make-array", "[type size & sizes]", "A mutable array, with one dimension for each size.", makeArray),
  define("into-array", "[coll] [type coll]", "A mutable array of the items.", copied, { aliases: ["to-array"] }),
  define("to-array-2d", "[colls]", "A mutable array of mutable arrays.", (colls: Value) =>
    copied(toArray(colls).map((coll) => copied(coll))),
  ),
  define("aget", "[array index & indexes]", "The item of an array at an index.", aget),
  define("aset", "[array index x & more]", "Sets the item of an array at an index, and gives it.", aset, {
    aliases: ELEMENTS.slice(0, -1).map(([name]) => `aset-${name}`),
  }),
  define("alength", "[array]", "The length of an array.", count),
  define(
    "aclone",
    "[array]",
    "A copy of an array.",
    (array: Value) => new FixedArray(toArray(arrayOf(array).contents).slice(), arrayOf(array).coerce),
  ),
];
