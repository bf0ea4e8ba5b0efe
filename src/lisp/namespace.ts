import { type DataMap, ownValue } from "../data/data.ts";
import { didYouMean } from "../data/suggest.ts";
import type { Environment } from "./analyser/context.ts";
import type { Cell, Globals } from "./compiler/compile.ts";
import { Thrown } from "./errors.ts";
import { machine } from "./machine.ts";
import { immediately, reachOf } from "./suspension.ts";
import { toFn } from "./values/access.ts";
import { type Fn, LispMap, Opaque, Reach, Sym, type Value } from "./values/types.ts";

function reachOfValue(value: Value): Reach {
  const isCallable =
    typeof value === "function" || ((value instanceof LispMap || value instanceof Opaque) && value.callable);
  return isCallable ? reachOf(value) : Reach.plain;
}

function unableToSuspend(name: string, value: Value): Fn {
  const where = `through ${name} by a function defined before ${name} could reach them. Define that function again`;
  return (...args) => immediately(toFn(value)(...args), where);
}

/** A scope's inputs and definitions. */
export class Namespace implements Globals, Environment {
  aliases: ReadonlyMap<string, string> = new Map();
  /** The names defined since this was last cleared. */
  readonly touched = new Set<Cell>();
  private readonly cells = new Map<string, Cell>();
  private readonly inputs: DataMap;

  constructor(inputs: DataMap) {
    this.inputs = inputs;
  }

  get isBlank(): boolean {
    return this.cells.size === 0 && this.aliases.size === 0;
  }

  cell(name: string): Cell {
    let cell = this.cells.get(name);
    if (!cell) {
      const initial = /^\*[123]$/.test(name) ? null : undefined;
      cell = { name, reference: new Sym(`#'${name}`), value: initial, plain: initial };
      this.cells.set(name, cell);
    }
    return cell;
  }

  define(cell: Cell, value: Value, doc?: string): void {
    const before = { ...cell };
    machine.running.onRollback(cell, () => Object.assign(cell, before));
    cell.value = value;
    cell.plain = reachOfValue(value) === Reach.plain ? value : unableToSuspend(cell.name, value);
    cell.doc = doc;
    this.touched.add(cell);
  }

  /** Makes `value` the latest of `*1`, `*2` and `*3`. */
  remember(value: Value): void {
    const history = ["*1", "*2", "*3"].map((name) => this.cell(name));
    const values = [value, ...history.map((cell) => cell.value ?? null)];
    for (const [index, cell] of history.entries()) {
      this.define(cell, values[index]);
      this.touched.delete(cell);
    }
  }

  input(name: string): Value {
    let value = ownValue(this.inputs, name);
    if (value === undefined) value = ownValue(this.inputs, name.replaceAll("-", "_"));
    if (value !== undefined) return value;
    const names = Object.keys(this.inputs);
    const hint = didYouMean(name, names).trim() || `The inputs are: ${names.slice(0, 30).join(", ") || "none"}.`;
    throw new Thrown("IllegalArgumentException", `There is no input data/${name}.`, { reason: "unknown-name", hint });
  }

  reachOfGlobal(name: string): Reach | undefined {
    const value = this.cells.get(name)?.value;
    return value === undefined ? undefined : reachOfValue(value);
  }

  globalNames(): Iterable<string> {
    return this.cells.keys();
  }
}
