import { Need } from "../../data/need.ts";
import { analyse } from "../analyser/analyse.ts";
import type { Environment } from "../analyser/context.ts";
import type { Arity, Binding, FnNode, Node } from "../analyser/nodes.ts";
import { pairs } from "../forms.ts";
import { enter, machine, spend } from "../machine.ts";
import { read } from "../reader.ts";
import {
  type Callable,
  call,
  expose,
  type Flow,
  itemsOf,
  listOf,
  mapOf,
  nameOf,
  tupleOf,
  union,
  WHOLE,
} from "./flow.ts";
import { callBuiltin } from "./rules.ts";

/** The locals of one call of a function. */
interface Frame {
  locals: Map<Binding, Flow>;
  outer?: Frame;
}

function giveUp(): never {
  throw new Error("This program cannot be followed.");
}

/** Runs a program on descriptions of values, noting what it could learn about its inputs. */
class Follower {
  readonly inputs = new Need();
  private readonly globals = new Map<string, Flow>();
  private readonly running = new Set<FnNode>();

  follow(node: Node, frame: Frame): Flow {
    spend(10);
    const each = (nodes: Node[]): Flow[] => nodes.map((inner) => this.follow(inner, frame));
    switch (node.kind) {
      case "constant":
        return [node];
      case "local":
        return this.local(node.binding, frame);
      case "global":
        return this.globals.get(node.name) ?? giveUp();
      case "data":
        return [{ kind: "input", need: this.inputs.field(node.name) }];
      case "builtin": {
        const { name } = node.builtin;
        return [{ kind: "function", name, call: (args) => callBuiltin(name, args), expose() {} }];
      }
      case "vector":
        return tupleOf(each(node.items));
      case "set":
        return expose(...each(node.items));
      case "map":
        return union([
          WHOLE,
          ...pairs(each(node.items)).flatMap(([key, value]) => [expose(key), mapOf(value, nameOf(key))]),
        ]);
      case "if":
        return union(each([node.test, node.yes, node.no]).slice(1));
      case "do":
        return each(node.body).at(-1) as Flow;
      case "let":
        for (const [binding, init] of node.bindings) frame.locals.set(binding, this.follow(init, frame));
        return this.follow(node.body, frame);
      // What goes round a loop is not followed.
      case "loop":
        for (const [binding, init] of node.bindings) frame.locals.set(binding, expose(this.follow(init, frame)));
        return this.follow(node.body, frame);
      case "recur":
        return expose(...each(node.args));
      case "fold":
        frame.locals.set(node.total, expose(this.follow(node.initial, frame)));
        frame.locals.set(node.item, itemsOf(this.follow(node.coll, frame)));
        return expose(this.follow(node.body, frame));
      case "def":
        // A name that has two values, or gets one each time that a function is called, could have either when it is read.
        if (this.globals.has(node.name) || frame.outer) giveUp();
        if (node.value) this.globals.set(node.name, this.follow(node.value, frame));
        return WHOLE;
      case "try":
        for (const { binding } of node.handlers) frame.locals.set(binding, WHOLE);
        if (node.cleanup) this.follow(node.cleanup, frame);
        return union(each([node.body, ...node.handlers.map(({ body }) => body)]));
      case "fn":
        return [this.closure(node, frame)];
      case "call":
        return call(this.follow(node.callee, frame), each(node.args));
      case "tool":
        return giveUp();
    }
  }

  private local(binding: Binding, frame: Frame | undefined): Flow {
    return frame ? (frame.locals.get(binding) ?? this.local(binding, frame.outer)) : giveUp();
  }

  private closure(node: FnNode, outer: Frame): Callable {
    const run = ({ params, variadic, recurs, body }: Arity, given: Flow[]): Flow => {
      const fixed = variadic ? params.length - 1 : params.length;
      const args = [...given.slice(0, fixed), listOf(union(given.slice(fixed)))];
      const locals = new Map(params.map((param, index) => [param, recurs ? expose(args[index]) : args[index]]));
      if (node.self) locals.set(node.self, [callable]);
      return this.follow(body, { locals, outer });
    };
    let isExposed = false;
    const callable: Callable = {
      kind: "function",
      call: (args) => {
        const [arity] = node.arities;
        const fits = arity.variadic ? args.length >= arity.params.length - 1 : args.length === arity.params.length;
        if (node.arities.length > 1 || !fits || this.running.has(node)) return expose([callable], ...args);
        this.running.add(node);
        const result = run(arity, args);
        this.running.delete(node);
        return result;
      },
      expose: () => {
        if (isExposed) return;
        isExposed = true;
        for (const arity of node.arities)
          expose(
            run(
              arity,
              arity.params.map(() => WHOLE),
            ),
          );
      },
    };
    return callable;
  }
}

const NO_DEFINITIONS: Environment = { reachOfGlobal: () => undefined, globalNames: () => [], aliases: new Map() };
/** This runs in the host, so it is cut short after a few milliseconds' work. */
const FUEL = 60_000;

/**
 * What a program can learn about its inputs when it is alone in its scope. Undefined if it can reach the gate, is
 * faulty, or is too hard to follow: then it must be given everything.
 */
export function needsOf(source: string): Need | undefined {
  const { running, fuel } = machine;
  enter({ ...running, memoryBytes: 2 ** 22, checkLimits: giveUp });
  machine.fuel = FUEL;
  try {
    const { root, findings } = analyse(read(source), NO_DEFINITIONS);
    if (findings.mentionsGate) return undefined;
    const follower = new Follower();
    expose(follower.follow(root, { locals: new Map() }));
    return follower.inputs;
  } catch {
    return undefined;
  } finally {
    enter(running);
    machine.fuel = fuel;
  }
}
