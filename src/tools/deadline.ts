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

/** Runs one of the host's hooks until it ends, is cancelled or is late. The hook's own work goes on in any case. */
export async function withDeadline<T>(
  hook: (context: CallContext) => T | PromiseLike<T>,
  { caller, clock, timeoutMs, idempotencyKey = "", within }: Terms,
): Promise<T> {
  within?.throwIfCancelled();
  const deadline = new Cancellation(within);
  const stopTimer = clock.after(timeoutMs, () =>
    deadline.cancel(new Timeout(`It gave no answer within ${timeoutMs} ms.`)),
  );
  const context: CallContext = {
    mission: caller.mission,
    tenant: caller.tenant,
    context: copyOf(caller.context) as Data | undefined,
    idempotencyKey,
    // An AbortSignal costs more than the rest of a call, so it is made only for a hook that looks at it.
    get signal() {
      return deadline.signal;
    },
  };
  try {
    return await deadline.race(Promise.resolve(hook(context)));
  } catch (error) {
    throw examinable(error);
  } finally {
    stopTimer();
    deadline.detach();
  }
}
