import { spend } from "../machine.ts";
import { combined } from "../suspension.ts";
import { toFn } from "../values/access.ts";
import { Reduced, unreduced } from "../values/reduced.ts";
import { Cursor } from "../values/sequence.ts";
import { type Fn, type Result, type Value, WAITING } from "../values/types.ts";

import { andThen, type Stage, through } from "./stage.ts";

// Reductions, and a stage as a step of one: a transducer.

const foldLater = (f: Fn, cursor: Cursor, index: number): Result =>
  andThen(WAITING, (total) => (total instanceof Reduced ? total : foldFrom(f, total, cursor, index + 1)));

function foldFrom(f: Fn, initial: Value, cursor: Cursor, from: number): Result {
  let total = initial;
  let index = from;
  do {
    for (const { items } = cursor; index < items.length; index++) {
      const result = f(total, items[index]);
      if (result === WAITING) return foldLater(f, cursor, index);
      if (result instanceof Reduced) return result;
      total = result;
    }
    index = 0;
  } while (cursor.advance());
  return total;
}

/** As `reduce`, but an early end stays marked. */
export const reduceUntil = (f: Fn, initial: Value, coll: Value): Result => foldFrom(f, initial, new Cursor(coll), 0);

export const reduce = (f: Fn, initial: Value, coll: Value): Result => andThen(reduceUntil(f, initial, coll), unreduced);

function completed(stage: Stage, rf: Fn, total: Value): Result {
  const out: Value[] = [];
  stage.finish?.(out);
  return andThen(reduce(rf, total, out), rf);
}

const ending = (total: Value): Value => new Reduced(unreduced(total));

function handOn(rf: Fn, total: Value, out: Value[], over: Value): Result {
  const skips = out.length === 0 || total instanceof Reduced;
  const result = skips ? total : out.length === 1 ? rf(total, out[0]) : reduceUntil(rf, total, out);
  return over ? andThen(result, ending) : result;
}

const handOnLater = (rf: Fn, total: Value, out: Value[]): Result =>
  andThen(WAITING, (over) => handOn(rf, total, out, over));

function passedOn(stage: Stage, rf: Fn, total: Value, inputs: Value[]): Result {
  const out: Value[] = [];
  spend(1);
  const over = stage.feed(inputs, out);
  return over === WAITING ? handOnLater(rf, total, out) : handOn(rf, total, out, over);
}

/** With `spread`, the stage is fed each step's inputs as one vector, since `sequence` can give several. */
export function transducer(makeStage: () => Stage, callbacks: readonly Fn[] = [], spread = false): Fn {
  const transform: Fn = (reducer = null) => {
    const rf = toFn(reducer);
    const stage = makeStage();
    const step: Fn = (total, ...inputs) => {
      if (total === undefined) return rf();
      if (inputs.length === 0) return completed(stage, rf, total);
      return passedOn(stage, rf, total, spread ? [inputs] : inputs);
    };
    return combined(step, [rf, ...callbacks]);
  };
  return combined(transform, callbacks);
}

/** The usual pair of arities: with a collection a sequence, and without one a transducer. */
export function staged(makeStage: () => Stage, coll: Value | undefined, callbacks: Fn[] = [], mayEnd = false): Result {
  return coll === undefined ? transducer(makeStage, callbacks) : through(makeStage(), coll, callbacks, mayEnd);
}
