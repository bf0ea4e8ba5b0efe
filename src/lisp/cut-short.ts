import { Thrown } from "./errors.ts";
import { toFn } from "./values/access.ts";
import { drop, isEmpty, sizeOf } from "./values/sequence.ts";
import type { Fn, Result, Value } from "./values/types.ts";

// A sequence whose steps can reach a tool runs whole, however little of it is read. The compiler finds those that are
// only read in part (analyser/demand.ts), and their requests are marked, so that the gate can refuse the writes.

/** How much of a sequence is read: `wanted` items for certain, and then `by` may stop. */
export interface Partly {
  by: string;
  wanted: number;
}

/** A sequence that is being made, and will be read only in part. */
export class CutShort {
  private readonly reading: Partly;
  private readonly inputs: readonly Value[];
  private readonly outer: CutShort | undefined;
  private hasSpareSteps: boolean | undefined;

  constructor(reading: Partly, inputs: readonly Value[], outer: CutShort | undefined) {
    this.reading = reading;
    this.inputs = inputs;
    this.outer = outer;
  }

  /** The form that may not want the step that is running. Asked only at a request, so a pure input stays lazy. */
  get by(): string | undefined {
    this.hasSpareSteps ??= !this.inputs.some((input) => endsWithin(input, this.reading.wanted));
    return this.hasSpareSteps ? this.reading.by : this.outer?.by;
  }
}

function endsWithin(input: Value, count: number): boolean {
  if (typeof input === "number") return input <= count;
  try {
    const size = sizeOf(input);
    return size >= 0 ? size <= count : isEmpty(drop(count, input));
  } catch (error) {
    if (error instanceof Thrown) return false;
    throw error;
  }
}

export const atMost = (reading: Partly | undefined, wanted: number): Partly | undefined =>
  reading && { by: reading.by, wanted: Math.min(reading.wanted, wanted) };

let offered: Partly | undefined;

/** Tells a program's function how its result will be read, wherever and whenever it was defined. */
export function callPartly(callee: Value, reading: Partly, args: Value[]): Result {
  const fn: Fn = toFn(callee);
  offered = fn.reach && fn.origin && "source" in fn.origin ? reading : undefined;
  try {
    return fn(...args);
  } finally {
    offered = undefined;
  }
}

/** The first thing that a function which can suspend does. */
export function takeReading(): Partly | undefined {
  const reading = offered;
  offered = undefined;
  return reading;
}
