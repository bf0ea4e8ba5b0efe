import { spend } from "../machine.ts";
import { type CallNode, NIL, type Node } from "./nodes.ts";

// Calls that go through `apply`, `comp` or `partial`, as the plain calls that they come to. These are never compiled.
// They only show how a sequence is read.

type Resolve = (node: Node) => Node;

/** Names can stand for each other without end. */
const MOST_STEPS = 64;

const builtinOf = (node: Node): string | undefined => (node.kind === "builtin" ? node.builtin.name : undefined);

export class IndirectCall {
  /** The calls that the source does not have. Any other node within `plain` is the source's own. */
  readonly calls = new Set<Node>();
  /** What the call's own arguments are, with the items of a vector that `apply` spreads in its place. */
  readonly operands = new Set<Node>();
  readonly plain: Node;
  private readonly resolve: Resolve;
  private readonly at: number;
  private steps = 0;

  static isOne({ callee }: CallNode, resolve: Resolve): boolean {
    if (callee.kind === "builtin") return callee.builtin.name === "apply";
    const fn = resolve(callee);
    return fn.kind === "builtin" || (fn.kind === "call" && ["comp", "partial"].includes(builtinOf(fn.callee) ?? ""));
  }

  constructor({ callee, args, at }: CallNode, resolve: Resolve) {
    this.resolve = resolve;
    this.at = at;
    for (const arg of args) this.operands.add(arg);
    this.plain = this.call(callee, args);
  }

  private call(callee: Node, args: Node[]): Node {
    spend(1);
    const fn = this.resolve(callee);
    const found = this.steps++ < MOST_STEPS ? this.through(fn, args) : undefined;
    if (found) return found;
    const call: CallNode = { kind: "call", callee: fn.kind === "builtin" ? fn : callee, args, at: this.at };
    this.calls.add(call);
    return call;
  }

  private through(fn: Node, args: Node[]): Node | undefined {
    if (builtinOf(fn) === "apply" && args.length > 1)
      return this.applied(args[0], args.slice(1, -1), args[args.length - 1]);
    if (fn.kind !== "call" || fn.args.length === 0) return undefined;
    const [first, ...rest] = fn.args;
    if (builtinOf(fn.callee) === "partial") return this.call(first, [...rest, ...args]);
    if (builtinOf(fn.callee) !== "comp") return undefined;
    return fn.args.reduceRight((inner: Node[], stage) => [this.call(stage, inner)], args)[0];
  }

  private applied(fn: Node, first: Node[], spread: Node): Node {
    if (spread.kind === "vector") {
      if (this.operands.delete(spread)) for (const item of spread.items) this.operands.add(item);
      return this.call(fn, [...first, ...spread.items]);
    }
    // `concat` steps through the sequences that it is spread, as `flatten` would.
    return this.call(fn, [...first, builtinOf(this.resolve(fn)) === "concat" ? spread : NIL]);
  }
}
