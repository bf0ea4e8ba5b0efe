import { comparing, unwatched } from "../checks/guards.ts";
import { lookalikes } from "../checks/matches.ts";
import type { Intent } from "../checks/slips.ts";
import { pairs } from "../forms.ts";
import { toArray } from "../values/sequence.ts";
import { isMap, isVector, type KeyValue, Keyword, LispSet, type Value } from "../values/types.ts";
import type { Findings } from "./context.ts";
import { type CallNode, NIL, type Node } from "./nodes.ts";
import { alternativesIn, among, builtinOf, comparisonIn, fieldRead, literalOf, nameOf, resolved } from "./patterns.ts";

const AGGREGATES = among("+ sum avg sum-by avg-by max min max-by min-by max-key min-key sort-by");
const WALKS = among("tree-seq clojure.walk/walk clojure.walk/prewalk clojure.walk/postwalk");
const CONVERSIONS = among("str name keyword parse-long parse-double long int double");
const MATCHES = among("= not= get contains?");

/** A literal, or what the reader makes of one such as `1.5M`. */
const isFixed = (node: Node): boolean =>
  node.kind === "constant" ||
  (node.kind === "call" &&
    node.callee.kind === "builtin" &&
    node.callee.builtin.traits.stable === true &&
    node.args.every(isFixed));

function mute(node: Node): void {
  if (node.kind === "call" && node.callee.kind === "builtin")
    node.callee = { kind: "builtin", builtin: unwatched(node.callee.builtin) };
}

/** `(or (:k m) x)` gives a default, and `(or (= a b) (= (str a) b))` allows for either type. */
function markAlternatives(first: Node, rest: Node): void {
  const read = fieldRead(resolved(first));
  if (read && !read.hasDefault) read.node.args.push(NIL);
  const next = alternativesIn(rest)?.[0] ?? rest;
  const converts = (node: Node): boolean =>
    node.kind === "call" && node.args.some((arg) => CONVERSIONS.has(builtinOf(arg)));
  if (!MATCHES.has(builtinOf(first)) || builtinOf(next) !== builtinOf(first) || converts(first) === converts(next))
    return;
  mute(first);
  mute(next);
}

/** The keys that a call puts into a map, each with what it is given where the source shows that. */
function additionsBy(node: CallNode): [key: Value | undefined, value?: Node][] {
  const [, key, ...more] = node.args;
  switch (builtinOf(node)) {
    case "assoc":
      return pairs(node.args.slice(1)).map(([name, value]) => [literalOf(name), value]);
    case "update":
      return [[literalOf(key)]];
    case "assoc-in":
    case "update-in": {
      const path = literalOf(key) ?? null;
      return [
        [isVector(path) ? toArray(path).at(-1) : key.kind === "vector" ? literalOf(key.items.at(-1)) : undefined],
      ];
    }
    case "merge":
    case "conj":
      return [key, ...more].flatMap((map) => (map ? entriesOf(map) : []));
    default:
      return [];
  }
}

function entriesOf(node: Node): [key: Value | undefined, value: Node][] {
  if (node.kind === "map") return pairs(node.items).map(([key, value]) => [literalOf(key), value]);
  if (node.kind !== "constant" || !isMap(node.value)) return [];
  return (toArray(node.value) as KeyValue[]).map(([key, value]) => [key, { kind: "constant", value }]);
}

const fieldOf = (node: Node | undefined): string | undefined => node && nameOf(fieldRead(resolved(node))?.keys.at(-1));

const outcomesOf = (node: Node): (Value | undefined)[] =>
  node.kind === "if" ? [...outcomesOf(node.yes), ...outcomesOf(node.no)] : [literalOf(node)];

/** Has each comparison of a field with literals report the field's values, unless the source allows for a mismatch. */
function watchComparisons(calls: readonly CallNode[], nodes: readonly Node[]): void {
  const sites = calls.flatMap((node) => {
    const found = comparisonIn(node);
    return found ? [{ node, ...found, field: fieldOf(node.args[found.index]) }] : [];
  });
  if (sites.length > MOST_COMPARISONS) return;
  const made = nodes.flatMap(entriesOf);
  const watching = (field: string, all: Value[]): Node => {
    const own = made.flatMap(([key, value]) => (nameOf(key) === field ? outcomesOf(value) : []));
    const literals = all.filter((literal) => typeof literal !== "string" || !own.includes(literal));
    return { kind: "builtin", builtin: comparing({ field, literals }) };
  };
  const subjectOf = ({ node, index, field }: (typeof sites)[number]): unknown => {
    const operand = node.args[index];
    return field ?? (operand.kind === "local" ? operand.binding : operand);
  };
  const subjects = sites.map(subjectOf);
  for (const [place, { node, index, literals, field }] of sites.entries()) {
    const others = sites.flatMap((other, at) => (subjects[at] === subjects[place] ? other.literals : []));
    if (literals.some((literal) => others.some((other) => lookalikes(literal, other)))) mute(node);
    else if (field !== undefined)
      node.args[index] = { kind: "call", callee: watching(field, literals), args: [node.args[index]], at: node.at };
  }
  for (const node of calls) {
    const [set, key] = builtinOf(node) === "comp" && node.args.length === 2 ? node.args.map(literalOf) : [];
    if (set instanceof LispSet && key instanceof Keyword) node.args.splice(1, 0, watching(key.name, [...toArray(set)]));
  }
}

/** Each is set against the others, and a source with more than this was not written by hand or by a model. */
const MOST_COMPARISONS = 300;

/** Reads what a source means by its lookups and comparisons, and marks its nodes so that the checks can tell. */
export function markIntent(findings: Findings): Intent {
  const nodes = [...findings.nodes];
  const calls = findings.calls.map(([node]) => node);
  const [named, added] = [new Set<string>(), new Set<string>()];
  for (const node of nodes) {
    const alternatives = alternativesIn(node);
    if (alternatives) markAlternatives(...alternatives);
  }
  for (const node of calls) {
    const { callee, args } = node;
    if (MATCHES.has(builtinOf(node)) && args.every(isFixed)) mute(node);
    const takesKey = callee.kind === "builtin" && callee.builtin.callbacks(args.length)?.[0] === "keyfn";
    for (const key of fieldRead(node)?.keys ?? (takesKey ? [literalOf(args[0])] : []))
      if (typeof key === "string") named.add(key);
    for (const [key, value] of additionsBy(node)) {
      const name = nameOf(key);
      // A key that is only copied from another map is still to be found in that one.
      if (name !== undefined && fieldOf(value) !== name) added.add(name);
    }
  }
  const uses = nodes.flatMap((node) => (node.kind === "builtin" ? [node.builtin.name] : []));
  watchComparisons(calls, nodes);
  return {
    named,
    added,
    aggregates: uses.some((name) => AGGREGATES.has(name)),
    walks: uses.some((name) => WALKS.has(name)),
  };
}
