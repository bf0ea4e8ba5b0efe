import type { CallNode, FnNode, Node } from "./nodes.ts";

// How each library function reads the sequences that it is given. One that is not named here reads them whole.

/** A value is read in part: `wanted` items for certain. With `caller`, only if that function's own result is. */
export type Part = { wanted: number } & ({ by: string; caller?: undefined } | { caller: FnNode });

export type Demand = "none" | "whole" | Part;

export function join(one: Demand, other: Demand): Demand {
  if (one === "none" || other === "whole") return other;
  if (other === "none" || one === "whole") return one;
  return { ...(one.caller ? one : other), wanted: Math.max(one.wanted, other.wanted) };
}

const names = (text: string): Set<string> => new Set(text.split(" "));

/** By how many items of their only or first argument they read. */
const HEADS = new Map(Object.entries({ first: 1, ffirst: 1, nfirst: 1, "empty?": 1, second: 2, fnext: 2 }));
const SEARCHES = names("some every? not-any? not-every? take-while");
const TESTS = names("not nil? some? boolean");
/** They give a part of their input as it is. */
const VIEWS = names("seq not-empty rest next nnext nthrest nthnext drop internal/rest internal/in-order");
/** In Clojure they call their function only as far as their result is read. Each gives at most an item for a step. */
const STEPPING = names(
  "map map-indexed pmap filter remove keep keep-indexed distinct-by partition-by take-while internal/for repeatedly",
);
/** The same, but how many steps an item takes cannot be told. */
const UNEVEN = names("mapcat sequence eduction reductions iteration tree-seq internal/lazy-seq");
/** They call nothing for the items that are not read. */
const PASSING = names("distinct dedupe drop-while take-nth partition partitionv partition-all partitionv-all zip");
const WIDENING = names("flatten interpose interleave cons concat");
const TRANSDUCING = names("into transduce sequence eduction");
const STOPPING_TRANSDUCERS = names("take take-while halt-when");

const nameOf = (node: Node): string =>
  node.kind === "call" && node.callee.kind === "builtin" ? node.callee.builtin.name : "";

const isSet = (node: Node | undefined): boolean => node?.kind === "constant" && node.value === true;

const countIn = (node: Node | undefined): number | undefined =>
  node?.kind === "constant" && typeof node.value === "number" ? node.value : undefined;

export const capped = (demand: Demand, wanted: number): Demand =>
  typeof demand === "string" ? "whole" : { ...demand, wanted: Math.min(demand.wanted, wanted) };

/** What a source says of the functions that a call is given. */
export interface Callbacks {
  /** The value that a name stands for, where that is known. */
  resolve(node: Node): Node;
  /** The form with which a reducing function can end its reduction. */
  stopIn(node: Node): string | undefined;
}

function stoppingTransducer(node: Node, callbacks: Callbacks, seen = new Set<Node>()): string | undefined {
  const value = callbacks.resolve(node);
  if (value.kind !== "call" || seen.has(value)) return undefined;
  seen.add(value);
  const name = nameOf(value);
  if (name === "comp") return value.args.map((arg) => stoppingTransducer(arg, callbacks, seen)).find(Boolean);
  return STOPPING_TRANSDUCERS.has(name) && (value.args.length === 1 || name === "halt-when") ? name : undefined;
}

function transducerStop(call: CallNode, callbacks: Callbacks): string | undefined {
  if (!TRANSDUCING.has(nameOf(call))) return undefined;
  return call.args
    .slice(0, -1)
    .map((arg) => stoppingTransducer(arg, callbacks))
    .find(Boolean);
}

const INPUT_FIRST = names("internal/rest nthrest nthnext");
const MANY_INPUTS = names("map pmap mapcat");

/** Whether the argument at `index` is a collection that a sequence function steps through. */
function isInput(call: CallNode, index: number): boolean {
  const name = nameOf(call);
  if (name === "internal/for") return index === 1;
  if (name === "interleave" || name === "zip") return true;
  if (INPUT_FIRST.has(name)) return index === 0;
  return MANY_INPUTS.has(name) ? index > 0 : index === call.args.length - 1;
}

const isUneven = (call: CallNode): boolean =>
  UNEVEN.has(nameOf(call)) || (nameOf(call) === "internal/for" && isSet(call.args[3]));

/**
 * For a call that makes a sequence step by step, the positions of the arguments that say how many steps there are.
 * Undefined for any other call.
 */
export function stepsOf(call: CallNode, callbacks: Callbacks): number[] | undefined {
  const name = nameOf(call);
  if (isUneven(call)) return transducerStop(call, callbacks) ? undefined : [];
  if (!STEPPING.has(name) || call.args.length < 2) return undefined;
  return name === "repeatedly" ? [0] : [...call.args.keys()].filter((index) => isInput(call, index));
}

/** The form that stops reading the argument at `index`, whatever is wanted of the call's own result. */
function stopper(call: CallNode, index: number, callbacks: Callbacks): Part | undefined {
  const { args } = call;
  const by = nameOf(call);
  const isLast = index > 0 && index === args.length - 1;
  const head = HEADS.get(by);
  if (head) return { by, wanted: head };
  if (by === "nth" && index === 0) {
    const place = countIn(args[1]);
    // A name that is read at a place which varies is usually read at every place.
    if (place === undefined && args[0].kind !== "call") return undefined;
    const isPattern = args[0].kind === "local" && args[0].binding.name.startsWith(" ");
    return { by: isPattern ? "destructuring" : by, wanted: (place ?? 0) + 1 };
  }
  if (by === "internal/for") return index === 1 && isSet(args[2]) ? { by: ":while", wanted: 1 } : undefined;
  if (!isLast) return undefined;
  if (by === "take" || by === "bounded-count") return { by, wanted: countIn(args[0]) ?? 1 };
  if (SEARCHES.has(by)) return { by, wanted: 1 };
  const stop = by === "reduce" || by === "run!" ? callbacks.stopIn(args[0]) : transducerStop(call, callbacks);
  return stop === undefined ? undefined : { by: stop, wanted: 1 };
}

function viewed(call: CallNode, result: Demand): Demand {
  const by = nameOf(call);
  if (result === "none") return by === "seq" || by === "not-empty" ? { by, wanted: 1 } : "none";
  if (result === "whole") return result;
  const skipped = by === "rest" || by === "next" ? 1 : (countIn(call.args[by === "drop" ? 0 : 1]) ?? 0);
  return { ...result, wanted: result.wanted + skipped };
}

/** How a call of a library function reads the argument at `index`, given how its own result is read. */
export function demandOn(call: CallNode, index: number, result: Demand, callbacks: Callbacks): Demand {
  const name = nameOf(call);
  const stop = stopper(call, index, callbacks);
  if (stop) return stop;
  if (TESTS.has(name)) return "none";
  const passes = VIEWS.has(name) || STEPPING.has(name) || PASSING.has(name);
  const widens = WIDENING.has(name) || isUneven(call);
  if (!(passes || widens)) return "whole";
  if (name === "concat") return capped(result, index === 0 ? Infinity : 0);
  if (!isInput(call, index)) return "whole";
  return VIEWS.has(name) ? viewed(call, result) : capped(result, widens ? 1 : Infinity);
}
