import { define } from "../../builtin.ts";
import { raise } from "../../errors.ts";
import { allocate, spend } from "../../machine.ts";
import { drive, immediately, type Steps } from "../../suspension.ts";
import { get, lookup, mapOf, toFn } from "../../values/access.ts";
import { join } from "../../values/joined.ts";
import { add, compareNumbers, toNumber } from "../../values/numbers.ts";
import {
  Cells,
  EMPTY,
  each,
  endlessStride,
  isEmpty,
  Lazy,
  Range,
  sequenceOf,
  toArray,
  toSequence,
} from "../../values/sequence.ts";
import { CHUNK } from "../../values/trie.ts";
import { type Fn, Keyword, look, type Result, type Sequence, truthy, type Value } from "../../values/types.ts";
import { andThen, awaited, mapping, type Stage, through } from "../stage.ts";
import { madeFrom } from "../unread.ts";
import { keyValues } from "./maps.ts";
import { toCount, toIndex } from "./positions.ts";

/** An endless input, for stages that make their own items. */
const TICKS = new Range(0, 1, Infinity);

function stepping(from: Value, end: Value, step: Value, direction: number): Sequence {
  return new Lazy(() => {
    const items: Value[] = [];
    let next = from;
    for (; compareNumbers(next, end) * direction < 0; next = add(next, step)) {
      if (items.length === CHUNK) return new Cells(items, 0, stepping(next, end, step, direction));
      items.push(next);
    }
    return items;
  });
}

function range(...args: Value[]): Sequence {
  const [start, end = Infinity, step = 1] = args.length > 1 ? args : [0, ...args];
  const [from, to, by] = [start, end, step].map(toNumber);
  if (by === 0) return from === to ? EMPTY : repeated(start, Infinity);
  const staysExact = Number.isSafeInteger(start) && Number.isSafeInteger(step) && typeof end !== "bigint";
  if (!staysExact) return stepping(start, end, step, Math.sign(by));
  const size = Math.max(0, Math.ceil((to - from) / by) || 0);
  return new Range(from, by, size > Number.MAX_SAFE_INTEGER ? Infinity : size);
}

function repeated(item: Value, times: number, made = 0): Sequence {
  if (times <= 0) return EMPTY;
  const length = times === Infinity ? endlessStride(made) : Math.min(CHUNK, times);
  return new Lazy(
    () => new Cells(new Array<Value>(length).fill(item), 0, repeated(item, times - length, made + length)),
    times,
  );
}

function iterate(f: Fn, start: Value): Sequence {
  let value = start;
  const advancing = mapping(() =>
    andThen(f(value), (next) => {
      value = next;
      return next;
    }),
  );
  return new Cells([start], 0, through(advancing, TICKS, [f]) as Sequence);
}

function cycle(coll: Value): Sequence {
  if (isEmpty(coll)) return EMPTY;
  const items = toSequence(coll);
  const again = (): Sequence => new Lazy(() => join(items, again()), Infinity);
  return madeFrom(again(), items);
}

function repeatedly(...args: Value[]): Result {
  const f = args.pop() as Fn;
  return through(
    mapping(() => f()),
    args.length > 0 ? new Range(0, 1, toCount(args[0])) : TICKS,
    [f],
  );
}

function treeSeq(pred: Fn, f: Fn, root: Value): Result {
  const levels = [each([root])];
  let opened: Value | undefined;
  function* next(out: Value[]): Steps {
    // A node is opened only when what follows it is wanted, so the tree may be endless.
    if (opened !== undefined && truthy(yield* awaited(pred(opened)))) levels.push(each(yield* awaited(f(opened))));
    for (; levels.length > 0; levels.pop()) {
      const step = levels[levels.length - 1].next();
      if (step.done) continue;
      opened = step.value;
      out.push(opened);
      return false;
    }
    return true;
  }
  const stage: Stage = { feed: (_, out) => drive(next(out)) };
  return through(stage, TICKS, [pred, f], true);
}

function iteration(f: Fn, ...rest: Value[]): Result {
  const options = rest.length === 1 ? rest[0] : mapOf(keyValues(rest));
  const option = (name: string, page: Value, otherwise: Value): Value => {
    const given = lookup(options, new Keyword(name));
    return given === undefined ? otherwise : immediately(toFn(given)(page), `from :${name}`);
  };
  let token = get(options, new Keyword("initk"));
  const stage: Stage = {
    feed: (_, out) =>
      andThen(f(token), (page) => {
        if (!truthy(option("somef", page, look(page) !== null))) return true;
        out.push(option("vf", page, page));
        token = option("kf", page, page);
        return look(token) === null;
      }),
  };
  return through(stage, TICKS, [f], true);
}

function combinations(coll: Value, n: Value): Value {
  const [items, size] = [toArray(coll), toIndex(n)];
  if (size < 0) raise("IllegalArgumentException", "The size of a combination cannot be negative.");
  const found: Value[] = [];
  const extend = (chosen: Value[], from: number): void => {
    spend(chosen.length + 1);
    if (chosen.length === size) allocate(found.push(chosen) * (size * 8 + 48), 0);
    else
      for (let index = from; index <= items.length - size + chosen.length; index++)
        extend([...chosen, items[index]], index + 1);
  };
  extend([], 0);
  return sequenceOf(found);
}

export const generating = [
  define(
    "range",
    "[] [end] [start end] [start end step]",
    "Numbers from start, or 0, up to but not including end.",
    range,
  ),
  define(
    "repeat",
    "[x] [n x]",
    "x without end, or n times.",
    (n: Value, x?: Value) => (x === undefined ? madeFrom(repeated(n, Infinity), n) : repeated(x, toIndex(n))),
    { carries: "all" },
  ),
  define("repeatedly", "[f] [n f]", "The results of calling f, without end or n times.", repeatedly),
  define("iterate", "[f x]", "x, (f x), (f (f x)) and so on.", iterate, { carries: "after-first" }),
  define("cycle", "[coll]", "The items, over and over.", cycle),
  define(
    "iteration",
    "[f & options]",
    "Pages from (f token), with :initk, :kf for the next token, :vf for the item and :somef.",
    iteration,
  ),
  define(
    "tree-seq",
    "[pred f root]",
    "Every node of a tree, depth first. pred says which have children, and f gives them.",
    treeSeq,
  ),
  define("combinations", "[coll n]", "Every way to choose n of the items.", combinations),
];
