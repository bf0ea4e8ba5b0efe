import { raise, Thrown } from "../errors.ts";
import { allocate, machine, spend } from "../machine.ts";
import { combined, drive, immediately, type Steps } from "../suspension.ts";
import { toFn } from "../values/access.ts";
import { Reduced, unreduced } from "../values/reduced.ts";
import { Cells, Cursor, isEndless, Lazy } from "../values/sequence.ts";
import { CHUNK } from "../values/trie.ts";
import { type Fn, Reach, type Result, type Sequence, type Value, WAITING } from "../values/types.ts";

/**
 * One sequence function, written once: items go in and items come out. From it come the lazy form, the eager form
 * used when a callback can reach the gate, and the transducer.
 *
 * A stage that programs make often keeps its generator at the top level. V8 gives each new generator function a
 * prototype and a hidden class of its own, which costs more than a short sequence does.
 */
export interface Stage {
  /** Gives true when it wants no more input. */
  // biome-ignore lint/suspicious/noConfusingVoidType: a stage that never stops early simply does not return
  feed(items: readonly Value[], out: Value[]): Steps<boolean | void>;
  /** Emits whatever it still holds. It gives WAITING if that has suspended. */
  finish?(out: Value[]): unknown;
  /** Set once it would pass on every further item as it is, so that the rest of the input can be shared. */
  transparent?: boolean;
}

export const LAZILY = "from a lazy or endless sequence";

function* resumed(next: (value: Value) => Result): Steps {
  const result = next(yield);
  return result === WAITING ? yield : result;
}

/** Goes on with a call's value, now or when it comes. A call that does not suspend needs no generator. */
export const andThen = (result: Result, next: (value: Value) => Result): Result =>
  result === WAITING ? drive(resumed(next)) : next(result);

/** For generators off the hot paths: `yield* awaited(f(x))`. */
export function* awaited(result: Result): Steps {
  return result === WAITING ? yield : result;
}

/** The library name of a function, where knowing it allows a quicker way to the same result. */
export const builtinName = ({ origin }: Fn): string | undefined =>
  origin && "name" in origin ? origin.name : undefined;

/** Whether a call of it can suspend in the scope that is running. */
export const maySuspend = (fn: Fn): boolean =>
  fn.reach === Reach.gate || (fn.reach === Reach.open && machine.running.losesGate);

function* mapEach(f: Fn, items: readonly Value[], out: Value[]): Steps<void> {
  for (let index = 0; index < items.length; index++) {
    const result = f(items[index]);
    out.push(result === WAITING ? yield : result);
  }
}

export const mapping = (f: Fn): Stage => ({ feed: (items, out) => mapEach(f, items, out) });

/** Gives true when it wants no more input. */
type Step = (item: Value, out: Value[]) => unknown;

// biome-ignore lint/correctness/useYield: with no callback it never suspends
function* stepEach(step: Step, items: readonly Value[], out: Value[]): Steps<boolean> {
  for (let index = 0; index < items.length; index++) if (step(items[index], out) === true) return true;
  return false;
}

/** A stage with no callback. */
export const simple = (step: Step, finish?: Stage["finish"]): Stage => ({
  feed: (items, out) => stepEach(step, items, out),
  finish,
});

type Judge = (item: Value, answer: Value, out: Value[]) => unknown;

function* judgeEach(f: Fn, step: Judge, items: readonly Value[], out: Value[]): Steps<boolean> {
  for (let index = 0; index < items.length; index++) {
    const result = f(items[index]);
    if (step(items[index], result === WAITING ? yield : result, out) === true) return true;
  }
  return false;
}

/** A stage that calls `f` on each item, and leaves it to `step` what to do with the answer. */
export const judging = (f: Fn, step: Judge, finish?: Stage["finish"]): Stage => ({
  feed: (items, out) => judgeEach(f, step, items, out),
  finish,
});

/** Only pure sequences are lazy: deferring a callback that reaches the gate could drop or reorder a write. */
export function staysLazy(callbacks: readonly Fn[], endless: boolean): boolean {
  if (!callbacks.some(maySuspend)) return endless || !(machine.running.misjudged && callbacks.length > 0);
  if (endless && callbacks.some(({ reach }) => reach === Reach.gate)) {
    const hint = "Bound the sequence first, or page with loop/recur.";
    raise(
      "IllegalStateException",
      "Tool calls in a sequence function all run at once, and this sequence is endless.",
      hint,
    );
  }
  return endless;
}

