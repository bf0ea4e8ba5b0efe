import { toCallback } from "../builtin.ts";
import { atMost, CutShort, callPartly, takeReading } from "../cut-short.ts";
import { raise, Thrown, wrongArity } from "../errors.ts";
import { pairs } from "../forms.ts";
import { namedArguments } from "../library/agents.ts";
import { Halt, machine, refuel, spend } from "../machine.ts";
import { ask, current, drive } from "../suspension.ts";
import { callOn, get, mapOf, singleMap, toFn } from "../values/access.ts";
import { HashSet } from "../values/hashed.ts";
import { Reduced } from "../values/reduced.ts";
import { Cursor, Range, sequenceOf } from "../values/sequence.ts";
import { type Fn, look, Reach, truthy, type Value, WAITING } from "../values/types.ts";
import { countOf } from "./arities.ts";

const RANGE_STRIDE = 16_384;

/** Feeds a compiled loop. An integer range is handed over as bounds, so its items are never stored. */
class Feed {
  /** Null while counting from `from` by `step`. */
  items: readonly Value[] | null = null;
  length = 0;
  from = 0;
  step = 0;
  private left = 0;
  private readonly cursor: Cursor | undefined;

  constructor(coll: Value) {
    if (coll instanceof Range) [this.from, this.step, this.left] = [coll.from, coll.step, coll.size];
    else this.cursor = new Cursor(coll);
  }

  advance(): boolean {
    if (this.cursor) {
      const more = this.cursor.advance();
      this.items = this.cursor.items;
      this.length = this.items.length;
      return more;
    }
    this.from += this.length * this.step;
    this.length = Math.min(RANGE_STRIDE, this.left);
    this.left -= this.length;
    spend(this.length);
    return this.length > 0;
  }
}

function tool(name: string): Fn {
  const fn: Fn = (...args) => ask("tool", name, namedArguments(`tool/${name}`, args));
  return Object.assign(fn, { reach: Reach.gate, origin: { name: `tool/${name}` } });
}

/** A tool that a library function calls is called from where that is written, whatever else has run in between. */
function placed(fn: Fn): Fn {
  if (fn.reach !== Reach.gate || !fn.origin || "source" in fn.origin) return fn;
  const { at } = machine;
  const call: Fn = (...args) => {
    machine.at = at;
    return fn(...args);
  };
  return Object.assign(call, fn);
}

/** All that generated code can name, besides its table of constants and its scope. */
export const support = {
  machine,
  current,
  refuel,
  WAITING,
  drive,
  /** One prototype for all compiled generators, since making one for each closure is half of what it costs. */
  STEPS: function* () {}.prototype,
  isInt: Number.isSafeInteger,
  floor: Math.floor,
  truthy,
  look,
  toFn,
  callOn,
  toCallback,
  get,
  tool,
  placed,
  wrongArity,
  countOf,
  Feed,
  CutShort,
  atMost,
  callPartly,
  takeReading,
  Reduced,
  Thrown,
  makeMap: (items: Value[]): Value => (items.length === 2 ? singleMap(items[0], items[1]) : mapOf(pairs(items))),
  makeSet: (items: Value[]): Value => HashSet.of(items),
  restArguments: (items: Value[]): Value => (items.length > 0 ? sequenceOf(items) : null),
  unbound: (name: string): never => raise("IllegalStateException", `${name} is used before it is defined.`),
  /** A limit or a look at a pending value ends the program where it stands, without running `finally`. */
  unwinds: (error: unknown): boolean =>
    error instanceof Thrown || (error instanceof Halt && (error.kind === "return" || error.kind === "fail")),
};
