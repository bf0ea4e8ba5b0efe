import type { Form } from "../forms.ts";
import type { ParamDemand, Reach } from "../values/types.ts";
import type { Binding, CallNode, FnNode, Node } from "./nodes.ts";

/** What a program's compiler needs to know of a prelude's export. */
export interface Exported {
  reach: Reach;
  mentionsGate: boolean;
}

/** What a source is compiled against: what earlier turns left in its scope. */
export interface Environment {
  /** The reach of the value that a name is defined as, or undefined if it is not defined. */
  reachOfGlobal(name: string): Reach | undefined;
  globalNames(): Iterable<string>;
  /** Whether code from an earlier turn may refer to the name. */
  isMentioned?(name: string): boolean;
  /** The definitions to compile again, now that these names can suspend. */
  callersOf?(names: string[]): Form[];
  /** How a function from an earlier turn reads its parameters, by arity. */
  paramsOf?(name: string): ParamDemand[][] | undefined;
  exported?(name: string): Exported | undefined;
  /** The source is a prelude or a passed function, so whatever it does is placed at the program's call of it. */
  readonly foreign?: boolean;
  readonly aliases: ReadonlyMap<string, string>;
}

/** What the analyser learns about a whole source. */
export class Findings {
  readonly environment: Environment;
  readonly aliases: Map<string, string>;
  /** Each name that the source defines, with every value that it is given. */
  readonly definitions = new Map<string, Node[]>();
  /** Names defined further down, which a function body may already use. */
  readonly upcoming = new Set<string>();
  /** Each call, with the function whose body makes it. */
  readonly calls: [CallNode, FnNode | undefined][] = [];
  /** Every node that was analysed. */
  readonly nodes = new Set<Node>();
  readonly tools = new Map<string, number>();
  mentionsGate = false;
  /** It uses a builtin or a prelude that reaches the gate, and might get from it a function that does too. */
  importsGate = false;
  private bindings = 0;

  constructor(environment: Environment) {
    this.environment = environment;
    this.aliases = new Map(environment.aliases);
  }

  binding(name: string, level: number): Binding {
    return { id: this.bindings++, name, level };
  }
}

export interface RecurTarget {
  arity: number;
  used: boolean;
}

/** Where a form stands. `analyse` is here so that special forms need not import the analyser that imports them. */
export interface Context {
  readonly findings: Findings;
  /** The bindings of each local name, innermost last. Shared by the whole analysis; see `within`. */
  readonly locals: Map<string, Binding[]>;
  /** The enclosing functions, outermost first. */
  readonly functions: readonly FnNode[];
  /** Set only in tail position. */
  readonly recur: RecurTarget | undefined;
  readonly analyse: (form: Form, context: Context) => Node;
}

/** Analyses a form whose value the enclosing form goes on to use. */
export const operand = (form: Form, context: Context): Node =>
  context.analyse(form, context.recur ? { ...context, recur: undefined } : context);

/** Runs `body` with a way to declare locals, which go out of scope when it ends. */
export function within<T>(context: Context, body: (declare: (name: string, init?: Node) => Binding) => T): T {
  const declared: string[] = [];
  const result = body((name, init) => {
    const binding = context.findings.binding(name, context.functions.length);
    binding.init = init;
    if (!context.locals.get(name)?.push(binding)) context.locals.set(name, [binding]);
    declared.push(name);
    return binding;
  });
  for (const name of declared) context.locals.get(name)?.pop();
  return result;
}
