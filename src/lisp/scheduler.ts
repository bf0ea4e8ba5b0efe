import type { Data } from "../data/data.ts";
import { Thrown } from "./errors.ts";
import { Halt, machine, spend } from "./machine.ts";
import { type Answer, type CallRequest, EAGER_WRITE, type Position, STOPPED } from "./protocol.ts";
import { Branch, current, lostWait } from "./suspension.ts";
import { withDecimals } from "./values/decimal.ts";
import { sequenceOf } from "./values/sequence.ts";
import { Keyword, Pending, type Result, type Value, WAITING } from "./values/types.ts";

/** How a branch ended, or what it is resumed with. */
export type Completion = { value: Value } | { error: unknown };

interface Fork {
  results: Completion[];
  running: number;
}

export interface Surroundings {
  toData(value: Value): Data;
  locate(at: number): Position;
}

const isHalted = (completion: Completion): boolean =>
  "error" in completion && completion.error instanceof Halt && completion.error.kind === "pending";

const succeeded = (completion: Completion): boolean =>
  "value" in completion || (completion.error instanceof Halt && completion.error.kind === "return");

function attempt(run: () => Result): Completion | typeof WAITING {
  try {
    const value = run();
    return value === WAITING ? WAITING : { value };
  } catch (error) {
    return { error };
  }
}

function pendingFor(branch: Branch, write: number): Pending {
  branch.afterHeld = machine.holding = true;
  return new Pending(write);
}

/** Runs one turn's branches until each has ended or waits on the gate. A waiting branch is only a few objects. */
export class Scheduler {
  /** Requests made since this was last emptied. */
  requests: CallRequest[] = [];
  completion: Completion | undefined;
  private readonly surroundings: Surroundings;
  private readonly waiting = new Map<string, { branch: Branch; at: number }>();
  private forks: Map<Branch, { fork: Fork; index: number }> | undefined;

  constructor(surroundings: Surroundings) {
    this.surroundings = surroundings;
  }

  start(branch: Branch, run: () => Result): void {
    current.branch = branch;
    const result = attempt(run);
    const completion = result === WAITING ? this.suspend(branch) : result;
    if (completion) this.resume(branch, completion);
  }

  answer({ id, at, decimals, reply }: Answer): void {
    const waiter = this.waiting.get(id);
    if (!waiter) throw new Error(`Nothing waits for an answer to request ${id}.`);
    const { branch } = waiter;
    this.waiting.delete(id);
    branch.answeredAt = Math.max(branch.answeredAt, at);
    machine.at = waiter.at;
    if ("value" in reply) this.resume(branch, attempt(() => withDecimals(decimals, reply.value)) as Completion);
    else if ("halted" in reply) this.resume(branch, { error: new Halt("pending") });
    else if ("held" in reply) {
      this.resume(branch, { value: pendingFor(branch, reply.held) });
    } else if (reply.error.reason === STOPPED) {
      const fault = { ...(reply.error.data as object), message: reply.error.message };
      this.resume(branch, { error: new Halt("refused", fault) });
    } else if (reply.error.reason === EAGER_WRITE) {
      // A handler would take it for a decline, and the program would go on as if every item had been tried.
      this.resume(branch, { error: new Halt("limit", reply.error) });
    } else {
      const { reason, message, data, held } = reply.error;
      const facts: Record<string, Value> = {
        reason: new Keyword(reason),
        ...(withDecimals(decimals, data ?? null) as Record<string, Value> | null),
      };
      if (held !== undefined) facts.result = pendingFor(branch, held);
      const index = this.forks?.get(branch)?.index;
      const hint = index === undefined ? undefined : `(In the parallel call at index ${index}.)`;
      this.resume(branch, { error: new Thrown("ExceptionInfo", message, { reason, data: facts, hint }) });
    }
  }

