import { define } from "../builtin.ts";
import { raise } from "../errors.ts";
import { pairs } from "../forms.ts";
import { drive, immediately, type Steps } from "../suspension.ts";
import { mapOf } from "../values/access.ts";
import { toSource } from "../values/print.ts";
import { Reduced } from "../values/reduced.ts";
import { Cells, count, drop, first, Lazy, seq, toArray, toSequence } from "../values/sequence.ts";
import { type Entry, type Fn, Sequence, type Value, WAITING } from "../values/types.ts";
import { LAZILY, type Stage, staysLazy, through } from "./stage.ts";

/** The items of each collection in `colls`, realised as they are needed. */
export function concatenate(colls: Value, size = -1): Sequence {
  const from = (coll: Value, following: Sequence): Sequence =>
    new Lazy(() => {
      const chunk = toSequence(coll).force();
      if (chunk !== null) return new Cells(chunk.items, chunk.start, from(chunk.next, following));
      const outer = following.force();
      return outer && from(outer.items[outer.start], drop(1, following));
    }, size);
  return from(null, toSequence(colls));
}

const groups = (f: Fn): Stage => ({
  *feed(items, out) {
    for (const item of items) {
      const result = f(item);
      const group = result === WAITING ? yield : result;
      if (group instanceof Reduced) return true;
      if (group !== null) out.push(group);
    }
    return false;
  },
});

function* comprehend(f: Fn, coll: Value, mayEnd: boolean, nested: boolean): Steps {
  const result = through(groups(f), coll, [f], mayEnd);
  const found = (result === WAITING ? yield : result) as Sequence;
  if (nested) return concatenate(found, found.size === Infinity ? Infinity : -1);
  const unwrap: Stage = {
    // biome-ignore lint/correctness/useYield: a stage with no callback never suspends
    *feed(items, out) {
      for (const item of items) out.push(first(item));
    },
  };
  return through(unwrap, found) as Value;
}

function* realise(f: Fn): Steps {
  const result = f();
  return toSequence(result === WAITING ? yield : result);
}

/** What macros expand to. These names are not listed in discovery. */
export const internal = [
  define(
    "internal/for",
    "[f coll may-end nested]",
    "One binding of a for. The callback gives its items, nil to skip, or a reduced value to stop.",
    (f: Fn, coll: Value, mayEnd: boolean, nested: boolean) => drive(comprehend(f, coll, mayEnd, nested)),
  ),
  define("internal/lazy-seq", "[f]", "The body of a lazy-seq.", (f: Fn) =>
    staysLazy([f], false) ? new Lazy(() => immediately(f(), LAZILY)) : drive(realise(f)),
  ),
  define("internal/as-map", "[x]", "What a map pattern reads: rest arguments count as a map.", (value: Value) => {
    if (!(value instanceof Sequence)) return value;
    return count(value) === 1 ? first(value) : mapOf(pairs(toArray(value)) as Entry[]);
  }),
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
