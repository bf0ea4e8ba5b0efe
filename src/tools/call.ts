import { inspect } from "node:util";
import { toSettledData } from "../data/convert.ts";
import { type Data, isDataMap, isOwnKey } from "../data/data.ts";
import { RecordBuilder } from "../data/record-builder.ts";
import { Redactor } from "../data/redactor.ts";
import { shortened } from "../data/shorten.ts";
import type { Reply } from "../lisp/protocol.ts";
import { withoutValues } from "../lisp/signatures/conform.ts";
import { type Contract, check } from "../lisp/signatures/contract.ts";
import { Declined, type Tool } from "./tool.ts";

/** A call of a tool, with its arguments validated. */
export interface ToolCall {
  name: string;
  tool: Tool;
  args: Data;
  /** What the tool's schema made of the arguments, where there is one. */
  parsed: unknown;
}

function copyWith(builder: RecordBuilder, value: unknown): unknown {
  if (typeof value !== "object") return value;
  if (Array.isArray(value)) return value.map((item) => copyWith(builder, item));
  if (isDataMap(value)) {
    for (const key in value) if (isOwnKey(value, key)) builder.add(key, copyWith(builder.inner, value[key]));
    return builder.finish();
  }
  const isCopyable = value instanceof Date || value instanceof Map || value instanceof Set;
  return isCopyable ? new (value.constructor as new (from: unknown) => unknown)(value) : value;
}

/** A schema can make instances of the host's own classes, which only the host could copy. */
export const copyOf = (value: unknown): unknown => copyWith(new RecordBuilder(), value);

/** Each hook gets a copy of the arguments, so that none can change what was recorded, approved or is to be re-sent. */
export const argumentsFor = ({ parsed }: ToolCall): unknown => copyOf(parsed);

const MESSAGE_CHARACTERS = 500;
const DECLINED_RETRIES = 3;
const LONGEST_RETRY_WAIT_MS = 60_000;

/** Only the message of a thrown object is shown: its other fields may hold a request, with its keys. */
function saidBy(error: unknown): unknown {
  try {
    return typeof error === "object" && error !== null ? (error as Error).message : error;
  } catch {
    return undefined;
  }
}

export function messageOf(error: unknown): string {
  const said = saidBy(error);
  return shortened(
    typeof said === "string" ? said : said === undefined ? "It gave no message." : inspect(said, { depth: -1 }),
    MESSAGE_CHARACTERS,
  );
}

/** What a hook threw, unless that throws when it is looked at, as a revoked proxy does. */
export function examinable(thrown: unknown): unknown {
  try {
    void [thrown instanceof Declined && thrown.retryAfterMs, thrown instanceof Error, messageOf(thrown)];
    return thrown;
  } catch (error) {
    return new Error(`It threw something that cannot be read: ${String(saidBy(error))}`);
  }
}

/** How long to wait before trying a declined call again, or undefined if it is not to be. */
export function retryDelay(error: unknown, tries: number): number | undefined {
  const delay = error instanceof Declined ? error.retryAfterMs : undefined;
  return delay !== undefined && delay <= LONGEST_RETRY_WAIT_MS && tries <= DECLINED_RETRIES ? delay : undefined;
}

export const refusal = (reason: string, message: string, data?: Data): Reply => ({ error: { reason, message, data } });

/**
 * Why a value was refused, with none of what it holds. Such a value is never journalled, so its secrets would not be
 * known and hidden later. A schema words its own problems, and may quote the value in any way.
 */
export function unquoted(problems: string, refused: Data, { schema }: Contract): string {
  const text = withoutValues(problems);
  return schema ? new Redactor(["refused"]).learn({ refused }).failure(text) : text;
}

/** A tool's result as the program is given it. */
export async function checkedResult(
  { name, tool }: ToolCall,
  result: unknown,
  valueBytes: number,
  note = "",
): Promise<Reply> {
  const invalid = (problem: string): Reply =>
    refusal("invalid-result", `tool/${name} gave a result that ${problem}${note}`);
  const { output } = tool.signature;
  let data: Data = null;
  try {
    data = toSettledData(result, valueBytes);
    const checked = await check(output, data, "result");
    if (checked.ok) return { value: checked.data };
    return invalid(`does not fit its signature: ${unquoted(checked.message, data, output)}.`);
  } catch (error) {
    return invalid(`cannot be used: ${unquoted(messageOf(error), data, output)}`);
  }
}
