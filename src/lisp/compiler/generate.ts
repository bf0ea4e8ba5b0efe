import { Shape } from "../../data/shapes.ts";
import type { DemandAnalysis } from "../analyser/demand.ts";
import type { Arity, Binding, CallNode, FnNode, GlobalNode, Node } from "../analyser/nodes.ts";
import type { ReachAnalysis } from "../analyser/reach.ts";
import type { Builtin } from "../builtin.ts";
import { formSource, pairs } from "../forms.ts";
import { fitsRecord } from "../values/access.ts";
import { WIDEST } from "../values/draft.ts";
import { CHUNK } from "../values/trie.ts";
import { BoxedFloat, Keyword, Reach, type Value } from "../values/types.ts";
import { fits, headOf, type Refusal } from "./arities.ts";
import { fieldOf, LEFT_FOLDS, type Operand, shortcut, truthOf } from "./inline.ts";
import { Output } from "./output.ts";
import { cutShortCall, partlyReadCall, TAKE_READING } from "./partly-read.ts";

/** Makes the statement that hands a value to whoever wanted it. */
type Sink = (atom: string) => string;

type Of<Kind extends Node["kind"]> = Node & { kind: Kind };

type Argument = Operand & { kind: Node["kind"]; constant?: Value | undefined };

type StableCall = CallNode & { callee: Of<"builtin"> };

const isStable = (node: Node): node is StableCall =>
  node.kind === "call" &&
  node.callee.kind === "builtin" &&
  node.callee.builtin.traits.stable === true &&
  node.args.every((arg) => arg.kind === "constant" || arg.kind === "builtin" || isStable(arg));

const local = (binding: Binding): string => `v${binding.id}`;
const returning: Sink = (atom) => `return ${atom};`;
const SPEND = "if (--machine.fuel < 0) refuel();";

/** Writes JavaScript for analysed forms. Each value is first given a name (an atom), which fixes evaluation order. */
export class Generator {
  readonly out = new Output();
  /** Absent when nothing in the scope can reach the gate, now or later: then nothing suspends or is pending. */
  private readonly reach: ReachAnalysis | undefined;
  private readonly demand: DemandAnalysis | undefined;
  /** The variables that `recur` assigns, and the label that it jumps to. */
  private loop: { slots: string[]; label: string } | undefined;

  /** Foreign code has no places of its own: each of its functions takes the place of whatever called it. */
  private readonly notesSite: string;

  constructor(reach: ReachAnalysis | undefined, demand: DemandAnalysis | undefined, foreign: boolean) {
    this.notesSite = foreign ? "const site = machine.at;" : "";
    this.reach = reach;
    this.demand = demand;
  }

  program(root: Node): void {
    this.out.line(this.notesSite);
    this.into(root, returning);
  }

  private into(node: Node, sink: Sink): void {
    const { out } = this;
    switch (node.kind) {
      case "if": {
        const test = this.atom(node.test);
        out.line(`if (${truthOf(test, this.reach !== undefined)}) {`);
        this.into(node.yes, sink);
        out.line("} else {");
        this.into(node.no, sink);
        out.line("}");
        break;
      }
      case "do":
        for (const form of node.body.slice(0, -1)) this.atom(form);
        this.into(node.body.at(-1) as Node, sink);
        break;
      case "let":
        for (const [binding, init] of node.bindings) out.line(`const ${local(binding)} = ${this.atom(init)};`);
        this.into(node.body, sink);
        break;
      case "loop": {
        const starts = node.bindings.map(([, init]) => this.atom(init));
        const bindings = node.bindings.map(([binding]) => binding);
        this.looping(bindings, starts, node.body, sink);
        break;
      }
      case "recur": {
        const values = node.args.map((arg) => this.atom(arg));
        out.line(
          `${this.loop?.slots.map((slot, index) => `${slot} = ${values[index]};`).join(" ")} continue ${this.loop?.label};`,
        );
        break;
      }
      default:
        out.line(sink(this.atom(node)));
    }
  }

  private looping(bindings: Binding[], starts: string[], body: Node, sink: Sink): void {
    const { out, loop: outer } = this;
    const slots = starts.map(() => out.temporary());
    this.loop = { slots, label: out.temporary() };
    for (const [index, slot] of slots.entries()) out.line(`let ${slot} = ${starts[index]};`);
    out.line(`${this.loop.label}: for (;;) { ${SPEND}`);
    // A closure made in one pass must keep that pass's values.
    for (const [index, binding] of bindings.entries()) out.line(`const ${local(binding)} = ${slots[index]};`);
    this.into(body, sink);
    out.line("break; }");
    this.loop = outer;
  }

