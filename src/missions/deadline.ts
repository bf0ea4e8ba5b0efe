import type { CallContext, Caller } from "../callables/tool.ts";
import type { Data } from "../data/data.ts";
import { Cancellation, LONGEST_TIMER_MS } from "../supervisors/cancellation.ts";
import { type Listener, promised, tell } from "./eventually.ts";
import { copyOf, examinable } from "./invoke.ts";

export class Timeout extends Error {
  override readonly name = "TimeoutError";
}

class Context implements CallContext {
  /** Made only for a hook that looks at it, and an own property so that spreading a context keeps it. */
  private static readonly lazySignal = {
    enumerable: true,
    get(this: Context): AbortSignal {
      return this.#deadline.signal;
    },
  };

  readonly mission: string;
  readonly tenant: string | undefined;
  readonly context: Data | undefined;
  readonly idempotencyKey: string;
  declare readonly signal: AbortSignal;
  readonly #deadline: Cancellation;

  constructor({ mission, tenant, context }: Caller, idempotencyKey: string, deadline: Cancellation) {
    this.mission = mission;
    this.tenant = tenant;
    this.context = copyOf(context) as Data | undefined;
    this.idempotencyKey = idempotencyKey;
    this.#deadline = deadline;
    Object.defineProperty(this, "signal", Context.lazySignal);
  }
}

/** Passes on whichever comes first: a hook's end, a cancellation or the timeout. */
class Deadline<T> extends Cancellation implements Listener<T> {
  private listener: Listener<T> | undefined;
  private timer: NodeJS.Timeout | undefined;

  constructor(within: Cancellation | undefined, listener: Listener<T>) {
    super(within);
    this.listener = listener;
  }

  expireIn(ms: number): void {
    const expire = (): void => this.cancel(new Timeout(`It gave no answer within ${ms} ms.`));
    if (this.listener) this.timer = setTimeout(expire, Math.min(ms, LONGEST_TIMER_MS));
  }

  done(value: T): void {
    this.end()?.done(value);
  }

  failed(error: unknown): void {
    this.end()?.failed(examinable(error));
  }

  override cancel(reason: unknown): void {
    super.cancel(reason);
    // Whoever cancels is not to have the listener's work run in the middle of its own.
    const listener = this.end();
    if (listener) queueMicrotask(() => listener.failed(reason));
  }

  private end(): Listener<T> | undefined {
    const { listener } = this;
    this.listener = undefined;
    clearTimeout(this.timer);
    this.detach();
    return listener;
  }
}

type Hook<T> = (context: CallContext) => T | PromiseLike<T>;

interface Terms {
  caller: Caller;
  idempotencyKey?: string;
  timeoutMs: number;
  within?: Cancellation;
}

/** Runs a tool's hook against a deadline. The hook's work goes on when the listener has been told that it is late. */
export function runHook<T>(hook: Hook<T>, terms: Terms, listener: Listener<T>): void {
  const deadline = new Deadline(terms.within, listener);
  let work: T | PromiseLike<T>;
  try {
    deadline.throwIfCancelled();
    work = hook(new Context(terms.caller, terms.idempotencyKey ?? "", deadline));
    if (typeof (work as PromiseLike<T> | undefined)?.then === "function") {
      work = Promise.resolve(work);
      deadline.expireIn(terms.timeoutMs);
    }
  } catch (error) {
    work = Promise.reject(error);
  }
  tell(deadline, work as T | Promise<T>);
}

export const withDeadline = <T>(hook: Hook<T>, terms: Terms): Promise<T> =>
  promised((listener) => runHook(hook, terms, listener));