function* exhaust(stage: Stage, cursor: Cursor): Steps<Value[]> {
  const out: Value[] = [];
  for (; !stage.transparent && cursor.advance(); allocate(out.length * 8, 0)) {
    if (yield* stage.feed(cursor.items, out)) break;
  }
  if (stage.finish?.(out) === WAITING) yield;
  return out;
}

/** Runs the stage over all of `coll` now. */
export const collect = (stage: Stage, coll: Value): Steps<Value[]> => exhaust(stage, new Cursor(coll));

function* eagerly(stage: Stage, coll: Value): Steps {
  const cursor = new Cursor(coll);
  const items = yield* exhaust(stage, cursor);
  return new Cells(items, 0, stage.transparent ? cursor.rest : null);
}

function lazily(stage: Stage, cursor: Cursor, size: number): Sequence {
  return new Lazy(() => {
    const out: Value[] = [];
    let over = false;
    try {
      while (!over && out.length === 0) {
        over = !cursor.advance() || immediately(drive(stage.feed(cursor.items, out) as Steps), LAZILY) === true;
      }
    } catch (error) {
      // Clojure does not work ahead on an endless input, so the error belongs to whoever asks for that item.
      if (!(error instanceof Thrown) || out.length === 0 || !isEndless(cursor.rest)) throw error;
      const failing = (): never => {
        throw error;
      };
      return new Cells(out, 0, new Lazy(failing, size));
    }
    if (over) immediately(stage.finish?.(out) as Result, LAZILY);
    return new Cells(out, 0, over ? null : stage.transparent ? cursor.rest : lazily(stage, cursor, size));
  }, size);
}

/** `mayEnd` says that the stage can end an endless input, as `take-while` does. */
export function through(stage: Stage, coll: Value, callbacks: readonly Fn[] = [], mayEnd = false): Result {
  const endless = isEndless(coll) && !mayEnd;
  if (!staysLazy(callbacks, endless)) return drive(eagerly(stage, coll));
  return lazily(stage, new Cursor(coll, CHUNK), endless ? Infinity : -1);
}

export function* reduce(f: Fn, initial: Value, coll: Value): Steps {
  const result = yield* reduceUntil(f, initial, coll);
  return unreduced(result);
}

/** As `reduce`, but an early end stays marked. */
export function* reduceUntil(f: Fn, initial: Value, coll: Value): Steps {
  let total = initial;
  for (const cursor = new Cursor(coll); cursor.advance(); ) {
    const { items } = cursor;
    for (let index = 0; index < items.length; index++) {
      const result = f(total, items[index]);
      total = result === WAITING ? yield : result;
      if (total instanceof Reduced) return total;
    }
  }
  return total;
}

function* completed(stage: Stage, rf: Fn, total: Value): Steps {
  const out: Value[] = [];
  stage.finish?.(out);
  return yield* awaited(rf(yield* reduce(rf, total, out)));
}

function* passedOn(stage: Stage, rf: Fn, total: Value, inputs: Value[]): Steps {
  const out: Value[] = [];
  const over = yield* stage.feed(inputs, out);
  let result = total;
  for (let index = 0; index < out.length && !(result instanceof Reduced); index++) {
    spend(1);
    const next = rf(result, out[index]);
    result = next === WAITING ? yield : next;
  }
  return over ? new Reduced(unreduced(result)) : result;
}

/** With `spread`, the stage is fed each step's inputs as one vector, since `sequence` can give several. */
export function transducer(makeStage: () => Stage, callbacks: readonly Fn[] = [], spread = false): Fn {
  const transform: Fn = (reducer = null) => {
    const rf = toFn(reducer);
    const stage = makeStage();
    const step: Fn = (total, ...inputs) => {
      if (total === undefined) return rf();
      if (inputs.length === 0) return drive(completed(stage, rf, total));
      return drive(passedOn(stage, rf, total, spread ? [inputs] : inputs));
    };
    return combined(step, [rf, ...callbacks]);
  };
  return combined(transform, callbacks);
}

/** The usual pair of arities: with a collection a sequence, and without one a transducer. */
export function staged(makeStage: () => Stage, coll: Value | undefined, callbacks: Fn[] = [], mayEnd = false): Result {
  return coll === undefined ? transducer(makeStage, callbacks) : through(makeStage(), coll, callbacks, mayEnd);
}
