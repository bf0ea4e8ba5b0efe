import { spend } from "../machine.ts";
import type { ParamDemand } from "../values/types.ts";
import { type Callbacks, capped, type Demand, demandOn, join, type Part, stepsOf } from "./consumers.ts";
import type { Findings } from "./context.ts";
import { IndirectCall } from "./indirect.ts";
import type { Binding, CallNode, FnNode, Node } from "./nodes.ts";

/** A call whose result is read only in part. `steps` is set if the call itself makes a sequence: see `stepsOf`. */
export interface PartlyRead {
  part: Part;
  steps: number[] | undefined;
}

/** Nothing is called to work one of these out. */
const ATOMS = new Set<Node["kind"]>(["constant", "local", "global", "data", "tool", "builtin", "fn"]);

const isPlain = (fn: Node): boolean => fn.kind === "constant" || (fn.kind === "builtin" && !fn.builtin.traits.gate);

/** Whether a call can reach no tool. */
function isInert({ callee, args }: CallNode): boolean {
  const callbacks = callee.kind === "builtin" ? callee.builtin.callbacks(args.length) : undefined;
  return isPlain(callee) && args.every((arg, index) => !callbacks?.[index] || isPlain(arg));
}

/**
 * Finds the sequences that a source reads only in part. It walks backwards, so that every use of a name is seen before
 * its value is. Whatever it cannot follow counts as read whole.
 */
export class DemandAnalysis implements Callbacks {
  readonly partlyRead = new Map<CallNode, PartlyRead>();
  private readonly findings: Findings;
  private readonly uses = new Map<Binding | string, Demand>();
  /** Of each function's parameters, by arity. Empty while the function is being walked. */
  private readonly params = new Map<FnNode, ParamDemand[][]>();
  private readonly stops = new Map<Node, string | undefined>();
  /** The form that can end the reduction whose step is being walked. */
  private stop: string | undefined;
  private owner: FnNode | undefined;
  /** The names bound in `owner` itself, and not around it. */
  private own = new Set<Binding>();

  constructor(root: Node, findings: Findings) {
    this.findings = findings;
    // A function may use a name that is defined further down.
    for (const value of [...findings.definitions.values()].flat()) if (value.kind === "fn") this.paramsOf(value);
    this.visit(root, "whole");
  }

  resolve(node: Node): Node {
    spend(1);
    if (node.kind === "local" && node.binding.init) return this.resolve(node.binding.init);
    const values = node.kind === "global" ? this.findings.definitions.get(node.name) : undefined;
    return values?.length === 1 ? values[0] : node;
  }

  stopIn(node: Node): string | undefined {
    const fn = this.resolve(node);
    if (fn.kind === "fn") this.paramsOf(fn);
    return this.stops.get(fn);
  }

  paramsOf(fn: FnNode): ParamDemand[][] {
    const known = this.params.get(fn);
    if (known) return known;
    this.params.set(fn, []);
    const { owner, own, stop } = this;
    [this.owner, this.own, this.stop] = [fn, new Set(fn.arities.flatMap(({ params }) => params)), undefined];
    for (const { body } of fn.arities) this.visit(body, { caller: fn, wanted: Infinity });
    this.stops.set(fn, this.stop);
    [this.owner, this.own, this.stop] = [owner, own, stop];
    const found = fn.arities
      .filter(({ variadic }) => !variadic)
      .map(({ params }) =>
        params.map((param): ParamDemand => {
          const use = this.uses.get(param) ?? "whole";
          return typeof use === "string" ? "whole" : { by: use.caller ? undefined : use.by, wanted: use.wanted };
        }),
      );
    this.params.set(fn, found);
    return found;
  }

  private use(name: Binding | string, demand: Demand): void {
    const escapes = typeof demand === "object" && demand.caller && (typeof name === "string" || !this.own.has(name));
    this.uses.set(name, join(this.uses.get(name) ?? "none", escapes ? "whole" : demand));
  }

  private visitAll(nodes: readonly Node[], demand: Demand): void {
    for (const node of nodes.toReversed()) this.visit(node, demand);
  }

