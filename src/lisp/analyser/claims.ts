import { type Data, type DataMap, setKey } from "../../data/data.ts";
import { pairs } from "../forms.ts";
import type { Claim } from "../protocol.ts";
import { isNumber } from "../values/numbers.ts";
import { toArray } from "../values/sequence.ts";
import { BoxedFloat, isMap, isVector, type KeyValue, Keyword, type Value } from "../values/types.ts";
import type { Findings } from "./context.ts";
import type { Binding, CallNode, Node } from "./nodes.ts";
import { among, builtinOf, comparisonIn, fieldRead, literalOf, nameOf, resolved } from "./patterns.ts";

// What a source says outright about tools and its result. Nothing is evaluated: the rest is unknown, and passes.

const UNKNOWN: Data = { $pending: -1 };

/** Their first argument is called with each item of their second. */
const MAPS = among("map mapv pmap internal/for");
const VISITS = among("filter filterv remove keep mapcat some every? run! sort-by group-by sum-by avg-by min-by max-by");
/** These give some of the items of their last argument, or one of them. */
const KEEPS = among("filter filterv remove sort-by take drop reverse vec seq doall internal/as-map");
const ARITHMETIC = among("+ - * / max min");
const PICKS = among("first second last min-by max-by");

function dataOf(value: Value): Data {
  if (value instanceof Keyword) return value.name;
  if (value instanceof BoxedFloat) return value.value;
  if (isVector(value)) return toArray(value).map(dataOf);
  if (isMap(value)) return mapOf((toArray(value) as KeyValue[]).map(([key, item]) => [key, dataOf(item)]));
  return typeof value === "function" || (typeof value === "object" && value !== null) ? UNKNOWN : value;
}

function mapOf(entries: [key: Value | undefined, value: Data][]): Data {
  const map: DataMap = {};
  for (const [key, value] of entries) {
    const name = nameOf(key);
    if (name === undefined) return UNKNOWN;
    setKey(map, name, value);
  }
  return map;
}

function sketchOf(node: Node): Data {
  if (node.kind === "vector") return node.items.map(sketchOf);
  if (node.kind === "map") return mapOf(pairs(node.items).map(([key, value]) => [literalOf(key), sketchOf(value)]));
  const literal = literalOf(node);
  return literal === undefined ? UNKNOWN : dataOf(literal);
}

/** A part of a tool's result or of an input, within `lists` of the program's own making. A null step is to an item of a list. */
interface Part {
  tool: string;
  path: (string | null)[];
  lists: number;
}

const itemOf = (part: Part | undefined): Part | undefined =>
  part && (part.lists > 0 ? { ...part, lists: part.lists - 1 } : { ...part, path: [...part.path, null] });

function fieldOf(part: Part | undefined, keys: readonly (Value | undefined)[]): Part | undefined {
  const names = keys.map(nameOf);
  const isPlain = part?.lists === 0 && names.every((name) => name !== undefined);
  return isPlain ? { ...part, path: [...part.path, ...names] } : undefined;
}

const lastOf = (node: Node): Node =>
  node.kind === "do" && node.body.length > 0
    ? lastOf(node.body.at(-1) as Node)
    : node.kind === "let"
      ? lastOf(node.body)
      : node;

/** Follows tools' results through names, fields and the commonest functions of sequences. */
class Parts {
  private readonly findings: Findings;
  /** The collection that each parameter is an item of. */
  private readonly items = new Map<Binding, Node>();
  private readonly known = new Map<Node, Part | undefined>();

  constructor(findings: Findings) {
    this.findings = findings;
    for (const node of findings.nodes) {
      if (node.kind === "fold") this.items.set(node.item, node.coll);
      const visit = visitIn(node);
      const [arity] = visit?.f.kind === "fn" ? visit.f.arities : [];
      if (visit && arity?.params.length === 1 && !arity.variadic && !arity.recurs)
        this.items.set(arity.params[0], visit.coll);
    }
  }

  of(node: Node): Part | undefined {
    // A definition may refer to itself.
    if (!this.known.has(node)) this.known.set(node, undefined).set(node, this.find(lastOf(resolved(node))));
    return this.known.get(node);
  }

