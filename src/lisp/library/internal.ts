import { constant, define } from "../builtin.ts";
import { raise } from "../errors.ts";
import { pairs } from "../forms.ts";
import { drive, immediately, type Steps } from "../suspension.ts";
import { conj, mapOf } from "../values/access.ts";
import { concatenate } from "../values/joined.ts";
import { toSource } from "../values/print.ts";
import { drop, Lazy, seq, toArray, toSequence } from "../values/sequence.ts";
import { type Fn, isMap, LispSet, Sequence, Sym, type Value, WAITING } from "../values/types.ts";
import { multimethodInternals } from "./collections/polymorphism.ts";
import { protocolInternals } from "./collections/protocols.ts";
import { delaying } from "./collections/state.ts";
import { withPrecision } from "./numeric/decimals.ts";
import { sagaBody } from "./sagas.ts";
import { andThen, judging, LAZILY, staysLazy, through } from "./stage.ts";
import { withOutStr } from "./text/printing.ts";

// What the body of a `for` gives in place of an item when a :when or a :while does not hold.
const SKIP = new Sym(" skip");
const STOP = new Sym(" stop");

const include = (_: Value, answer: Value, out: Value[]) => answer === STOP || (answer !== SKIP && out.push(answer));

function comprehend(f: Fn, coll: Value, mayEnd: boolean, nested: boolean) {
  const found = through(judging(f, include), coll, [f], mayEnd);
  return nested ? andThen(found, concatenate) : found;
}

function* realise(f: Fn): Steps {
  const result = f();
  return toSequence(result === WAITING ? yield : result);
}

/** What macros expand to. These names are not listed in discovery. */
export const internal = [
  withOutStr,
  withPrecision,
  delaying,
  sagaBody,
  ...multimethodInternals,
  ...protocolInternals,
  define("internal/for", "[f coll may-end nested]", "One binding of a for.", comprehend),
  constant("internal/skip", "Leaves an item out of a for.", () => SKIP),
  constant("internal/stop", "Ends one binding of a for.", () => STOP),
  define("internal/lazy-seq", "[f]", "The body of a lazy-seq.", (f: Fn) =>
    staysLazy([f], false) ? new Lazy(() => immediately(f(), LAZILY)) : drive(realise(f)),
  ),
  define(
    "internal/as-map",
    "[x]",
    "What a map pattern reads: rest arguments count as a map.",
    (value: Value) => {
      if (!(value instanceof Sequence)) return value;
      const items = toArray(value);
      if (items.length === 1) return items[0];
      const named = mapOf(pairs(items));
      return items.length % 2 === 0 ? named : conj(named, items[items.length - 1]);
    },
    { carries: "all" },
  ),
  define(
    "internal/in-order",
    "[x]",
    "What a vector pattern with & reads: maps and sets count as sequences.",
    (value: Value) => (isMap(value) || value instanceof LispSet ? seq(value) : value),
  ),
  define("internal/rest", "[coll n]", "What & binds in a vector pattern.", (coll: Value, skip: number) =>
    seq(drop(skip, coll)),
  ),
  define("internal/no-match", "[x]", "Ends a case or condp that has no default.", (value: Value) =>
    raise("IllegalArgumentException", `No matching clause: ${toSource(value)}`),
  ),
  define("internal/assertion-failed", "[message]", "Ends a failed assertion.", (message: string) =>
    raise("AssertionError", `Assert failed: ${message}`),
  ),
];
