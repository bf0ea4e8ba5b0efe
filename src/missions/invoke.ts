import { type CallContext, type Caller, Declined, type Tool } from "../callables/tool.ts";
import { toData } from "../data/convert.ts";
import type { Data } from "../data/data.ts";
import type { Reply } from "../lisp/protocol.ts";
import { check } from "../signatures/contract.ts";
import { Cancellation, LONGEST_TIMER_MS } from "./cancellation.ts";

/** A call of a tool, with its arguments validated. */
export interface ToolCall {
  name: string;
  tool: Tool;
  args: Data;
  /** What the tool's schema made of the arguments, where there is one. */
  parsed: unknown;
}

/** Each hook gets a copy of plain arguments, so that none can change what was recorded or approved. */
export const argumentsFor = ({ args, parsed }: ToolCall): unknown => (parsed === args ? toData(args) : parsed);

export class Timeout extends Error {
  override readonly name = "TimeoutError";
}

const MESSAGE_CHARACTERS = 500;
const DECLINED_RETRIES = 3;
const LONGEST_RETRY_WAIT_MS = 60_000;

export const messageOf = (error: unknown): string =>
  String(error instanceof Error ? error.message : error).slice(0, MESSAGE_CHARACTERS);

/** How long to wait before trying a declined call again, or undefined if it is not to be. */
export function retryDelay(error: unknown, tries: number): number | undefined {
  const delay = error instanceof Declined ? error.retryAfterMs : undefined;
  return delay !== undefined && delay <= LONGEST_RETRY_WAIT_MS && tries <= DECLINED_RETRIES ? delay : undefined;
}

/** Runs a tool's hook against a deadline. `work` goes on when `result` has given up on it. */
export function withDeadline<T>(
  hook: (context: CallContext) => T | Promise<T>,
  {
    caller,
    idempotencyKey = "",
    timeoutMs,
    within,
  }: { caller: Caller; idempotencyKey?: string; timeoutMs: number; within?: Cancellation },
): { work: Promise<T>; result: Promise<T> } {
  const deadline = new Cancellation(within);
  const timer = setTimeout(
    () => deadline.cancel(new Timeout(`It gave no answer within ${timeoutMs} ms.`)),
    Math.min(timeoutMs, LONGEST_TIMER_MS),
  );
  const context: CallContext = {
    mission: caller.mission,
    tenant: caller.tenant,
    context: caller.context,
    idempotencyKey,
    get signal() {
      return deadline.signal;
    },
  };
  const work = new Promise<T>((resolve) => resolve(hook(context)));
  const result = deadline.race(work).finally(() => {
    clearTimeout(timer);
    deadline.detach();
  });
  return { work, result };
}

export const refusal = (reason: string, message: string, data?: Data): Reply => ({ error: { reason, message, data } });

/** A tool's result as the program is given it. */
export async function checkedResult(
  { name, tool }: ToolCall,
  result: unknown,
  valueBytes: number,
  note = "",
): Promise<Reply> {
  try {
    const checked = await check(tool.signature.output, toData(result, valueBytes), "result");
    if (checked.ok) return { value: checked.data };
    return refusal(
      "invalid-result",
      `tool/${name} gave a result that does not fit its signature: ${checked.message}.${note}`,
    );
  } catch (error) {
    return refusal("invalid-result", `tool/${name} gave a result that cannot be used: ${messageOf(error)}${note}`);
  }
}
