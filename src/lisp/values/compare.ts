import { mention, raise } from "../errors.ts";
import { spend } from "../machine.ts";
import { itemAt } from "./access.ts";
import { compareNumbers, isNumber } from "./numbers.ts";
import { Char, isVector, Keyword, look, Opaque, Sym, type Value } from "./types.ts";

/** As Java's `String.compareTo`: the difference at the first unequal position. */
function compareText(a: string, b: string): number {
  const shared = Math.min(a.length, b.length);
  let index = 0;
  while (index < shared && a.charCodeAt(index) === b.charCodeAt(index)) index++;
  spend(index / 8);
  return index < shared ? a.charCodeAt(index) - b.charCodeAt(index) : a.length - b.length;
}

/** Names without a namespace come first. */
function compareNames(a: string, b: string): number {
  const [ours, theirs] = [a.indexOf("/"), b.indexOf("/")];
  if (ours <= 0 || theirs <= 0) return Number(ours > 0) - Number(theirs > 0) || compareText(a, b);
  return compareText(a.slice(0, ours), b.slice(0, theirs)) || compareText(a.slice(ours), b.slice(theirs));
}

/** Clojure's `compare`: nil comes first, and unlike types are an error. */
export function compare(a: Value, b: Value): number {
  if (typeof a === "string" && typeof b === "string") return compareText(a, b);
  if (isNumber(a) && isNumber(b)) return compareNumbers(a, b) || 0;
  look(a);
  look(b);
  if (a === null || b === null) return Number(b === null) - Number(a === null);
  if (typeof a === "boolean" && typeof b === "boolean") return Number(a) - Number(b);
  if (a instanceof Keyword && b instanceof Keyword) return compareNames(a.name, b.name);
  if (a instanceof Sym && b instanceof Sym) return compareNames(a.name, b.name);
  if (a instanceof Char && b instanceof Char) return compareText(a.text, b.text);
  if (isVector(a) && isVector(b)) {
    let order = Math.sign(a.length - b.length);
    for (let index = 0; order === 0 && index < a.length; index++) {
      spend(1);
      order = compare(itemAt(a, index), itemAt(b, index));
    }
    return order;
  }
  const order = a instanceof Opaque ? a.compareTo?.(b) : undefined;
  return order ?? raise("ClassCastException", `Cannot order ${mention(a)} against ${mention(b)}.`);
}
