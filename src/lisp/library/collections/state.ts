import { define, stepwise } from "../../builtin.ts";
import { raise, Thrown, wrongType } from "../../errors.ts";
import { machine, spend } from "../../machine.ts";
import { immediately, type Steps } from "../../suspension.ts";
import { get, mapOf, toFn } from "../../values/access.ts";
import { HashMap } from "../../values/hashed.ts";
import { equals, identityOf } from "../../values/identity.ts";
import { toSource } from "../../values/print.ts";
import { Reduced } from "../../values/reduced.ts";
import { Lazy } from "../../values/sequence.ts";
import { tableOf } from "../../values/table.ts";
import {
  type Fn,
  Keyword,
  type LispMap,
  Opaque,
  type Result,
  Sequence,
  truthy,
  type Value,
} from "../../values/types.ts";
import { andThen, awaited, callWith } from "../stage.ts";
import { combination } from "./functions.ts";
import { entryArray, keyValues } from "./maps.ts";

/** A variable that a failed turn puts back as it found it. */
export class Slot<T> {
  value: T;

  constructor(value: T) {
    this.value = value;
  }

  set(value: T): T {
    const before = this.value;
    machine.running.onRollback(this, () => {
      this.value = before;
    });
    this.value = value;
    return value;
  }
}

/** An atom or a volatile. */
class Atom extends Opaque {
  readonly typeName: string;
  readonly slot: Slot<Value>;
  readonly validator: Value;
  watches: Slot<LispMap> | undefined;

  constructor(typeName: string, value: Value, validator: Value = null) {
    super();
    this.typeName = typeName;
    this.validator = validator;
    this.slot = new Slot(this.valid(value));
  }

  private valid(value: Value): Value {
    if (this.validator === null || truthy(immediately(toFn(this.validator)(value), "from a validator"))) return value;
    return raise("IllegalStateException", "Invalid reference state");
  }

  reset(value: Value): Value {
    const before = this.slot.value;
    this.slot.set(this.valid(value));
    if (!this.watches) return value;
    for (const [key, watch] of entryArray(this.watches.value))
      immediately(toFn(watch)(key, this, before, value), "from a watch");
    return value;
  }

  override held(): Value {
    return this.slot.value;
  }

  toText(): string {
    return toSource(this.slot.value);
  }

  override toData(): never {
    return raise(
      "IllegalArgumentException",
      `A mutable ${this.typeName} cannot leave a program as data.`,
      "Read it with @.",
    );
  }
}

type Settled = { value: Value } | { error: Thrown };

/** A delay, a future or a promise: a value that comes once. */
class Later extends Opaque {
  readonly typeName: string;
  readonly settled = new Slot<Settled | undefined>(undefined);
  private readonly body: Fn | undefined;

  constructor(typeName: string, body?: Fn) {
    super();
    this.typeName = typeName;
    this.body = body;
  }

  read(otherwise?: Value): Value {
    let settled = this.settled.value;
    if (!settled && this.body) settled = this.settled.set({ value: immediately(this.body(), "from a delay") });
    if (settled && "error" in settled) throw settled.error;
    if (settled) return settled.value;
    return otherwise === undefined
      ? raise("IllegalStateException", "This promise has not been delivered, and never will be.")
      : otherwise;
  }

  toText(): string {
    return this.settled.value ? "ready" : "pending";
  }
}

const atomOf = (value: Value): Atom =>
  value instanceof Atom ? value : wrongType("an atom", value, "Pass the atom itself, without @.");

const laterOf = (value: Value): Later =>
  value instanceof Later ? value : wrongType("a delay, future or promise", value);

function swap(target: Value, f: Fn, ...args: Value[]): Result {
  const atom = atomOf(target);
  const before = atom.slot.value;
  return andThen(callWith(f, before, args), (value) => {
    // Clojure would call f again, which here could repeat a tool call.
    if (Object.is(atom.slot.value, before)) return atom.reset(value);
    return raise(
      "IllegalStateException",
      "The atom changed while the function given to swap! was running.",
      "Call tools first, then swap! with their results.",
    );
  });
}

function deref(reference: Value, _timeout?: Value, otherwise?: Value): Value {
  if (reference instanceof Later) return reference.read(otherwise);
  if (reference instanceof Reduced) return reference.value;
  return reference instanceof Atom ? reference.slot.value : wrongType("an atom, delay, future or promise", reference);
}

function* future(f: Fn): Steps {
  const later = new Later("future");
  try {
    later.settled.value = { value: yield* awaited(f()) };
  } catch (error) {
    // What the gate refused must not go unseen just because nothing reads the future.
    if (!(error instanceof Thrown) || f.reach) throw error;
    later.settled.value = { error };
  }
  return later;
}

