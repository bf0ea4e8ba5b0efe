import { define } from "../../builtin.ts";
import { allocate, spend } from "../../machine.ts";
import { drive, type Steps } from "../../suspension.ts";
import { toNumber } from "../../values/numbers.ts";
import { sequenceOf, toArray } from "../../values/sequence.ts";
import { type Fn, Keyword, type Result, truthy, type Value, WAITING } from "../../values/types.ts";
import { watch } from "../../values/watch.ts";
import { andThen, awaited, builtinName, collect, mapping, maySuspend } from "../stage.ts";
import { combination } from "./functions.ts";
import { DIRECTIONS, directOrder, FEW, positionsOf } from "./key-order.ts";

/** A comparator may give a number, or say whether its first argument comes first. */
export function orderBy(cmp: Fn, a: Value, b: Value): Result {
  const answer = cmp(a, b);
  return answer === WAITING ? orderLater(cmp, a, b) : signOf(answer, cmp, a, b);
}

const orderLater = (cmp: Fn, a: Value, b: Value): Result => andThen(WAITING, (answer) => signOf(answer, cmp, a, b));

const oneIfTrue = (answer: Value): number => Number(truthy(answer));

function signOf(answer: Value, cmp: Fn, a: Value, b: Value): Result {
  if (typeof answer !== "boolean") return toNumber(answer);
  return answer ? -1 : andThen(cmp(b, a), oneIfTrue);
}

/** The comparator's name if it is a library function or a keyword. */
function nameOf(cmp: Fn): string {
  const [source] =
    cmp.origin && "combinator" in cmp.origin && cmp.origin.combinator === "identity" ? cmp.origin.args : [];
  return source instanceof Keyword ? `:${source.name}` : (builtinName(cmp) ?? "");
}

/** The native sort cannot wait for a comparator. */
function* mergeSort(order: number[], compareAt: (a: number, b: number) => Result): Steps<number[]> {
  if (order.length < 2) return order;
  const left = yield* mergeSort(order.slice(0, order.length >> 1), compareAt);
  const right = yield* mergeSort(order.slice(order.length >> 1), compareAt);
  const merged: number[] = [];
  let [ours, theirs] = [0, 0];
  while (ours < left.length && theirs < right.length) {
    const sign = (yield* awaited(compareAt(right[theirs], left[ours]))) as number;
    merged.push(sign < 0 ? right[theirs++] : left[ours++]);
  }
  return merged.concat(left.slice(ours), right.slice(theirs));
}

function sorted(items: readonly Value[], keys: readonly Value[], cmp: Fn | undefined): Result {
  allocate(items.length * 24);
  const name = cmp ? nameOf(cmp) : "compare";
  if (DIRECTIONS.has(name)) watch.by?.ordered(keys);
  if (keys === items && items.length > FEW && DIRECTIONS.has(name) && items.every(Number.isFinite)) {
    const numbers = Float64Array.from(items as number[]).sort();
    return sequenceOf(Array.from(DIRECTIONS.get(name) === 1 ? numbers : numbers.reverse()));
  }
  const arranged = (order: Value): Value => sequenceOf((order as number[]).map((index) => items[index]));
  const direct = directOrder(keys, name);
  if (direct) return arranged(direct);
  const compareAt = (a: number, b: number): Result => {
    spend(1);
    return orderBy(cmp as Fn, keys[a], keys[b]);
  };
  if (maySuspend(cmp as Fn)) return andThen(drive(mergeSort(positionsOf(keys), compareAt)), arranged);
  return arranged(positionsOf(keys).sort(compareAt as (a: number, b: number) => number));
}

export function sort(...args: Value[]): Result {
  const items = toArray(args.pop() as Value);
  return sorted(items, items, args[0] as Fn | undefined);
}

function sortBy(keyfn: Fn, ...args: Value[]): Result {
  const items = toArray(args.pop() as Value);
  const keys = items.length > 1 ? collect(mapping(keyfn), items) : items;
  return andThen(keys, (found) => sorted(items, found as Value[], args[0] as Fn | undefined));
}

export const sorting = [
  define(
    "sort",
    "[coll] [cmp coll]",
    "The items in order. cmp is a function such as >, or :asc or :desc. Ties keep their order.",
    sort,
  ),
  define(
    "sort-by",
    "[keyfn coll] [keyfn cmp coll]",
    "The items in the order of their keys. Ties keep their order.",
    sortBy,
  ),
  define(
    "comparator",
    "[pred]",
    "A comparator that gives -1, 0 or 1, from a predicate such as <.",
    (pred: Fn) =>
      combination("comparator", [pred], (a = null, b = null) => orderBy((x, y) => andThen(pred(x, y), truthy), a, b)),
    { combines: true },
  ),
];
