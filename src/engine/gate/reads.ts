import { canonical } from "../../data/canonical.ts";
import { permitFor } from "../../ledger/writes/permits.ts";
import { watched } from "../../ledger/writes/watch.ts";
import type { Reply } from "../../lisp/protocol.ts";
import type { Cancellation } from "../../supervisors/cancellation.ts";
import { argumentsFor, checkedResult, messageOf, refusal, retryDelay, type ToolCall } from "../../tools/call.ts";
import { Timeout, withDeadline } from "../../tools/deadline.ts";
import { type CallContext, Declined } from "../../tools/tool.ts";
import type { Run } from "../frame.ts";

/** Calls a read tool. A read changes nothing, so however it fails, the program may catch that. */
export async function read(call: ToolCall, { host, caller, limits, clock }: Run, within: Cancellation): Promise<Reply> {
  const { spec } = call.tool;
  const terms = { caller, clock, timeoutMs: spec.timeoutMs ?? limits.toolTimeoutMs, within };
  const run = (context: CallContext): unknown => spec.run(argumentsFor(call), context);
  for (let tries = 1; ; tries++) {
    const permit = await permitFor(call, { access: host.access, caller, limits }, clock, within);
    try {
      const result = await watched(host.access.watchers, call.name, "read", () =>
        withDeadline((context) => permit.run(run, context), terms),
      );
      permit.leave();
      return await checkedResult(call, result, limits.valueBytes);
    } catch (error) {
      permit.leave(error);
      within.throwIfCancelled();
      const delay = retryDelay(error, tries);
      if (delay === undefined) return failedRead(call, error);
      await within.sleep(delay);
    }
  }
}

function failedRead({ name }: ToolCall, error: unknown): Reply {
  if (error instanceof Declined) return refusal("declined", messageOf(error));
  return refusal(error instanceof Timeout ? "tool-timeout" : "tool-error", `tool/${name} failed: ${messageOf(error)}`);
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