  /** Declares a variable, and has `write` produce the statements that assign it. */
  private assigned(write: (sink: Sink, name: string) => void): string {
    const name = this.out.temporary();
    this.out.line(`let ${name};`);
    write((atom) => `${name} = ${atom};`, name);
    return name;
  }

  private atom(node: Node): string {
    const { out } = this;
    switch (node.kind) {
      case "constant":
        return out.value(node.value);
      case "local":
        return local(node.binding);
      case "global":
        return this.global(node);
      case "data":
        return out.bind(`(${this.at(node.at)}, scope.input(${out.constant(node.name)}))`);
      case "tool":
        return out.hoist(`tool(${out.constant(node.name)})`);
      case "builtin":
        return out.constant(node.builtin.fn);
      case "vector":
        return out.bind(`[${this.atoms(node.items)}]`);
      case "set":
        return out.bind(`makeSet([${this.atoms(node.items)}])`);
      case "map":
        return this.map(node.items);
      case "def":
        return this.definition(node);
      case "fn":
        return this.fn(node);
      case "call":
        return isStable(node) && !node.callee.builtin.traits.combines ? this.stable(node) : this.call(node);
      case "fold":
        return this.fold(node);
      case "try":
        return this.assigned((sink) => this.guarded(node, sink));
      default:
        return this.assigned((sink) => this.into(node, sink));
    }
  }

  private atoms(nodes: Node[]): string[] {
    return nodes.map((node) => this.atom(node));
  }

  private at(offset: number): string {
    return this.notesSite ? "machine.at = site" : `machine.at = base + ${offset}`;
  }

  private cell(name: string): string {
    return this.out.hoist(`scope.cell(${this.out.constant(name)})`);
  }

  private global({ name, at, assumedPlain }: GlobalNode): string {
    const value = this.out.bind(`${this.cell(name)}.${assumedPlain ? "plain" : "value"}`);
    this.out.line(`if (${value} === undefined) { ${this.at(at)}; unbound(${this.out.constant(name)}); }`);
    return value;
  }

  private definition({ name, value, once, doc }: Of<"def">): string {
    const { out } = this;
    if (value) {
      out.line(once ? `if (${this.cell(name)}.value === undefined) {` : "{");
      out.line(`scope.define(${this.cell(name)}, ${this.atom(value)}, ${out.constant(doc)}); }`);
    }
    return out.bind(`${this.cell(name)}.reference`);
  }

  private map(items: Node[]): string {
    const entries = pairs(items);
    const names = entries.flatMap(([key]) =>
      key.kind === "constant" && fitsRecord(key.value) ? [key.value.name] : [],
    );
    const isRecord = new Set(names).size === entries.length && names.length <= WIDEST;
    if (!isRecord) return this.out.bind(`makeMap([${this.atoms(items)}])`);
    const values = this.atoms(entries.map(([, value]) => value));
    return this.out.bind(`${this.out.constant(Shape.of(names))}.make([${values}])`);
  }

  private fold(node: Of<"fold">): string {
    const { out } = this;
    const [initial, coll] = this.atoms([node.initial, node.coll]);
    return this.assigned((sink, total) => {
      const [index, label] = [out.temporary(), out.temporary()];
      out.line(`${sink(initial)} ${this.at(node.at)};`);
      const feed = out.bind(`new Feed(${coll})`);
      out.line(`${label}: while (${feed}.advance()) {`);
      const [items, length, from, step] = ["items", "length", "from", "step"].map((field) =>
        out.bind(`${feed}.${field}`),
      );
      out.line(`for (let ${index} = 0; ${index} < ${length}; ${index}++) {`);
      out.line(`const ${local(node.item)} = ${items} === null ? ${from} + ${index} * ${step} : ${items}[${index}];`);
      out.line(`const ${local(node.total)} = ${total};`);
      this.into(node.body, sink);
      out.line(
        `if (typeof ${total} === "object" && ${total} instanceof Reduced) { ${sink(`${total}.value`)} break ${label}; } } }`,
      );
    });
  }

