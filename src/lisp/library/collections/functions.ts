import { define, stepwise } from "../../builtin.ts";
import { spend } from "../../machine.ts";
import { combined, drive, type Steps } from "../../suspension.ts";
import { mapOf } from "../../values/access.ts";
import { HashSet } from "../../values/hashed.ts";
import { listOf, toArray } from "../../values/sequence.ts";
import { type Fn, look, type Result, truthy, type Value, WAITING } from "../../values/types.ts";
import { andThen, awaited, builtinName } from "../stage.ts";
import { keyValues } from "./maps.ts";

/** A function that `combinator` made from `args`. It reaches as far as `parts` do, and can be written down again. */
export function combination(combinator: string, args: readonly Value[], fn: Fn, parts = args as readonly Fn[]): Fn {
  fn.origin = { combinator, args };
  return combined(fn, parts);
}

// JavaScript passes arguments on the stack, which a long collection would overflow. These tables say how the
// library functions that are applied to such collections can take theirs in batches.
const BATCH = 4096;
const names = (text: string, fixed: number) => text.split(" ").map((name) => [name, fixed] as const);
/** Left folds, each with the number of leading arguments that every batch repeats. */
const FOLDS = new Map([
  ...names("+ +' - * *' / max min str concat merge conj assoc dissoc disj bit-and bit-or bit-xor", 0),
  ...names("clojure.set/union clojure.set/intersection clojure.set/difference", 0),
  ...names("max-key min-key max-by min-by merge-with", 1),
]);
const CHAINS = new Set(["=", "==", "<", ">", "<=", ">="]);
const WHOLE = new Map<string, (items: readonly Value[]) => Value>([
  ["vector", (items) => items],
  ["list", listOf],
  ["hash-set", (items) => HashSet.of(items)],
  ["hash-map", (items) => mapOf(keyValues(items))],
  ["distinct?", (items) => HashSet.of(items).size === items.length],
]);

function* inBatches(f: Fn, args: readonly Value[], fixed: number): Steps {
  let total = args[fixed];
  for (let start = fixed + 1; start < args.length; start += BATCH) {
    total = yield* awaited(f(...args.slice(0, fixed), total, ...args.slice(start, start + BATCH)));
  }
  return total;
}

function apply(f: Fn, ...given: Value[]): Result {
  const spread = toArray(given.pop() as Value);
  const args = given.length > 0 ? given.concat(spread) : spread;
  const name = args.length > BATCH ? builtinName(f) : undefined;
  if (name === undefined) return f(...args);
  const fixed = FOLDS.get(name);
  if (fixed !== undefined) return drive(inBatches(f, args, fixed));
  if (CHAINS.has(name)) return args.every((arg, index) => index === 0 || f(args[index - 1], arg));
  return (WHOLE.get(name) ?? ((items) => f(...items)))(args);
}

const composeLater = (fs: Fn[], position: number): Result => andThen(WAITING, (value) => compose(fs, position, value));

/** Calls the function at `position` on `start`, and each before it on the result. */
function compose(fs: Fn[], position: number, start: Result): Result {
  let result = start;
  spend(position + 1);
  for (let index = position; index >= 0; index--) {
    if (result === WAITING) return composeLater(fs, index);
    result = fs[index](result);
  }
  return result;
}

export function comp(...fs: Fn[]): Fn {
  const innermost: Fn = fs.at(-1) ?? ((x = null) => x);
  return combination("comp", fs, (...args) => compose(fs, fs.length - 2, innermost(...args)));
}

/** A function that calls the functions it is given reaches as far as they do. */
const withHanded = (f: Fn, args: Value[]): Fn[] =>
  f.reach ? [f, ...(args.filter((arg) => typeof arg === "function") as Fn[])] : [f];

function partial(f: Fn, ...bound: Value[]): Fn {
  const fn: Fn = (...args) => {
    spend(1);
    return f(...bound, ...args);
  };
  return combination("partial", [f, ...bound], fn, withHanded(f, bound));
}

