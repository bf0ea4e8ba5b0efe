import { Thrown } from "../errors.ts";
import { allocate, machine } from "../machine.ts";
import { drive, immediately, type Steps } from "../suspension.ts";
import { Cells, Cursor, EMPTY, isEndless, Lazy } from "../values/sequence.ts";
import { CHUNK } from "../values/trie.ts";
import { type Fn, Reach, type Result, type Sequence, type Value, WAITING } from "../values/types.ts";
import { endlessCalls, madeFrom } from "./unread.ts";

/**
 * One sequence function, written once: items go in and items come out. From it come the lazy form, the eager form
 * used when a callback can reach the gate, and the transducer.
 *
 * The loops here are plain functions, since making a generator costs more than a short sequence does. When a call
 * suspends, a loop has `andThen` start it again from the next item. That is done in a function of its own, because a
 * closure in a loop would make V8 allocate at every pass.
 */
export interface Stage {
  /** Gives true when it wants no more input, or WAITING. */
  feed(items: readonly Value[], out: Value[]): Result;
  /** Emits whatever it still holds. It gives WAITING if that has suspended. */
  finish?: ((out: Value[]) => unknown) | undefined;
  /** Set once it would pass on every further item as it is, so that the rest of the input can be shared. */
  transparent?: boolean;
}

export const LAZILY = "from a lazy or endless sequence";

function* resumed(next: (value: Value) => Result): Steps<Result> {
  return next(yield);
}

/** Goes on with a call's value, now or when it comes. A call that does not suspend needs no generator. */
export const andThen = (result: Result, next: (value: Value) => Result): Result =>
  result === WAITING ? drive(resumed(next)) : next(result);

/** For generators off the hot paths: `yield* awaited(f(x))`. */
export function* awaited(result: Result): Steps {
  return result === WAITING ? yield : result;
}

/** `f(first, ...more)`. Spreading costs more than most calls do. */
export const callWith = (f: Fn, first: Value, more: readonly Value[]): Result =>
  more.length === 0 ? f(first) : more.length === 1 ? f(first, more[0]) : f(first, ...more);

/** The library name of a function, where knowing it allows a quicker way to the same result. */
export const builtinName = ({ origin }: Fn): string | undefined =>
  origin && "name" in origin ? origin.name : undefined;

/** Whether a call of it can suspend in the scope that is running. */
export const maySuspend = (fn: Fn): boolean =>
  fn.reach === Reach.gate || (fn.reach === Reach.open && machine.running.losesGate);

/** Gives true when it wants no more input. */
type Judge = (item: Value, answer: Value, out: Value[]) => unknown;

class Judging implements Stage {
  transparent = false;
  readonly finish: Stage["finish"];
  private readonly f: Fn | undefined;
  private readonly judge: Judge;

  constructor(f: Fn | undefined, judge: Judge, finish: Stage["finish"]) {
    this.f = f;
    this.judge = judge;
    this.finish = finish;
  }

  feed(items: readonly Value[], out: Value[], from = 0): Result {
    const { f, judge } = this;
    for (let index = from; index < items.length; index++) {
      const item = items[index];
      const answer = f ? f(item) : item;
      if (answer === WAITING) return this.later(items, out, index);
      if (judge === emit) out.push(answer);
      else if (judge(item, answer, out) === true) return true;
    }
    return false;
  }

  private later(items: readonly Value[], out: Value[], index: number): Result {
    return andThen(
      WAITING,
      (answer) => this.judge(items[index], answer, out) === true || this.feed(items, out, index + 1),
    );
  }
}

/** A stage that calls `f` on each item, and leaves it to `judge` what to do with the answer. */
export const judging = (f: Fn, judge: Judge, finish?: Stage["finish"]): Stage => new Judging(f, judge, finish);

const emit: Judge = (_, answer, out) => out.push(answer);

export const mapping = (f: Fn): Stage => judging(f, emit);

/** A stage with no callback. `step` gives true when it wants no more input. */
export const simple = (step: (item: Value, out: Value[]) => unknown, finish?: Stage["finish"]): Stage =>
  new Judging(undefined, (item, _, out) => step(item, out), finish);

/** Only pure sequences are lazy: deferring a callback that reaches the gate could drop or reorder a write. */
export function staysLazy(callbacks: readonly Fn[], endless: boolean): boolean {
  if (!callbacks.some(maySuspend)) return endless || !(machine.running.misjudged && callbacks.length > 0);
  if (endless && callbacks.some(({ reach }) => reach === Reach.gate)) throw endlessCalls();
  return endless;
}

function finished(stage: Stage, out: Value[]): Result {
  return stage.finish?.(out) === WAITING ? andThen(WAITING, () => out) : out;
}

const exhaustLater = (stage: Stage, cursor: Cursor, out: Value[]): Result =>
  andThen(WAITING, (over) => (over ? finished(stage, out) : exhaust(stage, cursor, out)));

function exhaust(stage: Stage, cursor: Cursor, out: Value[]): Result {
  for (; !stage.transparent && cursor.advance(); allocate(out.length * 8, 0)) {
    const over = stage.feed(cursor.items, out);
    if (over === WAITING) return exhaustLater(stage, cursor, out);
    if (over) break;
  }
  return finished(stage, out);
}

/** Runs the stage over all of `coll` now, and gives a vector. */
export const collect = (stage: Stage, coll: Value): Result => exhaust(stage, new Cursor(coll), []);

function eagerly(stage: Stage, coll: Value): Result {
  const cursor = new Cursor(coll);
  return andThen(
    exhaust(stage, cursor, []),
    (items) => new Cells(items as Value[], 0, stage.transparent ? cursor.rest : null),
  );
}

/** Clojure does not work ahead on an endless input, so an error belongs to whoever asks for that item. */
function failingAfter(out: Value[], error: unknown, size: number): Sequence {
  const failing = (): never => {
    throw error;
  };
  return new Cells(out, 0, new Lazy(failing, size));
}

function lazily(stage: Stage, cursor: Cursor, size: number): Lazy {
  const produce = (): Sequence => {
    const out: Value[] = [];
    let over = false;
    try {
      while (!over && out.length === 0) {
        over = !cursor.advance() || immediately(stage.feed(cursor.items, out), LAZILY) === true;
      }
    } catch (error) {
      if (!(error instanceof Thrown) || out.length === 0 || !isEndless(cursor.rest)) throw error;
      return failingAfter(out, error, size);
    }
    if (over && stage.finish) immediately(stage.finish(out) as Result, LAZILY);
    const isLast = over || (cursor.rest === EMPTY && !stage.finish);
    return new Cells(out, 0, isLast ? null : stage.transparent ? cursor.rest : new Lazy(produce, size));
  };
  return new Lazy(produce, size);
}

/** `mayEnd` says that the stage can end an endless input, as `take-while` does. */
export function through(stage: Stage, coll: Value, callbacks: readonly Fn[] = [], mayEnd = false): Result {
  const endless = isEndless(coll) && !mayEnd;
  if (!staysLazy(callbacks, endless)) return eagerly(stage, coll);
  const sequence = lazily(stage, new Cursor(coll, CHUNK), endless ? Infinity : -1);
  if (!endless || !machine.running.losesGate) return sequence;
  if (callbacks.some(maySuspend)) machine.running.suspect?.(sequence);
  return madeFrom(sequence, [coll, ...callbacks]);
}
