import { Declined } from "../callables/tool.ts";
import { canonical } from "../data/canonical.ts";
import type { Reply } from "../lisp/protocol.ts";
import type { Cancellation } from "./cancellation.ts";
import type { Run } from "./frame.ts";
import {
  argumentsFor,
  checkedResult,
  messageOf,
  refusal,
  retryDelay,
  Timeout,
  type ToolCall,
  withDeadline,
} from "./invoke.ts";

/** Calls a read tool. A read changes nothing, so however it fails, the program may catch that. */
export async function read(call: ToolCall, { caller, limits }: Run, within: Cancellation): Promise<Reply> {
  const { spec } = call.tool;
  const timeoutMs = spec.timeoutMs ?? limits.toolTimeoutMs;
  for (let tries = 1; ; tries++) {
    try {
      const result = await withDeadline((context) => spec.run(argumentsFor(call), context), {
        caller,
        timeoutMs,
        within,
      }).result;
      return await checkedResult(call, result, limits.valueBytes);
    } catch (error) {
      within.throwIfCancelled();
      const delay = retryDelay(error, tries);
      if (delay !== undefined) await within.sleep(delay);
      else if (error instanceof Declined) return refusal("declined", messageOf(error));
      else
        return refusal(
          error instanceof Timeout ? "tool-timeout" : "tool-error",
          `tool/${call.name} failed: ${messageOf(error)}`,
        );
    }
  }
}

/** Lets equal reads share one call, even while it is in flight. A failure is shared only with those who waited. */
export class SharedReads {
  private readonly flights = new Map<string, Promise<Reply>>();

  /** `shared` is false for the caller whose `perform` was used. */
  join(call: ToolCall, perform: () => Promise<Reply>): { reply: Promise<Reply>; shared: boolean } {
    const key = canonical([call.name, call.args]);
    const earlier = this.flights.get(key);
    if (earlier) return { reply: earlier, shared: true };
    const reply = perform();
    const forget = (): boolean => this.flights.get(key) === reply && this.flights.delete(key);
    this.flights.set(key, reply);
    reply.then((answer) => "error" in answer && forget(), forget);
    return { reply, shared: false };
  }

  clear(): void {
    this.flights.clear();
  }
}