function fnil(f: Fn, ...defaults: Value[]): Fn {
  const general: Fn = (...args) =>
    f(...args.map((arg, index) => (index < defaults.length ? (look(arg) ?? defaults[index]) : arg)));
  const fn: Fn = (...args) => {
    if (defaults.length > 1 || args.length === 0 || args.length > 2) return general(...args);
    const first = look(args[0]) ?? defaults[0];
    return args.length === 1 ? f(first) : f(first, args[1]);
  };
  return combination("fnil", [f, ...defaults], fn, withHanded(f, defaults));
}

const juxtaposeLater = (fs: Fn[], args: Value[], results: Value[], index: number): Result =>
  andThen(WAITING, (value) => juxtapose(fs, args, results.with(index, value), index + 1));

function juxtapose(fs: Fn[], args: Value[], results: Value[], from: number): Result {
  spend(fs.length);
  for (let index = from; index < fs.length; index++) {
    const result = args.length === 1 ? fs[index](args[0]) : fs[index](...args);
    if (result === WAITING) return juxtaposeLater(fs, args, results, index);
    results[index] = result;
  }
  return results;
}

// A copy of `fs` is an array of just the size that the results need.
const juxt = (...fs: Fn[]): Fn => combination("juxt", fs, (...args) => juxtapose(fs, args, fs.slice(), 0));

/** Gives the first answer whose truth is `wanted`, else the last. */
function* ask(preds: Fn[], args: Value[], wanted: boolean): Steps {
  let answer: Value = wanted ? null : true;
  for (const pred of preds) {
    for (const arg of args) {
      spend(1);
      const result = pred(arg);
      answer = result === WAITING ? yield : result;
      if (truthy(answer) === wanted) return answer;
    }
  }
  return answer;
}

function* trampoline(f: Fn, ...args: Value[]): Steps {
  let value = yield* awaited(f(...args));
  while (typeof look(value) === "function") {
    spend(1);
    value = yield* awaited((value as Fn)());
  }
  return value;
}

const COMBINES = { combines: true, stable: true, carries: "all" } as const;

export const functions = [
  define("identity", "[x]", "Gives x.", (x: Value) => x, { carries: "all" }),
  define("apply", "[f x & more]", "Calls f with the arguments and then the items of the last.", apply, {
    carries: "all",
  }),
  define(
    "comp",
    "[& fs]",
    "A function that calls the last function, then each before it on the result.",
    comp,
    COMBINES,
  ),
  define("partial", "[f & args]", "A function that calls f with these arguments first.", partial, COMBINES),
  define("juxt", "[f & fs]", "A function that gives a vector of each function's result.", juxt, COMBINES),
  define(
    "fnil",
    "[f default & defaults]",
    "A function that replaces nil arguments with defaults, then calls f.",
    fnil,
    COMBINES,
  ),
  define(
    "constantly",
    "[x]",
    "A function that always gives x.",
    (x: Value) => combination("constantly", [x], () => x, []),
    COMBINES,
  ),
  define(
    "complement",
    "[f]",
    "A function that gives the opposite truth value.",
    (f: Fn) => combination("complement", [f], (...args) => andThen(f(...args), (answer) => !truthy(answer))),
    COMBINES,
  ),
  define(
    "every-pred",
    "[pred & preds]",
    "A function that is true when every predicate passes every argument.",
    (...preds: Fn[]) => combination("every-pred", preds, (...args) => andThen(drive(ask(preds, args, false)), truthy)),
    COMBINES,
  ),
  define(
    "some-fn",
    "[pred & preds]",
    "A function that gives the first answer that is neither nil nor false.",
    (...preds: Fn[]) => combination("some-fn", preds, (...args) => drive(ask(preds, args, true))),
    COMBINES,
  ),
  define(
    "trampoline",
    "[f & args]",
    "Calls f, and then its result for as long as that is a function.",
    stepwise(trampoline),
    { carries: "all", callsResult: true },
  ),
];
