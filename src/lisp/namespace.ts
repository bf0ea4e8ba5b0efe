import { type Data, type DataMap, ownValue } from "../data/data.ts";
import { didYouMean } from "../data/suggest.ts";
import type { Environment, Exported } from "./analyser/context.ts";
import { callersOf } from "./callers.ts";
import { type Cell, compile, type Globals } from "./compiler/compile.ts";
import { SourceError, Thrown } from "./errors.ts";
import { type CollectionForm, type Form, formSource } from "./forms.ts";
import { machine } from "./machine.ts";
import { withContract } from "./preludes/contract.ts";
import { type Library, splitName } from "./preludes/library.ts";
import { usageOf } from "./preludes/outline.ts";
import { read } from "./reader.ts";
import type { Setting } from "./setting.ts";
import { mapFunctions } from "./signatures/functions.ts";
import { immediately, reachOf } from "./suspension.ts";
import { toFn } from "./values/access.ts";
import { withDecimals } from "./values/decimal.ts";
import { type Fn, LispMap, Opaque, type ParamDemand, Reach, Sym, type Value } from "./values/types.ts";

const NO_ALIASES: ReadonlyMap<string, string> = new Map();
const HISTORY = ["*1", "*2", "*3"];

function reachOfValue(value: Value): Reach {
  const isCallable =
    typeof value === "function" || ((value instanceof LispMap || value instanceof Opaque) && value.callable);
  return isCallable ? reachOf(value) : Reach.plain;
}

function unableToSuspend(name: string, value: Value): Fn {
  const where = `through ${name} by a function defined before ${name} could reach them. Define that function again`;
  return (...args) => immediately(toFn(value)(...args), where);
}

function noteMisjudged(): void {
  const { running } = machine;
  const { misjudged = false } = running;
  running.onRollback(running, () => Object.assign(running, { misjudged }));
  running.misjudged = true;
}

/** One of a program's own definitions, as discovery describes it. */
function described({ name, doc = "", value }: Cell, withSource: boolean): DataMap {
  const origin = typeof value === "function" ? (value as Fn).origin : undefined;
  if (!origin || !("source" in origin)) return { name, kind: "definition", doc };
  const rest = (read(origin.source())[0] as CollectionForm).items.slice(1);
  if (rest[0]?.kind === "symbol") rest.shift();
  const source = `(${["defn", name, ...(doc ? [JSON.stringify(doc)] : []), ...rest.map(formSource)].join(" ")})`;
  return { name, kind: "definition", doc, usage: usageOf(rest), ...(withSource && { source }) };
}

/** A scope's inputs and definitions. Each prelude that it uses, and each function that it was passed, has one too. */
export class Namespace implements Globals, Environment {
  aliases: ReadonlyMap<string, string> = NO_ALIASES;
  /** The names defined since this was last cleared. */
  touched: Set<Cell> | undefined;
  private named: Map<string, Cell> | undefined;
  private readonly inputs: DataMap;
  private readonly setting: Setting<Library>;
  /** Set for code that the program's author did not write, whose places mean nothing to them. */
  readonly foreign: boolean;
  /** The scope's own namespace, which holds what the others share. */
  private readonly root: Namespace;
  private instances: Map<string, Namespace> | undefined;
  private typedInputs: Map<string, Value> | undefined;

  constructor(inputs: DataMap, setting: Setting<Library>, root?: Namespace) {
    this.inputs = inputs;
    this.setting = setting;
    this.root = root ?? this;
    this.foreign = root !== undefined;
  }

  /** Made when first needed, as many programs define nothing. */
  private get cells(): Map<string, Cell> {
    this.named ??= new Map();
    return this.named;
  }

  get isBlank(): boolean {
    return !this.named?.size && this.aliases.size === 0;
  }

  cell(name: string): Cell {
    let cell = this.cells.get(name);
    if (!cell) {
      const qualified = this.setting.library && splitName(name);
      if (qualified) return this.root.instance(qualified[0]).cell(qualified[1]);
      const initial = HISTORY.includes(name) ? null : undefined;
      cell = { name, reference: new Sym(`#'${name}`), value: initial, plain: initial };
      this.cells.set(name, cell);
    }
    return cell;
  }

