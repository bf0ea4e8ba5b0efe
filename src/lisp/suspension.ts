import type { CutShort } from "./cut-short.ts";
import { raise } from "./errors.ts";
import { machine } from "./machine.ts";
import type { Question } from "./protocol.ts";
import { Random } from "./random.ts";
import { toFn } from "./values/access.ts";
import { type Fn, Reach, type Result, type Value, WAITING } from "./values/types.ts";

// Every function has one calling convention: it gives its value, or WAITING. Code that may be given WAITING is a
// generator and writes `result === WAITING ? yield : result`. So a call that does not suspend costs a comparison, and
// one that does leaves the generators above it on its branch, to be resumed one at a time when the answer comes.

export type Steps<T = Value> = Generator<undefined, T, Value>;

/** A question whose arguments are still the program's own values. */
export type Asking = Omit<Question, "args"> & { args: Value };

export type Wait = { asking: Asking } | { fork: readonly (() => Result)[] };

/** One line of execution: the program itself, or one call of a `pmap` or `pcalls`. */
export class Branch {
  readonly id: string;
  readonly parent: Branch | undefined;
  /** Suspended generators, outermost first. */
  frames: Steps<Result>[] = [];
  /** Generators that suspended since the branch was last resumed, innermost first. */
  unwound: Steps<Result>[] = [];
  wait: Wait | undefined;
  /** How many requests and forks it has made. */
  waits = 0;
  /** How many `try` forms enclose the code that is running. */
  tries: number;
  /** Milliseconds since the epoch, as of the latest answer. */
  answeredAt: number;
  afterHeld: boolean;
  /** Set while it makes a sequence that will be read only in part. */
  cutShort: CutShort | undefined;
  /** Set within `as-written`, where nothing is a slip. */
  asWritten: boolean;
  /** While set, printed text is collected here. */
  captured: string[] | undefined;
  private readonly seed: string;
  private generator: Random | undefined;

  constructor(id: string, from: Branch | { now: number; seed: string }) {
    this.id = id;
    this.parent = from instanceof Branch ? from : undefined;
    this.answeredAt = from instanceof Branch ? from.answeredAt : from.now;
    this.seed = from instanceof Branch ? from.seed : from.seed;
    this.tries = this.parent?.tries ?? 0;
    this.afterHeld = this.parent?.afterHeld ?? false;
    this.cutShort = this.parent?.cutShort;
    this.asWritten = this.parent?.asWritten ?? false;
    this.captured = this.parent?.captured;
  }

  /** The clock as a program reads it. A write that was made would have moved it further than one that was held. */
  get now(): number {
    if (this.afterHeld) machine.running.departs?.();
    return this.answeredAt;
  }

  /** Each branch has its own stream, so what it draws does not depend on how branches interleave. */
  get random(): Random {
    this.generator ??= new Random(`${this.seed} ${this.id}`);
    return this.generator;
  }
}

export const current = { branch: new Branch("", { now: 0, seed: "" }) };

/** Runs a generator until it ends or waits. */
export function drive(steps: Steps<Result>): Result {
  const step = steps.next();
  if (step.done) return step.value;
  current.branch.unwound.push(steps);
  return WAITING;
}

/** Code that was compiled as unable to suspend was given WAITING, and went on. That must never pass for success. */
export const lostWait = (): Error => new Error("A tool or agent was called where its answer cannot be waited for.");

/** Nothing is sent until the whole branch has suspended, so a wait that cannot be honoured has no effect. */
export function waitFor(wait: Wait): Result {
  if (current.branch.wait) throw lostWait();
  current.branch.wait = wait;
  return WAITING;
}

export const ask = (kind: Question["kind"], name: string, args: Value): Result =>
  waitFor({ asking: { kind, name, args } });

/** For the few places that cannot suspend. `where` completes "cannot be called …". */
export function immediately(result: Result, where: string): Value {
  if (result !== WAITING) return result;
  current.branch.wait = undefined;
  current.branch.unwound.length = 0;
  return raise("IllegalStateException", `Tools and agents cannot be called ${where}.`, "Use loop/recur or mapv.");
}

export function reachOf(callable: Value): Reach {
  return toFn(callable).reach ?? Reach.plain;
}

/** Marks a function built from others, such as by `comp`, with the furthest reach among them. */
export function combined(fn: Fn, parts: readonly Fn[]): Fn {
  for (const part of parts) if ((part.reach ?? Reach.plain) > (fn.reach ?? Reach.plain)) fn.reach = part.reach;
  return fn;
}