  private guarded({ body, handlers, cleanup }: Of<"try">, sink: Sink): void {
    const { out } = this;
    const [error, cleans] = [out.temporary(), out.temporary()];
    out.line(`let ${cleans} = true; current.branch.tries++; try { try {`);
    this.into(body, sink);
    out.line(`} catch (${error}) { if (!(${error} instanceof Thrown)) throw ${error};`);
    for (const handler of handlers) {
      out.line(
        `else if (${error}.isA(${out.constant(handler.className)})) { const ${local(handler.binding)} = ${error};`,
      );
      this.into(handler.body, sink);
      out.line("}");
    }
    out.line(`else throw ${error}; } } catch (${error}) { ${cleans} = unwinds(${error}); throw ${error}; }`);
    out.line(`finally { current.branch.tries--; if (${cleans}) {`);
    if (cleanup) this.atom(cleanup);
    out.line("} }");
  }

  private field(key: Keyword, coll: string, at: number): string {
    const { out } = this;
    return out.bind(fieldOf(key, out.constant(key.name), coll, `(${this.at(at)}, get(${coll}, ${out.constant(key)}))`));
  }

  /** A keyword as a callback. With code of its own, V8 sees one key where the library's reader sees them all. */
  private reader(key: Keyword, at: number): string {
    const { out } = this;
    const general = out.hoist(`toFn(${out.constant(key)})`);
    const slow = `(${this.notesSite ? "" : `${this.at(at)}, `}${general}(coll, absent))`;
    const read = fieldOf(key, out.constant(key.name), "coll", slow);
    return out.hoist(`Object.assign((coll, absent) => absent === undefined ? ${read} : ${slow}, ${general})`);
  }

  /** Such as a regex or `(fnil + 0)`, which a loop would otherwise make again at every pass. */
  private stable({ callee, args, at }: StableCall): string {
    const operands = args.map((arg) => this.argument(arg));
    return this.out.bind(this.out.once(this.builtinCall(callee.builtin, at, operands)));
  }

  /** A function is made only once if it is a `callback`, since a program that holds two can tell them apart. */
  private argument(node: Node, callback = true): Argument {
    const atom = callback && isStable(node) ? this.stable(node) : this.atom(node);
    const constant = node.kind === "constant" ? node.value : undefined;
    return {
      kind: node.kind,
      atom,
      constant,
      isInteger: Number.isSafeInteger(constant),
      isText: typeof constant === "string",
      unboxed: constant?.constructor === BoxedFloat ? `${atom}.value` : undefined,
    };
  }

  private builtinCall(builtin: Builtin, at: number, args: Argument[]): string {
    const { out } = this;
    if (args.length > 2 && args.length <= CHUNK && LEFT_FOLDS.has(builtin.name)) {
      const atom = out.bind(this.builtinCall(builtin, at, args.slice(0, 2)));
      return this.builtinCall(builtin, at, [{ kind: "call", atom }, ...args.slice(2)]);
    }
    const callbacks = builtin.callbacks(args.length) ?? [];
    const prepared = args.map(({ kind, constant, atom: arg }, index) => {
      if (kind === "fn" || kind === "builtin") return arg;
      if (callbacks[index] && constant instanceof Keyword) return this.reader(constant, at);
      const callback = callbacks[index] && `toCallback(${arg}, ${out.constant(callbacks[index])})`;
      if (callback) return this.reach ? `placed(${callback})` : callback;
      return this.reach && kind !== "constant" && index < builtin.firstCarried ? `look(${arg})` : arg;
    });
    const general = `(${this.at(at)}, ${out.constant(builtin.run)}(${prepared}))`;
    const scratch = out.temporary();
    const fast = shortcut(builtin.name, args, scratch);
    if (!fast) return general;
    if (fast.when.includes(`${scratch} =`)) out.line(`let ${scratch};`);
    return `${fast.when} ? ${fast.gives} : ${general}`;
  }

