import { toArray } from "../values/sequence.ts";
import { isVector, Keyword, LispSet, type Value } from "../values/types.ts";
import type { CallNode, Node } from "./nodes.ts";

// The ways in which a source reads a field or compares one with literals, as the checks recognise them.

export const among = (names: string): ReadonlySet<string | undefined> => new Set(names.split(" "));

export const builtinOf = (node: Node): string | undefined =>
  node.kind === "call" && node.callee.kind === "builtin" ? node.callee.builtin.name : undefined;

/** What a local stands for, where that cannot vary. */
export const resolved = (node: Node): Node =>
  node.kind === "local" && node.binding.init ? resolved(node.binding.init) : node;

export function literalOf(node: Node | undefined): Value | undefined {
  const found = node && resolved(node);
  if (found?.kind === "constant") return found.value;
  return undefined;
}

export const nameOf = (value: Value | undefined): string | undefined =>
  value instanceof Keyword ? value.name : typeof value === "string" ? value : undefined;

export interface FieldRead {
  node: CallNode;
  of: Node;
  keys: Value[];
  hasDefault: boolean;
}

/** `(:k m)`, `(get m :k)` or `(get-in m [:j :k])`. */
export function fieldRead(node: Node): FieldRead | undefined {
  if (node.kind !== "call" || node.args.length === 0) return undefined;
  const { callee, args } = node;
  if (callee.kind === "constant" && callee.value instanceof Keyword)
    return { node, of: args[0], keys: [callee.value], hasDefault: args.length > 1 };
  const [name, key] = [builtinOf(node), literalOf(args[1])];
  if (key === undefined) return undefined;
  const keys = name === "get" ? [key] : name === "get-in" && isVector(key) ? [...toArray(key)] : [];
  return keys.length > 0 ? { node, of: args[0], keys, hasDefault: args.length > 2 } : undefined;
}

/** The operand, by its index, that a call compares with literals. */
export function comparisonIn(node: CallNode): { index: number; literals: Value[] } | undefined {
  const name = builtinOf(node);
  const [first, second] = node.args.map(literalOf);
  if ((name === "=" || name === "not=") && node.args.length === 2 && (first === undefined) !== (second === undefined))
    return first === undefined ? { index: 0, literals: [second as Value] } : { index: 1, literals: [first] };
  const set = name === "contains?" ? first : node.args.length === 1 ? literalOf(node.callee) : undefined;
  return set instanceof LispSet ? { index: node.args.length - 1, literals: [...toArray(set)] } : undefined;
}

/** The first operand of an `or`, and the rest. */
export function alternativesIn(node: Node): [first: Node, rest: Node] | undefined {
  if (node.kind !== "let" || node.bindings.length !== 1) return undefined;
  const [[binding, first]] = node.bindings;
  const body = node.body.kind === "do" && node.body.body.length === 1 ? node.body.body[0] : node.body;
  const isBound = (part: Node): boolean => part.kind === "local" && part.binding === binding;
  return body.kind === "if" && isBound(body.test) && isBound(body.yes) ? [first, body.no] : undefined;
}