  /** Hands `completion` to the branch's innermost frame, and each frame's own to the next. */
  private resume(branch: Branch, first: Completion): void {
    let completion: Completion | undefined = first;
    while (completion) {
      const frame = branch.frames.at(-1);
      if (!frame) {
        this.end(branch, branch.wait && succeeded(completion) ? { error: lostWait() } : completion);
        return;
      }
      current.branch = branch;
      const given: Completion = completion;
      let ended = true;
      const result = attempt(() => {
        const step = "error" in given ? frame.throw(given.error) : frame.next(given.value);
        ended = step.done === true;
        return step.done ? step.value : WAITING;
      });
      // A frame that ends by giving WAITING has made a tail call, whose own frames take its place.
      if (ended) branch.frames.pop();
      completion = result === WAITING ? this.suspend(branch) : result;
    }
  }

  /** Gives a completion if the wait is over at once. */
  private suspend(branch: Branch): Completion | undefined {
    if (branch.unwound.length > 0) {
      for (const frame of branch.unwound.reverse()) branch.frames.push(frame);
      branch.unwound = [];
    }
    const { wait } = branch;
    const { at } = machine;
    const id = `${branch.id}${branch.waits++}`;
    branch.wait = undefined;
    try {
      if (!wait) throw new Error("A branch suspended with nothing to wait for.");
      if ("fork" in wait) return this.fork(branch, id, wait.fork);
      const { kind, name } = wait.asking;
      const args = this.surroundings.toData(wait.asking.args);
      const request: CallRequest = { id, kind, name, args, ...this.surroundings.locate(at) };
      if (branch.afterHeld) request.afterHeld = true;
      const cutShortBy = machine.running.edition > 1 ? branch.cutShort?.by : undefined;
      if (cutShortBy) request.cutShortBy = cutShortBy;
      this.requests.push(request);
      this.waiting.set(id, { branch, at });
      return undefined;
    } catch (error) {
      return { error };
    }
  }

  private fork(parent: Branch, id: string, calls: readonly (() => Result)[]): Completion | undefined {
    // The extra count keeps a fork whose branches all end at once from resuming its parent from in here.
    const fork: Fork = { results: [], running: calls.length + 1 };
    const branches = calls.map((_, index) => new Branch(`${id}.${index}.`, parent));
    this.forks ??= new Map();
    for (const [index, branch] of branches.entries()) {
      if (this.completion) return undefined;
      spend(20);
      this.forks.set(branch, { fork, index });
      this.start(branch, calls[index]);
    }
    return this.completion ? undefined : this.join(fork);
  }

  private join(fork: Fork): Completion | undefined {
    if (--fork.running > 0) return undefined;
    // A halt outranks an error: what the halted branch would have done is unknown, so no handler may run.
    const failure = fork.results.find(isHalted) ?? fork.results.find((result) => "error" in result);
    return failure ?? { value: sequenceOf(fork.results.map((result) => (result as { value: Value }).value)) };
  }

  private end(branch: Branch, completion: Completion): void {
    const { parent } = branch;
    const place = this.forks?.get(branch);
    // Under a `try`, every branch runs to its end first, so that what a handler sees does not depend on timing.
    // With no handler the turn is lost anyway, and ending it now keeps further writes from starting.
    const awaitsOthers =
      !("error" in completion) || isHalted(completion) || (completion.error instanceof Thrown && branch.tries > 0);
    if (!parent || !place || !awaitsOthers) {
      this.completion ??= parent && "error" in completion ? { error: outsideItsBranch(completion.error) } : completion;
      return;
    }
    this.forks?.delete(branch);
    place.fork.results[place.index] = completion;
    parent.answeredAt = Math.max(parent.answeredAt, branch.answeredAt);
    parent.afterHeld ||= branch.afterHeld;
    const joined = this.join(place.fork);
    if (joined) this.resume(parent, joined);
  }
}

function outsideItsBranch(error: unknown): unknown {
  if (!(error instanceof Halt) || error.kind !== "return") return error;
  return new Thrown("IllegalStateException", "return cannot be used inside pmap or pcalls.", {
    hint: "Return its result.",
  });
}
