import type { Cancellation } from "../../supervisors/cancellation.ts";
import type { Clock } from "../../supervisors/clock.ts";
import { messageOf, type ToolCall } from "../../tools/call.ts";
import { type Credentials, withoutCredentials } from "../../tools/credentials.ts";
import { withDeadline } from "../../tools/deadline.ts";
import type { CallContext, Caller } from "../../tools/tool.ts";
import { runtimeFailure, Stop } from "../outcome.ts";
import type { ToolWatchers } from "./watch.ts";

/** Waits until a tool's rate limits let a call start. What it gives is called once, with what the call threw. */
export type ToolThrottle = (call: ToolCall, signal: AbortSignal) => Promise<(thrown?: unknown) => void>;

/** What stands between a runtime and its tools' services. */
export interface Access {
  credentials?: Credentials | undefined;
  throttle?: ToolThrottle | undefined;
  watchers?: ToolWatchers | undefined;
}

/** Leave to make one call. */
export interface Permit {
  /** Runs one of the tool's hooks with the credentials. */
  run(hook: (context: CallContext) => unknown, context: CallContext): unknown;
  leave(thrown?: unknown): void;
}

export interface Applicant {
  access?: Access | undefined;
  caller: Caller;
  limits: { toolTimeoutMs: number; valueBytes: number };
}

const FREE: Permit = { run: (hook, context) => hook(context), leave() {} };

const isLimited = ({ tool: { spec, upstreamLimits } }: ToolCall): boolean =>
  (spec.concurrency ?? spec.requestsPerMinute ?? upstreamLimits) !== undefined;

/** The program is not told, since it might go on without the call. Running the mission again asks afresh. */
async function credentialsFor(
  { name }: ToolCall,
  applicant: Applicant,
  clock: Clock,
  within: Cancellation,
): Promise<unknown> {
  const { access, caller, limits } = applicant;
  const ask = ({ mission, tenant, context }: Caller): unknown =>
    access?.credentials?.({ mission, tenant, context, tool: name });
  try {
    return await withDeadline(ask, { caller, clock, timeoutMs: limits.toolTimeoutMs, within });
  } catch (error) {
    within.throwIfCancelled();
    const message = `tool/${name} was not called, since its credentials could not be had: ${messageOf(error)}`;
    throw new Stop(runtimeFailure("credentials-unavailable", message));
  }
}

async function apply(call: ToolCall, applicant: Applicant, clock: Clock, within: Cancellation): Promise<Permit> {
  const { access, limits } = applicant;
  const leave = (isLimited(call) && (await access?.throttle?.(call, within.signal))) || FREE.leave;
  try {
    // After the wait, which a token may not outlast.
    const credentials = access?.credentials && (await credentialsFor(call, applicant, clock, within));
    within.throwIfCancelled();
    return {
      run: (hook, context) =>
        withoutCredentials(credentials, limits.valueBytes, () => hook(Object.assign(context, { credentials }))),
      leave,
    };
  } catch (error) {
    leave();
    throw error;
  }
}

/** Waits for the tool's rate limits, and fetches its credentials. A write does so before its claim, so neither is a doubt. */
export function permitFor(
  call: ToolCall,
  applicant: Applicant,
  clock: Clock,
  within: Cancellation,
): Permit | Promise<Permit> {
  return isLimited(call) || applicant.access?.credentials ? apply(call, applicant, clock, within) : FREE;
}