  private call(node: CallNode): string {
    const { out } = this;
    const { callee } = node;
    const [first, second] = node.args;
    if (callee.kind === "constant" && callee.value instanceof Keyword && node.args.length === 1) {
      return this.field(callee.value, this.atom(first), node.at);
    }
    const isGet = callee.kind === "builtin" && callee.builtin.name === "get" && node.args.length === 2;
    if (isGet && second.kind === "constant" && second.value instanceof Keyword)
      return this.field(second.value, this.atom(first), node.at);

    const suspends = this.reach !== undefined && this.reach.ofCall(node) !== Reach.plain;
    const partly = suspends ? this.demand?.partlyRead.get(node) : undefined;
    let expression: string;
    if (callee.kind === "builtin") {
      const callbacks = callee.builtin.callbacks(node.args.length);
      const isUsedUp = callee.builtin.usesUpCallback(node.args.length);
      const args = node.args.map((arg, index): Argument => {
        const isCallback = callbacks?.[index] !== undefined;
        if (isCallback && isUsedUp && arg.kind === "fn") return { kind: "fn", atom: this.fn(arg, true) };
        return this.argument(arg, isCallback);
      });
      expression = this.builtinCall(callee.builtin, node.at, args);
      if (partly)
        return cutShortCall(
          out,
          partly,
          args.map(({ atom }) => atom),
          expression,
        );
    } else {
      const fn = this.atom(callee);
      const args = this.atoms(node.args);
      const other = args.length === 1 ? `callOn(${fn}, ${args})` : `toFn(${fn})(${args})`;
      const isKeyword = callee.kind === "constant" && callee.value instanceof Keyword && args.length === 2;
      const call = isKeyword
        ? `get(${args[0]}, ${fn}, ${args[1]})`
        : `typeof ${fn} === "function" ? ${fn}(${args}) : ${other}`;
      if (partly?.steps) return cutShortCall(out, partly, args, `(${this.at(node.at)}, ${call})`);
      expression = `(${this.at(node.at)}, ${partly ? partlyReadCall(out, partly, fn, args, call) : call})`;
    }
    const result = out.bind(expression);
    return suspends ? out.bind(`${result} === WAITING ? yield : ${result}`) : result;
  }

  /** With a `refusal`, it checks the number of its arguments itself. */
  private arity({ params, variadic, recurs, body }: Arity, suspends: boolean, refusal?: Refusal): string {
    const { out } = this;
    const names = params.map((param) => (recurs ? out.temporary() : local(param)));
    const rest = variadic ? names.at(-1) : undefined;
    const signature = names.map((name) => (name === rest ? `...${name}` : name));
    const head = headOf(signature, variadic, refusal);
    const direct = out.temporary();
    // The brackets make V8 compile it now, where it would skim it now and parse it again at its first call.
    out.line(`const ${direct} = (${suspends ? `function* (${signature}) {` : head} ${SPEND}`);
    if (this.notesSite) out.line(this.notesSite);
    if (suspends) out.line(TAKE_READING);
    if (rest) out.line(`${rest} = restArguments(${rest});`);
    if (recurs) this.looping(params, names, body, returning);
    else this.into(body, returning);
    out.line(suspends ? `}); ${direct}.prototype = STEPS;` : "});");
    return suspends ? out.bind(`${head} return drive(${direct}(${signature})); }`) : direct;
  }

  /** A function that `isUsedUp` by the call that it is given to is never seen again, so nobody asks for its origin. */
  private fn(node: FnNode, isUsedUp = false): string {
    const { out } = this;
    const suspends = this.reach !== undefined && node.reach !== Reach.plain;
    const usage = node.arities.map(({ params, variadic }) =>
      variadic ? `${params.length - 1} or more` : params.length,
    );
    const refusal: Refusal = (count) =>
      `wrongArity(${out.constant(node.name)}, ${count}, ${out.constant(usage.join(" or "))});`;
    let fn: string;
    if (node.arities.length === 1) fn = this.arity(node.arities[0], suspends, refusal);
    else {
      const ordered = node.arities.toSorted((a, b) => Number(a.variadic) - Number(b.variadic));
      const cases = ordered.map(
        (arity) =>
          `if (${fits(arity.params.length, arity.variadic)}) return ${this.arity(arity, suspends)}(...arguments);`,
      );
      fn = out.bind(`function () { ${cases.join(" ")} ${refusal("arguments.length")} }`);
    }
    if (node.self) out.line(`const ${local(node.self)} = ${fn};`);
    if (suspends) out.line(`${fn}.reach = ${node.reach};`);
    const reads = this.demand?.paramsOf(node);
    if (reads?.flat().some((param) => param !== "whole" && param.by)) out.line(`${fn}.reads = ${out.constant(reads)};`);
    if (this.reach && (suspends || node.self || !isUsedUp)) this.recordOrigin(node, fn);
    return fn;
  }

  private recordOrigin({ captures, globals, form }: FnNode, fn: string): void {
    const { out } = this;
    const names = out.constant([...[...captures].map(({ name }) => name), ...globals]);
    const values = [...[...captures].map(local), ...[...globals].map((name) => `${this.cell(name)}.value`)];
    out.line(
      `${fn}.origin = { source: ${out.constant(() => formSource(form))}, names: ${names}, captured: ${captures.size}, values: () => [${values}], scope };`,
    );
  }
}
