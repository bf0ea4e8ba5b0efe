import { define } from "../../builtin.ts";
import { allocate } from "../../machine.ts";
import { compare } from "../../values/compare.ts";
import { HashMap } from "../../values/hashed.ts";
import { keyIdentity } from "../../values/identity.ts";
import { compareNumbers, divide, float, isInteger, toNumber } from "../../values/numbers.ts";
import { Cursor, refuseEndless, toArray } from "../../values/sequence.ts";
import { TableBuilder } from "../../values/table.ts";
import { type Fn, look, type Result, type Value } from "../../values/types.ts";
import { watch } from "../../values/watch.ts";
import { andThen, collect, mapping } from "../stage.ts";
import { sum } from "./reducing.ts";

/** Hands `conclude` the items and the key of each. */
function withKeys(keyfn: Fn, coll: Value, conclude: (keys: Value[], items: readonly Value[]) => Value): Result {
  const items = toArray(coll);
  return andThen(collect(mapping(keyfn), items), (keys) => conclude(keys as Value[], items));
}

export function groups(keys: Value[], items: readonly Value[]): Value {
  allocate(items.length * 8);
  const builder = new TableBuilder();
  for (let index = 0; index < keys.length; index++) {
    const row = builder.row(keyIdentity(keys[index]), keys[index], null);
    if (row.value === null) row.value = [items[index]];
    else (row.value as Value[]).push(items[index]);
  }
  return new HashMap(builder.finish());
}

function frequencies(coll: Value): Value {
  refuseEndless(coll);
  const builder = new TableBuilder();
  for (const cursor = new Cursor(coll); cursor.advance(); ) {
    for (const item of cursor.items) (builder.row(keyIdentity(item), item, 0).value as number)++;
  }
  return new HashMap(builder.finish());
}

function present(values: readonly Value[]): Value[] {
  const found = values.filter((value) => look(value) !== null);
  if (found.length === 0 && values.length > 0) watch.by?.aggregatedNothing();
  return found;
}

const total = (values: readonly Value[]): Value => sum(0, present(values));

function average(values: readonly Value[]): Value {
  const numbers = present(values);
  if (numbers.length === 0) return null;
  const all = sum(0, numbers);
  return isInteger(all) ? float(toNumber(all) / numbers.length) : divide(all, numbers.length);
}

/** As in Clojure, keys are numbers and the last of equals wins. */
const byKey =
  (sign: number) =>
  (keyfn: Fn, ...items: Value[]): Result => {
    if (items.length === 1) return items[0];
    return withKeys(keyfn, items, (keys) => {
      let best = 0;
      for (let index = 1; index < keys.length; index++)
        if (compareNumbers(keys[index], keys[best]) * sign >= 0) best = index;
      return items[best];
    });
  };

/** As in PTC-Lisp, any keys that sort will do, nil ones are passed over and the first of equals wins. */
const byField =
  (sign: number) =>
  (keyfn: Fn, ...args: Value[]): Result =>
    withKeys(keyfn, args.length === 1 ? args[0] : args, (keys, items) => {
      let best = -1;
      for (let index = 0; index < keys.length; index++) {
        if (look(keys[index]) !== null && (best < 0 || compare(keys[index], keys[best]) * sign > 0)) best = index;
      }
      watch.by?.ordered(keys);
      if (best < 0 && keys.length > 0) watch.by?.aggregatedNothing();
      return best < 0 ? null : items[best];
    });

const BY_FIELD = "[keyfn coll] [keyfn x y & more]";

export const aggregating = [
  define("group-by", "[keyfn coll]", "A map from each key to a vector of its items.", (keyfn: Fn, coll: Value) =>
    withKeys(keyfn, coll, groups),
  ),
  define("frequencies", "[coll]", "A map from each item to how often it occurs.", frequencies),
  define("sum", "[coll]", "The sum of the numbers, passing over nil.", (coll: Value) => total(toArray(coll))),
  define("avg", "[coll]", "The mean of the numbers, passing over nil. Nil if there are none.", (coll: Value) =>
    average(toArray(coll)),
  ),
  define("sum-by", "[keyfn coll]", "The sum of each item's key, passing over nil.", (keyfn: Fn, coll: Value) =>
    withKeys(keyfn, coll, total),
  ),
  define(
    "avg-by",
    "[keyfn coll]",
    "The mean of each item's key, passing over nil. Nil if there are none.",
    (keyfn: Fn, coll: Value) => withKeys(keyfn, coll, average),
  ),
  define("min-by", BY_FIELD, "The first item with the least key, passing over nil keys.", byField(-1)),
  define("max-by", BY_FIELD, "The first item with the greatest key, passing over nil keys.", byField(1)),
  define("min-key", "[keyfn x & more]", "The last argument with the least key, which is a number.", byKey(-1)),
  define("max-key", "[keyfn x & more]", "The last argument with the greatest key, which is a number.", byKey(1)),
];
