import type { Data } from "../../data/data.ts";
import { Builtin, define, stepwise } from "../builtin.ts";
import { current, type Steps } from "../suspension.ts";
import { lookup } from "../values/access.ts";
import { compare } from "../values/compare.ts";
import { equals } from "../values/identity.ts";
import { JsonObject } from "../values/json-object.ts";
import { isFloat, isNumber, toNumber } from "../values/numbers.ts";
import { count, each, isEndless, toArray } from "../values/sequence.ts";
import { compareKeys, SortedMap, SortedSet } from "../values/sorted.ts";
import {
  type Fn,
  isArray,
  isRecord,
  isVector,
  type KeyValue,
  type Result,
  Sequence,
  type Value,
  WAITING,
} from "../values/types.ts";
import { watch } from "../values/watch.ts";
import { type Comparison, lookalikes } from "./matches.ts";
import { cutShort } from "./numbers.ts";
import { type Slips, slipsOf } from "./slips.ts";

// The library's functions do not know that they are checked. A guard runs one, and looks at what went in and came out.
// The guards of functions that loops call read their arguments by index, since destructuring makes an iterator.

type Run = Builtin["run"];
type Guard = (slips: Slips, run: Run, args: Value[]) => Result;

const after =
  (look: (slips: Slips, args: Value[], result: Value) => void): Guard =>
  (slips, run, args) => {
    const result = run(...args);
    if (result !== WAITING) look(slips, args, result);
    return result;
  };

const equality = (whenUnequal: boolean): Guard =>
  after((slips, args, result) => {
    if (result === whenUnequal && args[0] !== null && args.length > 1 && args[1] !== null)
      slips.note(lookalikes(args[0], args[1]));
  });

const ordering = after((slips, args) => {
  if (typeof args[0] === "string") slips.ordered(args);
});

const rounding = after((slips, args, result) => {
  if (isNumber(result)) slips.note(cutShort(args[0], toNumber(result)));
});

const dividing = after((slips, [x, y], result) => {
  if (isFloat(x) || isFloat(y)) slips.note(cutShort(toNumber(x) / toNumber(y), toNumber(result)));
});

const parsing = after((slips, args, result) => {
  if (typeof args[0] === "string") slips.parsed(args[0], result !== null);
});

/** A parser that throws at what it cannot read, which a `catch` may turn into nothing. */
const strictParsing: Guard = (slips, run, args) => {
  let result: Result = null;
  try {
    result = run(...args);
    return result;
  } finally {
    if (typeof args[0] === "string") slips.parsed(args[0], result !== null);
  }
};

const respelling: Guard = (slips, run, args) => {
  args[1] = slips.spelledIn(args[0], args[1]);
  return run(...args);
};

const removing: Guard = (slips, run, args) => {
  for (let index = 1; index < args.length; index++) args[index] = slips.spelledIn(args[0], args[index]);
  return run(...args);
};

const containing: Guard = (slips, run, [coll, key]) => {
  const isFound = run(coll, key);
  if (!isFound && isVector(coll) && !isNumber(key) && toArray(coll).some((item) => equals(item, key)))
    slips.note("contains? asks a vector for an index, and not for an item. Use a set, or (some #{x} xs).");
  if (isFound || !(coll instanceof Sequence)) return isFound || slips.missed(coll, key, true) !== undefined;
  for (const item of each(coll)) slips.note(lookalikes(key, item));
  return false;
};

const updatingIn: Guard = (slips, run, args) => {
  const path = toArray(args[1]).slice();
  let within = args[0];
  for (let depth = 0; depth < path.length; depth++) {
    if (depth > 0) within = lookup(within, path[depth - 1]) ?? null;
    path[depth] = slips.spelledIn(within, path[depth]);
  }
  args[1] = path;
  return run(...args);
};

const selecting: Guard = (slips, run, [coll, keys]) => {
  const spelled = toArray(keys).map((key) => slips.spelledIn(coll, key));
  for (const key of spelled) if (lookup(coll, key) === undefined) slips.missed(coll, key, false);
  return run(coll, spelled);
};

const comparingSets = after((slips, [first, ...others]) => {
  for (const other of others) slips.sought(other, first);
});

/** Looking at each `into` of a growing collection would take quadratic time. */
const MOST_SORTED = 100;

const sorting = after((slips, _, result) => {
  const isSorted =
    result instanceof SortedMap
      ? result.order === compareKeys
      : result instanceof SortedSet && result.order === compare;
  if (!isSorted || count(result) > MOST_SORTED) return;
  slips.ordered(toArray(result).map((item) => (result instanceof SortedMap ? (item as KeyValue)[0] : item)));
});

const readingJson = after((slips, _, result) => {
  const plain = (value: Value): Value => (value instanceof JsonObject ? value.parsed : isRecord(value) ? value : null);
  slips.received("the parsed JSON", (isArray(result) ? result.map(plain) : plain(result)) as Data);
});

const GUARDS = new Map<string, Guard>(
  (
    [
      ["=", equality(false)],
      ["not=", equality(true)],
      ["< > <= >= compare", ordering],
      ["int long short bigint floor ceil trunc Math/floor Math/ceil .intValue .longValue", rounding],
      ["quot", dividing],
      ["into sorted-set sorted-map", sorting],
      ["json/parse-string json/parse-lines json/read-str", readingJson],
      ["parse-long parse-double", parsing],
      ["Double/parseDouble Long/parseLong Integer/parseInt bigdec", strictParsing],
      ["contains?", containing],
      ["find update", respelling],
      ["update-in", updatingIn],
      ["select-keys", selecting],
      ["dissoc", removing],
      ["clojure.set/difference clojure.set/intersection clojure.set/subset? clojure.set/superset?", comparingSets],
    ] satisfies [string, Guard][]
  ).flatMap(([names, guard]) => names.split(" ").map((name): [string, Guard] => [name, guard])),
);

const replacing = ({ name, usage, doc, traits }: Builtin, run: Run): Builtin =>
  new Builtin(name, usage, doc, run, traits);

export function guarded(builtin: Builtin): Builtin {
  const guard = GUARDS.get(builtin.name);
  if (!guard) return builtin;
  const { run } = builtin;
  return replacing(builtin, (...args) => {
    const slips = slipsOf(watch);
    return slips ? guard(slips, run, args) : run(...args);
  });
}

/** For one call whose source shows that it is meant. The function must not be one that can wait. */
export const unwatched = (builtin: Builtin): Builtin =>
  replacing(builtin, (...args) => {
    const { branch } = current;
    const outer = branch.asWritten;
    branch.asWritten = true;
    try {
      return builtin.run(...args);
    } finally {
      branch.asWritten = outer;
    }
  });

/** Passes a field's value on to its comparison. */
export const comparing = (comparison: Comparison): Builtin =>
  define("identity", "[x]", "", (value: Value) => {
    slipsOf(watch)?.compared(comparison, value);
    return value;
  });

function* asWrittenSteps(f: Fn): Steps {
  const { branch } = current;
  const outer = branch.asWritten;
  branch.asWritten = true;
  try {
    const result = f();
    const value = result === WAITING ? yield : result;
    // A lazy result would otherwise do its work later, outside the form.
    if (value instanceof Sequence && !isEndless(value)) toArray(value);
    return value;
  } finally {
    branch.asWritten = outer;
  }
}

export const asWritten = define("internal/as-written", "[f]", "The body of an as-written.", stepwise(asWrittenSteps));
