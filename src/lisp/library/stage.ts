import { raise } from "../errors.ts";
import { allocate, machine } from "../machine.ts";
import { combined, drive, immediately, type Steps } from "../suspension.ts";
import { toFn } from "../values/access.ts";
import { Reduced, unreduced } from "../values/reduced.ts";
import { Cells, Cursor, Lazy, listOf } from "../values/sequence.ts";
import { CHUNK } from "../values/trie.ts";
import { type Fn, Reach, type Result, Sequence, type Value, WAITING } from "../values/types.ts";

/**
 * One sequence function, written once: items go in and items come out. From it come the lazy form, the eager form
 * used when a callback can reach the gate, and the transducer.
 */
export interface Stage {
  /** Gives true when it wants no more input. */
  // biome-ignore lint/suspicious/noConfusingVoidType: a stage that never stops early simply does not return
  feed(items: readonly Value[], out: Value[]): Steps<boolean | void>;
  /** Emits whatever it still holds. */
  finish?(out: Value[]): void;
}

export const LAZILY = "from a lazy or endless sequence";

const sizeOf = (coll: Value): number => (coll instanceof Sequence ? coll.size : 0);

/** Only pure sequences are lazy: deferring a callback that reaches the gate could drop or reorder a write. */
export function staysLazy(callbacks: readonly Fn[], endless: boolean): boolean {
  if (!machine.running.reachesGate) return true;
  const reach = Math.max(...callbacks.map((callback) => callback.reach ?? Reach.plain), Reach.plain);
  if (reach === Reach.gate && endless) {
    const hint = "Bound the sequence first, or page with loop/recur.";
    raise(
      "IllegalStateException",
      "Tool calls in a sequence function all run at once, and this sequence is endless.",
      hint,
    );
  }
  return reach === Reach.plain || endless;
}

/** Runs the stage over all of `coll` now. */
export function* collect(stage: Stage, coll: Value): Steps<Value[]> {
  const out: Value[] = [];
  for (const cursor = new Cursor(coll); cursor.advance(); allocate(out.length * 8, 0)) {
    if (yield* stage.feed(cursor.items, out)) break;
  }
  stage.finish?.(out);
  return out;
}

function* eagerly(stage: Stage, coll: Value): Steps {
  return listOf(yield* collect(stage, coll));
}

function lazily(stage: Stage, cursor: Cursor, size: number): Sequence {
  return new Lazy(() => {
    const out: Value[] = [];
    let over = false;
    while (!over && out.length === 0) {
      over = !cursor.advance() || immediately(drive(stage.feed(cursor.items, out) as Steps), LAZILY) === true;
    }
    if (over) stage.finish?.(out);
    return new Cells(out, 0, over ? null : lazily(stage, cursor, size));
  }, size);
}

/** `mayEnd` says that the stage can end an endless input, as `take-while` does. */
export function through(stage: Stage, coll: Value, callbacks: readonly Fn[] = [], mayEnd = false): Result {
  const endless = sizeOf(coll) === Infinity && !mayEnd;
  if (!staysLazy(callbacks, endless)) return drive(eagerly(stage, coll));
  return lazily(stage, new Cursor(coll, CHUNK), endless ? Infinity : -1);
}

export function* reduce(f: Fn, initial: Value, coll: Value): Steps {
  const result = yield* reduceUntil(f, initial, coll);
  return unreduced(result);
}

/** As `reduce`, but an early end stays marked. */
function* reduceUntil(f: Fn, initial: Value, coll: Value): Steps {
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

export function transducer(makeStage: () => Stage, callbacks: readonly Fn[] = []): Fn {
  const transform: Fn = (reducer) => {
    const rf = toFn(reducer);
    const stage = makeStage();
    function* step(total: Value, item: Value | undefined): Steps {
      const out: Value[] = [];
      if (item === undefined) {
        stage.finish?.(out);
        const result = rf(yield* reduce(rf, total, out));
        return result === WAITING ? yield : result;
      }
      const over = yield* stage.feed([item], out);
      const result = yield* reduceUntil(rf, total, out);
      return over ? new Reduced(unreduced(result)) : result;
    }
    return combined((total, item) => (total === undefined ? rf() : drive(step(total, item))), [rf, ...callbacks]);
  };
  return combined(transform, callbacks);
}

/** The usual pair of arities: with a collection a sequence, and without one a transducer. */
export function staged(makeStage: () => Stage, coll: Value | undefined, callbacks: Fn[] = [], mayEnd = false): Result {
  return coll === undefined ? transducer(makeStage, callbacks) : through(makeStage(), coll, callbacks, mayEnd);
}
