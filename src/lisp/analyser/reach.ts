import { spend } from "../machine.ts";
import { Reach } from "../values/types.ts";
import type { Environment, Findings } from "./context.ts";
import type { CallNode, GlobalNode, Node } from "./nodes.ts";

const furthest = (reaches: Reach[]): Reach => reaches.reduce((a, b) => Math.max(a, b) as Reach, Reach.plain);

const namesGate = (node: Node): boolean => node.kind === "tool" || (node.kind === "fn" && node.reach === Reach.gate);

/** The parts of a node whose values are only called, named or thrown away. */
function followedIn(node: Node, environment: Environment): Node[] {
  switch (node.kind) {
    case "do":
      return node.body.slice(0, -1);
    case "let":
      return node.bindings.map(([, init]) => init);
    case "def":
      return node.value && !environment.isMentioned?.(node.name) ? [node.value] : [];
    case "call": {
      const { callee, args } = node;
      if (callee.kind !== "builtin") return [callee];
      const { builtin } = callee;
      const callbacks =
        builtin.traits.combines || builtin.usesUpCallback(args.length) ? builtin.callbacks(args.length) : [];
      return [callee, ...args.filter((_, index) => callbacks?.[index])];
    }
    default:
      return [];
  }
}

/** Works out which calls can suspend, so that everything else compiles to plain functions. */
export class ReachAnalysis {
  private readonly findings: Findings;
  private readonly visiting = new Set<string>();

  constructor(findings: Findings) {
    this.findings = findings;
    // Functions start as plain and only ever move outwards, so this settles.
    for (let changed = true; changed; ) {
      changed = false;
      for (const [call, owner] of findings.calls) {
        spend(4);
        const reach = this.ofCall(call);
        if (!owner || reach <= owner.reach) continue;
        owner.reach = reach;
        changed = true;
      }
    }
  }

  /**
   * Whether a function that reaches the gate goes where this analysis cannot follow: into an argument, a collection or
   * a result. Until one does, a call of an unknown function cannot suspend, so sequences that make one stay lazy.
   */
  get losesGate(): boolean {
    const { nodes, importsGate, environment } = this.findings;
    const followed = new Set([...nodes].flatMap((node) => followedIn(node, environment)));
    return importsGate || [...nodes].some((node) => !followed.has(node) && this.ofCallable(node) === Reach.gate);
  }

  /** The names from earlier turns that this source makes reach further. */
  get raised(): string[] {
    const { definitions, environment } = this.findings;
    return [...definitions.keys()].filter((name) => {
      const earlier = environment.reachOfGlobal(name);
      return earlier !== undefined && this.ofGlobal({ kind: "global", name, at: 0 }) > earlier;
    });
  }

  ofCall({ callee, args }: CallNode): Reach {
    if (callee.kind !== "builtin") return this.ofCallable(callee);
    const { traits } = callee.builtin;
    if (traits.gate) return Reach.gate;
    if (traits.combines) return Reach.plain;
    const callbacks = callee.builtin.callbacks(args.length);
    const reach = this.ofCallbacks(callbacks, args);
    // A transducer gives the function that does the work. Where a function cannot suspend, as in a delay, its call
    // of a tool is an error, which laziness must not swallow.
    const callsMore = traits.callsResult || callbacks?.includes("xform") || args.some(namesGate);
    return callsMore ? furthest([reach, Reach.open]) : reach;
  }

  private ofCallbacks(callbacks: readonly (string | undefined)[] | undefined, args: Node[]): Reach {
    const reach = furthest(args.filter((_, index) => callbacks?.[index]).map((arg) => this.ofCallable(arg)));
    // An open callback may be handed the other arguments, as in (update m :xs map f).
    return reach === Reach.open && args.some(namesGate) ? Reach.gate : reach;
  }

  ofGlobal(node: GlobalNode): Reach {
    if (this.visiting.has(node.name)) return Reach.open;
    this.visiting.add(node.name);
    const values = this.findings.definitions.get(node.name) ?? [];
    const { environment } = this.findings;
    const earlier = environment.reachOfGlobal(node.name) ?? environment.exported?.(node.name)?.reach;
    const reaches = [...values.map((value) => this.ofCallable(value)), ...(earlier === undefined ? [] : [earlier])];
    this.visiting.delete(node.name);
    const reach = reaches.length > 0 ? furthest(reaches) : Reach.open;
    node.assumedPlain = reach === Reach.plain;
    return reach;
  }

  /** The reach of calling this node's value. */
  private ofCallable(node: Node): Reach {
    spend(1);
    switch (node.kind) {
      case "constant":
      case "vector":
      case "map":
      case "set":
        return Reach.plain;
      case "tool":
        return Reach.gate;
      case "builtin":
        return node.builtin.reach;
      case "fn":
        return node.reach;
      case "local":
        return node.binding.init ? this.ofCallable(node.binding.init) : Reach.open;
      case "global":
        return this.ofGlobal(node);
      case "call":
        if (node.callee.kind !== "builtin" || !node.callee.builtin.traits.combines) return Reach.open;
        return this.ofCallbacks(node.callee.builtin.callbacks(node.args.length), node.args);
      default:
        return Reach.open;
    }
  }
}
