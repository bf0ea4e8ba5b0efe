import { Declined } from "../callables/tool.ts";
import { canonical } from "../data/canonical.ts";
import type { Reply } from "../lisp/protocol.ts";
import type { Cancellation } from "../supervisors/cancellation.ts";
import { runHook, Timeout } from "./deadline.ts";
import { type Listener, promised, tell } from "./eventually.ts";
import type { Run } from "./frame.ts";
import { argumentsFor, checkedResult, messageOf, refusal, retryDelay, type ToolCall } from "./invoke.ts";

/** A call of a read tool. A read changes nothing, so however it fails, the program may catch that. */
export class Read implements Listener<unknown> {
  private readonly call: ToolCall;
  private readonly run: Run;
  private readonly within: Cancellation;
  private readonly listener: Listener<Reply>;
  private tries = 0;

  constructor(call: ToolCall, run: Run, within: Cancellation, listener: Listener<Reply>) {
    this.call = call;
    this.run = run;
    this.within = within;
    this.listener = listener;
  }

  send(): void {
    const { call, run, within } = this;
    const { spec } = call.tool;
    const timeoutMs = spec.timeoutMs ?? run.limits.toolTimeoutMs;
    this.tries++;
    runHook((context) => spec.run(argumentsFor(call), context), { caller: run.caller, timeoutMs, within }, this);
  }

  done(result: unknown): void {
    tell(this.listener, checkedResult(this.call, result, this.run.limits.valueBytes));
  }

  failed(error: unknown): void {
    const { listener, within } = this;
    const delay = retryDelay(error, this.tries);
    if (within.reason !== undefined) listener.failed(within.reason);
    else if (delay !== undefined)
      tell({ done: () => this.send(), failed: (why) => listener.failed(why) }, within.sleep(delay));
    else if (error instanceof Declined) listener.done(refusal("declined", messageOf(error)));
    else {
      const reason = error instanceof Timeout ? "tool-timeout" : "tool-error";
      listener.done(refusal(reason, `tool/${this.call.name} failed: ${messageOf(error)}`));
    }
  }
}

export const read = (call: ToolCall, run: Run, within: Cancellation): Promise<Reply> =>
  promised((listener) => new Read(call, run, within, listener).send());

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
