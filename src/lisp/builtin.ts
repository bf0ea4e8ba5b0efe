import { wrongArity } from "./errors.ts";
import { machine } from "./machine.ts";
import { drive, type Steps } from "./suspension.ts";
import { get, toFn } from "./values/access.ts";
import { type Fn, look, Reach, type Result, type Value } from "./values/types.ts";

export type Implementation = (...args: never[]) => Result;

export interface Traits {
  /** Other names for the same function. */
  aliases?: string[];
  /** Argument positions whose values are only stored or passed on, so that they may be pending. */
  carries?: "all" | "after-first" | "after-second";
  /** It builds a function from its callbacks and does not call them itself. */
  combines?: boolean;
  /** It goes on to call what its callback gives, which can reach further than the callback does. */
  callsResult?: boolean;
  /** Given the same constants, it gives what is as good as the same value, so a loop need call it only once. */
  stable?: boolean;
  /** It asks the gate. */
  gate?: boolean;
}

/**
 * A parameter with one of these names is a callback: the implementation is given an `Fn` whatever the program passed,
 * and the compiler knows that the call suspends only if a callback does. A `keyfn` may also be a string, as a key.
 */
const CALLBACK = /^(f|g|fs|pred|preds|keyfn|cmp|xform|rf)$/;
const FIRST_CARRIED = { all: 0, "after-first": 1, "after-second": 2 };

interface Arity {
  params: string[];
  rest: string | undefined;
  /** The name of each of `params` that is a callback. */
  callbacks: (string | undefined)[];
}

const callbackName = (param = ""): string | undefined => CALLBACK.exec(param)?.[0];

export function toCallback(value: Value, param: string): Fn {
  return param === "keyfn" && typeof value === "string" ? (item) => get(item, value) : toFn(value);
}

/** A library function. Its name, arities and doc are declared here once, for the compiler, discovery and the docs. */
export class Builtin {
  readonly name: string;
  /** Clojure's arglists, such as `[f coll] [f coll & colls]`. Empty for a constant. */
  readonly usage: string;
  readonly doc: string;
  readonly run: (...args: Value[]) => Result;
  readonly traits: Traits;
  private parsed: Arity[] | undefined;
  private wrapped: Fn | undefined;

  constructor(name: string, usage: string, doc: string, run: Implementation, traits: Traits) {
    this.name = name;
    this.usage = usage;
    this.doc = doc;
    this.run = run as (...args: Value[]) => Result;
    this.traits = traits;
  }

  private get arities(): Arity[] {
    this.parsed ??= [...this.usage.matchAll(/\[([^\]&]*)(?:& ([^\]]+))?\]/g)].map(([, names, rest]) => {
      const params = names.split(" ").filter(Boolean);
      return { params, rest, callbacks: params.map(callbackName) };
    });
    return this.parsed;
  }

  private arityFor(count: number): Arity | undefined {
    return (
      this.arities.find(({ params, rest }) => !rest && params.length === count) ??
      this.arities.find(({ params, rest }) => rest && params.length <= count)
    );
  }

  /** Whether such a call only calls its one callback, over a collection, and neither keeps it nor hands it on. */
  usesUpCallback(count: number): boolean {
    return (
      this.arityFor(count)?.params.includes("coll") === true && this.callbacks(count)?.filter(Boolean).length === 1
    );
  }

  /** For a call with `count` arguments, the name of each that is a callback. Undefined if no arity fits. */
  callbacks(count: number): readonly (string | undefined)[] | undefined {
    const arity = this.arityFor(count);
    if (!arity) return undefined;
    if (count === arity.params.length) return arity.callbacks;
    return [
      ...arity.callbacks,
      ...new Array<string | undefined>(count - arity.params.length).fill(callbackName(arity.rest)),
    ];
  }

  /** The arguments before this position are looked at. */
  get firstCarried(): number {
    return this.traits.carries ? FIRST_CARRIED[this.traits.carries] : Infinity;
  }

  get reach(): Reach {
    if (this.traits.gate) return Reach.gate;
    const calls = this.arities.some(({ params, rest }) => [...params, rest ?? ""].some((name) => CALLBACK.test(name)));
    return calls && !this.traits.combines ? Reach.open : Reach.plain;
  }

  /** The function as a program's value. It checks when called what the compiler checks of a direct call. */
  get fn(): Fn {
    if (this.wrapped) return this.wrapped;
    const { run, firstCarried } = this;
    // By argument count: false when there is no callback to convert, which is the common and hot case.
    const known: (readonly (string | undefined)[] | false)[] = [];
    const prepare = (count: number) => {
      const callbacks = this.callbacks(count) ?? wrongArity(this.name, count, this.usage);
      const found = callbacks.some(Boolean) && callbacks;
      if (count < 32) known[count] = found;
      return found;
    };
    const general: Fn = (...args) => {
      if (machine.holding) args.slice(0, firstCarried).forEach(look);
      const callbacks = known[args.length] ?? prepare(args.length);
      for (let index = 0; callbacks && index < args.length; index++) {
        const param = callbacks[index];
        if (param) args[index] = toCallback(args[index], param);
      }
      return run(...args);
    };
    const fn: Fn = (...args) => {
      if (args.length > 2 || known[args.length] !== false || machine.holding) return general(...args);
      return args.length === 2 ? run(args[0], args[1]) : args.length === 1 ? run(args[0]) : run();
    };
    this.wrapped = Object.assign(fn, { reach: this.reach, origin: { name: this.name } });
    return fn;
  }
}

export const define = (name: string, usage: string, doc: string, run: Implementation, traits: Traits = {}): Builtin =>
  new Builtin(name, usage, doc, run, traits);

/** A named value, such as `Math/PI`. `make` runs each time a program that names it is compiled. */
export const constant = (name: string, doc: string, make: () => Value, traits: Traits = {}): Builtin =>
  new Builtin(name, "", doc, make, traits);

/** An implementation written as a generator, because a callback that it calls may suspend. */
export const stepwise =
  <Args extends unknown[]>(steps: (...args: Args) => Steps) =>
  (...args: Args): Result =>
    drive(steps(...args));
