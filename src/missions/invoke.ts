import { inspect } from "node:util";
import { type CallContext, type Caller, Declined, type Tool } from "../callables/tool.ts";
import { toData } from "../data/convert.ts";
import { type Data, type DataMap, isDataMap, setKey } from "../data/data.ts";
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

/** A schema can make instances of the host's own classes, which only the host could copy. */
function copyOf(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(copyOf);
  if (value instanceof Date || value instanceof Map || value instanceof Set)
    return new (value.constructor as new (from: unknown) => unknown)(value);
  if (!isDataMap(value)) return value;
  const copy: DataMap = {};
  for (const key of Object.keys(value)) setKey(copy, key, copyOf(value[key]) as Data);
  return copy;
}

/** Each hook gets a copy of the arguments, so that none can change what was recorded, approved or is to be re-sent. */
export const argumentsFor = ({ parsed }: ToolCall): unknown => copyOf(parsed);

export class Timeout extends Error {
  override readonly name = "TimeoutError";
}

const MESSAGE_CHARACTERS = 500;
const DECLINED_RETRIES = 3;
const LONGEST_RETRY_WAIT_MS = 60_000;

export function messageOf(error: unknown): string {
  // Only the message of a thrown object is shown: its other fields may hold a request, with its keys.
  const said = typeof error === "object" && error !== null ? (error as Error).message : error;
  return (
    typeof said === "string" ? said : said === undefined ? "It gave no message." : inspect(said, { depth: -1 })
  ).slice(0, MESSAGE_CHARACTERS);
}

/** How long to wait before trying a declined call again, or undefined if it is not to be. */
export function retryDelay(error: unknown, tries: number): number | undefined {
  const delay = error instanceof Declined ? error.retryAfterMs : undefined;
  return delay !== undefined && delay <= LONGEST_RETRY_WAIT_MS && tries <= DECLINED_RETRIES ? delay : undefined;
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
  let work!: Promise<T>;
  const result = new Promise<T>((resolve, reject) => {
    const expire = (): void => deadline.cancel(new Timeout(`It gave no answer within ${timeoutMs} ms.`));
    const timer = setTimeout(expire, Math.min(timeoutMs, LONGEST_TIMER_MS));
    const fail = (error: unknown): void => {
      clearTimeout(timer);
      reject(error);
    };
    const deadline = new Cancellation(within, fail);
    work = new Promise<T>((answer) => answer(hook(new Context(caller, idempotencyKey, deadline))));
    work.then(
      (value) => {
        clearTimeout(timer);
        deadline.detach();
        resolve(value);
      },
      (error) => {
        deadline.detach();
        fail(error);
      },
    );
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