  /** A prelude's code is shared, but its definitions are made afresh for each scope, so no state passes between them. */
  private instance(prelude: string): Namespace {
    this.instances ??= new Map();
    const known = this.instances.get(prelude);
    if (known) return known;
    const { outline, unit } = (this.setting.library as Library).compiled(prelude);
    const instance = new Namespace(this.inputs, this.setting, this);
    instance.aliases = unit.aliases;
    this.instances.set(prelude, instance);
    machine.running.onRollback(instance, () => this.instances?.delete(prelude));
    immediately(unit.run(instance, 0), `while the prelude ${prelude} is loaded`);
    for (const definition of outline.definitions) {
      const cell = instance.cell(definition.name);
      if (definition.signature && typeof cell.value === "function")
        instance.define(cell, withContract(`${prelude}/${cell.name}`, definition, cell.value as Fn));
    }
    return instance;
  }

  exported(name: string): Exported | undefined {
    return this.setting.library?.exported(name, this.setting.visible);
  }

  define(cell: Cell, value: Value, doc?: string): void {
    const before = { ...cell };
    machine.running.onRollback(cell, () => Object.assign(cell, before));
    cell.value = value;
    cell.plain = reachOfValue(value) === Reach.plain ? value : unableToSuspend(cell.name, value);
    const wasPure = typeof before.value === "function" && before.plain === before.value;
    if (wasPure && reachOfValue(value) === Reach.gate && !HISTORY.includes(cell.name)) noteMisjudged();
    cell.doc = doc;
    this.touched ??= new Set();
    this.touched.add(cell);
  }

  /** V8's notes on compiled code hold its closures, and so these cells, until a full collection. */
  release(): void {
    for (const cell of this.named?.values() ?? []) cell.value = cell.plain = undefined;
  }

  /** Makes `value` the latest of `*1`, `*2` and `*3`. */
  remember(value: Value): void {
    const history = HISTORY.map((name) => this.cell(name));
    const values = [value, ...history.map((cell) => cell.value ?? null)];
    for (const [index, cell] of history.entries()) {
      this.define(cell, values[index]);
      this.touched?.delete(cell);
    }
  }

  input(name: string): Value {
    const key = Object.hasOwn(this.inputs, name) ? name : name.replaceAll("-", "_");
    const value = ownValue(this.inputs, key);
    if (value !== undefined)
      return this.setting.functions || this.setting.decimals ? this.root.typed(key, value) : value;
    const names = Object.keys(this.inputs);
    const hint = didYouMean(name, names).trim() || `The inputs are: ${names.slice(0, 30).join(", ") || "none"}.`;
    throw new Thrown("IllegalArgumentException", `There is no input data/${name}.`, { reason: "unknown-name", hint });
  }

  /** An input with each function that its type declares made from its source, and each decimal from its digits. */
  private typed(name: string, written: Data): Value {
    const type = (this.setting.functions ?? this.setting.decimals)?.fields.find((field) => field.name === name)?.type;
    if (!type) return written;
    this.typedInputs ??= new Map();
    if (!this.typedInputs.has(name)) {
      const exact = withDecimals(type, written) as Data;
      this.typedInputs.set(name, mapFunctions(type, exact, (source) => this.revive(name, source as string)) as Value);
      machine.running.onRollback(type, () => this.typedInputs?.delete(name));
    }
    return this.typedInputs.get(name) as Value;
  }

  private revive(name: string, source: string): Value {
    const own = new Namespace({}, { ...this.setting, functions: undefined }, this);
    try {
      return immediately(compile(source, own, false).run(own, 0), `while data/${name} is made`);
    } catch (error) {
      if (!(error instanceof SourceError)) throw error;
      const message = `data/${name} is not a valid function: ${error.message}`;
      throw new Thrown("IllegalArgumentException", message, { reason: "invalid-input" });
    }
  }

  /** The definition of this name with its source, or all of them without. */
  definitions(only?: string): DataMap[] {
    const isShown = ({ name, value }: Cell): boolean =>
      value !== undefined && !/^\*[123]$/.test(name) && (only ?? name) === name;
    return [...this.cells.values()].filter(isShown).map((cell) => described(cell, only !== undefined));
  }

  reachOfGlobal(name: string): Reach | undefined {
    const value = this.cells.get(name)?.value;
    return value === undefined ? undefined : reachOfValue(value);
  }

  paramsOf(name: string): ParamDemand[][] | undefined {
    const value = this.cells.get(name)?.value;
    return typeof value === "function" ? (value as Fn).reads : undefined;
  }

  isMentioned(name: string): boolean {
    return this.cells.has(name);
  }

  callersOf(names: string[]): Form[] {
    return names.length > 0 ? callersOf(names, [...this.cells.values()], this) : [];
  }

  globalNames(): Iterable<string> {
    const defined = [...this.cells.values()].filter(({ value }) => value !== undefined).map(({ name }) => name);
    return [...defined, ...(this.setting.library?.names(this.setting.visible) ?? [])];
  }
}
