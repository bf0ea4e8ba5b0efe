import { sameData } from "../data/canonical.ts";
import { type Data, isDataMap, ownValue } from "../data/data.ts";
import { optionalFields } from "../lisp/signatures/earlier.ts";
import { validate } from "./arguments.ts";
import type { ToolCall } from "./call.ts";
import type { Tool } from "./tool.ts";

/** A write as it was stored: what its tool's schema made of its arguments then, and what the program gave. */
export interface Recorded {
  args: Data;
  given?: Data | undefined;
}

/** Whether `now` has all that `before` has, with the same values. */
function covers(now: Data | undefined, before: Data): boolean {
  if (Array.isArray(before))
    return Array.isArray(now) && now.length === before.length && before.every((item, at) => covers(now[at], item));
  if (!isDataMap(before)) return now !== undefined && sameData(now, before);
  return isDataMap(now) && Object.entries(before).every(([name, value]) => covers(ownValue(now, name), value));
}

const revalidated = new WeakMap<Tool, WeakMap<object, Promise<Data | undefined>> | undefined>();

/** Only a schema fills in what a program left out. */
export function mayFillIn(tool: Tool): boolean {
  const { schema, type } = tool.signature.input;
  if (!revalidated.has(tool))
    revalidated.set(tool, schema && optionalFields(type).length > 0 ? new WeakMap() : undefined);
  return revalidated.get(tool) !== undefined;
}

async function revalidate({ name, tool }: ToolCall, { args, given = args }: Recorded): Promise<Data | undefined> {
  const now = await validate(name, tool, given);
  return "tool" in now && covers(now.args, args) && !sameData(now.args, args) ? now.args : undefined;
}

/**
 * What the call's tool would make of a recorded write's arguments today, if that is the same but for defaults that it
 * has gained since. A default whose value has changed makes another write.
 */
export function withAddedDefaults(call: ToolCall, recorded: Recorded): Promise<Data | undefined> | undefined {
  const known = mayFillIn(call.tool) ? revalidated.get(call.tool) : undefined;
  if (!known || !isDataMap(recorded.args)) return undefined;
  if (!known.has(recorded.args)) known.set(recorded.args, revalidate(call, recorded));
  return known.get(recorded.args);
}

/** Whether a call is a recorded write again, with defaults that its tool has gained since. */
export async function differsByDefaults(call: ToolCall, recorded: Recorded): Promise<boolean> {
  const now = await withAddedDefaults(call, recorded);
  return now !== undefined && sameData(now, call.args);
}
