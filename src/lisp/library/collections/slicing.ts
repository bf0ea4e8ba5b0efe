import { define } from "../../builtin.ts";
import { raise } from "../../errors.ts";
import { allocate, spend } from "../../machine.ts";
import { combined } from "../../suspension.ts";
import { equals } from "../../values/identity.ts";
import { join, zipped } from "../../values/joined.ts";
import { Reduced } from "../../values/reduced.ts";
import { drop, EMPTY, first, isEndless, Lazy, sequenceOf, sizeOf, toArray, toSequence } from "../../values/sequence.ts";
import { type Fn, type Result, truthy, type Value } from "../../values/types.ts";
import { staged } from "../folding.ts";
import { andThen, judging, mapping, type Stage, simple, through } from "../stage.ts";
import { combination } from "./functions.ts";
import { toCount } from "./positions.ts";
import { withCallback } from "./transforming.ts";

export function take(n: Value, coll?: Value): Result {
  const wanted = toCount(n);
  if (wanted === 0 && coll !== undefined) return EMPTY;
  const taking = (): Stage => {
    let left = wanted;
    return simple((item, out) => {
      if (left > 0) out.push(item);
      return --left <= 0;
    });
  };
  return staged(taking, coll, [], true);
}

function dropSome(n: Value, coll?: Value): Result {
  const unwanted = toCount(n);
  if (coll === undefined) return staged(() => byIndex((index) => index >= unwanted), coll);
  const size = sizeOf(coll);
  return size >= 0 && size < Infinity ? drop(unwanted, coll) : new Lazy(() => drop(unwanted, coll), size);
}

function byIndex(keeps: (index: number) => boolean): Stage {
  let index = 0;
  return simple((item, out) => keeps(index++) && out.push(item));
}

const takingWhile = (pred: Fn): Stage => judging(pred, (item, answer, out) => !truthy(answer) || out.push(item));

function droppingWhile(pred: Fn): Stage {
  const stage: Stage = judging(
    (item) => !stage.transparent && pred(item),
    (item, answer, out) => {
      stage.transparent = !truthy(answer);
      if (stage.transparent) out.push(item);
    },
  );
  return stage;
}

/** The predicate is asked once about each item, since it may call a tool. */
function splitWith(pred: Fn, coll: Value): Result {
  const items = toSequence(coll);
  return andThen(through(takingWhile(pred), items, [pred], true), (front) => [
    front,
    new Lazy(() => drop(toArray(front).length, items), isEndless(items) ? Infinity : -1),
  ]);
}

function positive(n: Value): number {
  return toCount(n) || raise("IllegalArgumentException", "The size or step must be at least 1.");
}

type Wrap = (items: Value[]) => Value;

const PASSED_ITEMS_KEPT = 256;

/** Windows of `size`, each `step` after the last. `short` says what becomes of those that the input ends inside. */
function windows(size: number, step: number, wrap: Wrap, short: (items: Value[], out: Value[]) => void): Stage {
  // A window is cut from these when it is whole. One that was pushed to would keep room for many more.
  let seen: Value[] = [];
  /** Past the end of `seen` while items are to be skipped. */
  let start = 0;
  return simple(
    (item, out) => {
      if (start > seen.length) start--;
      else if (seen.push(item) - start < size) allocate((seen.length - start) * 8, 0);
      else {
        spend(size);
        out.push(wrap(seen.slice(start)));
        start += step;
        if (start > size + PASSED_ITEMS_KEPT) [seen, start] = [seen.slice(start), Math.max(0, start - seen.length)];
      }
    },
    (out) => short(seen.slice(start), out),
  );
}

const partition =
  (wrap: Wrap) =>
  (n: Value, ...more: Value[]): Result => {
    const [size, coll] = [positive(n), more.pop() as Value];
    const [step = size, pad] = more;
    const padded = (items: Value[], out: Value[]): void => {
      if (pad === undefined || items.length === 0) return;
      out.push(wrap([...toArray(take(size, join(sequenceOf(items), toSequence(pad))) as Value)]));
    };
    return through(windows(size, positive(step), wrap, padded), coll);
  };

