import type { Data } from "../data/data.ts";
import { Cancellation } from "../supervisors/cancellation.ts";
import type { Clock } from "../supervisors/clock.ts";
import { copyOf, examinable } from "./call.ts";
import type { CallContext, Caller } from "./tool.ts";

export class Timeout extends Error {
  override readonly name = "TimeoutError";
}

interface Terms {
  caller: Caller;
  clock: Clock;
  timeoutMs: number;
  idempotencyKey?: string;
  within?: Cancellation;
}

class Context implements CallContext {
  /** A signal costs more than the rest of a call, so it is made on demand. As an own property, it survives a spread. */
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

/** Runs one of the host's hooks until it ends, is cancelled or is late. The hook's own work goes on in any case. */
export async function withDeadline<T>(
  hook: (context: CallContext) => T | PromiseLike<T>,
  { caller, clock, timeoutMs, idempotencyKey = "", within }: Terms,
): Promise<T> {
  within?.throwIfCancelled();
  let giveUp!: (reason: unknown) => void;
  const deadline = new Cancellation(within, (reason) => giveUp(reason));
  const stopTimer = clock.after(timeoutMs, () =>
    deadline.cancel(new Timeout(`It gave no answer within ${timeoutMs} ms.`)),
  );
  try {
    return await new Promise<T>((resolve, reject) => {
      giveUp = reject;
      Promise.resolve(hook(new Context(caller, idempotencyKey, deadline))).then(resolve, reject);
    });
  } catch (error) {
    throw examinable(error);
  } finally {
    stopTimer();
    deadline.detach();
  }
}