  private find(node: Node): Part | undefined {
    if (node.kind === "local") {
      const coll = this.items.get(node.binding);
      return coll ? itemOf(this.of(coll)) : node.binding.init && this.of(node.binding.init);
    }
    const values = node.kind === "global" ? this.findings.definitions.get(node.name) : undefined;
    if (values?.length === 1) return this.of(values[0]);
    if (node.kind === "data") return { tool: `data/${node.name}`, path: [], lists: 0 };
    if (node.kind !== "call") return undefined;
    if (node.callee.kind === "tool") return { tool: node.callee.name, path: [], lists: 0 };
    const read = fieldRead(node);
    if (read) return read.hasDefault ? undefined : fieldOf(this.of(read.of), read.keys);
    const [name, last] = [builtinOf(node), node.args.at(-1)];
    if (last && KEEPS.has(name)) return this.of(last);
    if (last && PICKS.has(name) && node.args.length <= 2) return itemOf(this.of(last));
    if (name === "identity" && last) return this.of(last);
    const f = MAPS.has(name) ? visitIn(node)?.f : undefined;
    const column = literalOf(f) instanceof Keyword ? fieldOf(itemOf(this.of(node.args[1])), [literalOf(f)]) : undefined;
    if (column) return { ...column, lists: 1 };
    const made = f?.kind === "fn" && f.arities.length === 1 ? this.of(f.arities[0].body) : undefined;
    return made && literalOf(node.args[3]) !== true ? { ...made, lists: made.lists + 1 } : undefined;
  }
}

function visitIn(node: Node): { f: Node; coll: Node } | undefined {
  const name = builtinOf(node);
  if (node.kind !== "call" || !(MAPS.has(name) || VISITS.has(name))) return undefined;
  return node.args.length === 2 || name === "internal/for" ? { f: node.args[0], coll: node.args[1] } : undefined;
}

const kindOf = (literal: Value) => (literal instanceof Keyword ? "keyword" : isNumber(literal) ? "number" : "string");

/** The parts that a call takes to be numbers. */
function operandsOf(node: CallNode, parts: Parts): (Part | undefined)[] {
  const [name, [first], last] = [builtinOf(node), node.args, node.args.at(-1)];
  if (!last) return [];
  if (ARITHMETIC.has(name)) return node.args.length > 1 ? node.args.map((arg) => parts.of(arg)) : [];
  if (name === "sum-by" || name === "avg-by") return [fieldOf(itemOf(parts.of(last)), [literalOf(first)])];
  const folds =
    (name === "reduce" || name === "apply") && first.kind === "builtin" && ARITHMETIC.has(first.builtin.name);
  return folds || name === "sum" || name === "avg" ? [itemOf(parts.of(last))] : [];
}

const sumsOf = (node: CallNode, parts: Parts): Claim[] =>
  operandsOf(node, parts).flatMap((part) =>
    part?.lists === 0 ? [{ tool: part.tool, path: part.path, equals: [], isOperand: true as const }] : [],
  );

function claimsOf(node: CallNode, parts: Parts): Claim[] {
  const { callee, args } = node;
  if (callee.kind === "tool") {
    const given = args.length === 0 ? {} : args.length === 1 ? sketchOf(resolved(args[0])) : UNKNOWN;
    return typeof given === "object" && given !== null && !Array.isArray(given)
      ? [{ tool: callee.name, args: given }]
      : [];
  }
  if (builtinOf(node) === "return") return [{ returns: sketchOf(resolved(args[0])) }];
  const [visit, comparison] = [visitIn(node), comparisonIn(node)];
  const key = literalOf(visit?.f);
  let part = fieldRead(node) && parts.of(node);
  if (visit && key instanceof Keyword) part = fieldOf(itemOf(parts.of(visit.coll)), [key]);
  if (comparison) part = parts.of(args[comparison.index]);
  if (!part || part.lists > 0) return [];
  const literals = (comparison?.literals ?? []).filter((literal) => nameOf(literal) !== undefined || isNumber(literal));
  const equals = literals.map(
    (literal) => ({ kind: kindOf(literal), text: nameOf(literal) ?? String(dataOf(literal)) }) as const,
  );
  return [{ tool: part.tool, path: part.path, equals }];
}

/** In the order of the source, each with its offset. */
export function claimsIn(findings: Findings): [at: number, claim: Claim][] {
  const parts = new Parts(findings);
  // A key that the source asks after may be absent, and is not read if it is.
  const askedAfter = new Set(
    findings.calls.map(([node]) => builtinOf(node) === "contains?" && nameOf(literalOf(node.args[1]))),
  );
  const isGuarded = (claim: Claim): boolean =>
    "path" in claim && claim.path.some((step) => step !== null && askedAfter.has(step));
  return findings.calls
    .flatMap(([node]) =>
      [...claimsOf(node, parts), ...sumsOf(node, parts)].map((claim): [number, Claim] => [node.at, claim]),
    )
    .filter(([, claim]) => !isGuarded(claim))
    .sort(([a], [b]) => a - b);
}
