import { sameData } from "../../data/canonical.ts";
import { type Data, type DataMap, ownValue } from "../../data/data.ts";
import { businessKeyOf } from "../../tools/arguments.ts";
import { messageOf } from "../../tools/call.ts";
import type { Caller, Tool } from "../../tools/tool.ts";
import type { Referring } from "../plans/references.ts";
import { type Asked, isWrite, spelled, validateInPart } from "./partial-calls.ts";

/** The arguments that differ, as they are now. One that has gone is nil. */
export function changesIn(before: Data, after: Data): DataMap {
  const [was, is] = [before as DataMap, after as DataMap];
  const names = [...new Set([...Object.keys(was), ...Object.keys(is)])];
  const now = names.map((name): [string, Data] => [name, ownValue(is, name) ?? null]);
  return Object.fromEntries(now.filter(([name, value]) => !sameData(value, ownValue(was, name) ?? null)));
}

/** An argument that is changed to nil is left out. */
export function withChanges(args: Data, changes: DataMap): DataMap {
  const names = new Map(Object.keys(changes).map((name) => [spelled(name), name]));
  const kept = Object.entries(args as DataMap).filter(([name]) => !names.has(spelled(name)));
  return Object.fromEntries([...kept, ...Object.entries(changes).filter(([, value]) => value !== null)]);
}

const problemIn = (reply: object): string =>
  "error" in reply ? (reply.error as { message: string }).message : "its arguments do not fit the tool's schema.";

/** The call with a reviewer's changes, or why they cannot be made. */
export async function editedCall(
  { name, tool, caller }: { name: string; tool: Tool; caller: Caller },
  asked: Referring,
  { by, changes }: { by: string; changes: DataMap },
): Promise<Asked | string> {
  const original = await validateInPart(name, tool, asked);
  if (!("tool" in original)) return problemIn(original);
  const call = await validateInPart(name, tool, { ...asked, args: withChanges(asked.args, changes) });
  if (!("tool" in call)) return problemIn(call);
  if (!isWrite(call)) return "with those arguments it is not a write.";
  // A reviewer is shown what a schema made of the arguments, and must not have their own converted a second time.
  const converted = Object.keys(changesIn(withChanges(call.args, changes), call.args));
  if (tool.signature.input.schema && converted.length > 0)
    return `the tool's schema would make another value of ${converted.join(", ")}.`;
  try {
    if (businessKeyOf(call, caller) !== businessKeyOf(original, caller))
      return "an edit cannot change a business key. Omit the write instead.";
  } catch (error) {
    return messageOf(error);
  }
  return { ...call, original, marks: { ...call.marks, edited: { by, from: original.args } } };
}