const partitionAll =
  (asSequence: Wrap) =>
  (n: Value, ...more: Value[]): Result => {
    const [size, coll] = [positive(n), more.pop()];
    const step = more.length > 0 ? positive(more[0]) : size;
    const wrap: Wrap = coll === undefined ? asVector : asSequence;
    const tails = (items: Value[], out: Value[]): void => {
      for (let start = 0; start < items.length; start += step) {
        allocate(out.push(wrap(items.slice(start))) * items.length * 4, items.length * 8);
      }
    };
    return staged(() => windows(size, step, wrap, tails), coll);
  };

const asVector: Wrap = (items) => items;

function runs(keyfn: Fn, wrap: Wrap): Stage {
  let run: Value[] = [];
  let current: Value = null;
  const flush = (out: Value[]): void => {
    if (run.length > 0) out.push(wrap(run));
    run = [];
  };
  const step = (item: Value, key: Value, out: Value[]): void => {
    if (run.length > 0 && !equals(key, current)) flush(out);
    current = key;
    allocate(run.push(item) * 8, 0);
  };
  return judging(keyfn, step, flush);
}

function haltWhen(pred: Fn, f?: Fn): Fn {
  const parts = f ? [pred, f] : [pred];
  return combination("halt-when", parts, (reducer) => {
    const rf = reducer as Fn;
    let halted: Value | undefined;
    const halt = (value: Value): Value => {
      halted = value;
      return new Reduced(value);
    };
    const step: Fn = (total, item) => {
      if (total === undefined) return rf();
      if (item === undefined) return halted === undefined ? rf(total) : halted;
      return andThen(pred(item), (answer) => {
        if (!truthy(answer)) return rf(total, item);
        return f ? andThen(rf(total), (done) => andThen(f(done, item), halt)) : halt(item);
      });
    };
    return combined(step, [rf, ...parts]);
  });
}

const PARTITION = "[n coll] [n step coll] [n step pad coll]";
const PARTITION_ALL = "[n] [n coll] [n step coll]";

export const slicing = [
  define("take", "[n] [n coll]", "The first n items.", take),
  define("drop", "[n] [n coll]", "The items after the first n.", dropSome),
  define(
    "take-while",
    "[pred] [pred coll]",
    "The items up to the first that does not pass.",
    withCallback(takingWhile, true),
  ),
  define(
    "drop-while",
    "[pred] [pred coll]",
    "The items from the first that does not pass.",
    withCallback(droppingWhile),
  ),
  define("take-nth", "[n] [n coll]", "Every nth item, from the first.", (n: Value, coll?: Value) => {
    const step = positive(n);
    return staged(() => byIndex((index) => index % step === 0), coll);
  }),
  define("drop-last", "[coll] [n coll]", "All but the last item, or the last n.", (...args: Value[]) => {
    const coll = args.pop() as Value;
    return through(mapping(first), zipped([coll, dropSome(args.length > 0 ? args[0] : 1, coll) as Value]));
  }),
  define(
    "split-at",
    "[n coll]",
    "[(take n coll) (drop n coll)].",
    (n: Value, coll: Value) => [take(n, coll), dropSome(n, coll)] as Value[],
  ),
  define("splitv-at", "[n coll]", "Like split-at, with a vector first.", (n: Value, coll: Value) => [
    toArray(take(n, coll) as Value),
    dropSome(n, coll) as Value,
  ]),
  define("split-with", "[pred coll]", "[(take-while pred coll) (drop-while pred coll)].", splitWith),
  define(
    "partition",
    PARTITION,
    "Sequences of n items, each step after the last. A short one at the end is dropped or padded.",
    partition(sequenceOf),
  ),
  define("partitionv", PARTITION, "Like partition, as vectors.", partition(asVector)),
  define(
    "partition-all",
    PARTITION_ALL,
    "Like partition, but keeps short sequences at the end.",
    partitionAll(sequenceOf),
  ),
  define("partitionv-all", PARTITION_ALL, "Like partition-all, as vectors.", partitionAll(asVector)),
  define("partition-by", "[keyfn] [keyfn coll]", "Runs of items with the same key.", (keyfn: Fn, coll?: Value) =>
    staged(() => runs(keyfn, coll === undefined ? asVector : sequenceOf), coll, [keyfn]),
  ),
  define(
    "halt-when",
    "[pred] [pred f]",
    "A transducer that ends with the first item that passes, or with (f result item).",
    haltWhen,
    { combines: true },
  ),
];
