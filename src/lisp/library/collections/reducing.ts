import { define } from "../../builtin.ts";
import { immediately } from "../../suspension.ts";
import { toFn } from "../../values/access.ts";
import { zipped } from "../../values/joined.ts";
import { add } from "../../values/numbers.ts";
import { Reduced, unreduced } from "../../values/reduced.ts";
import {
  after,
  Cells,
  Cursor,
  count,
  drop,
  EMPTY,
  first,
  isEmpty,
  isEndless,
  refuseEndless,
  sequenceOf,
  toSequence,
} from "../../values/sequence.ts";
import {
  type Fn,
  isVector,
  type KeyValue,
  Reach,
  type Result,
  type Sequence,
  truthy,
  type Value,
} from "../../values/types.ts";
import { reduce, reduceUntil } from "../folding.ts";
import { andThen, builtinName, collect, judging, type Stage, through } from "../stage.ts";
import { combination, comp } from "./functions.ts";
import { entriesIn } from "./maps.ts";
import { toCount } from "./positions.ts";

export function sum(initial: Value, coll: Value): Value {
  refuseEndless(coll);
  let total = initial;
  for (const cursor = new Cursor(coll); cursor.advance(); ) {
    const { items } = cursor;
    for (let index = 0; index < items.length; index++) {
      const item = items[index];
      // A total that is a whole number needs the care of `add` unless both sides were integers.
      const quick = typeof total === "number" && typeof item === "number" ? total + item : 0;
      const isRight = Number.isInteger(quick)
        ? Number.isSafeInteger(quick) && Number.isSafeInteger(total) && Number.isSafeInteger(item)
        : true;
      total = isRight ? quick : add(total, item);
    }
  }
  return total;
}

function fold(f: Fn, second: Value, coll?: Value): Result {
  if (coll === undefined) {
    const chunk = toSequence(second).force();
    if (chunk === null) return f();
    return fold(f, chunk.items[chunk.start], after(chunk, 1));
  }
  return builtinName(f) === "+" ? sum(second, coll) : reduce(f, second, coll);
}

function reduceKv(f: Fn, initial: Value, coll: Value): Result {
  let index = 0;
  const step: Fn = isVector(coll)
    ? (total, item) => f(total, index++, item)
    : (total, entry) => f(total, (entry as KeyValue)[0], (entry as KeyValue)[1]);
  return reduce(step, initial, isVector(coll) ? coll : entriesIn(coll));
}

function reductions(f: Fn, second: Value, coll?: Value): Result {
  if (coll === undefined) {
    return isEmpty(second) ? andThen(f(), (only) => sequenceOf([only])) : reductions(f, first(second), drop(1, second));
  }
  if (second instanceof Reduced) return sequenceOf([second.value]);
  let total = second;
  const stage = judging(
    (item) => f(total, item),
    (_, next, out) => {
      total = next;
      out.push(unreduced(next));
      return next instanceof Reduced;
    },
  );
  return andThen(through(stage, coll, [f], true), (rest) => new Cells([second], 0, rest as Sequence));
}

const isReduced = (x: Value): boolean => x instanceof Reduced;

/** Any transducer, a program's own included, as a stage. `spread` hands it each item's parts as several inputs. */
export function stageOf(xform: Fn, spread = false): Stage & { rf: Fn } {
  let sink: Value[] = [];
  const emit: Fn = (total = null, item) => {
    if (item !== undefined) sink.push(item);
    return total;
  };
  const rf = toFn(immediately(xform(emit), "while a transducer is being set up"));
  const step: Fn = spread ? (total, row) => rf(total, ...(row as Value[])) : rf;
  return {
    rf,
    feed(items, out) {
      sink = out;
      return andThen(reduceUntil(step, null, items), isReduced);
    },
    finish(out) {
      sink = out;
      return rf(null);
    },
  };
}

function transduce(xform: Fn, f: Fn, third: Value, coll?: Value): Result {
  if (coll === undefined) return andThen(f(), (initial) => transduce(xform, f, initial, third));
  return andThen(xform(f), (reducer) => {
    const rf = toFn(reducer);
    return andThen(reduce(rf, third, coll), rf);
  });
}

