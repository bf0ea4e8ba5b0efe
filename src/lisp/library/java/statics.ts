import { define } from "../../builtin.ts";
import { wrongType } from "../../errors.ts";
import { compare } from "../../values/compare.ts";
import { equals } from "../../values/identity.ts";
import { seq, toArray } from "../../values/sequence.ts";
import { isVector, type Value } from "../../values/types.ts";
import { arrayOf } from "../collections/mutable.ts";
import { sort } from "../collections/sorting.ts";
import { andThen } from "../stage.ts";
import { JavaCollection, javaText } from "./collections.ts";

function refill(list: Value, items: Value): null {
  if (!(list instanceof JavaCollection && isVector(list.contents))) return wrongType("an ArrayList", list);
  list.become(toArray(items));
  return null;
}

function overwrite(array: Value, items: Value): null {
  for (const [index, item] of toArray(items).entries()) arrayOf(array).set(index, item);
  return null;
}

const sortingWith = (store: (target: Value, items: Value) => null) => (target: Value, cmp?: Value) =>
  andThen(cmp === undefined ? sort(target) : sort(cmp, target), (items) => store(target, items));

function binarySearch(coll: Value, key: Value): number {
  const items = toArray(coll);
  let [low, high] = [0, items.length - 1];
  while (low <= high) {
    const middle = (low + high) >>> 1;
    const order = compare(items[middle], key);
    if (order === 0) return middle;
    if (order < 0) low = middle + 1;
    else high = middle - 1;
  }
  return -low - 1;
}

const AS_IN_JAVA = "As in java.util.";

/** The static methods of Collections and Arrays. */
export const collectionStatics = [
  define("Collections/sort", "[list] [list cmp]", AS_IN_JAVA, sortingWith(refill)),
  define("Arrays/sort", "[array] [array cmp]", AS_IN_JAVA, sortingWith(overwrite)),
  define("Collections/reverse", "[list]", AS_IN_JAVA, (list: Value) => refill(list, toArray(list).toReversed())),
  define("Arrays/fill", "[array x]", AS_IN_JAVA, (array: Value, x: Value) =>
    overwrite(
      array,
      toArray(array).map(() => x),
    ),
  ),
  define("Arrays/toString", "[array]", AS_IN_JAVA, javaText),
  define("Collections/binarySearch", "[list x]", AS_IN_JAVA, binarySearch, { aliases: ["Arrays/binarySearch"] }),
  define(
    "Collections/frequency",
    "[coll x]",
    AS_IN_JAVA,
    (coll: Value, x: Value) => toArray(coll).filter((item) => equals(item, x)).length,
  ),
  define(
    "Collections/reverseOrder",
    "[]",
    AS_IN_JAVA,
    () =>
      (a: Value = null, b: Value = null) =>
        compare(b, a),
    { aliases: ["Comparator/reverseOrder"] },
  ),
  define("iterator-seq", "[iterator]", "The items. Streams and iterators are plain collections here.", seq, {
    aliases: ["stream-seq!"],
  }),
];