function deliver(promise: Value, value: Value): Value {
  const { settled } = laterOf(promise);
  if (settled.value) return null;
  settled.set({ value });
  return promise;
}

function memoize(f: Fn): Fn {
  const answers = new Slot(tableOf([]));
  return combination("memoize", [f], (...args) => {
    spend(2);
    const id = identityOf(args.length === 1 && typeof args[0] !== "object" ? args[0] : args);
    const known = answers.value.find(id);
    if (known) return known.value;
    return andThen(f(...args), (value) => {
      answers.set(answers.value.set(id, null, value));
      return value;
    });
  });
}

function changeWatches(target: Value, change: (watches: LispMap) => LispMap): Value {
  const atom = atomOf(target);
  atom.watches ??= new Slot<LispMap>(HashMap.of([]));
  atom.watches.set(change(atom.watches.value));
  return atom;
}

function isRealised(x: Value): boolean {
  if (x instanceof Sequence) return !(x instanceof Lazy) || x.realised;
  return laterOf(x).settled.value !== undefined;
}

const isA = (name: string) =>
  define(`${name}?`, "[x]", `Whether x is a ${name}.`, (x: Value) => x instanceof Opaque && x.typeName === name);

const VALUES = { carries: "after-first" } as const;

export const state = [
  define(
    "atom",
    "[x & options]",
    "A mutable reference, with an optional :validator. A failed turn undoes its changes.",
    (x: Value, ...options: Value[]) => new Atom("atom", x, get(mapOf(keyValues(options)), new Keyword("validator"))),
    { carries: "all" },
  ),
  define("volatile!", "[x]", "The same as an atom.", (x: Value) => new Atom("volatile", x), { carries: "all" }),
  define(
    "deref",
    "[reference] [reference ms default]",
    "The value of an atom, delay, future or promise. Also written @.",
    deref,
  ),
  define("reset!", "[atom x]", "Sets the atom to x, and gives x.", (atom: Value, x: Value) => atomOf(atom).reset(x), {
    ...VALUES,
    aliases: ["vreset!"],
  }),
  define("swap!", "[atom f & args]", "Sets the atom to (f value args…), and gives that.", swap, {
    ...VALUES,
    aliases: ["vswap!"],
  }),
  define(
    "reset-vals!",
    "[atom x]",
    "Like reset!, but gives [old new].",
    (atom: Value, x: Value) => [deref(atom), atomOf(atom).reset(x)],
    VALUES,
  ),
  define(
    "swap-vals!",
    "[atom f & args]",
    "Like swap!, but gives [old new].",
    (atom: Value, f: Fn, ...args: Value[]) => {
      const before = deref(atom);
      return andThen(swap(atom, f, ...args), (value) => [before, value]);
    },
    VALUES,
  ),
  define(
    "compare-and-set!",
    "[atom old new]",
    "Sets the atom if it holds old, and says whether it did.",
    (atom: Value, old: Value, x: Value) => {
      const holds = equals(deref(atom), old);
      if (holds) atomOf(atom).reset(x);
      return holds;
    },
  ),
  define(
    "add-watch",
    "[atom key watch]",
    "Calls (watch key atom old new) on each change.",
    (atom: Value, key: Value, watch: Value) => changeWatches(atom, (all) => all.set(key, watch)),
  ),
  define("remove-watch", "[atom key]", "Removes a watch.", (atom: Value, key: Value) =>
    changeWatches(atom, (all) => all.delete(key)),
  ),
  define("memoize", "[f]", "A function that remembers f's result for each list of arguments.", memoize, {
    combines: true,
  }),
  define(
    "future-call",
    "[f]",
    "Calls f at once, and gives a future of its result. For parallel calls use pmap or pcalls.",
    stepwise(future),
  ),
  define("promise", "[]", "A value that is delivered later.", () => new Later("promise")),
  define("deliver", "[promise x]", "Gives a promise its value, once.", deliver, VALUES),
  define("force", "[x]", "The value of a delay, or x itself.", (x: Value) =>
    x instanceof Later && x.typeName === "delay" ? x.read() : x,
  ),
  define("realized?", "[x]", "Whether a delay, future, promise or lazy sequence has its value.", isRealised, {
    aliases: ["future-done?"],
  }),
  ...["volatile", "delay", "future"].map(isA),
];

export const delaying = define(
  "internal/delay",
  "[body]",
  "The body of a delay.",
  (body: Fn) => new Later("delay", body),
);