function sequence(xform: Value, ...colls: Value[]): Result {
  if (colls.length === 0) return xform === null ? EMPTY : toSequence(xform);
  const several = colls.length > 1;
  const [stage, coll] = [stageOf(xform as Fn, several), several ? zipped(colls) : colls[0]];
  // A program's own transducer reaches as far as its step does. That always calls an argument, so it is always open.
  const isPureEnough = stage.rf.reach !== Reach.gate && isEndless(coll);
  return through(stage, coll, isPureEnough ? [xform as Fn] : [xform as Fn, stage.rf], true);
}

/** Lazy and remembered, where Clojure's runs again each time that it is read. */
function eduction(...args: Value[]): Result {
  const coll = args.pop() as Value;
  return sequence(comp(...(args as Fn[])), coll);
}

/** The first answer of `pred` whose truth is `wanted`, in a vector, or an empty vector. */
function search(pred: Fn, coll: Value, wanted: boolean): Result {
  return collect(
    judging(pred, (_, answer, out) => truthy(answer) === wanted && out.push(answer) > 0),
    coll,
  );
}

const searching = (wanted: boolean, conclude: (found: Value[]) => Value) => (pred: Fn, coll: Value) =>
  andThen(search(pred, coll, wanted), (found) => conclude(found as Value[]));

function realise(firstArg: Value, coll?: Value): Value {
  if (coll === undefined) count(firstArg);
  else drop(toCount(firstArg), coll);
  return coll === undefined ? firstArg : coll;
}

const ALL = { carries: "all" } as const;

export const reducing = [
  define("reduce", "[f coll] [f init coll]", "Folds f over the items.", fold, ALL),
  define(
    "reduce-kv",
    "[f init coll]",
    "Folds f over a map's keys and values, or a vector's indexes and items.",
    reduceKv,
    ALL,
  ),
  define("reductions", "[f coll] [f init coll]", "Every intermediate value of a reduce.", reductions, ALL),
  define("reduced", "[x]", "Ends a reduction with x.", (x: Value) => new Reduced(x), ALL),
  define("reduced?", "[x]", "Whether x was made by reduced.", isReduced, ALL),
  define("unreduced", "[x]", "What reduced wrapped, or x itself.", unreduced, ALL),
  define(
    "ensure-reduced",
    "[x]",
    "Wraps x with reduced, unless it is already.",
    (x: Value) => new Reduced(unreduced(x)),
    ALL,
  ),
  define("transduce", "[xform f coll] [xform f init coll]", "Reduces with f through a transducer.", transduce, ALL),
  define(
    "sequence",
    "[coll] [xform coll & colls]",
    "A sequence of the items, through a transducer if given.",
    sequence,
  ),
  define(
    "eduction",
    "[coll] [xform coll] [xform xform coll] [xform xform xform coll] [xform xform xform xform coll]",
    "A sequence of the items through each transducer.",
    eduction,
  ),
  define(
    "completing",
    "[f] [f g]",
    "A reducing function that finishes with g, or with nothing.",
    (f: Fn, g?: Fn) =>
      combination("completing", g ? [f, g] : [f], (...args) =>
        args.length !== 1 ? f(...args) : g ? g(args[0]) : args[0],
      ),
    { combines: true },
  ),
  define(
    "some",
    "[pred coll]",
    "The first answer of pred that is neither nil nor false, else nil.",
    searching(true, (found) => found[0] ?? null),
  ),
  define(
    "not-any?",
    "[pred coll]",
    "Whether no item passes.",
    searching(true, (found) => found.length === 0),
  ),
  define(
    "every?",
    "[pred coll]",
    "Whether every item passes.",
    searching(false, (found) => found.length === 0),
  ),
  define(
    "not-every?",
    "[pred coll]",
    "Whether some item does not pass.",
    searching(false, (found) => found.length > 0),
  ),
  define("run!", "[f coll]", "Calls f on each item, and gives nil.", (f: Fn, coll: Value) =>
    andThen(
      reduce((_, item) => f(item), null, coll),
      () => null,
    ),
  ),
  define("doall", "[coll] [n coll]", "Realises a lazy sequence, and gives it.", realise),
  define("dorun", "[coll] [n coll]", "Realises a lazy sequence, and gives nil.", (n: Value, coll?: Value) => {
    realise(n, coll);
    return null;
  }),
];