  private visit(node: Node, demand: Demand): void {
    spend(1);
    switch (node.kind) {
      case "local":
        this.use(node.binding, demand);
        break;
      case "global":
        this.use(node.name, demand);
        break;
      case "vector":
      case "map":
      case "set":
        this.visitAll(node.items, "whole");
        break;
      case "recur":
        this.visitAll(node.args, "whole");
        break;
      case "if":
        this.visit(node.no, demand);
        this.visit(node.yes, demand);
        this.visit(node.test, "none");
        break;
      case "do":
        this.visitAll(node.body.slice(-1), demand);
        this.visitAll(node.body.slice(0, -1), "none");
        break;
      case "let":
      case "loop":
        for (const [binding] of node.bindings) this.own.add(binding);
        this.visit(node.body, demand);
        for (const [binding, init] of node.bindings.toReversed()) this.visit(init, this.uses.get(binding) ?? "none");
        break;
      case "def":
        if (node.value) this.visit(node.value, this.owner ? "whole" : (this.uses.get(node.name) ?? "none"));
        break;
      case "try":
        if (node.cleanup) this.visit(node.cleanup, "none");
        this.visitAll([node.body, ...node.handlers.map(({ body }) => body)], demand);
        break;
      case "fold":
        this.fold(node);
        break;
      case "fn":
        this.paramsOf(node);
        break;
      case "call":
        if (IndirectCall.isOne(node, (name) => this.resolve(name))) this.indirect(node, demand);
        else this.call(node, demand);
    }
  }

  private fold({ body, coll, initial }: Node & { kind: "fold" }): void {
    const outer = this.stop;
    this.stop = undefined;
    this.visit(body, "whole");
    const by = this.stop as string | undefined;
    this.stop = by === "return" ? by : outer;
    this.visit(coll, by ? { by, wanted: 1 } : "whole");
    this.visit(initial, "whole");
  }

  private call(call: CallNode, demand: Demand): void {
    const { callee, args } = call;
    const name = callee.kind === "builtin" ? callee.builtin.name : undefined;
    if (name === "reduced" || name === "return") this.stop = name;
    const steps = name === undefined ? undefined : stepsOf(call, this);
    if (typeof demand === "object" && (steps || (name === undefined && callee.kind !== "tool")))
      this.partlyRead.set(call, { part: demand, steps });
    const demands = this.demandsOf(call, demand);
    for (let index = args.length - 1; index >= 0; index--) this.visit(args[index], demands[index]);
    this.visit(callee, "whole");
  }

  /** How a call reads each of its arguments. */
  private demandsOf(call: CallNode, demand: Demand): Demand[] {
    if (call.callee.kind === "builtin") return call.args.map((_, index) => demandOn(call, index, demand, this));
    const params = this.calleeParams(call);
    return call.args.map((_, index) => {
      const param = params?.[index] ?? "whole";
      if (param === "whole") return param;
      return param.by ? { by: param.by, wanted: param.wanted } : capped(demand, param.wanted);
    });
  }

  /** Its stages all run within the one call, so that is marked only if no stage that is read whole could write. */
  private indirect(call: CallNode, demand: Demand): void {
    const { plain, calls, operands } = new IndirectCall(call, (name) => this.resolve(name));
    const demands = new Map<Node, Demand>();
    let partly: PartlyRead | undefined;
    let mayWrite = false;
    const follow = (node: Node, wanted: Demand): void => {
      if (node.kind !== "call" || !calls.has(node)) return void demands.set(node, wanted);
      const steps = typeof wanted === "object" ? this.stepsWithin(node) : undefined;
      if (steps && typeof wanted === "object")
        partly = { part: wanted, steps: steps.map((input) => call.args.indexOf(input)).filter((at) => at >= 0) };
      else mayWrite ||= !isInert(node);
      for (const [index, inner] of this.demandsOf(node, wanted).entries()) follow(node.args[index], inner);
    };
    follow(plain, demand);
    if (partly && !mayWrite) this.partlyRead.set(call, partly);
    for (const operand of [...operands].toReversed()) this.visit(operand, demands.get(operand) ?? "whole");
    this.visit(call.callee, "whole");
  }

  /** The inputs of a stage that only makes a sequence step by step: a library function, or a function that is one call. */
  private stepsWithin(stage: CallNode): Node[] | undefined {
    const fn = this.resolve(stage.callee);
    if (fn.kind !== "fn") return stepsOf(stage, this)?.map((index) => stage.args[index]);
    const arity = fn.arities.find(({ params, variadic }) => !variadic && params.length === stage.args.length);
    const body = arity?.body.kind === "do" && arity.body.body.length === 1 ? arity.body.body[0] : arity?.body;
    if (!arity || body?.kind !== "call" || !body.args.every((arg) => ATOMS.has(arg.kind))) return undefined;
    const given = (input: Node): Node =>
      (input.kind === "local" && stage.args[arity.params.indexOf(input.binding)]) || input;
    return stepsOf(body, this)?.map((index) => given(body.args[index]));
  }

  private calleeParams({ callee, args }: CallNode): ParamDemand[] | undefined {
    const { definitions, environment } = this.findings;
    const fn = this.resolve(callee);
    const isEarlier = fn.kind === "global" && !definitions.has(fn.name);
    const arities = fn.kind === "fn" ? this.paramsOf(fn) : isEarlier ? environment.paramsOf?.(fn.name) : undefined;
    return arities?.find(({ length }) => length === args.length);
  }
}
